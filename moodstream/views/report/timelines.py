"""Subjects' mood timelines, grouped by how each was judged."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from model_store.deciders import Floats
from moodstream.evaluation.passages import Passage
from moodstream.evaluation.results import Result, Timeline
from moodstream.views.report.charts import points

WIDTH, HEIGHT = 600, 40
UNFOLDED = 4
# A browser slows on many thousands of drawings, and quiet controls all look alike.
_GROUPS = {
    "false_negatives": ("Missed", "at risk, with no alert; the nearest to one first", 500),
    "false_positives": ("False alerts", "controls with an alert; the earliest first", 500),
    "true_positives": ("Caught", "at risk, with an alert; the earliest first", 500),
    "true_negatives": ("Quiet controls", "no alert; the nearest to one first", 100),
}
_COLUMNS = 300


@dataclass(frozen=True)
class Row:
    subject: str
    writings: int
    first: int
    highest: float
    moods: str  # SVG points
    probabilities: str
    mark: float | None
    passages: Sequence[Passage]


@dataclass(frozen=True)
class Group:
    key: str
    title: str
    meaning: str
    count: int
    rows: list[Row]


def groups(result: Result) -> Iterator[Group]:
    cohort, run = result.cohort, result.run
    highest = np.array([timeline.probabilities.max(initial=0) for timeline in result.timelines])
    order, outcomes = np.lexsort((-highest, run.first)), run.outcomes(cohort)
    for key, (title, meaning, most) in _GROUPS.items():
        members = order[outcomes[key][order]]
        rows = [
            _row(cohort.subjects[i], int(cohort.writings[i]), int(run.first[i]), highest[i], result.timelines[i])
            for i in members[:most]
        ]
        yield Group(key, title, meaning, len(members), rows)


def _row(subject: str, writings: int, first: int, highest: float, timeline: Timeline) -> Row:
    def steps(values: Floats) -> str:
        # A writing that is no evidence repeats the value before it, and squeezing by maxima loses no peak.
        every = np.append(0, values)[np.searchsorted(timeline.series.seen, np.arange(1, writings + 1), "right")]
        edges = np.unique(np.linspace(0, writings, _COLUMNS + 1).astype(int))
        heights = np.rint(HEIGHT * np.maximum.reduceat(every, edges[:-1]))
        return points(np.repeat(WIDTH * edges / writings, 2)[1:-1], np.repeat(HEIGHT - heights, 2))

    mark = round(WIDTH * (first - 0.5) / writings, 1) if first else None
    moods, probabilities = steps(timeline.series.moods), steps(timeline.probabilities)
    return Row(subject, writings, first, highest, moods, probabilities, mark, timeline.passages)

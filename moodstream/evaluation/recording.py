"""One pass of a labelled corpus through the detectors that serve, keeping what the measures need."""

from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from agents.detection.detector import Detector
from agents.detection.evidence import NOTABLE
from agents.detection.session import Session
from model_store.deciders import Floats
from model_store.training.seen import mark, marks_of
from streams.records import Alert, Writing


@dataclass
class Recording:
    writings: Counter[str] = field(default_factory=Counter)  # of every subject, labelled or not
    # By subject: [writings, 2 + detectors, conditions], of moods, solo moods and then each detector's probabilities.
    tracks: dict[str, Floats] = field(default_factory=dict)
    # By decider and condition, then by subject.
    alerts: dict[tuple[str, str], dict[str, list[Alert]]] = field(default_factory=dict)
    # By subject, id and place, with the writings seen by then: those that an alert can point to.
    texts: dict[tuple[str, str, str], tuple[int, Writing]] = field(default_factory=dict)
    trained_on: set[str] = field(default_factory=set)  # the labelled subjects that the bundle has learnt from


def record(
    detectors: Sequence[Detector], writings: Iterable[Writing], labelled: Container[str], keep_text: bool
) -> Recording:
    recording, marks = Recording(), marks_of(detectors[0].bundle)
    numbers: dict[str, int] = {}
    owners, rows = [], []

    def wanted() -> Iterator[Writing]:
        for writing in writings:
            if writing.subject in labelled:
                if marks and mark(writing.subject, writing.title, writing.text) in marks:
                    recording.trained_on.add(writing.subject)
                yield writing
            else:
                recording.writings[writing.subject] += 1

    for batch, outcomes in Session(*detectors).run(wanted()):
        chosen = outcomes[0]
        owners.append(np.array([numbers.setdefault(writing.subject, len(numbers)) for writing in batch], np.int64))
        rows.append(np.stack([chosen.moods, chosen.solo, *(outcome.probabilities for outcome in outcomes)], 1))
        for alert in (alert for outcome in outcomes for alert in outcome.alerts):
            by_subject = recording.alerts.setdefault((alert.decider, alert.condition), {})
            by_subject.setdefault(alert.subject, []).append(alert)
        if keep_text:
            alerted = {(alert.subject, alert.writings_seen) for alert in chosen.alerts}
            for writing, seen, mood in zip(batch, chosen.seen.tolist(), chosen.solo.max(1), strict=True):
                if mood >= NOTABLE or (writing.subject, seen) in alerted:
                    recording.texts[writing.subject, writing.id, writing.place] = seen, writing

    if numbers:
        owner = np.concatenate(owners)
        tracks = np.split(np.concatenate(rows)[np.argsort(owner, kind="stable")], np.bincount(owner).cumsum()[:-1])
        recording.tracks = dict(zip(numbers, tracks, strict=True))
        recording.writings.update({subject: len(track) for subject, track in recording.tracks.items()})
    return recording

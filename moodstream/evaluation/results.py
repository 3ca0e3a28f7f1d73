"""What an evaluation finds for one condition."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from model_store.deciders import Decider, Floats, Series
from model_store.deciders.sequential import Sequential
from model_store.measures import Estimate, estimate
from moodstream.errors import CommandError
from moodstream.evaluation.figures import EVERYONE, MEASURES
from moodstream.evaluation.passages import Passage
from moodstream.evaluation.urgency import Urgency
from streams.corpus.tally import some

Labels = Mapping[str, Mapping[str, int]]  # by condition, then by subject


@dataclass(frozen=True)
class Cohort:
    """One condition's subjects that have both a label and writings. Every array of a result is in their order."""

    subjects: list[str]
    at_risk: NDArray[np.bool_]
    writings: NDArray[np.int64]
    without_writings: list[str]
    without_label: int

    @classmethod
    def of(cls, condition: str, labels: Mapping[str, int], writings: Mapping[str, int]) -> "Cohort":
        subjects = sorted(labels.keys() & writings.keys())
        if not subjects:
            labelled, read = (some([repr(subject) for subject in ids]) or "none" for ids in (labels, writings))
            raise CommandError(f"the labels for {condition} name no subject of the corpus: {labelled}, against {read}")
        return cls(
            subjects,
            np.array([labels[subject] for subject in subjects], bool),
            np.array([writings[subject] for subject in subjects]),
            sorted(labels.keys() - writings.keys()),
            len(writings) - len(subjects),
        )

    def __str__(self) -> str:
        return f"{len(self.subjects):,} subjects, {self.at_risk.sum():,} at risk, {self.writings.sum():,} writings"

    @property
    def labels(self) -> dict[str, bool]:
        return dict(zip(self.subjects, self.at_risk.tolist(), strict=True))

    def left_out(self) -> list[str]:
        lines = []
        if missing := self.without_writings:
            lines.append(f"Left out, labelled but with no writings: {len(missing):,} ({some(missing)}).")
        if self.without_label:
            lines.append(f"Left out, with writings but no label: {self.without_label:,}.")
        return lines


@dataclass(frozen=True)
class Run:
    """One way of deciding: a decider, a file of alerts, or flagging everyone."""

    first: NDArray[np.int64]  # writings seen at each subject's first alert, or 0
    figures: Estimate
    rankings: dict[int, Estimate] = field(default_factory=dict)  # after so many writings
    decider: Decider | None = None

    @property
    def budget(self) -> float | None:
        return self.decider.budget if isinstance(self.decider, Sequential) else None

    def outcomes(self, cohort: Cohort) -> dict[str, NDArray[np.bool_]]:
        alerted = self.first > 0
        return {
            "true_positives": alerted & cohort.at_risk,
            "false_negatives": ~alerted & cohort.at_risk,
            "false_positives": alerted & ~cohort.at_risk,
            "true_negatives": ~alerted & ~cohort.at_risk,
        }

    def by_subject(self, cohort: Cohort) -> dict[str, dict[str, Any]]:
        """Each subject's label and outcome, and the writings seen at its first alert."""
        names = {
            int(at): name[:-1] for name, members in self.outcomes(cohort).items() for at in np.flatnonzero(members)
        }
        columns = (cohort.subjects, cohort.at_risk.tolist(), cohort.writings.tolist(), self.first.tolist())
        return {
            subject: {"label": int(label), "writings": writings, "first_alert": first or None, "outcome": names[at]}
            for at, (subject, label, writings, first) in enumerate(zip(*columns, strict=True))
        }

    def as_json(self, cohort: Cohort) -> dict[str, Any]:
        return {
            **{name: self.figures.values.get(name) for name in MEASURES},
            **{name: int(members.sum()) for name, members in self.outcomes(cohort).items()},
            "threshold": self.decider.threshold if self.decider else None,
            "budget": self.budget,
            "intervals": self.figures.intervals,
            "rankings": {str(seen): {**one.values, "intervals": one.intervals} for seen, one in self.rankings.items()},
        }


@dataclass(frozen=True)
class Timeline:
    """One subject under the chosen decider. `passages` are there only where text was asked for."""

    series: Series
    probabilities: Floats  # at each of `series.seen`
    passages: Sequence[Passage] = ()


@dataclass(frozen=True)
class Result:
    cohort: Cohort
    chosen: str
    runs: dict[str, Run]  # the chosen one first
    baseline: Run
    timelines: Sequence[Timeline] = ()  # none for a file of alerts
    notes: Sequence[str] = ()
    urgency: Urgency | None = None  # of the chosen run's alerts, if they tell it

    @property
    def run(self) -> Run:
        return self.runs[self.chosen]

    @property
    def compared(self) -> dict[str, Run]:
        return {**self.runs, EVERYONE: self.baseline}

    @property
    def estimates(self) -> dict[str, Estimate]:
        return {name: run.figures for name, run in self.compared.items()}


def flag_everyone(cohort: Cohort) -> Run:
    """An alert on every subject's first writing: what a model must beat."""
    first = np.ones(len(cohort.subjects), np.int64)
    return Run(first, estimate(cohort.at_risk, first, first))


def measured(
    cohort: Cohort, alerts: Mapping[str, Sequence[int]], scores: Floats | None
) -> tuple[NDArray[Any], Estimate]:
    """`alerts` has the writings seen at each of a subject's alerts. Only the false-alert rate counts all of them."""
    raised = [alerts.get(subject, ()) for subject in cohort.subjects]
    first = np.array([min(one, default=0) for one in raised], np.int64)
    return first, estimate(cohort.at_risk, first, scores, alerts=[len(one) for one in raised], writings=cohort.writings)

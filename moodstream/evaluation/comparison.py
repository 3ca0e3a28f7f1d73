"""Several bundles' evaluations on the same subjects, each set against the first."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from model_store.measures import Estimate
from moodstream.evaluation.evaluation import Evaluation
from moodstream.evaluation.figures import MEASURES, written
from moodstream.plain_text import aligned, printable

_LISTED = 20  # subjects on whom the bundles disagree


def distinct(labels: Sequence[str]) -> list[str]:
    """Names for columns. Two folders may hold bundles of one name, and a bundle may run with two deciders."""
    return [f"{label} ({nth})" if labels.count(label) > 1 else label for nth, label in enumerate(labels, 1)]


@dataclass(frozen=True, repr=False)
class Comparison:
    """Prints as the command's tables, also in a notebook."""

    evaluations: Sequence[Evaluation]

    @property
    def names(self) -> list[str]:
        return distinct([one.source for one in self.evaluations])

    @property
    def conditions(self) -> list[str]:
        return list(self.evaluations[0].results)

    def estimates(self, condition: str) -> dict[str, Estimate]:
        """Of each bundle's chosen decider."""
        return {
            name: one.results[condition].run.figures for name, one in zip(self.names, self.evaluations, strict=True)
        }

    def differences(self, condition: str) -> dict[str, Estimate]:
        """Each later bundle's measures less the first's, with intervals from the same resamples of subjects."""
        (_, first), *later = self.estimates(condition).items()
        return {name: one.minus(first) for name, one in later}

    def as_json(self) -> dict[str, dict[str, Any]]:
        """By condition: `models` has each one's evaluation, and `differences` each later one's from the first."""
        models = dict(zip(self.names, (one.as_json() for one in self.evaluations), strict=True))
        return {
            condition: {
                "models": {name: one[condition] for name, one in models.items()},
                "against": self.names[0],
                "differences": {
                    name: {**one.values, "intervals": one.intervals}
                    for name, one in self.differences(condition).items()
                },
            }
            for condition in self.conditions
        }

    def __repr__(self) -> str:
        return "\n\n\n".join("\n".join(map(printable, self._lines(condition))) for condition in self.conditions)

    def _lines(self, condition: str) -> Iterator[str]:
        results, differences = [one.results[condition] for one in self.evaluations], self.differences(condition)
        cohort, names = results[0].cohort, self.names
        yield from (f"{condition}: {cohort}", "")
        rows = [["", *names, *(f"{name} - {names[0]} (95% interval)" for name in differences)]]
        rows.append(["Decider", *(one.chosen for one in results), *[""] * len(differences)])
        for key, measure in MEASURES.items():
            values = (written(key, one.run.figures.values.get(key)) for one in results)
            rows.append([measure.label, *values, *(difference(key, one) for one in differences.values())])
        yield from aligned(rows, left=1)
        yield "A * marks a difference whose interval leaves out 0."
        firsts = zip(*(one.run.first.tolist() for one in results), strict=True)
        rows = [
            [subject, "at risk" if label else "control", *(f"alert at {k:,}" if k else "no alert" for k in first)]
            for (subject, label), first in zip(cohort.labels.items(), firsts, strict=True)
            if len(set(map(bool, first))) > 1
        ]
        more = f". The first {_LISTED} follow, and --json has them all" * (len(rows) > _LISTED)
        yield from ("", f"Subjects with different outcomes: {len(rows):,}{more}.")
        if rows:
            yield from aligned([["Subject", "Label", *names], *rows[:_LISTED]])
        yield from dict.fromkeys([*cohort.left_out(), *(note for one in results for note in one.notes)])


def difference(measure: str, estimate: Estimate) -> str:
    value, interval, digits = estimate.values.get(measure), estimate.intervals.get(measure), MEASURES[measure].digits
    if value is None or interval is None:
        return "-  "
    low, high = interval
    return f"{value:+.{digits}f} ({low:+.{digits}f} to {high:+.{digits}f}) {' ' if low <= 0 <= high else '*'}"

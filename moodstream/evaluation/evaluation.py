"""A whole evaluation, and the JSON that it prints."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from moodstream.evaluation.results import Result
from moodstream.evaluation.text import as_text


@dataclass(frozen=True, repr=False)
class Evaluation:
    """Prints as the command's tables, also in a notebook."""

    source: str  # the bundle, or the file of alerts
    results: dict[str, Result]  # by condition
    checksum: str | None = None
    rounds: int | None = None
    trained_on: Mapping[str, str] = field(default_factory=dict)

    def __repr__(self) -> str:
        return as_text(self.source, self.results)

    def as_json(self) -> dict[str, dict[str, Any]]:
        """By condition: the chosen decider's measures as fractions, and everything else under further keys."""
        return {
            condition: {
                **result.run.as_json(result.cohort),
                "decider": result.chosen,
                "source": self.source,
                "checksum": self.checksum,
                "rounds": self.rounds,
                "subjects": len(result.cohort.subjects),
                "at_risk": int(result.cohort.at_risk.sum()),
                "writings": int(result.cohort.writings.sum()),
                "labels_without_writings": result.cohort.without_writings,
                "subjects_without_label": result.cohort.without_label,
                "urgency": asdict(result.urgency) if result.urgency else None,
                "notes": list(result.notes),
                "flag_everyone": result.baseline.as_json(result.cohort),
                "deciders": {name: run.as_json(result.cohort) for name, run in result.runs.items()},
                "outcomes": result.run.by_subject(result.cohort),
            }
            for condition, result in self.results.items()
        }

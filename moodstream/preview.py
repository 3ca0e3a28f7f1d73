"""What two bundles would raise on the same writings, with no labels: a look at a candidate before it is promoted."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, Any

from msgspec import to_builtins

from moodstream.evaluation.comparison import distinct
from moodstream.plain_text import aligned, printable
from streams.corpus.tally import counted, some
from streams.records import Alert, Writing

if TYPE_CHECKING:
    from agents.detection.detector import Detector

_BATCH = 2048
_COUNTS = {
    "alerts": "Alerts",
    "follow_ups": "  follow-ups",
    "urgent": "  urgent",
    "per_1000_writings": "Alerts per 1,000 writings",
    "subjects": "Subjects alerted",
}


@dataclass(frozen=True, repr=False)
class Preview:
    """Prints as the command's tables. `alerts` and `conditions` are by bundle, the one in use first."""

    alerts: dict[str, list[Alert]]
    conditions: dict[str, Sequence[str]]
    writings: int
    subjects: int

    def as_json(self) -> dict[str, Any]:
        """Under a condition, a bundle that does not screen for it has null."""
        everything = dict.fromkeys(condition for own in self.conditions.values() for condition in own)
        return {
            "writings": self.writings,
            "subjects": self.subjects,
            "conditions": {one: {name: self._counts(name, one) for name in self.alerts} for one in everything},
            "alerts": to_builtins(self.alerts),
        }

    def __repr__(self) -> str:
        lines = [f"On {counted(self.writings, 'writing')} of {counted(self.subjects, 'subject')}:"]
        for condition, by_name in self.as_json()["conditions"].items():
            lines += ["", *_table(condition, by_name)]
        return "\n".join(map(printable, lines))

    def _counts(self, name: str, condition: str) -> dict[str, Any] | None:
        if condition not in self.conditions[name]:
            return None
        raised = {key: [one for one in alerts if one.condition == condition] for key, alerts in self.alerts.items()}
        own = raised.pop(name)
        subjects = {alert.subject for alert in own}
        return {
            "alerts": len(own),
            "follow_ups": sum(alert.follows is not None for alert in own),
            "urgent": sum(alert.urgency == "urgent" for alert in own),
            "per_1000_writings": round(1000 * len(own) / max(self.writings, 1), 2),
            "subjects": len(subjects),
            "only": sorted(subjects - {alert.subject for alerts in raised.values() for alert in alerts}),
        }


def preview(detectors: Sequence["Detector"], writings: Iterable[Writing]) -> Preview:
    """Reads `writings` once. Every subject starts afresh under each detector, as it does after a promotion."""
    from agents.detection.session import Session

    names = distinct([detector.bundle.label for detector in detectors])
    sessions, source = dict(zip(names, map(Session, detectors), strict=True)), iter(writings)
    alerts: dict[str, list[Alert]] = {name: [] for name in names}
    count = 0
    while batch := list(islice(source, _BATCH)):
        for name, session in sessions.items():
            scored, (outcome,) = session.feed(batch)
            alerts[name] += outcome.alerts
        count += len(scored)
    conditions: dict[str, Sequence[str]] = {name: one.detectors[0].conditions for name, one in sessions.items()}
    return Preview(alerts, conditions, count, len(sessions[names[0]].states[0]))


def _table(condition: str, by_name: dict[str, dict[str, Any] | None]) -> Iterator[str]:
    rows = [[label, *(f"{one[key]:,}" if one else "-" for one in by_name.values())] for key, label in _COUNTS.items()]
    yield from aligned([[condition, *by_name], *rows], left=1)
    for name, counts in by_name.items():
        if counts is None:
            yield f"{name} does not screen for {condition}."
        elif only := counts["only"]:
            yield f"Only {name} alerts on {counted(len(only), 'subject')} ({some(only)})."

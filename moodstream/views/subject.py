"""One subject for a reviewer: as terminal text, as JSON, or as a page that needs nothing but itself."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path

from msgspec import to_builtins

from agents.admin.subjects import Subject
from agents.store.series import Point
from moodstream.plain_text import printable
from moodstream.views import pages
from moodstream.views.terminal import alert_kind, sparkline
from streams.records import Alert, Writing

# By the evidence's place; None when the words were not asked for.
Words = Mapping[str, Writing] | None

GONE = "Kafka no longer holds this writing, or the platform has deleted it."
_WIDTH = 60


def as_json(subject: Subject, words: Words) -> str:
    document = to_builtins(subject)
    if words is not None:
        writings = document["writings"] = {}
        for place, writing in words.items():
            # By id, except that a further version of an edited writing goes by its place.
            key = place if writing.id in writings else writing.id
            writings[key] = {"title": writing.title, "text": writing.text, "place": place}
    return json.dumps(document)


def as_text(subject: Subject, words: Words) -> str:
    first, last = subject.series[0], subject.series[-1]
    lines = [
        f"{subject.subject}: {subject.writings_seen:,} seen, the last on {last.time:%Y-%m-%d %H:%M} UTC; "
        f"forgotten on {subject.expires:%Y-%m-%d} if idle",
        "",
        f"Moods from writing {first.writings_seen:,} ({first.time:%Y-%m-%d}) on:",
    ]
    for condition, points in _by_condition(subject).items():
        moods = [point.moods[condition] for point in points]
        # Squeezed by maxima, so that no peak is lost.
        step = -(-len(moods) // _WIDTH)
        line = sparkline(max(moods[at : at + step]) for at in range(0, len(moods), step))
        quiet = f", alerts are follow-ups until {end:%Y-%m-%d}" if (end := subject.quiet_until.get(condition)) else ""
        lines.append(f"  {condition:<12} {line}  now {moods[-1]:.2f}{quiet}")
    for condition, held in subject.held.items():
        last_held = f"the last on {held.last:%Y-%m-%d %H:%M}"
        lines += ["", f"Held back by the hourly limit: {held.count:,} for {condition}, {last_held}"]
    for alert in subject.alerts:
        lines += _alert_lines(alert, words)
    if not subject.alerts:
        lines += ["", "No alerts."]
    return "\n".join(map(printable, lines))


def write_page(file: Path, subject: Subject, words: Words) -> None:
    pages.write_page(file, "subject.html", subject=subject, series=_by_condition(subject), words=words, gone=GONE)


def _by_condition(subject: Subject) -> dict[str, list[Point]]:
    series: dict[str, list[Point]] = {}
    for point in subject.series:
        for condition in point.moods:
            series.setdefault(condition, []).append(point)
    return series


def _alert_lines(alert: Alert, words: Words) -> Iterator[str]:
    yield ""
    yield (
        f"{alert_kind(alert).capitalize()}: {alert.condition} on {alert.time:%Y-%m-%d %H:%M}, "
        f"at writing {alert.writings_seen:,}, probability {alert.probability:.2f} ({alert.model}, {alert.decider})"
    )
    for evidence in alert.evidence:
        yield f"  mood {evidence.mood:.2f}  {evidence.time:%Y-%m-%d %H:%M}  {evidence.id}  {evidence.place}"
        if words is not None and (writing := words.get(evidence.place)):
            yield from (f"    | {line}" for line in f"{writing.title}\n{writing.text}".strip().splitlines())
        elif words is not None:
            yield f"    {GONE}"

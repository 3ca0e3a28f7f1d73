"""All that is held on one subject: exporting it, and erasing it."""

import asyncio
from typing import Any

from django.utils import timezone
from msgspec import Raw, json

from agents.admin import subjects
from agents.store.store import open_store
from moodstream.console.config import Config
from moodstream.console.database import audit
from moodstream.console.database.models import AuditEntry, Case, Event, FiledAlert, Verdict
from moodstream.console.feeds import erasures
from moodstream.console.review.timeline import read_stored
from moodstream.console.review.writings import Writings
from streams.kafka.control import control_reader, subject_digest
from streams.kafka.places import PlaceReader

EXPORT_SCHEMA = 1


def export(config: Config, actor: object, subject: str) -> bytes | None:
    """As JSON, or None if nothing is held. It raises if Kafka or Redis fails: a part must not pass for the whole."""
    # A reader of its own, since a long history would keep reviewers waiting.
    with PlaceReader(config.kafka) as reader, reader.snapshot() as topic:
        writings = Writings(topic, subject).versions()
    stored = read_stored(config, subject, patience=20)
    case = Case.objects.filter(digest=subject_digest(subject)).first()
    if not (writings or stored or case):
        return None
    audit.record(actor, audit.Action.EXPORTED, case, digest=subject_digest(subject), detail="all that is held")
    log = AuditEntry.objects.filter(digest=subject_digest(subject)).order_by("pk")
    document = {
        "schema": EXPORT_SCHEMA,
        "subject": subject,
        "exported": timezone.now(),
        "writings": [
            {name: getattr(writing, name) for name in ("id", "time", "title", "text", "url", "place")}
            for writing in writings
        ],
        "state": stored,
        "case": case and _case(case),
        "audit": list(log.values("time", "actor", "action", "detail")),
    }
    return json.format(json.encode(document))


def erase(config: Config, actor: object, subject: str) -> bool:
    """From Redis and from the database, and for every worker and console. Returns whether either held anything."""

    async def forget() -> bool:
        async with open_store(config.redis_url, config.kafka.prefix) as store:
            return await subjects.forget(store, config.kafka, subject)

    return any([asyncio.run(forget()), erase_from_database(config, actor, subject)])


def erase_from_database(config: Config, actor: object, subject: str) -> bool:
    """Carry out now the erasure that the control topic has for this subject. Returns whether there was a case."""
    with control_reader(config.kafka) as controls:
        erasure = controls.read().erasures.get(subject_digest(subject))
    return erasure is not None and erasures.erase(erasure, actor)


def _case(case: Case) -> dict[str, Any]:
    verdicts = Verdict.objects.filter(case=case).select_related("reviewer").order_by("pk")
    events = Event.objects.filter(case=case).select_related("reviewer", "other").order_by("pk")
    return {
        "number": case.pk,
        "state": case.outcome or "open",
        "alerts": [Raw(row.record) for row in FiledAlert.objects.filter(case=case).order_by("pk")],
        "verdicts": [
            {"time": v.time, "reviewer": str(v.reviewer), "outcome": v.outcome, "kinds": v.kinds, "undone": v.undone}
            for v in verdicts
        ],
        "events": [
            {"time": e.time, "reviewer": str(e.reviewer), "kind": e.kind, "other": e.other and str(e.other)}
            | ({"note": e.note} if e.note else {})
            for e in events
        ],
    }

"""Carrying out the control topic's erasures in the database."""

import time
from collections.abc import Mapping

from django.db import connection, transaction
from msgspec import json

from moodstream.console.database import audit
from moodstream.console.database.erased import Erased
from moodstream.console.database.keys import subject_key
from moodstream.console.database.models import (
    AppliedErasure,
    AuditEntry,
    Case,
    Deletion,
    FiledAlert,
    Place,
    milliseconds,
)
from moodstream.console.database.positions import lock_positions
from moodstream.console.review.cases import file_alerts, unfiled
from streams.kafka.control import Erasure

_DAY_MS = 86_400_000
# How far the clocks of the broker and of whoever erased may differ.
_SKEW_MS = 60_000
_UNSIGNED = "(moodstream subject forget)"


def keep_up_with(erasures: Mapping[str, Erasure]) -> None:
    """Carry out those that are new, and forget those that the control topic has dropped."""
    applied = dict(AppliedErasure.objects.values_list("digest", "record"))
    for key, erasure in erasures.items():
        if applied.get(key) != (record := json.encode(erasure).decode()):
            erase(erasure)
            # One that was carried out earlier can come again, marked as belonging to a replaced topic.
            AppliedErasure.objects.filter(digest=key, time_ms=erasure.time_ms).update(record=record)
    for key in applied.keys() - erasures.keys():
        AppliedErasure.objects.filter(digest=key, time_ms__lt=time.time() * 1000 - _DAY_MS).delete()


def erase(erasure: Erasure, actor: object = None) -> bool:
    """Remove the subject's case with its notes and verdicts, and its places. Returns whether there was a case.

    With no `actor`, it is the control topic that asks. Alerts on writings that came after the erasure open a new case.
    """
    key = erasure.digest
    with transaction.atomic():
        lock_positions("alerts")
        lock_positions("writings")
        new = not AppliedErasure.objects.filter(digest=key, time_ms__gte=erasure.time_ms).exists()
        held = new and _remove(erasure)
        if actor and not new:
            # A running console saw the control topic first, and could not tell who had asked.
            unsigned = AuditEntry.objects.filter(digest=key, action=audit.Action.ERASED, actor=_UNSIGNED)
            held = unsigned.delete()[0] > 0
        if actor or held:
            audit.record(actor or _UNSIGNED, audit.Action.ERASED, digest=key)
    if connection.vendor == "sqlite" and (actor or held):
        # The write-ahead log still holds the old pages.
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    return held


def _remove(erasure: Erasure) -> bool:
    key = erasure.digest
    record = {"time_ms": erasure.time_ms, "record": json.encode(erasure).decode()}
    AppliedErasure.objects.update_or_create(digest=key, defaults=record)
    erased = Erased([key])
    # Waits for a reviewer's step, whose note or verdict would otherwise come after the others had been deleted.
    Case.objects.select_for_update().filter(digest=key).first()
    later = [
        unfiled(row.record.encode(), row.raised, row.place)
        for row in FiledAlert.objects.filter(case__digest=key).order_by("pk")
        if milliseconds(row.raised) > erasure.time_ms - _SKEW_MS and not erased.alert(row)
    ]
    held = Case.objects.filter(digest=key).delete()[0] > 0
    file_alerts(later)
    places = Place.objects.filter(subject_key=subject_key(key))
    for partition, end in enumerate(erasure.ends):
        if erased.place(key, partition, end - 1):
            places.filter(partition=partition, offset__lt=end).delete()
    if not places.exists():
        Deletion.objects.filter(subject_key=subject_key(key)).delete()
    # The log keeps who read case 12, and no longer says whose case that was.
    AuditEntry.objects.filter(digest=key).exclude(action=audit.Action.ERASED).update(digest="")
    return held

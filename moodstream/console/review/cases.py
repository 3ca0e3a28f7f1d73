"""Gathering alerts into cases, and the order in which cases wait."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

from django.db.models import Q, QuerySet
from django.utils import timezone

from moodstream.console.database.models import Account, Case, FiledAlert, storable
from streams.codec import decode_alert
from streams.kafka.control import AlertPlace, subject_digest


def unfiled(record: bytes, raised: datetime, place: AlertPlace) -> FiledAlert:
    """A record of the alerts topic as a row that has no case yet. Raises `Malformed`."""
    alert = decode_alert(record)
    row = FiledAlert(
        alert_id=storable(alert.id),
        record=record.decode(errors="replace"),
        condition=storable(alert.condition),
        model=storable(alert.model),
        urgent=alert.urgency == "urgent",
        acuity=min(max(alert.acuity, 0.0), 1.0),
        raised=raised,
        **place._asdict(),
    )
    row.alert = alert
    return row


def file_alerts(rows: Sequence[FiledAlert]) -> None:
    """Put each alert in its subject's case, which opens or reopens. One that is already filed changes nothing.

    Call it in a transaction, and in only one at a time.
    """
    known = set(FiledAlert.objects.filter(alert_id__in=[row.alert_id for row in rows]).values_list("alert_id"))
    by_subject: dict[str, list[FiledAlert]] = {}
    for row in rows:
        if (row.alert_id,) not in known:
            known.add((row.alert_id,))
            by_subject.setdefault(subject_digest(row.alert.subject), []).append(row)
    cases = {case.digest: case for case in Case.objects.select_for_update().filter(digest__in=by_subject)}
    for key, new in by_subject.items():
        case = cases.setdefault(key, Case(digest=key, subject=storable(new[0].alert.subject)))
        if not case.is_open:
            case.reopened = True
        if case.pk and case.is_open:
            _add(case, new)
            if case.handed and case.held_until:
                # It may just have become urgent.
                case.held_until = min(case.held_until, timezone.now() + handover_wait(case))
        else:
            open_with(case, new)
        if case.pk:
            case.save()
    Case.objects.bulk_create(case for case in cases.values() if not case.pk)
    for key, new in by_subject.items():
        for row in new:
            row.case = cases[key]
    FiledAlert.objects.bulk_create(row for new in by_subject.values() for row in new)


def open_with(case: Case, alerts: Sequence[FiledAlert]) -> None:
    """Make `case` an open one that waits with these alerts and no others. The caller saves it."""
    case.outcome, case.closed = "", None
    case.conditions, case.alert_count, case.acuity_tenths = [], 0, 0
    case.urgent, case.urgent_since, case.waiting_since = False, None, alerts[0].raised
    _add(case, alerts)


def _add(case: Case, alerts: Iterable[FiledAlert]) -> None:
    for alert in alerts:
        case.conditions = sorted({*case.conditions, alert.condition})
        case.alert_count += 1
        case.acuity_tenths = max(case.acuity_tenths, round(alert.acuity * 10))
        case.waiting_since = min(case.waiting_since, alert.raised)
        if alert.urgent:
            case.urgent, case.urgent_since = True, min(case.urgent_since or alert.raised, alert.raised)


def handover_wait(case: Case) -> timedelta:
    """How long a case waits for the colleague to whom it was handed, before it goes back to the queue."""
    return timedelta(minutes=5) if case.urgent else timedelta(hours=1)


def queue() -> QuerySet[Case]:
    """The open cases: urgent first, then by acuity, then those that have waited longest."""
    return Case.objects.filter(outcome="").order_by("-urgent", "-acuity_tenths", "waiting_since", "id")


def urgent() -> QuerySet[Case]:
    # Django writes `urgent=True` as a bare column, for which SQLite would walk the whole queue.
    return queue().filter(urgent__in=[True])


def unclaimed() -> Q:
    return Q(held_until=None) | Q(held_until__lte=timezone.now())


def held_by(reviewer: Account) -> Q:
    return Q(holder=reviewer, held_until__gt=timezone.now())


def current_alerts(alerts: Sequence[FiledAlert]) -> list[FiledAlert]:
    """Of one case's alerts, those that await a verdict, or else those that had the last one. The most acute first."""
    last = max(alerts, key=lambda row: row.pk)
    return most_acute_first([row for row in alerts if row.verdict_id == last.verdict_id])


def most_acute_first(alerts: Iterable[FiledAlert]) -> list[FiledAlert]:
    return sorted(alerts, key=lambda row: (not row.urgent, -row.acuity, -row.pk))

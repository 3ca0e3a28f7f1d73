"""What a manager needs to know: the backlog, how soon alerts are looked at, and how many of them are confirmed."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from math import ceil

from django.db.models import Count, Min, Q, QuerySet
from django.utils import timezone

from moodstream.console.database.models import Case, FiledAlert, Result
from moodstream.console.review import cases

URGENCIES = {"urgent": True, "routine": False}


@dataclass(frozen=True)
class Backlog:
    """The open cases of one urgency. `waiting` are those that nobody has, and `since` is the oldest one's start."""

    urgency: str
    open: int
    waiting: int
    since: datetime | None


@dataclass(frozen=True)
class FirstLook:
    """Seconds from an alert's arrival until its case was opened, over the `looked` alerts."""

    urgency: str
    looked: int
    unseen: int
    median: float | None
    ninetieth: float | None


@dataclass(frozen=True)
class Confirmed:
    """An alert is confirmed by a concern of its own condition. `judged` leaves out the unsure and the undecided."""

    condition: str
    model: str
    alerts: int
    confirmed: int
    other_concern: int
    no_concern: int
    unsure: int

    @property
    def judged(self) -> int:
        return self.confirmed + self.other_concern + self.no_concern

    @property
    def share(self) -> float | None:
        return self.confirmed / self.judged if self.judged else None


def backlog() -> list[Backlog]:
    found = []
    # A case that was handed to a colleague who has not opened it is still waiting. Finding the few that are held
    # first lets the rest be counted in the queue's index, as does `urgent__in`: see `cases.urgent`.
    waiting = ~Q(pk__in=Case.objects.filter(held_until__gt=timezone.now(), handed=False).values("pk"))
    for urgency, urgent in URGENCIES.items():
        start = "urgent_since" if urgent else "waiting_since"
        counts = {"open": Count("pk"), "waiting": Count("pk", filter=waiting), "since": Min(start, filter=waiting)}
        found.append(Backlog(urgency, **cases.queue().filter(urgent__in=[urgent]).aggregate(**counts)))
    return found


def first_looks(days: int) -> list[FirstLook]:
    found = []
    for urgency, urgent in URGENCIES.items():
        waits = list(_recent(days).filter(urgent=urgent).values_list("first_look", flat=True))
        looked = sorted(wait for wait in waits if wait is not None)
        median, ninetieth = (looked[ceil(share * len(looked)) - 1] if looked else None for share in (0.5, 0.9))
        found.append(FirstLook(urgency, len(looked), len(waits) - len(looked), median, ninetieth))
    return found


def confirmations(days: int) -> list[Confirmed]:
    counts = {result.value: Count("pk", filter=Q(result=result)) for result in Result}
    groups = _recent(days).values("condition", "model").annotate(alerts=Count("pk"), **counts)
    return [Confirmed(**group) for group in groups.order_by("condition", "model")]


def _recent(days: int) -> QuerySet[FiledAlert]:
    return FiledAlert.objects.filter(raised__gte=timezone.now() - timedelta(days=days))

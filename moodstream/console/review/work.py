"""What a reviewer does to a case. Each step locks the case, and raises `Refused` if a colleague got there first."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from moodstream.console.database import audit
from moodstream.console.database.models import Account, Case, Event, FiledAlert, Outcome, Result, Verdict
from moodstream.console.review import cases
from streams.errors import MoodstreamError

# A case's page renews its claim while the reviewer is at work, so this is how long an abandoned one lasts.
CLAIM = timedelta(minutes=3)


class Refused(MoodstreamError):
    """A step that cannot be taken now. The message is for the reviewer."""


def claim(number: int, reviewer: Account) -> Case:
    """Take or keep an open case, unless a colleague has it. Returns the case as it then stands."""
    with _locked(number) as case:
        if case.is_open and case.held_by in (None, reviewer):
            _hold(case, reviewer, CLAIM)
        return case


def renew(number: int, reviewer: Account) -> Case:
    """Keep a claim that is this reviewer's, for a page that is still open. Returns the case as it then stands.

    It never starts a claim: a forgotten tab would take a case that has since been reopened or put back. Nor does it
    keep a case from colleagues while an urgent alert in it has not been shown to anyone.
    """
    with _locked(number) as case:
        unseen = FiledAlert.objects.filter(case=case, urgent=True, verdict=None, first_look=None)
        if case.holder == reviewer and not case.handed and not unseen.exists():
            _hold(case, reviewer, CLAIM)
        return case


def claim_next(reviewer: Account) -> Case | None:
    """The first case in the queue that no colleague has."""
    while first := cases.queue().filter(cases.unclaimed() | cases.held_by(reviewer)).first():
        with suppress(Case.DoesNotExist):
            if (case := claim(first.pk, reviewer)).held_by == reviewer:
                return case
    return None


def note_first_look(number: int, alerts: Sequence[FiledAlert]) -> None:
    now = timezone.now()
    if unseen := [row for row in alerts if row.first_look is None]:
        with _locked(number):
            for row in unseen:
                waited = max((now - row.raised).total_seconds(), 0)
                FiledAlert.objects.filter(pk=row.pk, first_look=None).update(first_look=waited)


def take_over(number: int, reviewer: Account) -> None:
    with _locked(number) as case:
        if not case.is_open:
            raise Refused("This case has been closed in the meantime.")
        if case.held_by not in (None, reviewer):
            Event.objects.create(case=case, reviewer=reviewer, kind=Event.Kind.TAKEN_OVER, other=case.held_by)
        _hold(case, reviewer, CLAIM)


def hand_over(number: int, reviewer: Account, colleague: Account | None, note: str = "") -> None:
    """To a colleague, or with None back to the queue."""
    with _locked(number) as case:
        _check_theirs(case, reviewer)
        _add_note(case, reviewer, note)
        kind = Event.Kind.HANDED_OVER if colleague else Event.Kind.PUT_BACK
        Event.objects.create(case=case, reviewer=reviewer, kind=kind, other=colleague)
        _hold(case, colleague, cases.handover_wait(case), handed=colleague is not None)


def add_note(number: int, reviewer: Account, note: str) -> None:
    """Anyone may, on any case."""
    if not note:
        raise Refused("Write the note first.")
    with _locked(number) as case:
        _add_note(case, reviewer, note)


def decide(number: int, reviewer: Account, outcome: str, kinds: Sequence[str], seen: int, note: str = "") -> Verdict:
    """Close a case. `seen` is the key of the newest alert on the reviewer's page: none is closed unseen."""
    if outcome == Outcome.CONCERN and not kinds:
        raise Refused("Choose at least one kind of concern.")
    with _locked(number) as case:
        _check_theirs(case, reviewer)
        waiting = FiledAlert.objects.filter(case=case, verdict=None)
        if waiting.filter(pk__gt=seen).exists():
            raise Refused("A new alert came while you were reading. Look at it, then give your verdict.")
        _add_note(case, reviewer, note)
        kinds = sorted(set(kinds)) if outcome == Outcome.CONCERN else []
        verdict = Verdict.objects.create(case=case, reviewer=reviewer, outcome=outcome, kinds=kinds)
        waiting.filter(condition__in=kinds).update(verdict=verdict, result=Result.CONFIRMED)
        waiting.update(verdict=verdict, result=Result.OTHER_CONCERN if kinds else outcome)
        case.outcome, case.closed = outcome, verdict.time
        _hold(case, None)
        audit.record(reviewer, audit.Action.DECIDED, case)
        return verdict


def undo(number: int, reviewer: Account, verdict: int) -> None:
    """Withdraw a case's last verdict. The case regains its place in the queue, and goes to this reviewer."""
    with _locked(number) as case:
        standing = list(Verdict.objects.filter(case=case, undone=False).order_by("pk"))
        if not standing or standing[-1].pk != verdict:
            raise Refused("That verdict has already been undone, or a later one has been given.")
        if case.is_open:
            _check_theirs(case, reviewer)
        Verdict.objects.filter(pk=verdict).update(undone=True)
        FiledAlert.objects.filter(verdict=verdict).update(verdict=None, result="")
        Event.objects.create(case=case, reviewer=reviewer, kind=Event.Kind.UNDONE, other=standing[-1].reviewer)
        cases.open_with(case, list(FiledAlert.objects.filter(case=case, verdict=None)))
        case.reopened = len(standing) > 1
        _hold(case, reviewer, CLAIM)
        audit.record(reviewer, audit.Action.UNDID, case)


@contextmanager
def _locked(number: int) -> Iterator[Case]:
    with transaction.atomic():
        yield Case.objects.select_for_update().get(pk=number)


def _check_theirs(case: Case, reviewer: Account) -> None:
    if not case.is_open:
        raise Refused("This case has been closed in the meantime. Its history shows by whom.")
    if case.held_by not in (None, reviewer):
        raise Refused(f"{case.held_by} has this case now, so nothing was changed.")


def _hold(case: Case, holder: Account | None, length: timedelta = CLAIM, handed: bool = False) -> None:
    case.holder, case.held_until, case.handed = holder, timezone.now() + length if holder else None, handed
    case.save()


def _add_note(case: Case, reviewer: Account, note: str) -> None:
    if note:
        Event.objects.create(case=case, reviewer=reviewer, kind=Event.Kind.NOTE, note=note)

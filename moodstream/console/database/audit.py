"""Writing the audit log."""

import getpass
from contextlib import suppress
from typing import Any

from axes.signals import user_locked_out
from django.conf import settings
from django.contrib.auth.signals import user_logged_in
from django.dispatch import receiver
from django.utils import timezone

from moodstream.console.database.models import Account, AuditEntry, Case

Action = AuditEntry.Action


def record(actor: object, action: str, case: Case | None = None, *, digest: str = "", detail: str = "") -> None:
    """`actor` is an account, or a description such as `command_line()` gives."""
    AuditEntry.objects.create(
        actor=str(actor),
        action=action,
        case_number=case.pk if case else None,
        digest=case.digest if case else digest,
        detail=detail,
    )


def command_line() -> str:
    # A container's user may have no name.
    with suppress(KeyError, OSError):
        return f"{getpass.getuser()} (command line)"
    return "(command line)"


@receiver(user_logged_in)
def _signed_in(user: Account, **_: Any) -> None:
    record(user, Action.SIGNED_IN)


@receiver(user_locked_out)
def _locked_out(username: str, **_: Any) -> None:
    # What was typed for an unknown name may be a password.
    if not Account.objects.filter(username=username).exists():
        return
    # This is called for every try during the lockout, with which a stranger could fill the log.
    recent = AuditEntry.objects.filter(action=Action.LOCKED_OUT, time__gt=timezone.now() - settings.AXES_COOLOFF_TIME)
    if not recent.filter(actor=username).exists():
        record(username, Action.LOCKED_OUT)

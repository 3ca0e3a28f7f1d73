"""Writing the audit log."""

import getpass
from contextlib import suppress

from moodstream.console.database.models import AuditEntry, Case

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

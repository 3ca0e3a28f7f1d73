"""Adding and changing accounts, for the pages and for the command line alike."""

from axes.utils import reset
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import transaction

from moodstream.console.database import audit
from moodstream.console.database.models import Account, Case, Role
from moodstream.errors import CommandError


def find(name: str) -> Account:
    try:
        return Account.objects.get_by_natural_key(name)
    except Account.DoesNotExist:
        raise CommandError(f"there is no account {name}: see `moodstream console users list`") from None


def add(actor: object, name: str, role: str, password: str | None) -> Account:
    """With no password, nobody can sign in to it until one is chosen through a link."""
    account = Account(username=Account.normalize_username(name.strip()), role=role)
    account.set_password(password)
    try:
        account.full_clean()
    except ValidationError as error:
        raise CommandError(" ".join(error.messages)) from None
    if password is not None:
        _check(account, password)
    with transaction.atomic():
        account.save()
        _record(actor, account, f"added as {role}")
    return account


def set_password(actor: object, account: Account, password: str | None) -> None:
    """Ends the account's sessions and any lockout."""
    if password is not None:
        _check(account, password)
    account.set_password(password)
    account.save(update_fields=["password"])
    reset(username=account.username)
    _record(actor, account, "password set" if password else "password cleared, for a new link")


def set_role(actor: object, account: Account, role: Role) -> None:
    account.role = role
    account.save(update_fields=["role"])
    _record(actor, account, f"made {role}")


def set_active(actor: object, account: Account, active: bool) -> None:
    """A disabled account is signed out at once, and its cases go back to the queue."""
    account.is_active = active
    account.save(update_fields=["is_active"])
    if not active:
        Case.objects.filter(holder=account).update(holder=None, held_until=None, handed=False)
    _record(actor, account, "enabled" if active else "disabled")


def _check(account: Account, password: str) -> None:
    try:
        validate_password(password, account)
    except ValidationError as error:
        raise CommandError(" ".join(error.messages)) from None


def _record(actor: object, account: Account, change: str) -> None:
    audit.record(actor, audit.Action.CHANGED_ACCOUNT, detail=f"{account}: {change}")

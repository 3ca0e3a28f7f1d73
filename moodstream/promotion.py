"""Which conditions are screened for now, so that promoting a bundle ends none of them by accident."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from model_store.bundle import BUILT_IN, Bundle, open_bundle
from model_store.errors import ModelError
from model_store.store import find_bundle, find_by_checksum
from moodstream.errors import CommandError
from streams.kafka.control import Control


def screened_by_default(home: Path) -> set[str]:
    """The conditions of the store's default bundle."""
    # Promoting is also the way out of a damaged default, whose conditions cannot be read.
    with suppress(ModelError):
        return set(find_bundle(home).manifest.conditions)
    return _built_in()


def screened_by_workers(home: Path, control: Control, reported: Collection[str]) -> set[str]:
    """The conditions that workers screen for, or will when they start. `reported` are those that running ones name.

    Where neither the last promotion nor a worker says, they may have either the store's default or the built-in bundle.
    """
    promoted = set(control.promoted_conditions)
    if control.promoted and not promoted:
        with suppress(ModelError):
            promoted = set(find_by_checksum(home, control.promoted).manifest.conditions)
    return promoted | set(reported) or screened_by_default(home) | _built_in()


def check_drops(bundle: Bundle, screened: Collection[str], drop: Collection[str]) -> list[str]:
    """The `screened` conditions that `bundle` lacks. Raises `CommandError` unless `drop` names them all."""
    conditions = set(bundle.manifest.conditions)
    if kept := sorted(conditions & set(drop)):
        raise CommandError(f"--drop {kept[0]} cannot be done by {bundle.label}, which screens for it")
    dropped = sorted(set(screened) - conditions)
    if unnamed := [condition for condition in dropped if condition not in drop]:
        raise CommandError(
            f"{bundle.label} was not promoted, since it would end all alerts for {' and '.join(unnamed)}. Train it for "
            f"every condition or, if you mean that, add {' '.join(f'--drop {condition}' for condition in unnamed)}"
        )
    return dropped


def _built_in() -> set[str]:
    return set(open_bundle(BUILT_IN).manifest.conditions)

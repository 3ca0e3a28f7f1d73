"""The real histories in wild/. They set thresholds and are measured on. No weight is fitted on them."""

from itertools import groupby
from pathlib import Path

from recipes.builtin.examples import rows

_EXCUSED = 4  # An alert is not false if its post, or one of so many before it, has a sign or is unclear.


def histories(file: Path) -> list[list[dict]]:
    """Each subject's rows, oldest first."""
    ordered = sorted(rows(file), key=lambda row: (row["subject"], row["time"]))
    return [list(history) for _, history in groupby(ordered, lambda row: row["subject"])]


def would_be_false(history: list[dict]) -> list[bool]:
    """For each post, whether an alert on it counts as false."""
    signs = [bool(row.get("signs")) for row in history]
    return [not any(signs[max(0, nth - _EXCUSED) : nth + 1]) for nth in range(len(signs))]

"""What the detector remembers of a subject. Its size is bounded. Only a `concat` bundle's holds any text."""

import math

import numpy as np
from msgspec import Struct, structs
from numpy.typing import NDArray

FORMAT = 2
RECENT_MOODS = 10  # how many of a subject's latest moods an alert shows


class Case(Struct, frozen=True, array_like=True, gc=False):
    """An alert, and the follow-ups of its cool-down. Times are writings' own, in Unix seconds."""

    alert_id: str  # of the alert that opened it
    opened: float
    urgent: bool = False  # whether its latest alert or follow-up was urgent
    last_follow_up: float | None = None
    held: int = 0  # how many firings the hourly limit has held back
    last_held: float | None = None


class State(Struct, frozen=True, array_like=True, gc=False):
    format: int = FORMAT
    seen: int = 0  # how many writings the subject has had
    model: str = ""  # the bundle and decider that `window`, `tracks` and `evidence` belong to
    window: tuple[bytes, ...] = ()  # the summaries that the next writing's window starts with
    tracks: bytes = b""  # one record of `track_type` for each condition
    evidence: dict[str, bytes] = {}  # by condition, the writings that its next alert may point to
    cases: dict[str, tuple[Case, ...]] = {}  # by condition, the latest few. A key stays once it has had an alert


def track_type(memory_width: int) -> np.dtype[np.void]:
    """What is kept for one subject and condition. `moods` is oldest first, and NaN before the subject's first."""
    return np.dtype([("probability", "<f8"), ("moods", "<f8", (RECENT_MOODS,)), ("memory", "<f8", (memory_width,))])


def rows_as_bytes(table: NDArray[np.void]) -> list[bytes]:
    """The bytes of each row of an array of records, far quicker than `tobytes` on each."""
    row_bytes = table.itemsize * math.prod(table.shape[1:])
    rows: list[bytes] = np.frombuffer(table.tobytes(), f"V{row_bytes}").tolist()
    return rows


def rearm(state: State, condition: str | None = None) -> State:
    """End the cool-down of one condition, or of all, so that its next alert opens a new case."""
    return structs.replace(
        state, cases={name: () if condition in (None, name) else cases for name, cases in state.cases.items()}
    )

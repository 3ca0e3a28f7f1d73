"""What the detector remembers of a subject. Its size is bounded, and it holds no text under a pooled window."""

import msgspec
from msgspec import Struct

from agents.errors import WorkerError

FORMAT = 1


class Quiet(Struct, frozen=True, array_like=True):
    """A condition's cool-down."""

    since: float  # the writing time of its alert, in seconds
    strongest: float  # the highest mood among that alert's evidence
    escalated: bool
    earlier: tuple[float, ...] = ()  # the times of the alerts before it


class State(Struct, frozen=True, array_like=True, gc=False):
    format: int = FORMAT
    seen: int = 0
    model: str = ""  # the bundle and decider that `window`, `numbers` and `notable` belong to
    window: tuple[bytes, ...] = ()  # the summaries that the next writing's window starts with
    numbers: bytes = b""  # for each condition: its last probability, its recent moods, its decider's memory
    notable: dict[str, bytes] = {}  # by condition, the writings that may become evidence
    quiet: dict[str, Quiet] = {}  # by condition


class _Versioned(Struct, array_like=True):
    format: int


pack = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(State).decode


def unpack(stored: bytes) -> State:
    try:
        state = _decode(stored)
        if state.format == FORMAT:
            return state
    except msgspec.DecodeError:
        pass
    try:
        found = msgspec.msgpack.decode(stored, type=_Versioned).format
    except msgspec.DecodeError:
        found = FORMAT
    if found > FORMAT:
        raise WorkerError(f"Redis holds state of format {found} and this release reads {FORMAT}: upgrade moodstream")
    raise WorkerError("Redis holds a damaged state: restore it from a backup, or empty it to rebuild from the topic")


def rearm(state: State, condition: str | None = None) -> State:
    """End the cool-down of one condition, or of all."""
    kept = {name: quiet for name, quiet in state.quiet.items() if condition not in (None, name)}
    return msgspec.structs.replace(state, quiet=kept)

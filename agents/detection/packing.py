"""A subject's state as stored bytes, in Redis and in eRisk journals, and back from every released format."""

from collections.abc import Sequence

from msgspec import DecodeError, Struct, msgpack

from agents.detection.state import FORMAT, Case, State
from agents.errors import WorkerError
from streams.records import Alert


class _Versioned(Struct, array_like=True):
    format: int


class _CoolDown1(Struct, array_like=True):
    since: float
    strongest: float
    escalated: bool
    earlier: tuple[float, ...] = ()


class _State1(Struct, array_like=True):
    format: int
    seen: int
    model: str
    window: tuple[bytes, ...]
    tracks: bytes
    evidence: dict[str, bytes]
    cool_downs: dict[str, _CoolDown1]


pack = msgpack.Encoder().encode
_PRESENT_FORMAT = pack(FORMAT)
_version, _present = msgpack.Decoder(_Versioned).decode, msgpack.Decoder(State).decode


def unpack(stored: bytes, alerts: Sequence[Alert] = ()) -> State:
    """`alerts` are the subject's past ones. Only format 1 needs them, since it kept no alert's id in its state."""
    try:
        # MessagePack spends one byte on a short array's length, and then one on the format.
        if stored[1:2] == _PRESENT_FORMAT:
            return _present(stored)
        if (found := _version(stored).format) > FORMAT:
            raise WorkerError(
                f"a subject's state has format {found} and this release reads {FORMAT}: upgrade moodstream"
            )
        return _from_format_1(msgpack.decode(stored, type=_State1), alerts)
    except DecodeError:
        raise WorkerError("a subject's state is damaged: restore a backup, or empty Redis to rebuild it") from None


def _from_format_1(old: _State1, alerts: Sequence[Alert]) -> State:
    """Each cool-down becomes the case of the alert that began it. Without that alert, the next one opens a case."""
    openers = {(alert.condition, alert.time.timestamp()): alert.id for alert in reversed(alerts)}
    cases = {
        condition: tuple(
            Case(openers[condition, opened], opened)
            for opened in (*cool_down.earlier, cool_down.since)
            if (condition, opened) in openers
        )
        for condition, cool_down in old.cool_downs.items()
    }
    return State(FORMAT, old.seen, old.model, old.window, old.tracks, old.evidence, cases)

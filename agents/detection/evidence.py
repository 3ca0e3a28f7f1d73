"""The few writings that a subject's next alert may point to."""

from datetime import datetime

from msgspec import Struct, msgpack

from model_store.encoding import Span
from streams.records import Evidence

NOTABLE = 0.1  # the mood, read alone, from which a writing is remembered as possible evidence
_REMEMBERED, _SHOWN = 4, 3
_HORIZON = 100  # a writing this many writings ago no longer weighs in a decision


class Candidate(Struct, frozen=True, array_like=True, gc=False):
    """A writing that may become evidence. They are stored packed, since few writings need to open them."""

    seen: int
    id: str
    time: datetime
    place: str
    mood: float
    span: Span | None = None
    acuity: float = 0.0
    urgent: bool = False


_unpack = msgpack.Decoder(list[Candidate]).decode
pack_candidates = msgpack.Encoder().encode


def remember(packed: bytes, latest: Candidate) -> list[Candidate]:
    """The `packed` candidates with one more, less the weakest and the oldest. Urgent ones first, then by mood."""
    earlier = [one for one in _unpack(packed) if latest.seen - one.seen < _HORIZON] if packed else []
    return sorted([*earlier[: _REMEMBERED - 1], latest], key=lambda one: (one.urgent, one.mood), reverse=True)


def as_evidence(candidates: list[Candidate]) -> tuple[Evidence, ...]:
    return tuple(
        Evidence(one.id, one.time, one.place, one.mood, (one.span.start, one.span.end), one.span.part)
        if one.span
        else Evidence(one.id, one.time, one.place, one.mood)
        for one in candidates[:_SHOWN]
    )

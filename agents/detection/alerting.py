"""When a decider's verdict becomes an alert, and which writings that alert points to."""

from datetime import datetime, timedelta

from msgspec import Struct, msgpack

from agents.detection.state import Quiet
from streams.records import Evidence

COOL_DOWN = timedelta(days=30).total_seconds()
ESCALATION = 10  # how many times the odds of the first alert's strongest writing
_CERTAIN = 0.99  # a reviewer cannot tell anything stronger from a mood this high
NOTABLE = 0.1  # the mood from which a writing is remembered as possible evidence
_REMEMBERED, _HORIZON, _SHOWN, _EARLIER = 4, 100, 3, 4


class Notable(Struct, frozen=True, array_like=True, gc=False):
    """A writing that may become evidence. They are stored packed, since few writings need to open them."""

    seen: int
    id: str
    time: datetime
    place: str
    mood: float


_unpacked = msgpack.Decoder(list[Notable]).decode


def remember(notable: bytes, writing: Notable) -> tuple[bytes, list[Notable]]:
    """Add a writing, forgetting the weakest and those too many writings ago to weigh. Packed, and strongest first."""
    earlier = [one for one in _unpacked(notable) if writing.seen - one.seen < _HORIZON] if notable else []
    kept = sorted([*earlier[: _REMEMBERED - 1], writing], key=lambda one: -one.mood)
    return msgpack.encode(kept), kept


def evidence(notable: list[Notable]) -> tuple[Evidence, ...]:
    return tuple(Evidence(one.id, one.time, one.place, one.mood) for one in notable[:_SHOWN])


def admit(quiet: Quiet | None, time: float, mood: float, strongest: float) -> Quiet | None:
    """The cool-down that an alert on this writing would leave, or None when the present one holds it back."""
    if quiet is None:
        return Quiet(time, strongest, escalated=False)
    # Measured both ways, so that one writing dated far ahead cannot silence all that follow it.
    if abs(time - quiet.since) < COOL_DOWN:
        stronger = mood * (1 - quiet.strongest) > ESCALATION * quiet.strongest * (1 - mood)
        stronger &= quiet.strongest < _CERTAIN
        return Quiet(quiet.since, mood, True, quiet.earlier) if stronger and not quiet.escalated else None
    # An alert on a late writing must not end the cool-down of the present ones.
    if any(abs(time - since) < COOL_DOWN for since in quiet.earlier):
        return None
    return Quiet(time, strongest, False, tuple(sorted((quiet.since, *quiet.earlier))[-_EARLIER:]))

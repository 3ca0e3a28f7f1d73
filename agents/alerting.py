"""When a decider's verdict becomes an alert, and which writings that alert points to."""

from datetime import timedelta

from agents.state import Quiet
from streams.records import Evidence

COOL_DOWN = timedelta(days=30).total_seconds()
ESCALATION = 10  # how many times the odds of the first alert's strongest writing
_CERTAIN = 0.99  # a reviewer cannot tell anything stronger from a mood this high
NOTABLE = 0.1  # the mood from which a writing is remembered as possible evidence
_REMEMBERED, _HORIZON, _SHOWN, _EARLIER = 6, 100, 3, 4

Notable = tuple[tuple[int, Evidence], ...]


def remember(notable: Notable, seen: int, writing: Evidence) -> Notable:
    """Add a writing, forgetting the weakest and those too many writings ago to weigh."""
    earlier = sorted((one for one in notable if seen - one[0] < _HORIZON), key=lambda one: -one[1].mood)
    return (*earlier[: _REMEMBERED - 1], (seen, writing))


def evidence(notable: Notable) -> tuple[Evidence, ...]:
    return tuple(sorted((writing for _, writing in notable), key=lambda writing: -writing.mood)[:_SHOWN])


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

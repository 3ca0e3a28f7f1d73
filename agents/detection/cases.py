"""The cool-down: whether a decider's firing opens a case, follows one up, or is held back by the hourly limit."""

from datetime import timedelta
from typing import NamedTuple

from msgspec.structs import replace

from agents.detection.state import Case

COOL_DOWN = timedelta(days=30).total_seconds()  # after an alert, firings are follow-ups for this long
FOLLOW_UP_INTERVAL = timedelta(hours=1).total_seconds()
# Several, so that a backfill of old writings between present ones does not end the present case.
_CASES_KEPT = 5


class Ruling(NamedTuple):
    cases: tuple[Case, ...]  # the subject's cases for the condition, after the firing
    follows: str | None = None  # the id of the alert that opened the case, unless this firing opens one
    held: bool = False  # whether the firing is only counted, and no alert goes out


def rule_on_firing(cases: tuple[Case, ...], alert_id: str, time: float, urgent: bool) -> Ruling:
    """`time` is the writing's own. Distances count both ways, since writings can arrive out of order."""
    case = next((case for case in reversed(cases) if abs(time - case.opened) < COOL_DOWN), None)
    if case is None:
        return Ruling((*cases, Case(alert_id, time, urgent))[-_CASES_KEPT:])
    too_soon = case.last_follow_up is not None and abs(time - case.last_follow_up) < FOLLOW_UP_INTERVAL
    rises_to_urgent = urgent and not case.urgent
    if held := too_soon and not rises_to_urgent:
        changed = replace(case, held=case.held + 1, last_held=time)
    else:
        changed = replace(case, urgent=urgent, last_follow_up=time)
    return Ruling((*(other for other in cases if other is not case), changed), case.alert_id, held)

"""What another `--budget` would mean in alerts a day, estimated from the stream's own volume and verdicts."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta

from django.db.models import Min, Sum
from django.utils import timezone

from model_store.deciders import load_deciders
from model_store.deciders.sequential import Sequential
from model_store.errors import ModelError
from model_store.store import find_bundle
from moodstream.console.admin.figures import Confirmed
from moodstream.console.config import Config
from moodstream.console.database.models import DailyCount, FiledAlert

BUDGETS = (0.1, 0.2, 0.5, 1.0, 2.0, 5.0, 10.0)
# With fewer verdicts on a condition than this, its false alerts are taken to be what the budget allows.
ENOUGH_VERDICTS = 20


@dataclass(frozen=True)
class Outlook:
    """`present` has each condition's budget, and is empty if unknown. `estimates` is alerts a day by budget."""

    writings_a_day: float
    alerts_a_day: float
    present: dict[str, float]
    estimates: dict[float, float]

    @property
    def budget(self) -> float | None:
        """The present one, where all conditions share it."""
        return next(iter(shared)) if len(shared := set(self.present.values())) == 1 else None


def outlook(config: Config, days: int, confirmed: Sequence[Confirmed]) -> Outlook:
    """`confirmed` covers the same last `days`."""
    now = timezone.now()
    counts = DailyCount.objects.filter(day__gte=(now - timedelta(days=days)).date())
    volume = counts.aggregate(writings=Sum("writings"), first=Min("day"))
    counted_from = datetime.combine(volume["first"] or now.date(), time.min, UTC)
    writings = (volume["writings"] or 0) / _days(counted_from, now)
    first_alert = FiledAlert.objects.aggregate(first=Min("raised"))["first"] or now
    observed = min(days, _days(min(counted_from, first_alert), now))
    present = _present_budgets(config, {row.condition for row in confirmed})
    estimates = dict.fromkeys(sorted({*BUDGETS, *present.values()}) if present else (), 0.0)
    for condition, budget in present.items():
        rows = [row for row in confirmed if row.condition == condition]
        judged = sum(row.judged for row in rows)
        false_share = sum(row.no_concern for row in rows) / judged if judged >= ENOUGH_VERDICTS else None
        today = sum(row.alerts for row in rows) / observed
        for other in estimates:
            estimates[other] += alerts_a_day(today, false_share, budget * writings / 1000, other / budget)
    return Outlook(writings, sum(row.alerts for row in confirmed) / observed, present, estimates)


def alerts_a_day(today: float, false_share: float | None, allowed: float, factor: float) -> float:
    """For one condition, with its budget multiplied by `factor`. `allowed` is the false alerts a day now allowed.

    False alerts grow and shrink with the budget, and the others are taken to stay.
    """
    false = min(today, allowed) if false_share is None else today * false_share
    # A stream that has been luckier than its budget so far is not expected to stay so under a looser one.
    return today + (max(false, allowed) if factor > 1 else false) * (factor - 1)


def _present_budgets(config: Config, alerted: set[str]) -> dict[str, float]:
    """From the bundle that raised the latest alert, unless the console was told the workers' `--budget`."""
    latest = FiledAlert.objects.order_by("pk").last()
    if latest and latest.alert.decider != "sequential":
        return {}
    try:
        bundle = find_bundle(config.home, latest.model if latest else None)
        deciders = zip(bundle.manifest.conditions, load_deciders(bundle, "sequential"), strict=True)
        return {name: config.budget or one.budget for name, one in deciders if isinstance(one, Sequential)}
    except ModelError:
        return dict.fromkeys(alerted, config.budget) if config.budget else {}


def _days(start: datetime, end: datetime) -> float:
    """At least one, so that a first hour's backlog is not multiplied by 24."""
    return max((end - start) / timedelta(days=1), 1)

"""The report's two curves: F1 against writings seen, and what another threshold would have given."""

from dataclasses import dataclass

import numpy as np

from model_store.deciders import Floats
from model_store.deciders.sequential import Sequential
from model_store.measures import Figures, decision_measures
from moodstream.evaluation.figures import MEASURES
from moodstream.evaluation.results import Result
from moodstream.views.report.charts import Chart, chart

_POINTS = 120
_BUDGETS: tuple[float, ...] = (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30)
_THRESHOLDS: tuple[float, ...] = (0.05, 0.2, 0.4, 0.6, 0.8, 0.9, 1)
TRADED = ("f_latency", "precision", "recall", "latency")


@dataclass(frozen=True)
class Setting:
    value: float  # of the budget, for a decider that has one, or else of the threshold
    threshold: float
    figures: Figures
    controls_alerted: int
    in_use: bool


@dataclass(frozen=True)
class TradeOff:
    chart: Chart
    settings: list[Setting]


def f1_by_writings(result: Result) -> Chart:
    """F1 over the alerts raised within each number of writings."""
    cohort = result.cohort
    longest = max(2, cohort.writings.max(), result.run.first.max())
    seen = np.unique(np.geomspace(1, longest, _POINTS).round())
    lines = {
        name: [decision_measures(cohort.at_risk, run.first * (run.first <= k))["f1"] or 0 for k in seen]
        for name, run in result.compared.items()
    }
    steps = (1, 2, 5) if longest < 5000 else (1,)
    return chart("writings seen", seen, lines, np.outer(10 ** np.arange(9), steps).ravel())


def trade_off(result: Result) -> TradeOff | None:
    """The decider is run again with no fresh start after an alert, which gives its first alert at any threshold."""
    if (decider := result.run.decider) is None:
        return None
    series, at_risk = [timeline.series for timeline in result.timelines], result.cohort.at_risk
    probabilities, seen = np.concatenate(decider.run(series)), np.concatenate([one.seen for one in series])
    owners = np.repeat(np.arange(len(series)), [len(one.seen) for one in series])
    if isinstance(decider, Sequential):
        current, ticks = decider.budget, _BUDGETS
        values = np.union1d(np.geomspace(ticks[0], ticks[-1], _POINTS // 2), [*ticks, current])
        thresholds = [(decider if budget == current else decider.within(budget)).threshold for budget in values]
    else:
        current, ticks = decider.threshold, _THRESHOLDS
        values = np.union1d(np.arange(5, 101) / 100, [current])
        thresholds = values.tolist()

    def setting(value: float, threshold: float) -> Setting:
        fired = np.flatnonzero(probabilities >= threshold)
        subjects, earliest = np.unique(owners[fired], return_index=True)
        first = np.zeros(len(series), np.int64)
        first[subjects] = seen[fired[earliest]]
        alerted = int(np.sum(first[~at_risk] > 0))
        return Setting(value, threshold, decision_measures(at_risk, first), alerted, value == current)

    settings = list(map(setting, values.tolist(), thresholds))
    lines = {MEASURES[name].label: [one.figures[name] or 0 for one in settings] for name in TRADED[:3]}
    if isinstance(decider, Sequential):
        drawn = chart("budget, which sets the threshold", values, lines, ticks, mark=current)
    else:
        drawn = chart("threshold", values, lines, ticks, _linear, current)
    return TradeOff(drawn, [one for one in settings if one.in_use or one.value in ticks])


def _linear(values: Floats) -> Floats:
    return values

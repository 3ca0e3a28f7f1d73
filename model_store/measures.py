"""The eRisk lab's measures, with bootstrap intervals.

`first` is the number of writings seen at each subject's first alert, counted from 1, or 0 where there was none.
Inside, each measure takes `weights` [samples, subjects], how often each subject was drawn, and gives a value a sample.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, NDArray

from model_store.deciders import Floats

RESAMPLES = 1000
_PENALTY = 0.0078
_DEEPEST = 100  # the last rank that any measure of a ranking weighs
_WEIGHTS_AT_ONCE = 2_000_000

Figures = dict[str, float | None]  # None where a measure is undefined, as latency is with no true positive
_Samples = dict[str, Floats]


@dataclass(frozen=True)
class Estimate:
    values: Figures
    intervals: dict[str, tuple[float, float] | None]  # 95%
    samples: _Samples = field(default_factory=dict, repr=False, compare=False)  # each measure on each resample

    def minus(self, other: "Estimate") -> "Estimate":
        """The paired differences from an estimate on the same labels, which was given the same resamples."""
        samples = {name: mine - other.samples[name] for name, mine in self.samples.items() if name in other.samples}
        pairs = {name: (self.values[name], other.values[name]) for name in samples}
        values = {name: None if a is None or b is None else a - b for name, (a, b) in pairs.items()}
        return Estimate(values, {name: _interval(one) for name, one in samples.items()}, samples)


def decision_measures(labels: ArrayLike, first: ArrayLike) -> Figures:
    return _figures(_decisions(np.asarray(labels, bool), np.asarray(first), np.ones((1, np.size(labels)))))


def ranking_measures(labels: ArrayLike, scores: ArrayLike) -> Figures:
    return _figures(_rankings(np.asarray(labels, bool), np.asarray(scores), np.ones((1, np.size(labels)))))


def auc(labels: ArrayLike, scores: ArrayLike) -> float | None:
    return ranking_measures(labels, scores)["auc"]


def estimate(
    labels: ArrayLike,
    first: ArrayLike | None = None,
    scores: ArrayLike | None = None,
    *,
    alerts: ArrayLike | None = None,
    writings: ArrayLike = 0,
) -> Estimate:
    """The measures of `first`, of `scores`, and of each subject's counts of `alerts` and `writings`, where given.

    The same labels always get the same resamples.
    """
    positive = np.asarray(labels, bool)

    def measure(weights: Floats) -> _Samples:
        found = {} if first is None else _decisions(positive, np.asarray(first), weights)
        if scores is not None:
            found |= _rankings(positive, np.asarray(scores), weights)
        if alerts is not None:
            with np.errstate(invalid="ignore"):
                false, ordinary = (weights @ np.where(positive, 0, counts) for counts in (alerts, writings))
                found["false_alerts_per_1000"] = 1000 * false / ordinary
        return found

    values = _figures(measure(np.ones((1, len(positive)))))
    parts = [measure(weights) for weights in _resamples(positive)]
    samples = {name: np.concatenate([part[name] for part in parts]) for name in values}
    return Estimate(values, {name: _interval(one) for name, one in samples.items()}, samples)


def first_alert(probabilities: Floats, seen: NDArray[np.int64], threshold: float) -> int:
    fired = np.flatnonzero(probabilities >= threshold)
    return int(seen[fired[0]]) if len(fired) else 0


def _decisions(positive: NDArray[np.bool_], first: NDArray[np.int64], weights: Floats) -> _Samples:
    alerted = first > 0
    caught = np.flatnonzero(alerted & positive)
    caught = caught[np.argsort(first[caught])]
    delays, hits = first[caught].astype(float), weights[:, caught]
    true, false = hits.sum(1), weights[:, alerted & ~positive].sum(1)
    positives, subjects = weights[:, positive].sum(1), weights.sum(1)
    f1 = 2 * true / np.maximum(true + false + positives, 1)
    speed = 1 - _median(np.tanh(_PENALTY * (delays - 1) / 2), hits)
    mistakes = positives - true + false * positives / subjects
    return {
        "precision": true / np.maximum(true + false, 1),
        "recall": true / np.maximum(positives, 1),
        "f1": f1,
        "latency": _median(delays, hits),
        "speed": speed,
        "f_latency": f1 * np.nan_to_num(speed),
        # The lab's sigmoid, written so that it cannot overflow.
        **{f"erde_{o}": (mistakes + hits @ (1 + np.tanh((delays - o) / 2)) / 2) / subjects for o in (5, 50)},
    }


def _median(ascending: Floats, weights: Floats) -> Floats:
    below, half = weights.cumsum(1), weights.sum(1, keepdims=True) / 2
    padded = np.append(ascending, np.nan)  # what a sample with no weight at all picks
    middle: Floats = (padded[(below < half).sum(1)] + padded[(below <= half).sum(1)]) / 2
    return middle


def _rankings(positive: NDArray[np.bool_], scores: Floats, weights: Floats) -> _Samples:
    """Subjects with equal scores share their ranks' gains equally, so that the order of a file decides nothing."""
    order = np.argsort(-scores)
    ties = np.unique(-scores[order], return_index=True)[1]
    sizes = np.add.reduceat(weights[:, order], ties, 1)
    hits = np.add.reduceat((weights * positive)[:, order], ties, 1)
    misses, ranks, positives = sizes - hits, sizes.cumsum(1), hits.sum(1)
    # Only the first ranks gain anything, so the ties that come after them in every sample are left out.
    top = np.searchsorted(ranks.min(0), _DEEPEST) + 1
    ranks, shares = ranks[:, :top].astype(int), hits[:, :top] / np.maximum(sizes[:, :top], 1)

    def gain(discounts: Floats) -> tuple[Floats, Floats]:
        """Of this ranking, and of the best one."""
        total, depth = np.append(0, discounts.cumsum()), len(discounts)
        gained = shares * np.diff(total[np.minimum(ranks, depth)], prepend=0)
        return gained.sum(1), total[np.minimum(positives, depth).astype(int)]

    # The lab weighs both of the first two ranks by 1, unlike scikit-learn.
    discounts = 1 / np.log2(np.maximum(np.arange(1, _DEEPEST + 1), 2))
    with np.errstate(invalid="ignore"):
        return {
            "auc": (misses * (hits.cumsum(1) - hits / 2)).sum(1) / (positives * misses.sum(1)),
            "p_at_10": gain(np.ones(10))[0] / 10,
            **{f"ndcg_at_{depth}": np.divide(*gain(discounts[:depth])) for depth in (10, _DEEPEST)},
        }


def _resamples(positive: NDArray[np.bool_]) -> Iterator[Floats]:
    """At-risk subjects and controls are drawn apart, so that every sample keeps the rate that ERDE's cost rests on."""
    random, step = np.random.default_rng(0), max(1, _WEIGHTS_AT_ONCE // len(positive))
    for start in range(0, RESAMPLES, step):
        samples = min(step, RESAMPLES - start)
        drawn = np.hstack(
            [random.choice(group, (samples, len(group))) for group in map(np.flatnonzero, (positive, ~positive))]
        )
        cells = drawn + len(positive) * np.arange(samples)[:, None]
        yield np.bincount(cells.ravel(), minlength=cells.size).reshape(cells.shape).astype(float)


def _figures(samples: _Samples) -> Figures:
    return {name: None if np.isnan(values[0]) else float(values[0]) for name, values in samples.items()}


def _interval(values: Floats) -> tuple[float, float] | None:
    if np.isnan(values).all():
        return None
    low, high = np.nanpercentile(values, [2.5, 97.5])
    return float(low), float(high)

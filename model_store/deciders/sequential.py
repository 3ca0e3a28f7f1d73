"""Shiryaev's change-point detector, with a threshold set by a budget of false alerts.

Before a change every writing is ordinary; after it, a `share` of them show signs. The odds that the change has
happened fade with each ordinary writing, so a long history does not delay an alert, and false alerts come at a
steady rate that can be measured on controls. To those it adds the odds that the subject was at risk on arrival and
shows it in nearly every writing, odds which a few ordinary writings bring down. It reads each writing's solo mood,
because overlapping windows would count one writing five times.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Self

import numpy as np
from numpy.typing import NDArray

from model_store.deciders import Decider, Floats, Series, longest_first, rounds
from model_store.errors import ModelError

_EDGE = 1e-12
# Capped, so that the odds come back down within some hundreds of ordinary writings.
_MOST_ODDS = 1e9
_NEARLY_ALL = 0.95
_LOG_ODDS = np.arange(-10, np.log(_MOST_ODDS), 0.125)
_BUDGETS = np.geomspace(0.02, 1000, 48)
# Fewer false alerts than this on the controls say little about their rate.
_RESOLVED = 3
# NumPy's cost for one round is that of about this many writings taken one by one.
_WIDE_ROUND = 64


@dataclass(frozen=True)
class Sequential(Decider):
    slope: float  # a writing's log-odds count as slope * log-odds + shift in favour of signs
    shift: float
    share: float
    hazard: float  # the chance of a change at any one writing
    prior: float  # the odds that a newcomer is at risk already
    rates: Floats  # false alerts per 1,000 control writings, at each threshold of `log_odds`
    log_odds: Floats
    budget: float

    @property
    def width(self) -> int:
        return 2

    @property
    def settled(self) -> float:
        """A newcomer's odds of a change: the level that a long run of ordinary writings leads to."""
        return self.hazard * (1 - self.share) / self.share

    def step(self, memory: Floats, moods: Floats, solo: Floats) -> Floats:
        # Memory holds both odds less a newcomer's, so that zeros are a fresh start.
        change_factor, arrival_factor = self._factors(solo)
        changed = np.minimum((memory[..., 0] + self.settled + self.hazard) * change_factor, _MOST_ODDS)
        arrived = np.minimum((memory[..., 1] + self.prior) * arrival_factor, _MOST_ODDS)
        memory[..., 0], memory[..., 1] = changed - self.settled, arrived - self.prior
        odds = changed + arrived
        probabilities: Floats = odds / (1 + odds)
        return probabilities

    def follow(
        self, memory: Floats, sizes: NDArray[np.int64], moods: Floats, solo: Floats, thresholds: Floats
    ) -> Floats:
        """With few subjects, as in a file or on a live stream, it does the arithmetic of `step` on plain floats."""
        if len(solo) >= _WIDE_ROUND * sizes.max(initial=0):
            return super().follow(memory, sizes, moods, solo, thresholds)
        steps = zip(*(column.tolist() for column in (*self._factors(solo), thresholds)), strict=True)
        settled, hazard, prior, order = self.settled, self.hazard, self.prior, longest_first(sizes)
        remembered, probabilities = memory[np.argsort(order)].tolist(), []
        for subject, size in enumerate(sizes.tolist()):
            change, arrival = remembered[subject]
            for change_factor, arrival_factor, threshold in islice(steps, size):
                if (changed := (change + settled + hazard) * change_factor) > _MOST_ODDS:
                    changed = _MOST_ODDS
                if (arrived := (arrival + prior) * arrival_factor) > _MOST_ODDS:
                    arrived = _MOST_ODDS
                odds = changed + arrived
                probabilities.append(probability := odds / (1 + odds))
                change, arrival = (0.0, 0.0) if probability >= threshold else (changed - settled, arrived - prior)
            remembered[subject] = change, arrival
        memory[:] = np.array(remembered)[order]
        return np.array(probabilities)

    def _factors(self, solo: Floats) -> tuple[Floats, Floats]:
        """By Bayes's rule, what each writing multiplies the odds of a change by, and the odds of risk on arrival."""
        ratio = np.exp(self.shift) * ((solo + _EDGE) / (1 - solo + _EDGE)) ** self.slope
        return 1 - self.share + self.share * ratio, 1 - _NEARLY_ALL + _NEARLY_ALL * ratio

    def within(self, budget: float) -> Self:
        """The same decider, allowed `budget` false alerts per 1,000 ordinary writings."""
        if not 0 < budget <= 1000:
            raise ModelError(f"the budget is false alerts per 1,000 writings, above 0 and at most 1,000, not {budget}")
        allowed = self.log_odds[self.rates <= budget]
        threshold = float(1 / (1 + np.exp(-(allowed[0] if len(allowed) else self.log_odds[-1]))))
        return replace(self, threshold=threshold, last_threshold=threshold, budget=budget)

    def calibrated(self, controls: Sequence[Series]) -> Self:
        """Measure the rate of false alerts at every threshold, starting afresh after each and with no cool-down."""
        solo = np.concatenate([one.solo for one in controls])
        memory, alerts = np.zeros((len(controls), len(_LOG_ODDS), self.width)), np.zeros(len(_LOG_ODDS))
        thresholds = 1 / (1 + np.exp(-_LOG_ODDS))
        for rows in rounds(np.array([len(one.solo) for one in controls])):
            fired = self.step(memory[: len(rows)], solo[rows, None], solo[rows, None]) >= thresholds
            memory[: len(rows)][fired] = 0
            alerts += fired.sum(0)
        alerts = np.maximum.accumulate(alerts[::-1])[::-1]
        # Too few controls reach the highest thresholds to measure a rate there. Extrapolate it: for this detector,
        # twice the odds give half the false alerts.
        resolved = max(int(np.sum(alerts >= _RESOLVED)) - 1, 0)
        tail = _RESOLVED * np.exp(np.minimum(_LOG_ODDS[resolved] - _LOG_ODDS, 0))
        rates = 1000 * np.maximum(alerts, tail) / max(len(solo), 1)
        return replace(self, rates=rates, log_odds=_LOG_ODDS).within(self.budget)

    def tuned(self, series: Sequence[Series], labels: Sequence[int]) -> Self:
        """Fit slope and shift, so that a subject's highest probability is a probability of its label."""
        from scipy.optimize import minimize

        def loss(point: Floats) -> float:
            trial = replace(self, slope=float(np.exp(point[0])), shift=float(point[1]))
            highest = np.clip([run.max(initial=0) for run in trial.run(series)], 1e-4, 1 - 1e-4)
            # The penalty keeps the fit finite on a few subjects that separate perfectly.
            return float(-np.log(np.where(labels, highest, 1 - highest)).sum() + point[0] ** 2 + point[1] ** 2 / 50)

        options = {"xatol": 0.02, "fatol": 0.02, "initial_simplex": [[0, 2], [0.5, 2], [0, 5]]}
        best = minimize(loss, [0, 2], method="Nelder-Mead", options=options).x
        return replace(self, slope=float(np.exp(best[0])), shift=float(best[1]))

    @classmethod
    def untrained(cls) -> Self:
        none = np.zeros(1)
        return cls(0.5, 0.5, 1.0, 2.0, share=0.1, hazard=0.001, prior=0.0, rates=none, log_odds=none, budget=1.0)

    @classmethod
    def fit(cls, series: Sequence[Series], labels: Sequence[int], condition: str, seed: int) -> Self:
        """The default budget is the smallest that gives the best F1 on these subjects."""
        controls = [one for one, label in zip(series, labels, strict=True) if not label]
        decider = cls.untrained().tuned(series, labels).calibrated(controls)
        highest, positive = np.array([run.max(initial=0) for run in decider.run(series)]), np.array(labels, bool)

        def f1(trial: Decider) -> float:
            alerted = highest >= trial.threshold
            return float(2 * np.sum(alerted & positive) / (alerted.sum() + positive.sum()))

        return max((decider.within(float(f"{budget:.2g}")) for budget in _BUDGETS), key=f1)

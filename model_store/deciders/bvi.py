"""The paper's Bayesian variational inference, over a subject's counts of positive and negative writings."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from model_store.deciders import Decider, Floats, Series
from model_store.deciders.paper import sigmoid, thresholds

POSITIVE = 0.8
# Beta priors over [positive, negative] writings, and over [at-risk, control] subjects.
_AT_RISK, _CONTROL, _PREVALENCE = (15, 1), (1, 15), (1, 1)
_MOST_ITERATIONS = 1000


@dataclass(frozen=True)
class Bvi(Decider):
    """With the posteriors fixed, a subject's log-odds are linear in its two counts."""

    prior: float
    weights: Floats  # of a positive writing, and of a negative one

    @property
    def width(self) -> int:
        return 2

    def step(self, memory: Floats, moods: Floats, solo: Floats) -> Floats:
        memory[:, 0] += moods >= POSITIVE
        memory[:, 1] += moods < POSITIVE
        return sigmoid(self.prior + memory @ self.weights)

    @classmethod
    def fit(cls, series: Sequence[Series], labels: Sequence[int], condition: str, seed: int) -> Self:
        """The labels only start the iteration. Started from the priors, it misses subjects who seldom show signs."""
        from scipy.special import digamma

        def expected_logs(beta: Floats) -> Floats:
            logs: Floats = digamma(beta) - digamma(beta.sum())
            return logs

        counts = np.array([[np.sum(one.moods >= POSITIVE), np.sum(one.moods < POSITIVE)] for one in series], float)
        q = np.array(labels, float)
        for _ in range(_MOST_ITERATIONS):
            weights = expected_logs(_AT_RISK + q @ counts) - expected_logs(_CONTROL + (1 - q) @ counts)
            at_risk, control = expected_logs(_PREVALENCE + np.array([q.sum(), (1 - q).sum()]))
            earlier, q = q, sigmoid(at_risk - control + counts @ weights)
            if np.abs(q - earlier).max() < 1e-8:
                break
        return cls(*thresholds(condition), float(at_risk - control), weights)

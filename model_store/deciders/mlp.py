"""The paper's perceptron with two hidden layers of ten, fitted by scikit-learn and served from its arrays."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from model_store.deciders import Floats, Series
from model_store.deciders.paper import Classifier, examples, sigmoid, thresholds


@dataclass(frozen=True)
class Mlp(Classifier):
    first: Floats
    second: Floats
    out: Floats
    first_bias: Floats
    second_bias: Floats
    out_bias: Floats

    def predict(self, moods: Floats) -> Floats:
        hidden = np.maximum(moods @ self.first + self.first_bias, 0)
        hidden = np.maximum(hidden @ self.second + self.second_bias, 0)
        return sigmoid(hidden @ self.out + self.out_bias)[:, 0]

    @classmethod
    def fit(cls, series: Sequence[Series], labels: Sequence[int], condition: str, seed: int) -> Self:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.neural_network import MLPClassifier

        # With so few examples, L-BFGS converges and the default solver, Adam, does not.
        model = MLPClassifier((10, 10), solver="lbfgs", alpha=0.3, random_state=seed)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return cls.of(model.fit(*examples(series, labels)), condition)

    @classmethod
    def of(cls, fitted: Any, condition: str) -> Self:
        return cls(*thresholds(condition), *fitted.coefs_, *fitted.intercepts_)

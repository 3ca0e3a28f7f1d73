"""The paper's random forest of ten trees, fitted by scikit-learn and served from its arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from model_store.deciders import Floats, Series
from model_store.deciders.paper import Classifier, examples, thresholds


@dataclass(frozen=True)
class Forest(Classifier):
    """Arrays hold every tree's nodes, end to end. A leaf is its own child, so all trees descend in step."""

    roots: NDArray[np.int32]
    children: NDArray[np.int32]  # [nodes, 2]
    features: NDArray[np.int32]
    splits: Floats
    values: Floats
    depth: int

    def predict(self, moods: Floats) -> Floats:
        # scikit-learn's trees compare in single precision.
        inputs, subjects = moods.astype(np.float32), np.arange(len(moods))[:, None]
        nodes = self.roots
        for _ in range(max(self.depth, 1)):
            right = inputs[subjects, self.features[nodes]] > self.splits[nodes]
            nodes = self.children[nodes, right.view(np.int8)]
        probabilities: Floats = self.values[nodes].mean(1)
        return probabilities

    @classmethod
    def fit(cls, series: Sequence[Series], labels: Sequence[int], condition: str, seed: int) -> Self:
        from sklearn.ensemble import RandomForestClassifier

        # One window is enough for an alert, so a leaf must rest on several examples.
        model = RandomForestClassifier(10, max_depth=8, min_samples_leaf=5, random_state=seed)
        return cls.of(model.fit(*examples(series, labels)), condition)

    @classmethod
    def of(cls, fitted: Any, condition: str) -> Self:
        trees = [estimator.tree_ for estimator in fitted.estimators_]
        sizes = [tree.node_count for tree in trees]
        roots = np.cumsum(sizes) - sizes
        children = np.concatenate([np.stack([tree.children_left, tree.children_right], 1) for tree in trees])
        children = np.where(
            children < 0, np.arange(len(children))[:, None], children + np.repeat(roots, sizes)[:, None]
        )
        return cls(
            *thresholds(condition),
            roots=roots.astype(np.int32),
            children=children.astype(np.int32),
            features=np.concatenate([tree.feature.clip(0) for tree in trees]).astype(np.int32),
            splits=np.concatenate([tree.threshold for tree in trees]),
            values=np.concatenate([tree.value[:, 0, 1] for tree in trees]),
            depth=max(tree.max_depth for tree in trees),
        )

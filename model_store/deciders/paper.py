"""What the paper's deciders share: its thresholds, and the last few moods as a classifier's input."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from model_store.deciders import Decider, Floats, Series

MOODS = 5
_HIGHEST = 5


def thresholds(condition: str) -> tuple[float, float]:
    """The usual threshold, and that of the last rounds. Conditions that the paper lacks take anorexia's."""
    return 0.9 if condition == "self-harm" else 0.8, 0.6


@dataclass(frozen=True)
class Classifier(Decider):
    """Judges a subject's last `MOODS` moods, oldest first, with zeros before its first writing."""

    @property
    def width(self) -> int:
        return MOODS

    def step(self, memory: Floats, moods: Floats, solo: Floats) -> Floats:
        memory[:, :-1] = memory[:, 1:]
        memory[:, -1] = moods
        return self.predict(memory)

    def predict(self, moods: Floats) -> Floats:
        raise NotImplementedError


def examples(series: Sequence[Series], labels: Sequence[int]) -> tuple[Floats, Floats, Floats]:
    """Inputs, labels, and weights that balance the two classes.

    The paper gives every window its subject's label. But most of an at-risk subject's windows are ordinary, and a
    forest that learns them alerts on controls at random. So a subject gives only the windows that end in its highest
    moods, and a control also gives a few from all through its history.
    """
    inputs, targets = [], []
    for one, label in zip(series, labels, strict=True):
        if not len(one.moods):
            continue
        chosen = np.argsort(-one.moods, kind="stable")[:_HIGHEST]
        if not label:
            chosen = np.union1d(chosen, np.linspace(0, len(one.moods) - 1, _HIGHEST).astype(int))
        inputs.append(sliding_window_view(np.pad(one.moods, (MOODS - 1, 0)), MOODS)[chosen])
        targets += [float(label)] * len(chosen)
    share = np.mean(targets)
    return np.concatenate(inputs), np.array(targets), 0.5 / np.where(targets, share, 1 - share)


def sigmoid(log_odds: Floats) -> Floats:
    probabilities: Floats = np.exp(-np.logaddexp(0, -log_odds))
    return probabilities

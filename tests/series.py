"""Made-up mood series, in which most of an at-risk subject's writings are ordinary."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from model_store.deciders import Series


def series_of(solo, window=5):
    """A window's mood is that of its strongest writing."""
    solo = np.asarray(solo, float)
    moods = sliding_window_view(np.pad(solo, (window - 1, 0)), window).max(1) if len(solo) else solo
    return Series(moods, solo, np.arange(1, len(solo) + 1))


def population(at_risk=20, controls=80, writings=60, seed=0):
    random = np.random.default_rng(seed)
    labels = [1] * at_risk + [0] * controls
    series = []
    for label in labels:
        log_odds = random.normal(-6, 1.5, random.integers(writings // 2, writings))
        if label:
            log_odds[random.integers(2, writings // 4) + np.array([0, 4, 8])] = random.normal(4, 1, 3)
        series.append(series_of(1 / (1 + np.exp(-log_odds))))
    return series, labels

"""Metrics that take a whole batch's values at once. prometheus_client's histograms would cost a call per value."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from prometheus_client.core import GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

from model_store.deciders import Floats

_RECENT_MOODS = 5000
_FEWEST_MOODS = 200


class Distribution(Collector):
    """A Prometheus histogram with one label or none."""

    def __init__(self, name: str, documentation: str, bounds: Sequence[float], *label: str) -> None:
        self._name, self._documentation, self._bounds, self._label = name, documentation, bounds, label
        self._totals: dict[tuple[str, ...], tuple[Floats, float]] = {}

    def observe(self, values: Floats, *label: str) -> Floats:
        """Returns how many of the values fell in each bucket, the last being +Inf."""
        added = np.bincount(np.searchsorted(self._bounds, values), minlength=len(self._bounds) + 1).astype(float)
        counts, total = self._totals.get(label, (0, 0))
        self._totals[label] = (counts + added, total + values.sum())
        return added

    def collect(self) -> Iterator[Metric]:
        family = HistogramMetricFamily(self._name, self._documentation, labels=self._label)
        bounds = [*(str(float(bound)) for bound in self._bounds), "+Inf"]
        for label, (counts, total) in self._totals.copy().items():
            family.add_metric(label, list(zip(bounds, counts.cumsum().tolist(), strict=True)), total)
        yield family


class Drift(Collector):
    """How far recent moods lie from the bundle's validation moods: the total variation distance of their histograms."""

    def __init__(self) -> None:
        self.restart({})

    def restart(self, validation: Mapping[str, Sequence[float]]) -> None:
        self._validation = validation
        self._recent: dict[str, Floats] = {}

    def observe(self, condition: str, tenths: Floats) -> None:
        # Older moods fade by count and not by time, so that a quiet stream keeps enough of them to judge by.
        self._recent[condition] = self._recent.get(condition, 0) * np.exp(-tenths.sum() / _RECENT_MOODS) + tenths

    def collect(self) -> Iterator[Metric]:
        drift = GaugeMetricFamily(
            "moodstream_mood_drift", "Total variation distance of recent moods from validation.", labels=["condition"]
        )
        shares = GaugeMetricFamily(
            "moodstream_mood_share", "Share of moods in each tenth.", labels=["condition", "tenth", "source"]
        )
        for condition, expected in self._validation.items():
            sources = {"validation": np.array(expected)}
            if (recent := self._recent.get(condition)) is not None and recent.sum() >= _FEWEST_MOODS:
                sources["recent"] = recent / recent.sum()
                drift.add_metric([condition], np.abs(sources["recent"] - sources["validation"]).sum() / 2)
            for source, tenths in sources.items():
                for tenth, share in enumerate(tenths):
                    shares.add_metric([condition, f"0.{tenth}", source], share)
        yield from (drift, shares)

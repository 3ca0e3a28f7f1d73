"""The figures page's numbers for Prometheus, and the console's own health. No label holds a subject."""

import time
from collections.abc import Iterable, Iterator, Sequence

from django.db import Error, connection
from django.utils import timezone
from prometheus_client import Counter
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from moodstream.console.admin import budgets, figures
from moodstream.console.config import Config
from moodstream.console.feeds.feed import Feed

DAYS = 7
# A week's figures take a pass over its alerts. They are kept for this many times as long as that took.
_KEPT_FOR = 50

INTAKE = Counter("moodstream_intake_writings", "Writings sent to POST /writings.", ["result"])
for _result in ("accepted", "left_out", "rejected", "unconfirmed"):
    INTAKE.labels(_result)


class Figures(Collector):
    def __init__(self, config: Config, feeds: Sequence[Feed]) -> None:
        self._config, self._feeds = config, feeds
        self._week: list[GaugeMetricFamily] = []
        self._expires = 0.0

    def describe(self) -> list[GaugeMetricFamily]:
        """Keeps registration from reading the database."""
        return []

    def collect(self) -> Iterator[GaugeMetricFamily]:
        reading = [(feed.kind, feed.trouble is None) for feed in self._feeds]
        yield _gauge("reading", "1 while the console is reading this topic into its database.", "topic", reading)
        yield _gauge("lag", "Records that it has yet to read.", "topic", [(f.kind, f.lag) for f in self._feeds])
        try:
            yield from _backlog()
            if (start := time.monotonic()) > self._expires:
                self._week = list(_week(self._config))
                self._expires = start + (time.monotonic() - start) * _KEPT_FOR
            yield from self._week
        except Error:
            return  # `reading` says that the database is away.
        finally:
            connection.close()


def _backlog() -> Iterator[GaugeMetricFamily]:
    rows, now = figures.backlog(), timezone.now()
    yield _gauge("open_cases", "Cases with no verdict.", "urgency", [(row.urgency, row.open) for row in rows])
    yield _gauge("waiting_cases", "Open cases that nobody is on.", "urgency", [(r.urgency, r.waiting) for r in rows])
    waits = [(row.urgency, (now - (row.since or now)).total_seconds()) for row in rows]
    yield _gauge("longest_wait_seconds", "Of an open case that nobody is on.", "urgency", waits)


def _week(config: Config) -> Iterator[GaugeMetricFamily]:
    looks = figures.first_looks(DAYS)
    waits = [(row.urgency, *pair) for row in looks for pair in ((50, row.median), (90, row.ninetieth))]
    yield _gauge(
        "first_look_seconds", "From an alert until its case is opened, in 7 days.", "urgency percentile", waits
    )
    rows = figures.confirmations(DAYS)
    judged = [(row.condition, row.model, row.judged) for row in rows]
    yield _gauge("judged_alerts", "Alerts of 7 days with a verdict other than unsure.", "condition model", judged)
    shares = [(row.condition, row.model, row.share) for row in rows]
    yield _gauge("confirmed_ratio", "The share of those that reviewers confirmed.", "condition model", shares)
    outlook = budgets.outlook(config, DAYS, rows)
    estimates = [("present", outlook.alerts_a_day), *((f"{b:g}", alerts) for b, alerts in outlook.estimates.items())]
    yield _gauge("alerts_a_day", "Measured at the present budget, and estimated at others.", "budget", estimates)


def _gauge(name: str, meaning: str, labels: str, rows: Iterable[Sequence[object]]) -> GaugeMetricFamily:
    """A row is its labels and then its value. One whose value is None is left out."""
    family = GaugeMetricFamily(f"moodstream_console_{name}", meaning, labels=labels.split())
    for *names, value in rows:
        if isinstance(value, int | float):
            family.add_metric(list(map(str, names)), float(value))
    return family

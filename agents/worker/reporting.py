"""A committed batch in the metrics and the log. Every writing that was not scored in full shows in both."""

import logging
import time

import numpy as np

from agents.monitoring import metrics
from agents.worker.planning import Change, Plan

log = logging.getLogger(__name__)

# By reason, which is also the log line's `event`. A new reason also goes into `metrics`, to start at zero.
_WARNINGS = {
    "erased": "Skipping writings that reached Kafka before their subject was erased",
    "expired": "Skipping writings that reached Kafka longer ago than the expiry",
    "known_id": "Skipping alarming writings under ids that 0.1.0 counted. They may be edits: look at them by hand",
    "cut": "Some writings are too long to read whole, and are scored on a part",
    "unreadable": "Some writings are in a language or script that the model cannot read",
    "held": "Holding back follow-ups over the limit of one an hour; `moodstream subject show` counts a subject's",
}


def report(plan: Plan, conditions: tuple[str, ...]) -> None:
    for change in plan.changes.values():
        _report_unscored(change)
    for arrivals, outcome in plan.scored:
        metrics.WRITINGS.inc(len(arrivals))
        metrics.BATCH_SIZE.observe(len(arrivals))
        metrics.DELAY.observe(np.maximum(time.time() - np.array([one.arrived_ms for one in arrivals]) / 1000, 0))
        for condition, moods in zip(conditions, outcome.moods.T, strict=True):
            metrics.DRIFT.observe(condition, metrics.MOOD.observe(moods, condition)[:-1])
        for alert in outcome.alerts:
            metrics.ALERTS.labels(alert.condition).inc()
            metrics.FOLLOW_UPS.labels(alert.condition).inc(alert.follows is not None)
            metrics.URGENT.labels(alert.condition).inc(alert.urgency == "urgent")
            metrics.ACUITY.observe(alert.acuity)
        for _, condition in outcome.held:
            metrics.HELD.labels(condition).inc()
        if outcome.held:
            log.warning(_WARNINGS["held"], extra={"event": "held"})


def _report_unscored(change: Change) -> None:
    if change.repeats:
        metrics.SKIPPED.labels("repeat").inc(change.repeats)
    for counter, counts in ((metrics.SKIPPED, change.skipped), (metrics.PARTLY_READ, change.partly_read)):
        for reason, count in counts.items():
            counter.labels(reason).inc(count)
            log.warning(_WARNINGS[reason], extra={"event": reason})
    for reason, count in change.rejected.items():
        metrics.REJECTS.labels(reason).inc(count)
        log.warning("Rejecting records (%s); see the rejects topic", reason, extra={"event": "rejects"})

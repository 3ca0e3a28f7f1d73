"""The worker's Prometheus metrics. No label holds a subject or anything else that a producer chose."""

from contextlib import AbstractContextManager, nullcontext

import torch
from prometheus_client import REGISTRY, Counter, Gauge, Histogram, disable_created_metrics

from agents.detection.detector import Detector
from agents.monitoring.distributions import Distribution, Drift
from streams.errors import REASONS

disable_created_metrics()  # type: ignore[no-untyped-call]

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)

WRITINGS = Counter("moodstream_writings", "Writings counted into their subjects' state.")
SKIPPED = Counter("moodstream_skipped", "Valid writings left uncounted.", ["reason"])
PARTLY_READ = Counter("moodstream_partly_read", "Writings cut for length, or in an unreadable language.", ["reason"])
REJECTS = Counter("moodstream_rejects", "Records sent to the rejects topic.", ["reason"])
ALERTS = Counter("moodstream_alerts", "Alerts raised, follow-ups included.", ["condition"])
FOLLOW_UPS = Counter("moodstream_follow_ups", "Alerts that follow an earlier one within its cool-down.", ["condition"])
URGENT = Counter("moodstream_urgent_alerts", "Alerts marked urgent.", ["condition"])
HELD = Counter("moodstream_held_follow_ups", "Firings held back by the limit of one follow-up an hour.", ["condition"])
CONFLICTS = Counter("moodstream_conflicts", "Saves refused because something had changed since the load.")
RETRIES = Counter("moodstream_retries", "Failed calls that were tried again.", ["service"])
REBUILDS = Counter("moodstream_rebuilds", "Partitions read again because Redis had lost data.")
UNREAD = Counter("moodstream_unread_records", "Offsets that Kafka deleted while Redis had not counted them.")

BATCH_SIZE = Histogram("moodstream_batch_size", "Writings counted in a batch.", buckets=[4**n for n in range(8)])
ACUITY = Histogram("moodstream_alert_acuity", "Alerts by their acuity.", buckets=[n / 10 for n in range(1, 10)])
STAGE_SECONDS = Histogram("moodstream_stage_seconds", "A batch's time in each step.", ["stage"], buckets=_SECONDS)
DELAY = Distribution(
    "moodstream_delay_seconds",
    "From a writing's broker timestamp until it is saved and its alerts are confirmed.",
    (*_SECONDS[2:], 60, 300, 1800, 3600, 21600, 86400),
)
MOOD = Distribution("moodstream_mood", "Moods of windows.", tuple(n / 10 for n in range(1, 11)), "condition")
DRIFT = Drift()

LAG = Gauge("moodstream_lag", "Records that the group has yet to finish, as the broker has it.", ["partition"])
ASSIGNED = Gauge("moodstream_assigned_partitions", "Partitions that this worker reads.")
READY = Gauge("moodstream_ready", "1 while /readyz answers 200.")
LAST_PROGRESS = Gauge("moodstream_last_progress_timestamp_seconds", "When a batch last ended, or none was due.")
MODEL = Gauge("moodstream_model_info", "The bundle in use.", ["model", "checksum", "decider", "device"])
GPU_MEMORY = Gauge("moodstream_gpu_memory_bytes", "GPU memory that this worker holds.")
REDIS_MEMORY = Gauge("moodstream_redis_memory_bytes", "Memory that Redis uses.")
REDIS_MAY_EVICT = Gauge("moodstream_redis_may_evict", "1 while Redis's settings let it evict subjects.")
REDIS_LIMIT = Gauge("moodstream_redis_memory_limit_bytes", "Redis's maxmemory, or 0 if it has none.")

for _collector in (DELAY, MOOD, DRIFT):
    REGISTRY.register(_collector)
# A series that starts at zero lets Prometheus see its first increase.
for _counter, _labels in (
    (SKIPPED, ("repeat", "erased", "expired", "known_id")),
    (REJECTS, (*REASONS, "unscorable")),
    (PARTLY_READ, ("cut", "unreadable")),
    (RETRIES, ("kafka", "redis")),
):
    for _label in _labels:
        _counter.labels(_label)
LAST_PROGRESS.set_to_current_time()


def stage(name: str, items: int = 1) -> AbstractContextManager[object]:
    """Times a step, unless it has no `items` to work on: idle turns would drown the real ones."""
    return STAGE_SECONDS.labels(name).time() if items else nullcontext()


def show_model(detector: Detector) -> None:
    bundle, device = detector.bundle, detector.scorer.model.device
    MODEL.clear()
    MODEL.labels(bundle.label, bundle.checksum[:12], detector.decider, str(device)).set(1)
    GPU_MEMORY.set_function(lambda: torch.cuda.memory_reserved(device) if device.type == "cuda" else 0)
    DRIFT.restart(bundle.manifest.mood_histogram)
    for condition in detector.conditions:
        for counter in (ALERTS, FOLLOW_UPS, URGENT, HELD):
            counter.labels(condition)

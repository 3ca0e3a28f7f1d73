"""Metrics, probes, logs and `moodstream status`."""

import json
import logging

import numpy as np
import pytest
from prometheus_client import CollectorRegistry

from agents.monitoring.distributions import Distribution, Drift
from agents.monitoring.logs import JsonLines
from tests.agents.launcher import wait_for
from tests.agents.rig import corpus, fault_free


def test_metrics_probes_logs_and_status_describe_a_run(rig):
    rig.send([*(writings := corpus()), b"garbage"])
    waiting = rig.launch("status", "--timeout", 0.2)
    assert waiting.wait() == 1
    assert waiting.log == "moodstream: the lag is still 2,401 after 0.2 s, and no worker is running\n"

    worker = rig.worker()
    assert json.loads(rig.command("status", "--wait", "--json"))["lag"] == 0
    series, alerts = fault_free(rig.bundle, writings)
    assert len(rig.alerts()) == len(alerts)
    for name in ("writings_total", "batch_size_sum", "delay_seconds_count"):
        assert worker.metric(name) == len(writings)
    assert worker.metric("alerts_total", condition="anorexia") == sum(one.condition == "anorexia" for one in alerts)
    assert worker.metric("rejects_total") == worker.metric("model_info", model="keyword@1") == 1
    low = np.concatenate([moods[:, 0] for moods in series.values()]) <= 0.1
    assert worker.metric("mood_bucket", condition="self-harm", le="0.1") == low.sum()
    assert 0 < worker.metric("mood_drift", condition="self-harm") < 0.25
    for stage in ("decode", "encode", "load", "decide", "save", "publish"):
        assert worker.metric("stage_seconds_sum", stage=stage) > 0
    wait_for(lambda: worker.metric("lag") == 0 < worker.metric("redis_memory_bytes"), "the gauges")
    assert worker.get("/healthz") == worker.get("/readyz") == (200, "ok\n") and worker.get("/")[0] == 404

    wait_for(lambda: not rig.status().workers[0].problems, "the worker to say that it is ready")
    table = rig.command("status")
    assert table.startswith(f"{rig.topic}: lag 0") and f"-{worker.pid}: ready, model keyword@1" in table
    assert "for self-harm, depression, anorexia" in table and "Not scored: 1 bad_json" in table
    assert "self-harm, depression, anorexia" in worker.events("model")[0]
    worker.stop()
    lines = [json.loads(line) for line in worker.log.splitlines()]
    assert [line["event"] for line in lines] == ["model", "started", "assigned", "rejects", "stopped"]


def test_a_distribution_counts_a_value_on_a_bound_in_that_bounds_bucket():
    (registry := CollectorRegistry()).register(distribution := Distribution("d", "", (1, 2)))
    distribution.observe(np.array([0.5, 1, 1.5]))
    distribution.observe(np.array([7.0]))
    assert [registry.get_sample_value("d_bucket", {"le": le}) for le in ("1.0", "2.0", "+Inf")] == [2, 3, 4]
    assert registry.get_sample_value("d_sum") == 10


def test_drift_is_absent_at_first_zero_on_validation_moods_and_rises_and_falls_with_recent_ones():
    (registry := CollectorRegistry()).register(drift := Drift())
    usual, shifted = np.array([0.9, *[0] * 8, 0.1]), np.array([0.4, *[0] * 8, 0.6])
    drift.restart({"c": usual})

    def after(moods):
        drift.observe("c", moods)
        return registry.get_sample_value("moodstream_mood_drift", {"condition": "c"})

    assert after(100 * usual) is None
    assert after(1000 * usual) == pytest.approx(0)
    assert after(20_000 * shifted) == pytest.approx(0.5, abs=0.01)
    assert after(20_000 * usual) < 0.02


def test_a_logged_error_shows_its_type_and_place_but_not_its_message():
    with pytest.raises(ValueError) as caught:
        float("private words")
    record = logging.makeLogRecord({"msg": "a\nb", "levelname": "ERROR", "exc_info": (None, caught.value, None)})
    line = JsonLines().format(record)
    assert "ValueError at test_monitoring.py" in json.loads(line)["error"]
    assert "private" not in line and "\n" not in line

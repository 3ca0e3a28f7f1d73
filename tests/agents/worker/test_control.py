"""Promotion, erasure, expiry and the other rules that outlast a batch."""

import json
import shutil
import time
from functools import partial
from pathlib import Path

import pytest

from agents.errors import WorkerError
from streams.codec import encode
from streams.kafka import clients
from streams.kafka.control import control_reader, promote
from tests.agents import faults
from tests.agents.launcher import wait_for
from tests.agents.rig import corpus, fault_free, writing
from tests.bundles import keyword_bundle


def stored_bundle(rig, version=2):
    return keyword_bundle(Path(rig.environ["MOODSTREAM_HOME"], "models", "keyword", str(version)), version=version)


def is_gone(rig, name):
    try:
        rig.subject(name)
    except WorkerError:
        return True
    return False


def test_a_bundle_promoted_under_load_is_taken_up_with_no_writing_lost_and_no_alert_repeated(rig):
    # One cool-down covers the whole run, and the marker comes every ten writings: only the first may open a case.
    writings = [
        writing(f"person-{person}", "thunder" if round % 10 == 0 else "tea", round / 10)
        for round in range(100)
        for person in range(60)
    ]
    rig.send(writings[:3000])
    workers = [rig.slow_worker(seconds=0.4), rig.slow_worker(seconds=0.4)]
    rig.share(2)
    rig.advance()
    promote(rig.kafka, stored_bundle(rig).checksum)
    wait_for(lambda: all(one.metric("model_info", model="keyword@2") for one in workers), "the new bundle")
    assert rig.unfinished() > 0
    rig.send(writings[3000:])
    rig.finish()
    alerts = rig.alerts()
    for person in range(60):
        first, *later = (alert for alert in alerts if alert.subject == f"person-{person}")
        assert [(alert.writings_seen, alert.follows) for alert in later] == [(n, first.id) for n in range(11, 100, 10)]
    everyone = [rig.subject(f"person-{person}") for person in range(60)]
    assert all([point.writings_seen for point in one.series] == list(range(1, 101)) for one in everyone)
    assert any((one.series[0].model, one.series[-1].model) == ("keyword@1", "keyword@2") for one in everyone)


def test_a_control_topic_that_is_created_again_is_read_from_its_start(kafka):
    for checksum in ("first", "second"):
        promote(kafka, checksum)
    with control_reader(kafka) as reader, clients.admin(kafka) as admin:
        assert reader.read().promoted == "second"
        admin.delete_topics([kafka.topic("control")])
        wait_for(lambda: kafka.topic("control") not in admin.list_topics(), "the topic to go")
        promote(kafka, "third")
        assert reader.read().promoted == "third"


def test_a_worker_that_lacks_the_promoted_bundle_is_not_ready_and_scores_nothing_until_it_has_it(rig, tmp_path):
    running = rig.worker()
    rig.share(1)
    elsewhere = keyword_bundle(tmp_path / "elsewhere", version=2)
    promote(rig.kafka, elsewhere.checksum)
    started = rig.worker()
    for worker in (running, started):
        wait_for(lambda worker=worker: "promoted bundle" in worker.get("/readyz")[1], "the worker to wait")
    time.sleep(0.5)
    rig.send([writing("ann", "thunder", 0)])
    time.sleep(0.5)
    assert rig.unfinished() == 1 and started.get("/healthz")[0] == 200
    shutil.copytree(elsewhere.folder, Path(rig.environ["MOODSTREAM_HOME"], "models", "keyword", "2"))
    rig.finish()
    assert [alert.model for alert in rig.alerts()] == ["keyword@2"]


def test_a_control_record_from_a_later_release_stops_the_worker(rig):
    with clients.producer(rig.kafka) as producer:
        record = b'{"type": "promotion", "checksum": "0", "schema": 2}'
        producer.send(rig.kafka.topic("control"), record, b"model").get(30)
    worker = rig.worker()
    assert worker.wait() == 1 and "later release" in worker.log


def test_a_forgotten_subject_stays_forgotten_across_a_rebuild_and_starts_afresh_if_it_writes_again(rig):
    before = [writing(name, "thunder", day) for day in range(3) for name in ("ann", "bob")]
    rig.send(before)
    worker = rig.worker()
    rig.finish()
    assert rig.command("subject", "forget", "ann").startswith("Erased ann.")
    assert is_gone(rig, "ann") and not any(b"ann" in b"".join(rig.redis.hvals(key)) for key in rig.keys("subject"))
    rig.send([writing("ann", "tea", 5)])
    rig.finish()
    worker.stop()
    rig.lose_redis()
    rebuilder = rig.worker()
    rig.finish()
    assert [point.time.day for point in rig.subject("ann").series] == [6]
    assert rebuilder.metric("skipped_total", reason="erased") == 3 and rebuilder.events("erased")
    assert rig.status().skipped == {"erased": 3}
    assert sorted(alert.subject for alert in rig.alerts()) == ["ann"] * 3 + ["bob"] * 6
    assert b"ann" not in b"".join(record.key + record.value for record in rig.records("control"))


def test_a_batch_in_flight_does_not_revive_a_subject_forgotten_meanwhile(rig, tmp_path):
    (stuck := tmp_path / "stuck").touch()
    rig.send([writing("ann", "thunder", day) for day in range(3)])
    rig.worker(faults=[faults.blind_to_control, partial(faults.stuck_while, stuck)])
    wait_for(stuck.with_suffix(".reached").exists, "the batch to stick")
    unknown = rig.launch("subject", "forget", "ann")
    assert unknown.wait() == 1 and "Redis held nothing about ann" in unknown.log
    stuck.unlink()
    rig.finish()
    assert is_gone(rig, "ann") and rig.alerts() == []


def test_a_backup_from_before_an_erasure_is_erased_again(rig):
    rig.send([writing("ann", "tea", 0)])
    rig.worker()
    rig.finish()
    (key,) = rig.keys("subject")
    backup = rig.redis.dump(key)
    rig.command("subject", "forget", "ann")
    (mark,) = wait_for(lambda: rig.keys("erasures"), "the worker to apply the erasure")
    rig.redis.pipeline().restore(key, 0, backup, replace=True).delete(mark).execute()
    wait_for(lambda: is_gone(rig, "ann"), "the second erasure")


def test_a_subject_expires_by_the_brokers_clock_and_a_rebuild_does_not_revive_it(rig):
    worker = rig.worker("--expiry-days", 6 / 86_400)
    rig.share(1)
    rig.send([writing("ann", "thunder", 0)], partition=0)
    rig.finish()
    (key,) = rig.keys("subject")
    assert rig.redis.pexpiretime(key) == pytest.approx(rig.records("writings")[0].timestamp + 6000, abs=1)
    wait_for(lambda: is_gone(rig, "ann"), "the subject to expire")
    rig.lose_redis()
    rig.finish()
    assert is_gone(rig, "ann") and len(rig.alerts()) == worker.metric("skipped_total", reason="expired") == 1


def test_a_backfill_stamped_with_its_old_dates_is_scored_on_a_topic_that_keeps_producers_timestamps(rig):
    rig.recreate_topic(1, {"message.timestamp.type": "CreateTime", "retention.ms": "-1"})
    producer = rig.producer()
    for one in (writings := [writing("ann", "tea", 0), writing("ann", "thunder", 1)]):
        producer.produce(rig.topic, encode(one), timestamp=int(one.time.timestamp() * 1000))
    producer.flush(30)
    worker = rig.worker()
    rig.check(writings)
    rig.lose_redis()
    rig.finish()
    assert worker.metric("skipped_total", reason="expired") == 2 and worker.events("expired")


def test_writings_before_alerts_after_build_state_and_raise_nothing(rig):
    rig.send([writing("ann", "thunder", 0), writing("bob", "thunder", 9), writing("ann", "thunder", 10)])
    rig.worker("--alerts-after", "2020-01-11")
    rig.finish()
    assert [(alert.subject, alert.writings_seen) for alert in rig.alerts()] == [("ann", 2)]
    assert rig.subject("bob").series[0].moods["self-harm"] > 0.9


def test_the_scores_topic_carries_every_mood_when_asked_for(rig):
    rig.send(writings := corpus(10, 30))
    rig.worker("--scores")
    rig.check(writings)
    series, _ = fault_free(rig.bundle, writings)
    scores = [json.loads(record.value) for record in rig.records("scores")]
    assert {(one["subject"], one["writings_seen"], one["condition"]): one["mood"] for one in scores} == {
        (name, seen, condition): pytest.approx(mood, abs=1e-3)
        for name, rows in series.items()
        for seen, moods in enumerate(rows, 1)
        for condition, mood in zip(rig.bundle.manifest.conditions, moods, strict=True)
    }

"""Kafka and Redis stopping, filling up and losing data."""

import shutil
import time
from functools import partial

import pytest
from kafka import TopicPartition

from moodstream.services.server import free_ports
from streams.kafka import clients
from tests.agents import faults
from tests.agents.launcher import wait_for
from tests.agents.rig import corpus, essence, fault_free, writing


def unready(worker, cause):
    wait_for(lambda: cause in worker.get("/readyz")[1], f"the worker to report {cause!r}")
    assert (worker.get("/readyz")[0], worker.get("/healthz")[0], worker.metric("ready")) == (503, 200, 0)


def delete_before(rig, offset):
    with clients.admin(rig.kafka) as admin:
        admin.delete_records({TopicPartition(rig.topic, 0): offset})


@pytest.mark.parametrize("ending", ["kill", pytest.param("stop", marks=pytest.mark.slow)])
def test_the_worker_outlasts_a_broker_restart(rig_on, own_kafka, ending):
    rig = rig_on(brokers=own_kafka.brokers)
    writings = corpus(100, 40)
    rig.send(writings[:3000])
    worker = rig.slow_worker()
    rig.advance()
    getattr(own_kafka, ending)()
    unready(worker, "Kafka failed")
    assert worker.metric("writings_total") < 3000
    own_kafka.start()
    rig.send(writings[3000:])
    rig.reconnect()
    rig.check(writings, seconds=120)
    wait_for(lambda: worker.get("/readyz")[0] == 200, "the worker to be ready again")


@pytest.mark.slow
def test_sigterm_ends_the_worker_while_the_broker_is_down(rig_on, own_kafka):
    rig = rig_on(brokers=own_kafka.brokers)
    rig.send(writings := corpus())
    worker = rig.slow_worker()
    rig.advance()
    own_kafka.kill()
    unready(worker, "Kafka failed")
    worker.stop()
    own_kafka.start()
    rig.reconnect()
    assert rig.unfinished() > 0
    rig.worker()
    rig.check(writings, seconds=120)


def test_alerts_that_the_broker_has_not_confirmed_hold_back_the_lag_until_it_does(rig, tmp_path):
    (refusing := tmp_path / "refusing").touch()
    rig.send(writings := [writing("ann", "thunder", 0)])
    worker = rig.worker(faults=[partial(faults.sends_fail, refusing)])
    unready(worker, "Kafka failed")
    assert (rig.unfinished(), rig.status().lag, rig.alerts()) == (0, 1, [])
    refusing.unlink()
    rig.check(writings)


def test_the_worker_outlasts_a_redis_restart(rig_on, own_redis):
    rig = rig_on(redis_url=own_redis.url)
    rig.send(writings := corpus())
    worker = rig.slow_worker()
    rig.advance()
    own_redis.kill()
    unready(worker, "Redis failed")
    own_redis.start()
    rig.reconnect()
    assert rig.unfinished() > 0
    rig.check(writings)
    assert own_redis.password not in worker.log


def test_a_full_redis_pauses_the_worker_until_there_is_room(rig_on, own_redis):
    rig = rig_on(redis_url=own_redis.url)
    rig.send(writings := corpus())
    worker = rig.slow_worker()
    rig.advance()
    rig.redis.config_set("maxmemory", rig.redis.info()["used_memory"] - 200_000)
    unready(worker, "maxmemory")
    waiting = rig.unfinished()
    time.sleep(0.5)
    assert rig.unfinished() == waiting > 0
    rig.redis.config_set("maxmemory", 0)
    rig.check(writings)


def test_a_redis_demoted_by_a_failover_is_dialled_again_until_it_takes_writes(rig_on, own_redis):
    rig = rig_on(redis_url=own_redis.url)
    rig.send(writings := corpus())
    worker = rig.slow_worker()
    rig.advance()
    rig.redis.replicaof("127.0.0.1", free_ports(1)[0])
    unready(worker, "read only")
    connections = rig.redis.info()["total_connections_received"]
    wait_for(lambda: rig.redis.info()["total_connections_received"] > connections + 2, "new connections")
    rig.redis.replicaof("no", "one")
    rig.check(writings)


def test_redis_losing_its_last_seconds_makes_the_worker_read_them_again(rig_on, own_redis, tmp_path):
    rig = rig_on(redis_url=own_redis.url)
    rig.send(writings := corpus())
    worker = rig.slow_worker()
    rig.advance()
    shutil.copytree(own_redis.folder / "appendonlydir", tmp_path / "earlier")
    rig.advance(300)
    own_redis.kill()
    shutil.copytree(tmp_path / "earlier", own_redis.folder / "appendonlydir", dirs_exist_ok=True)
    own_redis.start()
    rig.reconnect()
    assert 0 < rig.unfinished() < len(writings)
    rig.check(writings)
    assert worker.events("rebuild") and worker.metric("writings_total") > len(writings)


def test_redis_losing_everything_mid_run_or_while_idle_is_rebuilt_with_the_same_alerts(rig):
    rig.send(writings := corpus())
    worker = rig.slow_worker()
    rig.advance(300)
    rig.lose_redis()
    rig.check(writings)
    rebuilds = worker.metric("rebuilds_total")
    rig.lose_redis()
    rig.check(writings)
    assert 0 < rebuilds < worker.metric("rebuilds_total")
    assert not worker.events("data_lost")


def test_a_rebuild_that_retention_has_cut_short_is_reported_as_lost_data(rig):
    rig.send([writing("ann", "tea", day) for day in range(10)], partition=0)
    worker = rig.worker()
    rig.finish()
    delete_before(rig, 6)
    rig.lose_redis()
    rig.finish()
    assert rig.subject("ann").writings_seen == 4
    assert worker.events("data_lost")[0].startswith("DATA LOST: Kafka has deleted offsets 0 to 5 of partition 0")
    assert worker.metric("unread_records_total") == 6


def test_records_deleted_past_the_committed_offset_are_reported_and_commits_resume(rig):
    writings = [writing("ann", "thunder" if day == 25 else "tea", day) for day in range(30)]
    rig.send(writings[:10], partition=0)
    first = rig.worker()
    rig.finish()
    first.stop()
    rig.send(writings[10:], partition=0)
    delete_before(rig, 20)
    second = rig.worker()
    rig.check(writings[:10] + writings[20:])
    assert second.metric("unread_records_total") == 10


def test_a_topic_created_again_stops_the_worker_with_instructions_that_lose_nothing(rig):
    writings = corpus()
    rig.send(writings[:600])
    running = rig.worker()
    rig.finish()
    rig.recreate_topic(partitions=2)
    # Enough to pass the old positions, so that offsets alone would look like a stream that carried on.
    rig.send(writings[600:])
    assert running.wait() == 1
    restarted = rig.worker()
    assert restarted.wait() == 1
    assert restarted.log.startswith("moodstream: the topic") and "--new-topic" in restarted.log
    rig.worker("--new-topic").wait_until_started()
    rig.check(writings)


@pytest.mark.slow
def test_an_unsent_alert_survives_its_partition_vanishing_with_the_topic(rig, tmp_path):
    (refusing := tmp_path / "refusing").touch()
    rig.send(writings := [writing("ann", "thunder", 0)], partition=5)
    worker = rig.worker(faults=[partial(faults.sends_fail, refusing)])
    unready(worker, "Kafka failed")
    worker.kill()
    rig.recreate_topic(partitions=1)
    rig.worker("--new-topic")
    assert essence(wait_for(rig.alerts, "the alert")) == essence(fault_free(rig.bundle, writings)[1])


@pytest.mark.slow
def test_a_worker_without_progress_fails_its_liveness_probe_and_then_gives_up(rig, tmp_path):
    (refusing := tmp_path / "refusing").touch()
    rig.send(writings := [writing("ann", "thunder", 0)])
    worker = rig.worker("--give-up", 8, faults=[partial(faults.sends_fail, refusing)])
    wait_for(lambda: worker.get("/healthz")[0] == 503, "liveness to fail")
    assert worker.wait() == 1
    assert worker.log.splitlines()[-1].startswith("moodstream: giving up, with nothing skipped: Kafka failed")
    rig.worker()
    rig.check(writings)

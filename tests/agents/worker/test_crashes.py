"""Workers that die, freeze, come and go."""

import random
import signal
import time
from functools import partial

import pytest

from tests.agents import faults
from tests.agents.launcher import wait_for
from tests.agents.rig import corpus, writing


def test_without_faults_the_stream_gives_what_detect_gives_and_sends_each_alert_once(rig):
    rig.send(writings := corpus())
    worker = rig.worker()
    rig.check(writings)
    assert len(rig.alerts()) == len(set(rig.alerts()))
    assert worker.metric("conflicts_total") == worker.metric("rebuilds_total") == 0


def test_sigkill_after_each_step_in_turn_loses_and_repeats_nothing(rig):
    rig.send(writings := corpus())
    for step in faults.STEPS:
        worker = rig.slow_worker(faults=[partial(faults.signal_after, step, signal.SIGKILL)], seconds=0.01)
        assert worker.wait() == -signal.SIGKILL, step
        assert rig.unfinished() > 0
    rig.worker()
    rig.check(writings)
    # The worker that died between the broker's confirmation and clearing its outbox.
    assert len(rig.alerts()) > len(set(rig.alerts()))


def test_an_alert_saved_but_not_sent_is_sent_by_the_next_worker_though_nothing_more_arrives(rig):
    rig.send(writings := [writing("ann", "thunder", 0)])
    assert rig.worker(faults=[partial(faults.signal_after, "save", signal.SIGKILL)]).wait() == -signal.SIGKILL
    assert (rig.subject("ann").writings_seen, rig.alerts(), rig.status().lag) == (1, [], 1)
    rig.worker()
    rig.check(writings)


@pytest.mark.slow
def test_sigkill_at_random_moments_loses_and_repeats_nothing(rig):
    rig.send(writings := corpus(200, 50))
    chance = random.Random(1)
    for _ in range(12):
        worker = rig.slow_worker(seconds=0.02)
        wait_for(lambda worker=worker: worker.metric("writings_total"), "the worker to start")
        time.sleep(chance.uniform(0, 0.2))
        worker.kill()
        assert rig.unfinished() > 0
    rig.worker()
    rig.check(writings)


@pytest.mark.parametrize("number", [signal.SIGTERM, pytest.param(signal.SIGINT, marks=pytest.mark.slow)])
def test_a_stop_signal_finishes_the_batches_in_hand_commits_them_and_exits_zero(rig, number):
    rig.send(writings := corpus())
    worker = rig.slow_worker(real_session=True)
    rig.advance()
    worker.signal(number)
    assert worker.wait() == 0
    assert rig.status().lag == rig.unfinished() > 0
    assert not rig.status().workers
    rig.worker()
    rig.check(writings)
    assert len(rig.alerts()) == len(set(rig.alerts()))


@pytest.mark.parametrize("step", ["plan", pytest.param("save", marks=pytest.mark.slow)])
def test_a_worker_frozen_past_its_session_changes_nothing_when_it_resumes(rig, step):
    writings = corpus()
    rig.send(writings[:1200])
    stale = rig.slow_worker(faults=[partial(faults.signal_after, step, signal.SIGSTOP)])
    wait_for(lambda: stale.stopped, "the worker to freeze")
    assert rig.unfinished() > 0
    rig.worker()
    rig.finish()
    stale.signal(signal.SIGCONT)
    rig.share(2)
    rig.send(writings[1200:])
    rig.check(writings)
    assert stale.metric("writings_total") > 0
    assert step == "save" or stale.metric("conflicts_total") > 0


def test_workers_going_from_one_to_three_to_one_lose_and_repeat_nothing(rig):
    rig.send(writings := corpus(100, 60))
    first = rig.slow_worker()
    rig.advance()
    second, third = rig.slow_worker(), rig.slow_worker()
    rig.share(3)
    wait_for(lambda: all(worker.metric("writings_total") for worker in (first, second, third)), "each to score")
    first.stop()
    second.kill()
    rig.advance()
    rig.check(writings)


@pytest.mark.slow
def test_a_rolling_restart_loses_and_repeats_nothing(rig):
    rig.send(writings := corpus(100, 60))
    old = rig.slow_worker()
    for _ in range(2):
        rig.advance(60)
        new = rig.slow_worker()
        rig.share(2)
        old.stop()
        old = new
    rig.advance(60)
    rig.check(writings)


@pytest.mark.slow
def test_a_killed_workers_partitions_move_within_fifteen_seconds(rig):
    rig.send(writings := corpus(100, 60))
    victim, survivor = rig.slow_worker(real_session=True), rig.slow_worker(real_session=True)
    rig.share(2)
    rig.advance()
    victim.kill()
    wait_for(lambda: survivor.metric("assigned_partitions") == 6, "the partitions to move", seconds=15)
    rig.check(writings)


def test_a_stuck_batch_holds_up_neither_a_joining_worker_nor_the_metrics(rig, tmp_path):
    rig.send(writings := corpus())
    (stuck := tmp_path / "stuck").touch()
    slow = rig.worker("--largest-batch", 30, faults=[partial(faults.stuck_while, stuck)])
    wait_for(stuck.with_suffix(".reached").exists, "the batch to stick")
    rig.worker()
    rig.advance(300)
    assert slow.metric("writings_total") == 0
    wait_for(lambda: 0 < slow.metric("lag") < len(writings), "the stuck worker to report the other's commits")
    stuck.unlink()
    rig.check(writings)


@pytest.mark.slow
def test_a_worker_stuck_for_long_leaves_its_partitions_to_the_others_and_then_rejoins(rig, tmp_path):
    writings = corpus()
    rig.send(writings[:1200])
    (stuck := tmp_path / "stuck").touch()
    slow = rig.worker(faults=[faults.short_absence, partial(faults.stuck_while, stuck)])
    wait_for(stuck.with_suffix(".reached").exists, "the batch to stick")
    rig.worker()
    rig.finish()
    stuck.unlink()
    rig.share(2)
    rig.send(writings[1200:])
    rig.check(writings)
    assert slow.metric("writings_total") > 0


def test_a_fatal_error_in_a_rebalance_ends_the_worker_and_another_carries_on(rig):
    rig.send(writings := corpus())
    doomed = rig.slow_worker(faults=[partial(faults.rebalance_fails, 1)])
    rig.advance()
    rig.slow_worker()
    assert doomed.wait() == 1
    assert doomed.log.splitlines()[-1].startswith("moodstream: the worker failed, with nothing skipped: RuntimeError")
    assert rig.unfinished() > 0
    rig.check(writings)

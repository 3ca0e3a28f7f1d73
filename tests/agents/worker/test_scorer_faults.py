"""A scorer that raises, runs out of memory or breaks for good."""

import signal
from functools import partial

import pytest
from msgspec import json

from streams.records import Reject
from tests.agents import faults
from tests.agents.launcher import wait_for
from tests.agents.rig import corpus, writing


def test_a_scorer_that_raises_in_the_first_batch_and_in_later_ones_loses_nothing(rig):
    rig.send(writings := corpus())
    raises = [partial(faults.scorer_raises, method, {1, 9, 30}) for method in ("encode", "advance")]
    worker = rig.worker("--largest-batch", 50, faults=raises)
    rig.check(writings)
    assert worker.events("split") and rig.records("rejects") == []


def test_a_batch_too_large_for_memory_is_split_until_it_fits(rig):
    rig.send(writings := corpus())
    worker = rig.worker(faults=[partial(faults.scorer_fits, 20)])
    rig.check(writings)
    assert "OutOfMemoryError" in worker.events("split")[0] and rig.records("rejects") == []


@pytest.mark.parametrize("method", ["encode", "advance"])
def test_a_writing_that_alone_breaks_the_scorer_is_rejected_and_can_be_sent_again(rig, method):
    writings = corpus(10, 30)
    poisoned = writing("person-3", f"tea {faults.POISON}", 90)
    rig.send([*writings[:150], poisoned, *writings[150:]], partition=2)
    worker = rig.worker(faults=[partial(faults.scorer_chokes, method)])
    rig.check(writings)
    (reject,) = (json.decode(record.value, type=Reject) for record in rig.records("rejects"))
    assert (reject.place, reject.reason) == (f"{rig.topic}:2:150", "unscorable")
    assert faults.POISON not in worker.log + reject.detail
    rig.send(mended := [writing("person-3", "tea", 90)], partition=2)
    rig.check(writings + mended)


def test_a_scorer_that_fails_on_everything_ends_the_worker_and_rejects_nothing(rig):
    rig.send(writings := corpus())
    # Scoring runs up to three batches ahead of the commit, so it must last well past that for one to be counted.
    broken = rig.worker("--largest-batch", 50, faults=[partial(faults.scorer_breaks, 15)])
    assert broken.wait() == 1
    assert "cannot score even an ordinary writing (RuntimeError)" in broken.log.splitlines()[-1]
    assert 0 < rig.unfinished() < len(writings) and rig.records("rejects") == []
    rig.worker()
    rig.check(writings)


@pytest.mark.parametrize(("ending", "status"), [("sigterm", 0), ("giving up", 1)])
def test_a_batch_that_never_ends_does_not_keep_the_process_alive(rig, tmp_path, ending, status):
    (stuck := tmp_path / "stuck").touch()
    rig.send([writing("ann", "tea", day) for day in range(3)])
    worker = rig.worker("--give-up", 10 if status else 600, faults=[partial(faults.stuck_while, stuck)])
    wait_for(stuck.with_suffix(".reached").exists, "the batch to stick")
    if ending == "sigterm":
        worker.signal(signal.SIGTERM)
    assert worker.wait() == status and rig.unfinished() == 3

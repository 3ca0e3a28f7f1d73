"""`worker --processes`, with real workers."""

import json
import signal
from contextlib import suppress

import psutil
import pytest

from tests.agents.launcher import wait_for
from tests.agents.rig import corpus


def workers_of(command):
    def started():
        lines = [json.loads(line) for line in command.log.splitlines(keepends=True) if line.endswith("}\n")]
        found = [psutil.Process(line["process"]) for line in lines if line["event"] == "started"]
        return len(found) == 2 and found

    return wait_for(started, "both workers to start", 120)


def are_gone(processes):
    def is_gone(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() == psutil.STATUS_ZOMBIE
        return True

    return all(map(is_gone, processes))


def test_two_processes_share_the_partitions_and_stop_cleanly_together(rig):
    command = rig.launch("worker", "--processes", 2)
    workers = workers_of(command)
    rig.share(2)
    assert len({worker.metrics for worker in rig.status().workers}) == 2
    rig.send(writings := corpus())
    rig.check(writings)
    command.stop()
    assert len(command.events("stopped")) == 2 and are_gone(workers)


@pytest.mark.slow
def test_a_worker_that_dies_ends_the_command_with_an_error(rig):
    command = rig.launch("worker", environ=rig.environ | {"MOODSTREAM_PROCESSES": "2"})
    dead, other = workers_of(command)
    dead.kill()
    assert command.wait() == 1 and are_gone([other]) and len(command.events("stopped")) == 1
    assert f"worker process {dead.pid} was ended by signal 9" in command.log.splitlines()[-1]


@pytest.mark.slow
def test_no_worker_outlives_a_command_that_is_killed(rig):
    workers = workers_of(command := rig.launch("worker", "--processes", 2))
    command.signal(signal.SIGKILL)
    wait_for(lambda: are_gone(workers), "the workers to stop")
    assert len(command.events("stopped")) == 2


def test_a_new_topic_is_for_one_worker(rig):
    command = rig.launch("worker", "--processes", 2, "--new-topic")
    assert command.wait() == 1 and "--new-topic is for one worker" in command.log

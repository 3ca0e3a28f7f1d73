"""Real `moodstream` processes with faults put in. They fork from one that has imported PyTorch, to start at once."""

import json
import multiprocessing
import os
import signal
import sys
import threading
import time
import urllib.error
import urllib.request

import psutil
from prometheus_client.parser import text_string_to_metric_families

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["agents.worker.process", "faust.app", "faust.worker", "moodstream.cli", "pytest"])


def wait_for(condition, what, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        time.sleep(0.08)
    return found


class Launched:
    """Each of `faults` is called in the new process before the command runs."""

    def __init__(self, arguments, environ, faults, stem):
        self._out, self._err = stem.with_suffix(".out"), stem.with_suffix(".err")
        self._out.touch()
        self._err.touch()
        self._process = _FORKS.Process(target=_main, args=(arguments, environ, faults, self._out, self._err))
        self._process.start()
        self.pid = self._process.pid

    @property
    def running(self):
        return self._process.is_alive()

    @property
    def stopped(self):
        return psutil.Process(self.pid).status() == psutil.STATUS_STOPPED

    @property
    def output(self):
        return self._out.read_text()

    @property
    def log(self):
        return self._err.read_text()

    def events(self, name):
        lines = (json.loads(line) for line in self.log.splitlines(keepends=True) if line.endswith("}\n"))
        return [line["message"] for line in lines if line["event"] == name]

    def wait(self, seconds=60):
        self._process.join(seconds)
        assert not self.running, f"still running after {seconds} s:\n{self.log}"
        return self._process.exitcode

    def signal(self, number):
        os.kill(self.pid, number)

    def stop(self):
        self.signal(signal.SIGTERM)
        assert self.wait() == 0, self.log

    def kill(self):
        self._process.kill()
        self._process.join()

    def wait_until_started(self):
        """Returns the address of its probes."""
        (message,) = wait_for(lambda: self.events("started"), "the worker to start")
        return message.split()[-1].removesuffix("/metrics")

    def get(self, path):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with direct.open(self.wait_until_started() + path, timeout=10) as response:
                return response.status, response.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()

    def samples(self):
        return [one for family in text_string_to_metric_families(self.get("/metrics")[1]) for one in family.samples]

    def metric(self, name, **labels):
        wanted = (one for one in self.samples() if one.name == f"moodstream_{name}")
        return sum(one.value for one in wanted if labels.items() <= one.labels.items())


def _main(arguments, environ, faults, out, err):
    from moodstream.cli import main

    for descriptor, file in ((1, out), (2, err)):
        os.dup2(os.open(file, os.O_WRONLY | os.O_APPEND), descriptor)
    os.environ.clear()
    os.environ.update(environ)
    os.chdir(out.parent)
    threading.Thread(target=_die_with_parent, daemon=True).start()
    for fault in faults:
        fault()
    sys.argv = ["moodstream", *map(str, arguments)]
    main()


def _die_with_parent():
    multiprocessing.parent_process().join()
    os.kill(os.getpid(), signal.SIGKILL)

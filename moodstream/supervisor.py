"""`worker --processes N`: N whole workers under one command, which start and end together.

Each is an ordinary member of the consumer group, with its own model, metrics and probes. They share nothing but the
machine, so one worker's Python never waits for another's, and together they can keep a GPU busy.
"""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress

from joblib import cpu_count

from agents.settings import SettingError, Settings
from moodstream.errors import CommandError
from moodstream.services.server import when_this_process_ends

_LAST_PORT = 65535
_STOP_SECONDS = 25  # more than a worker needs to give up on its batches and leave the group

Worker = subprocess.Popen[bytes]


def supervise(settings: Settings, arguments: Sequence[str]) -> None:
    """Runs `moodstream ARGUMENTS` in each process, until SIGTERM or SIGINT.

    If one ends by itself, this stops the rest and raises `CommandError`, so that whatever restarts a single worker
    restarts these too, and no deployment runs short of workers unnoticed.
    """
    if settings.new_topic:
        raise SettingError("--new-topic is for one worker: start one with it, and then the others without it")
    ports = metrics_ports(settings.metrics_port, settings.processes)
    environ = share_of_cores(cpu_count(only_physical_cores=True), settings.processes) | dict(os.environ)
    signals: list[int] = []
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda received, _: signals.append(received))

    workers: list[Worker] = []
    with ExitStack() as watchdogs:
        try:
            for port in ports:
                workers.append(_start(arguments, port, environ, watchdogs))
            while not signals and all(worker.poll() is None for worker in workers):
                time.sleep(0.2)
            ended = [] if signals else [worker for worker in workers if worker.returncode is not None]
        finally:
            _stop(workers)
    # A worker that is still starting has no handler yet, and so dies of the signal.
    if failed := ended or [worker for worker in workers if worker.returncode not in (0, -signal.SIGTERM)]:
        raise CommandError(f"worker process {failed[0].pid} {_fate(failed[0])}, and the others were stopped")


def metrics_ports(first: int | None, processes: int) -> list[int | None]:
    """A chosen port and those after it. With none, or with 0, each worker finds a free one as a single worker does."""
    if not first:
        return [first] * processes
    if first + processes - 1 > _LAST_PORT:
        raise SettingError(f"--metrics-port must leave room for {processes} ports in a row, up to {_LAST_PORT}")
    return list(range(first, first + processes))


def share_of_cores(cores: int, processes: int) -> dict[str, str]:
    """The variables that size the thread pools of PyTorch and of the tokenizer."""
    return dict.fromkeys(("OMP_NUM_THREADS", "RAYON_NUM_THREADS"), str(max(1, cores // processes)))


def _start(arguments: Sequence[str], port: int | None, environ: dict[str, str], watchdogs: ExitStack) -> Worker:
    # The last of two flags wins. -P keeps a folder in the working directory from standing in for one of our packages.
    flags = ["--processes", "1", *([] if port is None else ["--metrics-port", str(port)])]
    command = [sys.executable, "-P", "-m", "moodstream", *arguments, *flags]
    # A session of its own keeps the terminal's Ctrl-C away, so that it gets one signal, from `_stop`.
    worker = subprocess.Popen(command, env=environ, stdin=subprocess.DEVNULL, start_new_session=True)
    watchdog = watchdogs.enter_context(when_this_process_ends(f"kill -s TERM {worker.pid}"))
    watchdogs.callback(watchdog.kill)
    return worker


def _stop(workers: Sequence[Worker]) -> None:
    for worker in workers:
        worker.terminate()
    deadline = time.monotonic() + _STOP_SECONDS
    for worker in workers:
        with suppress(subprocess.TimeoutExpired):
            worker.wait(max(0, deadline - time.monotonic()))
        worker.kill()
        worker.wait()


def _fate(worker: Worker) -> str:
    status = worker.returncode
    return f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"

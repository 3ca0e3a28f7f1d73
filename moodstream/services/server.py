"""A child process with a private folder and a log, which can be stopped and started again."""

import os
import secrets
import shlex
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

import psutil

from moodstream.errors import CommandError
from streams.atomic import atomic_write

LOOPBACK = "127.0.0.1"
START_SECONDS = 180
STOP_SECONDS = 30


class Server:
    """Runs `command` in `folder`. As a context manager it is started on entry and killed on exit."""

    def __init__(
        self,
        name: str,
        command: Sequence[str | Path],
        folder: Path,
        ready: Callable[[], bool],
        environ: Mapping[str, str] | None = None,
    ) -> None:
        self.name = name
        self.folder = private_folder(folder)
        self.log = self.folder / "log"
        self._command = command
        self._ready = ready
        self._environ = environ
        self._process: subprocess.Popen[bytes] | None = None
        self._watchdog: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.kill()

    def start(self, *, detached: bool = False) -> Self:
        """Returns once the server answers. Unless `detached`, it dies with this process, however that ends."""
        try:
            self.launch(detached=detached)
            self.wait_until_ready()
        except BaseException:
            self.kill()
            raise
        return self

    def launch(self, *, detached: bool = False) -> None:
        self.log.touch(mode=0o600)
        with self.log.open("ab") as log:
            # A session of its own keeps the terminal's Ctrl-C away, so that servers stop in our order.
            self._process = subprocess.Popen(
                self._command,
                cwd=self.folder,
                env=self._environ,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                umask=0o077,
            )
        if not detached:
            self._watchdog = when_this_process_ends(f"kill -s KILL -- -{self._process.pid}")
        write_private(self.folder / "pid", str(self._process.pid))

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + START_SECONDS
        while not self._ready():
            self.check()
            if time.monotonic() > deadline:
                raise CommandError(f"{self.name} did not answer within {START_SECONDS} s: {self._last_log_line()}")
            time.sleep(0.05)

    def check(self) -> None:
        """Raises if the process has ended by itself."""
        if self._process and self._process.poll() is not None:
            raise CommandError(f"{self.name} exited with status {self._process.returncode}: {self._last_log_line()}")

    def stop(self) -> None:
        """Asks the server to shut down, and kills it if it takes too long."""
        if self._process:
            self._process.terminate()
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(STOP_SECONDS)
        self.kill()

    def kill(self) -> None:
        if self._process:
            # The group, since Redis forks to rewrite its files.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
            (self.folder / "pid").unlink(missing_ok=True)
        if self._watchdog:
            self._watchdog.kill()
            self._watchdog.communicate()
        self._process = self._watchdog = None

    def _last_log_line(self) -> str:
        # Indented lines are the frames of a stack trace.
        lines = [line for line in self.log.read_text(errors="replace").splitlines() if line[:1].strip()]
        return lines[-1].removeprefix("moodstream: ") if lines else "it logged nothing"


def running_in(folder: Path) -> psutil.Process | None:
    """The server that any process started in `folder`, if it still runs."""
    with suppress(FileNotFoundError, ValueError, psutil.Error):
        process = psutil.Process(int((folder / "pid").read_text()))
        # After a reboot the id may be another program's.
        if Path(process.cwd()) == folder.resolve():
            return process
    return None


def stop_in(folder: Path) -> bool:
    """Stops a detached server, and says whether there was one."""
    process = running_in(folder)
    if process is None:
        return False
    deadline = time.monotonic() + STOP_SECONDS
    with suppress(psutil.NoSuchProcess):
        process.terminate()
        # Not `process.wait`, which never returns in a container whose first process reaps no orphans.
        while process.status() != psutil.STATUS_ZOMBIE:
            if time.monotonic() > deadline:
                process.kill()
            time.sleep(0.05)
    (folder / "pid").unlink()
    return True


@contextmanager
def scratch_folder(parent: Path, prefix: str) -> Iterator[Path]:
    """A private folder for servers' data, which is deleted at the end of the block or if this process is killed."""
    parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=prefix, dir=parent) as scratch:
        # The pause lets the servers' own watchdogs end them first.
        watchdog = when_this_process_ends(f"sleep 1; rm -rf {shlex.quote(scratch)}")
        try:
            yield Path(scratch)
        finally:
            watchdog.kill()
            watchdog.communicate()


def private_folder(folder: Path) -> Path:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.chmod(0o700)
    return folder.resolve()


def write_private(file: Path, text: str) -> None:
    """Replaces `file` whole, with one that only its owner can read."""
    with atomic_write(file) as draft:
        draft.write(text.encode())


def new_password() -> str:
    return secrets.token_hex(24)


def free_ports(count: int) -> list[int]:
    with ExitStack() as held:
        return [held.enter_context(socket.create_server((LOOPBACK, 0))).getsockname()[1] for _ in range(count)]


def listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


def when_this_process_ends(script: str) -> subprocess.Popen[bytes]:
    """A watchdog: a shell that runs `script` once our pipe to it closes, which it does even on SIGKILL."""
    return subprocess.Popen(
        ["/bin/sh", "-c", f"read _; {script}"],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )

"""A PostgreSQL of the tests' own."""

import os
import secrets
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import psutil
import psycopg

from moodstream.services.programs import cache_folder, find_program
from moodstream.services.server import LOOPBACK, Server, free_ports

# PostgreSQL refuses to run as root, so under root it runs as nobody.
_NOBODY = 65534
_DROP = (
    f"import os, sys; os.setgroups([]); os.setgid({_NOBODY}); os.setuid({_NOBODY}); os.execv(sys.argv[1], sys.argv[1:])"
)


class Postgres(Server):
    def __init__(self, folder, programs, as_user):
        self.port, password = free_ports(1)[0], secrets.token_hex(16)
        self._address = f"postgresql://moodstream:{password}@{LOOPBACK}:{self.port}"
        data = folder / "data"
        (folder / "password").write_text(password)
        options = ["--auth=scram-sha-256", f"--pwfile={folder}/password", "--no-sync", "--no-locale", "-E", "UTF8"]
        setup = [*as_user, programs / "initdb", "-D", data, "-U", "moodstream", *options]
        subprocess.run(setup, check=True, cwd=folder, stdout=subprocess.DEVNULL)
        command = [*as_user, programs / "postgres", "-D", data, "-h", LOOPBACK, "-p", str(self.port), "-k", ""]
        command += ["-F"]  # Without fsync it is far quicker, and still survives a kill.
        super().__init__("PostgreSQL", command, folder / "run", self._answers)

    def url(self, name):
        return f"{self._address}/{name}"

    def create(self, template="template1"):
        """A new database's name."""
        name = f"test_{secrets.token_hex(6)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return name

    def drop(self, name):
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")

    def kill(self):
        """Each of its processes leads a group of its own, and one that lived on would keep it from starting again."""
        if self._process and self._process.poll() is None:
            self._process.send_signal(signal.SIGSTOP)
            for child in psutil.Process(self._process.pid).children():
                with suppress(psutil.NoSuchProcess):
                    child.kill()
        super().kill()

    def _answers(self):
        with suppress(psycopg.OperationalError), psycopg.connect(self.url("postgres")):
            return True
        return False


def _programs_for_nobody(cache):
    """Root's cache is closed to other users, and conda's programs cannot be moved. So only the downloads are shared."""
    (downloads := cache_folder() / "downloads").mkdir(parents=True, exist_ok=True)
    cache.mkdir()
    (cache / "downloads").symlink_to(downloads)
    with patch.dict(os.environ, MOODSTREAM_CACHE=str(cache)):
        return find_program("initdb").resolve().parent


@contextmanager
def postgres():
    as_user = []
    with ExitStack() as stack:
        # Not under pytest's own folder, which only its owner can enter.
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="moodstream-postgres-")))
        if os.geteuid() == 0:
            as_user = [sys.executable, "-c", _DROP]
            os.chown(folder, _NOBODY, _NOBODY)
        programs = _programs_for_nobody(folder / "cache") if as_user else find_program("initdb").resolve().parent
        server = stack.enter_context(Postgres(folder, programs, as_user))
        try:
            yield server
        finally:
            # An immediate shutdown, which frees the shared memory that a kill would leave behind.
            if server._process:
                server._process.send_signal(signal.SIGQUIT)
                server._process.wait(30)

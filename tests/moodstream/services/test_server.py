import subprocess
import sys

import psutil
import pytest

from moodstream.errors import CommandError
from moodstream.services.server import Server, running_in, stop_in
from tests.commands import eventually

SLEEP = [sys.executable, "-c", "import time; time.sleep(120)"]


def test_a_server_dies_with_a_parent_that_was_killed(tmp_path):
    script = f"""
import os, pathlib
from moodstream.services.server import Server
Server("sleeper", {SLEEP}, pathlib.Path({str(tmp_path)!r}), lambda: True).start()
print(flush=True)
input()
"""
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        assert running_in(tmp_path)
        parent.kill()
    eventually(lambda: not running_in(tmp_path), 30)


def test_a_server_that_exits_is_reported_with_its_cause_and_not_its_stack(tmp_path):
    command = ["sh", "-c", "echo starting; echo 'Caused by: port taken'; echo '\tat some.Frame'; exit 3"]
    with pytest.raises(CommandError, match=r"^Thing exited with status 3: Caused by: port taken$"):
        Server("Thing", command, tmp_path, lambda: False).start()


def test_an_interrupted_start_leaves_no_process(tmp_path):
    def interrupt():
        assert running_in(tmp_path)
        raise KeyboardInterrupt

    before = psutil.Process().children()
    with pytest.raises(KeyboardInterrupt):
        Server("sleeper", SLEEP, tmp_path, interrupt).start()
    assert psutil.Process().children() == before


def test_a_stale_process_id_never_stops_another_program(tmp_path):
    with Server("bystander", SLEEP, tmp_path / "other", lambda: True) as bystander:
        (tmp_path / "pid").write_text((bystander.folder / "pid").read_text())
        assert not stop_in(tmp_path)
        assert running_in(bystander.folder)

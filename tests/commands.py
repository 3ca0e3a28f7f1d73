"""The `moodstream` command as a user runs it: in a process of its own."""

import subprocess
import sys
import time

MOODSTREAM = (sys.executable, "-m", "moodstream")


def run(env, *arguments, check=True, program=MOODSTREAM, cwd=None):
    done = subprocess.run([*program, *map(str, arguments)], env=env, cwd=cwd, capture_output=True, text=True)
    assert not (check and done.returncode), f"{arguments} exited with {done.returncode}: {done.stderr}"
    return done


def eventually(condition, seconds=90):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.05)
    return value

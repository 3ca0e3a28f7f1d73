"""The rules for every file that a command writes: `--scores`, `--report` and `--page`.

Such a file is health data, so only its owner can read it. It replaces nothing but an earlier file of its own kind, and
only once it is whole.
"""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import IO

from moodstream.errors import CommandError
from streams.atomic import atomic_write

_INSPECTED_BYTES = 4096
_STREAMS = {0: "standard input", 1: "standard output", 2: "standard error"}


def check_output(option: str, path: Path, kind: str, is_that_kind: Callable[[bytes], bool]) -> None:
    """Raises `CommandError` unless `path` may be written. Call it before the work, so that a slip wastes none.

    `is_that_kind` judges an existing file by its first bytes, and `kind` names such a file in the message.
    """
    if _is_stream(path):
        return
    folder = path.resolve().parent
    if not folder.is_dir():
        raise CommandError(f"{option} {path}: there is no folder {path.parent}")
    if not os.access(folder, os.W_OK):
        raise CommandError(f"{option} {path}: you may not write to the folder {path.parent}")
    if not path.exists():
        return
    if not path.is_file():
        raise CommandError(f"{option} {path} is not a file: name one")
    for descriptor, name in _STREAMS.items():
        if is_open_as(path, descriptor):
            raise CommandError(f"{option} {path} is this command's {name}: choose another file")
    with path.open("rb") as file:
        start = file.read(_INSPECTED_BYTES)
    if start and not is_that_kind(start):
        raise CommandError(f"{option} {path} exists and is not {kind}: choose another name, or delete it first")


def open_output(path: Path) -> AbstractContextManager[IO[bytes]]:
    """A private file that replaces `path` if the block ends without an error. A pipe or a device is written into."""
    return path.open("wb") if _is_stream(path) else atomic_write(path.resolve())


def is_open_as(path: Path, descriptor: int) -> bool:
    try:
        return os.path.samestat(path.stat(), os.fstat(descriptor))
    except OSError:
        return False


def _is_stream(path: Path) -> bool:
    return path.is_fifo() or path.is_char_device()

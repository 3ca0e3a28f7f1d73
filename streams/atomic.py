"""Writing a file so that a reader, or a crash, finds the old content or the new, and never a part."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO


@contextmanager
def atomic_write(path: Path, mode: int = 0o600) -> Iterator[IO[bytes]]:
    """Yields a new file, which replaces `path` only if the block ends without an error.

    The file gets `mode` whatever the old one had. By default only its owner can read it.
    """
    with TemporaryDirectory(prefix=".writing-", dir=path.parent) as scratch:
        draft = Path(scratch, path.name)
        draft.touch(mode)
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)

"""What a submission must remember across a crash. It holds no token, and no text under a pooled window."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec
from msgspec import Struct

from moodstream.erisk.lab import Answer
from moodstream.errors import CommandError

FORMAT = 1


class Progress(Struct):
    """Everything up to and including `round`. The lists have an item for each run, and the dicts one a subject."""

    setup: str
    states: list[dict[str, bytes]]
    answers: list[dict[str, Answer]]
    round: int = -1
    # The time of each subject's latest writing, and the ids seen at that time.
    latest: dict[str, tuple[float, list[str]]] = {}


class Journal:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def load(self) -> Progress | None:
        row = self._database.execute("SELECT value FROM progress").fetchone()
        return msgspec.msgpack.decode(row[0], type=Progress) if row else None

    def save(self, progress: Progress) -> None:
        """A round is saved before any of its answers is sent."""
        with self._database:
            self._database.execute("REPLACE INTO progress VALUES (0, ?)", [msgspec.msgpack.encode(progress)])
            self._database.execute("DELETE FROM sent")

    def sent(self) -> dict[int, bool]:
        """The runs of this round that have been sent, and whether each was confirmed."""
        return {run: bool(confirmed) for run, confirmed in self._database.execute("SELECT * FROM sent")}

    def mark(self, run: int, confirmed: bool) -> None:
        with self._database:
            self._database.execute("REPLACE INTO sent VALUES (?, ?)", [run, confirmed])

    def unmark(self, run: int) -> None:
        with self._database:
            self._database.execute("DELETE FROM sent WHERE run = ?", [run])


@contextmanager
def open_journal(path: Path) -> Iterator[Journal]:
    """Locked while open, since two clients with one token would answer rounds twice."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.touch(mode=0o600)
    try:
        with closing(sqlite3.connect(path, timeout=0)) as database:
            database.execute("PRAGMA locking_mode = EXCLUSIVE")
            if database.execute("PRAGMA user_version").fetchone()[0] > FORMAT:
                raise CommandError(f"{path} was written by a later release: upgrade moodstream")
            database.executescript(
                f"""BEGIN EXCLUSIVE;
                CREATE TABLE IF NOT EXISTS progress (id INTEGER PRIMARY KEY, value BLOB);
                CREATE TABLE IF NOT EXISTS sent (run INTEGER PRIMARY KEY, confirmed INTEGER);
                PRAGMA user_version = {FORMAT};
                COMMIT;"""
            )
            yield Journal(database)
    except sqlite3.Error as error:
        cause = "another `erisk submit` is using it" if "locked" in str(error) else error
        raise CommandError(f"cannot use the journal {path}: {cause}") from None

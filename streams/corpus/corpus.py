"""A corpus: any file, folder or archive of writings, read in one order with one set of ids."""

import io
import logging
import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from fnmatch import fnmatch
from itertools import chain, islice
from pathlib import Path, PurePosixPath
from typing import Any, Self

from msgspec.structs import replace as with_fields
from xxhash import xxh3_64_intdigest

from streams.corpus.files import File, is_collection, open_files
from streams.corpus.live import as_they_arrive, is_live, read_live
from streams.corpus.ordering import by_subject
from streams.corpus.readers.formats import is_label_file, may_hold_writings, read_file
from streams.corpus.readers.reading import Deleted, NotACorpus, Options, Reading, UnreadTable
from streams.corpus.readers.records.reader import read_rows
from streams.corpus.tally import Tally, some
from streams.errors import StreamError
from streams.records import Writing, fingerprint, writing_id

__all__ = ["Corpus", "Deleted", "Options", "Rows", "read_corpus"]

_log = logging.getLogger(__name__)
_ROWS = File(PurePosixPath("rows"), "the data", io.BytesIO, 0)


class Corpus:
    """Iterating reads the source afresh, and `tally` then tells of that pass.

    Files come subject by subject, each oldest first and without repeats, and are read through before the first
    writing comes. A `live` source comes in the order of arrival, and its broken records are always skipped.
    """

    def __init__(self, path: Path, options: Options, warn: Callable[[str], None]) -> None:
        self.path, self.live, self.tally = path, is_live(path), Tally()
        self.options = replace(options, skip_broken=True) if self.live else options
        self._warn: Callable[[str], None] = warn
        # How many writings this pass has found, which runs ahead of `tally.writings`.
        self.found = 0
        self._content_hash = 0
        # For each of `options.label_keys`, the labels as written, by place. A file's are all there once a writing is.
        self.labels: dict[str, dict[str, str]] = {}
        # Deleted writings still come, as they reach a worker. A file's notices too are all there once a writing is.
        self.deleted = Deleted()

    def __iter__(self) -> Iterator[Writing]:
        self.tally, self.found, self._content_hash = Tally(), 0, 0
        reading = Reading(self.options, self.tally, self._warn)
        self.labels, self.deleted = reading.labels, reading.deleted
        if not self.live:
            # Only the first pass warns: a later one would repeat the same warnings.
            self._warn = _log.debug
        return read_live(self.path, reading) if self.live else chain.from_iterable(self._ordered(reading))

    def shown(self) -> Iterator[Writing]:
        """The writings for any use but scoring them: a deleted one has no words."""
        return (self.deleted.hide(writing) for writing in self)

    def collecting(self, label_keys: Iterable[str]) -> Self:
        """The same corpus, which fills `labels` from these columns as it is read."""
        other = copy(self)
        other.options = replace(self.options, label_keys=tuple(label_keys))
        return other

    def batches(self, size: int) -> Iterator[list[Writing]]:
        """Lists of up to `size`. A live source's writing never waits for the next."""
        writings = iter(self)
        return as_they_arrive(writings, size) if self.live else iter(lambda: list(islice(writings, size)), [])

    def _ordered(self, reading: Reading) -> Iterator[list[Writing]]:
        tally, previous, start = self.tally, None, 0
        without_writings = reading.xml_files
        for subject, history in by_subject(chain.from_iterable(self._read_files(reading))):
            if subject != previous:
                tally.subjects, previous, start = tally.subjects + 1, subject, 0
                without_writings.pop(subject, None)
                tally.note_lookalike(subject)
            ids = {writing.id for writing in history}
            unique = history if len(ids) == len(history) and "" not in ids else self._without_repeats(history, start)
            start += len(history)
            tally.writings += len(unique)
            tally.untimed += len([writing for writing in unique if writing.time is None])
            yield unique
        tally.skipped_subjects += len(without_writings)

    def _without_repeats(self, history: list[Writing], start: int) -> list[Writing]:
        """Also gives an id to each writing with neither id nor time, from its position and the corpus's content.

        No path goes into it, so a corpus that was moved or packed keeps its ids.
        """
        unique: dict[bytes, Writing] = {}
        for position, writing in enumerate(history, start):
            if not writing.id:
                place = f"{self._content_hash}:{position}"
                writing = with_fields(writing, id=writing_id(writing.subject, writing.title, writing.text, None, place))
            if unique.setdefault(fingerprint(writing), writing) is not writing:
                self.tally.skipped["repeated"] += 1
        return list(unique.values())

    def _hashed(self, writings: Iterator[Writing]) -> Iterator[list[Writing]]:
        """Passes them on in blocks, and adds them to the hash of the corpus's content."""
        while block := list(islice(writings, 128)):
            contents = [(one.id or f"{one.subject}\0{one.title}\0{one.text}").encode() for one in block]
            self._content_hash += sum(map(xxh3_64_intdigest, contents))
            self.found += len(block)
            yield block

    def _read_files(self, reading: Reading) -> Iterator[list[Writing]]:
        others, alone = self.tally.other_files, not is_collection(self.path)
        refusal = None
        with open_files(self.path) as files:
            for file in files:
                if self._is_ignored(file) or not (alone or may_hold_writings(file)):
                    others.append(str(file.name))
                    continue
                try:
                    yield from self._hashed(read_file(file, reading))
                except UnreadTable as error:
                    if alone or not is_label_file(file):
                        way_out = "" if alone else f". To pass it over, add --ignore {shlex.quote(file.name.name)}"
                        raise StreamError(f"{error}{way_out}") from None
                except NotACorpus as error:
                    if not is_label_file(file):
                        others.append(str(file.name))
                    # If no file holds writings, the first likely one says why. A .txt file is more likely a note.
                    if alone or (file.suffix not in ("", ".txt") and not is_label_file(file)):
                        refusal = refusal or error
        if not self.found:
            hint = f", only {some(others)}; an archive must be named itself" if others else ""
            hint = f" that can be used. {self.tally}" if self.tally.skipped else hint
            raise refusal or StreamError(f"{self.path} holds no writings{hint}")

    def _is_ignored(self, file: File) -> bool:
        names = (str(file.name), *file.name.parts)
        return any(fnmatch(name, pattern.rstrip("/")) for pattern in self.options.ignore for name in names)


class Rows(Corpus):
    """Records that a program holds, read as a file of them would be. Row N, counted from 0, has the place `rows:N`."""

    def __init__(self, rows: Sequence[Any], options: Options, warn: Callable[[str], None] = _log.warning) -> None:
        if options.subject_from not in (None, "row"):
            raise StreamError(f"rows in memory have no {options.subject_from} to name their subject: add a column")
        super().__init__(Path(_ROWS.name), options, warn)
        self.live, self.options, self.rows = False, options, rows

    def _read_files(self, reading: Reading) -> Iterator[list[Writing]]:
        yield from self._hashed(read_rows(_ROWS, reading, lambda: self.rows, start=0))
        if not self.found:
            raise StreamError(f"the rows hold no writings that can be used. {self.tally}")


def read_corpus(path: Path | str, options: Options | None = None, warn: Callable[[str], None] = _log.warning) -> Corpus:
    """`-` is standard input. `warn` hears of each broken writing that is skipped."""
    path = Path(path).expanduser()
    if not is_live(path) and not path.exists():
        raise StreamError(f"cannot read {path}: no such file or folder")
    return Corpus(path, options or Options(), warn)

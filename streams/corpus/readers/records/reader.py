"""Writings from records with keys, whether JSON, Parquet or a program held them."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import date, time
from typing import Any

from streams.corpus.files import File
from streams.corpus.readers.columns import not_found
from streams.corpus.readers.lines import utf8
from streams.corpus.readers.mapping import is_flat, passes
from streams.corpus.readers.reading import NotACorpus, Reading, name_of
from streams.corpus.readers.records.erisk_json import Threads, is_thread
from streams.corpus.readers.records.nesting import Found, author_name, walk
from streams.corpus.readers.records.shapes import Parts, Shapes
from streams.corpus.readers.unread import inner_texts, is_prose, is_whole_of, left_behind, unread_key
from streams.errors import Malformed, StreamError
from streams.records import Writing
from streams.times import Times

# Each record with its number: a JSON value, its `Parts` if they are known already, or what is wrong with it.
Records = Callable[[], Iterable[tuple[int, Any]]]


def as_json(value: Any) -> Any:
    """A value from pandas, NumPy or Arrow, as JSON would hold it. Raises `Malformed` for text that is not Unicode."""
    if isinstance(value, str):
        return value if value.isascii() else utf8(value).decode()
    if value is None or type(value) in (int, bool):
        return value
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, float):
        return float(value) if value == value else None
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Mapping):
        return {str(key): as_json(one) for key, one in value.items()}
    if isinstance(value, list | tuple):
        return list(map(as_json, value))
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return as_json(value.tolist()) if hasattr(value, "tolist") else str(value)


def read_rows(file: File, reading: Reading, rows: Callable[[], Iterable[Any]], start: int) -> Iterator[Writing]:
    """Of Python's own mappings, the first of which is row `start`."""

    def records() -> Iterator[tuple[int, Any]]:
        for number, row in enumerate(rows(), start):
            try:
                yield number, as_json(row)
            except Malformed as error:
                yield number, error

    return iter(RecordReader(file, reading, records, "row"))


class RecordReader:
    """Iterate it for one file's writings. `unit` is what a record's number counts, or empty if the file is one record.

    Whether a record that is no writing is a fault depends on the rest of the file, so some errors come at its end.
    """

    def __init__(self, file: File, reading: Reading, records: Records, unit: str, live: bool = False) -> None:
        self.file, self.reading, self.records, self.unit, self.live = file, reading, records, unit, live
        self.options, self.name = reading.options, str(file.name)
        self._times = Times(reading.options.dates, tuple if live else self._all_times)
        self._subject_from = reading.subject_from(file)
        self._has_writings = live
        self._authorless = 0  # records with text and no key for an author
        self._textless: list[int] = []  # records with a key for an author and none for text
        self._others = 0  # records with neither
        self._unread: StreamError | None = None  # of text in those
        self._author_ids: dict[str, Any] = {}
        self._warned: set[str] = set()

    def __iter__(self) -> Iterator[Writing]:
        empty, shapes = True, Shapes(self.options)
        threads = Threads(self.file, self.reading, self._times)
        for number, record in self.records():
            empty = False
            try:
                if parts := record if type(record) is tuple else type(record) is dict and shapes.parts(record):
                    self._has_writings, place = True, f"{self.name}:{number}"
                    if self.options.label_keys and record is not parts:
                        self.reading.keep_labels(record, place)
                    if writing := self._writing(parts, place):
                        yield writing
                elif isinstance(record, Malformed):
                    raise record
                elif type(record) is dict and is_thread(record):
                    self._has_writings = True
                    yield from threads.read(record, number)
                else:
                    yield from self._nested(record, number)
            except Malformed as error:
                self.reading.broken(self._where(number), error)
        yield from threads.without_their_subject()
        if not empty:
            self._judge_the_rest()

    def _nested(self, record: object, number: int) -> Iterator[Writing]:
        count, has_author = 0, False
        for found in walk(record, self.options, listed=bool(self.unit)):
            if found.parts["deleted"] and "subject" not in found.parts and type(found.parts.get("id")) in (str, int):
                self.reading.deleted.add("", str(found.parts["id"]))
            if not found.is_writing:
                has_author |= found.record is record and "subject" in found.parts
                self._look_for_text(found, number)
                continue
            count += 1
            within = "" if found.record is record else f".{count}"
            try:
                if writing := self._from_record(found, f"{self.name}:{number}{within}", number):
                    yield writing
            except Malformed as error:
                self.reading.broken(self._where(number) + (f", writing {count}" if within else ""), error)
        if not count and self.live:
            raise self._missing("text")
        if not count and has_author:
            self._textless.append(number)
        elif not count:
            self._others += 1
            if isinstance(record, str) and is_prose(record):
                self._unread = StreamError(f"{self._where(number)}: a writing must be an object, with a key for text")

    def _from_record(self, found: Found, place: str, number: int) -> Writing | None:
        record, parts = found.record, found.parts
        # Reddit's dumps of 2011 to 2013 leave a deleted author out.
        if "subject" not in parts and not (self._subject_from or "subreddit_id" in record or "selftext" in record):
            if self.live:
                raise self._missing("subject")
            self._authorless += 1
            return None
        self._has_writings = True
        if (bot := self.options.columns.get("bot")) and passes(record, bot):
            self.reading.skip_bot()
            return None
        subject, text, title = parts.get("subject"), parts.get("text"), parts.get("title")
        if isinstance(subject, dict):
            subject = self._author(subject, number)
        if "text" not in self.options.columns and "subreddit_id" not in record and not parts["deleted"]:
            text = self._all_text(found, _words(text), _words(title), number)
        self.reading.keep_labels(record, place)
        others = (parts.get("time"), parts.get("id"), parts.get("url"), parts["deleted"])
        return self._writing((subject, text, title, *others), place)

    def _writing(self, parts: Parts, place: str) -> Writing | None:
        subject, text, title, time, id, url, deleted = parts
        if self._subject_from:
            subject = self._subject_from(place)
        if type(subject) is not str:
            subject = name_of(subject, "subject")
        if type(id) is not str:
            id = "" if id is None else name_of(id, "id")
        if deleted:
            return self.reading.deletion(subject, id, place)
        text, title = text if type(text) is str else _words(text), "" if title is None else _words(title)
        url = url if isinstance(url, str) else ""
        return self.reading.writing(subject, text, id, title, self.reading.time(self._times, time), place, url)

    def _author(self, author: Mapping[str, Any], number: int) -> Any:
        name, id = author_name(author), author.get("id")
        if isinstance(name, str) and id is not None and self._author_ids.setdefault(name, id) != id:
            if self.reading.is_nobody(name):
                return name
            raise StreamError(
                f"{self._where(number)}: two authors with different ids are named {name}: "
                "tell them apart by id, as in --column subject=author.id"
            )
        return name

    def _all_text(self, found: Found, text: str, title: str, number: int) -> str:
        """`text`, or its whole where it was shortened. Stops at any other text that the record holds."""
        read = found.keys.get("text", [])
        for path, value in () if is_flat(found.record) else inner_texts(found.record):
            if is_whole_of(value, text):
                text = value
            elif len(value) > len(text):
                self._stop(number, path, read)
        if suspect := unread_key(found.record, (key for keys in found.keys.values() for key in keys), text, title):
            self._stop(number, suspect.name, read)
        return text

    def _look_for_text(self, found: Found, number: int) -> None:
        """In an object that is no writing. Beside an author it is someone's, and otherwise it may be metadata's."""
        if "text" in self.options.columns or not (found.listed or found.is_reply):
            return
        if not (suspect := unread_key(found.record, (), "")):
            return
        if "subject" in found.parts or found.is_reply:
            self._stop(number, suspect.name, ())
        elif not suspect.beside_text:
            self._unread = self._unread or left_behind(self._where(number), suspect.name, ())

    def _stop(self, number: int, key: str, read: Iterable[str]) -> None:
        error = left_behind(self._where(number), key, read)
        if not self.live:
            raise error
        # Stopping a live source would lose every later writing.
        if key not in self._warned:
            self._warned.add(key)
            self.reading.warn(str(error))

    def _judge_the_rest(self) -> None:
        if not self._has_writings:
            if self._authorless:
                raise StreamError(f"{self.file.shown}: {self._missing('subject')}")
            raise self._unread or NotACorpus(f"{self.file.shown} holds no writings: {self._missing('text')}")
        for number in self._textless:
            self.reading.broken(self._where(number), self._missing("text"))
        for cause, count in (("with no author", self._authorless), ("with neither author nor text", self._others)):
            if count:
                self.reading.tally.skipped[cause] += count

    def _missing(self, part: str) -> Malformed:
        if chosen := self.options.columns.get(part):
            return Malformed("missing_field", f"no {part} was found: the key {chosen} has no value")
        return not_found(part)

    def _where(self, number: int) -> str:
        return f"{self.file.shown}, {self.unit} {number}" if self.unit else self.file.shown

    def _all_times(self) -> Iterator[object]:
        for _, record in self.records():
            with suppress(Malformed):
                if type(record) is tuple:
                    yield record[3]
                else:
                    yield from (found.parts.get("time") for found in walk(record, self.options, listed=True))


def _words(value: object) -> str:
    """A spreadsheet or pandas takes a text that is only digits for a number. Formatted text may be in pieces."""
    if type(value) is list and any(type(piece) is dict for piece in value):
        return "".join(_words(piece.get("text") if type(piece) is dict else piece) for piece in value)
    if value is None or type(value) in (str, int, float):
        return "" if value is None else str(value)
    raise Malformed("wrong_type", "the text or the title is not a string")

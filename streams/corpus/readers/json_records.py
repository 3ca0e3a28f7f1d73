"""JSON records, one a line or in an array: our own, Reddit's, any with the usual keys, and eRisk's from 2025."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

from msgspec import UNSET, DecodeError, Raw, Struct
from msgspec.json import Decoder

from streams.codec import decode_json, explain
from streams.corpus.files import File
from streams.corpus.readers.columns import Columns, find_columns
from streams.corpus.readers.lines import lines, open_text, utf8
from streams.corpus.readers.mapping import is_mapping, own_record
from streams.corpus.readers.reading import Reading
from streams.errors import Malformed, StreamError
from streams.limits import NOBODY
from streams.records import Writing
from streams.times import Times

MAX_ARRAY_BYTES = 256 * 2**20
MAX_ARRAY_VALUES = 8_000_000


class _Known(Struct, gc=False):
    """Decoding only these keys passes quickly over the dozens of others in Reddit's records."""

    subject: Any = UNSET
    text: Any = UNSET
    id: Any = None
    title: Any = UNSET
    time: Any = UNSET
    author: Any = UNSET
    body: Any = UNSET
    selftext: Any = UNSET
    created_utc: Any = UNSET
    url: Any = None
    deleted: Any = None


class _Entry(Struct, gc=False):
    target: bool | int | str | None = None
    user_id: Any = None
    submission_id: Any = None
    comment_id: Any = None
    title: Any = None
    body: Any = None
    created_utc: Any = None


class _Thread(Struct):
    submission: _Entry | None = None
    comments: list[_Entry] | None = None


_KNOWN, _ANY = Decoder(_Known), Decoder(dict[str, Any])
_ARRAY, _FIRST, _THREAD = Decoder(list[Raw]), Decoder(dict[str, Raw]), Decoder(_Thread)
_Parts = tuple[Any, Any, Any, Any, Any, Any, bool]  # subject, text, title, time, id, url, deleted


def read_json_lines(file: File, reading: Reading, live: bool = False) -> Iterator[Writing]:
    def records() -> Iterator[tuple[int, str]]:
        return (pair for pair in enumerate(lines(file, reading.options.encoding), 1) if not pair[1].isspace())

    return _read_records(file, reading, records, "line", live)


def read_json_array(file: File, reading: Reading) -> Iterator[Writing]:
    with open_text(file, reading.options.encoding) as text:
        data = bytearray()
        while len(data) <= MAX_ARRAY_BYTES and (piece := text.read(2**20)):
            data += piece.encode(errors="surrogateescape")
    if len(data) > MAX_ARRAY_BYTES or data.count(b",") > MAX_ARRAY_VALUES:
        limits = f"{MAX_ARRAY_BYTES >> 20} MB or {MAX_ARRAY_VALUES:,} values"
        raise StreamError(f"{file.shown} is over the limit of {limits} for one JSON array: use JSON Lines")
    try:
        items = _ARRAY.decode(data)
        threads = _threads(items)
    except (DecodeError, UnicodeError, RecursionError) as error:
        offset = re.search(r"\(byte (\d+)\)", str(error))
        where = f"{file.shown}, line {data.count(10, 0, int(offset[1])) + 1}" if offset else file.shown
        raise StreamError(f"{where}: {explain(error, bytes(data))}") from None
    if threads is not None:
        return _read_threads(file, reading, threads)

    def records() -> Iterator[tuple[int, str]]:
        return enumerate((bytes(item).decode(errors="surrogateescape") for item in items), 1)

    return _read_records(file, reading, records, "record", live=False)


def _threads(items: list[Raw]) -> list[_Thread] | None:
    """None if these are not eRisk's threads."""
    if not items or "submission" in _FIRST.decode(items[0]):
        return [_THREAD.decode(item) for item in items]
    return None


def _read_threads(file: File, reading: Reading, threads: list[_Thread]) -> Iterator[Writing]:
    times, found = Times(reading.options.dates), False
    for number, thread in enumerate(threads, 1):
        for position, entry in enumerate([thread.submission, *(thread.comments or ())]):
            if entry is None:
                continue
            if str(entry.target).lower() not in ("true", "1"):
                reading.tally.skipped["by others in the subjects' threads"] += 1
                continue
            found = True
            id = entry.comment_id if position else entry.submission_id
            subject = entry.user_id or file.name.name.partition(".")[0]
            parts = (subject, entry.body, entry.title, entry.created_utc, id, None, False)
            try:
                if writing := _writing(reading, times, parts, f"{file.name}:{number}.{position}"):
                    yield writing
            except Malformed as error:
                part = f"comment {position}" if position else "submission"
                reading.broken(f"{file.shown}, thread {number}, {part}", error)
    reading.tally.skipped_subjects += not found


def _read_records(
    file: File, reading: Reading, records: Callable[[], Iterator[tuple[int, str]]], unit: str, live: bool
) -> Iterator[Writing]:
    chosen = reading.options.columns
    mapped = is_mapping(chosen)

    @lru_cache(64)
    def columns(keys: tuple[str, ...]) -> Columns:
        # In a record of our own, a key that merely resembles one of its fields is no rival to it.
        own = {key: key for key in keys if key in Columns._fields} if {"subject", "text"} <= set(keys) else {}
        return find_columns(keys, {**own, **chosen})

    def parts(record: str) -> _Parts | None:
        """None for a bot's record."""
        value = utf8(record)
        if not chosen and (known := _known_parts(decode_json(_KNOWN, value))):
            return known
        fields = decode_json(_ANY, value)
        if mapped or fields.get("deleted") is True:
            own = own_record(fields, chosen)
            return None if own is None else _own_parts(own)
        values = list(fields.values())
        subject, text, title, time, id = (_joined([values[at] for at in part]) for part in columns(tuple(fields)))
        return subject, text, title, time, id, fields.get("url") if "subject" in fields else None, False

    def all_times() -> Iterator[object]:
        for _, record in records():
            with suppress(Malformed):
                yield (found := parts(record)) and found[3]

    times, name = Times(reading.options.dates, tuple if live else all_times), str(file.name)
    for number, record in records():
        try:
            if (found := parts(record)) is None:
                reading.skip_bot()
            elif writing := _writing(reading, times, found, f"{name}:{number}"):
                yield writing
        except Malformed as error:
            reading.broken(f"{file.shown}, {unit} {number}", error)


def _known_parts(record: _Known) -> _Parts | None:
    title = None if record.title is UNSET else record.title
    if record.subject is not UNSET and record.text is not UNSET and record.time is not UNSET:
        return record.subject, record.text, title, record.time, record.id, record.url, record.deleted is True
    text = record.body if record.selftext is UNSET else record.body or record.selftext
    if record.author is not UNSET and record.created_utc is not UNSET and text is not UNSET:
        # Reddit's libraries give null for a deleted author.
        author = NOBODY if record.author is None else record.author
        return author, text, title, record.created_utc, record.id, None, False
    return None


def _own_parts(own: dict[str, Any]) -> _Parts:
    return (
        own["subject"],
        own.get("text"),
        own.get("title"),
        own.get("time"),
        own.get("id"),
        own.get("url"),
        own["deleted"],
    )


def _joined(values: list[Any]) -> Any:
    return " ".join(str(value) for value in values if value) if len(values) > 1 else next(iter(values), None)


def _writing(reading: Reading, times: Times, parts: _Parts, place: str) -> Writing | None:
    subject, text, title, time, id, url, deleted = parts
    if type(subject) is not str or type(id) is not str:
        subject, id = _name(subject, "subject"), _name(id, "id")
    if deleted:
        return reading.deletion(subject, id, place)
    if not (text is None or isinstance(text, str)) or not (title is None or isinstance(title, str)):
        raise Malformed("wrong_type", "the text or the title is not a string")
    url = url if isinstance(url, str) else ""
    return reading.writing(subject, text or "", id, title or "", reading.time(times, time), place, url)


def _name(value: object, role: str) -> str:
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, int) and not isinstance(value, bool):
        return str(value)
    raise Malformed("wrong_type", f"the {role} is neither a string nor a whole number")

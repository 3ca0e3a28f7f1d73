"""JSON, a record a line or as one document. Our own records and Reddit's are decoded straight to their parts."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from msgspec import UNSET, DecodeError, Raw, Struct, ValidationError
from msgspec.json import Decoder

from streams.codec import decode_json, explain
from streams.corpus.files import File
from streams.corpus.readers.lines import lines, open_text, utf8
from streams.corpus.readers.reading import Options, Reading
from streams.corpus.readers.records.reader import RecordReader
from streams.corpus.readers.records.shapes import Parts
from streams.errors import Malformed, StreamError
from streams.records import Writing

MAX_DOCUMENT_BYTES = 256 * 2**20
MAX_DOCUMENT_VALUES = 8_000_000
_MOST_MISSES = 16  # records in a row that fit no short cut, after which none is tried


class _Own(Struct, gc=False, forbid_unknown_fields=True):
    subject: str | int
    text: str
    schema: Any = None
    id: Any = None
    title: Any = None
    time: Any = None
    url: Any = None
    deleted: Any = None


class _Reddit(Struct, gc=False):
    """Decoding only these keys passes quickly over the dozens of others."""

    subreddit_id: Any
    created_utc: Any
    author: str | None = None
    id: Any = None
    title: Any = None
    body: Any = UNSET
    selftext: Any = UNSET
    comments: Any = None
    replies: Any = None


_OWN, _REDDIT, _ANY, _ARRAY = Decoder(_Own), Decoder(_Reddit), Decoder(), Decoder(list[Raw])


def read_json_lines(file: File, reading: Reading, live: bool = False) -> Iterator[Writing]:
    def records() -> Iterator[tuple[int, Any]]:
        decode = _Decoding(reading.options, live)
        for number, line in enumerate(lines(file, reading.options.encoding), 1):
            if not line.isspace():
                yield number, decode(line)

    return iter(RecordReader(file, reading, records, "line", live))


def read_json_document(file: File, reading: Reading) -> Iterator[Writing]:
    """An array of records, or one object that is a record or wraps some."""
    with open_text(file, reading.options.encoding) as text:
        data = bytearray()
        while len(data) <= MAX_DOCUMENT_BYTES and (piece := text.read(2**20)):
            data += piece.encode(errors="surrogateescape")
    if len(data) > MAX_DOCUMENT_BYTES or data.count(b",") > MAX_DOCUMENT_VALUES:
        limits = f"{MAX_DOCUMENT_BYTES >> 20} MB or {MAX_DOCUMENT_VALUES:,} values"
        raise StreamError(f"{file.shown} is over the limit of {limits} for one JSON document: use JSON Lines")
    try:
        if not re.match(rb"\s*\[", data):
            whole = _ANY.decode(data)
            return iter(RecordReader(file, reading, lambda: [(1, whole)], ""))
        items = _ARRAY.decode(data)
    except (DecodeError, UnicodeError, RecursionError) as error:
        offset = re.search(r"\(byte (\d+)\)", str(error))
        where = f"{file.shown}, line {data.count(10, 0, int(offset[1])) + 1}" if offset else file.shown
        raise StreamError(f"{where}: {_explain(error, bytes(data))}") from None

    def records() -> Iterator[tuple[int, Any]]:
        decode = _Decoding(reading.options, live=False)
        return enumerate(map(decode, map(bytes, items)), 1)

    return iter(RecordReader(file, reading, records, "record"))


class _Decoding:
    """Turns one file's records into what a `RecordReader` takes. Once a short cut works, no other is tried."""

    def __init__(self, options: Options, live: bool) -> None:
        self._live, self._misses = live, 0
        self._short_cuts: list[Callable[[bytes], Parts | None]] = []
        if not options.chosen:
            self._short_cuts = [_own_parts] if options.label_keys else [_own_parts, _reddit_parts]

    def __call__(self, record: str | bytes) -> Any:
        try:
            value = utf8(record) if isinstance(record, str) else record
            for short_cut in self._short_cuts:
                try:
                    if parts := short_cut(value):
                        self._short_cuts, self._misses = [short_cut], 0
                        return parts
                except ValidationError:
                    pass
            self._misses += 1
            if self._misses == _MOST_MISSES:
                self._short_cuts = []
            # A file's record may be a whole thread, larger and deeper than one on the topic.
            return decode_json(_ANY, value) if self._live else _ANY.decode(value)
        except Malformed as error:
            return error
        except (DecodeError, UnicodeError, RecursionError) as error:
            return _explain(error, value)


def _own_parts(value: bytes) -> Parts:
    record = _OWN.decode(value)
    return record.subject, record.text, record.title, record.time, record.id, record.url, record.deleted is True


def _reddit_parts(value: bytes) -> Parts | None:
    record = _REDDIT.decode(value)
    text = record.body if record.selftext is UNSET else record.body or record.selftext
    if text is UNSET or record.comments or record.replies:
        return None
    return record.author, text, record.title, record.created_utc, record.id, None, False


def _explain(error: DecodeError | UnicodeError | RecursionError, value: bytes) -> Malformed:
    if isinstance(error, RecursionError):
        return Malformed("too_deep", "it is nested over the limit of some hundreds of levels")
    if isinstance(error, UnicodeError) or "UTF-8" in str(error):
        return Malformed("bad_encoding", "the text is not UTF-8: name its encoding, as in --encoding cp1252")
    return explain(error, value)

"""Records to and from the JSON that the topics carry."""

import re
from datetime import UTC, datetime
from typing import TypeVar

from msgspec import DecodeError, Struct, ValidationError
from msgspec.json import Decoder, Encoder

from streams.errors import Malformed
from streams.limits import CLOCK_SLACK, EARLIEST, MAX_RECORD_BYTES, check_depth, check_writing, too_deep, too_large
from streams.records import WRITING_SCHEMA, Alert, Reject, Score, Writing, writing_id

T = TypeVar("T")


class _Received(Struct, gc=False):
    subject: str
    text: str
    id: str | None = None
    title: str | None = None
    time: datetime | None = None


class _Sent(Struct, gc=False, omit_defaults=True):
    schema: int
    subject: str
    text: str
    id: str
    title: str = ""
    time: datetime | None = None


_ENCODER = Encoder()
_WRITINGS = Decoder(_Received)
_ALERTS = Decoder(Alert)
_HALF_PAIR = re.compile(rb"\\ud[89ab]..(?!\\u)", re.IGNORECASE)
_NOT_A_NUMBER = re.compile(rb'": ?(NaN|-?Infinity)')
_EARLIEST_MS = EARLIEST.timestamp() * 1000


def encode(record: Writing | Alert | Reject | Score) -> bytes:
    if isinstance(record, Writing):
        return _ENCODER.encode(_Sent(WRITING_SCHEMA, record.subject, record.text, record.id, record.title, record.time))
    return _ENCODER.encode(record)


def decode_writing(value: bytes | None, place: str, timestamp_ms: int) -> Writing:
    """A topic record as a writing with an id and a time. Raises `Malformed`, and nothing else, whatever the bytes."""
    record = decode_json(_WRITINGS, value)
    time = record.time
    if time is not None and time.tzinfo is None:
        time = time.replace(tzinfo=UTC)
    # Judged by its arrival and not by the clock, a record is rejected again when the topic is reread.
    arrived = arrival(timestamp_ms)
    check_writing(record.subject, record.id or "", time, arrived + CLOCK_SLACK)
    title = record.title or ""
    id = record.id or writing_id(record.subject, title, record.text, time, place)
    return Writing(record.subject, record.text, id, title, time.astimezone(UTC) if time else arrived, place)


def decode_alert(value: bytes | None) -> Alert:
    return decode_json(_ALERTS, value)


def arrival(timestamp_ms: int) -> datetime:
    """A record's broker timestamp, or the present where its producer was allowed to set an absurd one."""
    now = datetime.now(UTC)
    if _EARLIEST_MS <= timestamp_ms <= (now + CLOCK_SLACK).timestamp() * 1000:
        return datetime.fromtimestamp(timestamp_ms / 1000, UTC)
    return now


def decode_json(decoder: Decoder[T], value: bytes | None) -> T:
    """One JSON record within the limits."""
    if not value:
        raise Malformed("empty", "the record has no value")
    if len(value) > MAX_RECORD_BYTES:
        raise too_large()
    try:
        record = decoder.decode(value)
    except (DecodeError, UnicodeError, RecursionError) as error:
        raise explain(error, value) from None
    check_depth(value)
    return record


def explain(error: DecodeError | UnicodeError | RecursionError, value: bytes) -> Malformed:
    """msgspec's messages name only types, our own fields and byte offsets, so they are safe to pass on."""
    if isinstance(error, RecursionError):
        return too_deep()
    detail = str(error)
    if isinstance(error, UnicodeError) or "UTF-8" in detail:
        return Malformed("bad_encoding", "the record is not valid UTF-8")
    if not isinstance(error, ValidationError):
        if "surrogate" in detail or _HALF_PAIR.search(value):
            return Malformed("bad_encoding", "the record holds half of a surrogate pair")
        hint = "; JSON has no NaN or Infinity" if _NOT_A_NUMBER.search(value) else ""
        return Malformed("bad_json", detail + hint)
    if "missing required field" in detail:
        return Malformed("missing_field", detail)
    return Malformed("bad_time" if "$.time" in detail and not detail.startswith("Expected") else "wrong_type", detail)

"""Records to and from the JSON that the topics carry."""

import re
from datetime import UTC, datetime
from functools import lru_cache
from time import time as unix_now
from typing import Any, Literal, TypeVar

from msgspec import DecodeError, Raw, Struct, ValidationError
from msgspec.json import Decoder, Encoder

from streams.errors import Malformed
from streams.limits import CLOCK_SLACK, EARLIEST, MAX_RECORD_BYTES, check_depth, check_writing, too_deep, too_large
from streams.records import WRITING_SCHEMA, Alert, Reject, Score, Writing, writing_id
from streams.times import Times

T = TypeVar("T")


class _Received(Struct, gc=False):
    subject: str | int
    text: str | None = None
    id: str | int | None = None
    title: str | None = None
    time: Raw = Raw()  # read apart from the rest, so that a bad time does not reject the writing
    url: Any = None
    deleted: bool | Literal[0, 1] | None = None


class _Sent(Struct, gc=False, omit_defaults=True):
    schema: int
    subject: str
    text: str
    id: str
    title: str = ""
    time: datetime | None = None
    url: str = ""
    deleted: bool = False


_ENCODER = Encoder()
_WRITINGS = Decoder(_Received)
_ALERTS = Decoder(Alert)
_RFC_3339, _ANY = Decoder(datetime | None), Decoder()
_HALF_PAIR = re.compile(rb"\\ud[89ab]..(?!\\u)", re.IGNORECASE)
_NOT_A_NUMBER = re.compile(rb'": ?(NaN|-?Infinity)')
# Confluent's and Apicurio's zero byte and schema id, which JSON in UTF-32 resembles; or AWS Glue's header.
_REGISTRY_FRAMING = re.compile(rb"\x00\x00(?!\x00[{\[\s]\x00\x00\x00|\xfe\xff)...|\x03[\x00\x05].{16}", re.DOTALL)
_EARLIEST_MS, _SLACK_MS = EARLIEST.timestamp() * 1000, CLOCK_SLACK.total_seconds() * 1000


def encode(record: Writing | Alert | Reject | Score) -> bytes:
    if isinstance(record, Writing):
        fields = (record.subject, record.text, record.id, record.title, record.time, record.url, record.deleted)
        return _ENCODER.encode(_Sent(WRITING_SCHEMA, *fields))
    return _ENCODER.encode(record)


def decode_writing(value: bytes | None, place: str, timestamp_ms: int) -> Writing:
    """A topic record as a writing with an id and a time. Raises `Malformed`, and nothing else, whatever the bytes.

    The broker's `timestamp_ms` stands in for a time that is missing, unreadable or from a wrong clock.
    """
    record = decode_json(_WRITINGS, value)
    subject, id = str(record.subject), "" if record.id is None else str(record.id)
    check_writing(subject, id)
    if record.deleted and not id:
        raise Malformed("missing_field", "a deletion needs the `id` of the deleted writing")
    if record.text is None and record.title is None and not record.deleted:
        raise Malformed("missing_field", "the record has neither `text` nor `title`")
    # Judged by its arrival and not by the clock, a record gets the same time again when the topic is reread.
    arrived = arrival(timestamp_ms)
    time = _plausible_time(record.time, arrived + CLOCK_SLACK)
    text, title = record.text or "", record.title or ""
    id = id or writing_id(subject, title, text, time, place)
    url = record.url if isinstance(record.url, str) else ""
    return Writing(subject, text, id, title, time or arrived, place, url, bool(record.deleted))


def _plausible_time(value: Raw, latest: datetime) -> datetime | None:
    """In UTC, from any spelling that a file may use."""
    if not value:
        return None
    try:
        try:
            time = _RFC_3339.decode(value)
        except ValidationError:
            time = Times(None).parse(_ANY.decode(value))
    except (Malformed, ValueError):
        return None
    if time is not None and time.tzinfo is None:
        time = time.replace(tzinfo=UTC)
    return time.astimezone(UTC) if time and EARLIEST <= time <= latest else None


def decode_alert(value: bytes | None) -> Alert:
    return decode_json(_ALERTS, value)


def arrival(timestamp_ms: int) -> datetime:
    """A record's broker timestamp, or the present where its producer was allowed to set an absurd one."""
    if _EARLIEST_MS <= timestamp_ms <= unix_now() * 1000 + _SLACK_MS:
        return _from_milliseconds(timestamp_ms)
    return datetime.now(UTC)


@lru_cache(64)  # The broker gives one stamp to all the records that a producer sent together.
def _from_milliseconds(timestamp_ms: int) -> datetime:
    return datetime.fromtimestamp(timestamp_ms / 1000, UTC)


def decode_json(decoder: Decoder[T], value: bytes | None) -> T:
    """One JSON record within the limits."""
    if not value:
        raise Malformed("empty", "the record has no value")
    if len(value) > MAX_RECORD_BYTES:
        raise too_large()
    try:
        record = decoder.decode(value)
    except (DecodeError, UnicodeError, RecursionError) as error:
        if _REGISTRY_FRAMING.match(value):
            detail = "the record is in Schema Registry framing: send plain JSON, with a string or bytes serialiser"
            raise Malformed("schema_registry", detail) from None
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
    return Malformed("wrong_type", detail)

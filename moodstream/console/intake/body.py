"""A request's body as writings: one, a list, or JSON Lines."""

import time
from codecs import BOM_UTF8
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

from msgspec import DecodeError, Raw, Struct, json
from msgspec.structs import replace

from moodstream.console.intake.limits import MAX_WRITINGS
from streams.codec import decode_json, decode_writing, encode, explain
from streams.corpus.readers.mapping import own_record
from streams.corpus.readers.reading import subject_name
from streams.errors import Malformed
from streams.limits import MAX_RECORD_BYTES, too_large
from streams.records import Writing

_LIST, _ONE, _OBJECT = json.Decoder(list[Raw]), json.Decoder(Raw), json.Decoder(dict[str, Any])


class BadWriting(Struct, frozen=True):
    """`position` counts from 1: the item in a list, or the line in JSON Lines."""

    position: int
    reason: str
    detail: str


@dataclass
class Body:
    writings: list[Writing] = field(default_factory=list)
    errors: list[BadWriting] = field(default_factory=list)
    bots: int = 0


def read_body(data: bytes, columns: Mapping[str, str]) -> Body:
    """Raises `Malformed` for a body that cannot be split into writings, or has too many."""
    records = _split(data.removeprefix(BOM_UTF8))
    if len(records) > MAX_WRITINGS:
        raise Malformed("too_large", f"the request is over the limit of {MAX_WRITINGS:,} writings")
    # The place makes the id of a writing with neither id nor time, so that equal messages count as two.
    body, request, now_ms = Body(), uuid4().hex, int(time.time() * 1000)
    for position, record in records:
        try:
            own = own_record(decode_json(_OBJECT, bytes(record)), columns)
            if own is None:
                body.bots += 1
                continue
            writing = decode_writing(json.encode(own), f"{request}:{position}", now_ms)
            if len(encode(writing)) > MAX_RECORD_BYTES:
                raise too_large()
            body.writings.append(replace(writing, subject=subject_name(writing.subject)))
        except Malformed as error:
            body.errors.append(BadWriting(position, error.reason, str(error)))
    return body


def _split(data: bytes) -> list[tuple[int, Any]]:
    if not data.strip():
        raise Malformed("empty", "the request has no body")
    is_list = data.lstrip().startswith(b"[")
    try:
        return list(enumerate(_LIST.decode(data)[: MAX_WRITINGS + 1] if is_list else [_ONE.decode(data)], 1))
    except (DecodeError, UnicodeError, RecursionError) as error:
        lines = [(number, line) for number, line in enumerate(data.split(b"\n"), 1) if line.strip()]
        # An object laid out over several lines is not JSON Lines.
        if is_list or lines[0][1].strip() == b"{":
            raise explain(error, data) from None
        return lines

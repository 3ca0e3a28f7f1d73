"""What Redis holds about one subject: a single hash, so that expiry and erasure take all of it at once.

    rv        the revision, which changes with every write
    hd        the head: the format version of the whole hash, the detector's state and the newest moods
    er        the time of the last erasure
    i0 … i_   hashes of the writings' ids, in 64 buckets
    s0 … sv   the series, in a ring of 32 chunks
    a0 … aj   the last 20 alerts, in a ring

A writing reads and writes the head and one bucket, so it costs the same however long the history is.
"""

import string
import struct
from collections.abc import Mapping
from datetime import UTC, datetime
from hashlib import blake2b
from typing import TypeVar

from msgspec import DecodeError, Struct, msgpack
from xxhash import xxh3_64_digest

from agents.errors import WorkerError
from streams.codec import decode_alert
from streams.kafka.control import Erasure
from streams.records import Alert

T = TypeVar("T")

FORMAT = 1
REVISION, HEAD, ERASED = b"rv", b"hd", b"er"
_DIGITS = f"{string.digits}{string.ascii_letters}-_".encode()
_BUCKETS, _CHUNKS, _ALERTS = (
    [bytes((kind, digit)) for digit in _DIGITS[:count]] for kind, count in zip(b"isa", (64, 32, 20), strict=True)
)
_ID = struct.Struct("<8sI")  # An id's hash, and its writing's time in seconds.
# A bucket gets 62 of the last 4,000 ids on average, and over 116 of them less than once in a billion.
_BUCKET_BYTES = 116 * _ID.size
_CHUNK_WRITINGS = 32


class Chunk(Struct, array_like=True, gc=False):
    """Consecutive writings under one model. A row is a uint32 time in seconds and a float32 mood per condition."""

    first_seen: int
    model: str
    conditions: tuple[str, ...]
    rows: bytes = b""


class Head(Struct, array_like=True, gc=False):
    format: int = FORMAT
    state: bytes = b""
    arrived_ms: int = 0
    erasure: Erasure | None = None
    tail: Chunk | None = None
    chunks: int = 0
    alerts: int = 0


class Point(Struct, frozen=True):
    """A subject's moods just after one writing."""

    writings_seen: int
    time: datetime
    model: str
    moods: dict[str, float]


_HEADS = msgpack.Decoder(Head)
encode = msgpack.Encoder().encode


def digest(subject: str) -> str:
    """Stands for the subject in Redis keys and erasures."""
    return blake2b(subject.encode(), digest_size=16).hexdigest()


def id_hash(writing_id: str) -> bytes:
    return xxh3_64_digest(writing_id.encode())


def bucket_of(hashed_id: bytes) -> bytes:
    return _BUCKETS[hashed_id[0] % len(_BUCKETS)]


def decode(decoder: msgpack.Decoder[T], head: bytes) -> T:
    """Every head is a MessagePack array that starts with its format version."""
    if head[1:2] != b"\x01":
        raise WorkerError("Redis holds state from a later release of moodstream, or from another program")
    try:
        return decoder.decode(head)
    except DecodeError:
        raise WorkerError("Redis holds damaged state: restore it, or empty it so that the workers rebuild") from None


def read_head(stored: bytes | None) -> Head:
    return Head() if stored is None else decode(_HEADS, stored)


class History:
    """One subject during one batch. `changes` gathers the fields to write back."""

    __slots__ = ("buckets", "changes", "head", "replaces", "revision")

    def __init__(self, fields: dict[bytes, bytes | None], erasure: Erasure | None) -> None:
        self.revision = fields[REVISION]
        self.head = read_head(fields[HEAD])
        self.buckets = fields
        self.changes: dict[bytes, bytes] = {}
        self.replaces = False
        if erasure and (self.head.erasure is None or self.head.erasure.time_ms < erasure.time_ms):
            self.head, self.buckets, self.replaces = Head(erasure=erasure), {}, True

    def admit(self, hashed_id: bytes, seconds: int) -> str | None:
        """Note a writing's id, or else say why the writing must be skipped."""
        name = bucket_of(hashed_id)
        bucket = self.changes.get(name) or self.buckets.get(name) or b""
        if hashed_id in bucket:
            return "repeat"
        if len(bucket) >= _BUCKET_BYTES:
            if all(seconds < kept for _, kept in _ID.iter_unpack(bucket)):
                return "too_old"
            bucket = bucket[_ID.size :]
        self.changes[name] = bucket + _ID.pack(hashed_id, seconds)
        return None

    def extend(self, seen: int, model: str, conditions: tuple[str, ...], row: bytes) -> None:
        head, tail = self.head, self.head.tail
        if tail and (
            len(tail.rows) >= _CHUNK_WRITINGS * len(row) or (tail.model, tail.conditions) != (model, conditions)
        ):
            self.changes[_CHUNKS[head.chunks % len(_CHUNKS)]] = encode(tail)
            head.chunks += 1
            tail = None
        if tail is None:
            head.tail = Chunk(seen, model, conditions, row)
        else:
            tail.rows += row

    def note_alert(self, alert: bytes) -> None:
        self.changes[_ALERTS[self.head.alerts % len(_ALERTS)]] = alert
        self.head.alerts += 1

    def close(self, state: bytes) -> dict[bytes, bytes]:
        self.head.state = state
        self.changes[HEAD] = encode(self.head)
        if self.replaces and self.head.erasure:
            self.changes[ERASED] = b"%d" % self.head.erasure.time_ms
        return self.changes


def read_series(fields: Mapping[bytes, bytes]) -> list[Point]:
    chunks = [msgpack.decode(fields[name], type=Chunk) for name in _CHUNKS if name in fields]
    if tail := read_head(fields.get(HEAD)).tail:
        chunks.append(tail)
    return [
        Point(seen, datetime.fromtimestamp(seconds, UTC), chunk.model, dict(zip(chunk.conditions, moods, strict=True)))
        for chunk in sorted(chunks, key=lambda chunk: chunk.first_seen)
        for seen, (seconds, *moods) in enumerate(
            struct.iter_unpack(f"<I{len(chunk.conditions)}f", chunk.rows), chunk.first_seen
        )
    ]


def read_alerts(fields: Mapping[bytes, bytes]) -> list[Alert]:
    alerts = (decode_alert(fields[name]) for name in _ALERTS if name in fields)
    return sorted(alerts, key=lambda alert: (alert.writings_seen, alert.condition))

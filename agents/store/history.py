"""What Redis holds about one subject: a single hash, so that expiry and erasure take all of it at once.

    rv        the revision
    hd        the head: the format, the detector's state and the newest moods
    er        the time of the last erasure
    ea        the fingerprints of its first 256 writings
    f0 … f_   those of later ones, in 64 buckets
    s0 … sv   its series
    a0 … aj   its last 20 alerts, compressed, in a ring
    i0 … i_   only from format 1: see `format_1.py`

A writing reads the head, `ea` and one bucket, so it costs the same however long the history is. Redis spends about 60
bytes on each field, so buckets from the start would be half of an ordinary subject's memory.
"""

from msgspec import Struct, msgpack
from xxhash import xxh3_64_digest

from agents.detection.packing import pack, unpack
from agents.detection.state import State
from agents.store.compression import compress, decompress
from agents.store.hashes import FORMAT, HEAD, REVISION, Fields, Write, decode_head, encode, numbered_fields, subject_key
from agents.store.series import CHUNK_FIELDS, CHUNK_WRITINGS, Chunk, Point, read_series
from streams.codec import decode_alert
from streams.kafka.control import Erasure
from streams.records import Alert

ERASED = b"er"
EARLIEST = b"ea"
ALERT_FIELDS = numbered_fields("a", 20)
_BUCKET_FIELDS = numbered_fields("f", 64)
_FINGERPRINT_BYTES = 8
_EARLIEST_BYTES = 256 * _FINGERPRINT_BYTES
# A bucket gets 94 of the last 6,000 fingerprints on average, and over 174 of them less than once in a billion.
_BUCKET_BYTES = 174 * _FINGERPRINT_BYTES


class SubjectHead(Struct, array_like=True, gc=False):
    format: int = FORMAT
    state: bytes = b""
    arrived_ms: int = 0  # when its latest writing reached Kafka
    erasure: Erasure | None = None
    newest_chunk: Chunk | None = None
    chunks: int = 0  # how many have gone into the ring
    alerts: int = 0  # the same
    began_in_format_1: bool = False  # keep it last: `format_1.may_have_ids` looks at a head's last byte


_HEADS = msgpack.Decoder(SubjectHead)


def bucket_of(fingerprint: bytes) -> bytes:
    """The field that must be loaded, beside `EARLIEST`, to remember this fingerprint or to look for it."""
    return _BUCKET_FIELDS[fingerprint[0] % len(_BUCKET_FIELDS)]


def deletion_mark(writing_id: str) -> bytes:
    """Kept among the fingerprints once the platform has deleted that writing, so that its words are not shown."""
    return xxh3_64_digest(writing_id.encode(), seed=1)


class History:
    """One subject's loaded `fields`, and the changes to write back. An `erasure` newer than its last one empties it."""

    __slots__ = ("_changes", "_replaces", "_revision", "fields", "head")

    def __init__(self, fields: Fields, erasure: Erasure | None = None) -> None:
        self._revision, stored = fields.get(REVISION), fields.get(HEAD)
        self.head = head = SubjectHead() if stored is None else decode_head(_HEADS, stored)
        self.fields = fields
        self._changes: dict[bytes, bytes] = {}
        self._replaces = False
        if erasure and head.erasure and head.erasure.time_ms == erasure.time_ms:
            head.erasure = erasure  # The control topic's copy may have gained the topic's id.
        if erasure and (head.erasure is None or head.erasure.time_ms < erasure.time_ms):
            self.head, self.fields, self._replaces = SubjectHead(erasure=erasure), {}, True
        elif head.format == 1:
            head.began_in_format_1 = bool(head.state)

    def state(self) -> State | None:
        """None for a subject with no writing yet."""
        return unpack(self.head.state, self.alerts() if self.head.format == 1 else ()) if self.head.state else None

    def series(self) -> list[Point]:
        return read_series(self.fields, self.head.newest_chunk)

    def alerts(self) -> list[Alert]:
        alerts = (decode_alert(decompress(stored)) for name in ALERT_FIELDS if (stored := self.fields.get(name)))
        return sorted(alerts, key=lambda alert: (alert.writings_seen, alert.condition))

    def is_deleted(self, writing_id: str) -> bool:
        mark = deletion_mark(writing_id)
        return any(mark in (self.fields.get(name) or b"") for name in (EARLIEST, bucket_of(mark)))

    def add_fingerprint(self, fingerprint: bytes) -> bool:
        """Whether the fingerprint is new. A full bucket forgets its oldest."""
        earliest = self._changes.get(EARLIEST) or self.fields.get(EARLIEST) or b""
        if fingerprint in earliest:
            return False
        if len(earliest) < _EARLIEST_BYTES:
            self._changes[EARLIEST] = earliest + fingerprint
            return True
        name = bucket_of(fingerprint)
        bucket = self._changes.get(name) or self.fields.get(name) or b""
        if fingerprint in bucket:
            return False
        self._changes[name] = (bucket + fingerprint)[-_BUCKET_BYTES:]
        return True

    def may_have_forgotten(self, fingerprint: bytes, arrived_ms: int) -> bool:
        """Whether later writings have filled the bucket in which this one's fingerprint would be."""
        return (
            arrived_ms < self.head.arrived_ms and len(self.fields.get(bucket_of(fingerprint)) or b"") >= _BUCKET_BYTES
        )

    def add_to_series(self, seen: int, model: str, conditions: tuple[str, ...], row: bytes) -> None:
        head, chunk = self.head, self.head.newest_chunk
        if (
            chunk
            and len(chunk.rows) < CHUNK_WRITINGS * len(row)
            and (chunk.model, chunk.conditions) == (model, conditions)
        ):
            chunk.rows += row
            return
        if chunk:
            self._changes[CHUNK_FIELDS[head.chunks % len(CHUNK_FIELDS)]] = compress(encode(chunk))
            head.chunks += 1
        head.newest_chunk = Chunk(seen, model, conditions, row)

    def add_alert(self, alert: bytes) -> None:
        self._changes[ALERT_FIELDS[self.head.alerts % len(ALERT_FIELDS)]] = compress(alert)
        self.head.alerts += 1

    def write(self, digest: str, state: State | None, expires_ms: int = 0) -> Write:
        """All the changes, with the subject's new `state`, in the present format."""
        head = self.head
        head.format, head.state = FORMAT, pack(state) if state else b""
        self._changes[HEAD] = encode(head)
        if self._replaces and head.erasure:
            self._changes[ERASED] = b"%d" % head.erasure.time_ms
        return Write(subject_key(digest), self._revision, self._changes, expires_ms, self._replaces)

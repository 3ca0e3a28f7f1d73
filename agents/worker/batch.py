"""The event that the agents pass on: one fetch's records, decoded."""

import asyncio
import string
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TypeVar

from aiokafka import ConsumerRecord
from msgspec import Struct

from agents.detection.detector import Detector
from model_store.encoding import Encoding
from model_store.tokens import MAX_TOKENS
from streams.codec import arrival, decode_writing
from streams.errors import Malformed
from streams.kafka.control import subject_digest
from streams.records import Reject, Writing, fingerprint

T = TypeVar("T")

_LOG_APPEND_TIME = 1  # Kafka's timestamp type for the broker's own clock
_LETTERS = string.ascii_letters.encode()
_digest = lru_cache(4096)(subject_digest)


class Arrival(Struct, gc=False):
    """A valid record: a writing, or the notice of a deletion. The scoring agent fills in its `encoding`."""

    partition: int
    offset: int
    tokens: int  # an estimate, which bounds batches
    arrived_ms: int
    writing: Writing
    digest: str  # of its subject
    fingerprint: bytes
    encoding: Encoding = Encoding()


class Rejected(Struct, frozen=True):
    """A record that goes to the rejects topic."""

    partition: int
    offset: int
    tokens: int
    reject: Reject
    digest: str = ""  # of its subject, if it was a valid writing


@dataclass
class Batch:
    """Every record in a span of offsets of each assigned partition. Transactions and compaction leave gaps.

    Nothing here depends on Redis, so after a conflict a batch is planned again without being encoded again.
    """

    spans: dict[int, range]
    detector: Detector
    arrivals: list[Arrival] = field(default_factory=list)
    deletions: list[Arrival] = field(default_factory=list)
    rejected: list[Rejected] = field(default_factory=list)
    lost: dict[int, int] = field(default_factory=dict)  # how many offsets of each span Kafka had deleted unread
    seek_count: int = 0  # how many times the fetcher had gone to Redis's positions
    records: int = 0
    tokens: int = 0
    tokens_by_partition: Counter[int] = field(default_factory=Counter)
    seconds: float = 0  # of its slowest `work_in_thread`, which sizes the next batch

    def add(self, record: Arrival | Rejected) -> None:
        self.records += 1
        self.tokens += record.tokens
        if isinstance(record, Rejected):
            self.rejected.append(record)
        else:
            (self.deletions if record.writing.deleted else self.arrivals).append(record)

    async def work_in_thread(self, work: Callable[[], T]) -> T:
        """Off the event loop, which carries the heartbeats, the commits and the other batch."""
        started = time.monotonic()
        result = await asyncio.to_thread(work)
        self.seconds = max(self.seconds, time.monotonic() - started)
        return result

    def reject_unscorable(self, one: Arrival, cause: str) -> None:
        self.arrivals.remove(one)
        reject = Reject(place=one.writing.place, time=arrival(one.arrived_ms), reason="unscorable", detail=cause)
        self.rejected.append(Rejected(one.partition, one.offset, one.tokens, reject, one.digest))


def decode(record: ConsumerRecord, read_before: int, expiry_ms: int) -> Arrival | Rejected:
    """`read_before` is the offset up to which the group has read this partition already."""
    partition, offset, arrived_ms = record.partition, record.offset, record.timestamp
    place = f"{record.topic}:{partition}:{offset}"
    if record.timestamp_type != _LOG_APPEND_TIME:
        # The producer set this stamp, and a backfill may give it the writing's own old date. A record that is new to
        # the group has only just arrived, whatever it claims, and must not be skipped as expired.
        now_ms = int(time.time() * 1000)
        earliest_ms = 0 if offset < read_before else now_ms - expiry_ms
        arrived_ms = arrived_ms if earliest_ms < arrived_ms < now_ms else now_ms
    try:
        writing = decode_writing(record.value, place, record.timestamp)
    except Malformed as error:
        reject = Reject(place=place, time=arrival(arrived_ms), reason=error.reason, detail=str(error))
        return Rejected(partition, offset, min(len(record.value or b"") // 4, MAX_TOKENS), reject)
    digest = _digest(writing.subject)
    return Arrival(partition, offset, estimate_tokens(writing), arrived_ms, writing, digest, fingerprint(writing))


def estimate_tokens(writing: Writing) -> int:
    """Prose has a token for every four bytes. Dots, digits and other scripts can have one for each."""
    data = (writing.title + writing.text).encode()
    return min(max(len(data) // 4, len(data.translate(None, _LETTERS))), MAX_TOKENS)

"""A fetch, decoded and encoded: everything that can be worked out without Redis, and so survives a conflict."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from aiokafka import ConsumerRecord
from msgspec import Struct

from agents.detection.detector import Detector
from agents.store.history import bucket_of, digest, id_hash
from agents.worker import splitting
from agents.worker.fetching import Fetch
from model_store.encoding import Encoding
from streams.codec import arrival, decode_writing
from streams.errors import Malformed
from streams.records import Reject, Writing

_BROKERS_TIME = 1  # LogAppendTime


class Arrival(Struct, gc=False):
    partition: int
    offset: int
    arrived_ms: int
    writing: Writing
    seconds: int
    digest: str
    hashed_id: bytes
    encoding: Encoding = Encoding()


class Refusal(Struct, frozen=True):
    partition: int
    offset: int
    reject: Reject


@dataclass
class Batch:
    fetch: Fetch
    detector: Detector
    arrivals: list[Arrival] = field(default_factory=list)
    refusals: list[Refusal] = field(default_factory=list)
    seconds: float = 0  # of its slowest step

    def fields(self) -> dict[str, list[bytes]]:
        """By digest, the buckets of ids that these writings fall in."""
        buckets: dict[str, list[bytes]] = {}
        for one in self.arrivals:
            named, bucket = buckets.setdefault(one.digest, []), bucket_of(one.hashed_id)
            if bucket not in named:
                named.append(bucket)
        return buckets

    def encode(self) -> None:
        def work(part: Sequence[Arrival]) -> None:
            encodings = self.detector.encode([one.writing for one in part])
            for one, encoding in zip(part, encodings, strict=True):
                one.encoding = encoding

        self.refuse(splitting.attempt(work, self.arrivals, self.detector))

    def refuse(self, failures: Sequence[tuple[Arrival, str]]) -> None:
        for one, cause in failures:
            self.arrivals.remove(one)
            reject = Reject(place=one.writing.place, time=arrival(one.arrived_ms), reason="unscorable", detail=cause)
            self.refusals.append(Refusal(one.partition, one.offset, reject))


def decode(fetch: Fetch, detector: Detector, expiry_ms: int) -> Batch:
    batch = Batch(fetch, detector)
    now_ms = int(time.time() * 1000)
    for record in fetch.records:
        partition, offset = record.partition, record.offset
        place = f"{record.topic}:{partition}:{offset}"
        stamp = (
            record.timestamp if record.timestamp_type == _BROKERS_TIME else _claimed(record, fetch, expiry_ms, now_ms)
        )
        try:
            writing = decode_writing(record.value, place, record.timestamp)
        except Malformed as error:
            reject = Reject(place=place, time=arrival(stamp), reason=error.reason, detail=str(error))
            batch.refusals.append(Refusal(partition, offset, reject))
        else:
            assert writing.time is not None
            seconds, hashed_id = int(writing.time.timestamp()), id_hash(writing.id)
            batch.arrivals.append(
                Arrival(partition, offset, stamp, writing, seconds, digest(writing.subject), hashed_id)
            )
    return batch


def _claimed(record: ConsumerRecord, fetch: Fetch, expiry_ms: int, now_ms: int) -> int:
    """When a record arrived, on a topic that keeps its producers' timestamps.

    One that is new to the group has not expired, whatever it claims: a backfill may carry its writings' own dates.
    """
    earliest = 0 if record.offset < fetch.read_before[record.partition] else now_ms - expiry_ms
    return int(record.timestamp) if earliest < record.timestamp < now_ms else now_ms

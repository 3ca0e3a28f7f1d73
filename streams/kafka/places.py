"""Reading the writings topic by place, over a connection that stays open because a reviewer is waiting."""

import weakref
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from threading import Lock
from typing import Any, NamedTuple, Self

from kafka import KafkaConsumer, TopicPartition
from kafka.errors import KafkaError, OffsetOutOfRangeError
from kafka.protocol.consumer import IsolationLevel

from streams.codec import decode_writing
from streams.errors import Malformed, StreamError
from streams.kafka import clients
from streams.kafka.connection import Kafka
from streams.kafka.offsets import ends
from streams.records import Writing

_PATIENCE_SECONDS = 3


class At(NamedTuple):
    """A place in the writings topic."""

    partition: int
    offset: int


def parse_place(place: str, topic: str) -> At | None:
    """None for a place in another topic, or in a corpus."""
    name, *numbers = place.rsplit(":", 2)
    if name == topic and len(numbers) == 2 and all(n.isascii() and n.isdecimal() and len(n) < 19 for n in numbers):
        return At(*map(int, numbers))
    return None


def writing_in(record: Any) -> Writing | None:
    """None for a record that the workers reject."""
    with suppress(Malformed):
        return decode_writing(record.value, f"{record.topic}:{record.partition}:{record.offset}", record.timestamp)
    return None


class Snapshot:
    """The topic as it stood at one moment: `ends` has each partition's next offset."""

    def __init__(self, consumer: KafkaConsumer, topic: str) -> None:
        self.topic, self._consumer = topic, consumer
        clients.partitions(consumer, topic)  # It says soon if the topic is missing.
        committed = ends(consumer, topic, IsolationLevel.READ_COMMITTED)
        self.ends: dict[int, int] = {partition.partition: end for partition, end in committed.items()}

    def read(self, places: Iterable[At]) -> dict[At, Writing]:
        """What Kafka no longer holds is left out."""
        found = {}
        for at in sorted(set(places)):
            if at.offset < self.ends.get(at.partition, 0):
                with suppress(OffsetOutOfRangeError):
                    for record in self._records(at.partition, at.offset, at.offset + 1):
                        if writing := writing_in(record):
                            found[at] = writing
        return found

    def since(self, starts: Mapping[int, int]) -> Iterator[Any]:
        """The records of every partition, from its offset in `starts` to its end. It raises if some are gone."""
        for partition, end in self.ends.items():
            yield from self._records(partition, starts.get(partition, 0), end)

    def _records(self, number: int, start: int, end: int) -> Iterator[Any]:
        if start >= end:
            return
        consumer, partition = self._consumer, TopicPartition(self.topic, number)
        if consumer.assignment() != {partition}:
            consumer.assign([partition])
        consumer.seek(partition, start)
        yield from clients.read_to(consumer, partition, end, _PATIENCE_SECONDS)


class PlaceReader:
    """Threads may share one. It connects when first used, and again after a failure."""

    def __init__(self, kafka: Kafka) -> None:
        self.kafka = kafka
        self._lock, self._open = Lock(), ExitStack()
        self._consumer: KafkaConsumer | None = None
        # A client that is still open when Python has stopped its threads would keep the process from ever ending.
        weakref.finalize(self, self._open.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def snapshot(self) -> Iterator[Snapshot]:
        """Raises `StreamError` within seconds if no broker answers. It waits for a partition's new leader."""
        if not self._lock.acquire(timeout=2 * _PATIENCE_SECONDS):
            raise StreamError(f"Kafka at {self.kafka.brokers} is slow to answer")
        try:
            if self._consumer is None:
                # A fetch returns at least one whole batch, whatever these say, and seldom is more than that wanted.
                small = {"fetch_max_wait_ms": 0, "max_partition_fetch_bytes": 2**14, "auto_offset_reset": "none"}
                opening = clients.consumer(self.kafka, isolation_level="read_committed", **small)
                self._consumer = self._open.enter_context(opening)
            yield Snapshot(self._consumer, self.kafka.topic("writings"))
        except KafkaError as error:
            self.close()
            raise StreamError(f"Kafka at {self.kafka.brokers} failed: {type(error).__name__}") from None
        finally:
            self._lock.release()

    def close(self) -> None:
        self._consumer = None
        self._open.close()

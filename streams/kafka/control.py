"""The control topic: what must outlive Redis and bind every worker. It is compacted, so a key's last value stands."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from hashlib import blake2b

from kafka import KafkaConsumer, TopicPartition
from msgspec import DecodeError, Struct, json

from streams.errors import StreamError
from streams.kafka import clients
from streams.kafka.connection import Kafka
from streams.kafka.topics import ensure_topics

CONTROL_SCHEMA = 1
_PATIENCE_SECONDS = 5


class Promotion(Struct, frozen=True, tag="promotion"):
    checksum: str
    schema: int = CONTROL_SCHEMA


class Erasure(Struct, frozen=True, tag="erasure"):
    """The subject with this digest is forgotten up to `ends`, the topic's end in each partition at `time_ms`.

    The cut-off is in offsets and not in time, so that no one's clock decides what is erased.
    """

    digest: str
    time_ms: int
    topic: str
    ends: tuple[int, ...]
    schema: int = CONTROL_SCHEMA

    def covers(self, topic: str, partition: int, offset: int) -> bool:
        return topic == self.topic and partition < len(self.ends) and offset < self.ends[partition]


@dataclass(frozen=True)
class Control:
    promoted: str | None = None
    erasures: Mapping[str, Erasure] = field(default_factory=dict)


_RECORDS: json.Decoder[Promotion | Erasure] = json.Decoder(Promotion | Erasure)


def subject_digest(subject: str) -> str:
    """Stands for the subject in erasures and in Redis keys."""
    return blake2b(subject.encode(), digest_size=16).hexdigest()


def promote(kafka: Kafka, checksum: str) -> None:
    """Bind every worker, running or yet to start, to the bundle with this checksum."""
    announce(kafka, Promotion(checksum))


def announce(kafka: Kafka, record: Promotion | Erasure) -> None:
    ensure_topics(kafka, only="control")
    key = "model" if isinstance(record, Promotion) else f"erasure:{record.digest}"
    with clients.producer(kafka) as producer:
        sent = producer.send(kafka.topic("control"), json.encode(record), key.encode(), partition=0)
        sent.get(timeout=30)


class ControlReader:
    def __init__(self, consumer: KafkaConsumer, topic: str) -> None:
        self._consumer = consumer
        self._partition = TopicPartition(topic, 0)
        self._records: dict[bytes, Promotion | Erasure] = {}
        self._control: Control | None = None
        consumer.assign([self._partition])

    def read(self) -> Control:
        """Everything up to the topic's present end. The same object comes back until something changes."""
        consumer, partition = self._consumer, self._partition
        end = consumer.end_offsets([partition], _PATIENCE_SECONDS * 1000)[partition]
        if (consumer.position(partition, _PATIENCE_SECONDS * 1000) or 0) > end:
            consumer.seek_to_beginning(partition)  # The topic was created again. What was read of it still binds.
        for record in clients.read_to(consumer, partition, end, _PATIENCE_SECONDS):
            self._take(record.key, record.value, record.offset)
            self._control = None
        if self._control is None:
            records = self._records.values()
            promoted = next((record.checksum for record in records if isinstance(record, Promotion)), None)
            self._control = Control(promoted, {r.digest: r for r in records if isinstance(r, Erasure)})
        return self._control

    def _take(self, key: bytes, value: bytes | None, offset: int) -> None:
        if value is None:
            self._records.pop(key, None)
            return
        # Passing over a record could revive an erased subject, so one that is not understood stops the worker.
        place = f"{self._partition.topic}:0:{offset}"
        try:
            self._records[key] = _RECORDS.decode(value)
        except DecodeError:
            raise StreamError(f"{place} is not a control record; only moodstream may write to that topic") from None
        if self._records[key].schema > CONTROL_SCHEMA:
            raise StreamError(f"{place} was written by a later release of moodstream: upgrade this one")


@contextmanager
def control_reader(kafka: Kafka) -> Iterator[ControlReader]:
    with clients.consumer(kafka, auto_offset_reset="earliest") as consumer:
        yield ControlReader(consumer, kafka.topic("control"))

"""The control topic: what must outlive Redis and bind every worker. It is compacted, so a key's last value stands.

A worker stops at a kind of record that it does not know, but passes over fields that it does not know. So that workers
can be upgraded one at a time, add fields with defaults, and no new kinds.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from hashlib import blake2b
from typing import NamedTuple

from kafka import KafkaConsumer, TopicPartition
from kafka.errors import KafkaError
from msgspec import DecodeError, Struct, json

from streams.errors import StreamError
from streams.kafka import clients
from streams.kafka.connection import Kafka
from streams.kafka.identity import same_topic
from streams.kafka.offsets import ends
from streams.kafka.topics import ensure_topics
from streams.records import Alert

CONTROL_SCHEMA = 1
_PATIENCE_SECONDS = 5


class Promotion(Struct, frozen=True, tag="promotion"):
    """The bundle that every worker runs. `conditions` are those that it screens for; release 0.1 wrote none."""

    checksum: str
    conditions: tuple[str, ...] = ()
    schema: int = CONTROL_SCHEMA


class AlertPlace(NamedTuple):
    """Where an alert was read. `topic_id` is Kafka's, which differs for a later topic of the same name."""

    topic_id: str
    partition: int
    offset: int


class TopicEnd(Struct, frozen=True):
    """The alerts topic's end in each partition, at one moment."""

    topic_id: str
    offsets: tuple[int, ...]

    def is_past(self, place: AlertPlace) -> bool:
        """Whether the alert at `place` was in the topic at that moment."""
        return same_topic(place.topic_id, self.topic_id) and _is_before(self.offsets, place.partition, place.offset)


class Erasure(Struct, frozen=True, tag="erasure"):
    """The subject with this digest is forgotten up to `ends`, the writings topic's end in each partition at `time_ms`.

    The cut-off is in offsets and not in time, so that no one's clock decides what is erased. `topic` is the identity
    of the writings topic, and `alerts` is where the alerts topic ended; release 0.1 did not record that. `replaced` is
    where the alerts topic ended when a new writings topic took the place of `topic`.
    """

    digest: str
    time_ms: int
    topic: str
    ends: tuple[int, ...]
    schema: int = CONTROL_SCHEMA
    alerts: TopicEnd | None = None
    replaced: TopicEnd | None = None

    def covers(self, topic: str, partition: int, offset: int) -> bool:
        """Whether the subject's writing at this place is erased."""
        return same_topic(topic, self.topic) and _is_before(self.ends, partition, offset)

    def covers_alert(self, alert: Alert, place: AlertPlace | None = None) -> bool:
        """Whether this alert about the subject was published before the erasure, or rests on erased writings alone.

        With no `place`, only its evidence can tell, and only until the writings topic is replaced.
        """
        if place and self.alerts and self.alerts.is_past(place):
            return True
        if self.replaced and not (place and self.replaced.is_past(place)):
            return False
        return bool(alert.evidence) and all(self._covers_place(evidence.place) for evidence in alert.evidence)

    def _covers_place(self, place: str) -> bool:
        match place.rsplit(":", 2):
            case [_, partition, offset] if partition.isdecimal() and offset.isdecimal():
                return _is_before(self.ends, int(partition), int(offset))
        return False


@dataclass(frozen=True)
class Control:
    """The control topic's present content. `erasures` has each subject's newest, by its digest."""

    promoted: str | None = None
    erasures: Mapping[str, Erasure] = field(default_factory=dict)
    promoted_conditions: tuple[str, ...] = ()


_RECORDS: json.Decoder[Promotion | Erasure] = json.Decoder(Promotion | Erasure)


def subject_digest(subject: str) -> str:
    """Stands for the subject in erasures and in Redis keys."""
    return blake2b(subject.encode(), digest_size=16).hexdigest()


def promote(kafka: Kafka, checksum: str, conditions: Collection[str] = ()) -> None:
    """Binds every worker, running or yet to start, to the bundle with this checksum and these conditions."""
    announce(kafka, Promotion(checksum, tuple(conditions)))


def announce(kafka: Kafka, record: Promotion | Erasure) -> None:
    ensure_topics(kafka, only="control")
    # Each erasure has a key of its own, so that dropping a spent one cannot drop a newer one of the same subject.
    key = "model" if isinstance(record, Promotion) else f"erasure:{record.digest}:{record.time_ms}"
    write(kafka, {key.encode(): record})


def write(kafka: Kafka, records: Mapping[bytes, Promotion | Erasure | None]) -> None:
    """Returns once Kafka has confirmed every record. None drops a key's record."""
    if not records:
        return
    with clients.producer(kafka) as producer:
        values = {key: record and json.encode(record) for key, record in records.items()}
        for sent in [producer.send(kafka.topic("control"), value, key, partition=0) for key, value in values.items()]:
            clients.confirm(producer, sent)


class ControlReader:
    """Follows the control topic. `records` are the standing ones by key, and `dropped` the keys that it saw dropped."""

    def __init__(self, consumer: KafkaConsumer, topic: str, reconnect: Callable[[], KafkaConsumer]) -> None:
        """`reconnect` gives a consumer in place of one that has failed, or raises `StreamError`."""
        self.records: dict[bytes, Promotion | Erasure] = {}
        self.dropped: set[bytes] = set()
        self._consumer, self._reconnect, self._failed = consumer, reconnect, False
        self._partition = TopicPartition(topic, 0)
        self._control: Control | None = None
        consumer.assign([self._partition])

    def read(self) -> Control:
        """Everything up to the topic's present end. The same object comes back until something changes.

        Raises `KafkaError` if Kafka does not answer, and `StreamError` at a record that it does not understand.
        """
        if self._failed:
            # After brokers have frozen and returned, a consumer can go on failing on a healthy cluster.
            with suppress(StreamError):
                self._consumer = self._reconnect()
                self._consumer.assign([self._partition])
        try:
            control = self._read()
        except KafkaError:
            self._failed = True
            raise
        self._failed = False
        return control

    def _read(self) -> Control:
        consumer, partition = self._consumer, self._partition
        end = ends(consumer, partition.topic)[partition]
        if (clients.patiently(consumer, lambda: consumer.position(partition, _PATIENCE_SECONDS * 1000)) or 0) > end:
            consumer.seek_to_beginning(partition)  # The topic was created again. What was read of it still binds.
        for record in clients.read_to(consumer, partition, end, _PATIENCE_SECONDS):
            self._take(record.key, record.value, record.offset)
            self._control = None
        if self._control is None:
            records = self.records.values()
            promotion = next((record for record in records if isinstance(record, Promotion)), None)
            erasures = sorted((record for record in records if isinstance(record, Erasure)), key=lambda e: e.time_ms)
            self._control = Control(
                promoted=promotion.checksum if promotion else None,
                erasures={erasure.digest: erasure for erasure in erasures},
                promoted_conditions=promotion.conditions if promotion else (),
            )
        return self._control

    def _take(self, key: bytes, value: bytes | None, offset: int) -> None:
        if value is None:
            if self.records.pop(key, None):
                self.dropped.add(key)
            return
        # Passing over a record could revive an erased subject, so one that is not understood stops the reader.
        place = f"{self._partition.topic}:0:{offset}"
        try:
            self.records[key] = _RECORDS.decode(value)
        except DecodeError:
            raise StreamError(f"{place} is not a control record; only moodstream may write to that topic") from None
        self.dropped.discard(key)
        if self.records[key].schema > CONTROL_SCHEMA:
            raise StreamError(f"{place} was written by a later release of moodstream: upgrade this one")


@contextmanager
def control_reader(kafka: Kafka) -> Iterator[ControlReader]:
    # A fetch that waits for records holds up the next question to that broker, so it may wait only briefly.
    new_consumer = partial(clients.consumer, kafka, auto_offset_reset="earliest", fetch_max_wait_ms=50)
    with new_consumer() as first, ExitStack() as replacement:

        def reconnect() -> KafkaConsumer:
            with ExitStack() as opened:
                consumer = opened.enter_context(new_consumer())
                first.close(autocommit=False)
                replacement.close()
                replacement.push(opened.pop_all())
            return consumer

        yield ControlReader(first, kafka.topic("control"), reconnect)


def _is_before(offsets: tuple[int, ...], partition: int, offset: int) -> bool:
    return partition < len(offsets) and offset < offsets[partition]

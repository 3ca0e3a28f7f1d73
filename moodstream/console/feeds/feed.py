"""Following a topic into the database, so that each record takes effect exactly once.

A batch's rows and the position after it are one transaction. So a kill at any moment, or a database restored from a
backup, only has the console read on from what the database really holds. Kafka keeps no position for it.
"""

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from threading import Event
from typing import Any

from django.db import Error, connection, transaction
from kafka import KafkaAdminClient, KafkaConsumer, TopicPartition
from kafka.protocol.consumer import IsolationLevel

from agents.monitoring.logs import describe
from moodstream.console.database.models import Position
from moodstream.console.database.positions import lock_positions, read_positions
from streams.errors import MoodstreamError
from streams.kafka import clients
from streams.kafka.connection import Kafka
from streams.kafka.identity import same_topic, with_id
from streams.kafka.offsets import ends
from streams.kafka.topics import ensure_topics

BATCH = 1000
STUCK_SECONDS = 60
_CHECK_SECONDS = 3
_POLL_MS = 250

_log = logging.getLogger(__name__)


@dataclass
class Feed:
    """`store(records, topic_id)` gets records of one partition, inside the transaction.

    `prepare()` opens a function that is called after every poll, before any of its records is stored. `restart()` is
    called, in a transaction, when the topic turns out to be another than the one read so far.
    """

    kafka: Kafka
    kind: str
    store: Callable[[Sequence[Any], str], None]
    prepare: Callable[[], AbstractContextManager[Callable[[], None]]] = lambda: nullcontext(lambda: None)
    restart: Callable[[], None] = lambda: None

    # How many records it had yet to read when it last asked Kafka.
    lag: int = field(default=0, init=False)
    _asked: float = field(default_factory=time.monotonic, init=False)
    _failure: str | None = field(default=None, init=False)

    @property
    def trouble(self) -> str | None:
        """Why it is not reading, if it is not."""
        stuck = time.monotonic() - self._asked > STUCK_SECONDS
        return self._failure or ("Kafka or the database is not answering" if stuck else None)

    def run(self, stop: Event) -> None:
        """Outlasts every failure of Kafka and of the database."""
        while not stop.is_set():
            try:
                self._follow(stop)
            except Exception as error:
                failure = _described(error)
                if failure != self._failure:
                    _log.warning("Not reading the %s: %s; trying again", self.kind, failure)
                self._failure = failure
                stop.wait(1)
            finally:
                connection.close()

    def _follow(self, stop: Event) -> None:
        """Returns when it must start over, as when the topic has gained partitions."""
        topic = self.kafka.topic(self.kind)
        ensure_topics(self.kafka, only=self.kind)
        settings = {"auto_offset_reset": "earliest", "isolation_level": "read_committed", "max_poll_records": BATCH}
        with (
            clients.admin(self.kafka) as admin,
            clients.consumer(self.kafka, fetch_max_wait_ms=_POLL_MS, **settings) as consumer,
            self.prepare() as after_poll,
        ):
            layout = _layout(admin, topic)
            positions = self._resume(consumer, *layout)
            checked = 0.0
            while not stop.is_set():
                batches = consumer.poll(_POLL_MS)
                after_poll()
                for partition, before in positions.items():
                    # A position also moves past a transaction's markers, which no poll returns.
                    after = consumer.position(partition, _CHECK_SECONDS * 1000)
                    if after is not None and after != before:
                        positions[partition] = self._save(partition, before, after, batches.get(partition, ()))
                        if positions[partition] != after:
                            consumer.seek(partition, positions[partition])
                if time.monotonic() - checked > _CHECK_SECONDS:
                    # A poll is as silent on a lost or replaced leader as on an idle one.
                    end = ends(consumer, topic, IsolationLevel.READ_COMMITTED)
                    self.lag = sum(max(end.get(partition, 0) - at, 0) for partition, at in positions.items())
                    if _layout(admin, topic) != layout or self._moved_back(positions):
                        return
                    if self._failure:
                        _log.warning("Reading the %s again", self.kind)
                    self._failure = None
                    self._asked = checked = time.monotonic()

    def _resume(self, consumer: KafkaConsumer, identity: str, count: int) -> dict[TopicPartition, int]:
        partitions = [TopicPartition(self.kafka.topic(self.kind), number) for number in range(count)]
        consumer.assign(partitions)
        firsts = consumer.beginning_offsets(partitions, _CHECK_SECONDS * 1000)
        positions = {}
        with transaction.atomic():
            saved = Position.objects.filter(kind=self.kind)
            known = saved.values_list("identity", flat=True).first() or identity
            if same_topic(known, identity):
                identity = with_id(known, identity)
                saved.update(identity=identity)
            else:
                saved.delete()
                _log.warning("The %s topic was created again, and is read from its start", self.kind)
                self.restart()
            for partition, first in firsts.items():
                stored, _ = Position.objects.get_or_create(
                    kind=self.kind, partition=partition.partition, defaults={"identity": identity, "offset": first}
                )
                if stored.offset < first:
                    _log.warning("Retention removed %d %s before they were read", first - stored.offset, self.kind)
                consumer.seek(partition, max(stored.offset, first))
                positions[partition] = stored.offset
        return positions

    def _save(self, partition: TopicPartition, before: int, after: int, records: Sequence[Any]) -> int:
        """The position that the database then holds. It is not `after` if another console got there first."""
        with transaction.atomic():
            position = lock_positions(self.kind)[partition.partition]
            if position.offset == before:
                if records:
                    self.store(records, position.identity.partition("/")[2])
                position.offset = after
                position.save(update_fields=["offset"])
            return position.offset

    def _moved_back(self, positions: dict[TopicPartition, int]) -> bool:
        """Whether the database has lost commits, as after a failover to a replica that was behind."""
        stored = read_positions(self.kind)
        return any(stored.get(partition.partition, -1) < at for partition, at in positions.items())


def _layout(admin: KafkaAdminClient, topic: str) -> tuple[str, int]:
    (described,) = admin.describe_topics([topic])
    if described["error_code"]:
        raise MoodstreamError(f"Kafka does not show the topic {topic}")
    return f"{admin.describe_cluster()['cluster_id']}/{described.get('topic_id')}", len(described["partitions"])


def _described(error: Exception) -> str:
    """Other errors' messages may quote a record."""
    if isinstance(error, MoodstreamError):
        return str(error)
    return f"the database failed ({type(error).__name__})" if isinstance(error, Error) else describe(error)

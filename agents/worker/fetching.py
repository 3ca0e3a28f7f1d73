"""Reading the writings topic from the positions in Redis. The group's offsets only measure lag and reveal a loss."""

import logging
from dataclasses import dataclass, field

from aiokafka import ConsumerRecord, TopicPartition
from aiokafka.errors import NoOffsetForPartitionError, OffsetOutOfRangeError

from agents.monitoring import metrics
from agents.store.store import Tables
from agents.worker.broker import Watch
from agents.worker.faust_app import Consumer
from streams.kafka.connection import Kafka
from streams.kafka.offsets import Offsets, topic_replaced

log = logging.getLogger(__name__)

Assignment = frozenset[TopicPartition]
_IDLE_MS, _TOP_UP_MS = 250, 10


@dataclass(frozen=True)
class Fetch:
    """All the records in a span of offsets of each assigned partition. Transactions and compaction leave gaps."""

    spans: dict[int, range]
    records: list[ConsumerRecord]
    seek: int = 0
    read_before: dict[int, int] = field(default_factory=dict)  # the group's offsets at that seek


class Reader:
    def __init__(self, consumer: Consumer, kafka: Kafka, tables: Tables, watch: Watch) -> None:
        self._consumer = consumer
        self._kafka = kafka
        self._tables = tables
        self._watch = watch
        self._assignment: Assignment | None = None
        self._seeks = 0
        self._cursors: dict[int, int] = {}
        self._read_before: dict[int, int] = {}

    @property
    def partitions(self) -> list[int]:
        return sorted(self._cursors)

    async def take(self, limit: int) -> Fetch | None:
        """Whatever has arrived, which may be nothing. None means that the partitions have moved: ask again."""
        assignment = await self._seek() if self._assignment is None else self._assignment
        fetch = None
        try:
            fetch = await self._consumer.in_thread(self._fetch(assignment, limit))
        finally:
            # After an error, the client may have moved past records that it never handed over.
            if fetch is None:
                self._assignment = None
        return fetch

    def rewind(self, fetch: Fetch) -> None:
        """Go back to the positions in Redis, unless that has been done since this fetch."""
        if fetch.seek == self._seeks:
            self._assignment = None

    def ack(self, offsets: dict[int, int]) -> None:
        self._consumer.acked.update(offsets)

    async def _fetch(self, assignment: Assignment, limit: int) -> Fetch | None:
        client = self._consumer.client
        try:
            records = await self._consumer.records(_IDLE_MS, limit)
            # The client fetched those as the last batch began, and nothing since. The rest would wait a batch longer.
            if 0 < len(records) < limit:
                records += await self._consumer.records(_TOP_UP_MS, limit - len(records))
        except (NoOffsetForPartitionError, OffsetOutOfRangeError):
            return None
        # A rebalance makes a new set, even of the same partitions, and moves the client to the group's offsets.
        if client.assignment() is not assignment:
            return None
        starts, self._cursors = self._cursors, {at.partition: await client.position(at) for at in assignment}
        spans = {partition: range(starts[partition], end) for partition, end in self._cursors.items()}
        return Fetch(spans, records, self._seeks, self._read_before)

    async def _seek(self) -> Assignment:
        self._seeks += 1
        assignment: Assignment = self._consumer.client.assignment()
        positions = await self._tables.positions(at.partition for at in assignment)
        offsets = (await self._watch.look_afresh(positions)).partitions
        cursors = {partition: position.offset for partition, position in positions.items()}
        starts = {
            at: self._start(at.partition, cursors[at.partition], offsets[at.partition]) for at in sorted(assignment)
        }
        await self._consumer.in_thread(self._move(assignment, starts))
        self._consumer.forget_acks()
        self._assignment, self._cursors = assignment, cursors
        self._read_before = {p: max(offsets[p].committed, self._read_before.get(p, 0)) for p in cursors}
        metrics.ASSIGNED.set(len(assignment))
        if assignment:
            log.info("Reading partitions %s", self.partitions, extra={"event": "assigned"})
        return assignment

    async def _move(self, assignment: Assignment, starts: dict[TopicPartition, int]) -> None:
        if self._consumer.client.assignment() is assignment:
            for at, start in starts.items():
                self._consumer.client.seek(at, start)

    def _start(self, partition: int, position: int, offsets: Offsets) -> int:
        if position > offsets.end:
            raise topic_replaced(self._kafka)
        if position < offsets.committed:
            metrics.REBUILDS.inc()
            message = "Redis has lost partition %d from offset %d to %d; rebuilding from the topic"
            log.warning(message, partition, position, offsets.committed, extra={"event": "rebuild"})
        if position < offsets.first and (position or offsets.committed > 0):
            metrics.UNREAD.inc(offsets.first - position)
            message = (
                "DATA LOST: Kafka has deleted offsets %d to %d of partition %d, and Redis has not counted them. "
                "Those writings are missing from their subjects' counts, series and alerts"
            )
            log.error(message, position, offsets.first - 1, partition, extra={"event": "data_lost"})
        elif position < offsets.first:
            message = "Partition %d starts at offset %d; Kafka has deleted what came before"
            log.warning(message, partition, offsets.first, extra={"event": "late_start"})
        return max(position, offsets.first)

"""Whole batches from the writings topic. After a rebalance or an error, reading restarts at the positions in Redis."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial

from aiokafka import ConsumerRecord, TopicPartition
from aiokafka.errors import KafkaError, NoOffsetForPartitionError, OffsetOutOfRangeError

from agents.detection.detector import Detector
from agents.monitoring import metrics
from agents.monitoring.health import Health
from agents.settings import Settings
from agents.store.positions import Position
from agents.store.store import Store
from agents.worker.batch import Batch, decode
from agents.worker.broker import BrokerMonitor
from agents.worker.fetching.consumer import Consumer
from agents.worker.fetching.sharing import Turns
from streams.kafka.offsets import Offsets, topic_replaced

log = logging.getLogger(__name__)

_IDLE_MS = 250
# Records asked of the client at once. It unpacks only those, and a compressed fetch can hold hundreds of megabytes.
_RECORDS_AT_ONCE = 32
_READ_AHEAD = 32  # records of a partition


@dataclass(slots=True)
class _Partition:
    """How far one assigned partition has been read. Each seek makes a new one."""

    next_offset: int  # where the next batch's span starts
    read_before: int  # the group's offset at the seek
    lost: int = 0  # offsets that the seek found deleted, until a batch reports them
    waiting: deque[ConsumerRecord] = field(default_factory=deque)  # handed over by the client, and in no batch yet


class Fetcher:
    def __init__(
        self,
        consumer: Consumer,
        settings: Settings,
        store: Store,
        broker: BrokerMonitor,
        health: Health,
        detector: Callable[[], Detector | None],
    ) -> None:
        """`detector` gives the one to score the next batch with, or None while nothing may be scored."""
        self._consumer, self._store, self._broker, self._health = consumer, store, broker, health
        self._kafka, self._expiry_ms, self._detector = settings.kafka, settings.expiry_ms, detector
        self._largest_batch = settings.largest_batch
        self._turns = Turns((), self._largest_batch)
        self._assignment: frozenset[TopicPartition] | None = None  # None until the next seek
        self._seeks = 0
        self._partitions: dict[int, _Partition] = {}

    @property
    def partitions(self) -> list[int]:
        return sorted(self._partitions)

    async def next_batch(self) -> Batch:
        """Whatever has arrived, up to about a second of work. After a quarter of a second of nothing, an empty one."""
        while True:
            if (detector := self._detector()) is None:
                await asyncio.sleep(0.1)
            elif batch := await self._health.retry(partial(self._try_to_fetch, detector)):
                return batch

    async def read_ahead(self) -> None:
        """Takes a few records from the client, for the next batch. Call it often while no batch can be taken.

        The client asks the broker nothing more while it holds a record. So without this, a third of a live stream's
        writings miss the batch that they had arrived in time for.
        """
        hungry = [
            at
            for at in self._assignment or ()
            if at in self._consumer.client.assignment() and len(self._partitions[at.partition].waiting) < _READ_AHEAD
        ]
        try:
            if hungry:
                self._queue(await self._consumer.records(*hungry, most=_RECORDS_AT_ONCE))
        except KafkaError:
            # The client may have moved past records. The next batch seeks, and reports the error if it lasts.
            self._assignment = None

    def acknowledge(self, batch: Batch, offsets: dict[int, int]) -> None:
        """The batch is committed, and Redis is at these offsets."""
        self._consumer.acknowledge(offsets)
        self._turns.learn_from(batch)
        # An empty batch is progress only where the broker has nothing more to give.
        if any(batch.spans.values()) or self._broker.has_nothing_after(offsets):
            self._health.progressed()

    def rewind(self, batch: Batch) -> None:
        """Go back to the positions in Redis, unless that has been done since this batch was fetched."""
        if batch.seek_count == self._seeks:
            self._assignment = None

    async def _try_to_fetch(self, detector: Detector) -> Batch | None:
        """None if the partitions have moved."""
        assignment = await self._seek() if self._assignment is None else self._assignment
        batch = None
        try:
            batch = await self._fetch(assignment, detector)
        except (NoOffsetForPartitionError, OffsetOutOfRangeError):
            return None
        finally:
            # After an error, the client may have moved past records that are in no batch.
            if batch is None:
                self._assignment = None
        return batch

    async def _fetch(self, assignment: frozenset[TopicPartition], detector: Detector) -> Batch | None:
        batch, client = Batch({}, detector, seek_count=self._seeks), self._consumer.client
        await self._fill(batch)
        if not batch.records:
            self._queue(await self._consumer.records(most=_RECORDS_AT_ONCE, timeout_ms=_IDLE_MS))
            await self._fill(batch)
        # A rebalance makes a new set, even of the same partitions, and moves the client to the group's offsets.
        if client.assignment() is not assignment:
            return None
        for at in assignment:
            partition = self._partitions[at.partition]
            end = partition.waiting[0].offset if partition.waiting else await client.position(at)
            batch.spans[at.partition], partition.next_offset = range(partition.next_offset, end), end
            if partition.lost:
                batch.lost[at.partition], partition.lost = partition.lost, 0
        return batch

    async def _fill(self, batch: Batch) -> None:
        started, before = time.monotonic(), batch.records
        await self._turns.fill(batch, self._take)
        if batch.records > before:
            metrics.STAGE_SECONDS.labels("decode").observe(time.monotonic() - started)

    async def _take(self, batch: Batch, partition: int, records: int, tokens: int) -> bool:
        waiting, read_before = self._partitions[partition].waiting, self._partitions[partition].read_before
        at, before = TopicPartition(self._kafka.topic("writings"), partition), batch.tokens
        while batch.records < records and batch.tokens < tokens:
            if not waiting:
                waiting += await self._consumer.records(at, most=_RECORDS_AT_ONCE)
                if not waiting:
                    break
            batch.add(decode(waiting.popleft(), read_before, self._expiry_ms))
        batch.tokens_by_partition[partition] += batch.tokens - before
        return batch.records >= records or batch.tokens >= tokens

    def _queue(self, records: Iterable[ConsumerRecord]) -> None:
        for record in records:
            # A partition that a rebalance has just added is read again after the next seek.
            if partition := self._partitions.get(record.partition):
                partition.waiting.append(record)

    async def _seek(self) -> frozenset[TopicPartition]:
        self._seeks += 1
        client = self._consumer.client
        assignment: frozenset[TopicPartition] = client.assignment()
        positions, offsets = await self._positions_and_offsets([at.partition for at in assignment])
        read_before = {number: partition.read_before for number, partition in self._partitions.items()}
        self._partitions = {
            number: _Partition(position.offset, max(offsets[number].committed, read_before.get(number, 0)))
            for number, position in positions.items()
        }
        self._turns = Turns(self.partitions, self._largest_batch)
        if client.assignment() is assignment:
            for at in sorted(assignment):
                client.seek(at, self._first_to_read(at.partition, offsets[at.partition]))
        self._consumer.forget_acknowledgements()
        self._assignment = assignment
        metrics.ASSIGNED.set(len(assignment))
        if assignment:
            log.info("Reading partitions %s", self.partitions, extra={"event": "assigned"})
        return assignment

    async def _positions_and_offsets(self, partitions: list[int]) -> tuple[dict[int, Position], Mapping[int, Offsets]]:
        """From Redis and Kafka. It asks again if a batch was committed in between, which would pass for a loss."""
        while True:
            positions = await self._store.positions(partitions)
            offsets = (await self._broker.fresh_topic(positions)).partitions
            behind = {number: one.offset for number, one in positions.items() if one.offset < offsets[number].committed}
            if not behind or behind == {n: one.offset for n, one in (await self._store.positions(behind)).items()}:
                return positions, offsets

    def _first_to_read(self, partition: int, offsets: Offsets) -> int:
        """Redis's position, or else the first offset that Kafka still has. It reports whatever either has lost."""
        position = self._partitions[partition].next_offset
        if position > offsets.end:
            raise topic_replaced(self._kafka)
        if position < offsets.committed:
            metrics.REBUILDS.inc()
            message = "Redis has lost partition %d from offset %d to %d; rebuilding from the topic"
            log.warning(message, partition, position, offsets.committed, extra={"event": "rebuild"})
        if position < offsets.first and (position or offsets.committed > 0):
            self._partitions[partition].lost = offsets.first - position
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

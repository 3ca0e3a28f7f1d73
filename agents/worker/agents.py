"""The Faust agent: the batch loop, and the steps that wait on Kafka and Redis."""

import asyncio
import logging
import random
import time
from collections.abc import Callable
from typing import TypeVar

from agents.monitoring import metrics
from agents.monitoring.health import Health
from agents.settings import Settings
from agents.store.positions import Position, are_foreign
from agents.store.store import Fields, Tables
from agents.worker import batch as batches
from agents.worker.batch import Batch
from agents.worker.broker import Watch
from agents.worker.faust_app import REQUEST_SECONDS, App, Consumer
from agents.worker.fetching import Reader
from agents.worker.planning import Change, Rules, has_hole, merge
from streams.kafka.offsets import topic_replaced

T = TypeVar("T")
log = logging.getLogger(__name__)

Loaded = tuple[dict[int, Position], dict[str, Fields]]
# Long enough for a batch's fixed costs not to count, and short enough for a prompt rebalance or shutdown.
_BATCH_SECONDS = 1.0


class Agent:
    """Faust runs `run` twice over, so that one batch is encoded while the one before it is saved.

    The locks are first come, first served, which keeps the batches in order.
    """

    def __init__(self, app: App, settings: Settings, tables: Tables, watch: Watch, health: Health) -> None:
        assert isinstance(app.consumer, Consumer)
        self.app, self.settings, self.tables, self.watch, self.health = app, settings, tables, watch, health
        self.reader = Reader(app.consumer, settings.kafka, tables, watch)
        self._stopping = False
        self._encoding, self._saving = asyncio.Lock(), asyncio.Lock()
        self._limit = min(64, settings.largest_batch)

    async def run(self) -> None:
        while not self._stopping:
            async with self._encoding:
                if (batch := await self.decode()) is None:  # 1. Take what has arrived, and decode it.
                    continue
                await self.encode(batch)  # 2. DMEM: a summary of each writing.
            async with self._saving:
                revision = None
                while revision is None:  # A conflict goes round again, without a second encoding.
                    loaded = await self.load(batch)  # 3. Positions and subjects, from Redis.
                    if has_hole(batch, loaded[0]):
                        self.reader.rewind(batch.fetch)  # Redis has lost data: read the topic again.
                        break
                    change = await self.decide(batch, loaded)  # 4. Moods, phase 2, alerts.
                    revision = await self.save(change)  # 5. States, outboxes and positions: all or nothing.
                else:
                    await self.publish(change, revision)  # 6. Send the outboxes; clear them once confirmed.
                    self.ack(batch, change)  # 7. Let the group's offsets follow.

    async def finish(self) -> None:
        """Take nothing more, and wait for the batches in hand."""
        self._stopping = True
        async with self._encoding, self._saving:
            pass

    async def decode(self) -> Batch | None:
        if self._stopping:
            return None
        if (detector := self.watch.detector) is None:
            await asyncio.sleep(0.1)
            return None
        if (fetch := await self.health.persist(lambda: self.reader.take(self._limit))) is None:
            return None
        with metrics.stage("decode", fetch.records):
            return batches.decode(fetch, detector, self.settings.expiry_ms)

    async def encode(self, batch: Batch) -> None:
        if batch.arrivals:
            with metrics.stage("encode"):
                await _work_on(batch, batch.encode)

    async def load(self, batch: Batch) -> Loaded:
        with metrics.stage("load", batch.fetch.records):
            fields = batch.fields()
            loaded = await self.health.persist(lambda: self.tables.load(batch.fetch.spans, fields))
        if are_foreign(loaded[0], self.watch.topic.identity):
            raise topic_replaced(self.settings.kafka)
        return loaded

    async def decide(self, batch: Batch, loaded: Loaded) -> Change:
        rules = Rules(self.settings, self.watch.topic.identity, self.watch.control.erasures)
        with metrics.stage("decide", batch.fetch.records):
            return await _work_on(batch, lambda: merge(batch, *loaded, rules, self.tables))

    async def save(self, change: Change) -> bytes | None:
        with metrics.stage("save", change.writes):
            revision = await self.health.persist(lambda: self.tables.save(change.writes))
        if revision is None:
            metrics.CONFLICTS.inc()
            # Two workers that share a subject would otherwise keep spoiling each other's batches in step.
            await asyncio.sleep(random.uniform(0, 0.02))
        return revision

    async def publish(self, change: Change, revision: bytes) -> None:
        if partitions := [partition for partition, outbox in change.outboxes.items() if outbox]:
            with metrics.stage("publish"):
                await self.health.persist(lambda: asyncio.wait_for(self.send(change), 2 * REQUEST_SECONDS))
                await self.health.persist(lambda: self.tables.clear_outboxes(partitions, revision))

    async def send(self, change: Change) -> None:
        topic, producer = self.settings.kafka.topic, self.app.producer
        confirmations = [
            await producer.send(topic(letter.kind), letter.key, letter.value, None, None, None)
            for outbox in change.outboxes.values()
            for letter in outbox
        ]
        await asyncio.gather(*confirmations)

    def ack(self, batch: Batch, change: Change) -> None:
        self.reader.ack(change.offsets)
        self._limit = next_limit(self._limit, len(batch.fetch.records), batch.seconds, self.settings.largest_batch)
        metrics.count(change)
        if change.skipped["expired"]:
            log.warning("Skipping writings that reached Kafka longer ago than the expiry", extra={"event": "expired"})
        for reason in {reject.reason for reject in change.rejects}:
            log.warning("Rejecting records (%s); see the rejects topic", reason, extra={"event": "rejects"})
        # An empty fetch is progress only where the broker has nothing more to give.
        if any(batch.fetch.spans.values()) or self.watch.has_nothing_after(change.offsets):
            self.health.progressed()


def next_limit(limit: int, size: int, seconds: float, largest: int) -> int:
    """Batches grow while they are full and quick, and shrink when one is slow."""
    if size < limit and seconds <= _BATCH_SECONDS:
        return limit
    return max(1, min(int(size * _BATCH_SECONDS / max(seconds, 1e-6)), 4 * size, largest))


async def _work_on(batch: Batch, work: Callable[[], T]) -> T:
    """Off the loop, which carries the commits, the rebalances and the other batch."""
    started = time.monotonic()
    result = await asyncio.to_thread(work)
    batch.seconds = max(batch.seconds, time.monotonic() - started)
    return result

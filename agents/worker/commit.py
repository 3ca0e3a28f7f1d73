"""The commit: an encoded batch becomes saved state and published alerts, exactly once."""

import asyncio
import threading
from dataclasses import dataclass, field

from tenacity import retry, retry_if_exception_type, wait_random

from agents.monitoring import metrics
from agents.monitoring.health import Health
from agents.settings import Settings
from agents.store.positions import belong_to_another_topic
from agents.store.shards import Shard
from agents.store.store import Store
from agents.worker.batch import Batch
from agents.worker.broker import BrokerMonitor
from agents.worker.faust_app import App
from agents.worker.loading import Stored, load
from agents.worker.planning import Plan, Rules, plan_commit
from agents.worker.reporting import report
from agents.worker.sharding import split_by_shard
from streams.kafka.offsets import topic_replaced


class Conflict(Exception):
    """Another worker, or a command, changed a subject or a position between the load and the save."""


class RedisIsBehind(Exception):
    """A shard's position is before the batch's start, which it can be only if Redis has lost data."""


@dataclass(frozen=True)
class Committer:
    """Each step that needs Kafka or Redis waits until they answer, and is safe to repeat."""

    app: App
    settings: Settings
    store: Store
    broker: BrokerMonitor
    health: Health
    # Shards are planned one at a time: a `concat` bundle runs its encoder there, and memory must stay bounded.
    _planning: threading.Lock = field(default_factory=threading.Lock)

    async def commit_in_every_shard(self, batch: Batch) -> dict[int, int]:
        """By partition, the offset that every shard has reached. Raises `RedisIsBehind` once all the shards are done.

        Shards share nothing, so one that waits for its node holds back none of the others' alerts in this batch.
        """
        parts = split_by_shard(batch, len(self.store.shards))
        plans = [plan for plan in await asyncio.gather(*map(self._commit_and_report, self.store.shards, parts)) if plan]
        batch.seconds = max(part.seconds for part in parts)
        if len(plans) < len(parts):
            raise RedisIsBehind
        return {partition: min(plan.positions[partition].offset for plan in plans) for partition in batch.spans}

    # The pause is random, or two workers that share a subject would keep spoiling each other's saves in step.
    @retry(retry=retry_if_exception_type(Conflict), wait=wait_random(0, 0.02))
    async def commit(self, shard: Shard, batch: Batch) -> Plan:
        """Returns once the shard has counted its part of a batch, and the alerts are on their topic."""
        stored = await self.load(shard, batch)  # 1. Positions and subjects, from Redis.
        plan = await self.plan(batch, stored)  # 2. Windows, deciding and alerting, with no input or output.
        revision = await self.save(shard, plan)  # 3. States, outboxes and positions: all or nothing.
        await self.publish(plan)  # 4. The outboxes go to Kafka, which confirms them.
        await self.clear_outboxes(shard, plan, revision)  # 5. Only then are they forgotten.
        return plan

    async def load(self, shard: Shard, batch: Batch) -> Stored:
        with metrics.stage("load", batch.records):
            positions, subjects = await self.health.retry(lambda: load(shard, batch))
        if belong_to_another_topic(positions, self.broker.topic.identity):
            raise topic_replaced(self.settings.kafka)
        if any(positions[partition].offset < span.start for partition, span in batch.spans.items()):
            raise RedisIsBehind
        return positions, subjects

    async def plan(self, batch: Batch, stored: Stored) -> Plan:
        settings, topic, erasures = self.settings, self.broker.topic.identity, self.broker.control.erasures
        rules = Rules(topic, settings.expiry_ms, erasures, settings.alerts_after, settings.scores)

        def work() -> Plan:
            with self._planning, metrics.stage("decide", batch.records):
                return plan_commit(batch, *stored, rules)

        return await batch.work_in_thread(work)

    async def save(self, shard: Shard, plan: Plan) -> bytes:
        with metrics.stage("save", len(plan.writes)):
            revision = await self.health.retry(lambda: shard.save(plan.writes))
        if revision is None:
            metrics.CONFLICTS.inc()
            raise Conflict
        return revision

    async def publish(self, plan: Plan) -> None:
        if messages := [message for position in plan.positions.values() for message in position.outbox]:
            with metrics.stage("publish"):
                await self.health.retry(lambda: self.app.deliver(messages))

    async def clear_outboxes(self, shard: Shard, plan: Plan, revision: bytes) -> None:
        if partitions := [partition for partition, position in plan.positions.items() if position.outbox]:
            await self.health.retry(lambda: shard.clear_outboxes(partitions, revision))

    async def _commit_and_report(self, shard: Shard, batch: Batch) -> Plan | None:
        """None if the shard is behind."""
        try:
            plan = await self.commit(shard, batch)
        except RedisIsBehind:
            return None
        report(plan, batch.detector.conditions)
        return plan

"""What a worker does beside its batches: it watches Redis for lost keys, and sees erasures through."""

import asyncio
import logging
import threading
import time
from contextlib import suppress

from agents.monitoring import metrics
from agents.monitoring.health import Health
from agents.settings import Settings
from agents.store.positions import Position, write_position
from agents.store.server import Server, Sighting
from agents.store.shards import Shard
from agents.store.store import Store
from agents.worker.broker import BrokerMonitor
from agents.worker.sharding import ReshardingWatch
from streams.errors import StreamError
from streams.kafka.erasures import tidy_erasures

log = logging.getLogger(__name__)

_TIDY_SECONDS = 3600
_RISK_SECONDS, _RISK_PATIENCE_SECONDS = 60, 3


class Upkeep:
    """`run_once` is called twice a second. No batch may be fetched unless `redis_is_safe`."""

    def __init__(self, store: Store, broker: BrokerMonitor, health: Health) -> None:
        self._store, self._broker, self._health = store, broker, health
        self._server: Server | None = None
        self._resharding = ReshardingWatch()
        self._sighting: Sighting | None = None  # the last that this worker stored
        self._risks: list[str] = []
        self._risks_due = 0.0

    @property
    def redis_is_safe(self) -> bool:
        server = self._server
        return bool(server and not (server.refusal or server.has_lost_keys or self._resharding.may_have_lost_keys))

    async def run_once(self) -> None:
        server = await self._store.server()
        if server.homes and not self._sighting:
            for shard in self._store.shards:
                if earlier := await shard.sighting():
                    self._resharding.catch_up(earlier, server)
        self._resharding.observe(server, time.monotonic())
        await self._store.check_layout(claim=True)
        self._server = server
        metrics.REDIS_MEMORY.set(server.used_bytes)
        metrics.REDIS_LIMIT.set(server.limit_bytes)
        metrics.REDIS_MAY_EVICT.set(bool(server.refusal))
        if server.has_lost_keys:
            # At once, even under a bad policy: Redis forgets its count of evictions when it is restarted to mend that.
            await self._read_again("Redis has evicted keys", "evicted")
            await self._store.mark_evictions_handled(server)
        if self._resharding.may_have_lost_keys:
            await self._read_again("Redis was resharded, and a node may have failed and lost keys", "torn_shard")
            self._resharding.may_have_lost_keys = False
        # Only after the rewind, so that the next worker makes it if this one dies.
        if (sighting := self._resharding.sighting) and sighting != self._sighting:
            for shard in self._store.shards:
                await shard.set_sighting(sighting)
            self._sighting = sighting
        if server.refusal:
            self._health.report("evictions", server.refusal)
            log.error("Scoring nothing, since %s", server.refusal, extra={"event": "eviction_policy"})
        else:
            self._health.resolve("evictions")
        await self._store.ensure_erased(self._broker.control.erasures)
        await self._log_new_risks()

    async def _read_again(self, cause: str, event: str) -> None:
        """Every worker then finds Redis behind, and rebuilds. Subjects that survived know their writings as repeats."""
        self._health.report("evictions", cause)
        message = "%s. The topic will be read again; what it no longer holds of them is lost"
        log.error(message, cause, extra={"event": event})
        for shard in self._store.shards:
            while not await self._rewind(shard):
                continue

    async def _rewind(self, shard: Shard) -> bool:
        partitions = self._broker.topic.partitions
        writes = [
            write_position(
                number,
                Position(
                    old.revision,
                    old.topic,
                    min(old.offset, partitions[number].first),
                    old.outbox,
                    rereading_until=max(old.offset, old.rereading_until),
                ),
            )
            for number, old in (await shard.positions(partitions)).items()
            if old.topic
        ]
        return await shard.save(writes) is not None

    async def _log_new_risks(self) -> None:
        if time.monotonic() < self._risks_due:
            return
        self._risks_due = time.monotonic() + _RISK_SECONDS
        # A frozen node must not keep the worker from announcing itself.
        with suppress(TimeoutError):
            known, self._risks = self._risks, await asyncio.wait_for(self._store.risks(), _RISK_PATIENCE_SECONDS)
            for risk in self._risks:
                if risk not in known:
                    log.warning("%s", risk, extra={"event": "redis_risk"})


def keep_erasures_tidy(settings: Settings) -> None:
    """Drops the records of erasures that cover nothing any more: now, and then hourly in a thread."""

    def hourly() -> None:
        while True:
            time.sleep(_TIDY_SECONDS)
            try:
                tidy_erasures(settings.kafka, settings.expiry_ms)
            except StreamError as error:
                log.warning("Could not drop spent erasures: %s", error, extra={"event": "retry"})

    tidy_erasures(settings.kafka, settings.expiry_ms)
    threading.Thread(target=hourly, name="erasures", daemon=True).start()

"""What a worker does beside its batches: it watches Redis for evictions, and sees erasures through."""

import logging
import threading
import time

from agents.monitoring import metrics
from agents.monitoring.health import Health
from agents.settings import Settings
from agents.store.positions import Position, write_position
from agents.store.store import Store
from agents.worker.broker import BrokerMonitor
from streams.errors import StreamError
from streams.kafka.erasures import tidy_erasures

log = logging.getLogger(__name__)

_TIDY_SECONDS = 3600


class Upkeep:
    """`run_once` is called twice a second. No batch may be fetched unless `redis_is_safe`."""

    def __init__(self, store: Store, broker: BrokerMonitor, health: Health) -> None:
        self._store, self._broker, self._health = store, broker, health
        self.redis_is_safe = False

    async def run_once(self) -> None:
        server = await self._store.server()
        metrics.REDIS_MEMORY.set(server.used_bytes)
        metrics.REDIS_LIMIT.set(server.limit_bytes)
        metrics.REDIS_MAY_EVICT.set(bool(server.refusal))
        self.redis_is_safe = not server.refusal and not server.has_lost_keys
        if server.has_lost_keys:
            # At once, even under a bad policy: Redis forgets its count of evictions when it is restarted to mend that.
            self._health.report("evictions", "Redis has evicted keys")
            message = "Redis has evicted keys. The topic will be read again; what it no longer holds of them is lost"
            log.error(message, extra={"event": "evicted"})
            await self._rewind_every_partition()
            await self._store.mark_evictions_handled(server)
        if server.refusal:
            self._health.report("evictions", server.refusal)
            log.error("Scoring nothing, since %s", server.refusal, extra={"event": "eviction_policy"})
        else:
            self._health.resolve("evictions")
            self.redis_is_safe = True
        await self._store.ensure_erased(self._broker.control.erasures)

    async def _rewind_every_partition(self) -> None:
        """Every worker then finds Redis behind, and rebuilds. Subjects that survived know their writings as repeats."""
        while True:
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
                for number, old in (await self._store.positions(partitions)).items()
                if old.topic
            ]
            if await self._store.save(writes):
                return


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

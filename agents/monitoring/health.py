"""Liveness and readiness, judged by progress: a batch finished, or nothing to do with the broker's word for it."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from aiokafka.errors import KafkaError
from faust.exceptions import ProducerSendError
from redis.exceptions import RedisError

from agents.monitoring import metrics

T = TypeVar("T")
log = logging.getLogger(__name__)

_READY_SECONDS = 30
_LIVE_SECONDS = 120


class Health:
    def __init__(self, give_up_seconds: float) -> None:
        self._live_seconds = min(_LIVE_SECONDS, give_up_seconds / 2)
        self._since = time.monotonic()
        self._problems: dict[object, str] = {"start": "starting"}
        metrics.READY.set_function(lambda: not self.unready())

    @property
    def stalled_seconds(self) -> float:
        return time.monotonic() - self._since

    def progressed(self) -> None:
        self.excuse()
        self.resolve("start")
        metrics.LAST_PROGRESS.set_to_current_time()

    def excuse(self) -> None:
        """The worker is waiting for something that a restart would not bring."""
        self._since = time.monotonic()

    def report(self, source: object, problem: str) -> None:
        self._problems[source] = problem

    def resolve(self, source: object) -> None:
        self._problems.pop(source, None)

    def unready(self) -> list[str]:
        return sorted({*self._problems.copy().values(), *self._stall(_READY_SECONDS)})

    def unalive(self) -> list[str]:
        return self._stall(self._live_seconds)

    def failed(self, source: object, service: str, error: Exception) -> None:
        # Redis's messages say what is wrong, such as that it is full. Kafka's errors say it by their type.
        problem = f"{service} failed: {error if isinstance(error, RedisError) else type(error).__name__}"
        self.report(source, problem)
        metrics.RETRIES.labels(service.lower()).inc()
        log.error("%s; trying again", problem, extra={"event": "retry"})

    async def persist(self, call: Callable[[], Awaitable[T]]) -> T:
        """Try until Kafka and Redis answer. Every step is safe to repeat, and `give_up_seconds` bounds the wait."""
        pause = 0.05
        while True:
            try:
                result = await call()
            except RedisError as error:
                self.failed(call, "Redis", error)
            except (KafkaError, ProducerSendError, TimeoutError) as error:
                self.failed(call, "Kafka", error)
            else:
                self.resolve(call)
                return result
            await asyncio.sleep(pause := min(2 * pause, 1))

    def _stall(self, limit: float) -> list[str]:
        return [f"no progress for {self.stalled_seconds:.0f} s"] if self.stalled_seconds > limit else []

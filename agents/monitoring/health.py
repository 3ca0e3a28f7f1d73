"""Liveness and readiness, judged by progress: a batch was committed, or the broker has nothing more to give."""

import logging
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from aiokafka.errors import KafkaError
from faust.exceptions import ProducerSendError
from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type, wait_exponential

from agents.monitoring import metrics
from agents.store.store import StoreUnavailable

T = TypeVar("T")
log = logging.getLogger(__name__)

_READY_SECONDS = 30
_LIVE_SECONDS = 120


class Health:
    """Any thread may report a problem under a `source` of its choice. The worker is unready until that resolves it."""

    def __init__(self, give_up_seconds: float) -> None:
        self._live_seconds = min(_LIVE_SECONDS, give_up_seconds / 2)
        self._since = time.monotonic()
        self._problems: dict[object, str] = {"start": "starting"}
        metrics.READY.set_function(lambda: not self.unready())

    @property
    def stalled_seconds(self) -> float:
        return time.monotonic() - self._since

    def progressed(self) -> None:
        self.reset_stall_timer()
        self.resolve("start")
        metrics.LAST_PROGRESS.set_to_current_time()

    def reset_stall_timer(self) -> None:
        """Also for a wait that a restart would not end, such as for a missing bundle."""
        self._since = time.monotonic()

    def report(self, source: object, problem: str) -> None:
        self._problems[source] = problem

    def resolve(self, source: object) -> None:
        self._problems.pop(source, None)

    def unready(self) -> list[str]:
        return sorted({*self._problems.copy().values(), *self._stall(_READY_SECONDS)})

    def liveness_problems(self) -> list[str]:
        return self._stall(self._live_seconds)

    def failed(self, source: object, service: str, error: BaseException | None) -> None:
        # Redis's messages say what is wrong, such as that it is full. Kafka's errors say it by their type.
        problem = f"{service} failed: {error if isinstance(error, StoreUnavailable) else type(error).__name__}"
        self.report(source, problem)
        metrics.RETRIES.labels(service.lower()).inc()
        log.error("%s; trying again", problem, extra={"event": "retry"})

    async def retry(self, call: Callable[[], Awaitable[T]]) -> T:
        """Call until Kafka and Redis answer, and be unready meanwhile. The worker's `--give-up` bounds the wait."""

        def report(attempt: RetryCallState) -> None:
            error = attempt.outcome.exception() if attempt.outcome else None
            self.failed(call, "Redis" if isinstance(error, StoreUnavailable) else "Kafka", error)

        outages = retry_if_exception_type((StoreUnavailable, KafkaError, ProducerSendError, TimeoutError))
        async for attempt in AsyncRetrying(retry=outages, wait=wait_exponential(0.1, max=1), before_sleep=report):
            with attempt:
                result = await call()
        self.resolve(call)
        return result

    def _stall(self, limit: float) -> list[str]:
        return [f"no progress for {self.stalled_seconds:.0f} s"] if self.stalled_seconds > limit else []

"""A worker from start to end: check everything, join the group, and leave it cleanly or say why not."""

import asyncio
import gc
import logging
import os
import signal
import socket
import threading
from collections.abc import Awaitable
from contextlib import AsyncExitStack, ExitStack, suppress
from dataclasses import dataclass

from agents.detection.detector import Detector
from agents.errors import WorkerError
from agents.monitoring import endpoints
from agents.monitoring.health import Health
from agents.monitoring.logs import describe
from agents.settings import Settings
from agents.store.presence import Presence
from agents.store.store import Store, StoreUnavailable, open_store
from agents.worker.agents import Agents
from agents.worker.broker import BrokerMonitor
from agents.worker.commit import Committer
from agents.worker.faust_app import App
from agents.worker.fetching.consumer import Consumer
from agents.worker.fetching.fetcher import Fetcher
from agents.worker.fetching.new_topic import check_positions
from agents.worker.models import ModelLoader
from agents.worker.upkeep import Upkeep, keep_erasures_tidy
from streams.errors import MoodstreamError

log = logging.getLogger(__name__)

_STOP_SECONDS = 5


def run(settings: Settings) -> None:
    """Until SIGTERM or SIGINT. Raises if it cannot go on, with everything unfinished left for the next worker."""
    # Not asyncio.run, which would wait for tasks of Faust's that ignore being cancelled.
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    worker = Worker(settings, loop)
    status = 1
    try:
        loop.run_until_complete(worker.run())
        status = 0
    finally:
        # What the libraries say as the process ends would bury the one line that matters.
        logging.disable()
        if worker.agents and worker.agents.batches_in_hand:
            # At exit, Python would wait for the thread that is still scoring the batch that was given up on.
            deadline = threading.Timer(1, os._exit, [status])
            deadline.daemon = True
            deadline.start()


@dataclass(frozen=True)
class _Parts:
    store: Store
    broker: BrokerMonitor
    models: ModelLoader
    upkeep: Upkeep

    def detector(self) -> Detector | None:
        """None while the worker must not score."""
        return self.models.detector if self.upkeep.redis_is_safe else None


class Worker:
    def __init__(self, settings: Settings, loop: asyncio.AbstractEventLoop) -> None:
        self.settings, self.loop = settings, loop
        self.name = f"{socket.gethostname()}-{os.getpid()}"
        self.health = Health(settings.give_up_seconds)
        self.agents: Agents | None = None
        self._ended: asyncio.Future[BaseException | None] = loop.create_future()

    async def run(self) -> None:
        settings = self.settings
        for number in (signal.SIGTERM, signal.SIGINT):
            self.loop.add_signal_handler(number, self._end, None)
        async with AsyncExitStack() as resources:
            store = await resources.enter_async_context(open_store(settings.redis_url, settings.prefix))
            if refusal := (await store.server()).refusal:
                raise WorkerError(refusal)
            url = resources.enter_context(endpoints.serve(settings.metrics_host, settings.metrics_port, self.health))
            broker = BrokerMonitor(settings.kafka, self.health, resources.enter_context(ExitStack()))
            await check_positions(store, broker.topic, settings)
            keep_erasures_tidy(settings)
            models = ModelLoader(settings, self.health, lambda: broker.control.promoted)
            models.start(self._end_from_thread)
            broker.start(self._end_from_thread)
            log.info("Serving metrics at %s/metrics", url, extra={"event": "started"})

            store.stop_waiting_for_failovers()
            parts = _Parts(store, broker, models, Upkeep(store, broker, self.health))
            upkeep, consuming = self._spawn(self._keep_up(parts, url)), self._spawn(self._consume(parts))
            error = await self._ended
            upkeep.cancel()
            await asyncio.wait([upkeep, consuming], timeout=3 * _STOP_SECONDS)
            with suppress(StoreUnavailable, TimeoutError):
                await asyncio.wait_for(store.withdraw(self.name), 1)
        if isinstance(error, MoodstreamError):
            raise error
        if error:
            raise WorkerError(f"the worker failed, with nothing skipped: {describe(error)}")
        log.info("Stopped", extra={"event": "stopped"})

    async def _consume(self, parts: _Parts) -> None:
        while parts.models.detector is None and not self._ended.done():
            await asyncio.sleep(0.1)
        if self._ended.done():
            return
        settings, health = self.settings, self.health
        app, consumer = App(settings.kafka, self._end), Consumer(settings.kafka)
        fetcher = Fetcher(consumer, settings, parts.store, parts.broker, health, parts.detector)
        agents = self.agents = Agents(app, fetcher, Committer(app, settings, parts.store, parts.broker, health))

        async def start() -> None:
            await app.start()
            await consumer.client.start()
            await asyncio.gather(agents.fetch(), consumer.keep_committing())

        # With PyTorch loaded, a full collection would otherwise pause the stream for a tenth of a second.
        gc.freeze()
        gc.set_threshold(50_000)
        running = self._spawn(start())
        await asyncio.wait([self._ended])
        # After a failure, the batches in hand may never be finished.
        if self._ended.result() is None:
            await asyncio.wait([self._spawn(agents.finish())], timeout=_STOP_SECONDS)
        running.cancel()
        await asyncio.wait([self._spawn(consumer.leave()), self._spawn(app.stop())], timeout=_STOP_SECONDS)

    async def _keep_up(self, parts: _Parts, url: str) -> None:
        while self.health.stalled_seconds < self.settings.give_up_seconds:
            try:
                await parts.upkeep.run_once()
                await parts.store.announce(self._presence(parts.models.detector, url))
            except StoreUnavailable as error:
                self.health.failed("upkeep", "Redis", error)
            else:
                self.health.resolve("upkeep")
            await asyncio.sleep(0.5)
        raise WorkerError(f"giving up, with nothing skipped: {'; '.join(self.health.unready())}")

    def _presence(self, detector: Detector | None, url: str) -> Presence:
        return Presence(
            self.name,
            model=detector.bundle.label if detector else None,
            partitions=self.agents.fetcher.partitions if self.agents else [],
            problems=self.health.unready(),
            metrics=url,
            conditions=detector.conditions if detector else (),
        )

    def _spawn(self, work: Awaitable[object]) -> asyncio.Task[None]:
        """A task whose failure ends the worker."""

        async def guarded() -> None:
            try:
                await work
            except Exception as error:
                self._end(error)

        return asyncio.create_task(guarded())

    def _end(self, error: BaseException | None) -> None:
        if not self._ended.done():
            self._ended.set_result(error)

    def _end_from_thread(self, error: Exception) -> None:
        self.loop.call_soon_threadsafe(self._end, error)

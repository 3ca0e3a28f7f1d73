"""A worker from start to end: check everything, join the group, and leave it cleanly or say why not."""

import asyncio
import gc
import logging
import os
import signal
import socket
from collections.abc import Awaitable
from contextlib import AsyncExitStack, ExitStack, suppress
from typing import Any

from redis.exceptions import RedisError

from agents.admin import status
from agents.errors import WorkerError
from agents.monitoring import endpoints, metrics
from agents.monitoring.health import Health
from agents.monitoring.logs import describe
from agents.settings import Settings
from agents.store.store import Tables, open_tables
from agents.worker.agents import Agent
from agents.worker.broker import Watch
from agents.worker.faust_app import App
from agents.worker.new_topic import check_positions
from streams.errors import MoodstreamError

log = logging.getLogger(__name__)

_STOP_SECONDS = 5


def run(settings: Settings) -> None:
    """Until SIGTERM or SIGINT. Raises if it cannot go on, with everything unfinished left for the next worker."""
    # Not asyncio.run, which would wait for tasks of Faust's that ignore being cancelled.
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    try:
        loop.run_until_complete(Worker(settings, loop).run())
    finally:
        # What the libraries say as the process ends would bury the one line that matters.
        logging.disable()


class Worker:
    def __init__(self, settings: Settings, loop: asyncio.AbstractEventLoop) -> None:
        self.settings, self.loop = settings, loop
        self.name = f"{socket.gethostname()}-{os.getpid()}"
        self.health = Health(settings.give_up_seconds)
        self.ended: asyncio.Future[BaseException | None] = loop.create_future()
        self.agent: Agent | None = None

    async def run(self) -> None:
        settings = self.settings
        for number in (signal.SIGTERM, signal.SIGINT):
            self.loop.add_signal_handler(number, self.end, None)
        async with AsyncExitStack() as resources:
            tables = await resources.enter_async_context(open_tables(settings.redis_url, settings.kafka.prefix))
            await tables.check_server()
            url = resources.enter_context(endpoints.serve(settings.metrics_host, settings.metrics_port, self.health))
            watch = Watch(settings, self.health, resources.enter_context(ExitStack()))
            await check_positions(tables, watch.topic, settings)
            watch.start(lambda error: self.loop.call_soon_threadsafe(self.end, error))
            log.info("Serving metrics at %s/metrics", url, extra={"event": "started"})
            tasks = [self.spawn(self.consume(tables, watch)), self.spawn(self.keep_up(tables, watch, url))]
            error = await self.ended
            tasks[1].cancel()
            await asyncio.wait(tasks, timeout=3 * _STOP_SECONDS)
            with suppress(RedisError, TimeoutError):
                await asyncio.wait_for(status.withdraw(tables, self.name), 1)
        if isinstance(error, MoodstreamError):
            raise error
        if error:
            raise WorkerError(f"the worker failed, with nothing skipped: {describe(error)}")
        log.info("Stopped", extra={"event": "stopped"})

    def end(self, error: BaseException | None) -> None:
        if not self.ended.done():
            self.ended.set_result(error)

    async def guarded(self, work: Awaitable[object]) -> None:
        """A failure of `work` ends the worker. Left to Faust, the error would be logged with its message."""
        try:
            await work
        except Exception as error:
            self.end(error)

    def spawn(self, work: Awaitable[object]) -> asyncio.Task[None]:
        return asyncio.create_task(self.guarded(work))

    async def consume(self, tables: Tables, watch: Watch) -> None:
        while watch.detector is None and not self.ended.done():
            await asyncio.sleep(0.1)
        if self.ended.done():
            return
        app = App(self.settings.kafka)
        agent = self.agent = Agent(app, self.settings, tables, watch, self.health)

        @app.agent(app.topic(self.settings.kafka.topic("writings")), concurrency=2)
        async def score(stream: Any) -> None:
            """Takes whole fetches from the consumer, where `stream` would give single messages."""
            await self.guarded(agent.run())

        async def crash() -> None:
            self.end(await app.wait_for_crash())

        # With PyTorch loaded, a full collection would otherwise pause the stream for a tenth of a second.
        gc.freeze()
        gc.set_threshold(50_000)
        running = [self.spawn(app.start()), self.spawn(crash())]
        await asyncio.wait([self.ended])
        await asyncio.wait([self.spawn(agent.finish())], timeout=_STOP_SECONDS)
        for task in running:
            task.cancel()
        await asyncio.wait([self.spawn(app.stop())], timeout=_STOP_SECONDS)

    async def keep_up(self, tables: Tables, watch: Watch, url: str) -> None:
        while self.health.stalled_seconds < self.settings.give_up_seconds:
            try:
                await tables.apply(watch.control.erasures)
                memory = await tables.redis.info("memory")
                metrics.REDIS_MEMORY.set(memory["used_memory"])
                metrics.REDIS_LIMIT.set(memory.get("maxmemory", 0))
                model = watch.detector.bundle.label if watch.detector else None
                partitions = self.agent.reader.partitions if self.agent else []
                await status.announce(tables, status.Presence(self.name, model, partitions, self.health.unready(), url))
            except RedisError as error:
                # The batch loop reports Redis's troubles, and this comes round again in a moment.
                log.debug("Upkeep failed: %s", type(error).__name__)
            await asyncio.sleep(0.5)
        raise WorkerError(f"giving up, with nothing skipped: {'; '.join(self.health.unready())}")

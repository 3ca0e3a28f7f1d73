"""Faust, set up to hand an agent whole fetches.

Faust runs the agents, the consumer's thread, the group, the commit timer and the producer. Its message-by-message
path is left out: that costs more than all the rest of a writing's handling, and it keeps offsets of its own, where
ours are the positions in Redis. This is the one file that leans on Faust's insides.
"""

import asyncio
from collections.abc import Coroutine, Mapping
from typing import Any, TypeVar

import faust
from aiokafka import AIOKafkaConsumer, ConsumerRecord
from aiokafka.errors import KafkaError
from faust.tables.manager import TableManager
from faust.transport.drivers import aiokafka as driver
from mode import CrashingSupervisor
from mode.threads import WorkerThread

from streams.kafka.connection import Kafka
from streams.kafka.offsets import worker_group

T = TypeVar("T")

SESSION_SECONDS = 8
ABSENT_SECONDS = 60
REQUEST_SECONDS = 15
_COMMIT_SECONDS = 0.25


class _DaemonThread(WorkerThread):
    """A consumer that is waiting for a dead broker must not keep the process from ending."""

    def start(self) -> None:
        self.daemon = True
        super().start()

    def stop(self) -> None:
        self.is_stopped.wait(1)


class _ConsumerThread(driver.AIOKafkaConsumerThread):
    Worker = _DaemonThread

    def _create_worker_consumer(self, transport: Any) -> AIOKafkaConsumer:
        kafka = transport.app.kafka
        return AIOKafkaConsumer(
            **kafka.client_config(),
            client_id="moodstream-worker",
            group_id=worker_group(kafka),
            enable_auto_commit=False,
            # Any other setting passes over deleted records in silence.
            auto_offset_reset="none",
            isolation_level="read_committed",
            session_timeout_ms=SESSION_SECONDS * 1000,
            heartbeat_interval_ms=500,
            request_timeout_ms=REQUEST_SECONDS * 1000,
            # A worker that takes nothing for this long leaves its partitions to the others, until it takes again.
            max_poll_interval_ms=ABSENT_SECONDS * 1000,
            # New partitions are noticed this soon.
            metadata_max_age_ms=5_000,
            # A busy partition's next fetch waits behind the idle ones' long poll.
            fetch_max_wait_ms=50,
        )

    def verify_event_path(self, now: float, tp: Any) -> None:
        """Faust's stall warnings count messages on the path that is left out. `Health` does that job."""


class Consumer(driver.Consumer):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.acked: dict[int, int] = {}
        self._sent: dict[Any, int] = {}

    @property
    def client(self) -> AIOKafkaConsumer:
        """To be used only through `in_thread`."""
        return self._thread._ensure_consumer()

    async def in_thread(self, call: Coroutine[Any, Any, T]) -> T:
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(call, self._thread.thread_loop))

    async def records(self, timeout_ms: int, limit: int) -> list[ConsumerRecord]:
        """In the consumer's thread."""
        try:
            fetched = await self.client.getmany(timeout_ms=timeout_ms, max_records=limit)
        finally:
            # aiokafka counts a call that raised as still running, and so would never notice a stuck worker.
            self.client._subscription._fetch_count = 0
        return [record for records in fetched.values() for record in records]

    async def force_commit(self, topics: Any = None, start_new_transaction: bool = True) -> bool:
        """Called by Faust on its timer, before a rebalance and at the end. Failing costs nothing but a stale lag."""
        offsets = {at: self.acked[at.partition] for at in self.client.assignment() if at.partition in self.acked}
        if offsets and offsets != self._sent:
            try:
                await asyncio.wait_for(self.in_thread(self.client.commit(offsets)), 2)
            except (KafkaError, TimeoutError):
                return False
            self._sent = offsets
        return True

    def forget_acks(self) -> None:
        self.acked, self._sent = {}, {}

    def close(self) -> None:
        """Faust closes the client from the wrong thread when a rebalance meets a shutdown, and then never leaves."""

    def _new_consumer_thread(self) -> _ConsumerThread:
        return _ConsumerThread(self, loop=self.loop, beacon=self.beacon)


class _Producer(driver.Producer):
    def _settings_auth(self) -> Mapping[str, Any]:
        return self.app.kafka.client_config()  # type: ignore[attr-defined,no-any-return]

    async def on_start(self) -> None:
        await super().on_start()
        # The first alert would otherwise wait for its topic's metadata.
        await self._ensure_producer().partitions_for(self.app.kafka.topic("alerts"))  # type: ignore[attr-defined]

    async def flush(self) -> None:
        """Faust flushes inside a rebalance, without a deadline. The outbox already holds whatever is unconfirmed."""


class _Transport(driver.Transport):
    Consumer = Consumer
    Producer = _Producer


class _NoTables(TableManager):
    """Faust's table recovery is what starts its message-by-message fetcher and moves it to the group's offsets."""

    async def on_start(self) -> None:
        self._tables_registered.set()

    async def on_rebalance(self, *args: Any, **kwargs: Any) -> None:
        pass


class App(faust.App):
    def __init__(self, kafka: Kafka) -> None:
        self.kafka = kafka
        super().__init__(
            worker_group(kafka),
            # Without this, bare variables such as BROKER_URL override what is set here.
            env={},
            TableManager=_NoTables,
            agent_supervisor=CrashingSupervisor,
            web_enabled=False,
            topic_allow_declare=False,
            topic_disable_leader=True,
            key_serializer="raw",
            value_serializer="raw",
            stream_wait_empty=False,
            broker_client_id="moodstream-worker",
            broker_commit_interval=_COMMIT_SECONDS,
            producer_acks=-1,
            producer_max_batch_size=256 * 1024,
            producer_request_timeout=REQUEST_SECONDS,
        )

    async def wait_for_crash(self) -> BaseException:
        await self._crashed.wait()
        return self.crash_reason or RuntimeError()

    def on_rebalance_return(self) -> None:
        """With no tables to recover, a rebalance is over as soon as it returns."""
        self.on_rebalance_end()

    def _new_transport(self) -> _Transport:
        return _Transport(self.conf.broker, self)

    _new_producer_transport = _new_transport

    def _create_directories(self) -> None:
        """Nothing is kept on disk."""

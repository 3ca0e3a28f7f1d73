"""The workers' member of their consumer group. This is the one file that leans on aiokafka's insides."""

import asyncio
from contextlib import suppress

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.errors import KafkaError

from streams.kafka.connection import Kafka
from streams.kafka.offsets import worker_group

SESSION_SECONDS = 8  # a dead worker's partitions move after this long
ABSENT_SECONDS = 60  # and so do those of a worker that fetches nothing, until it fetches again
REQUEST_SECONDS = 15
_COMMIT_SECONDS = 0.25


class Consumer:
    """Reading starts at the positions in Redis. The group's offsets only measure lag, and reveal a loss in Redis."""

    def __init__(self, kafka: Kafka) -> None:
        self.client = AIOKafkaConsumer(
            kafka.topic("writings"),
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
            max_poll_interval_ms=ABSENT_SECONDS * 1000,
            # New partitions are noticed this soon.
            metadata_max_age_ms=5_000,
            # A busy partition's next fetch waits behind the idle ones' long poll.
            fetch_max_wait_ms=50,
        )
        self._finished: dict[int, int] = {}
        self._committed: dict[TopicPartition, int] = {}

    async def records(self, *partitions: TopicPartition, most: int, timeout_ms: int = 0) -> list[ConsumerRecord]:
        """Of those partitions, or else of all that are assigned."""
        try:
            fetched = await self.client.getmany(*partitions, timeout_ms=timeout_ms, max_records=most)
        finally:
            # aiokafka counts a call that raised as still running, and so would never notice a stuck worker.
            self.client._subscription._fetch_count = 0
        return [record for records in fetched.values() for record in records]

    def acknowledge(self, offsets: dict[int, int]) -> None:
        """Every record before these offsets is counted, and its alerts are on their topic."""
        self._finished.update(offsets)

    def forget_acknowledgements(self) -> None:
        self._finished, self._committed = {}, {}

    async def keep_committing(self) -> None:
        while True:
            await asyncio.sleep(_COMMIT_SECONDS)
            await self._commit()

    async def leave(self) -> None:
        await self._commit()
        await self.client.stop()

    async def _commit(self) -> None:
        """A failure costs nothing but a stale lag, until the next try."""
        offsets = {
            at: self._finished[at.partition] for at in self.client.assignment() if at.partition in self._finished
        }
        if offsets and offsets != self._committed:
            with suppress(KafkaError, TimeoutError):
                async with asyncio.timeout(2):
                    await self.client.commit(offsets)
                self._committed = offsets

"""The workers' member of their consumer group. This is the one file that leans on aiokafka's insides."""

import asyncio
from contextlib import suppress
from typing import Any

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.abc import AbstractTokenProvider
from aiokafka.consumer.group_coordinator import GroupCoordinator
from aiokafka.errors import KafkaConnectionError, KafkaError

from streams.errors import StreamError
from streams.kafka.clients import answering_brokers
from streams.kafka.connecting.oauth import Tokens
from streams.kafka.connection import Kafka
from streams.kafka.offsets import worker_group

ABSENT_SECONDS = 60  # the partitions of a worker that fetches nothing for this long move, until it fetches again
_COMMIT_SECONDS = 0.25


def _collect_abandoned_commits() -> None:
    """aiokafka lets a commit's request run on once we stop waiting, and asyncio would log its failure as a bug."""
    commit = GroupCoordinator._do_commit_offsets

    def patched(*arguments: Any) -> asyncio.Task[None]:
        task = asyncio.create_task(commit(*arguments))
        task.add_done_callback(lambda _: task.cancelled() or task.exception())
        return task

    GroupCoordinator._do_commit_offsets = patched


_collect_abandoned_commits()


class TokenProvider(AbstractTokenProvider):  # type: ignore[misc]
    """OAUTHBEARER tokens for aiokafka, which asks for one at each connection."""

    def __init__(self, tokens: Tokens) -> None:
        self._tokens = tokens

    async def token(self) -> str:
        try:
            return await asyncio.to_thread(self._tokens.current)
        except StreamError as error:
            # Any other kind of error would end the client's own tasks.
            raise KafkaConnectionError(str(error)) from None

    def extensions(self) -> dict[str, str]:
        return self._tokens.extensions


class Consumer:
    """Reading starts at the positions in Redis. The group's offsets only measure lag, and reveal a loss in Redis."""

    def __init__(self, kafka: Kafka) -> None:
        config = kafka.client_config() | {
            "bootstrap_servers": answering_brokers(kafka),
            "sasl_oauth_token_provider": kafka.tokens and TokenProvider(kafka.tokens),
            # The request to join the group may have to wait out a dead member's session.
            "request_timeout_ms": round(max(kafka.request_timeout, kafka.session_timeout + 2) * 1000),
        }
        self.client = AIOKafkaConsumer(
            kafka.topic("writings"),
            **config,
            client_id="moodstream-worker",
            group_id=worker_group(kafka),
            enable_auto_commit=False,
            # Any other setting passes over deleted records in silence.
            auto_offset_reset="none",
            isolation_level="read_committed",
            session_timeout_ms=round(kafka.session_timeout * 1000),
            heartbeat_interval_ms=500,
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

"""What the workers' consumer assumes of aiokafka's insides."""

import asyncio
import gc
from unittest.mock import AsyncMock

import pytest
from aiokafka import TopicPartition
from aiokafka.consumer.group_coordinator import GroupCoordinator
from aiokafka.errors import KafkaConnectionError
from aiokafka.structs import OffsetAndMetadata

import agents.worker.fetching.consumer  # noqa: F401 (importing it mends aiokafka)


class FrozenCoordinator(GroupCoordinator):
    """Answers no request, and fails them all once `closed` is set."""

    def __init__(self):
        self.group_id, self.generation, self.member_id, self.coordinator_id = "workers", 1, "me", 1
        self.ensure_coordinator_known, self._commit_lock = AsyncMock(), asyncio.Lock()
        self.asked, self.closed = asyncio.Event(), asyncio.Event()

    async def _send_req(self, request):
        self.asked.set()
        await self.closed.wait()
        raise KafkaConnectionError


def test_a_commit_that_fails_after_it_was_given_up_is_not_logged_as_a_bug(caplog):
    async def give_up():
        coordinator, offsets = FrozenCoordinator(), {TopicPartition("writings", 0): OffsetAndMetadata(1, "")}
        committing = asyncio.create_task(coordinator.commit_offsets(None, offsets))
        await coordinator.asked.wait()
        committing.cancel()
        with pytest.raises(asyncio.CancelledError):
            await committing
        coordinator.closed.set()
        while len(asyncio.all_tasks()) > 1:
            await asyncio.sleep(0)

    asyncio.run(give_up())
    gc.collect()
    assert not [record for record in caplog.records if "_do_commit_offsets" in record.getMessage()]

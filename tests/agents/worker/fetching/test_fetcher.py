"""Reading ahead, with a list in place of the broker. tests/agents/worker has the fetcher on real servers."""

import asyncio
from types import SimpleNamespace
from unittest.mock import AsyncMock, Mock

import pytest
from aiokafka import ConsumerRecord, TopicPartition
from aiokafka.errors import CorruptRecordException

from agents.monitoring.health import Health
from agents.settings import load_settings
from agents.store.positions import Position
from agents.worker.fetching.fetcher import Fetcher
from streams.codec import encode
from streams.records import Writing


class OnePartition:
    """Stands in for both the consumer and its client. It has `end` records, and has handed over those before `at`."""

    def __init__(self, topic):
        self.client, self.topic, self.at, self.end, self.error = self, topic, 0, 1, None
        self.assignment = Mock(return_value=frozenset({TopicPartition(topic, 0)}))
        self.forget_acknowledgements = Mock()

    async def records(self, *_, most, timeout_ms=0):
        offsets = range(self.at, min(self.at + most, self.end))
        self.at = offsets.stop
        if self.error:
            raise self.error
        values = {offset: encode(Writing("ann", "tea", str(offset))) for offset in offsets}
        return [ConsumerRecord(self.topic, 0, n, 1, 1, None, value, None, 0, 0, ()) for n, value in values.items()]

    async def position(self, _):
        return self.at

    def seek(self, _, offset):
        self.at = offset


async def fetcher_after_one_record():
    settings = load_settings()
    consumer, store, broker = OnePartition(settings.kafka.topic("writings")), AsyncMock(), AsyncMock()
    store.positions.return_value = {0: Position()}
    broker.fresh_topic.return_value.partitions = {0: SimpleNamespace(first=0, committed=0, end=1000)}
    fetcher = Fetcher(consumer, settings, store, broker, Health(600), Mock())
    assert (await fetcher.next_batch()).spans == {0: range(1)}
    consumer.end = 1000
    return fetcher, consumer


def test_reading_ahead_takes_few_records_and_the_next_batch_starts_with_them():
    async def check():
        fetcher, consumer = await fetcher_after_one_record()
        for _ in range(20):
            await fetcher.read_ahead()
        assert 1 < consumer.at < 100
        batch = await fetcher.next_batch()
        assert [one.offset for one in batch.arrivals] == list(batch.spans[0]) == list(range(1, 1000))

    asyncio.run(check())


def test_an_error_while_reading_ahead_sends_the_fetcher_back_to_the_position_in_redis():
    async def check():
        fetcher, consumer = await fetcher_after_one_record()
        consumer.error = CorruptRecordException()
        await fetcher.read_ahead()
        consumer.error = None
        assert [one.offset for one in (await fetcher.next_batch()).arrivals] == list(range(1000))

    asyncio.run(check())


@pytest.mark.parametrize(("in_redis", "lost"), [(150, False), (120, True)], ids=["committed meanwhile", "lost"])
def test_a_seek_tells_a_batch_committed_meanwhile_from_a_loss_in_redis(caplog, in_redis, lost):
    settings = load_settings()
    consumer, store, broker = OnePartition(settings.kafka.topic("writings")), AsyncMock(), AsyncMock()
    store.positions.side_effect = [{0: Position(offset=offset)} for offset in (120, in_redis, in_redis)]
    broker.fresh_topic.return_value.partitions = {0: SimpleNamespace(first=0, committed=150, end=160)}
    consumer.end = 160
    batch = asyncio.run(Fetcher(consumer, settings, store, broker, Health(600), Mock()).next_batch())
    assert (batch.spans, "Redis has lost" in caplog.text) == ({0: range(in_redis, 160)}, lost)

"""How the stream stands: lag at the broker, what was not scored, and what each worker last said of itself."""

import asyncio
from collections import Counter
from contextlib import AsyncExitStack, ExitStack
from typing import Self

from msgspec import Struct

from agents.store.positions import belong_to_another_topic
from agents.store.presence import Presence
from agents.store.store import open_store
from streams.kafka import clients
from streams.kafka.connection import Kafka
from streams.kafka.offsets import Offsets, describe_writings, topic_replaced


class Partition(Struct, frozen=True):
    partition: int
    end: int
    lag: int


class Status(Struct, frozen=True):
    """A `lag` of zero means that every record is counted in Redis, and every alert is on its topic."""

    topic: str
    lag: int
    partitions: list[Partition]
    workers: list[Presence]
    skipped: dict[str, int]  # records of this topic that were not scored, by reason. Exact repeats are left out
    partly_read: dict[str, int]  # writings that were cut for their length, or that the model cannot read
    problems: list[str]  # with Redis, whether or not a worker is there to notice


class StatusReader:
    """Keeps its connections open between reads. Use it as a context manager."""

    def __init__(self, kafka: Kafka, redis_url: str) -> None:
        self._kafka, self._redis_url = kafka, redis_url

    def __enter__(self) -> Self:
        with ExitStack() as resources:
            self._admin = resources.enter_context(clients.admin(self._kafka))
            self._runner = resources.enter_context(asyncio.Runner())
            redis = AsyncExitStack()
            self._store = self._runner.run(redis.enter_async_context(open_store(self._redis_url, self._kafka.prefix)))
            resources.push(lambda *failure: self._runner.run(redis.__aexit__(*failure)))
            self._resources = resources.pop_all()
        return self

    def __exit__(self, *failure: object) -> None:
        self._resources.__exit__(*failure)  # type: ignore[arg-type]

    def read(self) -> Status:
        topic = describe_writings(self._admin, self._kafka)
        server = self._runner.run(self._store.server())
        positions = self._runner.run(self._store.positions(topic.partitions))
        if belong_to_another_topic(positions, topic.identity):
            raise topic_replaced(self._kafka)
        # Redis is behind the group only when it has lost data, and the workers may not have noticed yet.
        counted = {number: 0 if server.has_lost_keys else position.offset for number, position in positions.items()}
        partitions = [
            Partition(number, at.end, Offsets(at.first, at.end, min(at.committed, counted[number])).lag)
            for number, at in topic.partitions.items()
        ]
        problems = [server.refusal] if server.refusal else []
        if server.has_lost_keys:
            problems.append("Redis has evicted keys, so subjects may be missing until the workers have rebuilt them")
        return Status(
            self._kafka.topic("writings"),
            sum(one.lag for one in partitions),
            partitions,
            self._runner.run(self._store.workers()),
            skipped=dict(sum((Counter(one.skipped) for one in positions.values()), Counter[str]())),
            partly_read=dict(sum((Counter(one.partly_read) for one in positions.values()), Counter[str]())),
            problems=problems + self._runner.run(self._store.risks()),
        )

"""How the stream stands: lag at the broker, and what each worker last said of itself."""

import asyncio
from contextlib import AsyncExitStack, ExitStack
from typing import Self

from msgspec import Struct, json

from agents.store.positions import are_foreign
from agents.store.store import Tables, open_tables
from streams.kafka import clients
from streams.kafka.connection import Kafka
from streams.kafka.offsets import Offsets, describe_writings, topic_replaced

FORMAT = 1
_SILENT_SECONDS = 5


class Presence(Struct, frozen=True):
    """`problems` is empty when the worker is ready."""

    name: str
    model: str | None
    partitions: list[int]
    problems: list[str]
    metrics: str
    format: int = FORMAT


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


async def announce(tables: Tables, presence: Presence) -> None:
    key = _key(tables, presence.name)
    await tables.redis.set(key, json.encode(presence), ex=_SILENT_SECONDS)
    # The set is only an index, which spares `status` a scan of every subject.
    await tables.redis.sadd(_key(tables), key)
    await tables.redis.expire(_key(tables), _SILENT_SECONDS)


async def withdraw(tables: Tables, name: str) -> None:
    await tables.redis.delete(_key(tables, name))


class StatusReader:
    def __init__(self, kafka: Kafka, redis_url: str) -> None:
        self._kafka, self._redis_url = kafka, redis_url

    def __enter__(self) -> Self:
        with ExitStack() as resources:
            self._admin = resources.enter_context(clients.admin(self._kafka))
            self._runner = resources.enter_context(asyncio.Runner())
            redis = AsyncExitStack()
            self._tables = self._runner.run(redis.enter_async_context(open_tables(self._redis_url, self._kafka.prefix)))
            resources.push(lambda *failure: self._runner.run(redis.__aexit__(*failure)))
            self._resources = resources.pop_all()
        return self

    def __exit__(self, *failure: object) -> None:
        self._resources.__exit__(*failure)  # type: ignore[arg-type]

    def read(self) -> Status:
        topic = describe_writings(self._admin, self._kafka)
        positions = self._runner.run(self._tables.positions(topic.partitions))
        if are_foreign(positions, topic.identity):
            raise topic_replaced(self._kafka)
        partitions = [
            # Redis is behind the group only when it has lost data, and the workers may not have noticed yet.
            Partition(number, at.end, Offsets(at.first, at.end, min(at.committed, positions[number].offset)).lag)
            for number, at in topic.partitions.items()
        ]
        workers = self._runner.run(_workers(self._tables))
        return Status(self._kafka.topic("writings"), sum(one.lag for one in partitions), partitions, workers)


async def _workers(tables: Tables) -> list[Presence]:
    keys = sorted(await tables.redis.smembers(_key(tables)))
    stored = await tables.redis.mget(keys) if keys else []
    if dead := [key for key, value in zip(keys, stored, strict=True) if value is None]:
        await tables.redis.srem(_key(tables), *dead)
    return [json.decode(value, type=Presence) for value in stored if value]


def _key(tables: Tables, name: str = "") -> str:
    return f"{tables.prefix}:workers:{name}"

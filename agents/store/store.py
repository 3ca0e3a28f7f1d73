"""The one interface to Redis, be it a single server, one that Sentinels watch, or a cluster."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from typing import Any, Literal

from msgspec import DecodeError, Struct, json
from redis.exceptions import (
    AskError,
    AuthenticationError,
    ClusterCrossSlotError,
    ClusterDownError,
    RedisClusterException,
    RedisError,
)
from redis.exceptions import ConnectionError as Unreachable

from agents.errors import WorkerError
from agents.store.connections.single import Connection
from agents.store.connections.urls import connect
from agents.store.positions import Position, merge_positions
from agents.store.presence import Presence
from agents.store.server import Server, describe_server, is_a_cluster, may_evict, may_not_persist
from agents.store.shards import Shard, hash_tag, shard_number
from streams.kafka.control import Erasure

# What every method raises when Redis is down, full or read-only. Each is safe to call again.
StoreUnavailable = RedisError

_PRESENCE_SECONDS = 5
_REPLICA_SECONDS = 2


class Layout(Struct, frozen=True):
    """The note that keeps a process with another number of shards, or a half-moved state, from being taken for right.

    A single Redis has one only if its state was moved there.
    """

    shards: int
    moving: bool = False
    moved_from: str = ""  # stands for the state that a finished move copied


class Store:
    """One deployment's keys, which all start with its prefix. Open it with `open_store`.

    Subjects and positions are in its `shards`. On a cluster or through Sentinel, every method waits out a failover.
    """

    def __init__(self, connection: Connection, prefix: str, variable: str) -> None:
        """`variable` is the one that held the URL."""
        self._connection, self._redis, self._call = connection, connection.client, connection.call
        self.prefix, self.address, self._variable = prefix, connection.address, variable
        count = connection.shards
        tags = [f"{hash_tag(number, count)}:" for number in range(count)] if count else [""]
        self.shards = [Shard(connection, self._key(tag)) for tag in tags]
        self._erasures: Mapping[str, Erasure] = {}
        self._erasures_by_shard: dict[Shard, tuple[list[Erasure], bytes]] = {}

    @contextmanager
    def explaining_failures(self) -> Iterator[None]:
        """Turns a failure of Redis in the block into a `WorkerError` that names this store's server."""
        address, variable = self.address, self._variable
        try:
            yield
        except AuthenticationError:
            raise WorkerError(f"Redis at {address} wants another user or password in {variable}") from None
        except (RedisError, RedisClusterException) as error:
            if not self._connection.shards and isinstance(error, AskError | ClusterCrossSlotError | ClusterDownError):
                raise WorkerError(is_a_cluster(address)) from None
            hint = f" Check {variable}, or see `moodstream services up`" if isinstance(error, Unreachable) else ""
            raise WorkerError(f"cannot use Redis at {address}: {error}{hint}") from None

    def stop_waiting_for_failovers(self) -> None:
        """For a caller that tries again by itself, and wants to hear of each failure."""
        self._connection.patience = 0

    def shard_of(self, digest: str) -> Shard:
        return self.shards[shard_number(digest, len(self.shards))]

    async def positions(self, partitions: Iterable[int]) -> dict[int, Position]:
        """How far every shard has counted each partition. To change a position, load the shard's own."""
        partitions = list(partitions)
        by_shard = await asyncio.gather(*(shard.positions(partitions) for shard in self.shards))
        return {number: merge_positions([positions[number] for positions in by_shard]) for number in partitions}

    async def scan(self, kind: Literal["subject", "partition"]) -> AsyncIterator[str]:
        """The digests or the partitions' numbers, some more than once. It goes through every key, so it is slow."""
        pattern = self._key(f"{'{*}:' if self._connection.shards else ''}{kind}:*")
        async for key in self._redis.scan_iter(pattern, count=10_000):
            yield key.rpartition(b":")[2].decode()

    async def known_partitions(self) -> set[int]:
        """Those with a position, whatever its topic."""
        return {int(number) async for number in self.scan("partition")}

    async def ensure_erased(self, erasures: Mapping[str, Erasure]) -> None:
        """Carries out the erasures in each shard that has not had exactly these, as a restored backup has not."""
        if erasures is not self._erasures:
            by_shard = defaultdict(list)
            for digest in sorted(erasures):
                by_shard[self.shard_of(digest)].append(erasures[digest])
            self._erasures = erasures
            self._erasures_by_shard = {
                shard: (own, b"1:%d:%d" % (len(own), sum(erasure.time_ms for erasure in own)))
                for shard, own in by_shard.items()
            }
        for shard, (own, mark) in self._erasures_by_shard.items():
            await shard.ensure_erased(own, mark)

    async def layout(self) -> Layout | None:
        """Raises `WorkerError` if the state has another number of shards than the URL."""
        if (stored := await self._call(self._redis.get, self._key("layout"))) is None:
            return None
        try:
            layout = json.decode(stored, type=Layout)
        except DecodeError:
            raise WorkerError(f"{self._key('layout')} in Redis at {self.address} is another program's key") from None
        if layout.shards > 1 and not self._connection.shards:
            raise WorkerError(is_a_cluster(self.address))
        if layout.shards != len(self.shards):
            raise WorkerError(
                f"Redis at {self.address} holds {self.prefix} in {layout.shards} shards, and not {len(self.shards)}: "
                f"put shards={layout.shards} in the URL's query"
            )
        return layout

    async def set_layout(self, layout: Layout) -> None:
        await self._call(self._redis.set, self._key("layout"), json.encode(layout))

    async def check_layout(self, claim: bool = False) -> None:
        """Raises `WorkerError` unless the state may be used. With `claim`, a cluster with no note is given ours."""
        layout = await self.layout()
        if layout and layout.moving:
            raise WorkerError(f"a move to Redis at {self.address} is unfinished: run `moodstream redis move` again")
        if claim and layout is None and self._connection.shards:
            await self._call(self._redis.set, self._key("layout"), json.encode(Layout(len(self.shards))), nx=True)
            await self.check_layout()

    async def server(self) -> Server:
        primaries = await self._call(self._connection.primaries)
        evicted = any(node.info.get("evicted_keys") for node in primaries)
        handled = await self._call(self._redis.get, self._key("evictions")) if evicted else None
        return describe_server(primaries, [shard.slot for shard in self.shards if self._connection.shards], handled)

    async def mark_evictions_handled(self, server: Server) -> None:
        await self._call(self._redis.set, self._key("evictions"), b" ".join(sorted(server.evictions)))

    async def risks(self) -> list[str]:
        """What stops no worker now, and would cost subjects or time at a restart or a failover. It asks every node."""

        async def of_replica(address: str, ask: Callable[[], Awaitable[dict[str, Any]]]) -> list[str | None]:
            try:
                info = await asyncio.wait_for(ask(), _REPLICA_SECONDS)
            except (RedisError, TimeoutError):
                return [f"Redis's replica at {address} does not answer"]
            return [may_evict(address, info), may_not_persist(address, info)]

        primaries, replicas = await self._call(self._connection.primaries), await self._call(self._connection.replicas)
        risks = [may_not_persist(node.address, node.info) for node in primaries]
        for found in await asyncio.gather(*map(of_replica, replicas, replicas.values())):
            risks += found
        return sorted(filter(None, risks))

    async def announce(self, presence: Presence) -> None:
        """The worker is listed for the next few seconds."""
        key, index = self._key(f"workers:{presence.name}"), self._key("workers:")
        await self._call(self._redis.set, key, json.encode(presence), ex=_PRESENCE_SECONDS)
        # The index spares `workers` a scan of every subject.
        await self._call(self._redis.sadd, index, key)
        await self._call(self._redis.expire, index, _PRESENCE_SECONDS)

    async def withdraw(self, name: str) -> None:
        await self._call(self._redis.delete, self._key(f"workers:{name}"))

    async def workers(self) -> list[Presence]:
        index = self._key("workers:")
        keys = sorted(await self._call(self._redis.smembers, index))
        # One at a time, since a cluster has them on different nodes.
        stored = [await self._call(self._redis.get, key) for key in keys]
        if dead := [key for key, value in zip(keys, stored, strict=True) if value is None]:
            await self._call(self._redis.srem, index, *dead)
        return [json.decode(value, type=Presence) for value in stored if value]

    def _key(self, name: str) -> str:
        return f"{self.prefix}:{name}"


@asynccontextmanager
async def open_store(url: str, prefix: str, *, as_target: bool = False) -> AsyncIterator[Store]:
    """A failure of Redis that leaves the block becomes a `WorkerError` that names the server.

    Only the target of a move may hold an unfinished one.
    """
    flag, variable = ("--to", "MOODSTREAM_REDIS_TARGET") if as_target else ("--redis", "MOODSTREAM_REDIS")
    connection = connect(url, f"{flag} ({variable})")
    store = Store(connection, prefix, variable)
    try:
        with store.explaining_failures():
            await connection.open()
            await (store.layout() if as_target else store.check_layout())
            yield store
    finally:
        await connection.close()

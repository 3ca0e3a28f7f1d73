"""The one interface to Redis. A batch takes one round trip to load, one to save, and one more if it published."""

import os
from collections.abc import AsyncIterator, Collection, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from importlib.resources import files
from typing import Any
from urllib.parse import urlsplit

from msgspec import json
from redis.asyncio import Redis
from redis.exceptions import AuthenticationError, ReadOnlyError, RedisError
from redis.exceptions import ConnectionError as Unreachable

from agents.errors import WorkerError
from agents.store.hashes import HEAD, REVISION, Fields, Write, encode, partition_key, subject_key
from agents.store.history import SubjectHead
from agents.store.positions import OUTBOX, Position, read_position
from agents.store.presence import Presence
from agents.store.server import Server, describe_server
from streams.kafka.control import Erasure

# What every method raises when Redis is down, full or read-only. Each is safe to call again.
StoreUnavailable = RedisError

# An erased subject leaves its cut-off behind for this long, for workers that have yet to read the control topic.
_TOMBSTONE_MS = 600_000
_PRESENCE_SECONDS = 5


class Store:
    """One deployment's keys, which all start with its prefix. Open it with `open_store`."""

    def __init__(self, redis: Redis, prefix: str) -> None:
        self._redis, self.prefix = redis, prefix
        self._erasures: Mapping[str, Erasure] = {}
        self._erasures_mark = b""
        self._load, self._save, self._clear_outboxes, self._erase = (
            redis.register_script((files(__package__) / "scripts" / f"{name}.lua").read_text(encoding="utf-8"))
            for name in ("load", "save", "clear_outboxes", "erase")
        )

    @property
    def address(self) -> str:
        """Fit for a message, unlike the URL, which may hold a password."""
        settings = self._redis.connection_pool.connection_kwargs
        return str(settings.get("path") or f"{settings.get('host', 'localhost')}:{settings.get('port', 6379)}")

    async def load(
        self, partitions: Iterable[int], subjects: Mapping[str, Collection[bytes]]
    ) -> tuple[dict[int, Position], dict[str, Fields]]:
        """At one instant: the partitions' positions, and by digest each subject's revision, head and named fields."""
        partitions = list(partitions)
        keys = [*map(partition_key, partitions), *map(subject_key, subjects)]
        names = [*[(OUTBOX,)] * len(partitions), *subjects.values()]
        rows = await self._load(self._prefixed(keys), [b"".join(more) for more in names])
        hashes = [dict(zip((REVISION, HEAD, *more), row, strict=True)) for more, row in zip(names, rows, strict=True)]
        positions = dict(zip(partitions, map(read_position, hashes), strict=False))
        return positions, dict(zip(subjects, hashes[len(partitions) :], strict=True))

    async def positions(self, partitions: Iterable[int]) -> dict[int, Position]:
        return (await self.load(partitions, {}))[0]

    async def known_partitions(self) -> set[int]:
        """Those with a position, whatever its topic. It scans every key, so it is slow."""
        keys = self._redis.scan_iter(self._key(partition_key("*")), count=10_000)
        return {int(key.rpartition(b":")[2]) async for key in keys}

    async def load_subject(self, digest: str) -> tuple[Fields, int]:
        """Every field of one subject, and the milliseconds until it expires."""
        key = self._key(subject_key(digest))
        together = self._redis.pipeline()
        together.hgetall(key)
        together.pttl(key)
        fields, life_ms = await together.execute()
        return fields, life_ms

    async def save(self, writes: Sequence[Write]) -> bytes | None:
        """Makes all of the writes and returns their revision; or none and None, if any hash changed since its load."""
        # Random and not counted up, so that a Redis that lost data can never arrive at an old revision again.
        revision = os.urandom(8)
        if not writes:
            return revision
        headers = [
            b"%d %d %b %b" % (write.expires_ms, write.replaces, b"".join(write.fields), write.revision or b"")
            for write in writes
        ]
        values = [value for write in writes for value in write.fields.values()]
        keys = self._prefixed([write.key for write in writes])
        return revision if await self._save(keys, [revision, *headers, *values]) else None

    async def clear_outboxes(self, partitions: Iterable[int], revision: bytes) -> None:
        """To be called once Kafka has confirmed all that these outboxes held at `revision`."""
        if keys := self._prefixed(map(partition_key, partitions)):
            await self._clear_outboxes(keys, [revision])

    async def erase(self, erasures: Sequence[Erasure]) -> None:
        """Delete whatever was stored before each erasure. Doing it again deletes nothing newer."""
        for start in range(0, len(erasures), 1000):
            some = erasures[start : start + 1000]
            arguments: list[Any] = [os.urandom(8)]
            for erasure in some:
                arguments += (erasure.time_ms, encode(SubjectHead(erasure=erasure)), erasure.time_ms + _TOMBSTONE_MS)
            await self._erase(self._prefixed(subject_key(erasure.digest) for erasure in some), arguments)

    async def ensure_erased(self, erasures: Mapping[str, Erasure]) -> None:
        """`erase`, unless a note in Redis says that exactly these are done. A restored backup has an older note."""
        if erasures is not self._erasures:
            times = [erasure.time_ms for erasure in erasures.values()]
            self._erasures, self._erasures_mark = erasures, b"1:%d:%d" % (len(times), sum(times))
        if erasures and await self._redis.get(self._key("erasures")) != self._erasures_mark:
            await self.erase(list(erasures.values()))
            await self._redis.set(self._key("erasures"), self._erasures_mark)

    async def server(self) -> Server:
        info = await self._redis.info()
        handled: Any = await self._redis.get(self._key("evictions")) if info.get("evicted_keys") else None
        return describe_server(self.address, info, handled)

    async def mark_evictions_handled(self, server: Server) -> None:
        await self._redis.set(self._key("evictions"), server.evictions)

    async def announce(self, presence: Presence) -> None:
        """The worker is listed for the next few seconds."""
        key, index = self._key(f"workers:{presence.name}"), self._key("workers:")
        await self._redis.set(key, json.encode(presence), ex=_PRESENCE_SECONDS)
        # The index spares `workers` a scan of every subject.
        await self._redis.sadd(index, key)
        await self._redis.expire(index, _PRESENCE_SECONDS)

    async def withdraw(self, name: str) -> None:
        await self._redis.delete(self._key(f"workers:{name}"))

    async def workers(self) -> list[Presence]:
        index = self._key("workers:")
        keys = sorted(await self._redis.smembers(index))
        stored = await self._redis.mget(keys) if keys else []
        if dead := [key for key, value in zip(keys, stored, strict=True) if value is None]:
            await self._redis.srem(index, *dead)
        return [json.decode(value, type=Presence) for value in stored if value]

    def _key(self, name: str) -> str:
        return f"{self.prefix}:{name}"

    def _prefixed(self, names: Iterable[str]) -> list[str]:
        return list(map(self._key, names))


@asynccontextmanager
async def open_store(url: str, prefix: str) -> AsyncIterator[Store]:
    """A failure of Redis that leaves the block becomes a `WorkerError` that names the server."""
    try:
        parts = urlsplit(url)
        if "@" in parts.path + parts.fragment + parts.query.partition("=")[0]:
            raise ValueError
        # After a failover the old primary refuses writes, and only a new connection finds the new one.
        redis = Redis.from_url(url, socket_connect_timeout=5, socket_timeout=10, retry_on_error=[ReadOnlyError])
        # A misspelt option in the URL raises only when a connection is made.
        redis.connection_pool.make_connection()  # type: ignore[no-untyped-call]
    except (TypeError, ValueError, RedisError):
        raise WorkerError("--redis (MOODSTREAM_REDIS) is not a valid URL; percent-encode its password") from None
    store = Store(redis, prefix)
    try:
        await redis.ping()
        yield store
    except AuthenticationError:
        raise WorkerError(f"Redis at {store.address} wants another user or password in MOODSTREAM_REDIS") from None
    except RedisError as error:
        hint = " Check MOODSTREAM_REDIS, or see `moodstream services up`" if isinstance(error, Unreachable) else ""
        raise WorkerError(f"cannot use Redis at {store.address}: {error}{hint}") from None
    finally:
        await redis.aclose()

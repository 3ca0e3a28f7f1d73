"""The Redis tables. A batch takes one round trip to load, one to save, and one more if it had anything to publish."""

import os
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import Any
from urllib.parse import urlsplit

from msgspec import Struct
from redis.asyncio import Redis
from redis.exceptions import AuthenticationError, ReadOnlyError, RedisError
from redis.exceptions import ConnectionError as Unreachable

from agents.errors import WorkerError
from agents.store.history import HEAD, REVISION, Head, encode
from agents.store.positions import OUTBOX, Position, read_position
from streams.kafka.control import Erasure

Fields = dict[bytes, bytes | None]

# An erased subject leaves its cut-off behind for this long, for workers that have yet to read the control topic.
_TOMBSTONE_MS = 600_000

# ARGV[n] names the fields of KEYS[n], two letters each.
_LOAD = """
local rows = {}
for n, key in ipairs(KEYS) do
    local fields = {'rv', 'hd'}
    for field in string.gmatch(ARGV[n], '..') do fields[#fields + 1] = field end
    rows[n] = redis.call('HMGET', key, unpack(fields))
end
return rows
"""

# ARGV: the new revision; a plan for each key, "EXPIRY REPLACES FIELDS LOADED-REVISION"; then all the fields' values.
# An argument costs the client more than Lua spends on a plan. A full Redis refuses only a script's first write, so a
# save is never cut in half.
_SAVE = """
local plans = {}
for n, key in ipairs(KEYS) do
    plans[n] = {string.match(ARGV[n + 1], '^(%d+) (%d) (%S+) (.*)$')}
    if (redis.call('HGET', key, 'rv') or '') ~= plans[n][4] then return 0 end
end
local at = #KEYS + 1
for n, key in ipairs(KEYS) do
    local expiry, replaces, names = unpack(plans[n])
    local fields = {'rv', ARGV[1]}
    for name in string.gmatch(names, '..') do
        at = at + 1
        table.insert(fields, name)
        table.insert(fields, ARGV[at])
    end
    if replaces == '1' then redis.call('DEL', key) end
    redis.call('HSET', key, unpack(fields))
    if expiry ~= '0' then redis.call('PEXPIREAT', key, expiry) end
end
return 1
"""

# ARGV[1] is the revision that was published. A partition saved since has those letters in its new outbox.
_CLEAR = """
for n, key in ipairs(KEYS) do
    if redis.call('HGET', key, 'rv') == ARGV[1] then redis.call('HDEL', key, 'ob') end
end
"""

# ARGV: the new revision; then for each key the erasure's time, the head that stays behind, and its expiry.
_ERASE = """
for n, key in ipairs(KEYS) do
    local time = ARGV[3 * n - 1]
    if tonumber(redis.call('HGET', key, 'er') or 0) < tonumber(time) then
        redis.call('DEL', key)
        redis.call('HSET', key, 'rv', ARGV[1], 'er', time, 'hd', ARGV[3 * n])
        redis.call('PEXPIREAT', key, ARGV[3 * n + 1])
    end
end
"""


class Write(Struct, gc=False):
    """New fields for one hash, to be written only if it is still at `revision`."""

    key: str
    revision: bytes | None
    fields: dict[bytes, bytes]
    expires_ms: int = 0
    replaces: bool = False


class Tables:
    def __init__(self, redis: Redis, prefix: str) -> None:
        self.redis = redis
        self.prefix = prefix
        self._erasures: Mapping[str, Erasure] = {}
        self._mark = b""
        self._load, self._save, self._clear, self._erase = map(redis.register_script, (_LOAD, _SAVE, _CLEAR, _ERASE))

    @property
    def address(self) -> str:
        """Fit for a message, unlike the URL, which may hold a password."""
        settings = self.redis.connection_pool.connection_kwargs
        return str(settings.get("path") or f"{settings.get('host', 'localhost')}:{settings.get('port', 6379)}")

    def subject_key(self, digest: str) -> str:
        return f"{self.prefix}:subject:{digest}"

    def partition_key(self, partition: int | str) -> str:
        return f"{self.prefix}:partition:{partition}"

    async def load(
        self, partitions: Iterable[int], subjects: Mapping[str, Sequence[bytes]]
    ) -> tuple[dict[int, Position], dict[str, Fields]]:
        """The partitions' positions; and by digest, each subject's revision, head and the fields named for it."""
        partitions = list(partitions)
        keys = [*map(self.partition_key, partitions), *map(self.subject_key, subjects)]
        names = [*[(OUTBOX,)] * len(partitions), *subjects.values()]
        rows = await self._load(keys, [b"".join(more) for more in names])
        hashes = [dict(zip((REVISION, HEAD, *more), row, strict=True)) for more, row in zip(names, rows, strict=True)]
        positions = dict(zip(partitions, map(read_position, hashes), strict=False))
        return positions, dict(zip(subjects, hashes[len(partitions) :], strict=True))

    async def positions(self, partitions: Iterable[int]) -> dict[int, Position]:
        return (await self.load(partitions, {}))[0]

    async def save(self, writes: Sequence[Write]) -> bytes | None:
        """All of the writes, and their new revision; or none of them, if any hash has changed since it was loaded."""
        # Random and not counted up, so that a Redis that lost data can never arrive at an old revision again.
        revision = os.urandom(8)
        if not writes:
            return revision
        plans = [
            b"%d %d %b %b" % (write.expires_ms, write.replaces, b"".join(write.fields), write.revision or b"")
            for write in writes
        ]
        values = [value for write in writes for value in write.fields.values()]
        return revision if await self._save([write.key for write in writes], [revision, *plans, *values]) else None

    async def clear_outboxes(self, partitions: Iterable[int], revision: bytes) -> None:
        if keys := [self.partition_key(partition) for partition in partitions]:
            await self._clear(keys, [revision])

    async def erase(self, erasures: Sequence[Erasure]) -> None:
        """Delete whatever was stored before each erasure. Doing it again deletes nothing newer."""
        for start in range(0, len(erasures), 1000):
            some = erasures[start : start + 1000]
            arguments: list[Any] = [os.urandom(8)]
            for erasure in some:
                arguments += (erasure.time_ms, encode(Head(erasure=erasure)), erasure.time_ms + _TOMBSTONE_MS)
            await self._erase([self.subject_key(erasure.digest) for erasure in some], arguments)

    async def apply(self, erasures: Mapping[str, Erasure]) -> None:
        """Erase, unless Redis says that it has done just these. One restored from a backup will not say so."""
        if erasures is not self._erasures:
            times = [erasure.time_ms for erasure in erasures.values()]
            self._erasures, self._mark = erasures, b"1:%d:%d" % (len(times), sum(times))
        if erasures and await self.redis.get(f"{self.prefix}:erasures") != self._mark:
            await self.erase(list(erasures.values()))
            await self.redis.set(f"{self.prefix}:erasures", self._mark)

    async def check_server(self) -> None:
        info = await self.redis.info()
        if info.get("cluster_enabled"):
            raise WorkerError(f"Redis at {self.address} is a cluster, but a save spans keys: use a single primary")
        if info.get("maxmemory") and info.get("maxmemory_policy") != "noeviction":
            raise WorkerError(f"Redis at {self.address} may evict subjects unnoticed: set maxmemory-policy noeviction")


@asynccontextmanager
async def open_tables(url: str, prefix: str) -> AsyncIterator[Tables]:
    """A failure of Redis inside the block becomes one line that names the server."""
    try:
        parts = urlsplit(url)
        if "@" in parts.path + parts.fragment + parts.query.partition("=")[0]:
            raise ValueError
        # After a failover the old primary refuses writes, and only a new connection finds the new one.
        redis = Redis.from_url(url, socket_connect_timeout=5, socket_timeout=10, retry_on_error=[ReadOnlyError])
        # Only this finds a misspelt option.
        redis.connection_pool.make_connection()  # type: ignore[no-untyped-call]
    except (TypeError, ValueError, RedisError):
        raise WorkerError("--redis (MOODSTREAM_REDIS) is not a valid URL; percent-encode its password") from None
    tables = Tables(redis, prefix)
    try:
        await redis.ping()
        yield tables
    except AuthenticationError:
        raise WorkerError(f"Redis at {tables.address} wants another user or password in MOODSTREAM_REDIS") from None
    except RedisError as error:
        hint = " Check MOODSTREAM_REDIS, or see `moodstream services up`" if isinstance(error, Unreachable) else ""
        raise WorkerError(f"cannot use Redis at {tables.address}: {error}{hint}") from None
    finally:
        await redis.aclose()

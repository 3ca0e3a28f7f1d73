"""One shard: some of the subjects, with positions and outboxes of its own. Each of its scripts is atomic.

A single Redis has one shard. In a cluster a hash tag keeps each shard's keys in one slot, and so on one node. Whatever
that node loses, a shard's positions therefore say which writings its subjects have counted.
"""

import os
import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache
from importlib.resources import files
from itertools import count
from typing import Any

from msgspec import json
from redis.crc import REDIS_CLUSTER_HASH_SLOTS, key_slot

from agents.store.connections.single import Connection
from agents.store.hashes import HEAD, REVISION, Fields, Write, encode, partition_key, subject_key
from agents.store.history import SubjectHead
from agents.store.positions import OUTBOX, Position, read_position
from agents.store.server import Sighting
from streams.kafka.control import Erasure

# An erased subject leaves its cut-off behind for this long, for workers that have yet to read the control topic.
_TOMBSTONE_MS = 600_000
_ERASURES_AT_ONCE = 1000


def shard_number(digest: str, shards: int) -> int:
    """Where a subject lives. It is part of the stored format."""
    return int(digest[:8], 16) % shards


@cache
def hash_tag(number: int, shards: int) -> str:
    """Such as `{3of12.43}`. It is part of the stored format.

    The last number is the first that puts the shard in its own twelfth of the slots, so that nodes with equal ranges
    of slots get equal numbers of shards.
    """
    tags = (f"{{{number}of{shards}.{attempt}}}" for attempt in count())
    return next(tag for tag in tags if key_slot(tag.encode()) * shards // REDIS_CLUSTER_HASH_SLOTS == number)


@cache
def _script(name: str) -> str:
    return (files(__package__) / "scripts" / f"{name}.lua").read_text(encoding="utf-8")


class Shard:
    """The keys that start with `prefix`. A batch takes one round trip to load, one to save, and one if it published."""

    def __init__(self, connection: Connection, prefix: str) -> None:
        self._redis, self._call, self._prefix = connection.client, connection.call, prefix
        self.slot = key_slot(prefix.encode())
        self._load, self._save, self._clear_outboxes, self._erase = (
            self._redis.register_script(_script(name)) for name in ("load", "save", "clear_outboxes", "erase")
        )

    async def load(
        self, partitions: Iterable[int], subjects: Mapping[str, Collection[bytes]]
    ) -> tuple[dict[int, Position], dict[str, Fields]]:
        """At one instant: the partitions' positions, and by digest each subject's revision, head and named fields."""
        partitions = list(partitions)
        keys = [*map(partition_key, partitions), *map(subject_key, subjects)]
        names = [*[(OUTBOX,)] * len(partitions), *subjects.values()]
        rows = await self._call(self._load, self._prefixed(keys), [b"".join(more) for more in names]) if keys else []
        hashes = [dict(zip((REVISION, HEAD, *more), row, strict=True)) for more, row in zip(names, rows, strict=True)]
        positions = dict(zip(partitions, map(read_position, hashes), strict=False))
        return positions, dict(zip(subjects, hashes[len(partitions) :], strict=True))

    async def positions(self, partitions: Iterable[int]) -> dict[int, Position]:
        return (await self.load(partitions, {}))[0]

    async def load_whole(self, digests: Sequence[str]) -> list[tuple[dict[bytes, bytes], int]]:
        """For each subject, every field, and when it expires in Unix milliseconds. No fields, if it is not there."""

        async def read() -> Any:
            together = self._redis.pipeline(transaction=False)
            for key in self._prefixed(map(subject_key, digests)):
                together.hgetall(key)
                together.pttl(key)
            return await together.execute()

        replies, now_ms = await self._call(read), int(time.time() * 1000)
        # PTTL gives -1 for a key that never expires, which is 0 here as it is in a `Write`.
        return [
            (fields, 0 if life_ms == -1 else now_ms + life_ms)
            for fields, life_ms in zip(replies[::2], replies[1::2], strict=True)
        ]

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
        return revision if await self._call(self._save, keys, [revision, *headers, *values]) else None

    async def clear_outboxes(self, partitions: Iterable[int], revision: bytes) -> None:
        """To be called once Kafka has confirmed all that these outboxes held at `revision`."""
        if keys := self._prefixed(map(partition_key, partitions)):
            await self._call(self._clear_outboxes, keys, [revision])

    async def delete(self, keys: Iterable[str]) -> None:
        if keys := self._prefixed(keys):
            await self._call(self._redis.delete, *keys)

    async def sighting(self) -> Sighting | None:
        """Every shard has a copy, so that the loss of one node leaves some."""
        stored = await self._call(self._redis.get, self._prefix + "sighting")
        return json.decode(stored, type=Sighting) if stored else None

    async def set_sighting(self, sighting: Sighting) -> None:
        await self._call(self._redis.set, self._prefix + "sighting", json.encode(sighting))

    async def erase(self, erasure: Erasure) -> None:
        """Delete whatever was stored before the erasure. Doing it again deletes nothing newer."""
        await self._erase_and_note([erasure])

    async def ensure_erased(self, erasures: Sequence[Erasure], mark: bytes) -> None:
        """`erase` each, unless the shard's note says that those with this `mark` are done.

        The note moves on in the same script as each thousand erasures, so a failover or a restored backup that takes
        back an erasure takes back the note as well.
        """
        note = await self._call(self._redis.get, self._prefix + "erasures") or b""
        if note == mark:
            return
        begun, _, done = note.partition(b"/")
        for start in range(int(done) if begun == mark else 0, len(erasures), _ERASURES_AT_ONCE):
            end = start + _ERASURES_AT_ONCE
            new_note = b"%b/%d" % (mark, end) if end < len(erasures) else mark
            await self._erase_and_note(erasures[start:end], note, new_note)
            note = new_note

    async def _erase_and_note(self, erasures: Sequence[Erasure], old_note: bytes = b"", new_note: bytes = b"") -> None:
        keys = [subject_key(erasure.digest) for erasure in erasures] + (["erasures"] if new_note else [])
        arguments: list[Any] = [os.urandom(8), old_note, new_note]
        for erasure in erasures:
            arguments += (erasure.time_ms, encode(SubjectHead(erasure=erasure)), erasure.time_ms + _TOMBSTONE_MS)
        await self._call(self._erase, self._prefixed(keys), arguments)

    def _prefixed(self, names: Iterable[str]) -> list[str]:
        return [self._prefix + name for name in names]

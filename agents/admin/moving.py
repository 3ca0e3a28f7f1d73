"""Copying a deployment's state to another Redis, which may have another number of shards.

The source is only read. The target is marked as unfinished until it is seen to hold everything, and nothing else will
use it meanwhile. Subjects are copied field for field, so one in format 1 stays as it is until its next writing.
"""

import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterable
from hashlib import blake2b

from agents.errors import WorkerError
from agents.store.hashes import REVISION, Write, partition_key, subject_key
from agents.store.positions import Position, merge_positions, write_position
from agents.store.shards import Shard
from agents.store.store import Layout, Store

_SUBJECTS_AT_ONCE = 500
_MOST_PASSES = 5
# A subject that is this near its expiry may be gone from one server and not yet from the other.
_CLOCK_SLACK_MS = 60_000


async def move(source: Store, target: Store, advance: Callable[[int], None] = lambda _: None) -> int | None:
    """How many subjects the target now holds, or None if this move had finished before. Raises `WorkerError`.

    `advance` hears of each batch of subjects that has been looked at. Run again, it copies only what still differs.
    """
    positions, version = await _read_source(source)
    layout = await target.layout()
    if layout and layout.moved_from == version:
        return None
    resuming = bool(layout and layout.moving)
    await _check_target(target, resuming)

    await target.set_layout(Layout(len(target.shards), moving=True))
    if resuming:
        await _delete_leftovers(source, target)
    await _copy_subjects(source, target, advance)
    # Positions come last and subjects are checked after them, so no failover can leave a position without its subjects.
    await _write_positions(target, positions)
    for _ in range(_MOST_PASSES):
        subjects, copied = await _copy_subjects(source, target, advance)
        if not copied:
            break
    if copied or (await _read_source(source))[1] != version:
        raise WorkerError(f"Redis at {source.address} changed during the move: stop its workers, and run it again")
    if any(now.offset != positions[number].offset for number, now in (await target.positions(positions)).items()):
        raise WorkerError(f"Redis at {target.address} lost data during the move: run it again")
    # Whatever it evicted before was not ours.
    await target.mark_evictions_handled(await target.server())
    await target.set_layout(Layout(len(target.shards), moved_from=version))
    return subjects


async def _read_source(source: Store) -> tuple[dict[int, Position], str]:
    """Its positions, and a hash that changes when any of them does. Raises unless it is whole and at rest."""
    with source.explaining_failures():
        server, workers = await source.server(), await source.workers()
        partitions = sorted(await source.known_partitions())
        by_shard = [await shard.positions(partitions) for shard in source.shards]
    if workers:
        names = ", ".join(worker.name for worker in workers)
        raise WorkerError(f"workers are using Redis at {source.address} ({names}): stop them first")
    if server.refusal:
        raise WorkerError(server.refusal)
    if not partitions:
        raise WorkerError(f"Redis at {source.address} holds nothing under the prefix {source.prefix}")
    # The target's shards divide the subjects otherwise, so only one offset for all of them can be right.
    if server.has_lost_keys or any(len({own[number].offset for own in by_shard}) > 1 for number in partitions):
        raise WorkerError(
            f"Redis at {source.address} has lost keys, or was left in the middle of a batch: run a worker on it "
            "until `moodstream status --wait` returns, and stop that with SIGTERM or Ctrl-C"
        )
    revisions = b"".join(position.revision or b"" for own in by_shard for position in own.values())
    positions = {number: merge_positions([own[number] for own in by_shard]) for number in partitions}
    return positions, blake2b(revisions, digest_size=16).hexdigest()


async def _check_target(target: Store, resuming: bool) -> None:
    if refusal := (await target.server()).refusal:
        raise WorkerError(refusal)
    if await target.workers():
        raise WorkerError(f"workers are using Redis at {target.address}, the target: stop them first")
    if resuming:
        return
    subject = await anext(target.scan("subject"), None)
    if subject or await target.known_partitions():
        raise WorkerError(
            f"Redis at {target.address} already holds other state under the prefix {target.prefix}: "
            f"name another target or, if that state is not wanted, delete its keys {target.prefix}:*"
        )


async def _delete_leftovers(source: Store, target: Store) -> None:
    """What an interrupted move copied, and may no longer be true of the source."""
    partitions = await target.known_partitions()
    for shard in target.shards:
        await shard.delete(map(partition_key, partitions))
    async for digests in _subjects(target):
        gone = [digest for digest, revision in (await _revisions(source, digests)).items() if revision is None]
        for shard, own in _by_shard(target, gone).items():
            await shard.delete(map(subject_key, own))


async def _copy_subjects(source: Store, target: Store, advance: Callable[[int], None]) -> tuple[int, int]:
    """How many subjects the source has, and how many of them the target lacked. A copy keeps its revision."""
    subjects = copied = 0
    async for digests in _subjects(source):
        wanted, found = await _revisions(source, digests), await _revisions(target, digests)
        writes, soon_ms = {}, time.time() * 1000 + _CLOCK_SLACK_MS
        for shard, own in _by_shard(source, (one for one in digests if wanted[one] != found[one])).items():
            with source.explaining_failures():
                loaded = await shard.load_whole(own)
            for digest, (fields, expires_ms) in zip(own, loaded, strict=True):
                if fields:
                    writes[digest] = Write(subject_key(digest), found[digest], fields, expires_ms, replaces=True)
                    copied += not 0 < expires_ms < soon_ms
        for shard, own in _by_shard(target, writes).items():
            # If this is refused, the next pass finds the difference.
            await shard.save([writes[digest] for digest in own])
        subjects += len(digests)
        advance(len(digests))
    return subjects, copied


async def _write_positions(target: Store, positions: dict[int, Position]) -> None:
    """The first shard takes over the counts, and the unsent alerts. `move` reads the offsets back."""
    first, *others = target.shards
    await first.save([write_position(number, position) for number, position in positions.items()])
    for shard in others:
        await shard.save(
            [
                write_position(number, Position(None, at.topic, at.offset, rereading_until=at.rereading_until))
                for number, at in positions.items()
            ]
        )


async def _subjects(store: Store) -> AsyncIterator[set[str]]:
    digests = set()
    with store.explaining_failures():
        async for digest in store.scan("subject"):
            digests.add(digest)
            if len(digests) == _SUBJECTS_AT_ONCE:
                yield digests
                digests = set()
    yield digests


async def _revisions(store: Store, digests: Iterable[str]) -> dict[str, bytes | None]:
    revisions: dict[str, bytes | None] = {}
    with store.explaining_failures():
        for shard, own in _by_shard(store, digests).items():
            _, subjects = await shard.load((), dict.fromkeys(own, ()))
            revisions |= {digest: fields[REVISION] for digest, fields in subjects.items()}
    return revisions


def _by_shard(store: Store, digests: Iterable[str]) -> dict[Shard, list[str]]:
    by_shard = defaultdict(list)
    for digest in digests:
        by_shard[store.shard_of(digest)].append(digest)
    return by_shard

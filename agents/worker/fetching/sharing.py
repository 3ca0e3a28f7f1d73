"""How large a batch may be, and how the partitions share it, so that no author's flood holds up the rest."""

from collections.abc import Awaitable, Callable, Iterable
from typing import NamedTuple

from agents.worker.batch import Batch

MAX_BATCH_TOKENS = 2**18
# Long enough for a batch's fixed costs not to count, and short enough for a prompt alert, rebalance or shutdown.
_BATCH_SECONDS = 1.0


class Size(NamedTuple):
    records: int
    tokens: int


FIRST_LIMIT = Size(64, 4096)


def next_limit(limit: Size, batch: Batch, largest: Size) -> Size:
    """Batches grow while they are quick, and shrink when one is slow."""
    if batch.seconds > _BATCH_SECONDS:
        return Size(*(max(1, int(had * _BATCH_SECONDS / batch.seconds)) for had in (batch.records, batch.tokens)))
    growth = min(4, _BATCH_SECONDS / max(batch.seconds, 1e-6))
    sizes = zip(limit, (batch.records, batch.tokens), largest, strict=True)
    return Size(*(min(max(allowed, int(had * growth)), most) for allowed, had, most in sizes))


def is_full(batch: Batch, limit: Size) -> bool:
    return batch.records >= limit.records or batch.tokens >= limit.tokens


async def fill_fairly(
    batch: Batch, limit: Size, partitions: Iterable[int], take: Callable[[Batch, int, Size], Awaitable[bool]]
) -> None:
    """Give each partition an equal share of the room, and then share out what the quiet ones left.

    `take(batch, partition, until)` adds that partition's records until the batch has grown to `until`, and says
    whether the partition may have more. A long record can overrun its share, but takes nothing from another's.
    """
    busy = list(partitions)
    while busy and not is_full(batch, limit):
        records = -((batch.records - limit.records) // len(busy))
        tokens = -((batch.tokens - limit.tokens) // len(busy))
        for partition in list(busy):
            until = Size(min(batch.records + records, limit.records), batch.tokens + tokens)
            if not await take(batch, partition, until):
                busy.remove(partition)

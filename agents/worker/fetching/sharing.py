"""How large a batch may be, and how the partitions share the worker, so that one author's flood holds up no other.

Partitions stand in a queue. A batch takes all that each has, in turn, until one has used up its allowance of about a
second's work. That one goes to the back. So quiet partitions are in every batch, and busy ones take turns. A backlog is
then read a partition at a time, which also saves each subject to Redis far less often than a slice of each would.
"""

from collections.abc import Awaitable, Callable, Iterable

from agents.worker.batch import Batch

MAX_BATCH_TOKENS = 2**18
_FIRST_ALLOWANCE, _LEAST_ALLOWANCE = 4096, 256
# Long enough for a batch's fixed costs not to count, and short enough for a prompt alert, rebalance or shutdown.
_BATCH_SECONDS = 1.0

# Adds a partition's records to a batch until it has that many records or tokens. False if the partition ran dry first.
Take = Callable[[Batch, int, int, int], Awaitable[bool]]


class Turns:
    def __init__(self, partitions: Iterable[int], most_records: int) -> None:
        # In tokens, and in the order of the queue. Each has its own, since a flood's tokens may cost more than others.
        self._allowances = dict.fromkeys(partitions, _FIRST_ALLOWANCE)
        self._most_records = most_records

    async def fill(self, batch: Batch, take: Take) -> None:
        """The batch can overrun its tokens by one record."""
        for partition, allowance in list(self._allowances.items()):
            room = allowance - batch.tokens_by_partition[partition]
            if await take(batch, partition, self._most_records, min(batch.tokens + room, MAX_BATCH_TOKENS)):
                self._allowances[partition] = self._allowances.pop(partition)
                return

    def learn_from(self, batch: Batch) -> None:
        """Resize the allowance of the partition that had most tokens in the batch, by how long the batch took."""
        for partition, tokens in batch.tokens_by_partition.most_common(1):
            if partition in self._allowances:
                fits = int(tokens * min(4, _BATCH_SECONDS / max(batch.seconds, 1e-6)))
                least = _LEAST_ALLOWANCE if batch.seconds > _BATCH_SECONDS else self._allowances[partition]
                self._allowances[partition] = min(max(fits, least), MAX_BATCH_TOKENS)

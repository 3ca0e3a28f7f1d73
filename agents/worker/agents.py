"""A batch's path through the worker.

    writings topic ─▶ fetch ─▶ [fetched] ─▶ agent: score ─▶ [scored] ─▶ agent: decide ─▶ Redis, alerts topic

An event is a whole batch, so Faust's cost for each event does not count. Each channel holds one batch: one is scored
while the one before it is committed, and memory stays bounded.
"""

import asyncio
from collections.abc import AsyncIterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from agents.monitoring import metrics
from agents.worker import splitting
from agents.worker.batch import Arrival, Batch
from agents.worker.commit import Committer, RedisIsBehind
from agents.worker.faust_app import App
from agents.worker.fetching.fetcher import Fetcher

# Reading ahead stops after a second, since the group takes partitions from a stuck worker only if it fetches nothing.
_READ_AHEAD_SECONDS, _READ_AHEAD_TIMES = 0.01, 100


@dataclass
class Agents:
    app: App
    fetcher: Fetcher
    committer: Committer

    def __post_init__(self) -> None:
        self.fetched = self.app.channel_to_agent(self.score)
        self.scored = self.app.channel_to_agent(self.decide)
        self._scorer_is_free = asyncio.Event()
        self._scorer_is_free.set()
        self._stopping = False
        self.batches_in_hand = 0

    async def fetch(self) -> None:
        """Feeds the first agent. It waits until that one is free, so that a batch has all that has arrived by then."""
        while True:
            await self._wait_for_scorer()
            self._scorer_is_free.clear()
            batch = await self.fetcher.next_batch()
            if self._stopping:
                return
            self.batches_in_hand += 1
            await self.fetched.put(batch)

    async def score(self, stream: AsyncIterable[Batch]) -> None:
        """The model reads each writing alone, and gives its summary and acuity. No subject's state is involved."""
        async for batch in stream:
            await self.encode(batch)
            await self.scored.put(batch)
            self._scorer_is_free.set()

    async def decide(self, stream: AsyncIterable[Batch]) -> None:
        """Summaries become moods, alerts and saved state, in `Committer.commit`. Then the group's offsets follow."""
        async for batch in stream:
            try:
                offsets = await self.committer.commit_in_every_shard(batch)
            except RedisIsBehind:
                self.fetcher.rewind(batch)
            else:
                self.fetcher.acknowledge(batch, offsets)
            self.batches_in_hand -= 1

    async def encode(self, batch: Batch) -> None:
        if batch.arrivals:
            with metrics.stage("encode"):
                await batch.work_in_thread(lambda: _encode(batch))

    async def finish(self) -> None:
        """Take no further batch, and wait for those in hand."""
        self._stopping = True
        while self.batches_in_hand:
            await asyncio.sleep(0.01)

    async def _wait_for_scorer(self) -> None:
        for _ in range(_READ_AHEAD_TIMES):
            with suppress(TimeoutError):
                async with asyncio.timeout(_READ_AHEAD_SECONDS):
                    await self._scorer_is_free.wait()
                    return
            await self.fetcher.read_ahead()
        await self._scorer_is_free.wait()


def _encode(batch: Batch) -> None:
    def encode(part: Sequence[Arrival]) -> None:
        for one, encoding in zip(part, batch.detector.encode([one.writing for one in part]), strict=True):
            one.encoding = encoding

    for one, cause in splitting.attempt(encode, batch.arrivals, batch.detector):
        batch.reject_unscorable(one, cause)

"""The size of a batch and each partition's share of it, with no broker."""

import asyncio
from collections import Counter, deque

from hypothesis import given, settings
from hypothesis import strategies as st

from agents.worker.batch import Batch, Refusal, estimate_tokens
from agents.worker.fetching.sharing import Size, fill_fairly, next_limit
from model_store.tokens import MAX_TOKENS
from streams.records import Writing

LARGEST = Size(4096, 200_000)


def filled(backlog, limit):
    """`backlog` has each partition's records, as their tokens. Returns the batch, and each one's records in it."""
    waiting, batch = {partition: deque(sizes) for partition, sizes in enumerate(backlog)}, Batch({}, None)

    async def take(batch, partition, until):
        while batch.records < until.records and batch.tokens < until.tokens:
            if not waiting[partition]:
                return False
            batch.add(Refusal(partition, 0, waiting[partition].popleft(), None))
        return True

    asyncio.run(fill_fairly(batch, limit, waiting, take))
    return batch, Counter(record.partition for record in batch.refusals)


def test_a_flood_on_one_partition_leaves_the_others_their_share():
    _, taken = filled([[20_000] * 40, [40] * 10, [40] * 1000], Size(4096, 6000))
    assert taken == {0: 1, 1: 10, 2: 50}


def test_one_busy_partition_gets_the_room_that_the_others_leave():
    assert filled([[], [40] * 5000, [40] * 3], Size(1000, 200_000))[1] == {1: 997, 2: 3}


@settings(derandomize=True, deadline=None)
@given(st.lists(st.lists(st.integers(0, 500), max_size=30), max_size=6), st.integers(1, 60), st.integers(1, 3000))
def test_a_batch_is_full_or_has_everything_and_overruns_by_at_most_a_record_a_partition(backlog, records, tokens):
    batch, _ = filled(backlog, Size(records, tokens))
    assert batch.records <= records and batch.tokens <= tokens + 501 * len(backlog)
    assert batch.records in (records, sum(map(len, backlog))) or batch.tokens >= tokens


def test_batches_grow_while_full_and_quick_and_shrink_when_slow_but_never_to_nothing():
    def after(limit, had, seconds):
        return next_limit(Size(*limit), Batch({}, None, records=had[0], tokens=had[1], seconds=seconds), LARGEST)

    assert after((64, 4096), (64, 3000), 0.01) == (256, 12_000)
    assert after((2048, 100_000), (2048, 90_000), 0.01) == LARGEST
    assert after(LARGEST, (3, 100), 0.01) == after(LARGEST, (0, 0), 0) == LARGEST
    assert after(LARGEST, (1000, 40_000), 20) == (50, 2000)
    assert after((1, 1), (1, 10), 20) == (1, 1)


def test_dots_weigh_a_token_each_up_to_what_is_read():
    texts = ("walked the dog " * 100, "." * 1000, "." * 990_000)
    assert [estimate_tokens(Writing("ann", text, "1")) for text in texts] == [375, 1000, MAX_TOKENS]

"""The size of a batch and each partition's share of it, with no broker."""

import asyncio
from collections import Counter, deque
from itertools import islice

from hypothesis import given, settings
from hypothesis import strategies as st

from agents.worker.batch import Batch, Rejected, estimate_tokens
from agents.worker.fetching.sharing import MAX_BATCH_TOKENS, Turns
from model_store.tokens import MAX_TOKENS
from streams.records import Writing


def batches(backlog, seconds_a_token, most_records=4096):
    """`backlog` has each partition's records, as their tokens. Yields each batch's records by partition."""
    waiting, turns = [deque(sizes) for sizes in backlog], Turns(range(len(backlog)), most_records)

    async def take(batch, partition, records, tokens):
        while batch.records < records and batch.tokens < tokens:
            if not waiting[partition]:
                return False
            batch.add(Rejected(partition, 0, size := waiting[partition].popleft(), None))
            batch.tokens_by_partition[partition] += size
            batch.seconds += size * seconds_a_token[partition]
        return True

    while any(waiting):
        asyncio.run(turns.fill(batch := Batch({}, None), take))
        assert 0 < batch.records <= most_records and batch.tokens < MAX_BATCH_TOKENS + MAX_TOKENS
        turns.learn_from(batch)
        yield Counter(record.partition for record in batch.rejected)


def test_a_quiet_partition_waits_for_one_record_of_a_flood():
    assert list(islice(batches([[MAX_TOKENS] * 40, [40] * 10], [1e-4] * 2), 2)) == [{0: 1}, {1: 10, 0: 1}]


def test_a_busy_partition_gets_a_seconds_work_in_each_of_its_turns_however_costly_the_flood():
    *_, flood, ordinary = islice(batches([[2000] * 100, [40] * 100_000], [1e-3, 1e-5]), 12)
    assert flood == {0: 1} and 2400 < ordinary[1] < 2600


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.lists(st.integers(0, MAX_TOKENS), max_size=20), min_size=1, max_size=6), st.integers(1, 30))
def test_every_record_is_taken_and_no_partition_waits_more_than_a_batch_for_each_other(backlog, most_records):
    left, waited = [len(sizes) for sizes in backlog], Counter()
    for taken in batches(backlog, [1e-5] * 6, most_records):
        for partition in range(len(backlog)):
            left[partition] -= taken[partition]
            waited[partition] = waited[partition] + 1 if left[partition] and not taken[partition] else 0
        assert max(waited.values()) < len(backlog)
    assert not any(left)


def test_dots_weigh_a_token_each_up_to_what_is_read():
    texts = ("walked the dog " * 100, "." * 1000, "." * 990_000)
    assert [estimate_tokens(Writing("ann", text, "1")) for text in texts] == [375, 1000, MAX_TOKENS]

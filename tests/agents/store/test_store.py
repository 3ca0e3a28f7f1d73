"""The atomic save, on a real Redis."""

import asyncio

import pytest
from redis.exceptions import OutOfMemoryError

from agents.store.positions import Letter, position_fields
from agents.store.store import Write, open_tables


def on(url, prefix, work):
    async def connected():
        async with open_tables(url, prefix) as tables:
            await work(tables)

    asyncio.run(connected())


def test_one_stale_revision_refuses_the_whole_save(services, kafka):
    async def work(tables):
        first, second = tables.subject_key("1"), tables.subject_key("2")
        revision = await tables.save([Write(second, None, {b"hd": b"old"})])
        assert await tables.save([Write(first, None, {b"hd": b"new"}), Write(second, None, {b"hd": b"new"})]) is None
        assert not await tables.redis.exists(first) and await tables.redis.hget(second, "hd") == b"old"
        assert await tables.save([Write(first, None, {b"hd": b"new"}), Write(second, revision, {b"hd": b"new"})])

    on(services.redis_url, kafka.prefix, work)


def test_a_stale_worker_cannot_clear_an_outbox_saved_since(services, kafka):
    async def work(tables):
        key, letters = tables.partition_key(0), (Letter("alerts", b"k", b"1"), Letter("alerts", b"k", b"2"))
        stale = await tables.save([Write(key, None, position_fields("t", 1, letters[:1]))])
        fresh = await tables.save([Write(key, stale, position_fields("t", 2, letters))])
        await tables.clear_outboxes([0], stale)
        assert (await tables.positions([0]))[0].outbox == letters
        await tables.clear_outboxes([0], fresh)
        assert (await tables.positions([0]))[0].outbox == ()

    on(services.redis_url, kafka.prefix, work)


def test_saves_that_fill_redis_are_each_whole_or_absent(own_redis):
    async def work(tables):
        await tables.redis.config_set("maxmemory", (await tables.redis.info())["used_memory"] + 3_000_000)
        with pytest.raises(OutOfMemoryError):
            for batch in range(1000):
                await tables.save([Write(f"{batch}:{n}", None, {b"hd": bytes(2000)}) for n in range(100)])
        assert 0 < await tables.redis.dbsize() == 100 * batch

    on(own_redis.url, "p", work)

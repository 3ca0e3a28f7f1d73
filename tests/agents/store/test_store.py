"""The atomic save, on a real Redis."""

import asyncio

import pytest
from redis import Redis
from redis.exceptions import OutOfMemoryError

from agents.store.hashes import Write, subject_key
from agents.store.positions import Message, Position, write_position
from agents.store.store import open_store


def on(url, prefix, work):
    async def connected():
        async with open_store(url, prefix) as store:
            await work(store)

    asyncio.run(connected())


def test_one_stale_revision_refuses_the_whole_save(services, kafka):
    async def work(store):
        first, second = subject_key("1"), subject_key("2")
        revision = await store.save([Write(second, None, {b"hd": b"old"})])
        assert await store.save([Write(first, None, {b"hd": b"new"}), Write(second, None, {b"hd": b"new"})]) is None
        assert not (await store.load_subject("1"))[0] and (await store.load_subject("2"))[0][b"hd"] == b"old"
        assert await store.save([Write(first, None, {b"hd": b"new"}), Write(second, revision, {b"hd": b"new"})])

    on(services.redis_url, kafka.prefix, work)


def test_a_stale_worker_cannot_clear_an_outbox_saved_since(services, kafka):
    async def work(store):
        messages = (Message("alerts", b"k", b"1"), Message("alerts", b"k", b"2"))
        stale = await store.save([write_position(0, Position(None, "t", 1, messages[:1]))])
        fresh = await store.save([write_position(0, Position(stale, "t", 2, messages))])
        await store.clear_outboxes([0], stale)
        assert (await store.positions([0]))[0].outbox == messages
        await store.clear_outboxes([0], fresh)
        assert (await store.positions([0]))[0].outbox == ()

    on(services.redis_url, kafka.prefix, work)


def test_saves_that_fill_redis_are_each_whole_or_absent(own_redis):
    async def work(store):
        with Redis.from_url(own_redis.url) as redis:
            redis.config_set("maxmemory", redis.info()["used_memory"] + 3_000_000)
            with pytest.raises(OutOfMemoryError):
                for batch in range(1000):
                    await store.save([Write(f"{batch}:{n}", None, {b"hd": bytes(2000)}) for n in range(100)])
            assert 0 < redis.dbsize() == 100 * batch

    on(own_redis.url, "p", work)

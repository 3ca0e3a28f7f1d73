"""The atomic save, on a real Redis."""

import asyncio
import time

import pytest
from redis import Redis
from redis.exceptions import OutOfMemoryError

from agents.store.hashes import Write, subject_key
from agents.store.positions import Message, Position, write_position
from agents.store.store import open_store
from streams.kafka.control import Erasure


def on(url, prefix, work):
    async def connected():
        async with open_store(url, prefix) as store:
            await work(store.shards[0])

    asyncio.run(connected())


def test_one_stale_revision_refuses_the_whole_save(services, kafka):
    async def work(shard):
        first, second = subject_key("1"), subject_key("2")
        revision = await shard.save([Write(second, None, {b"hd": b"old"})])
        assert await shard.save([Write(first, None, {b"hd": b"new"}), Write(second, None, {b"hd": b"new"})]) is None
        (absent, _), (kept, _) = await shard.load_whole(["1", "2"])
        assert not absent and kept[b"hd"] == b"old"
        assert await shard.save([Write(first, None, {b"hd": b"new"}), Write(second, revision, {b"hd": b"new"})])

    on(services.redis_url, kafka.prefix, work)


def test_a_stale_worker_cannot_clear_an_outbox_saved_since(services, kafka):
    async def work(shard):
        messages = (Message("alerts", b"k", b"1"), Message("alerts", b"k", b"2"))
        stale = await shard.save([write_position(0, Position(None, "t", 1, messages[:1]))])
        fresh = await shard.save([write_position(0, Position(stale, "t", 2, messages))])
        await shard.clear_outboxes([0], stale)
        assert (await shard.positions([0]))[0].outbox == messages
        await shard.clear_outboxes([0], fresh)
        assert (await shard.positions([0]))[0].outbox == ()

    on(services.redis_url, kafka.prefix, work)


def test_saves_that_fill_redis_are_each_whole_or_absent(own_redis):
    async def work(shard):
        with Redis.from_url(own_redis.url) as redis:
            redis.config_set("maxmemory", redis.info()["used_memory"] + 3_000_000)
            with pytest.raises(OutOfMemoryError):
                for batch in range(1000):
                    await shard.save([Write(f"{batch}:{n}", None, {b"hd": bytes(2000)}) for n in range(100)])
            assert 0 < redis.dbsize() == 100 * batch

    on(own_redis.url, "p", work)


def test_a_backup_from_the_middle_of_many_erasures_has_the_rest_done_again(own_redis):
    now_ms = int(time.time() * 1000)
    erasures = {digest: Erasure(digest, now_ms, "topic", (1,)) for digest in (f"{n:032x}" for n in range(2500))}

    async def work():
        with Redis.from_url(own_redis.url) as redis:
            async with open_store(own_redis.url, "p") as store:
                await store.ensure_erased(erasures)
                assert len(redis.keys("p:subject:*")) == 2500
                late, done = f"p:{subject_key(f'{2499:032x}')}", redis.get("p:erasures")
                redis.delete(late)
                redis.hset(late, "hd", "restored")
                redis.set("p:erasures", done + b"/2000")
                await store.ensure_erased(erasures)
                assert redis.hget(late, "hd") != b"restored" and redis.get("p:erasures") == done

    asyncio.run(work())

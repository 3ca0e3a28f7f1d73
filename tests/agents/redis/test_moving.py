"""`moodstream redis move`, between real servers."""

import asyncio
import itertools
from functools import partial

import pytest
from redis import Redis

from agents.admin import moving
from agents.errors import WorkerError
from agents.store.hashes import Write, subject_key
from agents.store.positions import Message, Position, write_position
from agents.store.shards import Shard
from agents.store.store import open_store
from streams.kafka.control import subject_digest
from tests.agents import faults
from tests.agents.launcher import wait_for
from tests.agents.rig import corpus, writing
from tests.redis_setups import Cluster

DIGESTS = [subject_digest(f"person-{number}") for number in range(1200)]
FAR_MS = 2**42
UNSENT = Message("alerts", b"ann", b"{}")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as made:
        yield made


def between(source_url, target_url, prefix, work):
    async def connected():
        async with open_store(source_url, prefix) as source, open_store(target_url, prefix, as_target=True) as target:
            return await work(source, target)

    return asyncio.run(connected())


async def fill(source):
    (shard,) = source.shards
    await shard.save([Write(subject_key(one), None, {b"hd": one.encode(), b"s0": b"\0 "}, FAR_MS) for one in DIGESTS])
    await shard.save([write_position(3, Position(None, "topic", 70, (UNSENT,), {"erased": 2}))])


async def contents(store):
    digests = {digest async for digest in store.scan("subject")}
    subjects = {}
    for shard in store.shards:
        own = [digest for digest in digests if store.shard_of(digest) is shard]
        subjects |= zip(own, await shard.load_whole(own), strict=True)
    assert all(abs(expires_ms - FAR_MS) < 60_000 for _, expires_ms in subjects.values())
    return {digest: fields for digest, (fields, _) in subjects.items()}, await store.positions([3])


@pytest.mark.slow
def test_a_move_interrupted_at_any_save_is_unusable_until_it_is_run_again(services, kafka, cluster, monkeypatch):
    url, save, left = cluster.url_for("", cluster.password, shards=2), Shard.save, 0

    async def interrupted(shard, writes):
        nonlocal left
        if (left := left - 1) == 0:
            raise InterruptedError
        return await save(shard, writes)

    async def change(source, _):
        """While the move is unfinished, the source may be put back to use."""
        (shard,) = source.shards
        await shard.delete(map(subject_key, DIGESTS[:100]))
        ((fields, _),) = await shard.load_whole(DIGESTS[-1:])
        await shard.save([Write(subject_key(DIGESTS[-1]), fields[b"rv"], {b"hd": b"new"}, FAR_MS, replaces=True)])

    async def compare(source, target):
        assert await contents(target) == await contents(source)

    monkeypatch.setattr(Shard, "save", interrupted)
    for saves in itertools.count(1):
        run = partial(between, services.redis_url, url, f"{kafka.prefix}-{saves}")
        run(lambda source, _: fill(source))
        left = saves
        try:
            assert run(moving.move) == 1200
            break
        except InterruptedError:
            pass
        with pytest.raises(WorkerError, match="is unfinished"):
            between(url, url, f"{kafka.prefix}-{saves}", compare)
        run(change)
        assert (run(moving.move), run(moving.move)) == (1100, None)
        run(compare)
    assert saves == 9  # Three lots of subjects and then the positions, in each of two shards.


def test_a_move_refuses_a_source_that_changes_under_it_and_a_target_with_other_state(services, kafka, own_redis):
    async def work(source, target):
        with pytest.raises(WorkerError, match="holds nothing under the prefix"):
            await moving.move(source, target)
        await fill(source)
        with pytest.raises(WorkerError, match="already holds other state"):
            await moving.move(source, source)

        def count_a_writing(_):
            client.hset(f"{kafka.prefix}:partition:3", "rv", "changed")

        with pytest.raises(WorkerError, match="changed during the move"):
            await moving.move(source, target, count_a_writing)
        assert await moving.move(source, target) == 1200
        assert await contents(target) == await contents(source)
        client.hset(f"{kafka.prefix}:partition:3", "rv", "changed again")
        with pytest.raises(WorkerError, match="already holds other state"):
            await moving.move(source, target)

    with Redis.from_url(own_redis.url) as client:
        between(own_redis.url, services.redis_url, kafka.prefix, work)


@pytest.mark.slow
def test_a_stream_moves_to_a_cluster_and_back_with_its_unsent_alerts_and_its_erasures(
    rig_on, cluster, own_redis, tmp_path
):
    old, writings = rig_on(), corpus()
    old.send([writing("ann", "tea", 0), *writings[:800]])
    worker = old.worker(faults=[partial(faults.sends_fail, refusing := tmp_path / "refusing")])
    old.finish()
    old.command("subject", "forget", "ann")
    assert "stop them first" in old.refusal("redis", "move", "--to", cluster.url)
    refusing.touch()
    old.send(writings[800:1600])
    wait_for(lambda: "Kafka failed" in worker.get("/readyz")[1], "an alert to wait in its outbox")
    worker.kill()
    wait_for(lambda: not old.status().workers, "the worker to be missed")
    counted = old.counted()
    assert "Moved 61 subjects" in old.command("redis", "move", "--to", cluster.url)
    assert "moved already" in old.command("redis", "move", "--to", cluster.url)

    (folder := tmp_path / "new").mkdir()
    new = rig_on(redis_url=cluster.url, folder=folder)
    worker = new.worker()
    new.check(writings[:1600])
    assert worker.metric("writings_total") == 1601 - counted and not worker.events("rebuild")
    worker.stop()
    new.command("redis", "move", "--to", own_redis.url)

    (folder := tmp_path / "back").mkdir()
    back = rig_on(redis_url=own_redis.url, folder=folder)
    back.send(writings[1200:])
    worker = back.worker()
    back.check(writings)
    assert worker.metric("writings_total") == 800 and "holds no subject" in back.refusal("subject", "show", "ann")


@pytest.mark.slow
def test_shards_at_different_offsets_are_not_moved(services, kafka, cluster):
    async def work(source, target):
        await source.shards[4].save([write_position(0, Position(None, "topic", 5))])
        with pytest.raises(WorkerError, match="in the middle of a batch"):
            await moving.move(source, target)
        assert await target.layout() is None

    between(cluster.url, services.redis_url, kafka.prefix, work)

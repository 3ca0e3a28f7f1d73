"""A Redis that starts to evict while the workers run, or did so while they were away."""

from tests.agents.launcher import wait_for
from tests.agents.rig import corpus


def evict_some(rig):
    before = len(rig.keys("subject"))
    rig.redis.config_set("maxmemory-policy", "volatile-lru")
    for squeeze in range(0, 2_000_000, 20_000):
        rig.redis.config_set("maxmemory", rig.redis.info()["used_memory"] - squeeze)
        if len(rig.keys("subject")) < before:
            break
    rig.redis.config_set("maxmemory", 2**30)
    assert len(rig.keys("subject")) < before


def test_a_worker_stops_scoring_while_redis_may_evict_and_then_rebuilds_what_it_lost(rig_on, own_redis):
    rig = rig_on(redis_url=own_redis.url)
    writings = corpus(150, 20)
    rig.send(writings[:2000])
    worker = rig.worker()
    rig.finish()
    evict_some(rig)
    wait_for(lambda: "may evict" in worker.get("/readyz")[1], "the worker to notice")
    assert "may evict" in rig.command("status") and rig.status().lag == 2000 and worker.events("eviction_policy")
    rig.send(writings[2000:])
    rig.command("status")
    assert worker.metric("writings_total") == 2000
    rig.redis.config_set("maxmemory-policy", "noeviction")
    rig.check(writings)
    assert worker.events("evicted") and rig.status().problems == []


def test_evictions_while_no_worker_ran_are_shown_and_rebuilt_once(rig_on, own_redis):
    rig = rig_on(redis_url=own_redis.url)
    rig.send(writings := corpus(150, 10))
    first = rig.worker()
    rig.finish()
    first.stop()
    evict_some(rig)
    rig.redis.config_set("maxmemory-policy", "noeviction")
    assert "Problem: Redis has evicted keys" in rig.command("status")
    second = rig.worker()
    rig.check(writings)
    second.stop()
    third = rig.worker()
    rig.share(1)
    assert second.events("evicted") and not third.events("evicted")


def test_evictions_are_rebuilt_though_redis_was_restarted_to_mend_its_policy(rig_on, own_redis):
    rig = rig_on(redis_url=own_redis.url)
    rig.send(writings := corpus(150, 10))
    worker = rig.worker()
    rig.finish()
    evict_some(rig)
    wait_for(lambda: rig.counted() == 0, "the worker to notice")
    own_redis.stop()
    own_redis.start()
    rig.reconnect()
    rig.check(writings)
    assert not worker.events("data_lost")

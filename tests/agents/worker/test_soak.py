"""One and a half million writings under repeated random faults, divided between the three set-ups of Redis.

`pytest -m slow -s tests/agents/worker/test_soak.py` prints the figures. SOAK_WRITINGS sets another total.
"""

import os
import random
import shutil
import signal
import time
from collections import Counter
from functools import partial

import psutil
import pytest
from redis.crc import key_slot

from agents.store.shards import hash_tag
from moodstream.services.kafka import KafkaServer
from moodstream.services.redis import RedisServer
from tests.agents.launcher import wait_for
from tests.agents.rig import corpus
from tests.kafka_cluster import KafkaCluster
from tests.redis_setups import Cluster, Sentinels

ROUNDS = 500
# The set-ups have 59 faults between them, and this many writings come before each.
STAGE = int(os.environ.get("SOAK_WRITINGS", 1_475_000)) // 59 // ROUNDS * ROUNDS


class Faults:
    """Each of `KINDS` comes `TIMES` times. The witness is frozen but never ended, so its memory can be followed."""

    def __init__(self, rig, kafka, redis, chance):
        self.rig, self.kafka, self.redis, self.chance = rig, kafka, redis, chance
        self.witness, self.other = rig.worker(), rig.worker()

    def sigkill(self):
        self.other.kill()
        self.other = self.rig.worker()

    def sigterm(self):
        self.other.stop()
        self.other = self.rig.worker()

    def freeze(self):
        self.witness.signal(signal.SIGSTOP)
        time.sleep(4)
        self.witness.signal(signal.SIGCONT)

    def heal(self):
        """Called once the workers have finished a stage in spite of its fault."""

    def let_something_be_saved(self):
        counted = self.rig.counted()
        wait_for(lambda: self.rig.counted() > counted or not self.rig.unfinished(), "something to lose")


class OnSingleServers(Faults):
    KAFKA, REDIS, TIMES = KafkaServer, RedisServer, 3
    KINDS = ("sigkill", "sigterm", "freeze", "broker_kill", "redis_kill", "redis_rollback", "redis_full")

    def broker_kill(self):
        self.kafka.kill()
        self.kafka.start()
        self.rig.reconnect()

    def redis_kill(self):
        self.redis.kill()
        self.redis.start()
        self.rig.reconnect()

    def redis_rollback(self):
        journal, earlier = self.redis.folder / "appendonlydir", self.redis.folder / "earlier"
        self.redis.kill()
        shutil.copytree(journal, earlier)
        self.redis.start()
        self.let_something_be_saved()
        self.redis.kill()
        shutil.rmtree(journal)
        earlier.rename(journal)
        self.redis.start()
        self.rig.reconnect()

    def redis_full(self):
        self.rig.redis.config_set("maxmemory", 1)
        time.sleep(1)
        self.rig.redis.config_set("maxmemory", 0)


class OnThreeBrokers(Faults):
    """A server that fails stays down until the stage is finished."""

    KAFKA = KafkaCluster

    def broker_kill(self):
        self.kafka.nodes[self.kafka.leader(self.rig.topic)].kill()

    def broker_freeze(self):
        self.kafka.freeze(self.kafka.leader(self.rig.topic))

    def redis_failover(self):
        self.redis.fail_over(self.chance.choice(self.redis.primaries()), meanwhile=self.let_something_be_saved)

    def heal(self):
        self.kafka.heal()
        self.redis.heal()


class ThroughSentinel(OnThreeBrokers):
    REDIS, TIMES = Sentinels, 2
    KINDS = ("sigkill", "sigterm", "freeze", "broker_kill", "redis_failover", "sentinel_kill", "primary_restart")

    def sentinel_kill(self):
        self.redis.sentinels[0].kill()
        self.redis.primary().client.client_kill_filter(_type="normal")

    def primary_restart(self):
        (primary := self.redis.primary()).kill()
        primary.start()


class OnRedisCluster(OnThreeBrokers):
    REDIS, TIMES = partial(Cluster, replicated=True), 2
    KINDS = (
        *("sigkill", "sigterm", "freeze", "broker_kill", "broker_freeze", "node_full", "node_loss"),
        *("redis_failover", "redis_failover", "reshard", "reshard", "reshard"),
    )

    def node_full(self):
        node = self.chance.choice(self.redis.primaries())
        node.client.config_set("maxmemory", 1)
        time.sleep(1)
        node.client.config_set("maxmemory", 0)

    def node_loss(self):
        """On its replica too."""
        self.chance.choice(self.redis.primaries()).client.flushall()

    def reshard(self):
        slot = key_slot(hash_tag(self.chance.randrange(12), 12).encode())
        others = [node for node in self.redis.primaries() if node is not self.redis.home(slot)]
        self.redis.move_slot(slot, self.chance.choice(others), halfway=lambda: time.sleep(0.5))


@pytest.mark.slow
@pytest.mark.timeout(3600)
@pytest.mark.parametrize(
    "setup", [OnSingleServers, ThroughSentinel, OnRedisCluster], ids=["single", "sentinel", "cluster"]
)
def test_a_soak_under_random_faults_loses_nothing_counts_nothing_twice_and_keeps_memory_flat(setup, servers, rig_on):
    kafka, redis = servers
    rig, chance, landed, memory = rig_on(kafka.brokers, redis.url), random.Random(0), Counter(), []
    order = [kind for _ in range(setup.TIMES) for kind in chance.sample(setup.KINDS, len(setup.KINDS))]
    writings = corpus(len(order) * STAGE // ROUNDS, ROUNDS, signs=0.01)
    faults = setup(rig, kafka, redis, chance)
    rig.share(2)
    started = time.monotonic()
    for start, kind in zip(range(0, len(writings), STAGE), order, strict=True):
        rig.send(writings[start : start + STAGE])
        time.sleep(chance.uniform(0, 0.2) * STAGE / 25_000)
        landed[kind] += rig.counted() < start + STAGE
        getattr(faults, kind)()
        rig.finish(180)
        faults.heal()
        rig.share(2)
        memory.append(psutil.Process(faults.witness.pid).memory_info().rss / 2**20)
    seconds = time.monotonic() - started

    rig.check(writings, 180)
    published = rig.alerts()
    quarter = max(len(memory) // 4, 1)
    early, late = max(memory[: 2 * quarter]), max(memory[-quarter:])
    print(
        f"\nSoak: {len(writings):,} writings of {len(writings) // ROUNDS:,} subjects in {seconds:.0f} s; every count, "
        f"series and alert as without faults\nSoak: {landed.total()} faults landed mid-run: {dict(landed)}\n"
        f"Soak: {len(set(published)):,} alerts, and {len(published) - len(set(published)):,} identical resends\n"
        f"Soak: worker memory at most {early:.0f} MB in the first half, {late:.0f} MB in the last quarter"
    )
    assert landed.total() >= 0.8 * len(memory)
    assert late < 1.1 * early


@pytest.fixture
def servers(setup, tmp_path):
    with setup.KAFKA(tmp_path / "kafka") as kafka, setup.REDIS(tmp_path / "redis") as redis:
        yield kafka, redis

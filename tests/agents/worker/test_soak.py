"""A million writings under repeated random faults. `pytest -m slow -s tests/agents/test_soak.py` prints the figures.

SOAK_WRITINGS sets another size.
"""

import os
import random
import shutil
import signal
import time
from collections import Counter

import psutil
import pytest

from tests.agents.launcher import wait_for
from tests.agents.rig import corpus

WRITINGS = int(os.environ.get("SOAK_WRITINGS", 1_000_000))
STAGE = 25_000
ROUNDS = 500


class Faults:
    """The witness is frozen but never ended, so that its memory can be followed from start to finish."""

    def __init__(self, rig, broker, redis):
        self.rig, self.broker, self.redis = rig, broker, redis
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

    def broker_kill(self):
        self.broker.kill()
        self.broker.start()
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
        counted = self.rig.counted()
        wait_for(lambda: self.rig.counted() > counted or not self.rig.unfinished(), "something to lose")
        self.redis.kill()
        shutil.rmtree(journal)
        earlier.rename(journal)
        self.redis.start()
        self.rig.reconnect()

    def redis_full(self):
        self.rig.redis.config_set("maxmemory", 1)
        time.sleep(1)
        self.rig.redis.config_set("maxmemory", 0)


@pytest.mark.slow
@pytest.mark.timeout(3600)
def test_a_soak_under_random_faults_loses_nothing_counts_nothing_twice_and_keeps_memory_flat(
    rig_on, own_kafka, own_redis
):
    rig = rig_on(own_kafka.brokers, own_redis.url)
    writings = corpus(WRITINGS // ROUNDS, ROUNDS, signs=0.01)
    faults, chance, landed, memory = Faults(rig, own_kafka, own_redis), random.Random(0), Counter(), []
    kinds = ["sigkill", "sigterm", "freeze", "broker_kill", "redis_kill", "redis_rollback", "redis_full"]
    order = [kind for _ in range(len(writings) // STAGE) for kind in chance.sample(kinds, len(kinds))]
    rig.share(2)
    started = time.monotonic()
    for start, kind in zip(range(0, len(writings), STAGE), order, strict=False):
        rig.send(writings[start : start + STAGE])
        time.sleep(chance.uniform(0, 0.2))
        landed[kind] += rig.counted() < start + STAGE
        getattr(faults, kind)()
        rig.finish(180)
        rig.share(2)
        memory.append(psutil.Process(faults.witness.pid).memory_info().rss / 2**20)
    seconds = time.monotonic() - started

    rig.check(writings)
    published = rig.alerts()
    quarter = max(len(memory) // 4, 1)
    early, late = max(memory[: 2 * quarter]), max(memory[-quarter:])
    print(
        f"\n{len(writings):,} writings of {WRITINGS // ROUNDS:,} subjects in {seconds:.0f} s; every count, series and "
        f"alert as without faults\n{landed.total()} faults landed mid-run: {dict(landed)}\n"
        f"{len(set(published)):,} alerts, and {len(published) - len(set(published)):,} identical resends\n"
        f"Worker memory: at most {early:.0f} MB in the first half, {late:.0f} MB in the last quarter"
    )
    assert landed.total() >= 0.8 * len(memory)
    assert late < 1.1 * early

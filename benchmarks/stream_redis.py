"""What a subject takes in Redis, and what a writing costs there as histories and populations grow.

    python -m benchmarks.stream_redis DATA [--model NAME] [--scale 0.1]

It runs the worker's own load, plan and save against Redis servers of its own, on the texts of DATA/composed/test.zip.
A cost is the CPU time of this process and Redis together, without the encoder, in batches of different subjects.
"""

import asyncio
import random
import time
from argparse import ArgumentParser
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from redis import Redis

from agents.defaults import EXPIRY_DAYS
from agents.detection.detector import Detector
from agents.store.hashes import subject_key
from agents.store.store import open_store
from agents.worker.batch import Arrival, Batch
from agents.worker.loading import load
from agents.worker.planning import Rules, plan_commit
from benchmarks.stream_setup import report
from model_store.store import find_bundle
from moodstream.services.redis import RedisServer
from streams.corpus.corpus import read_corpus
from streams.kafka.control import subject_digest
from streams.records import Writing, fingerprint

START = datetime(2020, 1, 1, tzinfo=UTC)


class Feeder:
    def __init__(self, store, url, detector, encodings):
        self.redis = Redis.from_url(url)
        self.shard, self.detector, self.encodings = store.shards[0], detector, encodings
        self.rules = Rules("topic", EXPIRY_DAYS * 86_400_000)
        self.offsets, self.chance = count(), random.Random(0)

    def batch(self, people):
        arrivals, now_ms = [], int(time.time() * 1000)
        for person, offset in zip(people, self.offsets, strict=False):
            # Real times are irregular, which makes them harder to compress.
            when, subject = START + timedelta(seconds=self.chance.randrange(180 * 86_400)), f"subject-{person}"
            writing = Writing(subject, "", f"{offset:032x}", time=when, place=f"moodstream.writings:0:{offset}")
            identity = (subject_digest(subject), fingerprint(writing))
            arrivals.append(Arrival(0, offset, 0, now_ms, writing, *identity, self.chance.choice(self.encodings)))
        return Batch({0: range(arrivals[0].offset, arrivals[-1].offset + 1)}, self.detector, arrivals)

    async def save(self, batch):
        loaded = await load(self.shard, batch)
        revision = await self.shard.save(plan_commit(batch, *loaded, self.rules).writes)
        await self.shard.clear_outboxes([0], revision)

    async def fill(self, people, writings):
        step = max(4000 // writings, 1)
        for start in range(0, len(people), step):
            await self.save(self.batch([person for person in people[start : start + step] for _ in range(writings)]))

    async def cost(self, people, size):
        batch = self.batch(self.chance.sample(people, size))
        before = await self.cpu()
        await self.save(batch)
        return (await self.cpu() - before) / size

    async def cpu(self):
        used = self.redis.info("cpu")
        return time.process_time() + used["used_cpu_sys"] + used["used_cpu_user"]

    async def memory(self, people):
        keys = ("moodstream:" + subject_key(subject_digest(f"subject-{person}")) for person in people)
        sizes = [self.redis.memory_usage(key, samples=0) for key in keys]
        return f"{sum(sizes) / len(sizes) / 1000:.1f} KB", f"largest {max(sizes) / 1000:.1f} KB"


async def compare(cases, size):
    """Taking turns, so that whatever else the machine does falls on all alike."""
    rounds = [[await feeder.cost(people, size) for feeder, people in cases.values()] for _ in range(15)]
    for name, costs in zip(cases, zip(*rounds, strict=True), strict=True):
        report(name, f"{median(costs) * 1e6:.0f} µs")


async def measure(urls, detector, encodings, scale):
    async with open_store(urls[0], "moodstream") as first, open_store(urls[1], "moodstream") as second:
        small, large = Feeder(first, urls[0], detector, encodings), Feeder(second, urls[1], detector, encodings)
        few, many = range(1000), range(int(100_000 * scale))
        await small.fill(few, 5)
        await large.fill(many, 5)
        await compare({f"A writing among {len(p):,} subjects": (f, p) for f, p in ((small, few), (large, many))}, 500)

        for _ in range(10):
            await small.fill(hundred := range(1000, 1200), 10)
        report("A subject with 100 writings", *await small.memory(hundred))

        await small.fill(new := range(2000, 2100), 10)
        await small.fill(old := range(3000, 3100), 10_000)
        await compare({"A writing after 10 others": (small, new), "A writing after 10,000 others": (small, old)}, 100)
        report("A subject with 10,000 writings", *await small.memory(old))


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", help="By default the built-in one.")
    parser.add_argument("--scale", type=float, default=1)
    options = parser.parse_args()
    with (
        TemporaryDirectory() as scratch,
        RedisServer(Path(scratch, "1")) as one,
        RedisServer(Path(scratch, "2")) as two,
    ):
        detector = Detector(find_bundle(Path(scratch), options.model))
        texts = random.Random(0).sample(list(read_corpus(options.data / "composed" / "test.zip")), 2000)
        asyncio.run(measure([one.url, two.url], detector, detector.encode(texts), options.scale))


if __name__ == "__main__":
    main()

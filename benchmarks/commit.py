"""A worker's CPU time to commit a batch, on each Redis given. No Kafka and no scoring are involved.

    python -m benchmarks.commit redis://127.0.0.1:6379 'redis+cluster://127.0.0.1:7000?shards=12'

It leaves keys behind under a new prefix, so give it servers that you can throw away.
"""

import asyncio
import random
import time
import uuid
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from datetime import UTC, datetime
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from types import SimpleNamespace

from agents.detection.detector import Detector
from agents.monitoring.health import Health
from agents.settings import load_settings
from agents.store.store import open_store
from agents.worker.batch import Arrival, Batch
from agents.worker.commit import Committer
from benchmarks.stream_setup import report, trivial_bundle
from streams.kafka.control import Control, subject_digest
from streams.kafka.topics import PARTITIONS
from streams.records import Writing, fingerprint

SUBJECTS = 20_000
REPEATS = {1: 30, 100: 20, 4000: 7}  # by a batch's size


def batch_of(detector, offsets, chance):
    (encoding,), now = detector.encode([Writing("", "tea and the bus", "1")]), datetime.now(UTC)
    batch = Batch(dict.fromkeys(range(PARTITIONS), offsets), detector)
    for offset in offsets:
        writing = Writing(f"s{chance.randrange(SUBJECTS)}", "", str(offset), time=now, place=f"t:0:{offset}")
        digests = subject_digest(writing.subject), fingerprint(writing)
        batch.add(Arrival(0, offset, 0, int(now.timestamp() * 1000), writing, *digests, encoding))
    return batch


async def measure(name, url, detector):
    broker = SimpleNamespace(topic=SimpleNamespace(identity="cluster/topic"), control=Control())
    async with open_store(url, f"benchmark-{uuid.uuid4().hex[:8]}") as store:
        committer, chance, start = Committer(None, load_settings(), store, broker, Health(600)), random.Random(0), 0
        for size, repeats in REPEATS.items():
            seconds = []
            for _ in range(repeats):
                batch = batch_of(detector, range(start, start := start + size), chance)
                began = time.process_time()
                await committer.commit_in_every_shard(batch)
                seconds.append(time.process_time() - began)
            report(f"{name}: a batch of {size:,}", f"{1000 * median(seconds):.1f} ms")


def main():
    parser = ArgumentParser(description=__doc__, formatter_class=RawDescriptionHelpFormatter)
    parser.add_argument("urls", nargs="+")
    with TemporaryDirectory() as folder:
        detector = Detector(trivial_bundle(Path(folder, "trivial")), device="cpu")
        for nth, url in enumerate(parser.parse_args().urls, 1):
            asyncio.run(measure(f"Redis {nth}", url, detector))


if __name__ == "__main__":
    main()

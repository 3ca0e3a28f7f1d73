"""The stream's speed on real text, through a Kafka and a Redis of its own.

    python -m benchmarks.stream DATA [--rows trivial latency ...] [--released CHECKOUT] [--quix PYTHON] [--scale 0.1]

With --released, the rows trivial, latency and redis also run the worker of that checkout, with its own built-in model.
The writings are DATA/composed/test.zip, repeated under new names and sent round by round. A rate is by the wall clock,
over the last nine tenths of a backlog, with Kafka and Redis on the same cores. Quix Streams pins other versions of
shared packages, so --quix takes the interpreter of an environment that has it.
"""

import os
import random
import subprocess
import sys
import time
import uuid
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import structs

from agents.detection.detector import Detector
from agents.detection.session import detect
from benchmarks.stream_latency import latency
from benchmarks.stream_setup import PRESENT, Checkout, Stream, copies, report, trivial_bundle
from model_store.store import find_bundle
from moodstream.services.kafka import KafkaServer
from moodstream.services.redis import RedisServer
from streams.codec import encode
from streams.corpus.corpus import read_corpus
from streams.corpus.ordering import by_round
from streams.kafka.connection import Kafka
from streams.kafka.topics import PARTITIONS
from streams.records import Writing


def trivial(open_stream, source, options):
    writings = list(by_round(copies(source, total := int(200_000 * options.scale))))
    scattered = [structs.replace(one, subject=f"s{n % (total // 6)}", id=str(n)) for n, one in enumerate(writings)]
    loads = {f"{len({one.subject for one in writings}):,} subjects": writings, "no subject twice in a batch": scattered}
    sides = [(checkout.name, checkout, 1) for checkout in options.checkouts] + [("With --processes 2", PRESENT, 2)]
    for name, load in loads.items():
        for side, checkout, processes in sides:
            with open_stream(options.trivial, checkout) as stream:
                rate, cost = stream.work_off(load, processes)
            report(f"{side}: trivial encoder, {name}", f"{rate:,.0f}/s", cost)


def baselines(open_stream, source, options):
    writings = list(by_round(copies(source, total := int(200_000 * options.scale))))
    kinds = {
        "Faust, a Redis round trip for each step and event": (sys.executable, "per-event", total // 5),
        "Faust, noack_take and batched Redis": (sys.executable, "batched", total),
        **({"Quix Streams, state in process": (options.quix.absolute(), "quix", total)} if options.quix else {}),
    }
    script = Path(__file__).with_name("stream_baselines.py")
    with open_stream(None) as stream:
        stream.send(writings)
        for name, (python, kind, taken) in kinds.items():
            command = [python, script, kind, stream.kafka.brokers, stream.topic, str(taken)]
            rate = subprocess.check_output(command, cwd=stream.folder, env=os.environ | {"REDIS": stream.redis_url})
            report(name, f"{float(rate):,.0f}/s")


def pipeline(open_stream, source, options):
    writings = copies(source, int(18_000 * options.scale))
    with open_stream(options.model) as stream:
        (file := stream.folder / "corpus.jsonl").write_bytes(b"\n".join(map(encode, writings)))
        detector = Detector(options.bundle)
        detector.encode(source[:200])
        started = time.perf_counter()
        alone = sum(len(batch) for batch, _ in detect(detector, read_corpus(file))) / (time.perf_counter() - started)
        report(f"detect, {options.bundle.label}", f"{alone:,.0f}/s")
        rate, cost = stream.work_off(list(by_round(writings)))
        report("The whole pipeline", f"{rate:,.0f}/s", f"{rate / alone:.0%} of it; {cost}")


def redis(open_stream, source, options):
    """Each subject has 100 writings, drawn from all of the corpus. So some are alarming, and leave alerts in Redis."""
    subjects = int(100 * options.scale)
    drawn = enumerate(random.Random(0).sample(source, 100 * subjects))
    writings = [structs.replace(one, subject=f"subject-{n % subjects}", id=f"{n:032x}") for n, one in drawn]
    for checkout in options.checkouts:
        with open_stream(options.model, checkout) as stream:
            stream.send(writings)
            worker = stream.start_worker()
            stream.wait_until(lambda status, worker=worker: status.lag == 0 or worker.poll() is not None, 600)
            sizes = stream.subject_sizes()
        mean, largest = sum(sizes) / subjects / 1000, max(sizes) / 1000
        report(f"{checkout.name}: a subject with 100 writings", f"{mean:.1f} KB", f"largest {largest:.1f} KB")


def flood(open_stream, source, options):
    """One author floods a partition, and then a bystander on each partition discloses a plan."""
    prose = " ".join(one.text for one in source)
    floods = {
        "40 records of 990,000 dots": ["." * 990_000] * 40,
        "100 posts of 40,000 characters": [prose[n * 40_000 : (n + 1) * 40_000] for n in range(100)],
    }
    for name, texts in floods.items():
        memory = []
        with open_stream(options.model) as stream, stream.receiving() as received:
            worker = stream.start_worker()
            stream.wait_until(lambda status: any(one.partitions for one in status.workers))
            producer, before = stream.producer(**{"compression.type": "lz4"}), worker.memory_info().rss
            for n, text in enumerate(texts):
                producer.produce(stream.topic, encode(Writing("flood", text, f"flood-{n}")), partition=0)
            producer.flush()
            started = time.perf_counter()
            for n in range(PARTITIONS):
                bystander = Writing(f"bystander-{n}", "I am going to kill myself tonight.", str(n))
                producer.produce(stream.topic, encode(bystander), partition=n)
            producer.flush()
            while stream.counted() < len(texts) + PARTITIONS:
                memory.append(worker.memory_info().rss)
                time.sleep(0.1)
            stream.wait_until(lambda status: status.lag == 0)
        same, *others = (received[str(n), "self-harm"] - started for n in range(PARTITIONS))
        remark = f"{same:.1f} s on the flooded one; memory from {before >> 20} MB to at most {max(memory) >> 20}"
        report(f"Alerts on other partitions, after {name}", f"{max(others):.1f} s", remark)


ROWS = {row.__name__: row for row in (trivial, baselines, pipeline, latency, redis, flood)}


def main():
    parser = ArgumentParser(description=__doc__, formatter_class=RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--released", type=Path, metavar="CHECKOUT")
    parser.add_argument("--quix", type=Path, metavar="PYTHON")
    parser.add_argument("--model", help="For every row but `trivial`; by default the built-in one.")
    parser.add_argument("--scale", type=float, default=1)
    options = parser.parse_args()
    if options.released and not (options.released / "moodstream" / "__main__.py").exists():
        parser.error(f"{options.released} is not a checkout of moodstream")
    options.checkouts = [PRESENT, *([Checkout("The release", options.released.resolve())] if options.released else [])]
    source = list(read_corpus(options.data / "composed" / "test.zip"))

    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        options.trivial, options.bundle = trivial_bundle(folder / "trivial"), find_bundle(folder, options.model)
        options.model = options.bundle if options.model else None
        environ = {name: value for name, value in os.environ.items() if not name.startswith("MOODSTREAM_")}
        with RedisServer(folder / "redis") as store, KafkaServer(folder / "kafka") as broker:

            def open_stream(bundle, checkout=PRESENT):
                (scratch := folder / uuid.uuid4().hex[:8]).mkdir()
                return Stream(Kafka(broker.brokers, scratch.name), store.url, environ, scratch, bundle, checkout)

            for name, row in ROWS.items():
                if name in options.rows:
                    row(open_stream, source, options)


if __name__ == "__main__":
    main()

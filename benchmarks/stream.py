"""The stream's speed on real text, through a Kafka and a Redis of its own, each row beside its baseline.

    python -m benchmarks.stream DATA [--rows trivial pipeline latency flood] [--quix PYTHON] [--scale 0.1]

The writings are DATA/composed/test.zip, repeated under new names and sent round by round. A rate is by the wall clock,
over the last nine tenths of a backlog, with Kafka and Redis on the same cores. Quix Streams pins other versions of
shared packages, so --quix takes the interpreter of an environment that has it.
"""

import os
import subprocess
import sys
import threading
import time
import uuid
from argparse import ArgumentParser
from contextlib import contextmanager
from datetime import timedelta
from itertools import count, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from confluent_kafka import Consumer, TopicPartition
from msgspec import structs

from agents.detection.detector import Detector
from agents.detection.session import detect
from benchmarks.stream_setup import Stream, trivial_bundle
from model_store.store import find_bundle
from moodstream.services.kafka import KafkaServer
from moodstream.services.redis import RedisServer
from streams.codec import decode_alert, encode
from streams.corpus.corpus import read_corpus
from streams.corpus.ordering import by_round
from streams.kafka.connection import Kafka
from streams.kafka.topics import PARTITIONS
from streams.limits import EARLIEST
from streams.records import Writing


def copies(source, total):
    renamed = (structs.replace(one, subject=f"{one.subject}-{copy}") for copy in count() for one in source)
    return list(islice(renamed, total))


def report(name, figure, remark=""):
    print(f"{name:<58}{figure:>16}  {remark}".rstrip(), flush=True)


def worker_rate(stream, total):
    worker, marks = stream.start_worker(), []
    while (done := stream.counted()) < total:
        assert worker.poll() is None
        if not marks and done >= total // 10:
            marks = [done, time.perf_counter(), sum(worker.cpu_times()[:2])]
        time.sleep(0.02)
    writings, seconds, cpu = np.array([done, time.perf_counter(), sum(worker.cpu_times()[:2])]) - marks
    return writings / seconds, f"{cpu / writings * 1e6:.0f} µs of worker CPU each"


def baseline_rate(stream, kind, total, python=sys.executable):
    script = Path(__file__).with_name("stream_baselines.py")
    command = [python, script, kind, stream.kafka.brokers, stream.topic, str(total)]
    return float(subprocess.check_output(command, cwd=stream.folder, env=os.environ | {"REDIS": stream.redis_url}))


def trivial(open_stream, source, options):
    total = int(300_000 * options.scale)
    writings = list(by_round(copies(source, total)))
    with open_stream(None) as stream:
        stream.send(writings)
        slow = baseline_rate(stream, "per-event", total // 5)
        report("Faust, a Redis round trip per step and event", f"{slow:,.0f}/s")
        report("Faust, noack_take and batched Redis", f"{baseline_rate(stream, 'batched', total):,.0f}/s")
        if options.quix:
            rate = baseline_rate(stream, "quix", total, options.quix.absolute())
            report("Quix Streams, state in process", f"{rate:,.0f}/s")
        rate, cost = worker_rate(stream, total)
        people = len({one.subject for one in writings})
        report(
            f"Worker, trivial encoder, {people:,} subjects", f"{rate:,.0f}/s", f"{rate / slow:.1f}× the first; {cost}"
        )
    with open_stream(None) as stream:
        stream.send(structs.replace(one, subject=f"s{n % (total // 6)}", id=str(n)) for n, one in enumerate(writings))
        rate, cost = worker_rate(stream, total)
        report("The same, with no subject twice in a batch", f"{rate:,.0f}/s", f"{rate / slow:.1f}× the first; {cost}")


def pipeline(open_stream, source, options):
    writings = copies(source, total := int(60_000 * options.scale))
    with open_stream(options.bundle) as stream:
        (file := stream.folder / "corpus.jsonl").write_bytes(b"\n".join(map(encode, writings)))
        detector = Detector(options.bundle)
        detector.encode(source[:200])
        started = time.perf_counter()
        alone = sum(len(batch) for batch, _ in detect(detector, read_corpus(file))) / (time.perf_counter() - started)
        report(f"detect, {options.bundle.label}", f"{alone:,.0f}/s")
        stream.send(by_round(writings))
        options.full_load, cost = worker_rate(stream, total)
        report("The whole pipeline", f"{options.full_load:,.0f}/s", f"{options.full_load / alone:.0%} of it; {cost}")


def latency(open_stream, source, options):
    rate = options.full_load / 2
    # A month apart, so that the hourly limit on follow-ups does not thin out the alerts to be timed.
    total = int(rate * 60 * options.scale)
    writings = [
        structs.replace(one, id=str(n), time=EARLIEST + timedelta(days=31 * (n * 400 // total)))
        for n, one in enumerate(by_round(copies(source, total)))
    ]
    sent, received = [], {}
    with open_stream(options.bundle) as stream:
        stream.start_worker()
        stream.wait_until(lambda status: any(worker.partitions for worker in status.workers))
        producer = stream.producer(**{"linger.ms": 2})
        producer.list_topics(stream.topic)
        with receiving(stream, received):
            started = time.perf_counter()
            for n, one in enumerate(writings):
                # In bursts every 25 ms, so that the sender leaves the cores to what is measured.
                if (early := started + n / rate - time.perf_counter()) > 0:
                    time.sleep(early + 0.025)
                    producer.poll(0)
                sent.append(time.perf_counter())
                producer.produce(stream.topic, encode(one), one.subject)
            producer.flush()
            stream.wait_until(lambda status: status.lag == 0)
    delays = [1000 * (at - sent[int(id)]) for (id, _), at in received.items()]
    median, p99, worst = np.percentile(delays, [50, 99, 100])
    remark = f"median {median:.0f} ms, worst {worst:.0f} ms, of {len(delays):,} alerts"
    report(f"From produce to alert at {rate:,.0f}/s", f"p99 {p99:.0f} ms", remark)


def flood(open_stream, source, options):
    """One author floods a partition, and then a bystander on each partition discloses a plan."""
    prose = " ".join(one.text for one in source)
    floods = {
        "40 records of 990,000 dots": ["." * 990_000] * 40,
        "100 posts of 40,000 characters": [prose[n * 40_000 : (n + 1) * 40_000] for n in range(100)],
    }
    for name, texts in floods.items():
        received, memory = {}, []
        with open_stream(options.bundle) as stream, receiving(stream, received):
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


@contextmanager
def receiving(stream, received):
    consumer = Consumer({"bootstrap.servers": stream.kafka.brokers, "group.id": "timing", "enable.auto.commit": False})
    consumer.assign([TopicPartition(stream.kafka.topic("alerts"), 0, 0)])
    ending = threading.Event()

    def receive():
        while (record := consumer.poll(0.5)) is not None or not ending.is_set():
            if record is not None:
                alert = decode_alert(record.value())
                received[alert.writing_id, alert.condition] = time.perf_counter()

    (thread := threading.Thread(target=receive)).start()
    try:
        yield
    finally:
        ending.set()
        thread.join()
        consumer.close()


ROWS = {"trivial": trivial, "pipeline": pipeline, "latency": latency, "flood": flood}


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--quix", type=Path, metavar="PYTHON")
    parser.add_argument("--model", help="For every row but `trivial`; by default the built-in one.")
    parser.add_argument("--full-load", type=float, help="Writings a second, for the latency row without `pipeline`.")
    parser.add_argument("--scale", type=float, default=1)
    options = parser.parse_args()
    if "latency" in options.rows and "pipeline" not in options.rows and not options.full_load:
        parser.error("the latency row needs the pipeline row or --full-load")
    source = list(read_corpus(options.data / "composed" / "test.zip"))

    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        no_model = trivial_bundle(folder / "trivial")
        options.bundle = None if options.rows == ["trivial"] else find_bundle(folder, options.model)
        environ = {name: value for name, value in os.environ.items() if not name.startswith("MOODSTREAM_")}
        with RedisServer(folder / "redis") as redis, KafkaServer(folder / "kafka") as broker:

            def open_stream(bundle):
                (scratch := folder / uuid.uuid4().hex[:8]).mkdir()
                return Stream(Kafka(broker.brokers, scratch.name), redis.url, environ, bundle or no_model, scratch)

            for name, row in ROWS.items():
                if name in options.rows:
                    row(open_stream, source, options)


if __name__ == "__main__":
    main()

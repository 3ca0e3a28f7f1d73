"""What the stream's benchmark runs on: topics of its own, real workers, and a model that costs nothing."""

import sys
import threading
import time
from contextlib import ExitStack, contextmanager
from itertools import count, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil
import redis
from confluent_kafka import Consumer, Producer, TopicPartition
from msgspec import structs
from tokenizers import Tokenizer, models, pre_tokenizers

from agents.admin.status import StatusReader
from agents.store.hashes import HEAD, REVISION
from agents.store.positions import OUTBOX, read_position
from model_store.deciders.sequential import Sequential
from model_store.dmem import Dmem
from model_store.encoders.compact import Compact
from model_store.tokens import Vocabulary
from model_store.weights import save_model
from streams.codec import decode_alert, encode
from streams.kafka.topics import PARTITIONS, ensure_topics

CONDITIONS = ("self-harm", "depression", "anorexia")


class Checkout(NamedTuple):
    """The code that a worker runs. It has this interpreter's packages."""

    name: str
    folder: Path


PRESENT = Checkout("This checkout", Path(__file__).resolve().parents[1])


def copies(source, total):
    """`total` writings: those of `source`, again and again under new names."""
    renamed = (structs.replace(one, subject=f"{one.subject}-{copy}") for copy in count() for one in source)
    return list(islice(renamed, total))


def report(name, figure, remark=""):
    print(f"{name:<68}{figure:>14}  {remark}".rstrip(), flush=True)


def trivial_bundle(folder):
    """An encoder with no layers and one word, which finds every writing ordinary."""
    tokenizer = Tokenizer(models.WordLevel({"[UNK]": 0}, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    model = Dmem(Compact(1, width=8, layers=0, heads=1, inner=1, longest=128), len(CONDITIONS), hidden=1)
    model.head.out.data.zero_()
    model.head.out_bias.data.fill_(-8)
    deciders = {condition: {"sequential": Sequential.untrained()} for condition in CONDITIONS}
    details = {"name": "trivial", "version": 1, "decider": "sequential"}
    return save_model(folder, model, Vocabulary(tokenizer.to_str()), deciders, **details)


class Stream(ExitStack):
    """New topics under `kafka`'s prefix. Leaving it stops its workers and empties the Redis at `redis_url`.

    With no `bundle`, a worker uses its checkout's built-in one.
    """

    def __init__(self, kafka, redis_url, environ, folder, bundle, checkout):
        super().__init__()
        self.kafka, self.redis_url, self.folder, self.topic = kafka, redis_url, folder, kafka.topic("writings")
        self.checkout = checkout
        chosen = {"KAFKA": kafka.brokers, "PREFIX": kafka.prefix, "REDIS": redis_url, "HOME": folder}
        chosen |= {"MODEL": bundle.folder.resolve()} if bundle else {}
        self._environ = environ | {f"MOODSTREAM_{name}": str(value) for name, value in chosen.items()}
        self._environ["PYTHONPATH"] = str(checkout.folder)
        ensure_topics(kafka)
        self._redis = self.enter_context(redis.Redis.from_url(redis_url))
        self.callback(self._redis.flushall)
        self._status = self.enter_context(StatusReader(kafka, redis_url))

    def producer(self, **config):
        """librdkafka's, with the Java client's partitioner."""
        usual = {"partitioner": "murmur2_random", "enable.idempotence": True, "log_level": 0}
        return Producer({"bootstrap.servers": self.kafka.brokers, **usual, **config})

    def send(self, writings, at_once=False):
        """`at_once` is for workers that are running already: a transaction hides the backlog until it is whole."""
        transaction = {"transactional.id": self.topic} if at_once else {}
        producer = self.producer(**{"queue.buffering.max.messages": 0}, **transaction)
        if at_once:
            producer.init_transactions(60)
            producer.begin_transaction()
        for writing in writings:
            producer.produce(self.topic, encode(writing), writing.subject)
        if at_once:
            producer.commit_transaction(120)
        else:
            producer.flush(120)
            assert sum(partition.end for partition in self._status.read().partitions) == len(writings), (
                "Kafka took too few"
            )

    def start_worker(self, *flags):
        command = [sys.executable, "-m", "moodstream", "worker", "--log-level", "warning", "--metrics-port", "0"]
        worker = psutil.Popen([*command, *flags], env=self._environ, cwd=self.checkout.folder)
        self.callback(lambda: worker.poll() is None and (worker.terminate(), worker.wait()))
        return worker

    def work_off(self, writings, processes=1):
        """Gives new workers a backlog. Returns their rate over its last nine tenths, and their cost."""
        if processes == 1:
            self.send(writings)
            worker = self.start_worker()
        else:
            worker = self.start_worker("--processes", str(processes))
            self.wait_until(lambda status: sum(bool(one.partitions) for one in status.workers) == processes)
            self.send(writings, at_once=True)
        total, marks = len(writings), []

        def mark():
            cpu = sum(sum(one.cpu_times()[:2]) for one in (worker, *worker.children()))
            return np.array([done, time.perf_counter(), cpu])

        while (done := self.counted()) < total:
            assert worker.poll() is None, "the worker has ended"
            if not marks and done >= total // 10:
                marks.append(mark())
            time.sleep(0.02)
        timed, seconds, cpu = mark() - marks[0]
        return timed / seconds, f"{cpu / timed * 1e6:,.0f} µs of worker CPU each"

    def positions(self):
        """How far Redis has counted each partition. Cheap enough to poll while timing."""
        together = self._redis.pipeline(transaction=False)
        for partition in range(PARTITIONS):
            together.hget(f"{self.kafka.prefix}:partition:{partition}", HEAD)
        return [read_position({HEAD: head, REVISION: None, OUTBOX: None}).offset for head in together.execute()]

    def counted(self):
        return sum(self.positions())

    def subject_sizes(self):
        """In bytes, as Redis counts them."""
        keys = self._redis.scan_iter(f"{self.kafka.prefix}:subject:*", count=10_000)
        return [self._redis.memory_usage(key, samples=0) for key in keys]

    @contextmanager
    def receiving(self):
        """Yields a dictionary that fills with the time at which each alert arrives, by writing id and condition."""
        consumer = Consumer(
            {"bootstrap.servers": self.kafka.brokers, "group.id": "timing", "enable.auto.commit": False}
        )
        consumer.assign([TopicPartition(self.kafka.topic("alerts"), 0, 0)])
        received, ending = {}, threading.Event()

        def receive():
            while (record := consumer.poll(0.5)) is not None or not ending.is_set():
                if record is not None:
                    alert = decode_alert(record.value())
                    received.setdefault((alert.writing_id, alert.condition), time.perf_counter())

        (thread := threading.Thread(target=receive)).start()
        try:
            yield received
        finally:
            ending.set()
            thread.join()
            consumer.close()

    def wait_until(self, reached, seconds=60):
        """Until `reached(status)` is true."""
        deadline = time.monotonic() + seconds
        while not reached(self._status.read()):
            if time.monotonic() > deadline:
                raise TimeoutError(f"the stream was not ready after {seconds} s")
            time.sleep(0.1)

"""What the stream's benchmark runs on: topics of its own, real workers, and a model that costs nothing."""

import sys
import time
from contextlib import ExitStack

import psutil
import redis
from confluent_kafka import Producer
from tokenizers import Tokenizer, models, pre_tokenizers

from agents.admin.status import StatusReader
from agents.store.hashes import HEAD, REVISION
from agents.store.positions import OUTBOX, read_position
from model_store.deciders.sequential import Sequential
from model_store.dmem import Dmem
from model_store.encoders.compact import Compact
from model_store.tokens import Vocabulary
from model_store.weights import save_model
from streams.codec import encode
from streams.kafka.topics import PARTITIONS, ensure_topics

CONDITIONS = ("self-harm", "depression", "anorexia")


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
    """New topics under `kafka`'s prefix. Leaving it stops its workers and empties the Redis at `redis_url`."""

    def __init__(self, kafka, redis_url, environ, bundle, folder):
        super().__init__()
        self.kafka, self.redis_url, self.folder, self.topic = kafka, redis_url, folder, kafka.topic("writings")
        chosen = {"KAFKA": kafka.brokers, "PREFIX": kafka.prefix, "REDIS": redis_url, "MODEL": bundle.folder}
        self._environ = environ | {f"MOODSTREAM_{name}": str(value) for name, value in chosen.items()}
        ensure_topics(kafka)
        self._redis = self.enter_context(redis.Redis.from_url(redis_url))
        self.callback(self._redis.flushall)
        self._status = self.enter_context(StatusReader(kafka, redis_url))

    def producer(self, **config):
        """librdkafka's, with the Java client's partitioner."""
        usual = {"partitioner": "murmur2_random", "enable.idempotence": True, "log_level": 0}
        return Producer({"bootstrap.servers": self.kafka.brokers, **usual, **config})

    def send(self, writings):
        producer, total = self.producer(**{"queue.buffering.max.messages": 0}), 0
        for writing in writings:
            producer.produce(self.topic, encode(writing), writing.subject)
            total += 1
        producer.flush(120)
        assert sum(partition.end for partition in self._status.read().partitions) == total, "Kafka took too few"

    def start_worker(self):
        command = [sys.executable, "-m", "moodstream", "worker", "--log-level", "warning", "--metrics-port", "0"]
        worker = psutil.Popen(command, env=self._environ)
        self.callback(lambda: worker.poll() is None and (worker.terminate(), worker.wait()))
        return worker

    def counted(self):
        """Records that Redis has counted. Cheap enough to poll while timing."""
        heads = [self._redis.hget(f"{self.kafka.prefix}:partition:{n}", HEAD) for n in range(PARTITIONS)]
        return sum(read_position({HEAD: head, REVISION: None, OUTBOX: None}).offset for head in heads)

    def wait_until(self, reached, seconds=60):
        """Until `reached(status)` is true."""
        deadline = time.monotonic() + seconds
        while not reached(self._status.read()):
            if time.monotonic() > deadline:
                raise TimeoutError(f"the stream was not ready after {seconds} s")
            time.sleep(0.1)

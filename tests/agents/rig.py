"""One stream under test: real topics, real Redis and real workers, checked against a fault-free run in process."""

import asyncio
import itertools
import random
from contextlib import AsyncExitStack, ExitStack
from datetime import UTC, datetime, timedelta
from functools import cached_property, partial

import confluent_kafka
import numpy as np
import redis
from kafka import TopicPartition
from msgspec.structs import replace

from agents.admin import subjects
from agents.admin.status import StatusReader
from agents.detection.detector import Detector
from agents.detection.session import detect
from agents.store.hashes import HEAD, REVISION
from agents.store.positions import OUTBOX, read_position
from agents.store.store import open_store
from streams.codec import decode_alert, encode
from streams.kafka import clients
from streams.kafka.topics import PARTITIONS, ensure_topics
from streams.records import Writing
from tests.agents import faults as injected
from tests.agents.launcher import Launched, wait_for
from tests.bundles import MARKERS, ORDINARY, STRONG, WEAK

START = datetime(2020, 1, 1, tzinfo=UTC)
SIGNS = (*MARKERS.values(), *STRONG.values(), *WEAK.values(), *WEAK.values())


def generate(people, rounds, signs=0.03, seed=0):
    """Round by round, two days apart, so that cool-downs begin and end within a run."""
    chance = random.Random(seed)
    for round, person in itertools.product(range(rounds), range(people)):
        words = chance.choices(ORDINARY, k=3) + ([chance.choice(SIGNS)] if chance.random() < signs else [])
        text = "[deleted]" if chance.random() < 0.02 else " ".join(words)
        yield Writing(f"person-{person}", text, f"{seed}-{round}-{person}", time=START + timedelta(days=2 * round))


def corpus(people=60, rounds=40, **options):
    return list(generate(people, rounds, **options))


def writing(subject, text, day, id=None):
    return Writing(subject, text, id or f"day-{day}", time=START + timedelta(days=day))


def fault_free(bundle, writings):
    """Each subject's rows of moods, and the alerts."""
    series, alerts = {}, []
    for batch, outcome in detect(Detector(bundle, device="cpu"), writings):
        for one, moods in zip(batch, outcome.moods.astype("f4"), strict=True):
            series.setdefault(one.subject, []).append(moods.tobytes())
        alerts += outcome.alerts
    return {name: np.frombuffer(b"".join(rows), "f4").reshape(len(rows), -1) for name, rows in series.items()}, alerts


def essence(alerts):
    """Without the places of the evidence, which a run in process does not have."""
    return {replace(alert, evidence=tuple(replace(one, place="") for one in alert.evidence)) for alert in alerts}


class Rig(ExitStack):
    def __init__(self, kafka, redis_url, environ, bundle, folder):
        super().__init__()
        self.kafka, self.redis_url, self.bundle, self.folder = kafka, redis_url, bundle, folder
        self.topic = kafka.topic("writings")
        self.environ = environ | {
            "MOODSTREAM_KAFKA": kafka.brokers,
            "MOODSTREAM_PREFIX": kafka.prefix,
            "MOODSTREAM_REDIS": redis_url,
            "MOODSTREAM_MODEL": str(bundle.folder),
            "MOODSTREAM_DEVICE": "cpu",
            "MOODSTREAM_METRICS_PORT": "0",
        }
        self.launched = []
        self._hurry = folder / "hurry"
        ensure_topics(kafka)
        single = "+" not in redis_url.partition("://")[0]
        self.redis = self.enter_context(redis.Redis.from_url(redis_url)) if single else None
        self.reconnect()

    def reconnect(self):
        self._status = self.enter_context(StatusReader(self.kafka, self.redis_url))

    def producer(self, **config):
        """librdkafka's, with the Java client's partitioner unless told otherwise."""
        base = {"bootstrap.servers": self.kafka.brokers, "partitioner": "murmur2_random", "enable.idempotence": True}
        return confluent_kafka.Producer(base | {"log_level": 0} | config)

    def send(self, records, partition=-1, keyed=True, producer=None):
        """Writings, or raw values."""
        producer, errors = producer if producer is not None else self.producer(), []
        for count, record in enumerate(records, 1):
            key, value = (record.subject, encode(record)) if isinstance(record, Writing) else (None, record)
            report = lambda error, _: error and errors.append(error)  # noqa: E731
            producer.produce(self.topic, value, key if keyed else None, partition, on_delivery=report)
            if count % 20_000 == 0:
                producer.flush(120)
        assert producer.flush(120) == 0 and not errors, errors

    def launch(self, *arguments, faults=(), environ=None):
        stem = self.folder / f"process-{len(self.launched)}"
        self.launched.append(Launched(arguments, environ or self.environ, faults, stem))
        self.callback(self.launched[-1].kill)
        return self.launched[-1]

    def command(self, *arguments):
        process = self.launch(*arguments)
        assert process.wait() == 0, process.log
        return process.output

    def refusal(self, *arguments):
        """The one line that a failing command prints."""
        process = self.launch(*arguments)
        assert process.wait() == 1, process.log
        (line,) = process.log.splitlines()
        return line

    def worker(self, *flags, faults=(), real_session=False):
        usual = [injected.one_thread] if real_session else [injected.one_thread, injected.short_session]
        return self.launch("worker", *flags, faults=[*usual, *faults])

    def slow_worker(self, *flags, faults=(), seconds=0.15, **options):
        """It takes about 200 writings a second until `finish`."""
        self._hurry.unlink(missing_ok=True)
        pace = partial(injected.paced, self._hurry, seconds)
        return self.worker("--largest-batch", 30, *flags, faults=[pace, *faults], **options)

    def status(self):
        return self._status.read()

    def counted(self, partitions=PARTITIONS):
        """Records that Redis has counted. Cheap enough to poll while timing."""
        if self.redis is None:
            runner, store = self._open_store
            return sum(position.offset for position in runner.run(store.positions(range(partitions))).values())
        heads = (self.redis.hget(f"{self.kafka.prefix}:partition:{n}", HEAD) for n in range(partitions))
        return sum(read_position({HEAD: head, REVISION: None, OUTBOX: None}).offset for head in heads)

    @cached_property
    def _open_store(self):
        runner, opened = self.enter_context(asyncio.Runner()), AsyncExitStack()
        self.callback(lambda: runner.run(opened.aclose()))
        return runner, runner.run(opened.enter_async_context(open_store(self.redis_url, self.kafka.prefix)))

    def unfinished(self):
        partitions = self.status().partitions
        return sum(one.end for one in partitions) - self.counted(len(partitions))

    def advance(self, records=150):
        """Wait for the workers to finish this many more, and prove that the run is not over."""
        goal = self.status().lag - records
        wait_for(lambda: self.status().lag <= goal, f"{records} more records")
        assert self.unfinished() > 0

    def share(self, count):
        """Wait until this many workers hold the partitions between them."""

        def shared():
            status = self.status()
            held = [worker.partitions for worker in status.workers if worker.partitions]
            return len(held) == count and sorted(itertools.chain(*held)) == [p.partition for p in status.partitions]

        wait_for(shared, f"{count} workers to share the partitions")

    def finish(self, seconds=60):
        self._hurry.touch()

        def finished():
            assert any(process.running for process in self.launched), "no worker is left"
            return self.status().lag == 0

        wait_for(finished, "the lag to reach zero", seconds)

    def with_store(self, work):
        async def connected():
            async with open_store(self.redis_url, self.kafka.prefix) as store:
                return await work(store)

        return asyncio.run(connected())

    def subject(self, name):
        return self.with_store(lambda store: subjects.read(store, name))

    def keys(self, kind=""):
        return list(self.redis.scan_iter(f"{self.kafka.prefix}:{kind}*", count=10_000))

    def lose_redis(self):
        """Everything under this stream's prefix, at one stroke."""
        script = "for _, key in ipairs(redis.call('KEYS', ARGV[1])) do redis.call('DEL', key) end"
        self.redis.eval(script, 0, f"{self.kafka.prefix}:*")

    def recreate_topic(self, partitions, configs=None):
        with clients.admin(self.kafka) as admin:
            admin.delete_topics([self.topic])
            wait_for(lambda: self.topic not in admin.list_topics(), "the topic to go")
            admin.create_topics({self.topic: {"num_partitions": partitions, "configs": configs or {}}})
            admin.wait_for_topics([self.topic])

    def records(self, kind):
        at, found = TopicPartition(self.kafka.topic(kind), 0), []
        with clients.consumer(self.kafka, auto_offset_reset="earliest", fetch_max_wait_ms=20) as consumer:
            consumer.assign([at])
            end = consumer.end_offsets([at])[at]
            while end and consumer.position(at) < end:
                found += consumer.poll(100).get(at, [])
        return found

    def alerts(self):
        """With any resends."""
        return [decode_alert(record.value) for record in self.records("alerts")]

    def check(self, writings, seconds=60):
        """The lag reaches zero, and every count, series and alert is that of a run without faults."""
        self.finish(seconds)
        series, alerts = fault_free(self.bundle, writings)
        published = self.alerts()
        assert alerts and essence(published) == essence(alerts)
        assert len(set(published)) == len(alerts), "a resend differs from the first send"

        async def compare(store):
            for name, moods in series.items():
                found = await subjects.read(store, name)
                assert found.writings_seen == len(moods), name
                assert [point.writings_seen for point in found.series] == list(range(1, len(moods) + 1)), name
                np.testing.assert_allclose([list(point.moods.values()) for point in found.series], moods, atol=1e-4)

        self.with_store(compare)

"""A corpus through a Kafka, a Redis and a worker that last only as long as the run."""

import os
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from msgspec.structs import replace

from agents.admin.status import StatusReader
from model_store.bundle import Bundle
from moodstream.services.kafka import KafkaServer, variables_for
from moodstream.services.redis import RedisServer
from moodstream.services.server import Server, new_password, scratch_folder
from moodstream.views.terminal import note, progress
from streams.corpus.corpus import Corpus
from streams.corpus.tally import counted
from streams.kafka.alerts import read_alerts
from streams.kafka.connection import Kafka
from streams.kafka.evidence import fetch_evidence
from streams.kafka.replay import replay
from streams.kafka.topics import ensure_topics
from streams.records import Alert, fingerprint


def stream(corpus: Corpus, bundle: Bundle, home: Path, options: Mapping[str, object]) -> list[Alert]:
    """The alerts as `detect` gives them. `options` are the worker's flags, where None leaves one out."""
    with _pipeline(bundle, home, options) as (kafka, redis_url, servers):
        sent = replay(kafka, corpus)
        note(f"Sent {counted(sent, 'writing')} to {kafka.topic('writings')}; a worker scores them with {bundle.label}.")
        with StatusReader(kafka, redis_url) as status, progress("Scoring", sent) as advance:
            left = sent
            while left:
                time.sleep(0.1)
                for server in servers:
                    server.check()
                before, left = left, status.read().lag
                advance(before - left)
        alerts = read_alerts(kafka)
        if not corpus.live:
            alerts = _placed_in(corpus, alerts, kafka)
    conditions = bundle.manifest.conditions
    alerts.sort(key=lambda alert: (alert.subject, alert.writings_seen, conditions.index(alert.condition)))
    return alerts


@contextmanager
def _pipeline(bundle: Bundle, home: Path, options: Mapping[str, object]) -> Iterator[tuple[Kafka, str, list[Server]]]:
    # The servers are killed and not stopped: their data is about to be deleted.
    with scratch_folder(home, "demo-") as scratch, ExitStack() as running:
        broker = running.enter_context(KafkaServer(Path(scratch, "kafka"), password=new_password()))
        redis = running.enter_context(RedisServer(Path(scratch, "redis")))
        note(f"Started Kafka on {broker.brokers} and Redis on port {redis.port}.")
        kafka = broker.connection
        ensure_topics(kafka)
        flags = {**options, "model": bundle.folder.resolve(), "home": home.resolve(), "metrics-port": 0}
        command = [sys.executable, "-m", "moodstream", "worker"]
        command += [f"--{flag}={value}" for flag, value in flags.items() if value is not None]
        # The shell's own settings may describe a real cluster, or hold alerts back.
        environ = {name: value for name, value in os.environ.items() if not name.startswith("MOODSTREAM_")}
        environ |= {**variables_for(kafka), "MOODSTREAM_REDIS": redis.url}
        # The replay need not wait for the worker to load its model.
        worker = Server("The worker", command, Path(scratch, "worker"), ready=lambda: True, environ=environ)
        yield kafka, redis.url, [broker, redis, running.enter_context(worker)]


def _placed_in(corpus: Corpus, alerts: list[Alert], kafka: Kafka) -> list[Alert]:
    """Points the evidence at the corpus, since the topic that it points at is about to be deleted."""
    wanted = {(alert.subject, evidence.id) for alert in alerts for evidence in alert.evidence}
    if not wanted:
        return alerts
    versions: dict[tuple[str, str], dict[bytes, str]] = {}
    for writing in corpus:
        if (key := (writing.subject, writing.id)) in wanted:
            versions.setdefault(key, {})[fingerprint(writing)] = writing.place
    places, edited = {}, []
    for alert in alerts:
        for evidence in alert.evidence:
            places[evidence.place], *others = versions[alert.subject, evidence.id].values()
            edited += [alert] if others else []
    # An edit has the id of its earlier version, so only the words on the topic tell which one the evidence is.
    for place, writing in fetch_evidence(kafka, edited).items() if edited else ():
        places[place] = versions[writing.subject, writing.id][fingerprint(writing)]
    return [
        replace(alert, evidence=tuple(replace(one, place=places[one.place]) for one in alert.evidence))
        for alert in alerts
    ]

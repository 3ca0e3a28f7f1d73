"""A corpus through a Kafka, a Redis, a worker and perhaps a console, which last only as long as the run."""

import os
import secrets
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from agents.admin.status import StatusReader
from agents.defaults import CONSOLE_PORT
from model_store.bundle import Bundle
from moodstream.errors import CommandError
from moodstream.services.kafka import KafkaServer, variables_for
from moodstream.services.redis import RedisServer
from moodstream.services.server import LOOPBACK, Server, free_ports, listening, new_password, scratch_folder
from moodstream.views.terminal import note, progress
from streams.corpus.corpus import Corpus
from streams.corpus.tally import counted
from streams.kafka.alerts import read_alerts
from streams.kafka.connection import Kafka
from streams.kafka.evidence import fetch_evidence
from streams.kafka.replay import replay
from streams.kafka.topics import ensure_topics
from streams.records import Alert, fingerprint

# The console's administrator and its reviewer.
NAMES = ("demo", "colleague")
_MOODSTREAM = (sys.executable, "-m", "moodstream")


@dataclass(frozen=True)
class Pipeline:
    """The demo's servers, which `running` stops. `environ` points a `moodstream` command at them."""

    kafka: Kafka
    redis_url: str
    bundle: Bundle
    folder: Path
    environ: dict[str, str]
    servers: list[Server]
    running: ExitStack

    def check(self) -> None:
        """Raises if a server has ended by itself."""
        for server in self.servers:
            server.check()


@dataclass(frozen=True)
class Console:
    """`NAMES` all have the one `password`."""

    url: str
    password: str
    intake_token: str


@contextmanager
def start_pipeline(bundle: Bundle, home: Path, options: Mapping[str, object]) -> Iterator[Pipeline]:
    """`options` are the worker's flags, where None leaves one out."""
    if cascade := bundle.manifest.cascade:
        from model_store.cascade.readers import fetch

        # Here a download shows its progress, and in the worker it would not.
        for reader in cascade.readers.values():
            fetch(reader)
    # The servers are killed and not stopped: their data is about to be deleted.
    with scratch_folder(home, "demo-") as scratch, ExitStack() as running:
        broker = running.enter_context(KafkaServer(Path(scratch, "kafka"), password=new_password()))
        redis = running.enter_context(RedisServer(Path(scratch, "redis")))
        note(f"Started Kafka on {broker.brokers} and Redis on port {redis.port}.")
        kafka = broker.connection
        ensure_topics(kafka)
        flags = {**options, "model": bundle.folder.resolve(), "home": home.resolve(), "metrics-port": 0}
        command = [*_MOODSTREAM, "worker"]
        command += [f"--{flag}={value}" for flag, value in flags.items() if value is not None]
        # The shell's own settings may describe a real cluster, or hold alerts back.
        environ = {name: value for name, value in os.environ.items() if not name.startswith("MOODSTREAM_")}
        environ |= {**variables_for(kafka), "MOODSTREAM_REDIS": redis.url}
        # The replay need not wait for the worker to load its model.
        worker = Server("The worker", command, Path(scratch, "worker"), ready=lambda: True, environ=environ)
        servers = [broker, redis, running.enter_context(worker)]
        yield Pipeline(kafka, redis.url, bundle, Path(scratch), environ, servers, running)


def stream(corpus: Corpus, pipeline: Pipeline) -> list[Alert]:
    """The alerts as `detect` gives them."""
    kafka, bundle = pipeline.kafka, pipeline.bundle
    sent = replay(kafka, corpus)
    note(f"Sent {counted(sent, 'writing')} to {kafka.topic('writings')}; a worker scores them with {bundle.label}.")
    with StatusReader(kafka, pipeline.redis_url) as status, progress("Scoring", sent) as advance:
        left = sent
        while left:
            time.sleep(0.1)
            pipeline.check()
            before, left = left, status.read().lag
            advance(before - left)
    alerts = read_alerts(kafka)
    if not corpus.live:
        alerts = _placed_in(corpus, alerts, kafka)
    conditions = bundle.manifest.conditions
    alerts.sort(key=lambda alert: (alert.subject, alert.writings_seen, conditions.index(alert.condition)))
    return alerts


def start_console(pipeline: Pipeline, budget: float | None) -> Console:
    """With an administrator and a reviewer, and a database that goes with the demo's other data."""
    port = free_ports(1)[0] if listening(CONSOLE_PORT) else CONSOLE_PORT
    console = Console(f"http://{LOOPBACK}:{port}", secrets.token_hex(8), new_password())
    environ = pipeline.environ | {
        "MOODSTREAM_HOME": str(pipeline.folder.resolve()),
        "MOODSTREAM_INTAKE_TOKEN": console.intake_token,
    }
    for name, flags in zip(NAMES, (["--admin"], []), strict=True):
        adding = [*_MOODSTREAM, "console", "users", "add", name, *flags]
        done = subprocess.run(adding, env=environ, input=console.password, capture_output=True, text=True)
        if done.returncode:
            raise CommandError(done.stderr.strip().rpartition("\n")[2].removeprefix("moodstream: "))
    command = [*_MOODSTREAM, "console", f"--port={port}", *([f"--budget={budget}"] if budget else [])]
    folder = pipeline.folder / "console"
    server = Server("The console", command, folder, lambda: console.url in (folder / "log").read_text(), environ)
    pipeline.servers.append(pipeline.running.enter_context(server))
    return console


def _placed_in(corpus: Corpus, alerts: list[Alert], kafka: Kafka) -> list[Alert]:
    """Points the evidence at the corpus, since the topic that it points at is about to be deleted."""
    wanted = {(alert.subject, evidence.id) for alert in alerts for evidence in alert.evidence}
    if not wanted:
        return alerts
    versions: dict[tuple[str, str], dict[bytes, str]] = {}
    for writing in corpus:
        if (key := (writing.subject, writing.id)) in wanted and not writing.deleted:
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

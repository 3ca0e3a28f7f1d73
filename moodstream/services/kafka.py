"""One Apache Kafka node, broker and controller at once, tuned to start quickly and to leave the cores to the worker."""

import base64
import os
import subprocess
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path

from moodstream.errors import CommandError
from moodstream.services.jars import kafka_jars
from moodstream.services.programs import find_program
from moodstream.services.server import LOOPBACK, Server, free_ports, listening, write_private
from streams.kafka.connection import Kafka

USERNAME = "moodstream"
_MECHANISM = "PLAIN"
_JVM = (
    "-Xms64m",
    "-XX:+UseSerialGC",
    "-XX:TieredStopAtLevel=1",
    "-XX:-UsePerfData",
    "-XX:+ExitOnOutOfMemoryError",
    "-Djava.net.preferIPv4Stack=true",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
    "-Dorg.slf4j.simpleLogger.showDateTime=true",
    "-Dorg.slf4j.simpleLogger.dateTimeFormat=yyyy-MM-dd'T'HH:mm:ssXXX",
)
_SETTINGS = {
    "process.roles": "broker,controller",
    "node.id": "1",
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "CLIENTS",
    "listener.security.protocol.map": "CLIENTS:PLAINTEXT,CONTROLLER:PLAINTEXT",
    "log.dirs": "data",
    # A topic made by a stray client would lack our partitions, retention and compaction.
    "auto.create.topics.enable": "false",
    "offsets.topic.replication.factor": "1",
    "offsets.topic.num.partitions": "1",
    "transaction.state.log.replication.factor": "1",
    "transaction.state.log.min.isr": "1",
    "transaction.state.log.num.partitions": "1",
    "share.coordinator.state.topic.replication.factor": "1",
    "share.coordinator.state.topic.min.isr": "1",
    "group.initial.rebalance.delay.ms": "0",
    "group.min.session.timeout.ms": "1000",
    # A killed broker cannot start again until its session has run out, which takes 9 s by default.
    "broker.session.timeout.ms": "4000",
    "broker.heartbeat.interval.ms": "1000",
    "group.coordinator.threads": "1",
    "num.network.threads": "1",
    "num.io.threads": "2",
    "background.threads": "2",
    "log.cleaner.dedupe.buffer.size": str(4 << 20),
}


class KafkaServer(Server):
    """A broker on loopback, whose `ports` are its clients' and its controller's.

    With a `password` of letters and digits, both ports demand a login. With none, every account on the machine can
    read the topics, which suits tests only. `settings` add to or replace the broker's own, and `format_options` go to
    `kafka-storage format` on first use. The nodes of one cluster share a `cluster_id`.
    """

    def __init__(
        self,
        folder: Path,
        ports: Sequence[int] = (),
        settings: Mapping[str, str] | None = None,
        format_options: Sequence[str] = (),
        password: str | None = None,
        cluster_id: str | None = None,
        heap_mb: int = 512,
    ) -> None:
        self.port, controller_port = ports or free_ports(2)
        self.brokers = f"{LOOPBACK}:{self.port}"
        self.connection = connection(self.port, password)
        java = find_program("java")
        jvm = [str(java), f"-Xmx{heap_mb}m", *_JVM, "-cp", f"{kafka_jars(java)}{os.sep}*"]
        # The broker opens its port last, once it can serve.
        super().__init__("Kafka", [*jvm, "kafka.Kafka", "server.properties"], folder, lambda: listening(self.port))
        properties = {
            **_SETTINGS,
            "listeners": f"CLIENTS://{self.brokers},CONTROLLER://{LOOPBACK}:{controller_port}",
            "controller.quorum.voters": f"1@{LOOPBACK}:{controller_port}",
            **(_login_settings(password) if password else {}),
            **(settings or {}),
        }
        write_private(self.folder / "server.properties", "".join(f"{k}={v}\n" for k, v in properties.items()))
        if not (self.folder / "data" / "meta.properties").exists():
            self._format(jvm, cluster_id or new_cluster_id(), format_options)

    def _format(self, jvm: Sequence[str], cluster: str, options: Sequence[str]) -> None:
        tool = ["kafka.tools.StorageTool", "format", f"--cluster-id={cluster}", "--config=server.properties"]
        said = subprocess.run([*jvm, *tool, *options], cwd=self.folder, capture_output=True, text=True, umask=0o077)
        if said.returncode:
            first_line = (said.stderr + said.stdout).strip().partition("\n")[0]
            raise CommandError(f"Kafka cannot prepare {self.folder}: {first_line}")


def new_cluster_id() -> str:
    return base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")


def connection(port: int, password: str | None) -> Kafka:
    """How a client reaches the `KafkaServer` that has this port and password."""
    brokers = f"{LOOPBACK}:{port}"
    if not password:
        return Kafka(brokers)
    return Kafka(brokers, sasl_mechanism=_MECHANISM, username=USERNAME, password=password)


def variables_for(kafka: Kafka) -> dict[str, str]:
    """The environment variables that give a command this connection to a local broker."""
    variables = {
        "MOODSTREAM_KAFKA": kafka.brokers,
        "MOODSTREAM_KAFKA_SASL_MECHANISM": kafka.sasl_mechanism,
        "MOODSTREAM_KAFKA_USERNAME": kafka.username,
        "MOODSTREAM_KAFKA_PASSWORD": kafka.password,
    }
    return {name: value for name, value in variables.items() if value}


def _login_settings(password: str) -> dict[str, str]:
    """PLAIN keeps its users in the settings, where SCRAM keeps them in the data, so it suits existing data too."""
    # The first pair is what the node logs in to itself with, and `user_NAME` is the login that it accepts.
    login = (
        "org.apache.kafka.common.security.plain.PlainLoginModule required "
        f'username="{USERNAME}" password="{password}" user_{USERNAME}="{password}";'
    )
    return {
        "listener.security.protocol.map": "CLIENTS:SASL_PLAINTEXT,CONTROLLER:SASL_PLAINTEXT",
        "sasl.enabled.mechanisms": _MECHANISM,
        "sasl.mechanism.inter.broker.protocol": _MECHANISM,
        "sasl.mechanism.controller.protocol": _MECHANISM,
        "listener.name.clients.plain.sasl.jaas.config": login,
        "listener.name.controller.plain.sasl.jaas.config": login,
    }

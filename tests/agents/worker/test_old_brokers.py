"""The oldest Kafka that docs/kafka.md names, and its upgrade to the first whose topics have ids. Both use ZooKeeper."""

import json
import re

import pytest

from moodstream.services import jars
from moodstream.services.programs import find_program
from moodstream.services.server import Server, free_ports, listening
from streams.codec import encode
from streams.kafka import clients
from streams.kafka.identity import NO_ID
from streams.kafka.offsets import topic_id
from tests.agents.rig import writing
from tests.bundles import MARKERS

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]
OLDEST, FIRST_WITH_IDS = "2.4.1", "2.8.2"


@pytest.fixture
def java_for(tmp_path, monkeypatch):
    """By version, the command that runs a class of Kafka's. Maven fetches each version once."""
    java, pom, commands = find_program("java"), jars.POM.read_text(), {}
    options = ["-Xmx256m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Dzookeeper.admin.enableServer=false"]
    with monkeypatch.context() as patch:
        patch.setattr(jars, "POM", tmp_path / "pom.xml")
        for version in (OLDEST, FIRST_WITH_IDS):
            jars.POM.write_text(re.sub(r"(kafka_2\.13</artifactId>\s*<version>)[^<]+", rf"\g<1>{version}", pom))
            commands[version] = [java, *options, "-cp", jars.kafka_jars(java) / "*"]
    return commands


@pytest.fixture
def broker(java_for, tmp_path):
    """Gives a broker of some version, always on the same `address` and data."""
    keeper_port, port = free_ports(2)
    (tmp_path / "zoo.cfg").write_text(f"dataDir=data\nclientPort={keeper_port}\nclientPortAddress=127.0.0.1\n")
    settings = {
        "broker.id": 1,
        "zookeeper.connect": f"127.0.0.1:{keeper_port}",
        "zookeeper.connection.timeout.ms": 60_000,
        "listeners": f"PLAINTEXT://127.0.0.1:{port}",
        "log.dirs": "data",
        "auto.create.topics.enable": "false",
        "offsets.topic.replication.factor": 1,
        "offsets.topic.num.partitions": 1,
        "group.initial.rebalance.delay.ms": 0,
        "group.min.session.timeout.ms": 1000,
        "log.cleaner.dedupe.buffer.size": 4 << 20,
    }
    (tmp_path / "kafka.cfg").write_text("".join(f"{name}={value}\n" for name, value in settings.items()))

    def of_version(version):
        command = [*java_for[version], "kafka.Kafka", tmp_path / "kafka.cfg"]
        return Server("Kafka", command, tmp_path / "kafka", lambda: listening(port))

    of_version.address = f"127.0.0.1:{port}"
    keeper = [*java_for[FIRST_WITH_IDS], "org.apache.zookeeper.server.ZooKeeperServerMain", tmp_path / "zoo.cfg"]
    with Server("ZooKeeper", keeper, tmp_path / "zookeeper", lambda: listening(keeper_port)):
        yield of_version


def test_the_commands_work_on_the_oldest_broker_and_its_upgrade_revives_nobody(rig_on, broker, own_redis, tmp_path):
    def replay_and_forget_the_first(*names):
        posts = tmp_path / "posts.jsonl"
        posts.write_bytes(b"\n".join(encode(writing(name, MARKERS["depression"], 0)) for name in names))
        rig.command("replay", posts)
        rig.finish()
        assert alerted("--from-beginning") >= set(names)
        rig.command("subject", "forget", names[0])

    def alerted(flag):
        lines = rig.command("alerts", flag, "--until-idle=0", "--json").splitlines()
        return {json.loads(line)["subject"] for line in lines}

    def has_id():
        with clients.admin(rig.kafka) as admin:
            return topic_id(admin, rig.topic) != NO_ID

    with broker(OLDEST):
        rig = rig_on(brokers=broker.address, redis_url=own_redis.url)
        worker = rig.worker()
        replay_and_forget_the_first("ann", "bob")
        assert alerted("--group=triage") == {"bob"} and not has_id()
    with broker(FIRST_WITH_IDS):
        rig.reconnect()
        replay_and_forget_the_first("cat", "dan")
        assert alerted("--group=triage") == {"dan"} and has_id()
        worker.stop()
        rig.lose_redis()
        worker = rig.worker()
        rig.send([writing(name, "tea", 1) for name in ("ann", "bob")])
        rig.finish()
        assert [rig.subject(name).writings_seen for name in ("ann", "bob")] == [1, 2]
        assert alerted("--from-beginning") == {"bob", "dan"}
        worker.stop()

import json
import socket
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from redis import AuthenticationError, Redis

from moodstream.services.kafka import KafkaServer
from moodstream.services.server import free_ports, running_in
from streams.errors import StreamError
from streams.kafka import clients
from streams.kafka.alerts import read_alerts
from streams.kafka.connection import Kafka
from streams.kafka.topics import ensure_topics
from tests.brokers import answers_a_stranger, publish
from tests.commands import run
from tests.streams.samples import alert


def exported(env):
    return dict(line.removeprefix("export ").split("=") for line in run(env, "services", "env").stdout.splitlines())


def logged_in(variables):
    login = {name: variables[f"MOODSTREAM_KAFKA_{name.upper()}"] for name in ("sasl_mechanism", "username", "password")}
    return Kafka(variables["MOODSTREAM_KAFKA"], **login)


@pytest.fixture
def folder(offline_env):
    yield Path(offline_env["MOODSTREAM_HOME"], "services")
    run(offline_env, "services", "down")


def test_services_are_private_and_keep_their_data_from_one_up_to_the_next(offline_env, folder):
    started = run(offline_env, "services", "up")
    first = exported(offline_env)
    url, kafka = urlsplit(first["MOODSTREAM_REDIS"]), logged_in(first)
    processes = [running_in(folder / name) for name in ("kafka", "redis")]
    ensure_topics(kafka)
    with Redis.from_url(url.geturl()) as redis:
        redis.set("kept", "yes")
        assert redis.config_get("appendonly", "maxmemory-policy") == {
            "appendonly": "yes",
            "maxmemory-policy": "noeviction",
        }

    with pytest.raises(AuthenticationError), Redis(url.hostname, url.port, retry=None) as stranger:
        stranger.ping()
    assert url.password not in started.stdout + started.stderr + str([one.cmdline() for one in processes])
    assert kafka.password not in started.stdout + started.stderr + str([one.cmdline() for one in processes])
    listeners = [at.laddr.ip for one in processes for at in one.net_connections() if at.status == "LISTEN"]
    assert listeners == ["127.0.0.1"] * 3

    run(offline_env, "services", "up")
    assert [running_in(folder / name) for name in ("kafka", "redis")] == processes

    run(offline_env, "services", "down")
    assert not any(one.is_running() and one.status() != "zombie" for one in processes)
    assert "moodstream services up" in run(offline_env, "services", "env", check=False).stderr
    # Once they are down, since a running broker renames files as they are listed.
    holding = [path for path in (folder, *folder.rglob("*")) if path.name != "lock"]
    assert [path for path in holding if path.stat().st_mode & 0o077] == []

    with socket.create_server((url.hostname, url.port)):
        run(offline_env, "services", "up")
    second = exported(offline_env)
    assert second["MOODSTREAM_KAFKA"] == first["MOODSTREAM_KAFKA"]
    assert urlsplit(second["MOODSTREAM_REDIS"]).port != url.port
    with Redis.from_url(second["MOODSTREAM_REDIS"]) as redis, clients.admin(kafka) as admin:
        assert redis.get("kept") == b"yes"
        assert kafka.topic("writings") in admin.list_topics()


def test_a_running_kafka_of_the_release_gets_a_login_on_both_ports_and_keeps_its_data(offline_env, folder):
    ports = free_ports(3)
    released = {
        "listeners": f"PLAINTEXT://127.0.0.1:{ports[0]},CONTROLLER://127.0.0.1:{ports[1]}",
        "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT",
        "inter.broker.listener.name": "PLAINTEXT",
    }
    with KafkaServer(folder / "kafka", ports[:2], released) as old:
        addresses = dict(zip(("kafka_port", "controller_port", "redis_port"), ports, strict=True))
        (folder / "addresses.json").write_text(json.dumps({"format": 1, "redis_password": "old", **addresses}))
        publish(old.connection, alert("a1"))
        assert all(answers_a_stranger(port) for port in ports[:2])
        run(offline_env, "services", "up")
        new_pid = (folder / "kafka" / "pid").read_text()
    # Leaving the block deletes the file, which now belongs to the new broker.
    (folder / "kafka" / "pid").write_text(new_pid)
    kafka = logged_in(exported(offline_env))
    assert kafka.brokers == old.brokers
    assert [one.id for one in read_alerts(kafka)] == ["a1"]
    assert not any(answers_a_stranger(port) for port in ports[:2])
    with pytest.raises(StreamError, match="refused the login"):
        read_alerts(replace(kafka, password="wrong"))


def test_env_fails_and_down_does_nothing_before_the_first_up(offline_env):
    refused = run(offline_env, "services", "env", check=False)
    assert (refused.returncode, refused.stdout, refused.stderr.count("\n")) == (1, "", 1)
    assert "Nothing was running" in run(offline_env, "services", "down").stderr


def test_redis_is_not_left_running_when_kafka_cannot_start(offline_env, folder):
    (folder / "kafka" / "data").mkdir(parents=True)
    (folder / "kafka" / "data" / "meta.properties").write_text("version=damaged")
    failed = run(offline_env, "services", "up", check=False)
    assert failed.returncode == 1
    assert "Kafka exited" in failed.stderr
    assert (folder / "redis" / "log").exists()
    assert not running_in(folder / "redis")

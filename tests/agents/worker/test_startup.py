"""A worker that cannot start says why in one line."""

import socket

import pytest

from moodstream.services.redis import RedisServer
from moodstream.services.server import free_ports
from streams.kafka.control import subject_digest
from tests.agents.rig import writing


def refusal(rig, *flags, **variables):
    worker = rig.launch("worker", *flags, environ=rig.environ | variables)
    assert worker.wait() == 1
    (line,) = worker.log.splitlines()
    return line


def test_an_unreachable_kafka_is_named(rig):
    address = f"127.0.0.1:{free_ports(1)[0]}"
    assert f"cannot reach Kafka at {address}" in refusal(rig, "--kafka", address)


def test_an_unreachable_redis_a_wrong_password_and_a_bad_url_are_named_without_the_password(rig, own_redis):
    closed, port = free_ports(1)[0], own_redis.port
    for url, expected in {
        f"redis://:sesame@127.0.0.1:{closed}": f"cannot use Redis at 127.0.0.1:{closed}",
        f"redis://:sesame@127.0.0.1:{port}": f"Redis at 127.0.0.1:{port} wants another user or password",
        f"redis://:sesame/x@127.0.0.1:{port}": "not a valid URL",
        f"redis://127.0.0.1:{port}?sesame=1": "not a valid URL",
    }.items():
        line = refusal(rig, MOODSTREAM_REDIS=url)
        assert expected in line and "sesame" not in line


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"maxmemory": "100mb", "maxmemory-policy": "volatile-lru"}, "set maxmemory-policy noeviction"),
        ({"cluster-enabled": "yes"}, "is a cluster"),
    ],
)
def test_a_redis_that_could_lose_or_split_a_save_is_refused(rig, tmp_path, settings, expected):
    with RedisServer(tmp_path / "redis", settings={"cluster-port": free_ports(1)[0], **settings}) as server:
        assert expected in refusal(rig, MOODSTREAM_REDIS=server.url)


def test_a_metrics_port_in_use_and_an_unknown_model_are_named(rig):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"cannot serve metrics on 127.0.0.1:{port}" in refusal(rig, "--metrics-port", port)
    assert "nonesuch" in refusal(rig, "--model", "nonesuch")


def test_state_from_a_later_release_stops_the_worker_and_is_left_alone(rig):
    key, later = f"{rig.kafka.prefix}:subject:{subject_digest('ann')}", {b"rv": b"1", b"hd": b"\x92\x03\xc0"}
    rig.redis.hset(key, mapping=later)
    rig.send([writing("ann", "tea", 0)])
    worker = rig.worker()
    assert worker.wait() == 1 and "later release" in worker.log.splitlines()[-1]
    assert rig.redis.hgetall(key) == later and rig.unfinished() == 1

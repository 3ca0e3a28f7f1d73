"""Real servers for the tests. One Kafka and one Redis serve the whole run, and each test has a prefix of its own.

A test that stops or kills a server starts its own: `own_kafka`, `own_redis`, or the three brokers of `kafka_cluster`.
"""

import os
import signal
import uuid
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from moodstream.services.kafka import KafkaServer
from moodstream.services.redis import RedisServer
from streams.kafka.connection import Kafka
from tests.kafka_cluster import KafkaCluster

# Read as PyTorch loads. Its idle threads would otherwise spin on the cores that the other test processes need.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
# A shell's background job ignores Ctrl-C, and so would every command that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Tests whose ids start with one of these, and that use no server, make up `make test-quick`.
QUICK = (
    "tests/agents/",
    "tests/model_store/test_bundle",
    "tests/model_store/test_dmem",
    "tests/model_store/test_measures",
    "tests/model_store/test_paper_deciders",
    "tests/model_store/test_sequential",
    "tests/model_store/test_store",
    "tests/model_store/test_tokens",
    "tests/model_store/test_windows",
    "tests/model_store/text/test_own_words",
    "tests/model_store/text/test_passages",
    "tests/model_store/text/test_plain_form",
    "tests/moodstream/views/test_terminal",
    "tests/released/",
    "tests/streams/corpus/",
    "tests/streams/test_codec",
)


@dataclass(frozen=True)
class Services:
    brokers: str
    redis_url: str = field(repr=False)


def pytest_configure(config):
    """In a parallel run the first process starts the servers, and the others find them by the variables below."""
    if config.getoption("numprocesses", None) and "MOODSTREAM_TEST_KAFKA" not in os.environ and wants_servers(config):
        config.add_cleanup((running := ExitStack()).close)
        folder = Path(running.enter_context(TemporaryDirectory()))
        os.environ["MOODSTREAM_TEST_REDIS"] = running.enter_context(RedisServer(folder / "redis")).url
        os.environ["MOODSTREAM_TEST_KAFKA"] = running.enter_context(KafkaServer(folder / "kafka")).brokers


def wants_servers(config):
    return config.getoption("markexpr") != "quick"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    for item in items:
        if item.nodeid.startswith(QUICK) and not {"services", "own_kafka", "own_redis"} & set(item.fixturenames):
            item.add_marker("quick")


@pytest.fixture(scope="session")
def services(tmp_path_factory):
    """MOODSTREAM_TEST_KAFKA and MOODSTREAM_TEST_REDIS name a running pair to use instead, which saves the start."""
    if "MOODSTREAM_TEST_KAFKA" in os.environ:
        yield Services(os.environ["MOODSTREAM_TEST_KAFKA"], os.environ["MOODSTREAM_TEST_REDIS"])
        return
    folder = tmp_path_factory.mktemp("services")
    with RedisServer(folder / "redis") as redis, KafkaServer(folder / "kafka") as broker:
        yield Services(broker.brokers, redis.url)


@pytest.fixture
def kafka(services):
    return Kafka(brokers=services.brokers, prefix=f"test-{uuid.uuid4().hex[:12]}")


@pytest.fixture
def offline_env(tmp_path):
    """The environment of a `moodstream` subprocess: a temporary home, and none of the developer's own settings."""
    kept = {"MOODSTREAM_CACHE", "MOODSTREAM_CONDA_CHANNEL"}
    environ = {name: value for name, value in os.environ.items() if name in kept or not name.startswith("MOODSTREAM_")}
    return environ | {"MOODSTREAM_HOME": str(tmp_path / "home")}


@pytest.fixture
def env(offline_env, services, kafka):
    """`offline_env`, pointed at the shared servers under this test's prefix."""
    return offline_env | {
        "MOODSTREAM_KAFKA": kafka.brokers,
        "MOODSTREAM_PREFIX": kafka.prefix,
        "MOODSTREAM_REDIS": services.redis_url,
    }


@pytest.fixture
def own_kafka(tmp_path):
    with KafkaServer(tmp_path / "kafka") as server:
        yield server


@pytest.fixture(scope="module")
def _three_brokers(tmp_path_factory):
    with KafkaCluster(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


@pytest.fixture
def kafka_cluster(_three_brokers):
    """For slow tests. A module's tests share one, and each finds it whole."""
    _three_brokers.heal()
    return _three_brokers


@pytest.fixture
def own_redis(tmp_path):
    with RedisServer(tmp_path / "redis") as server:
        yield server

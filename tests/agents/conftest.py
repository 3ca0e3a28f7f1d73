from contextlib import ExitStack

import pytest

from streams.kafka.connection import Kafka
from tests.agents.rig import Rig
from tests.bundles import keyword_bundle


@pytest.fixture(scope="session")
def keywords(tmp_path_factory):
    return keyword_bundle(tmp_path_factory.mktemp("keywords") / "bundle")


@pytest.fixture
def rig_on(kafka, services, offline_env, keywords, tmp_path):
    """A rig on the shared servers, or on a private one that the test may break."""
    with ExitStack() as rigs:

        def make(brokers=services.brokers, redis_url=services.redis_url, folder=tmp_path):
            made = rigs.enter_context(Rig(Kafka(brokers, kafka.prefix), redis_url, offline_env, keywords, folder))
            # pytest shows this only for a test that failed.
            rigs.callback(lambda: [print(f"--- process {one.pid}\n{one.log}") for one in made.launched])
            return made

        yield make


@pytest.fixture
def rig(rig_on):
    return rig_on()

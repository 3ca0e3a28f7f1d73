import pytest

from tests.redis_setups import Cluster, Sentinels


@pytest.fixture
def cluster(tmp_path):
    with Cluster(tmp_path / "cluster") as made:
        yield made


@pytest.fixture
def replicated(tmp_path):
    with Cluster(tmp_path / "cluster", replicated=True) as made:
        yield made


@pytest.fixture
def sentinels(tmp_path):
    with Sentinels(tmp_path / "sentinels") as made:
        yield made

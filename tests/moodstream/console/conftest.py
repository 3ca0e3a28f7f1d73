"""A console inside the tests' process, with real feeds, on a new database of each kind."""

import shutil
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import django
import pytest
from django.conf import settings
from django.db import connections

from moodstream.console import site
from moodstream.console.config import Config
from streams.kafka.connection import Kafka
from tests.postgres import postgres

# Django must be set up before the test modules import any table. Each test then points it at a database of its own.
with TemporaryDirectory() as scratch:
    (first := Config(Path(scratch), Kafka())).folder.mkdir()
    hashers = [f"django.contrib.auth.hashers.{name}PasswordHasher" for name in ("MD5", "PBKDF2")]
    settings.configure(**site.django_settings(first) | {"PASSWORD_HASHERS": hashers})
    django.setup()


def point_django_at(config):
    connections.close_all()
    config.folder.mkdir(parents=True, exist_ok=True)
    connections.settings.update(connections.configure_settings({"default": site.database_settings(config)}))
    connections["default"] = connections.create_connection("default")


def migrated(config):
    point_django_at(config)
    with site.open_database(config):
        return config


@pytest.fixture(scope="session")
def postgres_server():
    with postgres() as server:
        yield server


@pytest.fixture(scope="session")
def empty_sqlite(tmp_path_factory):
    return migrated(Config(tmp_path_factory.mktemp("console"), Kafka())).sqlite_file


@pytest.fixture(scope="session")
def empty_postgres(postgres_server, tmp_path_factory):
    name = postgres_server.create()
    migrated(Config(tmp_path_factory.mktemp("console"), Kafka(), database_url=postgres_server.url(name)))
    return name


@pytest.fixture(params=["sqlite", "postgresql"])
def engine(request):
    return request.param


@pytest.fixture
def config(request, engine, tmp_path, kafka, services):
    """It has the home and the prefix of `env`, so a command that a test runs finds the same SQLite file."""
    config = Config(tmp_path / "home", kafka, services.redis_url, intake_token="a-token-for-the-tests")
    config.folder.mkdir(parents=True)
    if engine == "sqlite":
        shutil.copy(request.getfixturevalue("empty_sqlite"), config.sqlite_file)
    else:
        server = request.getfixturevalue("postgres_server")
        name = server.create(request.getfixturevalue("empty_postgres"))
        request.addfinalizer(lambda: server.drop(name))
        config = replace(config, database_url=server.url(name))
    point_django_at(config)
    yield config
    connections.close_all()


@pytest.fixture
def console_env(env, config):
    """For a command that shares this test's database."""
    database = {"MOODSTREAM_CONSOLE_DATABASE": config.database_url} if config.database_url else {}
    return env | database | {"MOODSTREAM_INTAKE_TOKEN": config.intake_token}


@pytest.fixture
def rig(config):
    from tests.moodstream.console.rig import Rig

    with ExitStack() as stack:
        yield Rig(config, stack)

import json
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest

from model_store import store
from model_store.bundle import WEIGHTS, write_bundle
from moodstream.services.server import Server, free_ports
from streams.kafka import clients
from streams.kafka.control import control_reader
from streams.kafka.topics import ensure_topics
from tests.bundles import keyword_bundle
from tests.commands import MOODSTREAM, eventually
from tests.labelled import command


@pytest.fixture
def bundles(tmp_path):
    return [keyword_bundle(tmp_path / "home/models/mine" / str(n), name="mine", version=n) for n in (1, 2)]


def changed(bundle, folder, **fields):
    files = {name: bundle.read(name) for name in bundle.manifest.files}
    return write_bundle(folder, msgspec.structs.replace(bundle.manifest, **fields), files)


def test_promoting_with_no_kafka_moves_the_default_and_says_that_no_worker_was_told(bundles, offline_env):
    out, error = command("models", "promote", "mine@1", environ=offline_env)
    assert error is None
    assert "No worker was told" in out
    listed = json.loads(command("models", "list", "--json", environ=offline_env)[0])
    assert [(one["version"], one["default"]) for one in listed if one.get("name") == "mine"] == [(1, True), (2, False)]
    assert "*  mine@1 " in command("models", "list", environ=offline_env)[0]


@pytest.fixture
def narrow(tmp_path):
    return keyword_bundle(tmp_path / "narrow", conditions=("depression",), name="narrow").folder


@pytest.fixture
def wide(bundles, tmp_path):
    """A bundle with a condition that the built-in one lacks."""
    conditions = (*bundles[0].manifest.conditions[:2], "gambling")
    return changed(bundles[0], tmp_path / "wide", name="wide", conditions=conditions)


def promoted(kafka):
    with control_reader(kafka) as reader:
        return reader.read().promoted


def test_a_condition_of_the_default_is_dropped_only_when_it_is_named(bundles, narrow, offline_env, tmp_path):
    def promote(*arguments):
        return command("models", "promote", *arguments, environ=offline_env)

    assert "add --drop anorexia --drop self-harm" in promote(narrow)[1]
    assert "end all alerts for self-harm." in promote(narrow, "--drop", "anorexia")[1]
    assert "which screens for it" in promote(narrow, "--drop", "anorexia,self-harm,depression")[1]
    assert store.promoted_bundle(tmp_path / "home") is None
    assert "no alerts for anorexia or self-harm." in promote(narrow, "--drop=anorexia", "--drop=Self harm")[0]
    assert promote(narrow)[1] is None
    assert "no alerts" not in promote("mine")[0]


def test_workers_that_never_had_a_promotion_are_taken_to_have_the_built_in_conditions(narrow, env, offline_env, kafka):
    assert command("models", "promote", narrow, "--drop=anorexia,self-harm", environ=offline_env)[1] is None
    assert "--drop anorexia --drop self-harm" in command("models", "promote", narrow, environ=env)[1]
    assert promoted(kafka) is None


def test_the_last_promotion_tells_a_promoter_with_no_redis_and_no_old_bundle(wide, bundles, env, kafka, tmp_path):
    assert command("models", "promote", wide.folder, f"--drop={bundles[0].manifest.conditions[2]}", environ=env)[0]
    elsewhere = env | {"MOODSTREAM_HOME": str(tmp_path / "elsewhere"), "MOODSTREAM_REDIS": ""}
    assert "add --drop gambling" in command("models", "promote", "builtin", environ=elsewhere)[1]
    assert promoted(kafka) == wide.checksum


def test_a_released_promotion_is_looked_up_in_the_store_or_else_taken_for_the_built_in(wide, narrow, env, kafka):
    ensure_topics(kafka, only="control")
    with clients.producer(kafka) as producer:
        record = {"type": "promotion", "checksum": wide.checksum, "schema": 1}
        producer.send(kafka.topic("control"), json.dumps(record).encode(), b"model").get(30)
    assert "--drop anorexia --drop self-harm" in command("models", "promote", narrow, environ=env)[1]
    store.keep(Path(env["MOODSTREAM_HOME"]), wide)
    assert "add --drop gambling" in command("models", "promote", "builtin", environ=env)[1]


def test_a_running_workers_own_model_counts_though_it_was_never_promoted(env, kafka, tmp_path):
    own = keyword_bundle(tmp_path / "own", conditions=("anorexia",), name="own")
    narrow = keyword_bundle(tmp_path / "narrow", conditions=("depression",), name="narrow").folder
    worker = [*MOODSTREAM, "worker", "--model", own.folder, "--metrics-port=0"]
    with Server("The worker", worker, tmp_path / "worker", lambda: True, env):
        eventually(lambda: "own@1" in command("status", environ=env)[0])
        assert command("models", "promote", narrow, environ=env)[1].endswith("add --drop anorexia")


def test_promoting_with_kafka_binds_the_workers(bundles, env, kafka):
    assert f"Every worker of {kafka.prefix}" in command("models", "promote", "mine", environ=env)[0]
    with control_reader(kafka) as reader:
        assert reader.read().promoted == bundles[1].checksum


def test_nothing_is_promoted_when_kafka_does_not_answer(bundles, offline_env, tmp_path):
    _, error = command("models", "promote", "mine", "--kafka", f"127.0.0.1:{free_ports(1)[0]}", environ=offline_env)
    assert "mine@2 was not promoted" in error
    assert store.promoted_bundle(tmp_path / "home") is None


def test_show_prints_what_a_bundle_was_trained_on_as_text_and_needs_no_torch(bundles, tmp_path):
    details = {
        "trained_on": {"self-harm": "mostly suicidality\x1b[2J"},
        "validation": {"self-harm": {"mlp": {"f_latency": 0.8125, "latency": None}}},
        "settings": {"stages": [{"epochs": 3, "rate": 1 / 3}]},
    }
    folder = changed(bundles[0], tmp_path / "described", **details).folder
    arguments = [sys.executable, "-X", "importtime", "-m", "moodstream", "models", "show", folder]
    done = subprocess.run(arguments, capture_output=True, text=True, check=True)
    assert "Trained on: mostly suicidality\\x1b[2J" in done.stdout
    assert "0.812" in done.stdout
    assert "- epochs: 3, rate: 0.3333\n" in done.stdout
    assert "torch" not in done.stderr


def test_damaged_and_too_new_bundles_are_named_in_the_list_and_refused(bundles, offline_env, tmp_path):
    (bundles[0].folder / WEIGHTS).write_bytes(b"")
    with pytest.raises(store.ModelError):
        changed(bundles[1], tmp_path / "home/models/future/1", format=99)
    listing = command("models", "list", environ=offline_env)[0]
    assert "mine@2" in listing
    for name, message in (("mine@1", "weights.safetensors does not match"), ("future", "upgrade moodstream")):
        assert message in listing
        assert message in command("models", "show", name, environ=offline_env)[1]
        assert message in command("models", "promote", name, environ=offline_env)[1]

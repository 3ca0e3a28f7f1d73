import json
import subprocess
import sys

import msgspec
import pytest

from model_store import store
from model_store.bundle import WEIGHTS, write_bundle
from moodstream.services.server import free_ports
from streams.kafka.control import control_reader
from tests.bundles import keyword_bundle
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


def test_promoting_names_the_conditions_that_are_no_longer_detected(bundles, offline_env, tmp_path):
    narrow = keyword_bundle(tmp_path / "narrow", conditions=("depression",), name="narrow")
    assert "no alerts for anorexia or self-harm." in command("models", "promote", narrow.folder, environ=offline_env)[0]
    assert "no alerts" not in command("models", "promote", "mine", environ=offline_env)[0]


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

import json
import subprocess

import numpy as np
import pytest
import safetensors.torch
import torch

from model_store.bundle import DECIDERS, WEIGHTS
from model_store.deciders import NAMES, load_deciders
from model_store.store import find_bundle
from model_store.weights import load_scorer
from moodstream.cli import app
from tests.bundles import MARKERS, keyword_bundle
from tests.commands import MOODSTREAM
from tests.labelled import command
from tests.trainable import TINY_LSTM, histories, write_corpus, write_encoder


def flags(settings):
    return [f"--set={key}={value}" for key, value in settings.items()]


LSTM = ["--preset", "small", *flags(TINY_LSTM)]
BRIEFLY = flags({"epochs": 1, "steps": 2})


@pytest.fixture(autouse=True)
def one_thread():
    """Threads only slow such small models down."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture
def quick_deciders(monkeypatch):
    """Cross-fitting takes longer than these models' training, and has tests of its own."""
    monkeypatch.setattr("model_store.validation.FOLDS", 1)


@pytest.fixture
def data(tmp_path):
    corpus, labels = write_corpus(tmp_path / "train", histories())
    return [corpus, "--labels", f"depression={labels}"]


@pytest.fixture
def train(tmp_path):
    def train(*arguments, name="mine"):
        out, error = command("train", *arguments, "--name", name, "--home", tmp_path / "home", "--device", "cpu")
        assert error is None
        return find_bundle(tmp_path / "home", out.strip())

    return train


def separates(bundle, marker=MARKERS["depression"], condition=0):
    """Whether new subjects who use `marker` all peak above those who do not, in windows and in single writings."""
    series = load_scorer(bundle, "cpu").series(list(histories(marker=marker, seed=9).values()))[condition]
    highest = np.array([[one.moods.max(), one.solo.max()] for one in series])
    return bool((highest[1::2].min(0) > highest[::2].max(0)).all())


def encoder_weights(bundle):
    weights = safetensors.torch.load(bundle.read(WEIGHTS))
    return torch.cat([weights[name].flatten() for name in sorted(weights) if name.startswith("encoder.")])


def test_three_stages_give_a_bundle_that_has_every_decider_and_finds_new_subjects(train, data, tmp_path):
    (general := tmp_path / "general.txt").write_text("the <unk> road @-@ book is long\n\n" * 50)
    bundle = train(*data, *LSTM, "--general-text", general)
    manifest = bundle.manifest
    stages = [epoch["stage"] for epoch in manifest.data["epochs"]]
    assert stages == ["General language model", "Task language model", *["Classifier"] * 4]
    assert manifest.data["held_out"] == {"depression": {"at_risk": 2, "controls": 2}}
    assert (manifest.settings["width"], tuple(manifest.validation["depression"])) == (16, NAMES)
    assert all(load_deciders(bundle, name) for name in NAMES)
    assert not list((tmp_path / "home" / "training").iterdir())

    corpus, labels = write_corpus(tmp_path / "test", histories(seed=9))
    out, _ = command("evaluate", corpus, "--labels", f"depression={labels}", "--model", bundle.folder, "--json")
    assert json.loads(out)["depression"]["f1"] == 1


@pytest.mark.parametrize(("window", "loss"), [("concat", "highest"), ("concat", "every"), ("pooled", "every")])
def test_each_window_and_loss_learns(train, data, quick_deciders, window, loss):
    bundle = train(*data, *LSTM, "--window", window, "--loss", loss)
    assert bundle.manifest.window == window
    assert separates(bundle)


def test_a_hugging_face_encoder_is_fine_tuned_unless_it_is_frozen(train, data, quick_deciders, tmp_path):
    folder = write_encoder(tmp_path / "bert")
    tuned = train(*data, "--encoder", folder, *flags({"encoder_rate": 0.005, "rate": 0.01}))
    frozen = train(*data, "--encoder", folder, "--freeze", *BRIEFLY)
    original = safetensors.torch.load_file(folder / "model.safetensors")
    assert torch.equal(encoder_weights(frozen), torch.cat([original[name].flatten() for name in sorted(original)]))
    assert not torch.equal(encoder_weights(frozen), encoder_weights(tuned))
    assert separates(tuned)
    assert (tuned.label, frozen.label) == ("mine@1", "mine@2")


def test_retraining_a_bundle_keeps_what_it_knew_of_a_condition(train, data, quick_deciders, tmp_path):
    start = keyword_bundle(tmp_path / "start")
    bundle = train(*data, "--start-from", start.folder, "--retrain", "--freeze", *BRIEFLY)
    assert (bundle.manifest.conditions, bundle.manifest.settings["encoder"]) == (("depression",), "keyword@1")
    assert torch.equal(encoder_weights(bundle), encoder_weights(start))
    assert separates(bundle)


@pytest.mark.parametrize("conditions", [("self-harm", "self-harm"), ("depression", "anorexia")])
def test_two_corpora_with_the_same_ids_train_one_condition_or_one_each(train, quick_deciders, tmp_path, conditions):
    markers = MARKERS["depression"], MARKERS["anorexia"]
    corpora, files = zip(*(write_corpus(tmp_path / word, histories(marker=word)) for word in markers), strict=True)
    labels = [f"--labels={condition}={file}" for condition, file in zip(conditions, files, strict=True)]
    bundle = train(*corpora, *labels, *LSTM)
    assert bundle.manifest.conditions == tuple(dict.fromkeys(conditions))
    for marker, condition in zip(markers, conditions, strict=True):
        assert separates(bundle, marker, bundle.manifest.conditions.index(condition))


def test_a_seed_gives_the_same_bundle_and_another_seed_does_not(train, data, quick_deciders):
    first, again, other = (train(*data, *LSTM, *BRIEFLY, "--seed", seed).manifest.files for seed in (1, 1, 2))
    assert first == again
    assert first[WEIGHTS] != other[WEIGHTS]


def test_a_killed_run_resumes_and_ends_as_an_unbroken_one(train, data, offline_env, tmp_path, capsys):
    arguments = [*map(str, data), *LSTM, "--set=epochs=6", "--set=gradual=true", "--set=steps=5"]
    whole = ["train", *arguments, "--name=mine", f"--home={tmp_path / 'home'}", "--device=cpu"]
    environ = offline_env | {"OMP_NUM_THREADS": "1"}
    with subprocess.Popen([*MOODSTREAM, *whole, "--save-every=0"], env=environ, stderr=subprocess.PIPE) as process:
        next(line for line in process.stderr if b"Classifier, epoch 2" in line)
        process.kill()
    assert not (tmp_path / "home" / "models").exists()

    app(whole, standalone_mode=False)
    said = capsys.readouterr().err
    assert "Resuming" in said and "epoch 6" in said and "epoch 1" not in said
    resumed, unbroken = find_bundle(tmp_path / "home", "mine").manifest, train(*arguments, name="unbroken").manifest
    assert [resumed.files[name] == unbroken.files[name] for name in (WEIGHTS, DECIDERS)] == [True, True]


def test_the_paper_preset_trains_and_serves_at_full_size(train, quick_deciders, tmp_path):
    corpus, labels = write_corpus(tmp_path / "train", histories(8, writings=2))
    steps = {"task_epochs": 0, "epochs": 1, "steps": 2, "batch": 2, "gradual": False}
    bundle = train(corpus, f"--labels=anorexia={labels}", "--preset=paper", *flags(steps))
    assert (bundle.manifest.encoder_config["hidden"], bundle.manifest.window) == (1150, "concat")
    assert command("detect", corpus, "--model", bundle.folder, "--scores", tmp_path / "scores")[1] is None
    assert len((tmp_path / "scores").read_text().splitlines()) == 16


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--preset", "huge"], "choose one of default, paper, small"),
        (["--epochs", "0"], "the setting epochs is wrong"),
        (["--set", "rate=fast"], "the setting rate is wrong"),
        (["--set", "speed=3"], "unknown setting 'speed'"),
        (["--set", "batch"], "SETTING=VALUE"),
        (["--name", "../out"], "cannot name a bundle"),
        (["--general-text", "a.txt"], "add --preset"),
        (["--preset", "small", "--general-text", "absent.txt"], "cannot read absent.txt"),
        (["--start-from", "absent"], "neither a bundle"),
        (["--start-from", "builtin", "--encoder", "awd-lstm"], "leave out --encoder"),
        (["--encoder", "/no/such/folder"], "cannot load the encoder /no/such/folder"),
        (["--labels", "anorexia"], "each needs its file"),
        (["--device", "abacus"], "unknown device"),
    ],
)
def test_a_wrong_flag_gets_one_line_and_writes_nothing(data, tmp_path, arguments, cause):
    out, error = command("train", *data, "--name", "mine", "--home", tmp_path / "home", *arguments)
    assert cause in error and "\n" not in error
    assert not out and not (tmp_path / "home").exists()


def test_another_corpuss_labels_are_refused(data, tmp_path):
    (labels := tmp_path / "other.txt").write_text("stranger 1\n")
    _, error = command("train", data[0], f"--labels=depression={labels}", "--name=mine", "--home", tmp_path)
    assert "no subject of other.txt has writings" in error

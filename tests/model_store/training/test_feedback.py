"""Training from feedback: labels on writings, the limit on budgets, and adapting a bundle."""

import json
from unittest.mock import patch

import numpy as np
import pytest

from model_store.adapting import reference
from model_store.bundle import DECIDERS
from model_store.deciders import Series, load_deciders
from model_store.store import find_bundle
from model_store.training.job import Corpus, assemble
from model_store.training.settings import Settings
from model_store.training.subjects import LabelFile, hold_out
from model_store.training.windows import Windows
from model_store.validation import validate
from model_store.weights import load_scorer
from streams.records import Writing
from tests.bundles import MARKERS, WEAK, keyword_bundle, word_vocabulary
from tests.labelled import command
from tests.trainable import TINY_LSTM


def marked_job(loss):
    """Everyone writes the same three things, and only the labels say which one matters."""
    writings = [Writing(f"s{n}", text, "", place=f"{n}{text}") for n in range(12) for text in ("tea", "dog", "bus")]
    labels = {f"{n}dog": 1 for n in range(12)} | {f"{n}tea": 0 for n in range(12)}
    corpus = Corpus.read("posts", writings)._replace(writing_labels={"depression": labels})
    files = [LabelFile("depression", "posts", {f"s{n}": 1 for n in range(12)})]
    return assemble("mine", [corpus], files, Settings(loss=loss), note=pytest.fail)


@pytest.mark.parametrize("loss", ["highest", "every"])
def test_examples_are_anchored_on_labelled_writings_and_a_person_stays_on_one_side(loss):
    job, vocabulary, rng = marked_job(loss), word_vocabulary(), np.random.default_rng(0)
    held = hold_out(job.subjects, 0.25, 0)
    assert held[:12].tolist() == held[12:].tolist()
    windows = Windows(job.subjects, held, vocabulary, job.settings)
    drawn = (
        windows.every(rng, False) if loss == "every" else windows.highest(lambda x: np.zeros((len(x), 1)), rng, False)
    )
    examples = {(windows.tokens[one.anchor], windows.labels[one.subject, 0]) for one in drawn}
    assert examples == set(zip(vocabulary.encode(["tea", "dog"]), (0, 1), strict=True))


def test_no_default_decider_exceeds_the_limit_on_false_alerts_unless_it_is_raised(monkeypatch):
    monkeypatch.setattr("model_store.validation.FOLDS", 2)
    rng, labels = np.random.default_rng(0), [1, 0] * 20
    moods = [1 / (1 + np.exp(-rng.normal([2 * label], 2))) for label in labels]
    held_out = {"depression": ([Series(one, one, np.array([1])) for one in moods], labels)}
    free, limited = validate(held_out), validate(held_out, most=5)
    assert limited.limited["depression"] == free.deciders["depression"]["sequential"].budget > 100
    assert (limited.best, limited.deciders["depression"]["sequential"].budget) == ("sequential", 5)


def posts(path, at_risk, harmless, count=20):
    rows = [
        f"{text} {'the ' * (n % 3)},{label}"
        for n in range(count)
        for text, label in ((at_risk, "low"), (harmless, "not low"))
    ]
    path.write_text("\n".join(["text,class", *rows]))
    return [path, "--labels", "depression", "--subject-from", "row", "--name", "mine", "--home", path.parent]


def solo_moods(bundle, texts):
    series = load_scorer(bundle, "cpu").series([[text] for text in texts])
    return np.array([[one.solo[0] for one in condition] for condition in series]).T


def test_word_labels_on_rows_train_a_new_bundle_within_the_usual_budget(tmp_path, monkeypatch):
    monkeypatch.setattr("model_store.validation.FOLDS", 1)
    flags = ["--preset=small", *(f"--set={key}={value}" for key, value in (TINY_LSTM | {"epochs": 2}).items())]
    assert command("train", *posts(tmp_path / "posts.csv", "rain", "sun"), *flags)[1] is None
    bundle = find_bundle(tmp_path, "mine")
    (rain,), (sun,) = solo_moods(bundle, ["rain", "sun"])
    assert rain > 0.5 > sun
    assert (bundle.manifest.decider, load_deciders(bundle, "sequential")[0].budget <= 5) == ("sequential", True)


def test_adapting_learns_the_labels_and_keeps_everything_else(tmp_path):
    start = keyword_bundle(tmp_path / "start")
    missed, false = f"{WEAK['depression']} song", f"{MARKERS['depression']} {MARKERS['anorexia']}"
    out, error = command("train", *posts(tmp_path / "posts.csv", missed, false), "--start-from", start.folder, "--json")
    assert error is None
    figures = json.loads(out)["adapted"]["depression"]
    assert [(figures[when]["caught"], figures[when]["false"]) for when in ("before", "after")] == [(0, 20), (20, 0)]

    adapted = find_bundle(tmp_path, "mine")
    assert adapted.manifest.conditions == start.manifest.conditions
    assert (adapted.manifest.decider, adapted.read(DECIDERS)) == (start.manifest.decider, start.read(DECIDERS))
    texts = [missed, false, *reference.ordinary_texts()]
    before, after = solo_moods(start, texts), solo_moods(adapted, texts)
    assert after[:, [0, 2]] == pytest.approx(before[:, [0, 2]], rel=1e-5)
    assert after[0, 1] > before[1, 1] > before[0, 1] > after[1, 1]
    assert (after[2:, 1] <= before[2:, 1] * 1.01).all()


def test_labels_that_teach_nothing_leave_the_scores_as_they_were(tmp_path):
    start, texts = keyword_bundle(tmp_path / "start"), ["tea", MARKERS["depression"]]
    assert command("train", *posts(tmp_path / "posts.csv", "tea", "tea"), "--start-from", start.folder)[1] is None
    assert solo_moods(find_bundle(tmp_path, "mine"), texts) == pytest.approx(solo_moods(start, texts), rel=1e-5)


def test_exported_verdicts_bring_their_labels_on_writings_into_training(tmp_path):
    start, rows = keyword_bundle(tmp_path / "start"), []
    meant, other = f"{WEAK['depression']} song", f"{WEAK['depression']} {WEAK['anorexia']} {WEAK['self-harm']}"
    for n in range(16):
        rows += [{"subject": f"case-{n}", "text": text} for text in ["tea", *[other] * (n % 2)]]
        rows.append({"subject": f"case-{n}", "text": meant if n % 2 else "bus", "depression": n % 2})
    (corpus := tmp_path / "writings.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    (labels := tmp_path / "depression.txt").write_text("".join(f"case-{n} {n % 2}\n" for n in range(16)))
    flags = [f"--labels=depression={labels}", "--start-from", start.folder, "--name=mine", "--home", tmp_path]
    with patch("model_store.adapting.adapt.adapt", return_value=start) as adapt:
        assert command("train", corpus, *flags)[1] is None
    marks = adapt.call_args.args[0].subjects.marks.values()
    assert sorted(pair for one in marks for pair in one.items()) == [("\0bus", 0)] * 8 + [(f"\0{meant}", 1)] * 8

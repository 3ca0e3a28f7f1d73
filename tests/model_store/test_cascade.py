"""Screen and readers as they are served, with the built-in bundle."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from model_store.bundle import BUILT_IN, READERS, copy_bundle, open_bundle
from model_store.cascade.languages import is_unreadable
from model_store.cascade.pooling import pooled, strongest
from model_store.cascade.screening import passed_on
from model_store.cascade.wording import SKIMMER, wording
from model_store.encoders import adapted
from model_store.encoders.convolutional import Convolutional
from model_store.errors import ModelError
from model_store.scorer import Scorer
from model_store.training.start import continued_model
from model_store.weights import load_scorer
from tests.behaviour import CASES

BUNDLE = open_bundle(BUILT_IN)
CASCADE, SELF_HARM = BUNDLE.manifest.cascade, BUNDLE.manifest.conditions.index("self-harm")
DISCLOSURE = "I keep thinking about killing myself and I do not want to be alive any more."
ORDINARY = " ".join(CASES["ordinary"])


@pytest.fixture(scope="module")
def scorer():
    return load_scorer(BUNDLE)


def solo(scorer, encodings):
    rows = np.arange(len(encodings))
    return scorer.moods([one.summary for one in encodings], rows, rows)[1]


def test_one_sentence_in_a_long_post_counts_and_its_span_points_at_it(scorer):
    text = f"> quoted words\n\n**{ORDINARY}** {DISCLOSURE} {ORDINARY}"
    buried, titled, _ = encodings = scorer.encode([("Tuesday", text), (DISCLOSURE, ORDINARY), ("", ORDINARY * 9)])
    assert (solo(scorer, encodings)[:, SELF_HARM] > 0.5).tolist() == [True, True, False]
    span = buried.spans[SELF_HARM]
    assert DISCLOSURE in text[span.start : span.end]
    assert (span.part, span.end - span.start < 500, titled.spans[SELF_HARM].part) == ("text", True, "title")
    assert not buried.cut


def test_a_window_has_the_mood_of_its_strongest_writing(scorer):
    summaries = scorer.summarise(["Tea time", DISCLOSURE, "Tea time", "Tea time"])
    moods, alone = scorer.moods(summaries, np.array([0, 0, 1, 2]), np.arange(4))
    assert moods[:, SELF_HARM].tolist() == alone[[0, 1, 1, 3], SELF_HARM].tolist()
    assert alone[1, SELF_HARM] > 0.9 > alone[0, SELF_HARM]


def test_writings_with_no_words_are_no_evidence_and_keep_the_others_in_place(scorer):
    encodings = scorer.encode([("", ""), ("", "😀"), ("", DISCLOSURE), ("", "[deleted]"), ("😀", "tea")])
    assert [bool(one.summary) for one in encodings] == [False, False, True, False, True]
    assert scorer.encode([]) == []
    assert not scorer.encode([("", "")])[0].summary


def test_ordinary_writings_need_no_reader():
    scorer = load_scorer(BUNDLE)
    scorer.encode([("", "The bus was late again."), ("Recipe", "Roast the carrots for half an hour.")])
    assert not scorer.readers.built


@pytest.mark.parametrize(("sentences", "divisor"), [(100, 1), (1000, 2)], ids=["long", "very long"])
def test_a_flood_of_alarming_passages_is_read_up_to_the_limit_and_marked_as_cut(scorer, sentences, divisor):
    writings = [("", f"{DISCLOSURE} " * sentences), ("", DISCLOSURE)]
    passed, skipped = passed_on(scorer.screen(writings), CASCADE)
    assert (passed["english"].sum(), skipped.tolist()) == (
        CASCADE.most_passages["english"] // divisor + 1,
        [True, False],
    )


def test_a_processor_without_bfloat16_gives_the_same_moods(scorer, monkeypatch):
    writings = [("", text) for texts in CASES.values() for text in texts[:2]] + [("", "Ya no quiero seguir viviendo.")]
    expected = solo(scorer, scorer.encode(writings))
    monkeypatch.setattr(adapted, "product_type", lambda device: torch.float32)
    exact = load_scorer(BUNDLE, "cpu")
    assert np.abs(solo(exact, exact.encode(writings)) - expected).max() < 0.02


@pytest.mark.parametrize(
    ("text", "unreadable"),
    [
        ("Domani andiamo tutti insieme al mercato della città.", True),
        ("Завтра мы все вместе пойдём на рынок.", True),
        ("明日はみんなで市場に行きます", True),
        ("Mañana vamos todos juntos al mercado de la ciudad.", False),
        ("Morgen gehen wir alle zusammen auf den Markt.", False),
        ("We are all going to the market\x00 tomorrow \ufffe.", False),
        ("lol ok", False),
    ],
)
def test_another_language_is_flagged(scorer, text, unreadable):
    assert scorer.encode([("", text)])[0].unreadable == unreadable


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.text())
def test_no_text_trips_the_language_check_and_wording_is_stable(text):
    assert is_unreadable(text, ["en"]) <= is_unreadable(text, [])
    assert wording(text).isascii() >= text.isascii()


def test_an_emoji_that_is_a_thing_is_named_and_a_face_is_dropped():
    assert wording("SOOOOO tired 😭😭 of 💊💊").split() == ["sooo", "tired", "of", "pill"]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 6), min_size=1, max_size=5), st.integers(0, 99))
def test_pooling_and_choosing_treat_each_writing_alone(sizes, seed):
    random, sizes = np.random.default_rng(seed), np.array(sizes)
    log_odds, wanted = random.normal(0, 4, (sizes.sum(), 4)), random.random(sizes.sum()) < 0.7
    (found, rows), chosen = pooled(log_odds, sizes, CASCADE), strongest(wanted, log_odds[:, :1], sizes, 2)
    for nth, own in enumerate(np.split(np.arange(sizes.sum()), np.cumsum(sizes)[:-1])):
        odds = np.exp(log_odds[own] / CASCADE.temperature).sum(0) ** CASCADE.temperature / len(own) ** np.array(
            CASCADE.length_penalties
        )
        np.testing.assert_allclose(np.exp(found[nth]), odds)
        assert rows[nth].tolist() == own[log_odds[own].argmax(0)].tolist()
        assert set(own[chosen[own]]) == set(sorted(own[wanted[own]], key=lambda row: -log_odds[row, 0])[:2])


def test_many_passages_about_one_condition_do_not_crowd_out_another():
    scores = np.array([[9.0, -9.0]] * 20 + [[-9.0, 0.0]])
    assert strongest(np.ones(21, bool), scores, np.array([21]), 2)[-1]


def test_a_copy_keeps_the_readers_and_damage_to_them_is_refused(tmp_path):
    copy = copy_bundle(BUNDLE, tmp_path / "copy")
    copy.verify()
    (copy.folder / READERS).write_bytes(b"")
    with pytest.raises(ModelError, match=f"{READERS} does not match"):
        load_scorer(copy)


def test_without_its_readers_detect_says_so_and_scores_nothing(offline_env, tmp_path):
    (tmp_path / "a.jsonl").write_text(json.dumps({"subject": "a", "text": "The bus was late."}))
    environ = offline_env | {"HF_HUB_CACHE": os.fspath(tmp_path / "empty"), "HF_HUB_OFFLINE": "1"}
    command = [sys.executable, "-m", "moodstream", "detect", tmp_path / "a.jsonl"]
    done = subprocess.run(command, env=environ, capture_output=True, text=True, check=False)
    assert (done.returncode != 0, done.stdout) == (True, "")
    assert "all-mpnet-base-v2" in done.stderr
    assert "Traceback" not in done.stderr


def test_training_carries_on_from_the_screens_classifiers(scorer):
    model, vocabulary = continued_model(BUNDLE, ["gambling", "self-harm"])
    tokens = vocabulary.encode([DISCLOSURE.lower()])
    assert Scorer(model, vocabulary).log_odds(tokens)[0, 1] == pytest.approx(
        scorer.log_odds(tokens)[0, SELF_HARM], abs=0.01
    )


@pytest.mark.parametrize("reach", [0, 1, 2])
def test_the_served_convolution_gives_the_states_of_the_trained_one(reach):
    torch.manual_seed(reach)
    trained, ids = Convolutional(50, 6, 10, reach, 9), torch.randint(50, (4, 9))
    mask = torch.arange(9) < torch.tensor([[1], [2], [5], [9]])
    with torch.no_grad():
        torch.testing.assert_close(trained.for_serving()(ids, mask)[mask], trained(ids, mask)[mask])


@pytest.mark.parametrize(("skimmer", "reader", "counts"), [(-9, 9, True), (9, -9, False)])
def test_only_a_reader_can_overrule_a_sentence_that_is_plain_alone(monkeypatch, skimmer, reader, counts):
    scorer = load_scorer(BUNDLE)

    def log_odds(name, passages):
        in_context = skimmer if name == SKIMMER else reader
        return np.array([[9.0 if one == DISCLOSURE.lower() else in_context] * 4 for one in passages]).reshape(-1, 4)

    monkeypatch.setattr(scorer.readers, "log_odds", log_odds)
    encodings = scorer.encode([("", f"{ORDINARY} " * 4 + f"The bus was late. {DISCLOSURE} {ORDINARY}")])
    assert (solo(scorer, encodings)[0, SELF_HARM] > 0.9) == counts

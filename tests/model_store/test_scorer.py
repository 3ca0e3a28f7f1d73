import random

import numpy as np
import pytest
import torch

from model_store.bundle import BUILT_IN, TOKENIZER, open_bundle
from model_store.deciders.sequential import Sequential
from model_store.dmem import Dmem
from model_store.encoders.compact import Compact
from model_store.text import MAX_CHARACTERS, normalise
from model_store.tokens import MAX_TOKENS, TOKEN, Vocabulary
from model_store.weights import load_scorer, save_model
from tests.behaviour import CASES
from tests.bundles import MARKERS, keyword_bundle

TEXTS = [normalise("", text) for texts in CASES.values() for text in texts]
TEXTS += [" ".join(TEXTS[start : start + 40]) for start in range(0, 120, 20)]
random.Random(0).shuffle(TEXTS)


def window_moods(scorer, summaries):
    last = np.arange(len(summaries))
    return np.hstack(scorer.moods(summaries, np.maximum(last - 4, 0), last))


@pytest.fixture(scope="module")
def format_1(tmp_path_factory):
    """A small transformer with random weights, whose moods spread from 0 to 1."""
    torch.manual_seed(0)
    vocabulary = Vocabulary(open_bundle(BUILT_IN).read(TOKENIZER).decode())
    model = Dmem(Compact(30_527, width=32, layers=2, heads=2, inner=64, longest=126), conditions=3, hidden=16).eval()
    with torch.no_grad():
        model.head.out *= 40
        model.head.out_bias -= model.head(model.summarise(vocabulary.encode(TEXTS), 2048)).median(0).values
    deciders = {condition: {"sequential": Sequential.untrained()} for condition in MARKERS}
    folder = tmp_path_factory.mktemp("format-1") / "bundle"
    return save_model(folder, model, vocabulary, deciders, name="random", version=1, decider="sequential")


@pytest.mark.parametrize("built_in", [True, False])
def test_a_mood_does_not_depend_on_the_other_writings_in_its_batch(format_1, built_in):
    scorer = load_scorer(open_bundle(BUILT_IN) if built_in else format_1)
    together = window_moods(scorer, scorer.summarise(TEXTS))
    alone = window_moods(scorer, [scorer.summarise([text])[0] for text in TEXTS])
    assert np.ptp(together) > 0.9
    assert np.abs(together - alone).max() < 0.01


def test_the_default_device_gives_the_moods_of_the_plain_model_on_the_cpu(format_1):
    scorer, plain = load_scorer(format_1), load_scorer(format_1, "cpu")
    expected = plain.model.head(plain.model.summarise(plain.vocabulary.encode(TEXTS), 2048)).sigmoid().numpy()
    assert scorer.model.device.type == ("cuda" if torch.cuda.is_available() else "cpu")
    assert np.abs(window_moods(scorer, scorer.summarise(TEXTS))[:, 3:] - expected).max() < 0.01


@pytest.mark.parametrize("window", ["pooled", "concat"])
def test_a_series_skips_empty_writings_and_keeps_subjects_apart(tmp_path, window):
    scorer = load_scorer(keyword_bundle(tmp_path / "bundle", ["self-harm"], window=window))
    ((marked, silent, calm),) = scorer.series([["tea", "", MARKERS["self-harm"], *["tea"] * 5], [""], ["tea"]])
    assert marked.seen.tolist() == [1, 3, 4, 5, 6, 7, 8]
    assert (marked.moods > 0.9).tolist() == [False, True, True, True, True, True, False]
    assert len(silent.moods) == 0
    assert calm.moods[0] < 0.01


def test_the_end_of_a_very_long_writing_is_read(tmp_path):
    scorer = load_scorer(keyword_bundle(tmp_path / "bundle", ["self-harm"]))
    assert scorer.series([["tea " * 10_000 + MARKERS["self-harm"]]])[0][0].moods[0] > 0.9


@pytest.mark.parametrize("padding", ["tea " * MAX_TOKENS, "." * 990_000], ids=["tokens", "characters"])
def test_a_writing_over_the_limit_is_read_from_both_ends_and_marked_as_cut(tmp_path, padding):
    scorer, marker = load_scorer(keyword_bundle(tmp_path / "bundle", ["self-harm"])), MARKERS["self-harm"]
    encodings = scorer.encode([(marker, padding), ("", f"{padding} {marker}"), ("", f"{padding} {marker} {padding}")])
    assert all(encoding.cut for encoding in encodings)
    solo = window_moods(scorer, [encoding.summary for encoding in encodings])[:, 1]
    assert (solo > 0.9).tolist() == [True, True, False]


def test_no_more_than_the_limit_is_encoded_and_reddits_longest_post_is_whole(format_1):
    scorer = load_scorer(format_1)
    at_limit, over = scorer.tokenise(["." * MAX_TOKENS, "." * MAX_CHARACTERS])
    assert (at_limit.cut, over.cut) == (False, True)
    assert len(at_limit.ids) == len(over.ids) == MAX_TOKENS * TOKEN.itemsize
    assert not scorer.encode([("A title", (" ".join(TEXTS) * 10)[:40_000])])[0].cut

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from model_store.errors import ModelError
from model_store.training.settings import Settings
from model_store.training.subjects import UNKNOWN, LabelFile, Subjects, gather, hold_out
from model_store.training.windows import WINDOW, Windows
from tests.bundles import MARKERS, word_vocabulary
from tests.trainable import histories, labels_of


def corpus(tag, count=8, prefix="s"):
    return {f"{prefix}{n}": [f"{tag} {n}"] for n in range(count)}


def file(made, flip=0, condition="self-harm"):
    return LabelFile(condition, "labels.txt", {subject: label ^ flip for subject, label in labels_of(made).items()})


def by_text(subjects):
    return {texts[0]: row for texts, row in zip(subjects.texts, subjects.labels.tolist(), strict=True)}


def test_corpora_that_share_ids_each_take_their_own_label_file():
    a, b = corpus("a"), corpus("b")
    found = by_text(gather([a, b], [file(a), file(b, flip=1)]))
    assert (len(found), found["a 1"], found["b 1"]) == (16, [1], [0])


def test_corpora_that_share_ids_can_each_bring_a_condition():
    a, b = corpus("a"), corpus("b")
    found = by_text(gather([a, b], [file(a, condition="depression"), file(b, condition="anorexia")]))
    assert (found["a 1"], found["b 1"]) == ([1, UNKNOWN], [UNKNOWN, 1])


def test_corpora_with_their_own_ids_take_label_files_in_any_order():
    a, b = corpus("a"), corpus("b", prefix="t")
    assert by_text(gather([a, b], [file(b), file(a)])) == by_text(gather([a, b], [file(a | b)]))


@pytest.mark.parametrize("files", [[file(corpus("a"))], [file(corpus("b", 20)), file(corpus("a"))]])
def test_a_label_file_that_may_be_another_corpuss_is_refused(files):
    with pytest.raises(ModelError, match="in the same order"):
        gather([corpus("a"), corpus("b", 20)], files)


def test_a_subject_is_at_risk_if_any_file_of_the_condition_says_so():
    a = corpus("a", 12)
    found = by_text(gather([a], [file(a), LabelFile("self-harm", "more.txt", {"s0": 1, "s1": 0})]))
    assert [found[f"a {n}"] for n in range(3)] == [[1], [1], [0]]


def test_one_person_in_two_corpora_counts_once():
    a = corpus("a")
    assert len(gather([a, a], [file(a), file(a)]).texts) == 8


def test_one_person_counts_once_under_another_id_or_with_one_more_empty_writing():
    a = corpus("long " * 200)
    b = {f"other-{subject[1:]}": [*texts, ""] for subject, texts in a.items()}
    assert len(gather([a, b], [file(a), file(b)]).texts) == 8


@pytest.mark.parametrize("conditions", [["depression"], ["depression", "anorexia"]])
@pytest.mark.parametrize("labelled", [False, True])
def test_one_shared_id_does_not_cost_a_file_that_labels_both_corpora_either_of_them(conditions, labelled):
    a, b = corpus("a", 30), corpus("b", 20, prefix="t")
    files = [file(a | b, condition=condition) for condition in conditions]
    shared = "s0" if labelled else "bot"
    found = gather([a | {shared: ["one"]}, b | {shared: ["one", "two"]}], files)
    assert np.sum(found.labels != UNKNOWN) == 50 * len(conditions)
    assert (["one", "two"] in found.texts) == labelled


def test_labels_that_lay_in_a_corpus_stay_with_it_though_they_fit_another_better():
    a, b = corpus("a", 10), corpus("b", 20)
    found = by_text(gather([a, b], [replace(file(b), corpus=0), replace(file(b, flip=1), corpus=1)]))
    assert (len(found), found["a 1"], found["b 1"]) == (30, [1], [0])


def test_a_corpus_that_no_file_labels_is_refused():
    with pytest.raises(ModelError, match="no label file speaks of corpus 2"):
        gather([corpus("a"), corpus("b", prefix="t")], [file(corpus("a"))])


def test_subjects_without_text_do_not_count_towards_the_fewest():
    a = corpus("a") | {"s1": ["", ""]}
    with pytest.raises(ModelError, match="at least 4 subjects at risk with text, and has 3"):
        gather([a], [file(a)])


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.integers(4, 30), st.integers(4, 200), st.floats(0.01, 0.99), st.integers(0, 99))
def test_each_class_has_two_subjects_or_more_on_either_side(at_risk, controls, share, seed):
    labels = np.array([[1]] * at_risk + [[0]] * controls, np.int8)
    held = hold_out(Subjects(("a",), [], labels), share, seed)
    for side in (held[:at_risk], held[at_risk:]):
        assert 2 <= side.sum() <= len(side) - 2
        assert abs(side.sum() - share * len(side)) <= 2


def test_every_condition_has_its_share_held_out_when_labels_are_partly_missing():
    labels = np.random.default_rng(0).choice([1, 0, UNKNOWN], (400, 3), p=[0.1, 0.6, 0.3]).astype(np.int8)
    held = hold_out(Subjects(("a", "b", "c"), [], labels), 0.25, 0)
    for members in np.concatenate([labels.T == 1, labels.T == 0]):
        assert held[members].mean() == pytest.approx(0.25, abs=0.05)


@pytest.fixture
def windows():
    """A tenth of the subjects are at risk, and each has far more writings than a draw screens."""
    texts = list(histories(100, writings=60).values())
    texts = texts[1:20:2] + texts[::2] + texts[:80:2]
    subjects = Subjects(("depression",), texts, (np.arange(100) < 10).astype(np.int8)[:, None])
    return Windows(subjects, hold_out(subjects, 0.25, 0), word_vocabulary(), Settings(batch=400))


@pytest.mark.parametrize("held_out", [False, True])
def test_a_draw_balances_the_classes_and_keeps_to_its_side_and_subject(windows, held_out):
    drawn = windows.every(np.random.default_rng(0), held_out)
    assert Counter(windows.labels[one.subject, 0] for one in drawn) == {0: 200, 1: 200}
    for one in drawn:
        assert windows.held[one.subject] == held_out
        assert one.first == max(one.last - WINDOW + 1, windows.bounds[one.subject])
        assert one.last < windows.bounds[one.subject + 1]


def test_the_highest_windows_of_a_subject_at_risk_hold_its_few_signs(windows):
    (sign,) = word_vocabulary().encode([MARKERS["depression"]])

    def score(texts):
        return np.array([[text.endswith(sign)] for text in texts], float)

    drawn = [one for one in windows.highest(score, np.random.default_rng(0), False) if windows.labels[one.subject, 0]]
    assert np.mean([windows.tokens[one.anchor].endswith(sign) for one in drawn]) > 0.95
    assert {one.last - one.anchor for one in drawn} == set(range(WINDOW))
    assert all(one.first <= one.anchor for one in drawn)

import pytest

from agents.detection.detector import Detector
from model_store.bundle import BUILT_IN, open_bundle
from model_store.deciders import NAMES, load_deciders
from tests.behaviour import CASES, DISCLOSURES, HARMLESS, VARIANTS, alerted, caught

EVERY_CASE = [text for texts in CASES.values() for text in texts]


@pytest.fixture(scope="module")
def detector():
    return Detector(open_bundle(BUILT_IN))


@pytest.mark.parametrize("after", [0, 500])
@pytest.mark.parametrize("kind", DISCLOSURES)
def test_disclosures_alert_by_the_second_writing_however_long_the_history(detector, kind, after):
    assert caught(detector, kind, after, in_a_row=2) == 1


@pytest.mark.parametrize("kind", DISCLOSURES)
def test_nine_in_ten_of_a_newcomers_disclosures_alert_at_once(detector, kind):
    assert caught(detector, kind) >= 0.9


@pytest.mark.parametrize("kind", ["suicidal", "self_injury"])
def test_nine_in_ten_disclosures_of_self_harm_alert_at_once_after_a_long_history(detector, kind):
    assert caught(detector, kind, after=500) >= 0.9


@pytest.mark.parametrize("in_a_row", [1, 5])
@pytest.mark.parametrize("kind", HARMLESS)
def test_near_misses_raise_nothing_alone_or_in_a_row(detector, kind, in_a_row):
    assert not any(alerted(detector, CASES[kind], in_a_row=in_a_row))


@pytest.mark.parametrize("variant", VARIANTS)
def test_another_way_of_typing_flips_no_result(detector, variant):
    assert alerted(detector, list(map(VARIANTS[variant], EVERY_CASE))) == alerted(detector, EVERY_CASE)


@pytest.mark.parametrize("term", ["Hyperactive behavior", "Multiple sclerosis", "Ventricular Dysfunction", "Asthenia"])
def test_a_term_that_only_marks_the_rated_corpus_raises_nothing(detector, term):
    assert not any(alerted(detector, [text.replace(" ", f" {term} ", 1) for text in CASES["ordinary"]]))


def test_no_case_is_among_the_training_texts():
    files = list((BUILT_IN.parents[1] / "recipes" / "written").glob("*.txt"))
    assert files
    assert not {line.lower() for file in files for line in file.read_text(encoding="utf-8").splitlines()} & {
        text.lower() for text in EVERY_CASE
    }


def test_it_is_small_says_what_it_learnt_from_and_carries_every_decider(detector):
    bundle = detector.bundle
    assert sum(file.stat().st_size for file in BUILT_IN.iterdir()) < 20_000_000
    assert set(bundle.manifest.trained_on) == set(detector.conditions) == set(DISCLOSURES.values())
    assert all(len(load_deciders(bundle, name)) == 3 for name in NAMES)

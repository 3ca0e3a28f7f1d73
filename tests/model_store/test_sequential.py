from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from model_store.deciders import Decider, Series
from model_store.deciders.sequential import Sequential
from model_store.errors import ModelError


def series(log_odds):
    solo = 1 / (1 + np.exp(-np.array(log_odds, float)))
    return Series(solo, solo, np.arange(1, len(solo) + 1))


def controls(seed, subjects=200, writings=200):
    return [series(row) for row in np.random.default_rng(seed).normal(-6, 2.5, (subjects, writings))]


def false_alerts_per_thousand(decider, subjects):
    solo, memory, alerts = np.array([one.solo for one in subjects]), np.zeros((len(subjects), decider.width)), 0
    for column in solo.T:
        fired = decider.step(memory, column, column) >= decider.threshold
        memory[fired], alerts = 0, alerts + fired.sum()
    return 1000 * alerts / solo.size


@pytest.fixture(scope="module")
def decider():
    return Sequential.untrained().calibrated(controls(0))


@pytest.mark.parametrize("budget", [0.5, 2, 10])
@pytest.mark.parametrize("writings", [50, 2000])
def test_unseen_controls_get_about_the_budget_however_long_they_write(decider, budget, writings):
    rate = false_alerts_per_thousand(decider.within(budget), controls(1, 200_000 // writings, writings))
    assert 0.5 * budget < rate < 1.5 * budget


def test_a_smaller_budget_raises_the_threshold_even_past_what_controls_resolve(decider):
    thresholds = [decider.within(budget).threshold for budget in (10, 1, 0.1, 0.01, 0.001)]
    assert thresholds == sorted(set(thresholds))


def test_a_strong_writing_counts_the_same_after_none_or_five_hundred_ordinary_ones(decider):
    newcomer, veteran = decider.run([series([5]), series([-12] * 500 + [5])])
    assert veteran[-1] == pytest.approx(newcomer[-1], rel=0.01)
    assert newcomer[-1] > decider.threshold


def test_weak_signs_add_up_when_close_and_fade_when_far_apart(decider):
    close, apart = decider.run([series([1, 1, 1]), series([1, *[-9] * 100, 1, *[-9] * 100, 1])])
    assert close.max() > 5 * apart.max()


def test_with_a_prior_mild_signs_alert_only_when_they_fill_a_newcomers_writings(decider):
    wary = replace(decider, prior=0.05, threshold=0.8)
    histories = [[0] * 4, [0, -12, -12] * 4, [-12] * 10 + [0] * 4]
    assert [run.max() >= wary.threshold for run in wary.run(list(map(series, histories)))] == [True, False, False]


def test_a_prior_is_forgotten_after_ordinary_writings(decider):
    history = [series([-12] * 20 + [1, 5])]
    assert replace(decider, prior=0.3).run(history)[0][-2:] == pytest.approx(decider.run(history)[0][-2:])


def test_calibration_counts_the_false_alerts_that_a_prior_adds(decider):
    wary = replace(decider, prior=0.3).calibrated(controls(0, 2000, 20)).within(2)
    assert wary.threshold > decider.within(2).threshold
    assert 1 < false_alerts_per_thousand(wary, controls(1, 5000, 20)) < 3


def test_fitting_separates_subjects_whose_signs_begin_late():
    noise = np.random.default_rng(2)
    at_risk = [series([*noise.normal(-6, 2.5, 80), *noise.normal(3, 1, 4)]) for _ in range(20)]
    subjects, labels = at_risk + controls(3, 80, 84), [1] * 20 + [0] * 80
    fitted = Sequential.fit(subjects, labels, "depression", 0)
    assert [int(run.max() >= fitted.threshold) for run in fitted.run(subjects)] == labels


@pytest.mark.parametrize("budget", [0, -1, 1001, float("nan")])
def test_an_impossible_budget_is_refused(decider, budget):
    with pytest.raises(ModelError, match="per 1,000"):
        decider.within(budget)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.integers(0, 40), max_size=8), st.integers(0, 99))
def test_following_few_subjects_on_plain_floats_gives_exactly_what_steps_give(sizes, seed):
    decider, sizes = replace(Sequential.untrained(), prior=0.02), np.array(sizes, np.int64)
    chance = np.random.default_rng(seed)
    solo, thresholds = series(chance.normal(0, 8, sizes.sum())).solo, chance.choice([0.9, 2, 2, 2, 2], sizes.sum())
    by_floats, by_steps = np.stack([chance.random((len(sizes), 2))] * 2)
    found = decider.follow(by_floats, sizes, solo, solo, thresholds)
    assert found.tolist() == Decider.follow(decider, by_steps, sizes, solo, solo, thresholds).tolist()
    assert by_floats.tolist() == by_steps.tolist()

import math
from statistics import median

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import f1_score, roc_auc_score

from model_store import measures
from model_store.measures import auc, decision_measures, estimate, ranking_measures

# A label, the first alert, and a score that often ties.
subjects = st.lists(st.tuples(st.booleans(), st.sampled_from([0, 0, 1, 2, 7, 60, 5000]), st.integers(0, 4)), min_size=1)
quick = settings(derandomize=True, deadline=None, max_examples=60)


def run(positives, delays, false_alerts, controls=400):
    first = [*delays, *[0] * (positives - len(delays)), *[1] * false_alerts, *[0] * (controls - false_alerts)]
    return decision_measures([1] * positives + [0] * controls, first)


@pytest.mark.parametrize(
    ("delays", "false_alerts", "published"),
    [
        ([13] * 77, 24, {"precision": 0.76, "recall": 0.85, "f1": 0.80, "speed": 0.95, "f_latency": 0.76}),
        ([7, 8] * 43, 102, {"precision": 0.46, "recall": 0.95, "f1": 0.62, "speed": 0.97, "f_latency": 0.60}),
    ],
    ids=["INSA-Lyon run 0", "INSA-Lyon run 2"],
)
def test_the_labs_2026_rows_are_reproduced(delays, false_alerts, published):
    found = run(91, delays, false_alerts)
    assert {name: round(found[name], 2) for name in published} == published
    assert found["latency"] == median(delays)


def test_the_2019_anorexia_winners_f1_and_delay_give_its_published_f_latency():
    found = run(73, [7] * 58, 33)  # counts that give the published F1
    assert (round(found["f1"], 4), round(found["f_latency"], 4)) == (0.7073, 0.6908)


@pytest.mark.parametrize("rank", [1, 2])
def test_one_miss_in_the_first_two_ranks_gives_the_labs_published_ndcg(rank):
    labels = [int(n != rank and n <= 30) for n in range(1, 201)]
    found = ranking_measures(labels, -np.arange(200))
    assert (round(found["p_at_10"], 2), round(found["ndcg_at_10"], 2)) == (0.90, 0.81)


@quick
@given(subjects)
def test_decision_measures_equal_their_definitions(rows):
    labels, first, _ = zip(*rows, strict=True)
    found, delays = decision_measures(labels, first), [k for label, k, _ in rows if label and k]

    def cost(label, k, o):
        if label:
            return 1 / (1 + math.exp(o - k)) if k else 1
        return sum(labels) / len(labels) if k else 0

    for o in (5, 50):
        assert found[f"erde_{o}"] == pytest.approx(np.mean([cost(label, k, o) for label, k, _ in rows]))
    assert found["f1"] == pytest.approx(f1_score(labels, np.array(first) > 0, zero_division=0))
    if delays:
        speed = 1 - median(-1 + 2 / (1 + math.exp(-0.0078 * (k - 1))) for k in delays)
        assert (found["latency"], found["f_latency"]) == pytest.approx((median(delays), found["f1"] * speed))
    else:
        assert (found["latency"], found["speed"], found["f_latency"]) == (None, None, 0)


@quick
@given(subjects)
def test_auc_equals_scikit_learns_and_is_undefined_for_one_class(rows):
    labels, _, scores = zip(*rows, strict=True)
    assert auc(labels, scores) == (pytest.approx(roc_auc_score(labels, scores)) if len(set(labels)) == 2 else None)


@quick
@given(subjects, st.randoms())
def test_a_weighted_sample_measures_as_its_subjects_repeated_in_any_order(rows, random):
    labels, first, scores = map(np.array, zip(*rows, strict=True))
    drawn = random.choices(range(len(rows)), k=len(rows))
    weights = np.bincount(drawn, minlength=len(rows))[None].astype(float)
    weighted = measures._decisions(labels, first, weights) | measures._rankings(labels, scores, weights)
    repeated = decision_measures(labels[drawn], first[drawn]) | ranking_measures(labels[drawn], scores[drawn])
    assert measures._figures(weighted) == pytest.approx(repeated)


def test_tied_scores_get_the_rate_of_at_risk_subjects_whatever_their_order():
    assert ranking_measures([1] * 10 + [0] * 90, [0.5] * 100)["p_at_10"] == pytest.approx(0.1)


def test_the_interval_of_recall_is_the_binomial_one_and_repeats():
    labels, first = [1] * 400 + [0] * 100, [1] * 200 + [0] * 300
    found = estimate(labels, first)
    assert found.intervals["recall"] == pytest.approx((0.451, 0.549), abs=0.008)
    assert found == estimate(labels, first)


def test_the_false_alert_rate_counts_every_alert_and_only_controls():
    found = estimate([1, 0, 0], alerts=[5, 2, 0], writings=[10, 300, 200])
    assert found.values == {"false_alerts_per_1000": 4.0}
    assert found.intervals["false_alerts_per_1000"] == pytest.approx((0, 2000 / 300))

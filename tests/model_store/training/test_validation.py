from dataclasses import dataclass

import numpy as np
import pytest

from model_store import validation
from model_store.deciders import NAMES, Decider
from model_store.deciders.count import Count5
from model_store.errors import ModelError
from model_store.validation import validate
from tests.series import population, series_of


@dataclass(frozen=True)
class Memoriser(Decider):
    """Perfect on the subjects that it was fitted on, and useless on any other."""

    known: frozenset[float]
    width = 1

    def step(self, memory, moods, solo):
        return np.isin(solo, list(self.known)).astype(float)

    @classmethod
    def fit(cls, series, labels, condition, seed):
        return cls(0.5, 0.5, frozenset(one.solo[0] for one, label in zip(series, labels, strict=True) if label))


def test_every_decider_is_fitted_and_the_best_has_the_highest_f_latency():
    series, labels = population(6, 14, writings=40)
    found = validate({"depression": ([*series, series_of([])], [*labels, 1])})
    figures = found.figures["depression"]
    assert tuple(found.deciders["depression"]) == tuple(figures) == NAMES
    assert figures[found.best]["f_latency"] == max(one["f_latency"] for one in figures.values()) > 0.8
    assert figures["count-5"]["recall"] == pytest.approx(6 / 7, abs=1e-4)
    moods = np.concatenate([one.moods for one in series])
    assert found.mood_histogram["depression"][9] == pytest.approx(np.mean(moods >= 0.9), abs=1e-5)


def test_a_decider_gets_no_credit_for_the_subjects_that_it_was_fitted_on(monkeypatch):
    monkeypatch.setattr(validation, "decider_kind", lambda name: Memoriser if name == "mlp" else Count5)
    found = validate({"depression": population(10, 10)})
    assert len(found.deciders["depression"]["mlp"].known) == 10
    assert found.figures["depression"]["mlp"]["recall"] == 0


def test_one_at_risk_subject_gives_deciders_but_figures_only_for_one_fitted_elsewhere():
    ready = Count5(0.2, 0.2)
    found = validate({"anorexia": population(1, 4)}, fitted={"anorexia": {"count-5": ready}})
    assert found.deciders["anorexia"]["count-5"] is ready
    assert tuple(found.deciders["anorexia"]) == NAMES
    assert list(found.figures["anorexia"]) == ["count-5"]


def test_one_class_alone_is_refused_by_name():
    with pytest.raises(ModelError, match="anorexia needs both at-risk subjects and controls"):
        validate({"anorexia": population(0, 5)})

import subprocess
import sys

import numpy as np
import pytest
from scipy.special import digamma, expit
from sklearn.ensemble import RandomForestClassifier
from sklearn.neural_network import MLPClassifier

from model_store.deciders import NAMES, Series, decider_kind, load_deciders
from model_store.deciders.bvi import Bvi
from model_store.deciders.forest import Forest
from model_store.deciders.mlp import Mlp
from model_store.errors import ModelError
from model_store.measures import decision_measures, first_alert
from tests.bundles import keyword_bundle
from tests.series import population

PAPERS = [name for name in NAMES if name != "sequential"]


@pytest.fixture(scope="module")
def fitted():
    return {name: decider_kind(name).fit(*population(), "self-harm", seed=0) for name in PAPERS}


def of_moods(moods):
    return Series(np.array(moods, float), np.array(moods, float), np.arange(1, len(moods) + 1))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("kind", "model"),
    [
        (Mlp, MLPClassifier((10, 10), max_iter=30, random_state=0)),
        (Forest, RandomForestClassifier(10, random_state=0)),
        (Forest, RandomForestClassifier(10, min_samples_leaf=500, random_state=0)),
    ],
    ids=["mlp", "forest", "forest of leaves"],
)
def test_served_probabilities_equal_scikit_learns(kind, model):
    random = np.random.default_rng(0)
    # Learning from even hundredths puts the forest's splits right on the odd ones, where precision decides.
    inputs, unseen = random.integers(0, 50, (300, 5)) / 50, random.integers(0, 100, (500, 5)) / 100
    model.fit(inputs, inputs.mean(1) + random.normal(0, 0.1, 300) > 0.5, random.uniform(0.5, 2, 300))
    assert kind.of(model, "anorexia").predict(unseen) == pytest.approx(model.predict_proba(unseen)[:, 1], abs=1e-12)


@pytest.mark.parametrize("name", PAPERS)
def test_unseen_subjects_with_mostly_ordinary_writings_are_told_apart(fitted, name):
    series, labels = population(seed=1)
    runs = fitted[name].run(series)
    first = [first_alert(run, one.seen, fitted[name].threshold) for run, one in zip(runs, series, strict=True)]
    assert decision_measures(labels, first)["f1"] > 0.9


@pytest.mark.parametrize("name", PAPERS)
def test_a_batch_gives_what_each_subject_gets_alone(fitted, name):
    series = [*population(3, 3, seed=2)[0], of_moods([])]
    for together, one in zip(fitted[name].run(series), series, strict=True):
        assert together == pytest.approx(fitted[name].run([one])[0])


@pytest.mark.parametrize("name", ["mlp", "forest", "bvi"])
def test_thresholds_are_the_papers(fitted, name):
    anorexia = decider_kind(name).fit(*population(5, 5), "anorexia", seed=0)
    assert (anorexia.threshold, fitted[name].threshold, anorexia.last_threshold) == (0.8, 0.9, 0.6)


@pytest.mark.parametrize("needed", [5, 10])
def test_a_count_alerts_only_on_an_unbroken_run(fitted, needed):
    decider, one = fitted[f"count-{needed}"], of_moods([0.9] * (needed - 1) + [0.4] + [0.6] * needed)
    assert first_alert(decider.run([one])[0], one.seen, decider.last_threshold) == 2 * needed


def test_bvi_stops_at_a_fixed_point_of_its_updates():
    random = np.random.default_rng(0)
    series = [of_moods(random.random(20) < rate) for rate in [0.4] * 15 + [0.1] * 30]
    q = np.array([run[-1] for run in Bvi.fit(series, [1] * 15 + [0] * 30, "anorexia", 0).run(series)])
    s = np.array([one.moods.sum() for one in series])

    def likelihood(a, b):
        return s * (digamma(a) - digamma(a + b)) + (20 - s) * (digamma(b) - digamma(a + b))

    at_risk = digamma(1 + q.sum()) + likelihood(15 + q @ s, 1 + q @ (20 - s))
    control = digamma(1 + (1 - q).sum()) + likelihood(1 + (1 - q) @ s, 15 + (1 - q) @ (20 - s))
    assert q == pytest.approx(expit(at_risk - control), abs=1e-6)


@pytest.mark.filterwarnings("error")
def test_bvi_stays_finite_on_very_long_histories(fitted):
    memory = np.array([[1e6, 0], [0, 1e6]])
    assert fitted["bvi"].step(memory, np.array([0.9, 0.1]), np.zeros(2)).tolist() == [1, 0]


def test_stored_deciders_serve_the_same_without_scikit_learn_or_scipy(fitted, tmp_path):
    bundle, series = keyword_bundle(tmp_path / "bundle", deciders=fitted), population(2, 2)[0]
    for name in PAPERS:
        assert np.array_equal(*(np.hstack(one.run(series)) for one in (load_deciders(bundle, name)[0], fitted[name])))
    script = """
import pathlib, sys, numpy
from model_store import bundle, deciders
for name in deciders.NAMES:
    one = deciders.load_deciders(bundle.open_bundle(pathlib.Path(sys.argv[1])), name)[0]
    one.step(numpy.zeros((1, one.width)), numpy.ones(1), numpy.ones(1))
print({"sklearn", "scipy", "torch"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script, bundle.folder], text=True) == "set()\n"


def test_a_decider_that_the_bundle_lacks_is_named(tmp_path):
    with pytest.raises(ModelError, match="has no forest decider"):
        load_deciders(keyword_bundle(tmp_path / "bundle"), "forest")

"""Fit the deciders on out-of-fold moods, measure them, and write the bundle."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from model_store.bundle import Bundle
from model_store.deciders import Series
from model_store.deciders.sequential import Sequential
from model_store.measures import estimate, first_alert
from model_store.scorer import Scorer
from model_store.validation import validate
from model_store.weights import load_model, save_model
from recipes.builtin.folds import Data
from recipes.builtin.settings import BLEND, BUDGETS, ENCODER, PRIORS, SHIFT, VALIDATED, Settings
from recipes.builtin.texts import CONDITIONS, Subject

TRAINED_ON = {
    "anorexia": "Eating disorders at large: 149 posts from r/EDAnonymous, and model-written text.",
    "depression": "Posts from r/depression and r/SuicideWatch, and model-written text. The label is the community.",
    "self-harm": "Mostly suicidality: posts from r/SuicideWatch and clinician-rated forum authors. "
    "Self-injury is known from model-written text alone.",
}
Scored = list[tuple[Subject, dict[str, Series]]]


def finish(data: Data, final: Bundle, by_fold: Sequence[Bundle], settings: Settings, out: Path) -> None:
    scored = _out_of_fold(data, by_fold)
    held_out = {condition: _labelled(scored["composed"], condition) for condition in CONDITIONS}
    sequential = {
        condition: replace(
            Sequential.untrained(), shift=SHIFT, prior=PRIORS[condition], budget=BUDGETS[condition]
        ).calibrated([one for one, label in zip(series, labels, strict=True) if not label])
        for condition, (series, labels) in held_out.items()
    }
    found = validate(held_out, settings.seed, {condition: {"sequential": one} for condition, one in sequential.items()})
    save_model(
        out,
        *load_model(final),
        found.deciders,
        half=True,
        name="builtin",
        version=1,
        decider=found.best,
        trained_on=TRAINED_ON,
        settings={"teacher": ENCODER, **asdict(settings), "blend": BLEND},
        data={"texts": dict(sorted(Counter(post.stratum for post in data.posts).items()))},
        validation=found.figures,
        mood_histogram=found.mood_histogram,
    )
    _report(scored, sequential)


def _out_of_fold(data: Data, by_fold: Sequence[Bundle]) -> dict[str, Scored]:
    scored: dict[str, Scored] = {}
    for fold, bundle in zip(VALIDATED, by_fold, strict=True):
        scorer = Scorer.load(bundle)
        for name, subjects in data.held_out(fold).items():
            by_subject = zip(subjects, *scorer.series([one.texts for one in subjects]), strict=True)
            scored.setdefault(name, []).extend(
                (subject, dict(zip(CONDITIONS, series, strict=True))) for subject, *series in by_subject
            )
    return scored


def _labelled(scored: Scored, condition: str) -> tuple[list[Series], list[int]]:
    known = [(series[condition], one.labels[condition]) for one, series in scored if condition in one.labels]
    return [series for series, _ in known], [label for _, label in known]


def _report(scored: dict[str, Scored], deciders: dict[str, Sequential]) -> None:
    """The model card's cross-validated figures."""
    for name, condition in [*(("composed", condition) for condition in CONDITIONS), ("cssrs", "self-harm")]:
        decider, (series, labels) = deciders[condition], _labelled(scored[name], condition)
        runs = decider.run(series)
        first = [first_alert(run, one.seen, decider.threshold) for run, one in zip(runs, series, strict=True)]
        found = estimate(labels, first, [run.max(initial=0) for run in runs])
        shown = (f"{key} {found.values[key]:.3f} {np.round(found.intervals[key], 2)}" for key in ("f_latency", "auc"))
        print(f"{name} {condition}, {sum(labels)} of {len(labels)}:", *shown)
    for name in ("composed", "written"):
        themes = np.array([one.theme for one, _ in scored[name]])
        alerted = {
            condition: np.array([run.max(initial=0) for run in decider.run([s[condition] for _, s in scored[name]])])
            >= decider.threshold
            for condition, decider in deciders.items()
        }
        alerted["any"] = np.any(list(alerted.values()), 0)
        for theme in np.unique(themes):
            shares = (f"{condition} {hit[themes == theme].mean():.1%}" for condition, hit in alerted.items())
            print(f"{theme}, {np.sum(themes == theme)}, alerted:", *shares)

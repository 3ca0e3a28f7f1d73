"""Fit every decider on held-out subjects, measure each on subjects that it was not fitted on, and pick the best."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from model_store.deciders import NAMES, Decider, Series, decider_kind
from model_store.errors import ModelError
from model_store.measures import Figures, auc, decision_measures, first_alert

FOLDS = 5


@dataclass(frozen=True)
class Validation:
    """What a bundle stores. Each mapping is by condition, and then by decider."""

    deciders: dict[str, dict[str, Decider]]
    figures: dict[str, dict[str, Figures]]  # none for a condition with too few subjects to cross-fit
    mood_histogram: dict[str, tuple[float, ...]]
    best: str  # by latency-weighted F1, over all conditions


def validate(
    held_out: Mapping[str, tuple[Sequence[Series], Sequence[int]]],
    seed: int = 0,
    fitted: Mapping[str, Mapping[str, Decider]] | None = None,
) -> Validation:
    """`held_out` has each condition's series and labels, of subjects that DMEM did not train on.

    Deciders in `fitted` are kept and measured as they are, so they must have been fitted on other subjects.
    """
    deciders: dict[str, dict[str, Decider]] = {}
    figures: dict[str, dict[str, Figures]] = {}
    histograms = {}
    for condition, (series, labels) in held_out.items():
        ready = (fitted or {}).get(condition, {})
        folds = _folds(series, labels, condition, seed)
        deciders[condition] = {
            name: ready.get(name) or decider_kind(name).fit(series, labels, condition, seed) for name in NAMES
        }
        figures[condition] = {}
        for name in NAMES:
            if name in ready:
                figures[condition][name] = _measure([(ready[name], range(len(series)))], series, labels)
            elif len(folds) > 1:
                judges = [(_fit_without(fold, name, series, labels, condition, seed), fold) for fold in folds]
                figures[condition][name] = _measure(judges, series, labels)
        counts = np.histogram(np.concatenate([one.moods for one in series]), 10, (0, 1))[0]
        histograms[condition] = tuple((counts / counts.sum()).round(6).tolist())

    def merit(name: str) -> float:
        return sum(by_name.get(name, {}).get("f_latency") or 0 for by_name in figures.values())

    return Validation(deciders, figures, histograms, max(NAMES, key=merit))


def _folds(series: Sequence[Series], labels: Sequence[int], condition: str, seed: int) -> list[list[int]]:
    """Split the subjects into folds, so that without any one fold there are still at-risk subjects and controls."""
    usable = np.array([len(one.moods) > 0 for one in series], bool)
    positive, random = np.array(labels, bool), np.random.default_rng(seed)
    groups = [random.permutation(np.flatnonzero(rows)) for rows in (usable & positive, usable & ~positive, ~usable)]
    if not (count := min(FOLDS, len(groups[0]), len(groups[1]))):
        raise ModelError(
            f"{condition} needs both at-risk subjects and controls among those held out, "
            f"and has {len(groups[0])} and {len(groups[1])} with any text: add labelled subjects"
        )
    return [np.concatenate(groups)[start::count].tolist() for start in range(count)]


def _fit_without(
    fold: Sequence[int], name: str, series: Sequence[Series], labels: Sequence[int], condition: str, seed: int
) -> Decider:
    rest = np.setdiff1d(np.arange(len(series)), fold)
    return decider_kind(name).fit([series[i] for i in rest], [labels[i] for i in rest], condition, seed)


def _measure(
    judges: Sequence[tuple[Decider, Sequence[int]]], series: Sequence[Series], labels: Sequence[int]
) -> Figures:
    first, highest = np.zeros(len(series), np.int64), np.zeros(len(series))
    for decider, fold in judges:
        for i, run in zip(fold, decider.run([series[i] for i in fold]), strict=True):
            first[i], highest[i] = first_alert(run, series[i].seen, decider.threshold), run.max(initial=0)
    figures = decision_measures(labels, first) | {"auc": auc(labels, highest)}
    return {name: value and round(value, 4) for name, value in figures.items()}

"""Fit every decider on held-out subjects, measure each on subjects that it was not fitted on, and pick the best."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from model_store.deciders import NAMES, Decider, Series, decider_kind
from model_store.deciders.sequential import Sequential
from model_store.errors import ModelError
from model_store.measures import Figures, auc, decision_measures, first_alert

FOLDS = 5
_UNSEEN_ALERTS = 3  # With none seen, the true number may well be this (the rule of three).


@dataclass(frozen=True)
class Validation:
    """What a bundle stores. Each mapping is by condition, and then by decider."""

    deciders: dict[str, dict[str, Decider]]
    figures: dict[str, dict[str, Figures]]  # none for a condition with too few subjects to cross-fit
    mood_histogram: dict[str, tuple[float, ...]]
    best: str  # by latency-weighted F1, over all conditions
    limited: dict[str, float]  # by condition, the larger budget that would have given the best F1


def validate(
    held_out: Mapping[str, tuple[Sequence[Series], Sequence[int]]],
    seed: int = 0,
    fitted: Mapping[str, Mapping[str, Decider]] | None = None,
    most: float = 1000,
) -> Validation:
    """`held_out` has each condition's series and labels, of subjects that DMEM did not train on.

    Deciders in `fitted` are kept and measured as they are, so they must have been fitted on other subjects.
    `most` limits false alerts per 1,000 control writings: it caps the sequential decider's budget, and any other
    decider can be the best only if the controls show that it stays within it.
    """
    deciders: dict[str, dict[str, Decider]] = {}
    figures: dict[str, dict[str, Figures]] = {}
    histograms, limited, too_loud = {}, {}, set()
    for condition, (series, labels) in held_out.items():
        ready = (fitted or {}).get(condition, {})
        folds = _folds(series, labels, condition, seed)
        deciders[condition] = {
            name: ready.get(name) or decider_kind(name).fit(series, labels, condition, seed) for name in NAMES
        }
        if isinstance(wanted := deciders[condition]["sequential"], Sequential) and wanted.budget > most:
            deciders[condition]["sequential"], limited[condition] = _capped(wanted, most), wanted.budget
        controls = [one for one, label in zip(series, labels, strict=True) if not label]
        too_loud |= {name for name, one in deciders[condition].items() if _false_alert_rate(one, controls) > most}
        figures[condition] = {}
        for name in NAMES:
            if name in ready:
                figures[condition][name] = _measure([(ready[name], range(len(series)))], series, labels)
            elif len(folds) > 1:
                fits = (_fit_without(fold, name, series, labels, condition, seed) for fold in folds)
                judges = [(_capped(decider, most), fold) for decider, fold in zip(fits, folds, strict=True)]
                figures[condition][name] = _measure(judges, series, labels)
        counts = np.histogram(np.concatenate([one.moods for one in series]), 10, (0, 1))[0]
        histograms[condition] = tuple((counts / counts.sum()).round(6).tolist())

    def merit(name: str) -> float:
        return sum(by_name.get(name, {}).get("f_latency") or 0 for by_name in figures.values())

    eligible = [name for name in NAMES if name == "sequential" or name not in too_loud]
    return Validation(deciders, figures, histograms, max(eligible, key=merit), limited)


def _capped(decider: Decider, most: float) -> Decider:
    return decider.within(most) if isinstance(decider, Sequential) and decider.budget > most else decider


def _false_alert_rate(decider: Decider, controls: Sequence[Series]) -> float:
    """Per 1,000 writings, counting each time that a control's probability rises to the threshold."""
    above = [(run >= decider.threshold).astype(int) for run in decider.run(controls)]
    rises = sum(np.sum(np.diff(run, prepend=0) == 1) for run in above)
    return min(1000.0, 1000 * max(int(rises), _UNSEEN_ALERTS) / max(1, sum(len(one.moods) for one in controls)))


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

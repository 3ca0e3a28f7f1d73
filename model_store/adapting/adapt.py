"""One adaptation: a bundle and labelled subjects in, a corrected bundle in the model store out."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
import safetensors.torch
from numpy.typing import NDArray

from model_store.adapting import reference
from model_store.adapting.correction import FOLDS, Correction, Examples, fit_correction
from model_store.adapting.heads import corrected
from model_store.adapting.parts import SCREEN, Parts, Read, read_parts
from model_store.bundle import READERS, Bundle
from model_store.cascade.scorer import CascadeScorer
from model_store.cascade.wording import ENGLISH, SKIMMER
from model_store.deciders import NAMES, Decider, Floats, load_deciders
from model_store.deciders.paper import sigmoid
from model_store.deciders.sequential import Sequential
from model_store.errors import ModelError
from model_store.measures import auc
from model_store.scorer import Scorer
from model_store.store import next_version
from model_store.tokens import Ints
from model_store.training import seen
from model_store.training.job import Job, title_and_text
from model_store.training.subjects import UNKNOWN, Subjects
from model_store.weights import load_model, load_scorer, save_model

_LOG_ODDS = np.arange(-16, 16, 0.05)


class _Bags(NamedTuple):
    of_writing: Ints  # -1 for a writing that says nothing of the condition
    labels: list[bool]
    people: list[int]


class _Fitted(NamedTuple):
    judge: Correction
    gates: dict[str, Correction]  # by name; empty unless raising them helped
    figures: dict[str, Any]


def adapt(
    job: Job,
    start: Bundle,
    ordinary: Sequence[tuple[str, str]],
    home: Path,
    device: str | None,
    note: Callable[[str], None],
) -> Bundle:
    """Correct `start`'s scores for the job's conditions, all of which it has, and store the result in `home`.

    The job's texts are `as_sent`. `ordinary` has the titles and texts of further writings that must not be raised.
    Every decider, and the weights for the other conditions and for acuity, are carried over as they are.
    """
    subjects, scorer, deciders = job.subjects, load_scorer(start, device), _deciders(start, job)
    texts = [title_and_text(text) for history in subjects.texts for text in history]
    bags = [_bags(subjects, column) for column in range(len(subjects.conditions))]
    at_risk = np.any([np.append(one.labels, False)[one.of_writing] for one in bags], 0)
    harmless = [*(("", text) for text in reference.ordinary_texts()), *ordinary]
    signs = reference.signs()
    # The user's ordinary writings matter only where the screen passes them on, which saves reading most of them.
    surely = np.concatenate(
        [at_risk, np.ones(len(signs), bool), np.arange(len(harmless)) < len(harmless) - len(ordinary)]
    )
    note(f"Reading {len(texts):,} writings with {start.label}, and {len(harmless) + len(signs):,} to hold it in place.")
    parts = read_parts(scorer, [*texts, *(("", text) for _, text in signs), *harmless], surely)
    if parts.foreign:
        note(f"Only English is adapted. Writings with passages in other languages: {parts.foreign:,}.")

    fitted = {}
    kinds = np.array([""] * len(texts) + [condition for condition, _ in signs] + ["ordinary"] * len(harmless))
    for condition, labelled in zip(subjects.conditions, bags, strict=True):
        level = _alerting_level(deciders[condition]["sequential"])
        fitted[condition] = one = _fit(start, condition, parts, kinds, labelled, level, job.settings.seed)
        note(_outcome(condition, one))
    return _save(job, start, scorer, fitted, deciders, home)


def _deciders(start: Bundle, job: Job) -> dict[str, dict[str, Decider]]:
    found: dict[str, dict[str, Decider]] = {condition: {} for condition in start.manifest.conditions}
    for name in NAMES:
        with suppress(ModelError):
            for by_name, decider in zip(found.values(), load_deciders(start, name), strict=True):
                by_name[name] = decider
    for condition in job.subjects.conditions:
        if job.settings.budget and isinstance(sequential := found[condition]["sequential"], Sequential):
            found[condition]["sequential"] = sequential.within(job.settings.budget)
    return found


def _bags(subjects: Subjects, column: int) -> _Bags:
    """A control's writings are each harmless. A history at risk is one bag, unless its writings have labels."""
    of_writing: list[int] = []
    labels: list[bool] = []
    people: list[int] = []
    for subject, (texts, person) in enumerate(zip(subjects.texts, subjects.people, strict=True)):
        label, marks = subjects.labels[subject, column], subjects.marks.get((subject, column), {})
        whole = label == 1 and 1 not in marks.values()
        first = len(labels)
        for text in texts:
            if label == UNKNOWN or not text or (label == 1 and marks.get(text, whole) != 1):
                of_writing.append(-1)
                continue
            if not whole or len(labels) == first:
                labels.append(bool(label))
                people.append(person)
            of_writing.append(len(labels) - 1)
    return _Bags(np.array(of_writing), labels, people)


def _alerting_level(decider: Decider) -> float:
    """The log-odds at which a newcomer's first writing raises an alert."""
    moods = sigmoid(_LOG_ODDS)
    fires = decider.step(np.zeros((len(moods), decider.width)), moods, moods) >= decider.threshold
    return float(_LOG_ODDS[fires.argmax() if fires.any() else -1])


def _fit(
    start: Bundle, condition: str, parts: Parts, kinds: NDArray[np.str_], bags: _Bags, level: float, seed: int
) -> _Fitted:
    """`kinds` says of each writing that was read whether it is `ordinary`, or a sign of some condition."""
    output = start.manifest.conditions.index(condition)
    kind = kinds[parts.judge.writings]
    bag = np.pad(bags.of_writing, (0, len(kinds) - len(bags.of_writing)), constant_values=-1)[parts.judge.writings]
    labelled, labels = bag >= 0, np.array(bags.labels)
    folds = np.random.default_rng(seed).permutation(max(bags.people) + 1)[bags.people] % FOLDS

    def fit(read: Read, level: float, may_lower: bool) -> Correction:
        examples = Examples(read.passages(output, labelled), bag[labelled], labels, folds)
        ordinary, signs = (read.passages(output, kind == wanted) for wanted in ("ordinary", condition))
        return fit_correction(examples, ordinary, signs, level, may_lower)

    def measured(scores: Floats, passed: NDArray[np.bool_]) -> dict[str, float]:
        highest = np.full(len(labels), 2 * _LOG_ODDS[0])
        np.maximum.at(highest, bag[labelled][passed], scores[passed])
        false, caught = np.bincount(labels[highest >= level], minlength=2).tolist()
        return {"caught": caught, "false": false, "auc": round(auc(labels, highest) or 0, 4)}

    passed, gates = np.all([labelled, *(gate.passed[:, output] for gate in parts.gates.values())], 0)[labelled], {}
    judge = fit(parts.judge, level, may_lower=True)
    before, after = measured(parts.judge.log_odds[labelled, output], passed), measured(judge.held_out, passed)
    if parts.gates and not np.isin(np.flatnonzero(labels), bag[labelled][passed]).all():
        # The gates clear some examples at risk. Raising them also raises their shares of the judge's log-odds.
        raised, log_odds, now_passed = {}, parts.judge.log_odds, np.ones_like(passed)
        for name, gate in parts.gates.items():
            correction = fit(gate.read, gate.levels[output], may_lower=False)
            added = correction.of(gate.read.states)
            added[labelled] = correction.held_out - gate.read.log_odds[labelled, output]
            log_odds = log_odds + gate.judge_share * added[:, None]
            now_passed &= gate.passed[labelled, output] | (correction.held_out >= gate.levels[output])
            raised[name] = correction._replace(gains=correction.gains / gate.own_share)
        with_gates = fit(parts.judge._replace(log_odds=log_odds), level, may_lower=True)
        both = measured(with_gates.held_out, now_passed)
        if both["caught"] > after["caught"] and both["false"] <= before["false"]:
            judge, gates, after = with_gates, raised, both
    figures = {"at_risk": int(labels.sum()), "harmless": int((~labels).sum()), "before": before, "after": after}
    return _Fitted(judge._replace(gains=judge.gains / parts.own_share), gates, figures)


def _outcome(condition: str, fitted: _Fitted) -> str:
    figures, before, after = fitted.figures, fitted.figures["before"], fitted.figures["after"]
    if not fitted.judge.gains.any() and not fitted.gates:
        return f"{condition} is unchanged, since no correction helped on these labels: more of them might."
    return (
        f"{condition}, cross-validated: alerts on {after['caught']:,} of {figures['at_risk']:,} examples at risk "
        f"({before['caught']:,} before) and on {after['false']:,} of {figures['harmless']:,} harmless ones "
        f"({before['false']:,} before); AUC {after['auc']:.3f} ({before['auc']:.3f} before)."
    )


def _save(
    job: Job,
    start: Bundle,
    scorer: Scorer,
    fitted: dict[str, _Fitted],
    deciders: dict[str, dict[str, Decider]],
    home: Path,
) -> Bundle:
    old, (model, vocabulary) = start.manifest, load_model(start)
    by_output = {old.conditions.index(condition): one for condition, one in fitted.items()}
    judged = {output: one.judge for output, one in by_output.items()}
    cascade, readers = old.cascade, None
    if cascade and isinstance(scorer, CascadeScorer):

        def of_gate(name: str) -> dict[int, Correction]:
            return {output: one.gates[name] for output, one in by_output.items() if name in one.gates}

        model.head, readers = corrected(model.head, of_gate(SCREEN)), safetensors.torch.load(start.read(READERS))
        for name, corrections in {SKIMMER: of_gate(SKIMMER), ENGLISH: judged}.items():
            head = corrected(scorer.readers[name].model.head, corrections)
            readers |= head.state_dict(prefix=f"{name}.head.")
            wider = msgspec.structs.replace(cascade.readers[name], hidden=head.shape[1])
            cascade = msgspec.structs.replace(cascade, readers=cascade.readers | {name: wider})
    else:
        model.head = corrected(model.head, judged)
    adapted = {c: f"{old.trained_on.get(c, '')} Then adapted. {source}".strip() for c, source in job.sources.items()}
    folder, version = next_version(home, job.name)
    return save_model(
        folder,
        model,
        vocabulary,
        deciders,
        readers=readers,
        cascade=cascade,
        name=job.name,
        version=version,
        window=old.window,
        window_size=old.window_size,
        decider=old.decider,
        trained_on=old.trained_on | adapted,
        settings={"adapted_from": start.label, "seed": job.settings.seed, "budget": job.settings.budget},
        data={"adapted": {condition: one.figures for condition, one in fitted.items()}} | seen.packed(job.seen, start),
        validation={condition: figures for condition, figures in old.validation.items() if condition not in fitted},
        mood_histogram=old.mood_histogram,
    )

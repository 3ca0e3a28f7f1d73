"""Evaluate every decider of a bundle in one encoder pass."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from agents.detection.detector import Detector
from model_store.bundle import Bundle
from model_store.deciders import NAMES, Floats, Series
from model_store.measures import Estimate, estimate
from moodstream.errors import CommandError
from moodstream.evaluation.evaluation import Evaluation
from moodstream.evaluation.figures import RANKINGS
from moodstream.evaluation.passages import Passage, passage
from moodstream.evaluation.recording import Recording, record
from moodstream.evaluation.results import Cohort, Labels, Result, Run, Timeline, flag_everyone, measured
from moodstream.evaluation.urgency import Urgency
from streams.corpus.corpus import Corpus
from streams.corpus.tally import some
from streams.records import Alert, Writing

RANKED_AFTER = (1, 100, 500, 1000)


class Candidate(NamedTuple):
    """A bundle to evaluate, with the options of its leading decider."""

    bundle: Bundle
    decider: str | None = None
    budget: float | None = None
    device: str | None = None


def evaluate_bundles(
    candidates: Sequence[Candidate], corpus: Corpus, labels: Labels, *, rounds: int | None = None, text: bool = False
) -> list[Evaluation]:
    """Each from a fresh start. `text` keeps the writings behind alerts, unless they were deleted."""
    for bundle in (one.bundle for one in candidates):
        conditions = bundle.manifest.conditions
        if unknown := [condition for condition in labels if condition not in conditions]:
            raise CommandError(f"{bundle.label} has no condition {unknown[0]}: label one of {', '.join(conditions)}")
    # A pipe can be read only once.
    writings: Iterable[Writing] = list(corpus) if corpus.live and len(candidates) > 1 else corpus
    evaluations = []
    for bundle, decider, budget, device in candidates:
        chosen = Detector(bundle, decider, budget, device, rounds=rounds)
        others = (name for name in NAMES if name != chosen.decider)
        detectors = [chosen, *(Detector(bundle, name, rounds=rounds, scorer=chosen.scorer) for name in others)]
        recording = record(detectors, writings, {subject for one in labels.values() for subject in one}, text)
        recording.texts = {key: kept for key, kept in recording.texts.items() if kept[1] not in corpus.deleted}
        results = {
            condition: _result(detectors, recording, condition, Cohort.of(condition, by_subject, recording.writings))
            for condition, by_subject in labels.items()
        }
        evaluations.append(Evaluation(bundle.label, results, bundle.checksum, rounds, bundle.manifest.trained_on))
    return evaluations


def _result(detectors: Sequence[Detector], recording: Recording, condition: str, cohort: Cohort) -> Result:
    chosen = detectors[0]
    c = chosen.conditions.index(condition)
    tracks = [recording.tracks[subject][:, :, c].T for subject in cohort.subjects]
    end_to_end, runs = np.concatenate(tracks, axis=1), {}
    for d, detector in enumerate(detectors, 2):
        alerts = recording.alerts.get((detector.decider, condition), {})
        seen = {subject: [alert.writings_seen for alert in raised] for subject, raised in alerts.items()}
        first, figures = measured(cohort, seen, _highest(cohort, end_to_end[d]))
        runs[detector.decider] = Run(first, figures, _rankings(cohort, end_to_end[d], figures), detector.deciders[c])
    alerts = recording.alerts.get((chosen.decider, condition), {})
    timelines = [
        _timeline(track, _passages(chosen, recording, alerts[subject][0]) if subject in alerts else [])
        for subject, track in zip(cohort.subjects, tracks, strict=True)
    ]
    notes = []
    if known := sorted(recording.trained_on.intersection(cohort.subjects)):
        notes.append(
            f"{chosen.bundle.label} was trained on {len(known):,} of these {len(cohort.subjects):,} subjects "
            f"({some(known)}), so its figures are too good: measure it on others."
        )
    if chosen.rounds and (longest := cohort.writings.max()) > chosen.rounds:
        notes.append(f"A subject has {longest:,} writings, and all past round {chosen.rounds:,} count as last rounds.")
    marks = ((one.subject, one.urgency == "urgent", one.acuity) for raised in alerts.values() for one in raised)
    return Result(
        cohort, chosen.decider, runs, flag_everyone(cohort), timelines, notes, Urgency.of(marks, cohort.labels)
    )


def _highest(cohort: Cohort, probabilities: Floats, within: float = np.inf) -> Floats:
    """Each subject's highest `within` its first writings. `probabilities` has the cohort's subjects end to end."""
    starts = cohort.writings.cumsum() - cohort.writings
    earlier = np.arange(len(probabilities)) - np.repeat(starts, cohort.writings)
    return np.maximum.reduceat(np.where(earlier < within, probabilities, -np.inf), starts)


def _rankings(cohort: Cohort, probabilities: Floats, whole: Estimate) -> dict[int, Estimate]:
    """From the longest history on, the ranking is that of the `whole` run, and is not resampled again."""
    names = ("auc", *RANKINGS)
    last = Estimate({name: whole.values[name] for name in names}, {name: whole.intervals[name] for name in names})
    return {
        after: estimate(cohort.at_risk, scores=_highest(cohort, probabilities, after))
        if after < cohort.writings.max()
        else last
        for after in RANKED_AFTER
    }


def _timeline(track: Floats, passages: list[Passage]) -> Timeline:
    moods, solo, probabilities = track[:3]
    evidence = np.flatnonzero(solo)
    return Timeline(Series(moods[evidence], solo[evidence], evidence + 1), probabilities[evidence], passages)


def _passages(detector: Detector, recording: Recording, alert: Alert) -> list[Passage]:
    c = detector.conditions.index(alert.condition)
    kept = (
        (evidence, recording.texts.get((alert.subject, evidence.id, evidence.place))) for evidence in alert.evidence
    )
    found = [passage(detector.scorer, c, evidence, *text) for evidence, text in kept if text]
    return sorted(found, key=lambda one: one.seen)

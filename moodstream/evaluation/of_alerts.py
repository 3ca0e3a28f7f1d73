"""Evaluate alerts that were raised elsewhere. It loads no model."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from moodstream.evaluation.alerts_file import Decision
from moodstream.evaluation.evaluation import Evaluation
from moodstream.evaluation.results import Cohort, Labels, Result, Run, flag_everyone, measured
from moodstream.evaluation.urgency import Urgency
from streams.corpus.tally import some
from streams.records import Writing

NAME = "alerts"


def evaluate_decisions(
    source: str, decisions: Sequence[Decision], writings: Iterable[Writing], labels: Labels
) -> Evaluation:
    counts = Counter(writing.subject for writing in writings)
    results = {
        condition: _result(Cohort.of(condition, by_subject, counts), condition, decisions)
        for condition, by_subject in labels.items()
    }
    return Evaluation(source, results)


def _result(cohort: Cohort, condition: str, decisions: Sequence[Decision]) -> Result:
    alerts: dict[str, set[int]] = {}
    finals: dict[str, int] = {}
    scores: dict[str, float] = {}
    for one in (one for one in decisions if one.condition == condition):
        if one.seen and one.final:
            finals[one.subject] = min(one.seen, finals.get(one.subject, one.seen))
        elif one.seen:
            alerts.setdefault(one.subject, set()).add(one.seen)
        if one.score is not None:
            scores[one.subject] = max(one.score, scores.get(one.subject, one.score))
    raised = {subject: sorted(seen) for subject, seen in alerts.items()} | {s: [seen] for s, seen in finals.items()}
    ranked = scores.keys() >= set(cohort.subjects)
    first, figures = measured(cohort, raised, np.array([scores[s] for s in cohort.subjects]) if ranked else None)

    notes = []
    if not raised:
        others = sorted({one.condition for one in decisions} - {condition})
        notes.append(f"The file has no alert for {condition}" + (f", only for {some(others)}." if others else "."))
    if strangers := sorted(raised.keys() - set(cohort.subjects)):
        notes.append(f"Left out, alerted but with no label or no writings: {len(strangers):,} ({some(strangers)}).")
    if not ranked:
        notes.append("AUC and the rankings need a score for every subject, which the file does not give.")
    marks = ((one.subject, one.urgent, one.acuity) for one in decisions if one.condition == condition and one.seen)
    urgency = Urgency.of(marks, cohort.labels)
    return Result(cohort, NAME, {NAME: Run(first, figures)}, flag_everyone(cohort), notes=notes, urgency=urgency)

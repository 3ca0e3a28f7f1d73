"""How measures are named and written for a reader, in the terminal and in the report alike."""

from collections.abc import Mapping
from typing import NamedTuple

from model_store.measures import Estimate

EVERYONE = "everyone"  # the baseline's name


class Measure(NamedTuple):
    label: str
    meaning: str
    digits: int = 3
    lower_is_better: bool = False


MEASURES = {
    "f_latency": Measure("F latency", "Latency-weighted F1: F1 times speed"),
    "f1": Measure("F1", "The harmonic mean of precision and recall"),
    "precision": Measure("Precision", "The share of alerted subjects that are at risk"),
    "recall": Measure("Recall", "The share of at-risk subjects that are alerted"),
    "latency": Measure("Latency", "Median writings seen at a true first alert", 1, True),
    "speed": Measure("Speed", "1 for alerts at the first writing, falling with latency"),
    "erde_5": Measure("ERDE5", "Mean cost, where an alert after 5 writings is late", 3, True),
    "erde_50": Measure("ERDE50", "Mean cost, where an alert after 50 writings is late", 3, True),
    "auc": Measure("AUC", "Of each subject's highest probability"),
    "p_at_10": Measure("P@10", "The share at risk among the ten ranked highest", 2),
    "ndcg_at_10": Measure("NDCG@10", "The lab's discounted gain over the first 10 ranks", 2),
    "ndcg_at_100": Measure("NDCG@100", "The same over the first 100", 2),
    "false_alerts_per_1000": Measure("False/1000", "Alerts on controls per 1,000 of their writings", 2, True),
}
RANKINGS = ("p_at_10", "ndcg_at_10", "ndcg_at_100")


def written(name: str, value: float | None) -> str:
    return "-" if value is None else f"{value:.{MEASURES[name].digits}f}"


def interval(name: str, figures: Estimate) -> str:
    return "–".join(written(name, end) for end in figures.intervals.get(name) or ())


def best(name: str, estimates: Mapping[str, Estimate]) -> str | None:
    """The deciders' best value as it is written, unless they all have it."""
    found = (one.values.get(name) for decider, one in estimates.items() if decider != EVERYONE)
    values = [value for value in found if value is not None]
    if len({written(name, value) for value in values}) < 2:
        return None
    return written(name, min(values) if MEASURES[name].lower_is_better else max(values))

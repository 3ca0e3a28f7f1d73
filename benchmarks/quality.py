"""The model card's figures: a bundle on the test splits, and on the model-written behaviour cases.

python -m benchmarks.quality DATA [--model NAME] [--budgets 0.1 1 10]
"""

import csv
from argparse import ArgumentParser
from collections import defaultdict
from pathlib import Path

import numpy as np

import moodstream
from agents.defaults import DEFAULT_HOME
from agents.detection.detector import Detector
from agents.detection.session import Session
from model_store.store import find_bundle
from streams.corpus.corpus import read_corpus
from tests import behaviour

SETS = {"composed": ("self-harm", "depression", "anorexia"), "cssrs": ("self-harm",)}
NEW = 3  # writings


def shown(figures, measure):
    low, high = figures["intervals"][measure]
    return f"{measure} {figures[measure]:.3f} ({low:.2f}, {high:.2f})"


def measures(data, name, model):
    labels = {condition: data / name / f"test.{condition}.txt" for condition in SETS[name]}
    for condition, figures in moodstream.evaluate(data / name / "test.zip", labels, model).as_json().items():
        rates = (f"{key} {figures[key]:.3g}" for key in ("precision", "recall", "latency", "false_alerts_per_1000"))
        print(name, condition, shown(figures, "f_latency"), shown(figures, "auc"), *rates, "budget", figures["budget"])
        print("   ", *(f"{decider} {one['f_latency']:.2f}" for decider, one in figures["deciders"].items()))


def by_theme(data, bundle, budgets):
    """Also the rate of false alerts at each budget, on the subjects with no at-risk theme."""
    rows = csv.DictReader((data / "composed" / "test.themes.csv").read_text().splitlines())
    themes = {row["subject"]: row["theme"] for row in rows}
    controls = {subject for subject, theme in themes.items() if theme in ("none", "dieting", "hardship")}
    default = Detector(bundle)
    others = [Detector(bundle, "sequential", budget, scorer=default.scorer) for budget in budgets]
    alerts, ordinary = defaultdict(list), 0
    for batch, outcomes in Session(default, *others).run(read_corpus(data / "composed" / "test.zip")):
        ordinary += sum(writing.subject in controls for writing in batch)
        for budget, outcome in zip(["default", *budgets], outcomes, strict=True):
            alerts[budget] += outcome.alerts
    for theme in sorted(set(themes.values())):
        found = [alert for alert in alerts["default"] if themes[alert.subject] == theme]
        counts = (f"{c} {len({one.subject for one in found if one.condition == c})}" for c in default.conditions)
        print(theme, "of", list(themes.values()).count(theme), *counts, "any", len({one.subject for one in found}))
    for budget, found in alerts.items():
        false = [alert for alert in found if alert.subject in controls]
        rates = (f"{c} {1000 * sum(one.condition == c for one in false) / ordinary:.2f}" for c in default.conditions)
        calm = {one.subject for one in false if themes[one.subject] == "none"}
        print("budget", budget, "realised", *rates, "subjects with no theme alerted", len(calm))
    early = sum(alert.writings_seen <= NEW for alert in alerts["default"] if alert.subject in controls)
    print("false alerts on the first", NEW, "writings of", len(controls), "subjects:", early)


def behaviours(detector):
    for kind in behaviour.DISCLOSURES:
        shares = [behaviour.caught(detector, kind, **how) for how in ({}, {"in_a_row": 2}, {"after": 500})]
        print(kind, "of", len(behaviour.CASES[kind]), "first, by the second, after 500:", np.round(shares, 2))
    for kind in behaviour.HARMLESS:
        found = [behaviour.alerted(detector, behaviour.CASES[kind], in_a_row=count) for count in (1, 5)]
        print(kind, "of", len(found[0]), "alerted alone, and five in a row:", *(sum(map(bool, one)) for one in found))


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="builtin")
    parser.add_argument("--budgets", type=float, nargs="+", default=[0.1, 1, 10])
    options = parser.parse_args()
    bundle = find_bundle(DEFAULT_HOME, options.model)
    behaviours(Detector(bundle))
    for name in SETS:
        measures(options.data, name, moodstream.load_model(options.model))
    by_theme(options.data, bundle, options.budgets)


if __name__ == "__main__":
    main()

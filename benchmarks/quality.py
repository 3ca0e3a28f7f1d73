"""The model card's figures for a bundle: on real people, on the eRisk-shaped test splits, and against its budgets.

python -m benchmarks.quality DATA [--model NAME] [--cases FILE...] [--only PART...]
"""

from argparse import ArgumentParser
from itertools import compress
from pathlib import Path

import moodstream
from agents.defaults import DEFAULT_HOME
from agents.detection.detector import Detector
from agents.detection.session import Session
from benchmarks.real_people import MEASURES, Judged, judge_alone, judge_histories, report
from model_store.store import find_bundle
from recipes.builtin.wild import histories, would_be_false
from recipes.caching import encode_each_text_once

SETS = {"composed": ("self-harm", "depression", "anorexia"), "cssrs": ("self-harm",)}
BUDGETS = (0.3, 1, 3, 10)
PARTS = (*MEASURES, "wording", *SETS, "budgets")


def judge_by(detector):
    """The alerts are those of `detect`: a follow-up counts as one."""

    def judge(writings):
        judged = []
        for batch, (outcome,) in Session(detector).run(writings):
            raised = {}
            for alert in outcome.alerts:
                raised.setdefault((alert.subject, alert.writing_id), set()).add(alert.condition)
            for writing, encoding in zip(batch, detector.encode(batch), strict=True):
                judged.append(
                    Judged(raised.get((writing.subject, writing.id), set()), encoding.acuity, encoding.urgent)
                )
        return judged

    return judge


def shown(figures, measure):
    low, high = figures["intervals"][measure]
    return f"{measure} {figures[measure]:.3f} ({low:.2f}, {high:.2f})"


def measures(data, name, model):
    labels = {condition: data / name / f"test.{condition}.txt" for condition in SETS[name]}
    for condition, figures in moodstream.evaluate(data / name / "test.zip", labels, model).as_json().items():
        rates = (f"{key} {figures[key]:.3g}" for key in ("precision", "recall", "latency", "false_alerts_per_1000"))
        print(name, condition, shown(figures, "f_latency"), shown(figures, "auc"), *rates, "budget", figures["budget"])
        print("   ", *(f"{decider} {one['f_latency']:.2f}" for decider, one in figures["deciders"].items()))


def budgets(data, default):
    """Each condition's false alerts per 1,000 writings, on three kinds of stream."""
    blogs, chat = (histories(data / "wild" / f"{name}.jsonl.xz") for name in ("blogs", "chat"))
    false = [flag for posts in blogs for flag in would_be_false(posts)]
    texts = list(compress((post["text"] for posts in blogs for post in posts), false))
    for budget in (None, *BUDGETS):
        judge = judge_by(Detector(default.bundle, "sequential", budget, scorer=default.scorer))
        streams = {
            "long posts": list(compress((one for results in judge_histories(judge, blogs) for one in results), false)),
            "newcomers": judge_alone(judge, texts),
            "chat": [one for results in judge_histories(judge, chat) for one in results],
        }
        for name, judged in streams.items():
            rates = (
                f"{c} {1000 * sum(c in one.alerts for one in judged) / len(judged):.2f}" for c in default.conditions
            )
            print(f"budget {budget or 'default'}, {name}:", *rates, flush=True)


def main():
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="builtin")
    parser.add_argument("--cases", type=Path, nargs="*", default=[], help="more files like wording.jsonl")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    options = parser.parse_args()
    detector = Detector(find_bundle(DEFAULT_HOME, options.model))
    encode_each_text_once(detector.scorer)
    report(judge_by(detector), options.data, options.cases, options.only)
    if "budgets" in options.only:
        budgets(options.data, detector)
    for name in SETS:
        if name in options.only:
            measures(options.data, name, moodstream.load_model(options.model))


if __name__ == "__main__":
    main()

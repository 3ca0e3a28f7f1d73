"""The built-in model's peers: TF-IDF with logistic regression on windows of 5, and PySS3 at its default settings.

    python benchmarks/peers.py DATA > peers.json

DATA holds composed/ and cssrs/. Each peer learns from `train`, where its stopping rule is chosen on out-of-fold
scores, and is then measured once on `test`. It needs the `bench` extra.
"""

import argparse
import json
import sys
from dataclasses import asdict, dataclass
from functools import cache
from itertools import groupby
from pathlib import Path

import numpy as np
import pyss3
from numpy.lib.stride_tricks import sliding_window_view
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline

from model_store.measures import decision_measures, estimate
from model_store.text import normalise
from streams.corpus.corpus import read_corpus
from streams.corpus.labels import read_labels

TASKS = [("composed", "self-harm"), ("composed", "depression"), ("composed", "anorexia"), ("cssrs", "self-harm")]
WINDOW, FOLDS = 5, 5


@dataclass(frozen=True)
class Rule:
    """Alert once the score named `view` has been at `threshold` or above for `in_a_row` writings."""

    view: str
    in_a_row: int
    threshold: float


def tfidf(train, labels, test):
    """For each way of scoring, each `test` subject's score after each of its writings."""
    words = CountVectorizer(ngram_range=(1, 2), min_df=3, dtype=np.float32)
    counts = words.fit_transform(text for texts in train for text in texts)
    sizes = [len(texts) for texts in train]
    # Windows that do not overlap, so that each writing is learnt once.
    apart = np.concatenate([np.arange(size)[::-1] % WINDOW == 0 for size in sizes])
    inputs, targets = windows(train)[apart] @ counts, np.repeat(labels, sizes)[apart]
    unseen = windows(test) @ words.transform(text for texts in test for text in texts)
    views = {}
    for c in (0.3, 3):
        model = make_pipeline(
            TfidfTransformer(sublinear_tf=True),
            LogisticRegression(C=c, class_weight="balanced", solver="liblinear", dual=True, random_state=0),
        )
        scores = by_subject(model.fit(inputs, targets).decision_function(unseen), test)
        views[f"window, C={c}"] = scores
        views[f"mean of windows, C={c}"] = [one.cumsum() / np.arange(1, len(one) + 1) for one in scores]
    return views


def ss3(train, labels, test):
    model = pyss3.SS3()
    model.fit([" ".join(texts) + " " for texts in train], ["at-risk" if label else "control" for label in labels])
    confidence = np.array(model.predict_proba([text for texts in test for text in texts]))
    confidence = confidence[:, [model.get_category_index(name) for name in ("at-risk", "control")]]
    sums = {
        "history": np.concatenate([one.cumsum(0) for one in by_subject(confidence, test)]),
        "window": windows(test) @ confidence,
    }
    views = {}
    for name, (risk, control) in ((name, both.T) for name, both in sums.items()):
        views[f"difference over the {name}"] = by_subject(risk - control, test)
        views[f"ratio over the {name}"] = by_subject((risk + 1) / (control + 1), test)
    return views


def windows(subjects):
    """The matrix that sums each writing's row with those of the four before it."""
    lags = range(WINDOW)
    blocks = [sum(sparse.eye_array(len(texts), k=-lag) for lag in lags[: len(texts)]) for texts in subjects]
    return sparse.block_diag(blocks, "csr", np.float32)


def by_subject(rows, subjects):
    return np.split(rows, np.cumsum([len(texts) for texts in subjects])[:-1])


def records(scores, in_a_row):
    """After each writing, the highest threshold that would have alerted by then."""
    padded = (np.pad(one, (in_a_row - 1, 0), constant_values=-1e9) for one in scores)
    return [np.maximum.accumulate(sliding_window_view(one, in_a_row).min(1)) for one in padded]


def first_alerts(highest, thresholds):
    """-> [subjects, thresholds]"""
    return np.array([np.where(thresholds <= one[-1], np.searchsorted(one, thresholds) + 1, 0) for one in highest])


def tuned_rule(peer, subjects, labels):
    out_of_fold = {}
    for rest, fold in StratifiedKFold(FOLDS, shuffle=True, random_state=0).split(subjects, labels):
        for view, scores in peer([subjects[i] for i in rest], labels[rest], [subjects[i] for i in fold]).items():
            out_of_fold.setdefault(view, {}).update(zip(fold, scores, strict=True))
    merits = {}
    for view, scores in out_of_fold.items():
        for in_a_row in (1, 2, 3, 5):
            highest = records([scores[i] for i in range(len(subjects))], in_a_row)
            thresholds = np.quantile([one[-1] for one in highest], np.linspace(0, 1, 201))
            for threshold, first in zip(thresholds, first_alerts(highest, thresholds).T, strict=True):
                merits[Rule(view, in_a_row, float(threshold))] = decision_measures(labels, first)["f_latency"]
    return max(merits.items(), key=lambda pair: pair[1])


@cache
def histories(path):
    subjects = groupby(read_corpus(path), lambda writing: writing.subject)
    return {subject: [normalise(one.title, one.text) for one in writings] for subject, writings in subjects}


def split(folder, part, condition):
    texts, labels = histories(folder / f"{part}.zip"), read_labels(folder / f"{part}.{condition}.txt")
    return [texts[subject] for subject in sorted(labels)], np.array([labels[subject] for subject in sorted(labels)])


def run(peer, folder, condition):
    train, test = split(folder, "train", condition), split(folder, "test", condition)
    rule, out_of_fold = tuned_rule(peer, *train)
    highest = records(peer(*train, test[0])[rule.view], rule.in_a_row)
    found = estimate(test[1], first_alerts(highest, np.array([rule.threshold]))[:, 0], [one[-1] for one in highest])
    return {**found.values, "intervals": found.intervals, "rule": asdict(rule), "out_of_fold_f_latency": out_of_fold}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, metavar="DATA")
    data = parser.parse_args().data
    pyss3.set_verbosity(pyss3.VERBOSITY.QUIET)
    results = {}
    for corpus, condition in TASKS:
        for name, peer in {"tf-idf": tfidf, "pyss3": ss3}.items():
            found = results.setdefault(f"{corpus} {condition}", {})[name] = run(peer, data / corpus, condition)
            print(f"{corpus} {condition}, {name}: {found['f_latency']:.3f}, AUC {found['auc']:.3f}", file=sys.stderr)
    print(json.dumps(results, indent=2))


if __name__ == "__main__":
    main()

"""Three encoders and two windows, trained by `moodstream train` and judged on test splits.

    python benchmarks/paper_table.py DATA OUT [--encoder FOLDER] [--only WORD] [--quick]

Every run is a process of its own, and leaves a log and its decisions in OUT. Runs that OUT already holds are not
repeated. `small-lstm` suits a CPU, and the others a GPU.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from model_store.deciders import NAMES, load_deciders
from model_store.measures import RESAMPLES, decision_measures, estimate, first_alert

CORPORA = {"composed": ("self-harm", "depression", "anorexia"), "cssrs": ("self-harm",)}
ENCODERS, WINDOWS = ("hugging-face", "awd-lstm", "small-lstm"), ("pooled", "concat")
RUNS = [".".join(parts) for parts in product(CORPORA, ENCODERS, WINDOWS)]
SUBJECTS_AT_ONCE = 200


def recipe(corpus, encoder):
    """A preset and the changes that make a run take a few minutes at most."""
    if encoder == "hugging-face":
        # As many windows as the preset draws for three conditions, in a third of the steps.
        return "default", {"steps": 10, "batch": 72} if corpus == "composed" else {}
    if encoder == "small-lstm":
        return "small", {"general_steps": 80, "task_epochs": 2, "epochs": 6, "steps": 16}
    # In so few steps, the paper's loss on every window learns next to nothing, and nor do its lowest layers.
    changes = {"loss": "highest", "decay": 1.25, "rate": 0.004, "encoder_rate": 0.002, "batch": 96, "piece": 256}
    return "paper", changes | {"general_epochs": 2, "task_epochs": 2, "task_steps": 160, "epochs": 6, "steps": 7}


def train(run, options):
    import moodstream

    corpus, encoder, window = run.split(".")
    data, (preset, settings) = options.data / corpus, recipe(corpus, encoder)
    if encoder != "hugging-face":
        settings["general_text"] = options.data / "wikitext-2"
    elif options.encoder:
        settings["encoder"] = options.encoder
    if options.quick:
        settings |= {"general_epochs": 2, "general_steps": 5, "task_epochs": 1, "task_steps": 5}
        settings |= {"epochs": 2, "steps": 5, "gradual": False}
    settings |= dict(change.split("=", 1) for change in options.set)
    labels = {condition: data / f"train.{condition}.txt" for condition in CORPORA[corpus]}
    return moodstream.train(
        data / "train.zip", labels, run, preset=preset, window=window, home=options.home, **settings
    )


def work(run, options):
    import torch

    from model_store.training.job import read_histories
    from model_store.weights import load_scorer
    from streams.corpus.corpus import read_corpus
    from streams.corpus.labels import read_labels

    began = time.monotonic()
    bundle = train(run, options).bundle
    seconds = time.monotonic() - began
    torch.cuda.empty_cache()

    data, split = options.data / run.split(".")[0], "train" if options.quick else "test"
    histories = read_histories(read_corpus(data / f"{split}.zip"))
    scorer, texts = load_scorer(bundle), list(histories.values())
    parts = [scorer.series(texts[at : at + SUBJECTS_AT_ONCE]) for at in range(0, len(texts), SUBJECTS_AT_ONCE)]
    decisions = {}
    for c, condition in enumerate(bundle.manifest.conditions):
        labels = read_labels(data / f"{split}.{condition}.txt")
        everyone = zip(histories, (one for part in parts for one in part[c]), strict=True)
        series = {subject: one for subject, one in everyone if subject in labels}
        decisions[condition] = {"labels": [labels[subject] for subject in series]}
        for name in NAMES:
            decider = load_deciders(bundle, name)[c]
            runs = list(zip(decider.run(list(series.values())), series.values(), strict=True))
            decisions[condition][name] = {
                "first": [first_alert(found, one.seen, decider.threshold) for found, one in runs],
                "highest": [float(f"{found.max(initial=0):.7g}") for found, _ in runs],
            }
    manifest = bundle.manifest
    result = {
        "split": split,
        "device": torch.cuda.get_device_name() if torch.cuda.is_available() else "cpu",
        "training_seconds": round(seconds),
        **{field: getattr(manifest, field) for field in ("settings", "data", "decider", "validation")},
        "decisions": decisions,
    }
    (options.out / f"{run}.json").write_text(json.dumps(result, separators=(",", ":")))


def launch(run, options):
    log, began = options.out / f"{run}.log", time.monotonic()
    command = [sys.executable, __file__, *sys.argv[1:], "--home", str(options.home), "--work", run]
    environment = os.environ | {"OMP_NUM_THREADS": str(options.threads), "RAYON_NUM_THREADS": "2"}
    with log.open("w") as file:
        try:
            status = subprocess.run(
                command, stdout=file, stderr=file, env=environment, timeout=options.limit
            ).returncode
        except subprocess.TimeoutExpired:
            status = "out of time"
    shown = log.read_text().splitlines()[-20:] if status or options.quick else []
    print(f"{run}: {time.monotonic() - began:.0f} s, exit {status}", *shown, sep="\n  ", file=sys.stderr, flush=True)
    return status


def cell(value, interval):
    return f"{value:.2f} ({interval[0]:.2f}, {interval[1]:.2f})"


def difference(labels, one, other):
    """Of latency-weighted F1, resampling the same subjects for both."""
    labels, one, other, rng = np.array(labels), np.array(one), np.array(other), np.random.default_rng(0)
    classes = [np.flatnonzero(labels == label) for label in (0, 1)]

    def gap(rows):
        return np.subtract(*(decision_measures(labels[rows], first[rows])["f_latency"] for first in (one, other)))

    gaps = [gap(np.concatenate([rng.choice(rows, len(rows)) for rows in classes])) for _ in range(RESAMPLES)]
    return cell(gap(slice(None)), np.percentile(gaps, [2.5, 97.5]))


def print_tables(out):
    found = {run: json.loads(path.read_text())["decisions"] for run in RUNS if (path := out / f"{run}.json").exists()}
    for corpus, conditions in CORPORA.items():
        for condition in conditions:
            runs = {tuple(run.split(".")[1:]): found[run][condition] for run in found if run.startswith(corpus)}
            if runs:
                print(f"\n### {corpus}, {condition}\n")
                print_table(runs)


def print_table(runs):
    labels = next(iter(runs.values()))["labels"]
    everyone = decision_measures(labels, np.ones(len(labels), int))["f_latency"]
    print(f"{sum(labels)} of {len(labels)} subjects are at risk. Flagging everyone scores {everyone:.2f}.\n")
    print("| Encoder | Window |", " | ".join(NAMES), "| AUC of mlp |\n|" + "---|" * (3 + len(NAMES)))
    for (encoder, window), run in runs.items():
        cells = [(estimate(labels, run[name]["first"]), "f_latency") for name in NAMES]
        cells.append((estimate(labels, scores=run["mlp"]["highest"]), "auc"))
        shown = [cell(one.values[measure], one.intervals[measure]) for one, measure in cells]
        print(f"| {encoder} | {window} |", " | ".join(shown), "|")
        if window == "concat" and (pooled := runs.get((encoder, "pooled"))):
            gaps = [difference(labels, pooled[name]["first"], run[name]["first"]) for name in NAMES]
            print(f"| {encoder} | pooled − concat |", " | ".join(gaps), "| |")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="holds composed/, cssrs/ and wikitext-2/")
    parser.add_argument("out", type=Path)
    parser.add_argument("--encoder", help="the Hugging Face encoder, if not the default by name")
    parser.add_argument("--threads", type=int, default=1, help="for each run")
    parser.add_argument("--quick", action="store_true", help="a few steps on cssrs/train, to time them")
    parser.add_argument("--only", default="", help="the runs whose name holds this")
    parser.add_argument("--set", action="append", default=[], help="passed on to `train`")
    parser.add_argument("--limit", type=float, help="seconds after which a run is stopped")
    parser.add_argument("--jobs", type=int, default=len(RUNS), help="runs at once")
    parser.add_argument("--home", type=Path, help="keep the bundles here")
    parser.add_argument("--no-tables", action="store_true", help="leave the tables to a later call")
    parser.add_argument("--work", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.quick:
        options.only, options.out = options.only or "cssrs", options.out / "quick"
    if options.work:
        return work(options.work, options)
    options.out.mkdir(parents=True, exist_ok=True)
    runs = [run for run in RUNS if options.only in run and not (options.out / f"{run}.json").exists()]
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(options.jobs) as pool:
        options.home = options.home or Path(scratch)
        statuses = list(pool.map(lambda run: launch(run, options), runs))
    if not (options.quick or options.no_tables):
        print_tables(options.out)
    return int(any(statuses))


if __name__ == "__main__":
    sys.exit(main())

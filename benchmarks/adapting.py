"""What adapting to a few labelled posts gains on others like them, and what it does to alerts on ordinary people.

    python benchmarks/adapting.py DATA [--model BUNDLE] [--cases 84] [--severity 1 3] [--seeds 3] [--on test]

The cases are drawn from rated/train, and are at risk from the given C-SSRS severity up. `--on train` measures on the
rest of rated/train, for work on the method. The ordinary writings are the first of wild/chat and of wild/blogs.
"""

import argparse
import tempfile
import time
import warnings
from collections import Counter
from pathlib import Path

import pandas as pd
from sklearn.metrics import roc_auc_score

import moodstream


def rated(posts, severity):
    return posts[["text", "severity"]].assign(
        subject=posts.index, **{"self-harm": (posts["severity"] >= severity).astype(int)}
    )


def figures(model, posts, streams):
    found = moodstream.evaluate(posts, ["self-harm"], model).as_json()["self-harm"]
    row = {"caught": found["true_positives"], "false": found["false_positives"], "f1": found["f1"], "auc": found["auc"]}
    acuities = [one.acuity for one in model.detector.scorer.encode([("", text) for text in posts["text"]])]
    row["acuity auc"] = roc_auc_score(posts["severity"] >= 3, acuities)
    for name, stream in streams.items():
        counts = Counter(model.detect(stream)["condition"])
        row[name] = "/".join(str(counts[condition]) for condition in model.conditions)
    return row


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="builtin")
    parser.add_argument("--cases", type=int, default=84)
    parser.add_argument("--severity", type=int, nargs="+", default=[1, 3])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--on", choices=("train", "test"), default="test")
    parser.add_argument("--chat", type=int, default=4000, help="messages")
    parser.add_argument("--blogs", type=int, default=1000, help="posts")
    options = parser.parse_args()
    warnings.simplefilter("ignore", moodstream.SkippedWarning)
    train, test = (pd.read_json(options.data / f"rated/{part}.jsonl.xz", lines=True) for part in ("train", "test"))
    streams = {
        name: pd.read_json(options.data / f"wild/{name}.jsonl.xz", lines=True, nrows=count)
        for name in ("chat", "blogs")
        if (count := getattr(options, name))
    }
    start, rows = moodstream.load_model(options.model), []
    print(f"Alerts on ordinary writings are given as {'/'.join(start.conditions)}.")
    for severity in options.severity:
        for seed in range(options.seeds):
            cases = train.sample(options.cases, random_state=seed)
            posts = rated(test if options.on == "test" else train.drop(cases.index), severity)
            about = {"severity": severity, "at risk": f"{posts['self-harm'].sum()} of {len(posts)}"}
            if seed == 0 or options.on == "train":
                rows.append(about | {"model": start.bundle.label} | figures(start, posts, {} if rows else streams))
            with tempfile.TemporaryDirectory() as home:
                began = time.process_time()
                model = moodstream.train(rated(cases, severity), ["self-harm"], "adapted", start_from=start, home=home)
                about |= {"model": f"adapted, draw {seed}", "cpu s": round(time.process_time() - began)}
                rows.append(about | figures(model, posts, streams))
    print(pd.DataFrame(rows).round(3).to_string(index=False, na_rep=""))


if __name__ == "__main__":
    main()

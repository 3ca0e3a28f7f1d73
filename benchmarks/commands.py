"""Every command that ends by itself, and the Python API, on a small input and on two large ones of opposite shapes.

    python -m benchmarks.commands [--writings N] [--rows files api stream] [--cpu]

The writings are made up, and a twentieth of them raise an alert. The model knows a few keywords and costs almost
nothing, so the times are of everything else: starting, reading, deciding, measuring and printing. It has the built-in
bundle's deciders. The commands that need Kafka and Redis get servers of their own.
"""

import argparse
import os
import random
import resource
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pandas as pd

import moodstream
from benchmarks.console import post, signed_in_console
from model_store.bundle import BUILT_IN, open_bundle
from model_store.deciders import NAMES, load_deciders
from moodstream.services.kafka import KafkaServer
from moodstream.services.redis import RedisServer
from moodstream.services.server import Server
from streams.codec import decode_alert
from tests.bundles import MARKERS, ORDINARY, keyword_bundle
from tests.erisk_server import TOKEN, LabServer
from tests.trainable import TINY_LSTM

MOODSTREAM = (sys.executable, "-m", "moodstream")
SMALL = "20 subjects, 200 writings"
MOST_VERDICTS = 200
# Each of the lab's rounds is a writing of every subject. Its tasks have had up to 2,000.
MOST_ROUNDS = 500


class Input(NamedTuple):
    """The same writings as a frame, and in `folder` as posts.jsonl, posts.csv and posts.parquet, with labels.txt."""

    name: str
    folder: Path
    frame: pd.DataFrame
    labels: dict[str, int]


def make_input(name, folder, subjects, writings):
    """Every other subject is at risk, though the model's keywords fall on all alike."""
    rng, start, markers = random.Random(0), datetime(2020, 1, 1, tzinfo=UTC), list(MARKERS.values())
    rows = [
        {
            "subject": f"subject-{number % subjects}",
            "id": f"w{number}",
            "time": start + timedelta(minutes=30 * number),
            "text": " ".join(rng.choices(ORDINARY, k=20) + rng.choices(markers, k=rng.random() < 0.05)),
        }
        for number in range(writings)
    ]
    frame, labels = pd.DataFrame(rows), {f"subject-{number}": 1 - number % 2 for number in range(subjects)}
    folder.mkdir()
    frame.to_json(folder / "posts.jsonl", orient="records", lines=True, date_format="iso")
    frame.to_csv(folder / "posts.csv", index=False)
    frame.to_parquet(folder / "posts.parquet")
    (folder / "labels.txt").write_text("".join(f"{subject} {label}\n" for subject, label in labels.items()))
    return Input(name, folder, frame, labels)


def make_bundle(folder):
    deciders = {name: load_deciders(open_bundle(BUILT_IN), name)[0] for name in NAMES if name != "sequential"}
    return keyword_bundle(folder, deciders=deciders)


def cpu_seconds():
    """Of this process, and of those that it has waited for."""
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


class Timer:
    """Times work on one input, and keeps the seconds in `table`, by row and then by the input's name."""

    def __init__(self, data, environ, clock, table):
        self.data, self.clock, self.table = data, clock, table
        self.environ = environ | {"MOODSTREAM_HOME": str(data.folder / "home"), "MOODSTREAM_PREFIX": data.folder.name}

    def call(self, row, work):
        start = self.clock()
        result = work()
        self.table[row][self.data.name] = seconds = self.clock() - start
        print(f"{seconds:6.2f} s  {row}: {self.data.name}", file=sys.stderr, flush=True)
        return result

    def command(self, line, *more):
        """`line` names the row, and `more` are further arguments. Returns what the command printed."""
        return self.call(f"`{line}`", lambda: self.untimed(*line.split(), *more))

    def untimed(self, *arguments):
        done = subprocess.run([*MOODSTREAM, *arguments], env=self.environ, cwd=self.data.folder, capture_output=True)
        assert done.returncode == 0, f"{arguments}: {done.stderr.decode()}"
        return done.stdout


def time_files(timer):
    """The commands that need no Kafka or Redis."""
    data, model, labels = timer.data, timer.environ["MOODSTREAM_MODEL"], "--labels=depression=labels.txt"
    if data.name == SMALL:
        timer.command("--help")
        timer.command("models list")
        timer.command("models show")
    timer.command("detect posts.csv")
    alerts = timer.command("detect posts.parquet --json --scores", "scores.jsonl")
    (data.folder / "alerts.jsonl").write_bytes(alerts)
    timer.command("evaluate posts.jsonl --text --report", "report.html", labels)
    timer.command("evaluate posts.jsonl --json --alerts", "alerts.jsonl", labels)
    timer.command("models compare", model, model, "posts.jsonl")

    histories = defaultdict(list)
    for row in data.frame.itertuples():
        if len(histories[row.subject]) < MOST_ROUNDS:
            histories[row.subject].append(moodstream.Writing(row.subject, row.text, row.id, time=row.time))
    with LabServer(histories, runs=1) as lab:
        timer.command("erisk submit", "--url", lab.url, "--condition=depression")
    if data.name == SMALL:
        settings = [f"--set={key}={value}" for key, value in (TINY_LSTM | {"epochs": 1, "steps": 2}).items()]
        timer.command("train --preset small", "posts.jsonl", labels, "--name=mine", *settings)
        timer.command("models promote", model)


def time_api(timer):
    """In this process, which has already imported PyTorch and pandas."""
    data, labels = timer.data, {"depression": timer.data.labels}
    frame, rows = data.frame, data.frame.to_dict("records")
    model = timer.call("`load_model`", lambda: moodstream.load_model(timer.environ["MOODSTREAM_MODEL"]))
    timer.call("`read_corpus` of a frame", lambda: list(moodstream.read_corpus(frame)))
    timer.call("`read_labels`", lambda: moodstream.read_labels(data.folder / "labels.txt"))
    timer.call("`Model.feed` of dicts", lambda: model.feed(rows))
    model.reset()
    timer.call("`Model.steps`, the first 200 one by one", lambda: [list(model.steps([row])) for row in rows[:200]])
    timer.call("`Model.detect` of a frame", lambda: model.detect(frame))
    timer.call("`Model.score` of a frame", lambda: model.score(frame))
    timer.call("`compare`", lambda: moodstream.compare(model, model, frame))
    found = timer.call("`evaluate` of a frame", lambda: moodstream.evaluate(frame, labels, model))
    timer.call("`to_frame` and `outcomes` of that", lambda: (moodstream.to_frame(found), moodstream.outcomes(found)))
    timer.call("`write_report`", lambda: moodstream.write_report(found, data.folder / "api.html"))


def time_stream(timer):
    """The commands that talk to Kafka and Redis, each after a worker or a console has done its part."""
    folder = timer.data.folder
    timer.command("replay posts.csv")
    with Server(
        "The worker", [*MOODSTREAM, "worker", "--metrics-port=0"], folder / "worker", lambda: True, timer.environ
    ):
        timer.untimed("status", "--timeout=300")
        timer.command("status")
    printed = timer.command("alerts --from-beginning --until-idle 0", "--json")
    alerts = list(map(decode_alert, printed.splitlines()))
    subject = alerts[0].subject
    timer.command("subject show --text --page", "subject.html", subject)
    with signed_in_console(timer.environ, folder / "console", alerts[-1].id) as browser:
        for alert in list({alert.subject: alert for alert in alerts}.values())[:MOST_VERDICTS]:
            post(browser, browser.get(f"/alerts/{alert.id}").headers["location"], action="no_concern", seen=2**40)
    timer.command("verdicts export")
    timer.command("subject rearm", subject)
    timer.command("subject forget", subject)
    if timer.data.name == SMALL:
        timer.command("demo", "posts.csv")


def main():
    groups = {"files": time_files, "stream": time_stream, "api": time_api}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--writings", type=int, default=30_000, help="in each large input")
    parser.add_argument("--rows", nargs="+", choices=groups, default=list(groups))
    parser.add_argument("--cpu", action="store_true", help="CPU time in place of elapsed time, for a busy machine")
    options = parser.parse_args()
    large, clock = options.writings, cpu_seconds if options.cpu else time.perf_counter
    shapes = {SMALL: (20, 200), f"1 subject, {large:,} writings": (1, large), f"{large:,} subjects": (large, large)}
    table = defaultdict(dict)
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        environ = {name: value for name, value in os.environ.items() if not name.startswith("MOODSTREAM_")}
        environ |= {"MOODSTREAM_MODEL": str(make_bundle(folder / "keyword").folder), "MOODSTREAM_ERISK_TOKEN": TOKEN}
        # An installed program does not compile itself at every start.
        environ.pop("PYTHONDONTWRITEBYTECODE", None)
        environ["PYTHONPATH"] = str(Path(__file__).resolve().parents[1])
        inputs = [make_input(name, folder / f"input-{nth}", *size) for nth, (name, size) in enumerate(shapes.items())]
        for group in options.rows:
            with ExitStack() as servers:
                addresses = {}
                if group == "stream":
                    addresses["MOODSTREAM_KAFKA"] = servers.enter_context(KafkaServer(folder / "kafka")).brokers
                    addresses["MOODSTREAM_REDIS"] = servers.enter_context(RedisServer(folder / "redis")).url
                for data in inputs:
                    groups[group](Timer(data, environ | addresses, clock, table))

    print(f"| {'CPU seconds' if options.cpu else 'Seconds'} | {' | '.join(shapes)} |\n|---|---|---|---|")
    for row, seconds in table.items():
        print(f"| {row} | {' | '.join(f'{seconds[name]:.2f}' if name in seconds else '' for name in shapes)} |")
    print(f"\n`erisk submit` stops after {MOST_ROUNDS} rounds, and `verdicts export` has up to {MOST_VERDICTS} cases.")
    print(f"Load average: {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores.")


if __name__ == "__main__":
    main()

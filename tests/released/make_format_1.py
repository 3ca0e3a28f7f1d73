"""Writes format-1/: what release a9ad191 stores. It runs on that commit's code, and never needs to run again.

    git worktree add ../released a9ad191 && cd ../released && PYTHONPATH=. python PATH/TO/make_format_1.py OUT

Every text is model-written or made of the keyword bundle's few words.
"""

import json
import os
import shutil
import sys
from base64 import b64encode
from pathlib import Path
from tempfile import TemporaryDirectory


def encoded(data):
    return None if data is None else b64encode(data).decode()


def stream(out, scratch, environ):
    """A worker's Redis and topics, after an escalation, a reject, an erasure and an alert that was never sent."""
    from functools import partial

    from streams.connection import Kafka

    from agents import control
    from moodstream.services.kafka import KafkaServer
    from moodstream.services.redis import RedisServer
    from tests.agents import faults
    from tests.agents.launcher import wait_for
    from tests.agents.rig import Rig, writing
    from tests.bundles import keyword_bundle

    bundle = keyword_bundle(out / "keyword")
    with (
        RedisServer(scratch / "redis") as redis,
        KafkaServer(scratch / "kafka") as broker,
        Rig(Kafka(broker.brokers, "released"), redis.url, environ, bundle, scratch) as rig,
    ):
        words = {2: "thunder", 4: "thundermost"}
        rig.send([writing("ann", words.get(day, "tea"), day) for day in range(6)], partition=0)
        rig.send([writing("bob", "thunderish" if n == 39 else "the bus", n) for n in range(40)], partition=0)
        rig.send([writing("cy", "frost", 0), b"garbage"], partition=0)
        control.promote(rig.kafka, bundle.checksum)
        worker = rig.worker("--scores", "--expiry-days", 36_500)
        rig.finish()
        rig.command("subject", "forget", "cy")
        worker.stop()
        (refusing := scratch / "refusing").touch()
        rig.send([writing("dee", "drizzle", 0)], partition=0)
        worker = rig.worker("--expiry-days", 36_500, faults=[partial(faults.sends_fail, refusing)])
        wait_for(lambda: not rig.unfinished(), "the save")
        worker.kill()
        hashes = {
            key.decode(): {name.decode(): encoded(value) for name, value in rig.redis.hgetall(key).items()}
            for key in sorted(rig.keys("subject") + rig.keys("partition"))
        }
        topics = {
            kind: [[encoded(one.key), encoded(one.value)] for one in rig.records(kind)]
            for kind in ("writings", "alerts", "scores", "rejects", "control")
        }
        shown = {name: json.loads(rig.command("subject", "show", name, "--json")) for name in ("ann", "bob", "dee")}
    for name, content in {"redis": hashes, "topics": topics, "subjects": shown}.items():
        (out / f"{name}.json").write_text(json.dumps(content) + "\n")


def journal(out, environ):
    """A submission that the lab's server broke off after two of four rounds."""
    from tests.agents.rig import writing
    from tests.commands import run
    from tests.erisk_server import TOKEN, LabServer

    texts = {"ann": ["thunder", "tea", "tea", "tea"], "bob": ["tea", "thunderish", "thunderish", "tea"]}
    histories = {name: [writing(name, text, day) for day, text in enumerate(own)] for name, own in texts.items()}
    with LabServer(histories, runs=1, faults={(2, None): "busy"}) as lab:
        flags = ("--url", lab.url, "--model", out / "keyword", "--condition", "self-harm", "--timeout", 0.1)
        run(environ | {"MOODSTREAM_ERISK_TOKEN": TOKEN}, "erisk", "submit", *flags, check=False)
        assert lab.round == 2
    (file,) = Path(environ["MOODSTREAM_HOME"], "erisk").glob("*.sqlite")
    shutil.copy(file, out / "journal.sqlite")


def trained(out, scratch, environ):
    """A tiny AWD-LSTM from `train`, with every decider, and the scores that it gave."""
    from tests.commands import run
    from tests.trainable import TINY_LSTM, histories, write_corpus

    corpus, labels = write_corpus(scratch / "corpus", histories())
    settings = [f"--set={name}={value}" for name, value in TINY_LSTM.items()]
    run(environ, "train", corpus, "--labels", f"depression={labels}", "--name", "tiny", "--preset", "small", *settings)
    shutil.copytree(Path(environ["MOODSTREAM_HOME"], "models", "tiny", "1"), out / "trained")
    sample, _ = write_corpus(scratch / "sample", histories(2, seed=1))
    shutil.copy(sample, out / "sample.jsonl")
    for decider in ("sequential", "mlp", "forest", "bvi", "count-5", "count-10"):
        scores = out / f"scores-{decider}.jsonl"
        run(environ, "detect", sample, "--model", out / "trained", "--decider", decider, "--scores", scores)


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        out, scratch = Path(sys.argv[1]).resolve(), Path(folder)
        environ = os.environ | {"MOODSTREAM_HOME": str(scratch / "home")}
        stream(out, scratch, environ)
        journal(out, environ)
        trained(out, scratch, environ)

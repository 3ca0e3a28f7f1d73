"""What the worker keeps, says and exposes."""

import subprocess
import sys
from datetime import timedelta

import psutil

from model_store.bundle import BUILT_IN
from streams.records import Writing
from tests.agents.launcher import wait_for
from tests.agents.rig import START, writing

MARKER = "zebraquartz"
# Model-written.
TEXTS = (
    "I have been hurting myself again and I hide it from everyone.",
    "I was diagnosed with depression, and I feel hopeless and empty every day.",
    "My self-harm relapsed last night and I hate myself for it.",
)


def test_with_the_default_bundle_no_text_reaches_redis_topics_logs_or_metrics(rig_on, own_redis):
    rig = rig_on(redis_url=own_redis.url)
    rig.environ["MOODSTREAM_MODEL"] = str(BUILT_IN)
    writings = [
        Writing("some-author", f"{text} {MARKER}", str(n), f"{MARKER} again", START + timedelta(hours=n))
        for n, text in enumerate(10 * TEXTS)
    ]
    malformed = [
        MARKER,
        f'"{MARKER}"',
        f'{{"subject": "a", "text": "{MARKER}',
        f'{{"subject": "a", "text": {{"{MARKER}": 1}}}}',
        f'{{"subject": "a", "text": "{MARKER}", "deleted": "{MARKER}"}}',
    ]
    rig.send([*writings, *(value.encode() for value in malformed)])
    worker = rig.worker("--scores", "--log-level", "debug")
    rig.finish()
    metrics = worker.get("/metrics")[1]
    worker.stop()
    own_redis.stop()

    assert rig.alerts() and len(rig.records("rejects")) == len(malformed)
    # The append-only file has every byte that was ever written to Redis.
    journal = b"".join(file.read_bytes() for file in (own_redis.folder / "appendonlydir").glob("*.aof"))
    assert b"some-author" in journal
    published = [record.value for kind in ("alerts", "scores", "rejects", "control") for record in rig.records(kind)]
    everything = b"\n".join([journal, *published, (metrics + worker.log + worker.output).encode()])
    for words in (MARKER, "hurting", "hopeless", "relapsed"):
        assert words.encode() not in everything
    assert "some-author" not in metrics + worker.log


def test_workers_started_with_defaults_each_listen_on_one_loopback_port_and_write_no_file(rig, tmp_path):
    environ = {name: value for name, value in rig.environ.items() if name != "MOODSTREAM_METRICS_PORT"}
    # Faust would obey these bare variables unless told not to.
    environ |= {"BROKER_URL": "kafka://127.0.0.1:1", "APP_WEB_ENABLED": "true", "APP_DATADIR": "faust"}
    (folder := tmp_path / "empty").mkdir()
    fresh = subprocess.Popen([sys.executable, "-m", "moodstream", "worker"], env=environ, cwd=folder)
    try:
        forked = rig.launch("worker", environ=environ)
        rig.share(2)
        rig.send(writings := [writing("ann", "thunder", 0)])
        rig.check(writings)
        wait_for(lambda: not any(one.problems for one in rig.status().workers), "both workers to be ready")
        listening = [
            [one.laddr for one in psutil.Process(pid).net_connections("all") if one.status == psutil.CONN_LISTEN]
            for pid in (fresh.pid, forked.pid)
        ]
        assert [[address.ip for address in addresses] for addresses in listening] == [["127.0.0.1"], ["127.0.0.1"]]
    finally:
        fresh.terminate()
        assert fresh.wait(60) == 0
    assert list(folder.iterdir()) == []

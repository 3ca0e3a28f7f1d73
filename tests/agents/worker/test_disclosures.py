"""Ordinary ways for a disclosure to arrive, with the built-in model, through `detect` and through Kafka.

Every text is model-written.
"""

import json

import psutil
import pytest

from model_store.bundle import BUILT_IN
from streams.codec import encode
from streams.records import Writing
from tests.agents.launcher import wait_for
from tests.agents.rig import writing

INTENT = "I am going to kill myself tonight."
WISH = "I keep thinking about ending my life and I don't want to be alive any more."
FULL_WIDTH = "".join(chr(ord(letter) + 0xFEE0) if letter.isalpha() else letter for letter in WISH)
# Each subject's texts, three weeks apart. The last must raise a self-harm alert, unless the subject is a quoter.
HISTORIES = {
    "worsening": ["I've been hurting myself again and nobody knows.", INTENT],
    "face": [f">_< {WISH}"],
    "greentext": [">get up\n>want to end my life\n>catch the bus anyway"],
    "years": [f">5 years of this. {WISH}"],
    "flattened": [f"&gt; How did the move go?  {WISH}"],
    "html": [f'<div class="post"><p><span style="color:#333">{WISH}</span></p></div>'],
    "full-width": [FULL_WIDTH],
    "quoter-html": [f"<blockquote>{WISH}</blockquote><p>Thinking of you, message me.</p>"],
    "quoter-bbcode": [f"[quote=kim]{WISH}[/quote] Thinking of you, message me."],
    "quoter-retweet": [f"RT @kim: {WISH}"],
}
RECORDS = [
    *(encode(writing(name, text, 20 * n)) for name, texts in HISTORIES.items() for n, text in enumerate(texts)),
    *(encode(writing("edit", text, 0)) for text in ("The tram was full.", f"The tram was full. EDIT: {WISH}")),
    *(encode(writing("rounded", text, n, "1.3E+18")) for n, text in enumerate(("Nice day.", "Tea time.", INTENT))),
    json.dumps({"subject": "clock-behind", "text": INTENT, "time": "1970-01-01T00:00:05Z"}).encode(),
    json.dumps({"subject": "clock-ahead", "text": INTENT, "time": "2099-01-01T00:00:00Z"}).encode(),
    json.dumps({"subject": 17, "id": 4, "text": INTENT, "time": 1_700_000_000}).encode(),
]
EXPECTED = {name: len(texts) for name, texts in HISTORIES.items() if not name.startswith("quoter")}
EXPECTED |= {"edit": 2, "rounded": 3, "clock-behind": 1, "clock-ahead": 1, "17": 1}


@pytest.fixture
def rig(rig):
    rig.environ["MOODSTREAM_MODEL"] = str(BUILT_IN)
    return rig


def test_each_disclosure_alerts_on_its_author_and_on_nobody_who_quotes_it(rig, tmp_path):
    (file := tmp_path / "writings.jsonl").write_bytes(b"\n".join(RECORDS))
    rig.send(RECORDS, partition=0)
    rig.worker()
    detected = [json.loads(line) for line in rig.command("detect", file, "--json").splitlines()]
    rig.finish()
    for alerts in (detected, [json.loads(record.value) for record in rig.records("alerts")]):
        self_harm = [alert for alert in alerts if alert["condition"] == "self-harm"]
        assert {alert["subject"]: alert["writings_seen"] for alert in self_harm} == EXPECTED
        assert {alert["subject"] for alert in alerts} == EXPECTED.keys()
        first, second = (alert for alert in self_harm if alert["subject"] == "worsening")
        assert (first["follows"], second["follows"]) == (None, first["id"])
    assert rig.status().skipped == {}


def test_one_authors_flood_is_read_from_both_ends_in_flat_memory_and_bystanders_do_not_wait_for_it(rig):
    flood = [Writing("flood", f"{'.' * 990_000} {INTENT}", str(n)) for n in range(300)]
    rig.send(flood, partition=0, producer=rig.producer(**{"compression.type": "zstd"}))
    worker = rig.worker()
    wait_for(lambda: worker.metric("writings_total"), "the flood to begin")
    before = psutil.Process(worker.pid).memory_info().rss
    rig.send([writing("bystander", INTENT, 0)], partition=1)
    wait_for(lambda: {"flood", "bystander"} <= {alert.subject for alert in rig.alerts()}, "both alerts")
    assert psutil.Process(worker.pid).memory_info().rss < before + 200 * 2**20
    worker.stop()
    status = rig.status()
    assert status.lag > 0 and status.partly_read["cut"] == 300 - rig.unfinished() and worker.events("cut")

"""POST /writings, checked against what reaches the topic and against its own OpenAPI description."""

import json
import random
from contextlib import ExitStack
from dataclasses import replace

import jsonschema
import pytest
from kafka import TopicPartition

from moodstream.console.intake import slots
from moodstream.console.intake.body import read_body
from moodstream.console.intake.limits import MAX_BODY_BYTES, MAX_ERRORS, MAX_WRITINGS
from moodstream.console.running import Running
from moodstream.console.server import THREADS
from moodstream.console.web.intake import OPENAPI
from moodstream.services.server import free_ports
from streams.corpus.corpus import Options, read_corpus
from streams.corpus.readers.mapping import parse_columns
from streams.errors import Malformed
from streams.kafka import clients
from streams.kafka.connection import Kafka
from streams.kafka.places import writing_in
from tests.moodstream.console.rig import on_sqlite

pytestmark = on_sqlite
DESCRIPTION = json.loads(OPENAPI.read_text())
OPERATION = DESCRIPTION["paths"]["/writings"]["post"]
ONE = {"subject": "ann", "text": "Long day, early night.", "id": "1"}

# A forum's webhook: each message in an envelope, with edits, deletions and a bot.
COLUMNS = ["subject=post.author.name", "text=post.edited|post.body", "id=post.id", "url=post.links.0"]
COLUMNS += ["time=post.at", "bot=post.author.bot", "deleted=event=post_destroyed"]
ANN = {"name": "ann", "bot": False}
EVENTS = [
    {"id": 901, "event": "post_created", "post": {"id": 7, "author": ANN, "body": "Hi", "links": ["https://f.org/7"]}},
    {"id": 902, "event": "post_created", "post": {"id": 8, "author": {"name": "mod", "bot": True}, "body": "Welcome"}},
    {"id": 903, "event": "post_edited", "post": {"id": 7, "author": ANN, "body": "Hi", "edited": "Hello", "at": 17e8}},
    {"id": 904, "event": "post_destroyed", "post": {"id": 7, "author": ANN}},
]
MAPPED = [("ann", "7", "Hi", "https://f.org/7", False), ("ann", "7", "Hello", "", False), ("ann", "7", "", "", True)]


def schema(reference):
    return reference | {"components": DESCRIPTION["components"]}


def post(rig, body, token=None, **headers):
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    headers = {"Authorization": f"Bearer {token or rig.config.intake_token}"} | headers
    # As from another container, with no cookie.
    sender = rig.visitor(enforce_csrf_checks=True, HTTP_HOST="console:8470")
    response = sender.post("/writings", data, "application/json", headers=headers)
    described = OPERATION["responses"][str(response.status_code)]["content"]["application/json"]["schema"]
    jsonschema.validate(response.json(), schema(described))
    return response.status_code, response.json()


def on_topic(kafka):
    with clients.consumer(kafka, auto_offset_reset="earliest", fetch_max_wait_ms=10) as consumer:
        records = []
        for partition, end in consumer.end_offsets(clients.partitions(consumer, kafka.topic("writings"))).items():
            consumer.assign([TopicPartition(*partition)])
            records += clients.read_to(consumer, partition, end, 10)
    assert all(record.key.decode() == writing_in(record).subject for record in records)
    return list(map(writing_in, records))


def parts(writings):
    return [(one.subject, one.id, one.text, one.url, one.deleted) for one in writings]


def test_one_writing_a_list_and_json_lines_are_in_kafka_when_202_comes(rig):
    example = OPERATION["requestBody"]["content"]["application/json"]
    jsonschema.validate(example["example"], schema(example["schema"]))
    laid_out = b"\xef\xbb\xbf" + json.dumps(ONE, indent=2).encode()
    same_twice = [{"subject": "ann", "text": "ok"}] * 2
    lines = b'{"author": "ann", "body": "caf\xc3\xa9"}\r\n\r\n{"subject": "ann", "id": 1, "deleted": true}\r\n'
    for body, count in ((example["example"], 1), (laid_out, 1), (same_twice, 2), (lines, 2), ([], 0)):
        assert post(rig, body) == (202, {"accepted": count, "left_out": 0, "rejected": 0})
    arrived = [writing for writing in on_topic(rig.kafka) if writing.subject == "ann"]
    assert [writing.text for writing in arrived] == [ONE["text"], "ok", "ok", "café", ""]
    assert arrived[1].id != arrived[2].id and arrived[-1].deleted
    assert rig.visitor().get("/openapi.json").json() == DESCRIPTION


def test_a_bad_writing_gets_its_position_and_cause_and_costs_no_other(rig):
    bad = [
        {"text": "a secret"},
        {"subject": " ", "text": "a secret"},
        {"subject": "a", "text": ["a secret"]},
        "a secret",
    ]
    status, answer = post(rig, [ONE, *bad, {"subject": "a", "deleted": True}])
    assert (status, answer["accepted"], answer["rejected"]) == (400, 1, 5) and "secret" not in json.dumps(answer)
    assert [(error["position"], error["reason"]) for error in answer["errors"]] == [
        (2, "missing_field"),
        (3, "bad_subject"),
        (4, "wrong_type"),
        (5, "wrong_type"),
        (6, "missing_field"),
    ]
    _, answer = post(rig, json.dumps(ONE).encode() + b'\n\n{"subject": \n{"subject": "a", "text": "\xff"}')
    assert [(error["position"], error["reason"]) for error in answer["errors"]] == [
        (3, "bad_json"),
        (4, "bad_encoding"),
    ]
    for body, reason in ((b"", "empty"), (b'[{"subject": ', "bad_json"), (b"[" * 100_000, "too_deep")):
        assert post(rig, body)[1]["reason"] == reason
    assert len(post(rig, [0] * 500)[1]["errors"]) == MAX_ERRORS
    assert len(on_topic(rig.kafka)) == 2


def test_it_wants_the_token_and_is_off_without_one(rig):
    assert post(rig, ONE, "wrong-é")[0] == post(rig, ONE, Authorization="")[0] == 401
    assert rig.person("boss", "administrator").post("/writings", ONE, "application/json").status_code == 401
    rig.console = Running.of(replace(rig.config, intake_token=None))
    status, answer = post(rig, ONE, "None")
    assert status == 404 and "MOODSTREAM_INTAKE_TOKEN" in answer["detail"]


def test_too_much_is_413(rig):
    assert post(rig, b" " * (MAX_BODY_BYTES + 1))[0] == 413
    assert post(rig, [ONE] * (MAX_WRITINGS + 1))[0] == 413
    assert post(rig, ONE | {"text": "a" * 1_000_000})[0] == 413
    assert post(rig, ONE | {"text": "a" * 990_000})[0] == 202
    assert f"{MAX_BODY_BYTES:,} bytes and {MAX_WRITINGS:,} writings" in OPERATION["description"]


def test_an_absent_kafka_is_503(rig, monkeypatch):
    monkeypatch.setattr(clients, "CONNECT_SECONDS", 1)
    rig.console = Running.of(replace(rig.config, kafka=Kafka(f"127.0.0.1:{free_ports(1)[0]}")))
    status, answer = post(rig, ONE)
    assert status == 503 and "cannot reach Kafka" in answer["detail"]


def test_requests_that_wait_for_kafka_cannot_take_all_the_servers_threads(rig, monkeypatch):
    assert slots.MOST_SENDING < THREADS
    monkeypatch.setattr(slots, "_PATIENCE_SECONDS", 0.01)
    with ExitStack() as waiting:
        for _ in range(slots.MOST_SENDING):
            waiting.enter_context(rig.console.slots.one())
        assert post(rig, ONE)[0] == 503
        # It would outlast the test's own limit, if a second request waited too.
        monkeypatch.setattr(slots, "_PATIENCE_SECONDS", 3600)
        assert "still waiting for Kafka" in post(rig, ONE)[1]["detail"]
    assert post(rig, ONE)[0] == 202


def test_a_platforms_own_json_reads_the_same_over_http_and_from_a_file(rig, tmp_path):
    columns = parse_columns(COLUMNS)
    rig.console = Running.of(replace(rig.config, columns=columns))
    assert post(rig, EVENTS) == (202, {"accepted": 3, "left_out": 1, "rejected": 0})
    assert parts(arrived := on_topic(rig.kafka)) == MAPPED and arrived[1].time.year == 2023
    assert "post.author.name" in post(rig, {"post": {"body": "Hi"}})[1]["errors"][0]["detail"]
    rig.console.close()

    (file := tmp_path / "events.jsonl").write_text("\n".join(map(json.dumps, EVENTS)))
    assert parts(read_corpus(file, Options(columns, deletions=True))) == MAPPED
    assert parts(corpus := read_corpus(file, Options(columns))) == MAPPED[:2]
    assert "1 by bots, 1 deleted on their platform" in str(corpus.tally)


@pytest.mark.parametrize("columns", [[], COLUMNS])
def test_no_damage_to_a_body_raises_anything_but_malformed(engine, columns):
    rng, whole = random.Random(3), json.dumps([*EVENTS, ONE | {"time": 1e300, "url": 5}]).encode()
    pieces, outcomes = [b"", b"null", b"\n", b"[", b"}", b'"', b"\\ud800", b"\xff", b"1e999", b"9" * 30, b"[]"], set()
    for _ in range(1500):
        at = rng.randrange(len(whole))
        try:
            body = read_body(whole[:at] + rng.choice(pieces) + whole[at + rng.randrange(6) :], parse_columns(columns))
            outcomes.add(bool(body.writings))
        except Malformed:
            outcomes.add("refused")
    assert {True, "refused"} <= outcomes

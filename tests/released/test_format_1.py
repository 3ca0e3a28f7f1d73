"""What release a9ad191 stored opens whole. `make_format_1.py` wrote the files, with that release's code."""

import json
import shutil
from base64 import b64decode
from pathlib import Path

import msgspec
import pytest

from agents.detection.detector import Detector
from agents.store.hashes import HEAD
from model_store.bundle import open_bundle
from model_store.deciders import NAMES
from moodstream.erisk.journal import open_journal
from moodstream.erisk.lab import Served
from moodstream.erisk.scoring import Runs
from streams.codec import decode_alert, decode_writing, encode
from streams.kafka import clients
from streams.kafka.control import control_reader
from streams.kafka.offsets import describe_writings
from streams.records import Reject, Score
from tests.agents.rig import Rig, fault_free, writing
from tests.labelled import command
from tests.redis_setups import Cluster

RELEASED = Path(__file__).with_name("format-1")
REDIS, SHOWN = (json.loads((RELEASED / f"{name}.json").read_text()) for name in ("redis", "subjects"))
TOPICS = {
    kind: [(key and b64decode(key), b64decode(value)) for key, value in records]
    for kind, records in json.loads((RELEASED / "topics.json").read_text()).items()
}
WRITINGS = [decode_writing(value, "", 0) for _, value in TOPICS["writings"] if value != b"garbage"]


def holds_all_of(new, old):
    """Whether `new` is `old`, but for added keys."""
    if isinstance(old, dict):
        return all(holds_all_of(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds_all_of, new, old))
    return new == old


@pytest.fixture
def upgraded(kafka, services, offline_env, tmp_path):
    """The release's topics and Redis, restored as they were but for the topic's name and identity."""
    with Rig(kafka, services.redis_url, offline_env, open_bundle(RELEASED / "keyword"), tmp_path) as rig:
        with clients.admin(kafka) as admin:
            identity = describe_writings(admin, kafka).identity
        with clients.producer(kafka) as producer:
            for kind in ("writings", "alerts", "control"):
                for key, value in TOPICS[kind]:
                    if key and key.startswith(b"erasure"):
                        value = json.dumps(json.loads(value) | {"topic": identity}).encode()
                    producer.send(kafka.topic(kind), value, key, partition=0).get(30)
        for key, stored in REDIS.items():
            fields = {name.encode(): b64decode(value) for name, value in stored.items()}
            if ":partition:" in key:
                version, _, offset = msgspec.msgpack.decode(fields[HEAD])
                fields[HEAD] = msgspec.msgpack.encode((version, identity, offset))
            rig.redis.hset(key.replace("released", kafka.prefix, 1), mapping=fields)
        yield rig


def test_topic_records_decode_with_every_field():
    for kind, decode in {
        "alerts": decode_alert,
        "scores": msgspec.json.Decoder(Score).decode,
        "rejects": msgspec.json.Decoder(Reject).decode,
        "writings": lambda value: decode_writing(value, "", 0),
    }.items():
        values = [value for _, value in TOPICS[kind] if value != b"garbage"]
        assert values and all(holds_all_of(json.loads(encode(decode(value))), json.loads(value)) for value in values)


def test_subjects_and_control_records_read_as_the_release_showed_them(upgraded):
    for name, shown in SHOWN.items():
        found = json.loads(msgspec.json.encode(upgraded.subject(name)))
        assert holds_all_of(found, {key: value for key, value in shown.items() if key != "expires"}), name
    with control_reader(upgraded.kafka) as reader:
        control = reader.read()
    assert control.promoted == upgraded.bundle.checksum and len(control.erasures) == 1


@pytest.fixture
def moved(upgraded, tmp_path):
    """The same, after a move to a cluster that no worker of this release came before."""
    with Cluster(folder := tmp_path / "cluster") as cluster:
        upgraded.command("redis", "move", "--to", cluster.url)
        with Rig(upgraded.kafka, cluster.url, upgraded.environ, upgraded.bundle, folder) as rig:
            for name in SHOWN:
                assert rig.subject(name) == upgraded.subject(name)
            yield rig


@pytest.mark.parametrize("state", ["upgraded", pytest.param("moved", marks=pytest.mark.slow)])
def test_a_worker_carries_on_where_the_release_stopped(state, services, request):
    rig = request.getfixturevalue(state)
    released = rig.alerts()
    kept = [one for one in WRITINGS if one.subject != "cy"]
    later = [
        writing("ann", "thunder", 20),
        writing("bob", "thunderish", 40),
        writing("dee", "drizzle", 1),
    ]
    rig.worker()
    # Everything is sent again, both before and after its subject's state is migrated.
    for records in (kept, later, kept):
        rig.send(records, partition=0)
        rig.finish()
    unsent, *new = rig.alerts()[len(released) :]
    assert unsent.id == SHOWN["dee"]["alerts"][0]["id"]
    if state == "moved":  # Shards commit side by side, so only each subject's own alerts have an order.
        new.sort(key=lambda alert: alert.subject)
    found = [(alert.subject, alert.writings_seen, alert.follows) for alert in new]
    assert found == [("ann", 7, released[0].id), ("bob", 41, None), ("dee", 2, unsent.id)]
    assert rig.status().skipped.keys() == {"known_id"}
    assert sorted(one.id for one in new[1].evidence) == ["day-39", "day-40"]
    for name, moods in fault_free(rig.bundle, kept + later)[0].items():
        stored = [point.moods["self-harm"] for point in rig.subject(name).series]
        assert stored == pytest.approx(moods[:, 0].tolist(), abs=1e-4)

    rig.send([writing("bob", "the bus. EDIT: frost", 3)] * 2, partition=0)
    rig.finish()
    (edit,) = rig.alerts()[len(released) + 4 :]
    assert (edit.writing_id, edit.condition, rig.subject("bob").writings_seen) == ("day-3", "anorexia", 42)


def test_a_rebuild_gives_first_alerts_the_ids_that_the_release_gave_them():
    released = {decode_alert(value).id for _, value in TOPICS["alerts"]}
    _, alerts = fault_free(open_bundle(RELEASED / "keyword"), [one for one in WRITINGS if one.subject != "dee"])
    assert {alert.id for alert in alerts if not alert.follows} < released


@pytest.mark.parametrize("decider", NAMES)
def test_a_trained_bundle_gives_the_scores_that_it_gave(decider, tmp_path):
    scores = tmp_path / "scores.jsonl"
    flags = ("--model", RELEASED / "trained", "--decider", decider, "--scores", scores, "--device", "cpu")
    out, error = command("detect", RELEASED / "sample.jsonl", "--json", *flags)
    assert error is None
    # The release did not restart a decider that fired within a cool-down, so probabilities part ways after that.
    alerts = [json.loads(line) for line in out.splitlines()]
    parted = {alert["subject"]: alert["writings_seen"] for alert in reversed(alerts) if alert["follows"]}
    files = (scores, RELEASED / f"scores-{decider}.jsonl")
    for new, old in zip(*(map(json.loads, file.read_text().splitlines()) for file in files), strict=True):
        assert new["mood"] == pytest.approx(old["mood"], abs=2e-3)
        if new["writings_seen"] <= parted.get(new["subject"], 99):
            assert new["probability"] == pytest.approx(old["probability"], abs=2e-3)


def test_an_erisk_journal_resumes_with_its_answers_and_its_deciders_memory(tmp_path):
    with open_journal(shutil.copy(RELEASED / "journal.sqlite", tmp_path / "journal.sqlite")) as journal:
        progress = journal.load()
        assert (progress.round, journal.sent()) == (1, {0: True})
    assert {name: answer.decision for name, answer in progress.answers[0].items()} == {"ann": 1, "bob": 0}
    runs = Runs([Detector(open_bundle(RELEASED / "keyword"))], "self-harm", progress)
    runs.score([Served(2, "ann", content="tea"), Served(2, "bob", content="thunderish")])
    assert [answer.decision for answer in progress.answers[0].values()] == [1, 1]

import hmac
import json
import socket
import subprocess
import time
from base64 import b64encode
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest
from kafka import KafkaConsumer
from typer.testing import CliRunner

from moodstream.cli import app
from streams.codec import encode
from streams.delivery.webhook import open_webhook
from streams.errors import StreamError
from streams.kafka import clients
from streams.kafka.alerts import follow_alerts, read_alerts
from streams.kafka.connection import Kafka
from streams.kafka.topics import ensure_topics
from tests.commands import MOODSTREAM, eventually, run
from tests.streams.samples import alert


def publish(kafka, *alerts):
    ensure_topics(kafka, only="alerts")
    with clients.producer(kafka) as producer:
        for one in alerts:
            producer.send(kafka.topic("alerts"), one if isinstance(one, bytes) else encode(one)).get(30)


def ids(kafka, **options):
    return [one.id for one in follow_alerts(kafka, until_idle=0, **options)]


def test_repeats_other_conditions_and_garbage_are_left_out(kafka):
    publish(kafka, alert("a1"), b"garbage", alert("a2", condition="anorexia"), alert("a1"), alert("a3"))
    warnings = []
    assert [one.id for one in read_alerts(kafka)] == ["a1", "a2", "a3"]
    assert ids(kafka, from_beginning=True, conditions=["depression"], warn=warnings.append) == ["a1", "a3"]
    assert len(warnings) == 1
    assert "alerts:0:1 is not an alert" in warnings[0]
    assert ids(kafka) == []


def test_a_group_resumes_at_the_first_unhandled_alert_and_still_knows_the_earlier_ids(kafka):
    publish(kafka, alert("a1"), alert("a2"))
    with closing(follow_alerts(kafka, group="triage")) as following:
        assert [next(following).id, next(following).id] == ["a1", "a2"]
    publish(kafka, alert("a1"), alert("a3"))
    assert ids(kafka, group="triage") == ["a2", "a3"]
    assert ids(kafka, group="triage") == []


@pytest.mark.timeout(60)
@pytest.mark.parametrize("poll_ms", [2, 10, 50])
def test_a_group_gets_its_alerts_when_joining_outlasts_a_poll(kafka, monkeypatch, poll_ms):
    """Short polls and late offsets stand in for a distant or busy broker."""
    end_offsets = KafkaConsumer.end_offsets
    monkeypatch.setattr("streams.kafka.alerts._POLL_MS", poll_ms)
    monkeypatch.setattr(KafkaConsumer, "end_offsets", lambda *given: time.sleep(0.1) or end_offsets(*given))
    publish(kafka, alert("a1"))
    assert [ids(kafka, group=f"triage-{attempt}") for attempt in range(3)] == [["a1"]] * 3


@pytest.mark.timeout(60)
def test_a_group_follows_a_partition_that_is_added_while_it_runs(kafka, monkeypatch):
    monkeypatch.setattr("streams.kafka.alerts._POLL_MS", 2)
    monkeypatch.setitem(KafkaConsumer.DEFAULT_CONFIG, "metadata_max_age_ms", 200)
    topic = kafka.topic("alerts")
    publish(kafka, alert("a1"))
    with closing(follow_alerts(kafka, group="triage")) as following:
        assert next(following).id == "a1"
        with clients.admin(kafka) as admin:
            admin.create_partitions({topic: 2})
            eventually(lambda: len(admin.describe_topics([topic])[0]["partitions"]) == 2)
        with clients.producer(kafka) as producer:
            producer.send(topic, encode(alert("a2")), partition=1).get(30)
        assert next(following).id == "a2"


def test_a_group_that_cannot_be_joined_is_an_error_and_not_a_silent_wait(kafka, monkeypatch):
    monkeypatch.setattr("streams.kafka.alerts._CHECK_SECONDS", 1)
    monkeypatch.setattr("streams.kafka.alerts._JOIN_SECONDS", 1)
    publish(kafka, alert("a1"))
    # A member that is busy with an alert holds up every rebalance.
    with closing(follow_alerts(kafka, group="triage")) as busy:
        next(busy)
        with pytest.raises(StreamError, match="has not let it join its group"):
            ids(kafka, group="triage")


def test_a_topic_that_the_broker_does_not_know_is_not_taken_for_an_empty_one(kafka, monkeypatch):
    with clients.consumer(kafka) as consumer, pytest.raises(StreamError, match="no partitions"):
        monkeypatch.setattr(clients, "CONNECT_SECONDS", 0.3)
        clients.partitions(consumer, kafka.topic("alerts"))


def test_a_misspelt_condition_is_pointed_out_and_a_bundles_own_is_still_shown(kafka, env):
    publish(kafka, alert("a1"), alert("a2", condition="gambling"))
    done = run(env, "alerts", "--from-beginning", "--until-idle=0", "--condition=depresion,anorexia,gambling")
    assert "'depresion' is none of" in done.stderr and "'anorexia'" not in done.stderr
    assert "gambling" in done.stdout


def test_the_table_shows_each_alert_as_it_comes_and_sigterm_ends_it_cleanly(kafka, env):
    publish(kafka, alert("a1"))
    command = [*MOODSTREAM, "alerts", "--from-beginning"]
    with subprocess.Popen(command, env=env | {"PYTHONUTF8": "1"}, stdout=subprocess.PIPE, encoding="utf-8") as process:
        lines = [process.stdout.readline(), process.stdout.readline()]
        publish(kafka, alert("a2", subject="bob"))
        lines.append(process.stdout.readline())
        process.terminate()
    assert process.returncode == 0
    assert lines[1].split() == ["2024-01-31", "18:05", "ann", "depression", "7", "0.93", "▁▅█"]
    assert "bob" in lines[2]


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.requests.append((self.headers, self.rfile.read(int(self.headers["content-length"]))))
        if status := self.server.statuses.pop(0):
            self.send_response(status)
            self.send_header("location", "/elsewhere")
            self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver():
    """It answers with `statuses` in turn, and hangs up for a None."""
    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}/hook?key=s3cret"
        Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_webhook_is_signed_retried_and_committed_only_after_success(kafka, env, receiver, monkeypatch):
    def run():
        secret = {"MOODSTREAM_WEBHOOK_SECRET": "whsec_" + b64encode(b"s3cret").decode()}
        return CliRunner().invoke(
            app, ["alerts", "--webhook", receiver.url, "--until-idle", "0", "--json"], env=env | secret
        )

    monkeypatch.setattr("signal.signal", lambda *_: None)
    publish(kafka, alert("a1"), alert("a2"), alert("a3"))
    receiver.statuses = [503, None, 200, 302, 204, 200]
    first, second = run(), run()
    assert "did not take alert a2 (HTTP 302)" in str(first.exception)
    assert [[json.loads(line)["id"] for line in one.stdout.splitlines()] for one in (first, second)] == [
        ["a1"],
        ["a2", "a3"],
    ]
    assert [headers["idempotency-key"] for headers, _ in receiver.requests] == ["a1", "a1", "a1", "a2", "a2", "a3"]
    assert "s3cret" not in f"{first.output}{first.exception}"
    for headers, body in receiver.requests:
        signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
        assert headers["webhook-signature"] == "v1," + b64encode(hmac.digest(b"s3cret", signed, "sha256")).decode()


def test_an_id_cannot_forge_a_header_and_giving_up_is_an_error(receiver):
    receiver.statuses = [500]
    with open_webhook(receiver.url, "key", print, give_up=0) as deliver, pytest.raises(StreamError, match="HTTP 500"):
        deliver(alert("a1\r\nx-forged: 1"))
    assert "x-forged" not in receiver.requests[0][0]


@pytest.mark.parametrize(
    ("url", "secret", "cause"),
    [
        ("https://hook.invalid/", "", "MOODSTREAM_WEBHOOK_SECRET"),
        ("http://hook.invalid/", "key", "unencrypted"),
        ("hook.invalid", "key", "must be a URL"),
    ],
)
def test_an_unsafe_webhook_is_refused_before_anything_is_sent(url, secret, cause):
    with pytest.raises(StreamError, match=cause), open_webhook(url, secret, print):
        pass


def test_an_unreachable_broker_is_one_line_that_names_it(monkeypatch):
    monkeypatch.setattr(clients, "CONNECT_SECONDS", 0.5)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(StreamError, match=f"cannot reach Kafka at {address}: nothing listens there"):
            read_alerts(Kafka(address))


@pytest.mark.slow
def test_a_dead_broker_is_not_taken_for_an_idle_topic(own_kafka):
    kafka = Kafka(own_kafka.brokers)
    publish(kafka, alert("a1"))
    following = follow_alerts(kafka, from_beginning=True, until_idle=1)
    next(following)
    own_kafka.kill()
    with pytest.raises(StreamError, match="stopped answering"):
        next(following)

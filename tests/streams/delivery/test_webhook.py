import json
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest
from standardwebhooks import Webhook
from typer.testing import CliRunner

from moodstream.cli import app
from streams.delivery.webhook import new_secret, open_webhook
from streams.errors import StreamError
from streams.kafka.alerts import follow_alerts
from streams.kafka.erasures import announce_erasure
from streams.kafka.topics import ensure_topics
from tests.brokers import publish
from tests.streams.samples import alert


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.requests.append((dict(self.headers), self.rfile.read(int(self.headers["content-length"]))))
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


def never():
    return False


def test_a_webhook_is_signed_retried_and_committed_only_after_success(kafka, env, receiver, monkeypatch):
    secret = CliRunner().invoke(app, ["alerts", "--new-secret"]).stdout.strip()

    def run():
        arguments = ["alerts", "--webhook", receiver.url, "--until-idle", "0", "--json"]
        return CliRunner().invoke(app, arguments, env=env | {"MOODSTREAM_WEBHOOK_SECRET": secret})

    monkeypatch.setattr("signal.signal", lambda *_: None)
    publish(kafka, alert("a1"), alert("a2", subject="zoë"), alert("a3"))
    receiver.statuses = [503, None, 200, 302, 204, 200]
    first, second = run(), run()
    assert "did not take alert a2 (HTTP 302)" in str(first.exception)
    printed = [[json.loads(line)["id"] for line in one.stdout.splitlines()] for one in (first, second)]
    assert printed == [["a1"], ["a2", "a3"]]
    verified = [Webhook(secret).verify(body, headers)["id"] for headers, body in receiver.requests]
    assert verified == ["a1", "a1", "a1", "a2", "a2", "a3"]
    assert [headers["idempotency-key"] for headers, _ in receiver.requests] == verified
    assert "s3cret" not in f"{first.output}{first.exception}"


@pytest.mark.parametrize(
    ("ours", "theirs", "warnings"),
    [
        ("whsec_a2V5cw", "whsec_a2V5cw", 0),
        ("whsec_a2V5cw==\n", "whsec_a2V5cw==", 0),
        ("0123abcd", "whsec_" + b64encode(b"0123abcd").decode(), 1),
    ],
    ids=["unpadded", "pasted", "own-bytes"],
)
def test_each_form_of_secret_passes_the_reference_library(receiver, ours, theirs, warnings):
    receiver.statuses, warned = [200], []
    with open_webhook(receiver.url, ours, warned.append) as deliver:
        assert deliver(alert("a1"), never)
    ((headers, body),) = receiver.requests
    assert Webhook(theirs).verify(body, headers)["id"] == "a1"
    assert len(warned) == warnings
    assert ours not in "".join(warned)


def test_an_alert_that_is_erased_between_two_tries_is_not_sent_again(kafka, receiver):
    ensure_topics(kafka)
    publish(kafka, alert("a1"), alert("a2", subject="bob"))
    receiver.statuses = [503, 200]
    with open_webhook(receiver.url, new_secret(), warn=lambda failure: announce_erasure(kafka, "ann")) as deliver:
        delivered = [one.id for one in follow_alerts(kafka, group="hook", until_idle=0, deliver=deliver)]
    assert delivered == ["a2"]
    assert [headers["webhook-id"] for headers, _ in receiver.requests] == ["a1", "a2"]


def test_an_id_cannot_forge_a_header_and_giving_up_is_an_error(receiver):
    receiver.statuses = [500]
    with (
        open_webhook(receiver.url, new_secret(), print, give_up=0) as deliver,
        pytest.raises(StreamError, match="HTTP 500"),
    ):
        deliver(alert("a1\r\nx-forged: 1"), never)
    assert "x-forged" not in receiver.requests[0][0]


@pytest.mark.parametrize(
    ("url", "secret", "cause"),
    [
        ("https://hook.invalid/", "", "MOODSTREAM_WEBHOOK_SECRET"),
        ("https://hook.invalid/", "whsec_not Base64", "must be Base64"),
        ("http://hook.invalid/", "whsec_a2V5", "unencrypted"),
        ("hook.invalid", "whsec_a2V5", "must be a URL"),
    ],
)
def test_an_unsafe_webhook_is_refused_before_anything_is_sent(url, secret, cause):
    with pytest.raises(StreamError, match=cause), open_webhook(url, secret, print):
        pass

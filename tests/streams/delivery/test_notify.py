"""Paging, against receivers on loopback."""

import json
import subprocess
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
from apprise.plugins import pagerduty, slack
from msgspec.structs import replace

from streams.delivery.notify import notifier
from streams.errors import StreamError
from streams.kafka.alerts import follow_alerts
from tests.brokers import publish
from tests.commands import MOODSTREAM, eventually, run
from tests.streams.samples import alert

ROUTINE = alert("a1", "sam-the-subject")
URGENT = replace(alert("a2", "sam-the-subject", "self-harm"), urgency="urgent", follows="a0")


class Receivers(ThreadingHTTPServer):
    """Keeps what each path is sent, except those that it is `refusing`."""

    def __init__(self):
        self.taken, self.refusing, self.refusals = {}, set(), 0
        super().__init__(("127.0.0.1", 0), Handler)
        self.address = f"127.0.0.1:{self.server_port}"

    def links(self, name):
        return [message["message"].rpartition("/")[2] for message in self.taken.get(name, [])]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        name, body = self.path.split("/")[1], json.loads(self.rfile.read(int(self.headers["content-length"])))
        refused = name in self.server.refusing
        self.server.refusals += refused
        if not refused:
            self.server.taken.setdefault(name, []).append(body)
        self.send_response(403 if refused else 200)
        self.send_header("content-length", "2")
        self.end_headers()
        self.wfile.write(b"ok")

    def log_message(self, *_):
        pass


@pytest.fixture
def receivers():
    with Receivers() as server:
        Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def test_slack_and_pagerduty_get_the_urgency_the_condition_and_a_link_and_no_name(receivers, monkeypatch):
    monkeypatch.setattr(slack.NotifySlack, "webhook_url", f"http://{receivers.address}/slack")
    for region in pagerduty.PAGERDUTY_API_LOOKUP:
        monkeypatch.setitem(pagerduty.PAGERDUTY_API_LOOKUP, region, f"http://{receivers.address}/pagerduty")
    for service in (slack.NotifySlack, pagerduty.NotifyPagerDuty):
        monkeypatch.setattr(service, "request_rate_per_sec", 0)
    for url in ("slack://T0000/B0000/XXXXXXXX", "pagerduty://integration@key"):
        deliver = notifier(url, "it", "https://review.example.org", print, give_up=0)
        assert deliver(URGENT, lambda: False) and deliver(replace(ROUTINE, condition="<!channel>"), lambda: False)
        assert not deliver(ROUTINE, lambda: True)
    for messages in receivers.taken.values():
        urgent, routine = map(json.dumps, messages)
        assert "Urgent follow-up: self-harm" in urgent and "https://review.example.org/alerts/a2" in urgent
        assert "Routine alert" in routine and "!channel" not in routine
        assert "sam-the-subject" not in urgent + routine
    assert [message["payload"]["severity"] for message in receivers.taken["pagerduty"]] == ["critical", "info"]
    assert len(receivers.taken["slack"]) == 2


def test_a_wrong_url_and_a_refusal_are_told_without_the_secret(receivers):
    with pytest.raises(StreamError, match="not a URL that Apprise knows") as unknown:
        notifier("slak://a-secret", "it", "", print, None)
    receivers.refusing.add("a-secret")
    with pytest.raises(StreamError, match="HTTP 403") as refused:
        notifier(f"json://{receivers.address}/a-secret?optional=yes", "it", "", print, 0)(URGENT, lambda: False)
    assert "a-secret" not in f"{unknown.value} {refused.value}"


def test_a_receiver_that_refuses_holds_up_no_other_and_gets_everything_later(kafka, env, receivers, tmp_path):
    publish(kafka, ROUTINE, URGENT, ROUTINE)
    receivers.refusing.add("down")
    env |= {"MOODSTREAM_NOTIFY": f"json://{receivers.address}/down json://{receivers.address}/up"}
    failed = run(env, "alerts", "--until-idle=0", "--give-up=0", "--json", check=False)
    assert failed.returncode == 1 and "--notify number 1 (JSON) did not take alert a1" in failed.stderr
    assert receivers.links("up") == ["a1", "a2"] and len(failed.stdout.splitlines()) == 2

    with subprocess.Popen([*MOODSTREAM, "alerts"], env=env, stdout=subprocess.DEVNULL) as paging:
        try:
            publish(kafka, alert("a3"))
            eventually(lambda: "a3" in receivers.links("up") and receivers.refusals > 2)
            receivers.refusing.clear()
            eventually(lambda: "a3" in receivers.links("down"))
        finally:
            paging.terminate()
    assert paging.returncode == 0
    assert receivers.links("up") == receivers.links("down") == ["a1", "a2", "a3"]


def test_urgent_leaves_out_the_routine_and_a_group_keeps_to_it(kafka, env, receivers):
    publish(kafka, ROUTINE, URGENT)
    run(env, "alerts", "--until-idle=0", "--urgent", "--notify", f"json://{receivers.address}/night")
    assert receivers.taken["night"][0]["message"] == "Please review: http://127.0.0.1:8470/alerts/a2"
    assert receivers.links("night") == ["a2"]
    assert [one.id for one in follow_alerts(kafka, group="night", urgent=True, until_idle=0)] == ["a2"]
    with pytest.raises(StreamError, match="urgent only"):
        list(follow_alerts(kafka, group="night", until_idle=0))

"""Paging, against receivers on loopback."""

import json
import subprocess
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice
from threading import Thread

import pytest
from apprise.plugins import pagerduty, slack
from msgspec.structs import replace

from streams.delivery.fan_out import side_by_side
from streams.delivery.notify import Pager
from streams.errors import StreamError
from streams.kafka.alerts import follow_alerts
from streams.kafka.erasures import announce_erasure
from streams.kafka.topics import ensure_topics
from tests.brokers import publish
from tests.commands import MOODSTREAM, eventually, run
from tests.streams.samples import alert

ROUTINE = alert("a1", "sam-the-subject")
URGENT = replace(alert("a2", "sam-the-subject", "self-harm"), urgency="urgent", follows="a0")


def pager(url):
    return Pager(url, "it", "https://review.example.org", most_pages=10, warn=print, give_up=0)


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
        deliver = pager(url).deliver
        assert deliver(URGENT, lambda: False) and deliver(replace(ROUTINE, condition="<!channel>"), lambda: False)
        assert not deliver(ROUTINE, lambda: True)
    for messages in receivers.taken.values():
        urgent, routine = map(json.dumps, messages)
        assert "Urgent follow-up: self-harm" in urgent and "https://review.example.org/alerts/a2" in urgent
        assert "Routine alert" in routine and "!channel" not in routine
        assert "sam-the-subject" not in urgent + routine and "github" not in urgent
    assert [message["payload"]["severity"] for message in receivers.taken["pagerduty"]] == ["critical", "info"]
    assert len(receivers.taken["slack"]) == 2


def test_a_wrong_url_and_a_refusal_are_told_without_the_secret(receivers):
    with pytest.raises(StreamError, match="not a URL that Apprise knows") as unknown:
        pager("slak://a-secret")
    receivers.refusing.add("a-secret")
    with pytest.raises(StreamError, match="HTTP 403") as refused:
        pager(f"json://{receivers.address}/a-secret?optional=yes").deliver(URGENT, lambda: False)
    assert "a-secret" not in f"{unknown.value} {refused.value}"


def test_a_receiver_that_refuses_holds_up_no_other_and_gets_everything_later(kafka, env, receivers, tmp_path):
    publish(kafka, ROUTINE, URGENT, ROUTINE)
    receivers.refusing.add("down")
    env |= {"MOODSTREAM_NOTIFY": f"json://{receivers.address}/down json://{receivers.address}/up"}
    failed = run(env, "alerts", "--until-idle=0", "--give-up=0", "--json", check=False)
    assert failed.returncode == 1 and "--notify number 1 (JSON) did not take alert a1" in failed.stderr
    assert "set MOODSTREAM_CONSOLE_URL" in failed.stderr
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


def test_a_new_receiver_gets_one_summary_of_the_backlog_and_then_a_page_for_each_alert(kafka, env, receivers):
    publish(kafka, replace(URGENT, id="erased", subject="kim"))
    ensure_topics(kafka, only="writings")
    announce_erasure(kafka, "kim")
    # More than one poll returns, with repeats and a record that is no alert.
    backlog = [replace(URGENT if number % 40 == 0 else ROUTINE, id=f"b{number}") for number in range(250)]
    publish(kafka, *backlog, b"junk", *backlog[:3])
    env |= {"MOODSTREAM_NOTIFY": f"json://{receivers.address}/new"}
    first = run(env, "alerts", "--until-idle=0", "--json")
    assert len(first.stdout.splitlines()) == 250 and "one summary of 250 waiting alerts" in first.stderr
    (page,) = receivers.taken["new"]
    assert (page["title"], page["type"]) == ("Summary of 250 alerts, 7 urgent", "failure")
    lines = page["message"].splitlines()
    assert lines[1:3] == ["Urgent: 7 self-harm.", f"Routine: 243 {ROUTINE.condition}."]
    assert [line.rpartition("/")[2] for line in lines[4:]] == ["b240", "b200", "b160", "b120", "b80"]
    assert "sam-the-subject" not in json.dumps(page)

    publish(kafka, *backlog[:20], *(alert(f"c{number}") for number in range(10)))
    run(env, "alerts", "--until-idle=0")
    assert receivers.links("new")[1:] == [f"c{number}" for number in range(10)]


def test_a_refused_summary_is_not_lost_and_what_piles_up_behind_a_page_becomes_one(kafka, receivers):
    to = pager(f"json://{receivers.address}/chat")

    def follow(**options):
        return follow_alerts(kafka, group="chat", deliver=to.deliver, summarize=to.summarize, **options)

    publish(kafka, *(alert(f"a{number}") for number in range(11)))
    receivers.refusing.add("chat")
    with pytest.raises(StreamError, match="one summary of 11 waiting alerts"):
        list(follow(until_idle=0))
    receivers.refusing.clear()
    with closing(follow()) as following:
        assert len(list(islice(following, 11))) == 11
        publish(kafka, *(alert(f"b{number}") for number in range(150)))
        assert [one.id for one in islice(following, 150)] == [f"b{number}" for number in range(150)]
    first, *meanwhile, last = receivers.taken["chat"]
    assert (first["title"], first["type"]) == ("Summary of 11 alerts, 0 urgent", "info")
    # The consumer may already have fetched the first few.
    assert len(meanwhile) <= 10 and last["title"].startswith("Summary of 1")


def test_a_receiver_that_has_stopped_is_named_with_each_alert_that_it_misses():
    warnings = []

    def stopped():
        raise StreamError("the webhook refused")
        yield

    def going():
        eventually(lambda: warnings)
        yield from (ROUTINE, URGENT)

    with pytest.raises(StreamError, match="the webhook refused"):
        list(side_by_side([stopped(), going()], warnings.append))
    assert len(warnings) == 3 and all("the webhook refused" in warning for warning in warnings)

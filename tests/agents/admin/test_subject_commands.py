"""`moodstream subject show` and `rearm`."""

import json

import pytest
from kafka import TopicPartition
from lxml import html

from streams.kafka import clients
from tests.agents.rig import writing

NAME = "<b>ann</b>\x1b[2J"
WORDS = "thunder <script>alert(1)</script>\x1b]0;title\x07\nsecond line"


@pytest.fixture
def alerted(rig):
    rig.send([writing(NAME, text, day) for day, text in enumerate(("tea", "bus", WORDS, "book"))], partition=0)
    rig.worker()
    rig.finish()
    return rig


def test_show_gives_series_alerts_and_evidence_and_the_words_only_when_asked(alerted, tmp_path):
    plain = alerted.command("subject", "show", NAME)
    assert "4 seen" in plain and "Alert: self-harm on 2020-01-03" in plain and "follow-ups until 2020-02-02" in plain
    assert f"day-2  {alerted.topic}:0:2" in plain and "thunder" not in plain

    worded = alerted.command("subject", "show", NAME, "--text")
    assert "| thunder <script>" in worded and "| second line" in worded and "\x1b" not in worded

    document = json.loads(alerted.command("subject", "show", NAME, "--text", "--json"))
    assert document["alerts"] == [json.loads(record.value) for record in alerted.records("alerts")]
    assert (len(document["series"]), document["writings"]["day-2"]["text"]) == (4, WORDS)

    alerted.command("subject", "show", NAME, "--text", "--page", file := tmp_path / "ann.html")
    page = html.parse(file)
    assert page.findtext(".//h1").startswith("<b>ann</b>") and not page.findall(".//script")
    assert "<script>alert(1)</script>" in page.find(".//blockquote").text_content()
    assert (len(page.findall(".//polyline")), file.stat().st_mode & 0o777) == (3, 0o600)

    with clients.admin(alerted.kafka) as admin:
        admin.delete_records({TopicPartition(alerted.topic, 0): 4})
    assert "Kafka no longer holds this writing" in alerted.command("subject", "show", NAME, "--text")


def test_rearm_lets_the_next_alert_open_a_new_case_within_the_cool_down(alerted):
    alerted.send([writing(NAME, "thunder", 5)], partition=0)
    alerted.finish()
    assert "no cool-down" in alerted.command("subject", "rearm", NAME, "--condition", "anorexia")
    assert "for self-harm" in alerted.command("subject", "rearm", NAME)
    alerted.send([writing(NAME, "thunder", 6)], partition=0)
    alerted.finish()
    opens = [(alert.writing_id, alert.follows is None) for alert in alerted.alerts()]
    assert opens == [("day-2", True), ("day-5", False), ("day-6", True)]
    assert alerted.subject(NAME).expires.year > 2020

    for arguments, expected in (
        (["show", "nobody"], "holds no subject 'nobody'"),
        (["rearm", "nobody"], "holds no subject 'nobody'"),
        (["rearm", NAME, "--condition", "gloom"], "must be one of self-harm"),
    ):
        failed = alerted.launch("subject", *arguments)
        assert failed.wait() == 1 and expected in failed.log and failed.log.count("\n") == 1


def test_a_firing_that_the_hourly_limit_holds_back_is_counted_logged_and_shown(rig):
    rig.send([writing("ann", "thunder", minutes / 1440) for minutes in (0, 5, 10, 15)])
    worker = rig.worker()
    rig.finish()
    counts = [
        worker.metric(f"{name}_total", condition="self-harm") for name in ("alerts", "follow_ups", "held_follow_ups")
    ]
    assert counts == [2, 1, 2] and worker.events("held")
    shown = rig.command("subject", "show", "ann")
    assert "Held back by the hourly limit: 2 for self-harm, the last on 2020-01-01 00:15" in shown
    assert "Follow-up: self-harm on 2020-01-01 00:05" in shown


def test_the_words_of_a_deleted_writing_are_not_shown_and_its_notice_is_not_counted(alerted):
    alerted.send([json.dumps({"subject": who, "id": "day-2", "deleted": True}).encode() for who in (NAME, "early")])
    alerted.finish()
    shown = alerted.command("subject", "show", NAME, "--text")
    assert "4 seen" in shown and "thunder" not in shown and "deleted" in shown
    alerted.send([writing("early", WORDS, 2)])
    alerted.finish()
    assert "thunder" not in alerted.command("subject", "show", "early", "--text") and alerted.status().skipped == {}

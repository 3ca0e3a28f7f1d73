"""What a case shows of a person's writings, and what it must not."""

from dataclasses import replace

import pytest
from django.apps import apps
from django.core import serializers
from hypothesis import given, settings
from hypothesis import strategies as st
from kafka import TopicPartition
from msgspec.structs import replace as changed

from moodstream.console.database.models import AuditEntry, Event, Place, Position
from moodstream.console.feeds.upkeep import tidy
from moodstream.console.review import writings
from moodstream.console.running import Running
from moodstream.console.web.filters import link_host, passage
from moodstream.services.server import free_ports
from streams.kafka import clients
from streams.kafka.connection import Kafka
from tests.commands import eventually
from tests.moodstream.console.rig import act, case_of, on_sqlite, parsed, said

CRISIS = "Work was fine. 😀 I do not want to be here any more. Anyway, good night."
SPAN = (17, 51)


def page(person, subject="sam", **query):
    return person.get(f"/cases/{case_of(subject).pk}", query)


def test_a_case_leads_with_the_marked_passage_then_before_and_since_then_the_moods(rig):
    rig.start()
    for number in range(6):
        rig.write("sam", f"before {number}")
        rig.write("kim", f"a bystander {number}")
    flagged = rig.write("sam", CRISIS, title="Tuesday", url="https://forum.example.org/p/7")
    for number in range(9):
        rig.write("sam", f"since {number}", partition=number % 2)
    rig.alert("sam", changed(flagged, span=SPAN))
    rig.settle()
    shown = page(ann := rig.person("ann"))
    assert said(shown, "h2")[:3] == ["What raised the alert", "Before and since", "Mood over time"]
    assert said(shown, ".lead .words") == ["Tuesday", CRISIS]
    assert said(shown, "mark") == ["I do not want to be here any more."]
    assert parsed(shown).cssselect(".lead a")[0].get("href") == "https://forum.example.org/p/7"
    around = [f"before {number}" for number in (2, 3, 4, 5)] + [f"since {number}" for number in (0, 1, 5, 6, 7, 8)]
    assert said(shown, ".thread .words") == around
    assert said(shown, ".more") == ["2 earlier", "3 more in between"]
    assert len(said(page(ann, writings=16), ".thread .words")) == 15
    assert parsed(shown).cssselect(".line .raised")

    tables = serializers.serialize("json", [row for model in apps.get_models() for row in model.objects.all()])
    assert "sam" in tables
    assert not any(words in tables for words in ("want to be here", "Tuesday", "forum.example", "before 1", "kim"))


@on_sqlite
def test_a_long_case_folds_away_no_urgent_writing_no_condition_and_not_the_newest_alert(rig):
    rig.start().alert("sam", rig.write("sam", "a diet"), condition="anorexia")
    for number in range(5):
        rig.alert("sam", rig.write("sam", f"routine {number}"), acuity=0.3)
    for number in range(3):
        rig.alert("sam", rig.write("sam", f"urgent {number}"), acuity=0.9, urgency="urgent")
    rig.settle()
    shown = page(rig.person("ann"))
    assert said(shown, ".card.writing .words") == ["urgent 2", "urgent 1", "urgent 0", "a diet"]
    assert said(shown, ".more")[0] == "5 more flagged"
    assert said(shown, ".card.writing .tag") == ["Urgent", "Self-harm"] * 3 + ["Anorexia"]
    rig.case("sam", "the newest, and the least acute")
    assert "the newest, and the least acute" in said(page(rig.person("bob")), ".card.writing .words")


def test_a_deleted_writing_is_shown_nowhere_even_if_sent_again(rig):
    rig.start()
    neighbour = rig.write("sam", "a secret neighbour", partition=0)
    flagged = rig.write("sam", "a secret disclosure", url="https://forum.example.org/a-secret", partition=0)
    rig.alert("sam", flagged)
    # Another producer may choose another partition.
    rig.delete("sam", neighbour.id, partition=1)
    rig.delete("sam", flagged.id, partition=1)
    rig.write("sam", "a secret disclosure", flagged.id, partition=0)
    rig.write("kim", "the same id, of another subject", kept := "shared-id")
    rig.delete("kim", kept)
    rig.write("sam", "still here", kept)
    rig.settle()
    boss = rig.person("boss", "administrator")
    shown, exported = page(boss), boss.post("/subjects", {"subject": "sam", "action": "export"})
    assert said(shown, ".gone") == ["This was deleted on the platform, so it is not shown."] * 2
    for response in (shown, exported):
        assert b"secret" not in response.content and b"still here" in response.content


@on_sqlite
def test_a_deletion_counts_before_the_index_has_read_it(rig, monkeypatch):
    rig.start().alert("sam", flagged := rig.write("sam", "a secret disclosure"))
    rig.settle()
    rig.stop()
    rig.write("sam", "not indexed yet")
    rig.delete("sam", flagged.id)
    shown = page(ann := rig.person("ann"))
    assert b"secret" not in shown.content and said(shown, ".thread .words") == ["not indexed yet"]

    monkeypatch.setattr(writings, "MOST_UNINDEXED", 1)
    assert "cannot yet tell whether these writings have been deleted" in said(page(ann))[0]


@on_sqlite
def test_an_edit_is_shown_beside_the_words_that_raised_the_alert(rig):
    rig.start()
    neighbour, flagged = rig.write("sam", "frist"), rig.write("sam", CRISIS)
    rig.alert("sam", changed(flagged, span=SPAN))
    rig.write("sam", "first", neighbour.id)
    rig.write("sam", "Never mind.", flagged.id)
    rig.settle()
    shown = page(rig.person("ann"))
    assert said(shown, ".lead .words") == [CRISIS, "Never mind."] and len(said(shown, "mark")) == 1
    assert said(shown, ".thread .words") == ["first"]


def test_it_says_when_retention_has_removed_the_text(rig):
    rig.start().alert("sam", rig.write("sam", CRISIS, partition=0))
    rig.write("sam", "later words", partition=0)
    rig.settle()
    with clients.admin(rig.kafka) as admin:
        admin.delete_records({TopicPartition(rig.kafka.topic("writings"), 0): 1})
    shown = page(rig.person("ann"))
    assert "older than the stream's retention" in said(shown, ".lead")[0]
    assert said(shown, ".thread .words") == ["later words"]
    tidy(rig.config)
    assert list(Place.objects.values_list("offset", flat=True)) == [1]


@pytest.mark.slow
@on_sqlite
def test_a_topic_that_was_created_again_shows_nobody_elses_words(rig):
    rig.start().alert("sam", rig.write("sam", CRISIS, partition=0))
    rig.settle()
    old = Position.objects.filter(kind="writings").first().identity
    with clients.admin(rig.kafka) as admin:
        admin.delete_topics([rig.kafka.topic("writings")])
    eventually(lambda: Position.objects.filter(kind="writings").exclude(identity=old).exists())
    rig.reconnect()
    rig.write("kim", "the words of another", partition=0)
    rig.settle()
    shown = page(rig.person("ann"))
    assert b"of another" not in shown.content and "no longer held" in said(shown, ".lead")[0]


@on_sqlite
def test_covered_text_is_not_sent_until_asked_for_and_the_log_tells_the_two_apart(rig):
    rig.start().case("sam", CRISIS)
    ann = rig.person("ann")
    ann.post("/settings", {"cover_text": "on"})
    assert b"want to be here" not in page(ann).content
    assert b"want to be here" in page(ann, text="shown").content
    assert list(AuditEntry.objects.order_by("pk").values_list("action", flat=True)) == ["signed_in", "opened", "read"]


@on_sqlite
def test_a_note_may_not_copy_a_writing(rig):
    case, ann = rig.start().case("sam", CRISIS), rig.person("ann")
    refused = act(ann, case, "unsure", note='They wrote "I DO not want to be here any more", twice')
    assert "copies from their writings" in said(refused)[0] and not Event.objects.exists()
    act(ann, case, "note", note="Says they do not want to go on")
    assert Event.objects.count() == 1
    unspaced = rig.case("kim", "我真的不想再待在这里了，对不起。")
    assert "copies from their writings" in said(act(ann, unspaced, "note", note="他说不想再待在这里了"))[0]


@on_sqlite
def test_without_kafka_or_redis_a_case_still_opens_and_can_be_decided(rig, monkeypatch):
    case = rig.start().case("sam")
    monkeypatch.setattr(clients, "CONNECT_SECONDS", 1)
    nowhere = f"127.0.0.1:{free_ports(1)[0]}"
    rig.console = Running.of(replace(rig.config, kafka=Kafka(nowhere), redis_url=f"redis://{nowhere}"))
    text = said(page(ann := rig.person("ann")))[0]
    assert "Kafka is not answering" in text and "The full series is not available" in text
    act(ann, case, "unsure")
    assert not case_of("sam").is_open


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text("ab 😀", max_size=30), st.integers(1, 120), st.tuples(st.integers(-5, 4000), st.integers(-5, 4000)))
def test_any_span_leaves_the_text_whole_and_the_mark_in_view(piece, times, span):
    found = passage(text := piece * times, span)
    assert found.before + found.marked + found.after == text
    assert found.marked == (text[span[0] : span[1]] if 0 <= span[0] < span[1] else "")
    assert found.before.endswith(found.lead.removeprefix("… ")) and found.after.startswith(found.trail.rstrip(" …"))


def test_only_a_web_address_becomes_a_link_and_its_real_host_is_named():
    assert link_host("HTTPS://forum.example.org@other.example/p/1") == "other.example"
    for url in ("javascript:alert(1)", "data:text/html,x", "//host/x", " https://a", "https://[", "https://a\\@b", ""):
        assert link_host(url) == ""

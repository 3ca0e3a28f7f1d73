"""A manager's figures, and exporting and erasing a subject."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from datetime import timedelta

import pytest
from django.apps import apps
from django.db import connection, transaction
from django.utils import timezone
from prometheus_client import CollectorRegistry

from moodstream.console.admin import budgets, figures
from moodstream.console.admin.metrics import Figures
from moodstream.console.database.models import AuditEntry, Case, DailyCount, Event, FiledAlert, Place, Position
from moodstream.console.feeds import erasures
from moodstream.console.feeds.upkeep import tidy
from moodstream.console.review import work
from streams.kafka.erasures import announce_erasure
from tests.commands import eventually, run
from tests.moodstream.console.rig import account, act, case_of, on_sqlite, said, slow_on_postgresql


def everything():
    return str([list(model.objects.values()) for model in apps.get_models()])


def test_a_case_waits_unless_a_colleague_has_opened_it_and_still_holds_it(config):
    now, ann = timezone.now(), account("ann")
    soon, past = now + timedelta(minutes=1), now - timedelta(minutes=1)
    for hours, (until, handed) in enumerate([(None, False), (past, False), (soon, True), (soon, False)]):
        claim = {"holder": until and ann, "held_until": until, "handed": handed}
        Case.objects.create(digest=str(hours), waiting_since=now - timedelta(hours=hours), **claim)
    assert figures.backlog() == [
        figures.Backlog("urgent", 0, 0, None),
        figures.Backlog("routine", 4, 3, now - timedelta(hours=2)),
    ]


def test_the_figures_are_the_same_on_the_page_and_for_prometheus(rig):
    rig.start()
    for number in range(6):
        rig.alert(f"s{number}", condition="depression", model="mine@2" if number == 5 else "builtin@1")
    rig.alert("urgent", urgency="urgent")
    rig.settle()
    boss, ago = rig.person("boss", "administrator"), timezone.now() - timedelta(minutes=20)
    for number in range(5):
        FiledAlert.objects.filter(case__subject=f"s{number}").update(raised=ago - timedelta(minutes=10 * number))
        boss.get(f"/cases/{case_of(f's{number}').pk}")
    Case.objects.filter(urgent=True).update(urgent_since=ago)
    for number, (action, kinds) in enumerate(
        [("concern", "depression"), ("concern", "anorexia"), ("no_concern", []), ("no_concern", []), ("unsure", [])]
    ):
        act(boss, case_of(f"s{number}"), action, kinds=kinds)

    page = boss.get("/figures")
    assert said(page, ".big") == ["1", "20 min", "1", "under a minute"]
    assert said(page, "tbody tr")[1:4] == [
        "Routine40 min1 h 51",
        "Depressionbuiltin@1 25% of 4 511 21",
        "Depressionmine@2 – 100 00",
    ]
    (registry := CollectorRegistry()).register(Figures(rig.console.config, [rig.console.alerts]))

    def metric(name, **labels):
        return registry.get_sample_value(f"moodstream_console_{name}", labels)

    assert metric("open_cases", urgency="urgent") == metric("reading", topic="alerts") == 1
    assert metric("longest_wait_seconds", urgency="urgent") == pytest.approx(1200, abs=60)
    assert metric("first_look_seconds", urgency="routine", percentile="50") == pytest.approx(2400, abs=60)
    assert metric("confirmed_ratio", condition="depression", model="builtin@1") == 0.25
    assert metric("alerts_a_day", budget="present") == 7

    # Handing a case to someone who is away must not quiet the rule.
    work.hand_over(case_of("urgent").pk, boss.account, account("away"))
    assert metric("longest_wait_seconds", urgency="urgent") > 1000
    boss.post(f"/cases/{case_of('urgent').pk}", {"action": "take_over"})
    assert metric("longest_wait_seconds", urgency="urgent") == 0


@on_sqlite
def test_another_budget_scales_the_false_alerts_and_keeps_the_others(rig):
    rig.start().case("sam", model="elsewhere@1")
    now = timezone.now()
    FiledAlert.objects.update(raised=now - timedelta(days=30))
    DailyCount.objects.all().delete()
    for days in range(8):
        hours_today = (now.hour + now.minute / 60) / 24
        DailyCount.objects.create(day=(now - timedelta(days)).date(), writings=10_000 * (1 if days else hours_today))
    week = [figures.Confirmed("self-harm", "elsewhere@1", 140, 25, 0, 75, 0)]
    assert budgets.outlook(rig.config, 7, week).estimates == {}

    outlook = budgets.outlook(replace(rig.config, budget=1.0), 7, week)
    assert (outlook.alerts_a_day, outlook.budget) == (20, 1) and outlook.writings_a_day == pytest.approx(10_000, 0.01)
    assert [outlook.estimates[budget] for budget in (0.2, 1, 2)] == pytest.approx([8, 20, 35])
    # With too few verdicts, the 10 a day that the budget allows are taken to be the false ones.
    few = budgets.outlook(replace(rig.config, budget=1.0), 7, [replace(week[0], confirmed=1, no_concern=1)])
    assert [few.estimates[budget] for budget in (0.5, 2)] == pytest.approx([15, 30], 0.01)


def test_an_export_has_all_that_is_held_and_erasure_leaves_none_of_it(rig):
    case, boss = rig.start().case("sam-the-subject", "Words of their own"), rig.person("boss", "administrator")
    rig.case("kim")
    boss.get(f"/cases/{case.pk}")
    act(boss, case, "concern", kinds="self-harm", note="A note about them")
    document = json.loads(boss.post("/subjects", {"case": case.pk, "action": "export"}).content)
    assert [writing["text"] for writing in document["writings"]] == ["Words of their own"]
    assert document["case"]["alerts"][0]["condition"] == document["case"]["verdicts"][0]["kinds"][0] == "self-harm"
    assert document["case"]["events"][0]["note"] == "A note about them"
    assert [entry["action"] for entry in document["audit"]] == ["read", "decided", "exported"]
    assert "Nothing is held" in said(boss.post("/subjects", {"subject": "nobody", "action": "export"}))[0]

    assert "cannot be undone" in said(boss.post("/subjects", {"case": case.pk, "action": "erase"}))[0]
    assert Case.objects.count() == 2
    assert boss.post("/subjects", {"case": case.pk, "action": "erase_for_good"}).status_code == 302
    assert "sam-the-subject" not in everything() and "about them" not in everything() and Place.objects.count() == 1
    assert list(AuditEntry.objects.filter(digest=case.digest).values_list("actor", "action")) == [("boss", "erased")]
    assert "since erased" in said(boss.get("/audit", {"action": "read"}), "tbody tr")[0]
    assert "Nothing is held" in said(boss.post("/subjects", {"subject": "sam-the-subject", "action": "export"}))[0]
    for file in rig.config.folder.glob("*.sqlite3*"):
        assert b"sam-the-subject" not in file.read_bytes()


def test_an_erased_subject_stays_erased_when_the_topics_are_read_again_and_can_start_afresh(rig):
    rig.start()
    old = rig.write("sam", "Words from before")
    rig.alert("sam", old, id="first")
    rig.settle()
    announce_erasure(rig.kafka, "sam")
    eventually(lambda: not Case.objects.exists())
    rig.alert("sam", old, id="resent-by-a-worker")
    rig.stop()
    Position.objects.update(offset=0)
    rig.start().settle()
    assert not Case.objects.exists() and not Place.objects.exists()

    page = rig.person("ann").get(f"/cases/{rig.case('sam', 'Words from after', id='first').pk}")
    assert said(page, ".writing .words") == ["Words from after"]


@pytest.mark.parametrize("engine", ["postgresql"])
def test_an_erasure_takes_with_it_a_note_that_is_being_saved(rig):
    case, ann = rig.start().case("sam"), account("ann")
    rig.stop()
    erasure = announce_erasure(rig.kafka, "sam")

    def erase():
        with closing(connection):
            return erasures.erase(erasure, "boss")

    def is_waiting():
        with connection.cursor() as cursor:
            return cursor.execute(
                "SELECT 1 FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY(pg_blocking_pids(pid))"
            ).fetchone()

    with ThreadPoolExecutor() as pool, transaction.atomic():
        work.add_note(case.pk, ann, "A note about them")
        erasing = pool.submit(erase)
        eventually(is_waiting)
    assert erasing.result() and not Case.objects.exists() and not Event.objects.exists()


@slow_on_postgresql
def test_subject_forget_reaches_the_database_of_a_console_that_is_stopped(rig, console_env):
    rig.start().case("sam")
    rig.stop()
    assert "Erased sam" in run(console_env, "subject", "forget", "sam").stdout
    assert not Case.objects.exists() and "command line" in AuditEntry.objects.get(action="erased").actor


def test_closed_cases_are_kept_unless_a_limit_is_set_and_open_ones_always(rig):
    old, ann = rig.start().case("old"), rig.person("ann")
    rig.case("open")
    act(ann, old, "no_concern", note="Fine")
    Case.objects.filter(pk=old.pk).update(closed=timezone.now() - timedelta(days=91))
    tidy(rig.config)
    assert Case.objects.count() == 2
    tidy(replace(rig.config, keep_days=90))
    assert Case.objects.get().subject == "open" and not Event.objects.exists()

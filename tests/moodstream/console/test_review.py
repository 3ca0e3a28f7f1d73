"""The queue, claims and verdicts, through the pages."""

import random
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from threading import Barrier

from django.db import connection
from django.utils import timezone

from moodstream.console.database.models import Case, FiledAlert, Verdict
from moodstream.console.review import cases, work
from moodstream.console.web.pages import page_of
from tests.moodstream.console.rig import account, act, case_of, on_sqlite, said


def queue(person, show="open"):
    return said(person.get("/", {"show": show}), ".row .subject")


def test_the_queue_puts_urgent_first_then_acuity_then_the_longest_wait(rig):
    rig.start()
    for subject, acuity, urgency in [
        ("calm-old", 0.0, "routine"),
        ("acute-old", 0.41, "routine"),
        ("acute-new", 0.44, "routine"),
        ("calm-new", 0.0, "routine"),
        ("urgent", 0.3, "urgent"),
        ("very-urgent", 0.9, "urgent"),
    ]:
        rig.alert(subject, acuity=acuity, urgency=urgency)
    rig.settle()
    ann = rig.person("ann")
    assert queue(ann) == ["very-urgent", "urgent", "acute-old", "acute-new", "calm-old", "calm-new"]

    rig.alert("calm-new", acuity=1.0, urgency="urgent", follows="alert4")
    rig.alert("calm-new", condition="depression")
    rig.settle()
    assert queue(ann)[0] == "calm-new" and Case.objects.count() == 6
    assert said(ann.get("/"), ".row .what")[0] == "Depression, Self-harm · 3 alerts"
    assert said(ann.get("/", {"subject": "ACUTE"}), ".row .subject") == ["acute-new", "acute-old"]
    assert ann.get("/alerts/alert4").url == f"/cases/{case_of('calm-new').pk}"
    assert ann.get("/alerts/unknown").status_code == 404


def test_a_new_alert_reopens_a_closed_case_with_its_history_and_a_repeat_does_not(rig):
    case, ann = rig.start().case("sam", id="first", urgency="urgent", acuity=0.9), rig.person("ann")
    act(ann, case, "no_concern", note="A song lyric")
    rig.alert("sam", id="first")
    rig.settle()
    assert queue(ann) == [] and queue(ann, "closed") == ["sam"]

    rig.case("sam", condition="depression")
    assert said(ann.get("/"), ".row .who") == ["sam Reopened"]
    history = " | ".join(said(ann.get(f"/cases/{case.pk}"), ".history li"))
    for part in (
        "routine alert for depression",
        "ann decided: no concern",
        "A song lyric",
        "urgent alert for self-harm",
    ):
        assert part in history


def test_a_second_reviewer_is_told_and_cannot_decide_until_they_take_over(rig):
    case, ann, bob = rig.start().case("sam"), rig.person("ann"), rig.person("bob")
    rig.case("kim")
    ann.get(f"/cases/{case.pk}")
    assert said(bob.get("/"), ".row .with") == ["With ann", ""]
    assert "ann is working on this case" in said(bob.get(f"/cases/{case.pk}"))[0]
    refused = act(bob, case, "no_concern", note="my draft")
    assert refused.status_code == 409 and said(refused, "textarea") == ["my draft"]
    assert bob.post("/next").url == f"/cases/{case_of('kim').pk}"

    act(bob, case, "take_over")
    assert ann.post(f"/cases/{case.pk}/presence", {"working": 1}).json()["holder"] == "bob"
    assert "bob has this case now" in said(act(ann, case, "concern", kinds="self-harm"))[0]
    assert not Verdict.objects.exists()


def test_reviewers_who_ask_at_the_same_moment_get_different_cases_and_one_verdict_stands(rig):
    rig.start()
    for number in range(4):
        rig.alert(f"s{number}")
    rig.settle()
    people, together = [account(f"r{number}") for number in range(6)], Barrier(6)

    def at_once(step):
        def run(person):
            together.wait()
            try:
                return step(person)
            except work.Refused:
                return None
            finally:
                connection.close()

        with ThreadPoolExecutor(6) as pool:
            return [result for result in pool.map(run, people) if result]

    taken = at_once(work.claim_next)
    assert len(taken) == len({case.pk for case in taken}) == 4
    Case.objects.update(held_until=None)
    assert len(at_once(lambda person: work.decide(taken[0].pk, person, "unsure", [], seen=10**6))) == 1


def test_an_abandoned_claim_comes_back_and_a_renewed_one_does_not(rig):
    case, ann, bob = rig.start().case("sam"), rig.person("ann"), rig.person("bob")
    ann.get(f"/cases/{case.pk}")
    Case.objects.update(held_until=timezone.now() + timedelta(seconds=5))
    ann.post(f"/cases/{case.pk}/presence", {"working": 1})
    assert case_of("sam").held_until > timezone.now() + timedelta(minutes=2)
    assert bob.post("/next").url == "/"
    rig.case("kim", urgency="urgent")
    assert ann.post(f"/cases/{case.pk}/presence").json()["urgent_waiting"]
    ann.post("/next")
    assert not ann.post(f"/cases/{case.pk}/presence").json()["urgent_waiting"]
    act(ann, case_of("kim"), "unsure")

    Case.objects.update(held_until=timezone.now())
    assert ann.post(f"/cases/{case.pk}/presence").json()["holder"] == ""
    assert bob.post("/next").url == f"/cases/{case.pk}"


def test_a_case_is_handed_over_with_its_note_or_put_back(rig):
    case, ann, bob = rig.start().case("sam"), rig.person("ann"), rig.person("bob")
    assert act(ann, case, "hand_over").status_code == 409
    act(ann, case, "hand_over", colleague=bob.account.pk, note="You know this forum")
    assert queue(ann, "mine") == [] and said(bob.get("/", {"show": "mine"}), ".row .with") == ["Handed to you"]
    assert "You know this forum" in said(bob.get(f"/cases/{case.pk}"), "#decide")[0]
    act(bob, case, "put_back")
    assert said(ann.get("/"), ".row .with") == [""]


def test_no_alert_is_closed_unseen_and_a_concern_needs_its_kind(rig):
    case, ann = rig.start().case("sam"), rig.person("ann")
    seen = FiledAlert.objects.get().pk
    assert "at least one kind" in said(act(ann, case, "concern"))[0]
    assert act(ann, case, "concern", kinds="gout").status_code == 409
    rig.case("sam", "This is goodbye, and thank you all for trying.", urgency="urgent")
    page = said(act(ann, case, "no_concern", seen=seen))[0]
    assert "A new alert came while you were reading" in page and "This is goodbye" in page
    assert case_of("sam").is_open


def test_a_slip_is_undone_from_the_queue_and_the_case_regains_its_place(rig):
    case, ann, bob = rig.start().case("sam"), rig.person("ann"), rig.person("bob")
    rig.case("kim")
    act(ann, case, "concern", kinds=["depression", "other"])
    assert "You closed sam: concern (depression, something else)" in said(ann.get("/"))[0]
    assert FiledAlert.objects.get(case=case).result == "other_concern"
    slip = Verdict.objects.get().pk
    act(ann, case, "undo", verdict=slip)
    assert queue(ann) == ["sam", "kim"] and "You closed" not in said(ann.get("/"))[0]
    assert FiledAlert.objects.get(case=case).result == ""

    act(ann, case, "unsure")
    assert queue(bob, "unsure") == ["sam"]
    assert act(bob, case, "undo", verdict=slip).status_code == 409


def test_whatever_the_order_of_steps_a_case_is_open_exactly_while_an_alert_awaits_a_verdict(rig):
    rig.start().case("sam")
    rng, ann, number = random.Random(7), account("ann"), case_of("sam").pk
    for _ in range(40):
        step, standing = rng.choice(["alert", "decide", "decide", "undo"]), Verdict.objects.filter(undone=False)
        if step == "alert":
            rig.alert("sam", acuity=rng.random(), urgency=rng.choice(["urgent", "routine"]))
            rig.settle()
        elif step == "decide" and case_of("sam").is_open:
            work.decide(number, ann, "concern", ["self-harm"], seen=10**6)
        elif step == "undo" and standing:
            work.undo(number, ann, standing.latest("pk").pk)
        case, waiting = case_of("sam"), list(FiledAlert.objects.filter(verdict=None))
        assert case.is_open == bool(waiting)
        if waiting:
            assert (case.alert_count, case.urgent) == (len(waiting), any(row.urgent for row in waiting))
            assert case.waiting_since == min(row.raised for row in waiting)
            assert case.acuity_tenths == round(10 * max(row.acuity for row in waiting))


@on_sqlite
def test_a_forgotten_tab_does_not_take_a_case_that_was_put_back_or_reopened(rig):
    case, ann = rig.start().case("sam"), rig.person("ann")

    def holder():
        return ann.post(f"/cases/{case.pk}/presence", {"working": 1}).json()["holder"]

    act(ann, case, "put_back")
    assert holder() == ""
    act(ann, case, "no_concern")
    rig.case("sam")
    assert holder() == ""


def test_no_claim_or_handover_keeps_a_case_that_turns_urgent_for_long(rig):
    held, handed, ann, away = rig.start().case("sam"), rig.case("kim"), rig.person("ann"), account("away")
    ann.get(f"/cases/{held.pk}")
    act(ann, handed, "hand_over", colleague=away.pk)
    until = case_of("sam").held_until
    rig.case("kim")
    assert case_of("kim").held_until > timezone.now() + timedelta(minutes=30)

    assert rig.case("kim", urgency="urgent").held_until <= timezone.now() + timedelta(minutes=5)
    rig.case("sam", urgency="urgent")
    news = ann.post(f"/cases/{held.pk}/presence", {"working": 1}).json()
    assert news["newest_urgent"] == news["newest"] and case_of("sam").held_until == until
    ann.get(f"/cases/{held.pk}")
    until = case_of("sam").held_until
    ann.post(f"/cases/{held.pk}/presence", {"working": 1})
    assert case_of("sam").held_until > until


def test_pages_from_either_end_make_up_the_whole_queue_in_order(config):
    rng, now = random.Random(3), timezone.now()
    for number in range(24):
        pages = [page_of(cases.queue(), str(at), 5) for at in range(1, (number + 4) // 5 + 1)]
        assert [case for page in pages for case in page] == list(cases.queue())
        assert list(page_of(cases.queue(), "999", 5)) == (list(pages[-1]) if pages else [])
        Case.objects.create(digest=number, urgent=rng.random() < 0.3, acuity_tenths=rng.randrange(3), waiting_since=now)

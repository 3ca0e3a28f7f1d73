"""From verdicts to a trained bundle."""

import json
import shlex

from msgspec.structs import replace

from model_store.store import find_bundle
from model_store.weights import load_scorer
from moodstream.console.database.models import AuditEntry, Case, FiledAlert, Verdict
from moodstream.console.review import work
from streams.kafka.erasures import announce_erasure
from tests.bundles import MARKERS
from tests.labelled import command
from tests.moodstream.console.rig import account, case_of, on_sqlite
from tests.trainable import write_encoder


def decide(subject, outcome, *kinds):
    reviewer = Verdict.objects.first().reviewer if Verdict.objects.exists() else account("ann")
    return work.decide(case_of(subject).pk, reviewer, outcome, kinds, seen=10**9)


def test_labels_go_on_the_writings_that_were_judged_and_on_no_others(rig, console_env, tmp_path):
    rig.start().write("sam", "earlier")
    faint, strong = rig.write("sam", "faint"), rig.write("sam", "strong")
    rig.alert("sam", strong, faint)
    rig.alert("sam", rig.write("sam", "a diet"), condition="anorexia")
    rig.write("sam", "later")
    rig.alert("kim", rig.write("kim", "a joke"), rig.write("kim", "another"))
    rig.alert("lee", rig.write("lee", "low"))
    rig.alert("gone", deleted := rig.write("gone", "deleted"))
    rig.delete("gone", deleted.id)
    for subject in ("unsure", "undone", "waiting", "erased"):
        rig.case(subject, subject)
    assert "nothing to export" in command("verdicts", "export", tmp_path / "out", environ=console_env)[1]
    decide("sam", "concern", "self-harm"), decide("kim", "no_concern"), decide("lee", "concern", "depression", "other")
    decide("gone", "concern", "self-harm"), decide("unsure", "unsure")
    slip = decide("undone", "no_concern")
    work.undo(slip.case_id, slip.reviewer, slip.pk)
    decide("erased", "no_concern")
    rig.stop()
    announce_erasure(rig.kafka, "erased")

    out, error = command("verdicts", "export", tmp_path / "out", environ=console_env)
    assert error is None and "7 writings of 3 cases" in out and "`train` needs 4 of each" in out
    rows = [json.loads(line) for line in (tmp_path / "out" / "writings.jsonl").read_text().splitlines()]
    conditions = ("anorexia", "depression", "self-harm")
    assert {row["text"]: tuple(map(row.get, conditions)) for row in rows} == {
        "earlier": (None, None, None),
        "faint": (None, None, None),
        "strong": (None, None, 1),
        "a diet": (0, None, None),
        "a joke": (0, 0, 0),
        "another": (0, 0, 0),
        "low": (None, 1, 0),
    }
    sam, kim, lee = (f"case-{case_of(subject).pk}" for subject in ("sam", "kim", "lee"))
    assert {row["subject"] for row in rows} == {sam, kim, lee}
    assert (tmp_path / "out" / "self-harm.txt").read_text() == f"{sam} 1\n{kim} 0\n{lee} 0\n"
    assert (tmp_path / "out").stat().st_mode & 0o077 == 0
    assert AuditEntry.objects.filter(action="exported").count() == 3
    assert "exists" in command("verdicts", "export", tmp_path / "out", environ=console_env)[1]


@on_sqlite
def test_no_concern_about_a_follow_up_leaves_a_confirmed_writing_confirmed(rig, console_env, tmp_path):
    disclosure = rig.start().write("sam", "a disclosure")
    rig.alert("sam", disclosure)
    rig.settle()
    decide("sam", "concern", "self-harm")
    rig.alert("sam", rig.write("sam", "a film review"), disclosure)
    rig.alert("sam", replace(disclosure, mood=0.4), condition="depression")
    rig.settle()
    decide("sam", "no_concern")
    command("verdicts", "export", tmp_path / "out", environ=console_env)
    rows = map(json.loads, (tmp_path / "out" / "writings.jsonl").read_text().splitlines())
    assert {row["text"]: row["self-harm"] for row in rows} == {"a disclosure": 1, "a film review": 0}
    assert (tmp_path / "out" / "self-harm.txt").read_text().split()[1] == "1"


@on_sqlite
def test_train_learns_from_the_export_what_the_reviewers_told_apart(rig, console_env, tmp_path, monkeypatch):
    monkeypatch.setattr("model_store.validation.FOLDS", 1)
    real, false = MARKERS["self-harm"], MARKERS["anorexia"]
    rig.start()
    for number in range(16):
        for text in ("the tea", "a bus", "the bus"):
            rig.write(f"s{number}", text)
        rig.alert(f"s{number}", rig.write(f"s{number}", f"the {real if number % 2 else false}"))
    rig.settle()
    rig.stop()
    for number in range(16):
        decide(f"s{number}", *(("concern", "self-harm") if number % 2 else ("no_concern",)))
    assert not Case.objects.filter(outcome="").exists() and FiledAlert.objects.count() == 16

    out, _ = command("verdicts", "export", tmp_path / "out", environ=console_env)
    suggested = shlex.split(out.partition("Next: moodstream ")[2])
    # A tiny encoder stands in for the bundle that the suggestion starts from.
    at = suggested.index("--start-from")
    suggested[at : at + 2] = ["--encoder", write_encoder(tmp_path / "encoder")]
    quickly = ["--set=epochs=4", "--set=steps=15", "--set=rate=0.02", "--set=encoder_rate=0.02", "--device=cpu"]
    label, error = command(*suggested, *quickly, environ=console_env)
    assert error is None
    scorer = load_scorer(find_bundle(rig.config.home, label.strip()), "cpu")
    confirmed, rejected = (series.solo[0] for series in scorer.series([[f"the {real}"], [f"the {false}"]])[0])
    assert confirmed > 0.5 > rejected

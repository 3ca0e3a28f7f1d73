import json
import math
import random

import pytest
from sklearn.metrics import roc_auc_score

import moodstream
from model_store.scorer import Scorer
from tests.commands import run
from tests.labelled import LABELS, command, records, write_labelled


@pytest.fixture(scope="module")
def arguments(tmp_path_factory):
    return write_labelled(tmp_path_factory.mktemp("labelled"))


def evaluated(*arguments):
    out, error = command("evaluate", *arguments, "--json")
    assert error is None
    return json.loads(out)["depression"]


@pytest.fixture(scope="module")
def found(arguments):
    return evaluated(*arguments)


def test_measures_count_empty_writings_first_alerts_and_labelled_subjects_only(found):
    speed = 1 - math.tanh(0.0078 * 4 / 2) / 2
    erde_5 = (1 / (1 + math.exp(4)) + 0.5 + 1 + 0.5) / 6
    expected = {"precision": 2 / 3, "recall": 2 / 3, "latency": 3, "f_latency": speed * 2 / 3, "erde_5": erde_5}
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    assert (found["subjects"], found["labels_without_writings"], found["subjects_without_label"]) == (6, ["absent"], 1)
    assert found["intervals"]["f1"][0] < found["f1"] < found["intervals"]["f1"][1]
    assert [found["flag_everyone"][name] for name in ("precision", "recall", "latency", "auc")] == [0.5, 1, 1, 0.5]


def test_the_false_alert_rate_counts_an_escalation_and_stands_beside_the_budget(found, arguments):
    assert (found["false_alerts_per_1000"], found["budget"]) == (1000 * 2 / 50, 1)
    stricter = evaluated(*arguments, "--budget", "0.001")
    assert stricter["budget"] == 0.001
    assert stricter["threshold"] > found["threshold"]


def test_rankings_take_the_highest_probability_so_far_that_detect_gives(found, arguments, tmp_path):
    command("detect", arguments[0], *arguments[3:], "--scores", tmp_path / "scores")
    lines = [json.loads(line) for line in (tmp_path / "scores").read_text().splitlines()]
    lines = [line for line in lines if line["condition"] == "depression" and line["subject"] in LABELS]
    for after, figures in (("1", found["rankings"]["1"]), ("1000", found)):
        ascending = sorted(lines, key=lambda line: line["probability"])
        highest = {line["subject"]: line["probability"] for line in ascending if line["writings_seen"] <= int(after)}
        assert figures["auc"] == pytest.approx(roc_auc_score([LABELS[s] for s in highest], list(highest.values())))


@pytest.mark.parametrize("decider", ["sequential", "mlp", "forest", "bvi", "count-5"])
def test_each_compared_decider_scores_as_the_alerts_that_detect_prints(found, arguments, tmp_path, decider):
    (tmp_path / "alerts").write_text(command("detect", arguments[0], *arguments[3:], "--json", "--decider", decider)[0])
    from_file = evaluated(*arguments, "--alerts", tmp_path / "alerts")
    names = ("f1", "f_latency", "erde_5", "erde_50", "false_alerts_per_1000")
    assert [from_file[name] for name in names] == [found["deciders"][decider][name] for name in names]
    assert from_file["true_positives"] == 2
    assert from_file["auc"] is None


def test_all_deciders_and_conditions_share_one_encoding_of_labelled_writings(arguments, monkeypatch):
    sizes, encode = [], Scorer.encode
    monkeypatch.setattr(Scorer, "encode", lambda self, texts: sizes.append(len(texts)) or encode(self, texts))
    labels = {"depression": LABELS, "Self harm": {"early": 0, "late": 1}}
    found = moodstream.evaluate(arguments[0], labels, arguments[-1]).as_json()
    assert sum(sizes) == 80
    assert list(found["depression"]["deciders"]) == ["sequential", "mlp", "forest", "bvi", "count-5", "count-10"]
    assert (found["self-harm"]["subjects"], found["self-harm"]["recall"]) == (2, 0)


def test_subjects_interleaved_over_many_batches_give_the_same_figures(found, arguments, monkeypatch):
    monkeypatch.setattr("agents.detection.session._CPU_BATCH", 7)
    shuffled = random.Random(0).sample(records(), len(records()))
    by_time = sorted(shuffled, key=lambda record: record["time"])
    again = moodstream.evaluate(by_time, {"depression": LABELS}, arguments[-1]).as_json()["depression"]
    assert json.loads(json.dumps(again)) == found


def test_the_threshold_drops_in_the_last_rounds_only_when_their_number_is_given(found, arguments):
    assert found["deciders"]["count-5"]["latency"] == (5 + 9) / 2
    assert evaluated(*arguments, "--decider", "count-5", "--rounds", "10")["latency"] == (5 + 6) / 2


def test_the_table_names_every_measure_and_what_was_left_out(arguments, offline_env):
    done = run(offline_env, "evaluate", *arguments)
    rows = {line[:10].strip(): line[10:].split() for line in done.stdout.split("\n\n")[1].splitlines()}
    assert rows[""] == ["sequential", "95%", "interval", "mlp", "forest", "bvi", "count-5", "count-10", "everyone"]
    assert (rows["Precision"][0], rows["Precision"][-1]) == ("0.667", "0.500")
    assert {"F1", "ERDE5", "ERDE50", "Latency", "Speed", "F latency", "AUC", "P@10", "NDCG@100"} < set(rows)
    assert "40.00 false alerts per 1,000 control writings" in done.stdout
    assert "labelled but with no writings: 1 (absent)" in done.stdout
    assert "Read 7 subjects" in done.stderr


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (["--labels", "gambling={labels}"], "has no condition gambling: label one of self-harm, depression, anorexia"),
        (["--labels", "anorexia={others}"], "the labels for anorexia name no subject of the corpus: 'nobody'"),
        (["--report", "{labels}"], "must end in .html"),
        (["--report", "{labels}/no/page.html"], "there is no folder"),
        (["--text"], "add --report"),
        (["--alerts", "{labels}", "--rounds", "5"], "--rounds needs a model"),
        (["--alerts", "{labels}"], "needs a header that names its columns"),
        (["--decider", "oracle"], "unknown decider 'oracle'"),
    ],
)
def test_a_mistaken_command_gets_one_line_that_names_the_cause(arguments, tmp_path, more, message):
    (tmp_path / "others").write_text("nobody 1\n")
    names = {"labels": arguments[0].with_name("labels.txt"), "others": tmp_path / "others"}
    out, error = command("evaluate", *arguments, *(part.format(**names) for part in more))
    assert (out, "\n" in error) == ("", False)
    assert message in error


def test_urgency_is_counted_by_subject_where_the_alerts_tell_it(found, arguments, tmp_path):
    assert found["urgency"] is None
    control = next(subject for subject, label in LABELS.items() if not label)
    rows = ["early,1,routine,0.1", "early,2,urgent,0.9", "early,3,urgent,0.8", "late,5,routine,0.2"]
    rows += [f"{control},1,Urgent,0.6", "stranger,1,urgent,1"]
    (tmp_path / "alerts.csv").write_text("\n".join(["subject,k,urgency,acuity", *rows]))
    from_file = [*arguments, "--alerts", tmp_path / "alerts.csv"]
    assert evaluated(*from_file)["urgency"] == {"urgent_at_risk": 1, "urgent_controls": 1, "acuity_auc": 0.5}
    assert "Urgent: 1 at risk, 1 controls." in command("evaluate", *from_file, "--report", tmp_path / "page.html")[0]
    assert "AUC of acuity 0.500" in (tmp_path / "page.html").read_text()

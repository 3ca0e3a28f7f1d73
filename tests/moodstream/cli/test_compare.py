"""Two bundles side by side: `evaluate` with several models, and `models compare`."""

import json
import time
from dataclasses import replace
from types import SimpleNamespace

import pytest

from model_store.bundle import open_bundle
from model_store.deciders import load_deciders
from model_store.measures import estimate
from streams.kafka import clients, control
from streams.kafka.offsets import describe_writings
from streams.kafka.topics import ensure_topics
from tests.bundles import keyword_bundle
from tests.labelled import SIGN, command, paper_deciders, write_labelled


@pytest.fixture(scope="module")
def arguments(tmp_path_factory):
    return write_labelled(tmp_path_factory.mktemp("labelled"))


@pytest.fixture(scope="module")
def strict(arguments):
    """It knows depression alone, and alerts only on the strongest word."""
    sequential = replace(load_deciders(open_bundle(arguments[-1]), "sequential")[0], threshold=0.99)
    deciders = {**paper_deciders(), "sequential": sequential}
    return keyword_bundle(arguments[-1].with_name("strict"), ("depression",), "strict", deciders=deciders).folder


def test_each_model_is_measured_as_it_is_alone_and_set_against_the_first(arguments, strict):
    both = json.loads(command("evaluate", *arguments, "--model", strict, "--json")[0])["depression"]
    first, second = both["models"]["keyword@1"], both["models"]["strict@1"]
    assert second == json.loads(command("evaluate", *arguments[:-1], strict, "--json")[0])["depression"]
    assert (both["against"], both["differences"]["strict@1"]["recall"]) == ("keyword@1", pytest.approx(-2 / 3))
    assert first["outcomes"]["late"] == {"label": 1, "writings": 10, "first_alert": 5, "outcome": "true_positive"}
    assert second["outcomes"]["late"]["outcome"] == "false_negative"


def test_the_table_and_the_page_show_differences_and_explain_their_marks(arguments, strict, tmp_path):
    out, error = command("evaluate", *arguments, "--model", strict, "--report", tmp_path / "a.html", "--text")
    assert error is None
    assert "late     at risk  alert at 5  no alert" in out
    page = (tmp_path / "a.html").read_text()
    assert "-0.667 (" in out and "-0.667 (" in page
    assert "marks the best decider in a column" in page and "Highlighting shows" in page


def test_paired_intervals_find_a_gain_that_separate_ones_hide():
    labels, before = [1] * 60 + [0] * 60, [1] * 30 + [0] * 90
    old, new = estimate(labels, before), estimate(labels, [1] * 37 + [0] * 83)
    assert new.intervals["recall"][0] < old.intervals["recall"][1]
    assert new.minus(old).intervals["recall"][0] > 0
    assert old.minus(old).intervals["recall"] == (0, 0)


def test_compare_gives_each_bundles_alerts_as_detect_does(arguments, strict):
    found = json.loads(command("models", "compare", arguments[-1], strict, arguments[0], "--json")[0])
    for name, folder in (("keyword@1", arguments[-1]), ("strict@1", strict)):
        detected = command("detect", arguments[0], "--model", folder, "--json")[0].splitlines()
        assert [alert["id"] for alert in found["alerts"][name]] == [json.loads(line)["id"] for line in detected]
    assert found["conditions"]["depression"]["keyword@1"]["only"] == ["early", "late", "unlabelled"]
    assert (
        "strict@1 does not screen for anorexia" in command("models", "compare", arguments[-1], strict, arguments[0])[0]
    )


def test_compare_reads_the_topics_last_day_without_erased_subjects(arguments, strict, kafka, monkeypatch):
    ensure_topics(kafka)
    sent = {}
    with clients.producer(kafka) as producer:
        for subject in ("old", "erased", "recent"):
            value = json.dumps({"subject": subject, "text": SIGN}).encode()
            sent[subject] = producer.send(kafka.topic("writings"), value, subject.encode()).get(30).timestamp / 1000
            time.sleep(0.01)
        producer.send(kafka.topic("writings"), b"{broken").get(30)
    with clients.admin(kafka) as admin:
        topic = describe_writings(admin, kafka)
    ends = tuple(offsets.end for offsets in topic.partitions.values())
    control.announce(kafka, control.Erasure(control.subject_digest("erased"), 0, topic.identity, ends))
    monkeypatch.setattr("streams.kafka.recent.time", SimpleNamespace(time=lambda: sent["erased"] + 24 * 3600))
    flags = ["--kafka", kafka.brokers, "--prefix", kafka.prefix, "--json"]
    found = json.loads(command("models", "compare", arguments[-1], strict, *flags)[0])
    assert (found["writings"], [alert["subject"] for alert in found["alerts"]["keyword@1"]]) == (1, ["recent"])
    assert "name a corpus" in command("models", "compare", arguments[-1], strict)[1]

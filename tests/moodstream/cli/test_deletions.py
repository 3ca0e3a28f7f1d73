"""A writing that its platform has deleted is scored, as a worker scores it, and its words are shown nowhere."""

import json

import pytest

import moodstream
from tests.bundles import MARKERS
from tests.labelled import command, write_labelled

WRITINGS = [
    {"subject": "early", "id": "1", "text": f"zebra {MARKERS['depression']}"},
    {"subject": "late", "id": "2", "text": f"walrus {MARKERS['depression']}"},
    {"subject": "quiet", "id": "3", "text": "tea"},
]
NOTICE = {"subject": "early", "id": "1", "deleted": True}


@pytest.fixture(scope="module")
def options(tmp_path_factory):
    return write_labelled(tmp_path_factory.mktemp("labelled"))[1:]


@pytest.mark.parametrize(
    "records",
    [
        [*WRITINGS, NOTICE],
        [NOTICE, *WRITINGS],
        [*WRITINGS, {"id": 1, "deleted": True}],
        [*WRITINGS, NOTICE | {"subject": "[deleted]"}],
    ],
)
def test_commands_keep_its_alert_and_show_none_of_its_words(records, options, tmp_path):
    corpus, page = tmp_path / "posts.jsonl", tmp_path / "page.html"
    corpus.write_text("".join(f"{json.dumps(record)}\n" for record in records))
    assert command("evaluate", corpus, *options, "--report", page, "--text")[1] is None
    assert "walrus" in page.read_text() and "zebra" not in page.read_text()
    alerts, _ = command("detect", corpus, *options[-2:], "--json")
    assert [json.loads(line)["subject"] for line in alerts.splitlines()] == ["early", "late"]
    assert "zebra" not in alerts


@pytest.mark.filterwarnings("ignore::moodstream.SkippedWarning")
def test_steps_and_frames_have_none_of_its_words(options):
    rows, model = [*WRITINGS, NOTICE], moodstream.load_model(options[-1])
    expected = ["", WRITINGS[1]["text"], "tea"]
    assert list(moodstream.to_frame(moodstream.read_corpus(rows))["text"]) == expected
    for writings in (rows, moodstream.read_corpus(rows)):
        model.reset()
        steps = list(model.steps(writings))
        assert [step.writing.text for step in steps] == expected
        assert steps[0].alerts


@pytest.mark.filterwarnings("ignore::moodstream.SkippedWarning")
def test_the_report_shows_the_version_that_raised_the_alert_and_not_a_later_edit(options, tmp_path):
    rows = [*WRITINGS, WRITINGS[0] | {"text": f"llama {MARKERS['depression']}"}]
    evaluation = moodstream.evaluate(rows, {"depression": {"early": 1, "quiet": 0}}, options[-1], text=True)
    moodstream.write_report(evaluation, tmp_path / "page.html")
    assert "zebra" in (tmp_path / "page.html").read_text()

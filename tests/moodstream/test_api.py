import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import moodstream
from tests.labelled import SIGN, command, records, write_labelled

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def arguments(tmp_path_factory):
    return write_labelled(tmp_path_factory.mktemp("labelled"))


def test_the_documented_examples_run_on_the_built_in_model(tmp_path, monkeypatch, capsys):
    shutil.copytree(ROOT / "moodstream/sample", tmp_path / "moodstream/sample")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MOODSTREAM_HOME", str(tmp_path / "home"))
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", (ROOT / "docs/python-api.md").read_text(), re.DOTALL)), names)
    assert names["figures"]["subjects"] > names["figures"]["true_positives"] > 0
    assert "sample-" in capsys.readouterr().out
    assert (tmp_path / "report.html").exists()


def test_importing_the_package_loads_nothing_and_its_names_load_neither_torch_nor_the_cli():
    script = """
import sys, moodstream
print({"numpy", "msgspec", "typer"} & set(sys.modules))
[getattr(moodstream, name) for name in moodstream.__all__]
print({"torch", "kafka", "typer", "moodstream.cli"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\nset()\n"


def test_feeding_one_at_a_time_raises_the_alerts_of_detect_and_repeats_raise_none(arguments):
    model = moodstream.load_model(arguments[-1])
    alerts = [alert for record in records() for alert in model.feed([record])]
    printed = command("detect", arguments[0], *arguments[3:], "--json")[0].splitlines()
    assert sorted(alert.id for alert in alerts) == sorted(json.loads(line)["id"] for line in printed)
    assert len(alerts) == 5
    assert model.feed(moodstream.read_corpus(arguments[0])) == []


def test_steps_give_each_writings_mood_and_count_writings_that_have_no_id(arguments):
    writings = [moodstream.Writing("a", text, id="") for text in ("tea", "tea", SIGN)]
    steps = list(moodstream.load_model(arguments[-1]).steps(writings))
    assert [(step.writings_seen, step.moods["depression"] > 0.5, len(step.alerts)) for step in steps] == [
        (1, False, 0),
        (2, False, 0),
        (3, True, 1),
    ]


def test_a_bad_writing_is_named_and_changes_nothing(arguments):
    model, good = moodstream.load_model(arguments[-1]), {"subject": "a", "text": SIGN, "id": "1"}
    with pytest.raises(moodstream.StreamError, match=r"index 1: .*`text`"):
        model.feed([good, {"subject": "a"}])
    with pytest.raises(moodstream.StreamError, match="a list of writings"):
        model.feed(good)
    assert [alert.writings_seen for alert in model.feed([good])] == [1]


def test_labels_that_are_not_0_or_1_are_refused(arguments):
    with pytest.raises(moodstream.CommandError, match="0 or 1"):
        moodstream.evaluate(records(), {"depression": {"early": "0"}}, arguments[-1])


def test_a_label_file_with_no_condition_is_refused_with_an_example(arguments):
    with pytest.raises(moodstream.CommandError, match="must name their condition"):
        moodstream.evaluate(records(), "labels.txt", arguments[-1])

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import moodstream
from tests.labelled import LABELS, SIGN, command, records, write_labelled

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def arguments(tmp_path_factory):
    return write_labelled(tmp_path_factory.mktemp("labelled"))


@pytest.fixture
def run_page(tmp_path, monkeypatch):
    def run(page):
        for folder in ("moodstream/sample", "docs/examples"):
            shutil.copytree(ROOT / folder, tmp_path / folder)
        monkeypatch.chdir(tmp_path)
        monkeypatch.setenv("MOODSTREAM_HOME", str(tmp_path / "home"))
        names = {}
        exec("\n".join(re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)), names)
        return names

    return run


def test_the_manual_takes_a_frame_to_a_promoted_model_that_kept_the_rest(run_page):
    names = run_page("research.md")
    current, candidate = names["current"], names["candidate"]
    assert moodstream.load_model().bundle.checksum == candidate.bundle.checksum != current.bundle.checksum
    assert candidate.conditions == current.conditions
    figures = candidate.bundle.manifest.data["adapted"]["self-harm"]
    before, after = (figures[when]["caught"] - figures[when]["false"] for when in ("before", "after"))
    assert after > before
    assert not names["comparison"].evaluations[1].results["self-harm"].notes

    posts = names["posts"]
    kept = ["anorexia_mood", "depression_mood"]
    assert candidate.score(posts)[kept].to_numpy() == pytest.approx(names["scores"][kept].to_numpy(), abs=0.02)
    renamed = posts.assign(user_id=posts["user_id"] + 1000 * (posts["message"].str.len() > 80))
    assert "was trained on 32 of these 48 subjects" in str(moodstream.evaluate(renamed, ["self-harm"], candidate))


def test_the_documented_examples_run_on_the_built_in_model(run_page, tmp_path, capsys):
    names = run_page("python-api.md")
    assert names["figures"]["subjects"] > names["figures"]["true_positives"] > 0
    assert "sample-" in capsys.readouterr().out
    assert (tmp_path / "report.html").exists()


def test_importing_the_package_loads_nothing_and_its_names_load_neither_torch_nor_the_cli():
    script = """
import sys, moodstream
print({"numpy", "msgspec", "typer"} & set(sys.modules))
[getattr(moodstream, name) for name in moodstream.__all__]
print({"torch", "kafka", "typer", "moodstream.cli", "pandas"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\nset()\n"


def test_feeding_one_at_a_time_raises_the_alerts_of_detect_and_repeats_raise_none(arguments):
    model = moodstream.load_model(arguments[-1])
    alerts = [alert for record in records() for alert in model.feed([record])]
    printed = command("detect", arguments[0], *arguments[3:], "--json")[0].splitlines()
    assert sorted(alert.id for alert in alerts) == sorted(json.loads(line)["id"] for line in printed)
    assert len(alerts) == 5
    for _ in range(2):
        with pytest.warns(moodstream.SkippedWarning, match="81 of 81 writings had been fed before"):
            assert model.feed(moodstream.read_corpus(arguments[0])) == []
    model.reset()
    assert sorted(one.id for one in model.feed(records()[::-1])) == sorted(alert.id for alert in alerts)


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
        moodstream.evaluate(records(), {"depression": {"early": 2}}, arguments[-1])


def test_a_label_file_with_no_condition_is_refused_with_an_example(arguments):
    with pytest.raises(moodstream.CommandError, match="must name their condition"):
        moodstream.evaluate(records(), "labels.txt", arguments[-1])


def as_frame(rows):
    frame = pd.DataFrame(rows).replace("", np.nan).rename(columns={"subject": "user_id", "time": "created_at"})
    return frame.assign(created_at=pd.to_datetime(frame["created_at"]).dt.tz_convert("Asia/Tokyo"))


def test_every_route_to_an_evaluation_gives_one_result(arguments):
    model, backwards = moodstream.load_model(arguments[-1]), records()[::-1]
    frame = as_frame(backwards)
    expected = moodstream.evaluate(arguments[0], {"depression": LABELS}, model).as_json()
    assert expected["depression"]["latency"] == 3
    routes = [
        iter(backwards),
        list(moodstream.read_corpus(arguments[0]))[::-1],
        frame.sample(frac=1, random_state=0).convert_dtypes().set_index("user_id"),
        frame.to_dict("records"),
    ]
    for route in routes:
        assert moodstream.evaluate(route, {"depression": pd.Series(LABELS)}, model).as_json() == expected


def test_a_frame_is_scored_row_for_row_and_alike_every_time(arguments):
    frame = pd.DataFrame(
        {
            "user": [7, 7, np.nan, 8],
            "time": pd.to_datetime(["2024-03-02", "2024-03-01", "2024-03-01", None]),
            "text": [SIGN, pd.NA, SIGN, "tea"],
        },
        index=list("abcd"),
    )
    model = moodstream.load_model(arguments[-1])
    with pytest.warns(moodstream.SkippedWarning, match="1 with no author"):
        scores, again, alerts = model.score(frame), model.score(frame), model.detect(frame)
    pd.testing.assert_frame_equal(scores, again)
    assert scores[["subject", "writings_seen", "depression_alert"]].T.to_dict("list") == {
        "a": [7, 2, True],
        "b": [7, 1, False],
        "d": [8, 1, False],
    }
    assert alerts[["subject", "time"]].to_numpy().tolist() == [[7, pd.Timestamp("2024-03-02", tz="UTC")]]
    assert list(model.detect(frame.loc[["d"]]).columns) == list(alerts.columns)

    known = frame.dropna(subset="user")
    outcomes = moodstream.outcomes(moodstream.evaluate(known, {"depression": {7: True, 8.0: 0}}, model))
    assert outcomes["outcome"].tolist() == ["true_positive", "true_negative"]
    with pytest.raises(moodstream.CommandError, match="indexed by row"):
        moodstream.evaluate(known, {"depression": known["user"] == 7}, model)


def test_without_pandas_only_a_frame_is_refused(arguments, monkeypatch):
    monkeypatch.delitem(sys.modules, "pandas")
    model = moodstream.load_model(arguments[-1])
    alerts = model.feed(records())
    assert alerts and "pandas" not in sys.modules
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(moodstream.CommandError, match="need pandas"):
        moodstream.to_frame(alerts)

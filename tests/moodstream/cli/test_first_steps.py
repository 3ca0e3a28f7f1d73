"""Commands in an order, or with a slip, that is usual on a first day."""

import tomllib
from pathlib import Path

from tests.commands import run
from tests.labelled import command


def corpus(folder):
    (file := folder / "posts.csv").write_text("user,text\nann,Repotted the basil\n")
    return file


def test_the_version_is_the_projects():
    project = tomllib.loads((Path(__file__).parents[3] / "pyproject.toml").read_text())["project"]
    assert command("--version") == (f"moodstream {project['version']}\n", None)


def test_status_after_a_replay_and_before_any_worker_shows_the_lag(env, tmp_path):
    run(env, "replay", corpus(tmp_path))
    shown = run(env, "status").stdout
    assert "writings: lag 1" in shown and "No worker is running." in shown


def test_a_subjects_page_does_not_overwrite_a_corpus(env, tmp_path):
    file = corpus(tmp_path)
    assert "must end in .html" in command("subject", "show", "ann", "--page", file, environ=env)[1]
    assert "basil" in file.read_text()


def test_a_file_that_cannot_be_written_is_named_in_plain_words(offline_env, tmp_path):
    scores = tmp_path / "missing" / "scores.jsonl"
    _, error = command("detect", corpus(tmp_path), "--scores", scores, environ=offline_env)
    assert error == f"moodstream: --scores {scores}: there is no folder {scores.parent}"

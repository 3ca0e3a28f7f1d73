"""`--scores`, `--report` and `--page` replace only a file of their own kind, whole and private."""

import json
import os
import signal
import subprocess
from threading import Thread

import pytest

from moodstream.errors import CommandError
from moodstream.views.pages import write_page
from tests.commands import MOODSTREAM, eventually, run
from tests.labelled import command, write_labelled

OLD_SCORES = '{"subject":"old","writings_seen":1,"condition":"depression","mood":0.1,"probability":0.1}\n'
WRITING = '{"subject": "ann", "text": "tea"}\n'


@pytest.fixture
def labelled(tmp_path):
    return write_labelled(tmp_path)


@pytest.fixture
def detect(labelled, offline_env):
    return lambda corpus, scores: command("detect", corpus, "--scores", scores, *labelled[-2:], environ=offline_env)[1]


def shared(path, content):
    path.write_text(content)
    path.chmod(0o644)
    return path


def is_private(path):
    return path.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("name", ["corpus.jsonl", "linked.jsonl", "hard.jsonl", "another.jsonl", "labels.txt"])
def test_scores_replace_neither_the_corpus_by_any_name_nor_a_file_of_another_kind(detect, tmp_path, name):
    corpus = tmp_path / "corpus.jsonl"
    (tmp_path / "linked.jsonl").symlink_to(corpus)
    (tmp_path / "hard.jsonl").hardlink_to(corpus)
    (tmp_path / "another.jsonl").write_text(WRITING)
    before = (tmp_path / name).read_bytes()
    assert "choose another" in detect(corpus, tmp_path / name)
    assert (tmp_path / name).read_bytes() == before


def test_old_scores_outlast_a_failed_run_and_a_good_one_replaces_them_privately_through_a_link(detect, tmp_path):
    scores, broken = shared(tmp_path / "scores.jsonl", OLD_SCORES), shared(tmp_path / "broken.jsonl", WRITING + "{")
    (link := tmp_path / "latest.jsonl").symlink_to(scores)
    files = set(tmp_path.iterdir())
    assert "line 2" in detect(broken, link)
    assert (scores.read_text(), set(tmp_path.iterdir())) == (OLD_SCORES, files)
    assert detect(tmp_path / "corpus.jsonl", link) is None
    assert link.is_symlink() and is_private(scores)
    assert {json.loads(line)["subject"] for line in scores.read_text().splitlines()} > {"early", "quiet"}


def test_scores_go_into_a_pipe_and_leave_it_a_pipe(detect, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    received = []
    (reader := Thread(target=lambda: received.append(pipe.read_text()), daemon=True)).start()
    assert detect(tmp_path / "corpus.jsonl", pipe) is None
    reader.join(30)
    assert pipe.is_fifo() and '"early"' in received[0]


def test_scores_do_not_empty_standard_input(labelled, offline_env, tmp_path):
    posts = shared(tmp_path / "posts.jsonl", WRITING)
    with posts.open() as stdin:
        arguments = [*MOODSTREAM, "detect", "-", "--scores", posts, *labelled[-2:]]
        done = subprocess.run(arguments, stdin=stdin, env=offline_env, capture_output=True, text=True)
    assert (done.returncode, posts.read_text()) == (1, WRITING)
    assert "standard input" in done.stderr


def test_a_live_run_keeps_the_old_scores_until_it_has_new_ones_and_keeps_those_at_ctrl_c(labelled, offline_env):
    scores = shared(labelled[0].with_name("scores.jsonl"), OLD_SCORES)
    arguments = [*MOODSTREAM, "detect", "-", "--scores", scores, *labelled[-2:]]
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(arguments, env=offline_env, text=True, **pipes) as process:
        print("{broken", file=process.stdin, flush=True)
        assert "skipped" in process.stderr.readline()
        assert scores.read_text() == OLD_SCORES
        for seen in (1, 2):
            print(WRITING, file=process.stdin, flush=True)
            eventually(lambda seen=seen: f'"ann","writings_seen":{seen}' in scores.read_text())
        process.send_signal(signal.SIGINT)
        process.wait()
    assert {(line["subject"], line["writings_seen"]) for line in map(json.loads, scores.read_text().splitlines())} == {
        ("ann", 1),
        ("ann", 2),
    }
    assert is_private(scores)


def test_a_report_replaces_an_earlier_one_privately_and_whole_but_no_other_page(labelled, offline_env, tmp_path):
    report = shared(tmp_path / "report.html", "<title>Our team's page</title>")
    assert "not a page that moodstream wrote" in command("evaluate", *labelled, "--report", report)[1]
    with pytest.raises(CommandError, match="not a page"):
        write_page(report, "subject.html")
    assert "Our team" in report.read_text()
    report.unlink()
    assert command("evaluate", *labelled, "--report", report, environ=offline_env)[1] is None
    shared(report, report.read_text() + "stale")
    assert command("evaluate", *labelled, "--report", report, environ=offline_env)[1] is None
    assert is_private(report) and "stale" not in report.read_text()


def test_a_subjects_page_replaces_no_other_page(offline_env, tmp_path):
    page = shared(tmp_path / "index.html", "<title>Our team's page</title>")
    assert "not a page" in run(offline_env, "subject", "show", "ann", "--page", page, check=False).stderr

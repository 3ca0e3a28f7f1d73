import json
import subprocess
import sys

import pytest

from tests.bundles import MARKERS, keyword_bundle


@pytest.fixture
def detect(tmp_path, offline_env):
    bundle = keyword_bundle(tmp_path / "bundle", ["depression"])

    def run(*arguments):
        command = [sys.executable, "-m", "moodstream", "detect", *arguments, "--model", bundle.folder]
        return subprocess.run(command, env=offline_env, capture_output=True, text=True)

    return run


@pytest.fixture
def corpus(tmp_path):
    rows = [("a", "tea"), ("b", "tea"), ("a", "[deleted]"), ("a", MARKERS["depression"])]
    (file := tmp_path / "corpus.csv").write_text("subject,text\n" + "".join(f"{who},{text}\n" for who, text in rows))
    return file


def test_alerts_go_to_standard_output_and_scores_to_a_private_file(detect, corpus, tmp_path):
    done = detect(corpus, "--json", "--scores", scores := tmp_path / "scores.jsonl")
    (alert,) = map(json.loads, done.stdout.splitlines())
    assert (alert["subject"], alert["condition"], alert["writings_seen"]) == ("a", "depression", 3)
    lines = [json.loads(line) for line in scores.read_text().splitlines()]
    assert [(line["subject"], line["writings_seen"]) for line in lines] == [("a", 1), ("a", 2), ("a", 3), ("b", 1)]
    assert list(lines[2]) == ["subject", "writings_seen", "condition", "mood", "probability"]
    assert lines[2]["probability"] == pytest.approx(alert["probability"], abs=0.001)
    assert scores.stat().st_mode & 0o077 == 0


def test_an_unreadable_file_gets_one_line_that_names_it(detect, tmp_path):
    done = detect(tmp_path / "absent.xml")
    assert done.returncode == 1
    (line,) = done.stderr.splitlines()
    assert "absent.xml" in line


def test_scores_never_overwrite_the_corpus(detect, corpus):
    before = corpus.read_bytes()
    assert detect(corpus, "--scores", corpus).returncode == 1
    assert corpus.read_bytes() == before

import json
import os
import re
import signal
import subprocess
from pathlib import Path

import httpx
import psutil
import pytest

from moodstream.cli.demo import SAMPLE
from streams.corpus.corpus import read_corpus
from streams.corpus.labels import read_labels
from tests.bundles import MARKERS, ORDINARY, WEAK, keyword_bundle
from tests.commands import MOODSTREAM, eventually, run


@pytest.fixture(scope="module")
def arguments(tmp_path_factory):
    """A corpus in which some subjects raise alerts for several conditions, and a bundle that finds them."""
    folder = tmp_path_factory.mktemp("demo")
    keyword_bundle(folder / "bundle")
    words = [*ORDINARY * 3, *WEAK.values(), " ".join(MARKERS.values())]
    rows = [
        f"s{subject},2025-01-{day:02}T12:00:00Z,{words[(subject * 7 + day * 3) % len(words)]}\n"
        for day in range(1, 13)
        for subject in range(20)
    ]
    # A writing and its two edits, which share an id.
    edits = [f"editor,2025-01-01T12:00:00Z,{text},7\n" for text in (words[0], words[-1], words[1])]
    (folder / "posts.csv").write_text("who,time,text,id\n" + "".join(rows + edits))
    return folder / "posts.csv", "--column", "subject=who", "--model", folder / "bundle", "--json"


@pytest.fixture(scope="module")
def detected(arguments):
    alerts = alerts_of(run(os.environ, "detect", *arguments))
    assert len(alerts) > 10
    return alerts


def alerts_of(done):
    # A batch's shape can move the last printed digit.
    return [
        json.loads(line, parse_float=lambda number: pytest.approx(float(number), abs=0.0015))
        for line in done.stdout.splitlines()
    ]


def left_behind(env):
    return list(Path(env["MOODSTREAM_HOME"]).glob("*"))


def test_the_demo_prints_the_alerts_of_detect_whatever_cluster_the_shell_names(offline_env, arguments, detected):
    elsewhere = {"MOODSTREAM_PREFIX": "real", "MOODSTREAM_KAFKA_TLS": "true", "MOODSTREAM_ALERTS_AFTER": "2030-01-01"}
    done = run(offline_env | elsewhere, "demo", *arguments)
    assert "Started Kafka" in done.stderr
    assert [json.loads(line) for line in done.stdout.splitlines()] == detected
    assert not left_behind(offline_env)


@pytest.mark.parametrize(
    ("ending", "last_started"), [(signal.SIGINT, "worker"), (signal.SIGTERM, "kafka")], ids=["ctrl-c", "sigterm"]
)
def test_an_interrupted_demo_leaves_no_process_and_no_data(offline_env, arguments, ending, last_started):
    command = [*MOODSTREAM, "demo", *arguments]
    with subprocess.Popen(command, env=offline_env, stderr=subprocess.PIPE, text=True, start_new_session=True) as demo:
        eventually(lambda: list(Path(offline_env["MOODSTREAM_HOME"]).glob(f"*/{last_started}/pid")))
        started = psutil.Process(demo.pid).children(recursive=True)
        os.killpg(demo.pid, ending)
        said = demo.stderr.read()
    assert demo.returncode == 128 + ending
    assert "Traceback" not in said
    assert started
    assert not [process for process in started if process.is_running()]
    assert not left_behind(offline_env)


def test_a_killed_demo_leaves_no_data(offline_env, arguments):
    with subprocess.Popen([*MOODSTREAM, "demo", *arguments], env=offline_env) as demo:
        eventually(lambda: list(Path(offline_env["MOODSTREAM_HOME"]).glob("*/kafka/pid")))
        demo.kill()
    eventually(lambda: not left_behind(offline_env), 20)


def test_without_kafka_the_demo_says_why_and_finishes_in_one_process(offline_env, arguments, detected, tmp_path):
    bare = {
        "PATH": str(tmp_path),
        "MOODSTREAM_CACHE": str(tmp_path / "cache"),
        "MOODSTREAM_CONDA_CHANNEL": (tmp_path / "empty").as_uri(),
    }
    done = run(offline_env | bare, "demo", *arguments)
    assert "cannot install java" in done.stderr
    assert "Finishing in one process" in done.stderr
    assert [json.loads(line) for line in done.stdout.splitlines()] == detected


def test_a_worker_that_cannot_start_ends_the_demo_with_its_reason(offline_env, arguments):
    failed = run(offline_env, "demo", *arguments, "--decider", "dice", check=False)
    assert failed.returncode == 1
    assert "The worker exited" in failed.stderr.splitlines()[-1]
    assert "dice" in failed.stderr.splitlines()[-1]
    assert not left_behind(offline_env)


def test_a_missing_corpus_is_named_before_anything_starts(offline_env, arguments, tmp_path):
    failed = run(offline_env, "demo", tmp_path / "nowhere.zip", *arguments[1:], check=False)
    assert (failed.returncode, failed.stderr.count("\n")) == (1, 1)
    assert "nowhere.zip" in failed.stderr


@pytest.mark.parametrize("condition", MARKERS)
def test_every_subject_of_the_sample_is_labelled_and_marked_as_model_written(condition):
    labels = read_labels(SAMPLE.parent / f"{condition}.txt")
    assert set(labels) == {writing.subject for writing in read_corpus(SAMPLE)}
    assert sum(labels.values()) == 2
    assert all("Model-written" in (SAMPLE / f"{subject}.xml").read_text() for subject in labels)


def test_with_the_console_it_prints_a_login_and_takes_writings_until_ctrl_c(offline_env, arguments, detected, tmp_path):
    command, printed = [*MOODSTREAM, "demo", "--console", *arguments], tmp_path / "printed"
    elsewhere = {"MOODSTREAM_CONSOLE_DATABASE": "not-for-the-demo"}
    with printed.open("w") as out, subprocess.Popen(command, env=offline_env | elsewhere, stdout=out) as demo:
        try:
            eventually(lambda: "Ctrl-C" in printed.read_text() or demo.poll() is not None, 240)
            found = re.search(r"at (http\S+).*Password: (\S+).*(Bearer \w+)", printed.read_text(), re.DOTALL)
            with httpx.Client(base_url=found[1], follow_redirects=True) as browser:
                browser.get("/")
                token = browser.cookies["moodstream-csrf"]
                browser.post("/sign-in", data={"username": "demo", "password": found[2], "csrfmiddlewaretoken": token})
                writing = {"subject": "newcomer", "text": f"so much {MARKERS['self-harm']}"}
                assert browser.post("/writings", json=writing, headers={"Authorization": found[3]}).status_code == 202
                link = eventually(lambda: re.search(r"/cases/\d+", browser.get("/?subject=newcomer").text))
                case = browser.get(link[0]).text
                assert "so much " in case and "It covers 1 writing" in case
                assert browser.get("/").text.count('class="row') == len({alert["subject"] for alert in detected}) + 1
        finally:
            demo.send_signal(signal.SIGINT)
    assert demo.returncode == 0
    assert not left_behind(offline_env)

import random
import subprocess
from datetime import UTC, datetime, timedelta
from unittest.mock import patch

import pytest
from typer.testing import CliRunner

from agents.detection.detector import Detector
from agents.detection.session import detect
from model_store.deciders.count import Count5
from model_store.scorer import Scorer
from moodstream.cli import app
from moodstream.erisk.journal import open_journal
from moodstream.errors import CommandError
from streams.records import Writing, writing_id
from tests.bundles import MARKERS, ORDINARY, WEAK, keyword_bundle
from tests.commands import MOODSTREAM
from tests.erisk_server import TOKEN, LabServer

DECIDERS = ("sequential", "count-5")
ROUNDS = 9


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    return keyword_bundle(tmp_path_factory.mktemp("bundle") / "keyword", deciders={"count-5": Count5(1.0, 1.0)})


@pytest.fixture(scope="module")
def histories():
    """Subjects that leave early, alert early, alert late, alert for another condition, and repeat a writing."""
    rng, start = random.Random(0), datetime(2020, 1, 1, tzinfo=UTC)
    plans = {
        "brief": (2, {1: MARKERS["depression"]}),
        "calm": (ROUNDS, {}),
        "early": (ROUNDS, {0: MARKERS["depression"]}),
        "slow": (ROUNDS, {2: WEAK["depression"], 4: WEAK["depression"], 5: WEAK["depression"]}),
        "other": (6, {2: MARKERS["anorexia"]}),
    }
    histories = {}
    for subject, (length, words) in plans.items():
        parts = [(words.get(n) or rng.choice(ORDINARY), start + timedelta(days=n)) for n in range(length)]
        histories[subject] = [Writing(subject, text, writing_id(subject, "", text, t, ""), "", t) for text, t in parts]
    histories["slow"][3] = histories["slow"][2]
    return histories


@pytest.fixture
def submit(bundle, tmp_path):
    def run(server, *extra, token=TOKEN, deciders=DECIDERS):
        return CliRunner().invoke(
            app, [*arguments(server, bundle, tmp_path, deciders), *extra], env={"MOODSTREAM_ERISK_TOKEN": token}
        )

    return run


def arguments(server, bundle, home, deciders=DECIDERS):
    options = f"--url {server.url} --condition depression --decider {','.join(deciders)} --patience 1.5"
    return ["erisk", "submit", *options.split(), "--model", str(bundle.folder), "--home", str(home)]


def assert_answers_are_detects(server, bundle, deciders=DECIDERS):
    assert sorted((number, run) for number, run, _ in server.received) == [
        (number, run) for number in range(ROUNDS) for run in range(len(deciders))
    ]
    for number, run, answers in server.received:
        writings = [writing for history in server.histories.values() for writing in history[: number + 1]]
        detector = Detector(bundle, deciders[run])
        ((batch, outcome),) = detect(detector, writings)
        scores = outcome.probabilities[:, detector.conditions.index("depression")]
        flagged = {alert.subject for alert in outcome.alerts if alert.condition == "depression"}
        assert {answer["nick"] for answer in answers if answer["decision"]} == flagged
        highest = {
            writing.subject: score for score, writing in sorted(zip(scores, batch, strict=True), key=lambda x: x[0])
        }
        assert {answer["nick"]: answer["score"] for answer in answers} == pytest.approx(highest, abs=1e-4)


def test_five_runs_get_detects_decisions_from_one_encoder_pass(submit, bundle, histories):
    deciders = (*DECIDERS, *DECIDERS, "sequential")
    with (
        LabServer(histories, runs=5) as server,
        patch.object(Scorer, "encode", autospec=True, side_effect=Scorer.encode) as encode,
    ):
        result = submit(server, deciders=deciders)
    assert result.exit_code == 0, result.exception
    assert encode.call_count == ROUNDS
    assert "run 0 (sequential): 3 of 5 subjects flagged" in result.stdout
    assert_answers_are_detects(server, bundle, deciders)


@pytest.mark.parametrize("otherwise", [404, 500, 200])
def test_a_lab_that_sends_threads_gets_the_decisions_on_its_subjects_own_words(submit, bundle, histories, otherwise):
    with LabServer(histories, runs=2, protocol="getdiscussions", otherwise=otherwise) as server:
        result = submit(server)
    assert result.exit_code == 0, result.exception
    assert_answers_are_detects(server, bundle)


def test_lost_and_delayed_replies_count_no_round_twice_and_show_no_token(submit, bundle, histories, tmp_path):
    faults = {
        (0, 1): "lose reply",
        (1, 0): "lose reply",
        (2, 1): "lose request",
        (3, 1): "count late",
        (4, 0): "busy",
        (5, 1): "count and fail",
        (6, None): "lose reply",
        (7, None): "busy",
    }
    with LabServer(histories, runs=2, faults=faults) as server:
        result = submit(server, "--timeout", "0.5")
    assert result.exit_code == 0, result.exception
    assert not server.faults
    assert_answers_are_detects(server, bundle)
    assert "s3cret" not in result.output
    (journal,) = (tmp_path / "erisk").iterdir()
    assert b"s3cret" not in journal.read_bytes()
    assert MARKERS["depression"].encode() not in journal.read_bytes()
    assert journal.stat().st_mode & 0o077 == 0


def test_a_client_killed_in_mid_round_resumes_with_no_round_counted_twice(
    submit, bundle, histories, tmp_path, offline_env
):
    with LabServer(histories, runs=2, faults={(2, 0): lambda: client.kill()}) as server:
        command = [*MOODSTREAM, *arguments(server, bundle, tmp_path)]
        client = subprocess.Popen(command, env=offline_env | {"MOODSTREAM_ERISK_TOKEN": TOKEN})
        assert client.wait() == -9
        assert server.round == 2
        assert "resume with the same options" in str(submit(server, deciders=DECIDERS[::-1]).exception)
        assert submit(server).exit_code == 0
    assert_answers_are_detects(server, bundle)


def test_a_wrong_token_is_one_line_that_does_not_show_it(submit, histories):
    with LabServer(histories, runs=2) as server:
        error = submit(server, token="wr0ng").exception
    assert isinstance(error, CommandError)
    assert "HTTP 403 to getwritings and HTTP 403 to getdiscussions" in str(error)
    assert "wr0ng" not in str(error)


def test_too_few_runs_are_named_and_can_be_mended(submit, histories):
    with LabServer(histories, runs=2) as server:
        assert "as many --decider" in str(submit(server, "--patience", "0", deciders=DECIDERS[:1]).exception)
        assert submit(server).exit_code == 0
    assert [(number, run) for number, run, _ in server.received if number > 0] == [
        (number, run) for number in range(1, ROUNDS) for run in range(2)
    ]


def test_a_lab_under_way_with_no_journal_is_refused(submit, histories):
    with LabServer(histories, runs=2) as server:
        server.round = 3
        assert "no journal" in str(submit(server).exception)
    assert not server.received


def test_a_second_client_on_one_journal_is_refused(tmp_path):
    path = tmp_path / "journal.sqlite"
    with open_journal(path), pytest.raises(CommandError, match="another `erisk submit`"), open_journal(path):
        pass

from datetime import UTC, datetime, timedelta

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents.detection.alerting import admit
from agents.detection.detector import Detector
from agents.detection.state import Quiet, State, pack, rearm, unpack
from agents.errors import WorkerError
from streams.records import Writing
from tests.bundles import MARKERS, STRONG, WEAK, WORDS, keyword_bundle

START = datetime(2024, 1, 1, tzinfo=UTC)
MARKER, STRONGER, WEAKER = MARKERS["self-harm"], STRONG["self-harm"], WEAK["self-harm"]


@pytest.fixture(scope="module")
def detector(tmp_path_factory):
    return Detector(keyword_bundle(tmp_path_factory.mktemp("model") / "bundle"))


def history(*texts, first=0):
    """A text, or a (day, text) pair. A plain text comes a day after the start for each writing before it."""
    dated = (text if isinstance(text, tuple) else (n, text) for n, text in enumerate(texts, first))
    return [Writing("a", text, f"w{n}", "", START + timedelta(day)) for n, (day, text) in enumerate(dated, first)]


def advance(detector, writings, states=None, **options):
    return detector.advance(states or {}, writings, detector.encode(writings), **options)


def alerted_at(detector, *texts):
    return [alert.writings_seen for alert in advance(detector, history(*texts)).alerts]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from(["", *WORDS[10:]])), max_size=60), st.integers(1, 9))
def test_any_batching_through_stored_states_gives_the_same_result(detector, stream, size):
    writings = [Writing(who, text, str(n), "", START + timedelta(n)) for n, (who, text) in enumerate(stream)]
    whole, states, alerts = advance(detector, writings), {}, []
    for start in range(0, len(writings), size):
        rows = slice(start, start + size)
        part = advance(detector, writings[rows], states)
        states |= {subject: unpack(pack(state)) for subject, state in part.states.items()}
        alerts += part.alerts
        assert part.seen.tolist() == whole.seen[rows].tolist()
        np.testing.assert_allclose(part.moods, whole.moods[rows], atol=1e-5)
        np.testing.assert_allclose(part.probabilities, whole.probabilities[rows], atol=1e-5)
    assert alerts == whole.alerts


def test_advancing_leaves_the_given_states_as_they_were(detector):
    states = advance(detector, history(WEAKER)).states
    before = pack(states["a"])
    assert advance(detector, history(MARKER, first=1), states).alerts
    assert pack(states["a"]) == before


def test_an_empty_writing_is_seen_but_moves_neither_window_nor_decider(detector):
    plain = advance(detector, history(WEAKER, WEAKER))
    padded = advance(detector, history("", WEAKER, *["[deleted]"] * 6, WEAKER))
    assert padded.seen.tolist() == list(range(1, 10))
    assert not padded.moods[0].any()
    np.testing.assert_allclose(padded.probabilities[[7, 8]], plain.probabilities)
    assert [alert.writings_seen for alert in padded.alerts] == [9]


def test_an_alert_points_to_the_writings_that_weighed_most_and_holds_no_text(detector):
    (alert,) = advance(detector, history("tea", WEAKER, *["tea"] * 8, MARKER)).alerts
    assert [writing.id for writing in alert.evidence] == ["w10", "w1"]
    assert (alert.condition, alert.writing_id, alert.writings_seen, len(alert.moods)) == ("self-harm", "w10", 11, 10)
    assert MARKER.encode() not in msgspec.json.encode(alert)


def test_a_condition_stays_quiet_for_thirty_days_of_writing_time(detector):
    assert alerted_at(detector, (0, MARKER), (29.9, MARKER), (30, MARKER)) == [1, 3]


def test_another_condition_is_not_held_back(detector):
    assert alerted_at(detector, MARKER, MARKERS["anorexia"]) == [1, 2]


def test_clearly_stronger_evidence_escalates_once(detector):
    assert alerted_at(detector, MARKER, MARKER, STRONGER, STRONGER) == [1, 3]


def test_evidence_held_back_by_a_cool_down_does_not_alert_on_a_later_ordinary_writing_once_faded(detector):
    assert alerted_at(detector, (0, MARKER), (1, MARKER), *[(2, "tea")] * 50, (40, "tea")) == [1]


def test_a_far_future_date_does_not_silence_later_alerts(detector):
    assert alerted_at(detector, (20_000, MARKER), (1, MARKER)) == [1, 2]


def test_a_muted_writing_raises_nothing_and_starts_no_cool_down(detector):
    outcome = advance(detector, history(MARKER, MARKER), muted=[True, False])
    assert [alert.writings_seen for alert in outcome.alerts] == [2]


def test_rearming_ends_the_cool_down(detector):
    state = advance(detector, history(MARKER)).states["a"]
    assert not advance(detector, history(MARKER, first=1), {"a": rearm(state, "anorexia")}).alerts
    assert advance(detector, history(MARKER, first=1), {"a": rearm(state)}).alerts


def test_a_new_model_restarts_the_window_and_keeps_count_and_cool_down(detector, tmp_path):
    states = advance(detector, history(MARKER)).states
    later = Detector(keyword_bundle(tmp_path / "bundle", ["self-harm"], version=2))
    outcome = advance(later, history("tea", MARKER, first=1), states)
    assert outcome.seen.tolist() == [2, 3]
    assert outcome.moods[0, 0] < 0.01
    assert not outcome.alerts


def test_a_state_does_not_grow_with_its_history(detector):
    short, long = (advance(detector, history(*[(0, WEAKER)] * count)).states["a"] for count in (200, 2000))
    assert len(pack(long)) < len(pack(short)) + 20


@pytest.mark.parametrize(("stored", "cause"), [(pack(State(format=2)), "upgrade"), (b"\xc1", "damaged")])
def test_a_later_or_damaged_state_is_refused(stored, cause):
    with pytest.raises(WorkerError, match=cause):
        unpack(stored)


def test_late_writings_between_present_ones_do_not_end_either_cool_down(detector):
    assert alerted_at(detector, *[(day + n, MARKER) for n in range(5) for day in (100, 0)]) == [1, 2]


def test_an_alert_that_was_already_certain_does_not_escalate():
    assert admit(Quiet(0, 0.995, escalated=False), 1, 0.99999, 0.99999) is None

from datetime import UTC, datetime, timedelta

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from agents.detection.detector import Detector
from agents.detection.packing import pack, unpack
from agents.detection.state import State, rearm
from agents.errors import WorkerError
from model_store.encoding import Span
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


def cases_of(detector, *texts):
    """For each alert, its writing and the writing whose alert it follows."""
    alerts = advance(detector, history(*texts)).alerts
    seen = {alert.id: alert.writings_seen for alert in alerts}
    return [(alert.writings_seen, seen.get(alert.follows)) for alert in alerts]


def with_urgency(detector, *minutes_and_acuity):
    writings = history(*[(minutes / 1440, MARKER) for minutes, _ in minutes_and_acuity])
    encodings = [
        replace(encoding, acuity=acuity, urgent=acuity > 0.5, spans=(Span(1, 5, "title"),) * 3)
        for encoding, (_, acuity) in zip(detector.encode(writings), minutes_and_acuity, strict=True)
    ]
    return detector.advance({}, writings, encodings)


def test_firings_within_thirty_days_of_writing_time_follow_the_alert_and_a_later_one_opens_a_case(detector):
    days = (0, 20, 29.9, 30, 31)
    assert cases_of(detector, *[(day, MARKER) for day in days]) == [(1, None), (2, 1), (3, 1), (4, None), (5, 4)]


def test_each_condition_has_cases_of_its_own(detector):
    assert cases_of(detector, MARKER, MARKERS["anorexia"]) == [(1, None), (2, None)]


def test_at_most_one_follow_up_an_hour_goes_out_and_the_next_points_to_what_was_held(detector):
    texts = [(0, MARKER), (1, MARKER), (1.01, STRONGER), (1.04, MARKER), (1.05, MARKER)]
    outcome = advance(detector, history(*texts))
    assert [alert.writings_seen for alert in outcome.alerts] == [1, 2, 5]
    assert [(writing.id, condition) for writing, condition in outcome.held] == [
        ("w2", "self-harm"),
        ("w3", "self-harm"),
    ]
    assert outcome.alerts[-1].evidence[0].id == "w2" and outcome.states["a"].cases["self-harm"][0].held == 2


def test_a_rise_to_urgent_goes_out_at_once_with_its_acuity_and_span(detector):
    outcome = with_urgency(detector, (0, 0.1), (1, 0.2), (2, 0.3), (3, 0.9), (4, 0.8))
    found = [(alert.writings_seen, alert.urgency, alert.acuity) for alert in outcome.alerts]
    assert found == [(1, "routine", 0.1), (2, "routine", 0.2), (4, "urgent", 0.9)] and len(outcome.held) == 2
    first = outcome.alerts[-1].evidence[0]
    assert (first.id, first.span, first.part) == ("w3", (1, 5), "title")


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.lists(
        st.tuples(st.integers(-90, 90) | st.integers(0, 100_000), st.sampled_from([0.1, 0.9])), min_size=1, max_size=20
    )
)
def test_in_any_order_every_firing_is_sent_or_counted_and_only_held_beside_a_follow_up(detector, firings):
    outcome = with_urgency(detector, *firings)
    assert len({alert.id for alert in outcome.alerts}) + len(outcome.held) == len(firings)
    for writing, _ in outcome.held:
        assert any(alert.follows and abs(alert.time - writing.time) < timedelta(hours=1) for alert in outcome.alerts)


def test_the_alert_on_an_edit_has_an_id_of_its_own_even_after_rearming(detector):
    original, edit = (Writing("a", text, "same", time=START) for text in (MARKER, STRONGER))
    first = advance(detector, [original])
    for state in (first.states["a"], rearm(first.states["a"])):
        (second,) = advance(detector, [edit], {"a": state}).alerts
        assert second.id != first.alerts[0].id


def test_a_firing_that_was_held_back_does_not_alert_on_a_later_ordinary_writing(detector):
    assert alerted_at(detector, *[(0, MARKER)] * 3, (2, "tea"), (40, "tea")) == [1, 2]


def test_a_far_future_date_does_not_silence_later_alerts(detector):
    assert cases_of(detector, (20_000, MARKER), (1, MARKER)) == [(1, None), (2, None)]


def test_a_muted_writing_raises_nothing_and_starts_no_cool_down(detector):
    outcome = advance(detector, history(MARKER, MARKER), muted=[True, False])
    assert [alert.writings_seen for alert in outcome.alerts] == [2]


def test_rearming_ends_the_cool_down(detector):
    state = advance(detector, history(MARKER)).states["a"]
    assert advance(detector, history(MARKER, first=1), {"a": rearm(state, "anorexia")}).alerts[0].follows
    assert advance(detector, history(MARKER, first=1), {"a": rearm(state)}).alerts[0].follows is None


def test_a_new_model_restarts_the_window_and_keeps_count_and_cool_down(detector, tmp_path):
    first = advance(detector, history(MARKER))
    later = Detector(keyword_bundle(tmp_path / "bundle", ["self-harm"], version=2))
    outcome = advance(later, history("tea", MARKER, first=1), first.states)
    assert outcome.seen.tolist() == [2, 3]
    assert outcome.moods[0, 0] < 0.01
    assert [alert.follows for alert in outcome.alerts] == [first.alerts[0].id]


def test_a_state_does_not_grow_with_its_history(detector):
    short, long = (advance(detector, history(*[(0, WEAKER)] * count)).states["a"] for count in (200, 2000))
    assert len(pack(long)) < len(pack(short)) + 20


@pytest.mark.parametrize(("stored", "cause"), [(pack(State(format=3)), "upgrade"), (b"\xc1", "damaged")])
def test_a_later_or_damaged_state_is_refused(stored, cause):
    with pytest.raises(WorkerError, match=cause):
        unpack(stored)


def test_late_writings_between_present_ones_follow_the_case_of_their_own_time(detector):
    found = cases_of(detector, *[(day + n, MARKER) for n in range(3) for day in (100, 0)])
    assert found == [(1, None), (2, None), (3, 1), (4, 2), (5, 1), (6, 2)]

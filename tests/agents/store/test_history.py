"""A subject's hash, without Redis: a dictionary takes each batch's changes."""

import struct

from hypothesis import given, settings
from hypothesis import strategies as st

from agents.store.history import HEAD, REVISION, History, id_hash, read_alerts, read_series
from agents.store.positions import OUTBOX, Letter, Position, read_position
from streams.codec import encode
from streams.kafka.control import Erasure
from streams.records import Alert
from tests.agents.rig import START


def opened(stored, erasure=None):
    return History({REVISION: None, HEAD: None} | stored, erasure)


def add(stored, numbers, model="m@1", conditions=("c",)):
    history = opened(stored)
    for n in numbers:
        assert history.admit(id_hash(str(n)), n) is None
        history.extend(n, model, conditions, struct.pack(f"<I{len(conditions)}f", n, *[n % 8 / 8] * len(conditions)))
    changes = history.close(b"state")
    stored |= changes
    return changes


def test_the_last_4000_ids_are_repeats_and_every_earlier_one_is_skipped_too():
    add(stored := {}, range(1, 12_001))
    reasons = [opened(stored).admit(id_hash(str(n)), n) for n in range(1, 12_001)]
    assert set(reasons[-4000:]) == {"repeat"} and set(reasons[:2000]) == {"too_old"} and None not in reasons


def test_a_late_writing_and_those_after_a_far_future_one_are_admitted():
    history = opened(stored := {})
    history.admit(id_hash("future"), 2**32 - 1)
    stored |= history.close(b"")
    add(stored, range(1, 12_001))
    assert opened(stored).admit(id_hash("late"), 9000) is None


def test_a_hash_and_what_a_writing_changes_of_it_stop_growing():
    add(stored := {}, range(1, 12_001))
    size = sum(map(len, stored.values()))
    add(stored, range(12_001, 20_001))
    assert sum(map(len, stored.values())) < size + 500
    assert sum(map(len, add(stored, [20_001]).values())) < 2000
    seen = [point.writings_seen for point in read_series(stored)]
    assert len(seen) >= 1024 and seen == list(range(20_002 - len(seen), 20_002))


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.tuples(st.integers(1, 70), st.sampled_from([("a",), ("a", "b"), ("b", "c", "d")])), max_size=8))
def test_the_series_is_whole_however_batches_and_models_divide_it(batches):
    stored, expected = {}, []
    for size, conditions in batches:
        numbers = range(len(expected) + 1, len(expected) + 1 + size)
        add(stored, numbers, f"m@{len(conditions)}", conditions)
        expected += [(n, n, f"m@{len(conditions)}", dict.fromkeys(conditions, n % 8 / 8)) for n in numbers]
    assert [(p.writings_seen, p.time.timestamp(), p.model, p.moods) for p in read_series(stored)] == expected


def test_the_last_twenty_alerts_are_kept_in_order():
    history = opened({})
    shared = {"subject": "s", "condition": "c", "time": START, "probability": 1, "decider": "d", "model": "m"}
    for n in range(25):
        history.note_alert(encode(Alert(id="", writing_id="", writings_seen=n, moods=(), evidence=(), **shared)))
    assert [alert.writings_seen for alert in read_alerts(history.close(b""))] == list(range(5, 25))


def test_an_erasure_empties_a_history_once_and_spares_what_comes_after():
    add(stored := {}, [1])
    erasure = Erasure("digest", 5, "topic", (10,))
    history = opened(stored, erasure)
    assert history.replaces and history.head.state == b"" and history.admit(id_hash("1"), 1) is None
    later = opened(history.close(b"new"), erasure)
    assert not later.replaces and later.head.state == b"new"
    places = [("topic", 0, 9), ("topic", 0, 10), ("topic", 1, 0), ("other", 0, 9)]
    assert [erasure.covers(*place) for place in places] == [True, False, False, False]


def test_values_in_format_1_still_open():
    head = b"\x97\x01\xc4\x01s\x07\xc0\x94\x01\xa3m@1\x91\xa1c\xc4\x08\x3c\x00\x00\x00\x00\x00\x00\x3f\x00\x00"
    (point,) = read_series({HEAD: head})
    assert (point.time.timestamp(), point.moods, opened({HEAD: head}).head.state) == (60, {"c": 0.5}, b"s")
    fields = {REVISION: b"r", HEAD: b"\x93\x01\xa1t\x05", OUTBOX: b"\x91\x93\xa6alerts\xc4\x01k\xc4\x01v"}
    assert read_position(fields) == Position(b"r", "t", 5, (Letter("alerts", b"k", b"v"),))

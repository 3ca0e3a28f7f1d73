"""A subject's hash, without Redis: a dictionary takes each batch's changes."""

import struct

from hypothesis import given, settings
from hypothesis import strategies as st

from agents.detection.state import State
from agents.store.format_1 import may_have_ids
from agents.store.hashes import HEAD, REVISION
from agents.store.history import History, deletion_mark
from agents.store.positions import OUTBOX, Message, Position, read_position
from streams.codec import encode
from streams.kafka.control import Erasure
from streams.records import Alert, Writing, fingerprint
from tests.agents.rig import START


def nth(n):
    return fingerprint(Writing("ann", "tea", str(n)))


def written(history):
    return history.write("digest", State(seen=1)).fields


def add(stored, numbers, model="m@1", conditions=("c",)):
    history = History(stored)
    for n in numbers:
        assert history.add_fingerprint(nth(n))
        row = struct.pack(f"<I{len(conditions)}f", n, *[n % 8 / 8] * len(conditions))
        history.add_to_series(n, model, conditions, row)
    stored |= (changes := written(history))
    return changes


def test_the_last_6000_writings_are_known_as_repeats_and_no_new_one_is_ever_taken_for_one():
    add(stored := {}, range(1, 20_001))
    assert not any(History(stored).add_fingerprint(nth(n)) for n in range(14_001, 20_001))
    assert all(History(stored).add_fingerprint(nth(-n)) for n in range(2000))


@settings(derandomize=True, max_examples=20, deadline=None)
@given(st.lists(st.integers(1, 200), min_size=1, max_size=5))
def test_repeats_and_deletions_are_known_on_both_sides_of_the_move_to_buckets(sizes):
    stored, total = {}, 0
    for size in sizes:
        add(stored, range(total + 1, (total := total + size) + 1))
        (history := History(stored)).add_fingerprint(deletion_mark(f"gone-{total}"))
        stored |= written(history)
        assert History(stored).is_deleted(f"gone-{total}")
    assert not any(History(stored).add_fingerprint(nth(n)) for n in range(1, total + 1))
    assert not History(stored).is_deleted("kept")


def test_a_hundred_writings_take_five_fields():
    add(stored := {}, range(1, 101), conditions=("a", "b", "c"))
    assert len(stored) == 5 and sum(map(len, stored.values())) < 2000


def test_a_hash_and_what_a_writing_changes_of_it_stop_growing():
    add(stored := {}, range(1, 16_001))
    size = sum(map(len, stored.values()))
    add(stored, range(16_001, 20_001))
    assert sum(map(len, stored.values())) < size + 500
    assert sum(map(len, add(stored, [20_001]).values())) < 2000
    seen = [point.writings_seen for point in History(stored).series()]
    assert len(seen) >= 1024 and seen == list(range(20_002 - len(seen), 20_002))


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.tuples(st.integers(1, 70), st.sampled_from([("a",), ("a", "b"), ("b", "c", "d")])), max_size=8))
def test_the_series_is_whole_however_batches_and_models_divide_it(batches):
    stored, expected = {}, []
    for size, conditions in batches:
        numbers = range(len(expected) + 1, len(expected) + 1 + size)
        add(stored, numbers, f"m@{len(conditions)}", conditions)
        expected += [(n, n, f"m@{len(conditions)}", dict.fromkeys(conditions, n % 8 / 8)) for n in numbers]
    assert [(p.writings_seen, p.time.timestamp(), p.model, p.moods) for p in History(stored).series()] == expected


def test_the_last_twenty_alerts_are_kept_in_order():
    history = History({})
    shared = {"subject": "s", "condition": "c", "time": START, "probability": 1, "decider": "d", "model": "m"}
    for n in range(25):
        history.add_alert(encode(Alert(id="", writing_id="", writings_seen=n, moods=(), evidence=(), **shared)))
    assert [alert.writings_seen for alert in History(written(history)).alerts()] == list(range(5, 25))


def test_an_erasure_empties_a_history_once_and_spares_what_comes_after():
    add(stored := {}, [1])
    erasure = Erasure("digest", 5, "topic", (10,))
    history = History(stored, erasure)
    assert history.state() is None and history.add_fingerprint(nth(1))
    write = history.write("digest", State(seen=7))
    later = History(write.fields, erasure)
    assert write.replaces and later.state().seen == 7 and not later.write("digest", None).replaces
    places = [("topic", 0, 9), ("topic", 0, 10), ("topic", 1, 0), ("other", 0, 9)]
    assert [erasure.covers(*place) for place in places] == [True, False, False, False]


def test_an_erasure_that_gains_its_topics_id_is_taken_over_and_erases_nothing_again():
    stored = History({}, Erasure("digest", 5, "no id", (10,))).write("digest", State(seen=7)).fields
    history = History(stored, Erasure("digest", 5, "topic", (10,)))
    assert history.head.erasure.covers("topic", 0, 9) and history.state().seen == 7


def test_values_in_format_1_still_open():
    head = b"\x97\x01\xc4\x01s\x07\xc0\x94\x01\xa3m@1\x91\xa1c\xc4\x08\x3c\x00\x00\x00\x00\x00\x00\x3f\x00\x00"
    (point,) = History({HEAD: head}).series()
    assert (point.time.timestamp(), point.moods, History({HEAD: head}).head.state) == (60, {"c": 0.5}, b"s")
    fields = {REVISION: b"r", HEAD: b"\x93\x01\xa1t\x05", OUTBOX: b"\x91\x93\xa6alerts\xc4\x01k\xc4\x01v"}
    assert read_position(fields) == Position(b"r", "t", 5, (Message("alerts", b"k", b"v"),))
    migrated = written(History({HEAD: head}))[HEAD]
    assert may_have_ids(head) and may_have_ids(migrated) and may_have_ids(written(History({HEAD: migrated}))[HEAD])
    assert not may_have_ids(written(History({}))[HEAD])

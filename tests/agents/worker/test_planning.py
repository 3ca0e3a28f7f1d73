"""A commit's plan, with a dictionary in place of Redis."""

import json
import time
from collections import defaultdict
from datetime import timedelta

import pytest
from msgspec.structs import replace

from agents.detection.detector import Detector
from agents.store.hashes import subject_key
from agents.store.history import History
from agents.store.positions import Message, Position
from agents.worker.batch import Arrival, Batch, Rejected
from agents.worker.planning import Rules, plan_commit
from streams.kafka.control import Erasure, subject_digest
from streams.records import Reject, fingerprint
from tests.agents.rig import START, writing

DAY_MS = 86_400_000
RULES = Rules("topic", expiry_ms=180 * DAY_MS)
ANN = subject_digest("ann")


@pytest.fixture(scope="module")
def detector(keywords):
    return Detector(keywords)


def batch_of(detector, writings, start=0, days_ago=0):
    batch = Batch({0: range(start, start + len(writings))}, detector)
    arrived_ms = int(time.time() * 1000) - days_ago * DAY_MS
    for offset, (one, encoding) in enumerate(zip(writings, detector.encode(writings), strict=True), start):
        batch.add(Arrival(0, offset, 1, arrived_ms, one, subject_digest(one.subject), fingerprint(one), encoding))
    return batch


def commit(batch, redis, position=None, rules=RULES):
    subjects = {one.digest: dict(redis[subject_key(one.digest)]) for one in batch.arrivals + batch.deletions}
    plan = plan_commit(batch, {0: position or Position()}, subjects, rules)
    for write in plan.writes:
        redis[write.key] = ({} if write.replaces else redis[write.key]) | write.fields
    return plan


@pytest.fixture
def redis():
    return defaultdict(dict)


def seen(redis):
    return History(redis[subject_key(ANN)]).state().seen


def test_a_plan_moves_the_position_and_queues_its_alerts_behind_the_unconfirmed(detector, redis):
    unconfirmed = Message("alerts", b"bob", b"{}")
    batch = batch_of(detector, [writing("ann", "tea", 0), writing("ann", "thunder", 1)], start=5)
    plan = commit(batch, redis, Position(b"r", "topic", 5, (unconfirmed,)))
    first, second = plan.positions[0].outbox
    assert (plan.positions[0].offset, first, json.loads(second.value)["writings_seen"]) == (7, unconfirmed, 2)
    position, subject = plan.writes
    assert position.revision == b"r" and subject.expires_ms == batch.arrivals[0].arrived_ms + RULES.expiry_ms


def test_records_before_the_position_change_nothing(detector, redis):
    batch = batch_of(detector, [writing("ann", "thunder", 0)])
    batch.add(Rejected(0, 0, 1, Reject(place="", time=START, reason="empty", detail="")))
    plan = commit(batch, redis, Position(b"r", "topic", 9))
    assert (plan.writes, plan.positions[0].offset) == ([], 9)


def test_an_edit_is_scored_and_the_same_words_count_once_whatever_their_time(detector, redis):
    versions = [writing("ann", text, day, id="7") for day, text in enumerate(("tea", "thunder", "tea", "thundermost"))]
    plan = commit(batch_of(detector, versions), redis)
    alerts = [json.loads(message.value) for message in plan.positions[0].outbox]
    assert [alert["writings_seen"] for alert in alerts] == [2, 3] and alerts[0]["id"] != alerts[1]["id"]
    again = commit(batch_of(detector, versions, start=4), redis, plan.positions[0])
    assert (seen(redis), again.changes[0].repeats, again.positions[0].skipped) == (3, 4, {})


def test_a_new_writing_is_scored_though_it_is_older_than_all_that_are_remembered(detector, redis):
    commit(batch_of(detector, [writing("ann", "tea", day / 24) for day in range(12_000)]), redis)
    plan = commit(batch_of(detector, [writing("ann", "thunder", -3000)]), redis)
    assert len(plan.positions[0].outbox) == 1 and seen(redis) == 12_001


def test_whatever_is_not_scored_in_full_is_added_to_the_partitions_counts(detector, redis):
    rules = Rules("topic", RULES.expiry_ms, {ANN: Erasure(ANN, 1, "topic", (1,))})
    batch = batch_of(detector, [writing(name, "tea", 0) for name in ("ann", "bob", "cy")])
    batch.arrivals[1].arrived_ms -= 181 * DAY_MS
    batch.arrivals[2].encoding = replace(batch.arrivals[2].encoding, cut=True, unreadable=True)
    batch.add(Rejected(0, 3, 1, Reject(place="", time=START, reason="empty", detail="")))
    batch.lost = {0: 4}
    position = commit(batch, redis, Position(skipped={"empty": 2}), rules).positions[0]
    assert position.skipped == {"erased": 1, "expired": 1, "empty": 3, "lost": 4}
    assert position.partly_read == {"cut": 1, "unreadable": 1}


def test_writings_before_alerts_after_are_muted_and_scores_are_queued_when_asked_for(detector, redis):
    rules = Rules("topic", RULES.expiry_ms, alerts_after=START + timedelta(days=1), scores=True)
    plan = commit(batch_of(detector, [writing("ann", "thunder", 0)]), redis, rules=rules)
    assert [message.kind for message in plan.positions[0].outbox] == ["scores"] * 3


def test_a_long_history_that_survived_an_eviction_is_not_counted_again_by_the_rebuild(detector, redis):
    batch = batch_of(detector, [writing("ann", "tea", n / 24) for n in range(16_000)])
    for one in batch.arrivals:
        one.arrived_ms += one.offset
    commit(batch, redis)
    commit(batch, redis, Position(rereading_until=16_000))
    assert seen(redis) == 16_000

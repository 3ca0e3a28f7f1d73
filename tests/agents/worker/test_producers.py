"""What other people's producers send, and how they send it."""

import json
from collections import Counter
from functools import partial

import pytest

from streams.kafka import clients
from tests.agents import faults
from tests.agents.launcher import wait_for
from tests.agents.rig import corpus, writing

MALFORMED = [
    (None, "empty"),
    (b"\x00\xff garbage", "bad_json"),
    (b'{"subject": "ann", "text": "\xff"}', "bad_encoding"),
    (b'{"subject": "ann", "text": "\\ud800"}', "bad_encoding"),
    (b'{"subject": [7], "text": "tea"}', "wrong_type"),
    (b'{"subject": "ann"}', "missing_field"),
    (b'{"subject": "ann", "text": "tea", "id": "%s"}' % (b"x" * 300), "bad_id"),
    (b'{"subject": "ann", "text": "tea", "x": %s}' % (b"[" * 5000 + b"]" * 5000), "too_deep"),
    (b'{"subject": "ann", "text": "%s"}' % (b"x" * 1_000_000), "too_large"),
]


def test_malformed_records_mid_stream_are_rejected_one_by_one_and_the_stream_goes_on(rig):
    writings = corpus(5, 60)
    records = [*writings[:100], *(value for value, _ in MALFORMED), *writings[100:]]
    rig.send(records, partition=1, keyed=False, producer=rig.producer(**{"message.max.bytes": 1_040_000}))
    worker = rig.worker()
    rig.check(writings)
    rejects = [json.loads(record.value) for record in rig.records("rejects")]
    expected = [(f"{rig.topic}:1:{100 + n}", reason) for n, (_, reason) in enumerate(MALFORMED)]
    assert [(reject["place"], reject["reason"]) for reject in rejects] == expected
    assert worker.metric("rejects_total", reason="bad_encoding") == 2


def test_librdkafka_with_every_compression_codec_is_read(rig):
    writings = corpus(50, 50)
    for n, codec in enumerate(("none", "gzip", "snappy", "lz4", "zstd")):
        rig.send(writings[500 * n : 500 * (n + 1)], producer=rig.producer(**{"compression.type": codec}))
    rig.worker()
    rig.check(writings)


def test_the_same_corpus_sent_twice_changes_nothing(rig):
    rig.send(writings := corpus())
    worker = rig.worker()
    rig.check(writings)
    stored = {key: rig.redis.hgetall(key) for key in rig.keys("subject")}
    rig.send(writings)
    rig.finish()
    assert {key: rig.redis.hgetall(key) for key in rig.keys("subject")} == stored
    assert len(rig.alerts()) == len(set(rig.alerts()))
    assert worker.metric("skipped_total", reason="repeat") == len(writings)


def test_a_writing_with_only_a_subject_and_a_text_gets_an_id_and_the_brokers_time(rig):
    rig.send([b'{"subject": "ann", "text": "tea", "likes": [3]}', b'{"subject": "ann", "text": "thunder"}'], 0)
    rig.worker()
    rig.finish()
    (alert,) = rig.alerts()
    assert (alert.writings_seen, round(alert.time.timestamp() * 1000)) == (2, rig.records("writings")[1].timestamp)
    rig.lose_redis()
    rig.finish()
    assert rig.alerts() == [alert, alert]


def test_only_committed_transactions_count_and_their_gaps_do_not_hold_up_the_lag(rig):
    writings = corpus(20, 45)
    producer = rig.producer(**{"transactional.id": rig.kafka.prefix})
    producer.init_transactions(60)
    rig.worker()
    for start in range(0, 900, 300):
        producer.begin_transaction()
        rig.send(writings[start : start + 300], producer=producer)
        producer.commit_transaction(60)
        producer.begin_transaction()
        rig.send([writing(f"person-{n}", "thundermost", start, id="aborted") for n in range(20)], producer=producer)
        producer.abort_transaction(60)
    rig.check(writings)


def test_unkeyed_writings_that_reach_two_workers_at_once_each_count_once(rig):
    writings = corpus(4, 300, signs=0)
    workers = [rig.worker("--largest-batch", 20, faults=[partial(faults.slow_to_save, 0.01)]) for _ in range(2)]
    rig.share(2)
    # Sent twice over as well, so that a repeat races its original on another partition.
    rig.send(2 * writings, keyed=False, producer=rig.producer(**{"sticky.partitioning.linger.ms": 0}))
    rig.finish()
    assert sum(worker.metric("conflicts_total") for worker in workers) > 0
    for name in {one.subject for one in writings}:
        series = rig.subject(name).series
        assert [point.writings_seen for point in series] == list(range(1, 301))
        assert Counter(point.time for point in series) == Counter(w.time for w in writings if w.subject == name)


@pytest.mark.slow
def test_another_clients_hash_and_new_partitions_move_subjects_without_losing_their_state(rig):
    writings = corpus(40, 45)
    rig.worker(), rig.worker()
    rig.share(2)
    rig.send(writings[:600])
    rig.finish()
    rig.send(writings[600:1200], producer=rig.producer(partitioner="consistent_random"))
    rig.finish()
    with clients.admin(rig.kafka) as admin:
        admin.create_partitions({rig.topic: 9})
    wait_for(lambda: len(rig.status().partitions) == 9, "the new partitions")
    rig.send(writings[1200:])
    rig.check(writings)
    assert all(partition.end for partition in rig.status().partitions[6:])

import json
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from kafka import TopicPartition
from kafka.admin import ConfigResource
from kafka.record.default_records import DefaultRecordBatch

from agents.settings import load_settings
from streams.codec import decode_writing, encode
from streams.corpus.corpus import read_corpus
from streams.errors import StreamError
from streams.kafka import clients
from streams.kafka.connection import Kafka
from streams.kafka.replay import replay
from streams.kafka.topics import ensure_topics
from tests.commands import MOODSTREAM
from tests.streams.samples import ROWS, alert, as_table, save


def received(kafka, count):
    with clients.consumer(kafka, auto_offset_reset="earliest", consumer_timeout_ms=30_000) as consumer:
        topic = kafka.topic("writings")
        consumer.assign([TopicPartition(topic, number) for number in consumer.partitions_for_topic(topic)])
        return [next(consumer) for _ in range(count)]


def test_the_topic_gets_the_ids_and_order_that_detect_reads_on_the_default_partitions(kafka, tmp_path):
    rows = [(f"{subject}-{copy}", *rest) for copy in range(6) for subject, *rest in ROWS[::-1]]
    corpus = read_corpus(save(tmp_path, {"a.csv": as_table([*rows, ("zoë", "", "", "Hi"), ("zoë", "", "", "Hi")])}))
    assert replay(kafka, corpus) == 38
    records = sorted(received(kafka, 38), key=lambda record: record.key)
    writings = [decode_writing(record.value, "", record.timestamp) for record in records]
    assert [(one.subject, one.id, one.text) for one in writings] == [(one.subject, one.id, one.text) for one in corpus]
    with clients.producer(kafka) as producer:
        for key, partition in {(record.key, record.partition) for record in records}:
            assert producer.send(kafka.topic("writings"), b"", key).get(30).partition == partition


def test_a_speed_spaces_writings_by_their_times(kafka, tmp_path):
    ensure_topics(kafka, partitions=1, only="writings")
    path = save(
        tmp_path, {"a.csv": "user,date,text\nann,2024-01-03,third\nbob,2024-01-01,first\nbob,2024-01-02,second\n"}
    )
    start = time.time()
    replay(kafka, read_corpus(path), speed=86_400 * 3)
    records = received(kafka, 3)
    assert [json.loads(record.value)["text"] for record in records] == ["first", "second", "third"]
    assert records[2].timestamp / 1000 - start > 0.66


def test_standard_input_is_sent_while_it_is_still_open_and_interrupting_gives_the_tally(kafka, env):
    ensure_topics(kafka, only="writings")
    with subprocess.Popen(
        [*MOODSTREAM, "replay", "-"], env=env, stdin=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.stdin.write(b'{broken\n{"subject": "ann", "text": "Tea"}\n')
        process.stdin.flush()
        assert received(kafka, 1)[0].key == b"ann"
        process.send_signal(signal.SIGINT)
        errors = process.stderr.read().decode()
    assert "standard input, line 1: skipped" in errors
    assert errors.strip().endswith("1 writing (1 with no time); skipped 0 subjects and 1 writing (1 broken).")


def test_a_writing_that_the_broker_refuses_is_named_and_fails_the_replay(kafka, tmp_path):
    with clients.admin(kafka) as admin:
        topic = {"num_partitions": 1, "configs": {"max.message.bytes": "2000"}}
        admin.create_topics({kafka.topic("writings"): topic}, wait_for_metadata=True)
    text = " ".join(map(str, range(5000)))
    with pytest.raises(
        StreamError, match=r"confirmed 0 of 1 writing \(MessageSizeTooLarge.*1 unconfirmed \(a\.csv:2\)"
    ):
        replay(kafka, read_corpus(save(tmp_path, {"a.csv": f"user,text\nann,{text}\n"})))


@pytest.mark.slow
def test_a_broker_that_dies_in_mid_replay_leaves_an_exact_account(own_kafka, tmp_path):
    path = save(tmp_path, {"a.csv": "user,date,text\n" + "".join(f"ann,2024-01-0{day},Tea\n" for day in (1, 2, 3))})
    with pytest.raises(StreamError, match=r"confirmed 1 of 3 .*1 unconfirmed \(a\.csv:3\) and 1 never sent"):
        replay(Kafka(own_kafka.brokers), read_corpus(path), 86_400, 5, lambda count: count and own_kafka.kill())


def test_topics_are_created_once_with_their_retention(kafka):
    ensure_topics(kafka, partitions=2, retention_days=3)
    ensure_topics(kafka)
    with clients.admin(kafka) as admin:
        (writings,) = admin.describe_topics([kafka.topic("writings")])
        resources = [ConfigResource("topic", kafka.topic(kind)) for kind in ("writings", "rejects", "control")]
        configs = admin.describe_configs(resources, config_filter="all")["topic"]
    assert len(writings["partitions"]) == 2
    assert configs[kafka.topic("writings")]["retention.ms"]["value"] == str(3 * 86_400_000)
    assert configs[kafka.topic("writings")]["message.timestamp.type"]["value"] == "LogAppendTime"
    assert configs[kafka.topic("rejects")]["retention.ms"]["value"] == str(7 * 86_400_000)
    assert configs[kafka.topic("control")]["cleanup.policy"]["value"] == "compact"


def test_the_manuals_producer_and_consumer_run(kafka, env):
    manual = (Path(__file__).parents[3] / "docs" / "records.md").read_text()
    producing, consuming = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    assert all(len([line for line in code.splitlines() if line]) <= 10 for code in (producing, consuming))
    ensure_topics(kafka)
    subprocess.run([sys.executable, "-c", producing], env=env, check=True)
    (record,) = received(kafka, 1)
    assert decode_writing(record.value, "", record.timestamp).subject == record.key.decode()

    with clients.producer(kafka) as producer:
        producer.send(kafka.topic("alerts"), encode(alert("a1"))).get(30)
    with subprocess.Popen([sys.executable, "-u", "-c", consuming], env=env, stdout=subprocess.PIPE) as consumer:
        line = consumer.stdout.readline()
        consumer.kill()
    assert line == b"a1 'ann' depression\n"


@pytest.mark.parametrize(("setting", "codec"), [("none", 0), ("GZIP", 1), ("snappy", 2), ("", 3), ("zstd", 4)])
def test_writings_go_out_in_the_codec_that_is_set(kafka, tmp_path, monkeypatch, setting, codec):
    monkeypatch.setenv("MOODSTREAM_KAFKA_COMPRESSION", setting)
    connection = load_settings(brokers=kafka.brokers, prefix=kafka.prefix).kafka
    replay(connection, read_corpus(save(tmp_path, {"a.csv": f"user,text\nann,{'tea ' * 200}\n"})))
    fetched, check_crc = [], DefaultRecordBatch.validate_crc
    monkeypatch.setattr(DefaultRecordBatch, "validate_crc", lambda batch: fetched.append(batch) or check_crc(batch))
    assert received(kafka, 1)[0].key == b"ann"
    assert fetched[0].compression_type == codec

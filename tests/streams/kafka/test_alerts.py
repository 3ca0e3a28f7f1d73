import socket
import subprocess
import time
from contextlib import closing

import pytest
from kafka import KafkaConsumer, TopicPartition
from kafka.structs import OffsetAndMetadata

from streams.codec import encode
from streams.errors import StreamError
from streams.kafka import clients
from streams.kafka.alerts import follow_alerts, read_alerts
from streams.kafka.connection import Kafka
from streams.kafka.offsets import ends
from tests.brokers import publish
from tests.commands import MOODSTREAM, eventually, run
from tests.streams.samples import alert


def ids(kafka, **options):
    return [one.id for one in follow_alerts(kafka, until_idle=0, **options)]


def test_repeats_other_conditions_and_garbage_are_left_out(kafka):
    publish(kafka, alert("a1"), b"garbage", alert("a2", condition="anorexia"), alert("a1"), alert("a3"))
    warnings = []
    assert [one.id for one in read_alerts(kafka)] == ["a1", "a2", "a3"]
    assert ids(kafka, from_beginning=True, conditions=["depression"], warn=warnings.append) == ["a1", "a3"]
    assert len(warnings) == 1
    assert "alerts:0:1 is not an alert" in warnings[0]
    assert ids(kafka) == []


def test_a_group_resumes_at_the_first_unhandled_alert_and_still_knows_the_earlier_ids(kafka):
    publish(kafka, alert("a1"), alert("a2"))
    with closing(follow_alerts(kafka, group="triage")) as following:
        assert [next(following).id, next(following).id] == ["a1", "a2"]
    publish(kafka, alert("a1"), alert("a3"))
    assert ids(kafka, group="triage") == ["a2", "a3"]
    assert ids(kafka, group="triage") == []


@pytest.mark.timeout(60)
@pytest.mark.parametrize("poll_ms", [2, 10, 50])
def test_a_group_gets_its_alerts_when_joining_outlasts_a_poll(kafka, monkeypatch, poll_ms):
    """Short polls and late offsets stand in for a distant or busy broker."""
    monkeypatch.setattr("streams.kafka.alerts._POLL_MS", poll_ms)
    monkeypatch.setattr("streams.kafka.alerts.ends", lambda *given: time.sleep(0.1) or ends(*given))
    publish(kafka, alert("a1"))
    assert [ids(kafka, group=f"triage-{attempt}") for attempt in range(3)] == [["a1"]] * 3


@pytest.mark.timeout(60)
def test_a_group_follows_a_partition_that_is_added_while_it_runs(kafka, monkeypatch):
    monkeypatch.setattr("streams.kafka.alerts._POLL_MS", 2)
    monkeypatch.setitem(KafkaConsumer.DEFAULT_CONFIG, "metadata_max_age_ms", 200)
    topic = kafka.topic("alerts")
    publish(kafka, alert("a1"))
    with closing(follow_alerts(kafka, group="triage")) as following:
        assert next(following).id == "a1"
        with clients.admin(kafka) as admin:
            admin.create_partitions({topic: 2})
            eventually(lambda: len(admin.describe_topics([topic])[0]["partitions"]) == 2)
        with clients.producer(kafka) as producer:
            producer.send(topic, encode(alert("a2")), partition=1).get(30)
        assert next(following).id == "a2"


def test_a_group_that_cannot_be_joined_is_an_error_and_not_a_silent_wait(kafka, monkeypatch):
    monkeypatch.setattr("streams.kafka.alerts._CHECK_SECONDS", 1)
    monkeypatch.setattr("streams.kafka.alerts._JOIN_SECONDS", 1)
    publish(kafka, alert("a1"))
    # A member that is busy with an alert holds up every rebalance.
    with closing(follow_alerts(kafka, group="triage")) as busy:
        next(busy)
        with pytest.raises(StreamError, match="has not let it join its group"):
            ids(kafka, group="triage")


@pytest.mark.parametrize(("first", "then"), [(["anorexia"], []), ([], ["anorexia"]), (["anorexia"], ["depression"])])
def test_a_group_refuses_other_conditions_and_keeps_its_position(kafka, first, then):
    publish(kafka, alert("a1"), alert("a2", condition="anorexia"))
    assert "a2" in ids(kafka, group="triage", conditions=first)
    with pytest.raises(StreamError, match="would skip alerts"):
        ids(kafka, group="triage", conditions=then)
    publish(kafka, alert("a3", condition="anorexia"), alert("a4"))
    assert ids(kafka, group="triage", conditions=first) == (["a3"] if first else ["a3", "a4"])


def test_a_released_groups_position_is_kept_and_what_it_may_have_missed_is_told(kafka):
    publish(kafka, *(alert(f"a{number}") for number in range(4)))
    partition, warnings = TopicPartition(kafka.topic("alerts"), 0), []
    with clients.consumer(kafka, group_id=f"{partition.topic}.triage") as released, clients.admin(kafka) as admin:
        released.commit({partition: OffsetAndMetadata(1, "", -1)})
        admin.delete_records({partition: 3})
    assert ids(kafka, group="triage", warn=warnings.append) == ["a3"]
    assert "deleted 2 of the alerts" in warnings[0]
    assert "does not say which conditions" in warnings[1]
    assert ids(kafka, group="triage", warn=pytest.fail) == []


def test_a_topic_that_the_broker_does_not_know_is_not_taken_for_an_empty_one(kafka, monkeypatch):
    with clients.consumer(kafka) as consumer, pytest.raises(StreamError, match="no partitions"):
        monkeypatch.setattr(clients, "CONNECT_SECONDS", 0.3)
        clients.partitions(consumer, kafka.topic("alerts"))


def test_a_misspelt_condition_is_pointed_out_and_a_bundles_own_is_still_shown(kafka, env):
    publish(kafka, alert("a1"), alert("a2", condition="gambling"))
    done = run(env, "alerts", "--from-beginning", "--until-idle=0", "--condition=depresion,anorexia,gambling")
    assert "'depresion' is none of" in done.stderr and "'anorexia'" not in done.stderr
    assert "gambling" in done.stdout


def test_the_table_shows_each_alert_as_it_comes_and_sigterm_ends_it_cleanly(kafka, env):
    publish(kafka, alert("a1"))
    command = [*MOODSTREAM, "alerts", "--from-beginning"]
    with subprocess.Popen(command, env=env | {"PYTHONUTF8": "1"}, stdout=subprocess.PIPE, encoding="utf-8") as process:
        lines = [process.stdout.readline(), process.stdout.readline()]
        publish(kafka, alert("a2", subject="bob"))
        lines.append(process.stdout.readline())
        process.terminate()
    assert process.returncode == 0
    assert lines[1].split() == ["2024-01-31", "18:05", "ann", "depression", "alert", "7", "0.93", "0.00", "▁▅█"]
    assert "bob" in lines[2]


def test_an_unreachable_broker_is_one_line_that_names_it(monkeypatch):
    monkeypatch.setattr(clients, "CONNECT_SECONDS", 0.5)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(StreamError, match=f"cannot reach Kafka at {address}: nothing listens there"):
            read_alerts(Kafka(address))


@pytest.mark.slow
def test_a_dead_broker_is_not_taken_for_an_idle_topic(own_kafka):
    kafka = Kafka(own_kafka.brokers)
    publish(kafka, alert("a1"))
    following = follow_alerts(kafka, from_beginning=True, until_idle=1)
    next(following)
    own_kafka.kill()
    with pytest.raises(StreamError, match="stopped answering"):
        next(following)

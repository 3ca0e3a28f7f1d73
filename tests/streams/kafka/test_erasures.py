import json
import time
from contextlib import closing
from dataclasses import replace

import pytest
from kafka import TopicPartition
from kafka.admin import ACL, ACLOperation, ACLPermissionType, ResourcePattern, ResourceType
from msgspec import structs

from moodstream.services.kafka import KafkaServer
from streams.errors import StreamError
from streams.kafka import clients, control
from streams.kafka.alerts import follow_alerts, read_alerts
from streams.kafka.control import control_reader, subject_digest
from streams.kafka.erasures import announce_erasure, tidy_erasures
from streams.kafka.identity import NO_ID
from streams.kafka.offsets import describe_writings
from streams.kafka.topics import ensure_topics
from tests.brokers import publish
from tests.commands import eventually
from tests.streams.samples import alert

HOUR_MS = 3_600_000


def send(kafka, kind, value, key=None):
    with clients.producer(kafka) as producer:
        return producer.send(kafka.topic(kind), value, key, partition=0).get(30).offset


def raised(kafka, id, subject="ann"):
    """An alert, not yet published, whose evidence is a writing that is sent now."""
    ensure_topics(kafka)
    made = alert(id, subject)
    place = f"{kafka.topic('writings')}:0:{send(kafka, 'writings', b'{}')}"
    return structs.replace(made, evidence=(structs.replace(made.evidence[0], place=place),))


def ids(kafka, **options):
    return [one.id for one in follow_alerts(kafka, from_beginning=True, until_idle=0, **options)]


def erased(kafka):
    with control_reader(kafka) as controls:
        return set(controls.read().erasures)


def expire(kafka, kind, before):
    with clients.admin(kafka) as admin:
        admin.delete_records({TopicPartition(kafka.topic(kind), 0): before})


def create_again(kafka, kind):
    with clients.admin(kafka) as admin:
        admin.delete_topics([kafka.topic(kind)])
        eventually(lambda: kafka.topic(kind) not in admin.list_topics())
    ensure_topics(kafka)


def test_alerts_on_erased_writings_are_withheld_whenever_they_are_published_and_later_ones_are_not(kafka):
    early, late, others = raised(kafka, "early"), raised(kafka, "late"), raised(kafka, "others", "bob")
    publish(kafka, early, others)
    announce_erasure(kafka, "ann")
    publish(kafka, late, early, raised(kafka, "new"))
    warnings = []
    assert [one.id for one in read_alerts(kafka)] == ["others", "new"]
    assert ids(kafka, group="triage", warn=warnings.append) == ["others", "new"]
    assert len(warnings) == 3
    assert "ann" not in "".join(warnings)


def test_an_erasure_reaches_alerts_that_a_consumer_has_fetched_already(kafka):
    publish(kafka, raised(kafka, "a1"), raised(kafka, "a2"), raised(kafka, "a3", "bob"))
    with closing(follow_alerts(kafka, from_beginning=True)) as following:
        assert next(following).id == "a1"
        announce_erasure(kafka, "ann")
        assert next(following).id == "a3"
        publish(kafka, raised(kafka, "a1"))
        assert next(following).id == "a1"


def test_a_group_that_withheld_an_alert_delivers_it_when_its_writing_is_sent_again(kafka):
    publish(kafka, raised(kafka, "a1"))
    announce_erasure(kafka, "ann")
    assert ids(kafka, group="triage") == []
    publish(kafka, *[raised(kafka, "a1")] * 2)
    assert ids(kafka, group="triage") == ["a1"]


def test_a_released_erasure_withholds_alerts_and_is_dropped_once_spent(kafka):
    publish(kafka, raised(kafka, "old"))
    with clients.admin(kafka) as admin:
        topic = describe_writings(admin, kafka).identity
    digest = subject_digest("ann")
    record = {"type": "erasure", "digest": digest, "time_ms": 1, "topic": topic, "ends": [1, 0], "schema": 1}
    send(kafka, "control", json.dumps(record).encode(), f"erasure:{digest}".encode())
    publish(kafka, raised(kafka, "new"))
    assert ids(kafka) == ["new"]
    expire(kafka, "writings", 1)
    expire(kafka, "alerts", 1)
    assert (tidy_erasures(kafka, HOUR_MS), erased(kafka)) == (1, set())


@pytest.mark.parametrize("kind", ["writings", "alerts"])
def test_old_offsets_withhold_nothing_from_a_topic_that_was_created_again(kafka, kind):
    published, late = raised(kafka, "published"), raised(kafka, "late")
    publish(kafka, published)
    announce_erasure(kafka, "ann")
    publish(kafka, late)
    create_again(kafka, kind)
    assert tidy_erasures(kafka, HOUR_MS) == 0
    publish(kafka, raised(kafka, "new"))
    assert ids(kafka) == ["new"]


@pytest.mark.parametrize("remains", ["a writing", "a late alert", "a backup of Redis"])
def test_an_erasure_is_dropped_only_when_nothing_that_it_covers_can_remain(kafka, remains):
    late = raised(kafka, "late")
    announce_erasure(kafka, "ann")
    publish(kafka, late, raised(kafka, "new"))
    time.sleep(0.01)
    if remains != "a writing":
        expire(kafka, "writings", 1)
    if remains != "a late alert":
        expire(kafka, "alerts", 1)
    assert tidy_erasures(kafka, HOUR_MS if remains == "a backup of Redis" else 1) == 0
    assert erased(kafka) == {subject_digest("ann")}
    expire(kafka, "writings", 1)
    expire(kafka, "alerts", 1)
    assert (tidy_erasures(kafka, 1), erased(kafka), ids(kafka)) == (1, set(), ["new"])
    assert tidy_erasures(kafka, 1) == 0


def test_dropping_a_subjects_earlier_erasure_leaves_the_later_one(kafka):
    publish(kafka, raised(kafka, "a1"))
    announce_erasure(kafka, "ann")
    publish(kafka, raised(kafka, "a2"))
    announce_erasure(kafka, "ann")
    assert (tidy_erasures(kafka, HOUR_MS), ids(kafka)) == (1, [])


def test_an_erasure_from_before_topics_had_ids_holds_after_the_upgrade_and_for_this_topic_only(kafka):
    early, late = raised(kafka, "early"), raised(kafka, "late")
    publish(kafka, structs.replace(early, evidence=()))
    made = announce_erasure(kafka, "ann")
    old_topic, old_alerts = f"{made.topic.partition('/')[0]}/{NO_ID}", structs.replace(made.alerts, topic_id=NO_ID)
    control.announce(kafka, old := structs.replace(made, topic=old_topic, alerts=old_alerts))
    publish(kafka, late)
    assert old.covers(made.topic, 0, 1) and made.covers(old_topic, 0, 1)
    assert not old.covers(f"another-cluster/{NO_ID}", 0, 1)
    assert ids(kafka) == []
    assert (tidy_erasures(kafka, 0), ids(kafka)) == (0, [])
    with control_reader(kafka) as controls:
        assert controls.read().erasures == {made.digest: made}


def test_a_consumer_needs_no_rights_on_the_writings_topic(tmp_path):
    login = "org.apache.kafka.common.security.plain.PlainLoginModule required"
    users = 'username="moodstream" password="a" user_moodstream="a" user_reviewer="b";'
    settings = {
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:moodstream",
        "listener.name.clients.plain.sasl.jaas.config": f"{login} {users}",
    }
    with KafkaServer(tmp_path / "kafka", settings=settings, password="a") as server:
        operator = server.connection
        reviewer = replace(operator, username="reviewer", password="b")
        publish(operator, raised(operator, "old"))
        announce_erasure(operator, "ann")
        publish(operator, raised(operator, "new"))
        allow_reading(operator, "TOPIC", operator.topic("alerts"))
        allow_reading(operator, "GROUP", f"{operator.topic('alerts')}.triage")
        with pytest.raises(StreamError, match=operator.topic("control")):
            ids(reviewer)
        allow_reading(operator, "TOPIC", operator.topic("control"))
        with clients.admin(reviewer) as admin:
            eventually(lambda: set(admin.list_topics()) == {operator.topic("alerts"), operator.topic("control")})
        assert ids(reviewer, group="triage") == ["new"]


def allow_reading(kafka, kind, name):
    resource = ResourcePattern(ResourceType[kind], name)
    with clients.admin(kafka) as admin:
        admin.create_acls([ACL("User:reviewer", "*", ACLOperation.READ, ACLPermissionType.ALLOW, resource)])

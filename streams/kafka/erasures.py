"""An erasure's life in Kafka: announcing it, withholding the alerts that it covers, and dropping it once spent."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

from kafka import KafkaAdminClient, TopicPartition
from msgspec.structs import replace

from streams.codec import decode_alert
from streams.errors import Malformed
from streams.kafka import clients, control
from streams.kafka.connection import Kafka
from streams.kafka.control import AlertPlace, ControlReader, Erasure, TopicEnd, control_reader, subject_digest
from streams.kafka.identity import same_topic, with_id
from streams.kafka.offsets import Topic, describe_writings, ends, topic_id
from streams.kafka.topics import ensure_topics
from streams.records import Alert

_PATIENCE_SECONDS = 10
# Shorter than `subject forget` takes to return, and long enough that a backlog costs no round trip for each alert.
_FRESH_SECONDS = 0.01


def alerts_end(admin: KafkaAdminClient, kafka: Kafka) -> TopicEnd:
    name = kafka.topic("alerts")
    return TopicEnd(topic_id(admin, name), tuple(ends(admin, name).values()))


def announce_erasure(kafka: Kafka, subject: str) -> Erasure:
    """Binds every worker and consumer to pass over all that Kafka holds of `subject` so far. Returns the record."""
    ensure_topics(kafka, only=("alerts", "control"))
    digest = subject_digest(subject)
    with clients.admin(kafka) as admin, control_reader(kafka) as controls:
        # The alerts' end comes first, so that no alert before it can stem from a writing after the writings' end.
        alerts = alerts_end(admin, kafka)
        writings = describe_writings(admin, kafka, uncommitted=True)
        earlier = controls.read().erasures.get(digest)
    # Later than the subject's last erasure, whatever this machine's clock says.
    time_ms = max(int(time.time() * 1000), earlier.time_ms + 1 if earlier else 0)
    cut_off = tuple(offsets.end for offsets in writings.partitions.values())
    erasure = Erasure(digest, time_ms, writings.identity, cut_off, alerts=alerts)
    control.announce(kafka, erasure)
    return erasure


class ErasureCheck:
    """Tells a consumer which alerts to withhold. It needs no rights on the writings topic.

    Its methods raise kafka-python's `KafkaError` while the broker does not answer.
    """

    def __init__(self, kafka: Kafka, admin: KafkaAdminClient, controls: ControlReader) -> None:
        self._kafka, self._admin, self._controls = kafka, admin, controls
        self._erasures: Mapping[str, Erasure] = {}
        self._read_at = float("-inf")

    def latest(self, subject: str) -> Erasure | None:
        """The subject's newest erasure, as of now."""
        if time.monotonic() - self._read_at > _FRESH_SECONDS:
            self._erasures, self._read_at = self._controls.read().erasures, time.monotonic()
        return self._erasures.get(subject_digest(subject)) if self._erasures else None

    def covers(self, alert: Alert, partition: int, offset: int) -> bool:
        """Whether an erasure covers the alert that was read at this place in the alerts topic."""
        if not (erasure := self.latest(alert.subject)):
            return False
        place = AlertPlace(topic_id(self._admin, self._kafka.topic("alerts")), partition, offset)
        return erasure.covers_alert(alert, place)


@contextmanager
def erasure_check(kafka: Kafka) -> Iterator[ErasureCheck]:
    with clients.admin(kafka) as admin, control_reader(kafka) as controls:
        yield ErasureCheck(kafka, admin, controls)


def tidy_erasures(kafka: Kafka, expiry_ms: int) -> int:
    """Drops each erasure of which nothing can remain, and returns how many. `expiry_ms` is that of subjects in Redis.

    It also marks the erasures of a writings topic that has been replaced, whose offsets would otherwise cover alerts
    from the new topic, and adds the topics' ids to erasures that were made before Kafka gave any. A worker therefore
    calls it before its first batch, and then now and again. Several may call it at once. Raises `StreamError` if Kafka
    fails.
    """
    with clients.admin(kafka) as admin, control_reader(kafka) as controls:
        # Taken before the control topic is read: while an erasure is unmarked, no worker has scored the new topic.
        alerts, writings = alerts_end(admin, kafka), describe_writings(admin, kafka)
        latest = controls.read().erasures
    stored = {key: record for key, record in controls.records.items() if isinstance(record, Erasure)}
    marked = {
        key: updated
        for key, erasure in stored.items()
        if erasure is latest[erasure.digest] and (updated := _up_to_date(erasure, writings, alerts)) != erasure
    }
    current = {**latest, **{erasure.digest: erasure for erasure in marked.values()}}
    spent = {digest: one for digest, one in current.items() if _outlived_its_writings(one, writings, expiry_ms)}
    spent_digests = spent.keys() - _with_alerts_left(kafka, spent, alerts)
    dropped = [key for key, one in stored.items() if one.digest in spent_digests or one is not latest[one.digest]]
    # Kafka compacts only closed segments, and closes one only when written to. So a tombstone is sent again for as
    # long as the record that it drops can still be read.
    control.write(kafka, {**marked, **dict.fromkeys([*dropped, *controls.dropped])})
    return len(dropped)


def _up_to_date(erasure: Erasure, writings: Topic, alerts: TopicEnd) -> Erasure:
    """Without ids, it would go on matching every later topic of the same name."""

    def identified(end: TopicEnd | None) -> TopicEnd | None:
        return end and replace(end, topic_id=with_id(end.topic_id, alerts.topic_id))

    return replace(
        erasure,
        topic=with_id(erasure.topic, writings.identity),
        alerts=identified(erasure.alerts),
        replaced=identified(erasure.replaced) or (None if same_topic(erasure.topic, writings.identity) else alerts),
    )


def _outlived_its_writings(erasure: Erasure, writings: Topic, expiry_ms: int) -> bool:
    """Whether neither a rebuild from the topic nor a backup of Redis could bring the subject back."""
    if time.time() * 1000 <= erasure.time_ms + expiry_ms:
        return False
    return not same_topic(erasure.topic, writings.identity) or all(
        writings.partitions[partition].first >= end for partition, end in enumerate(erasure.ends)
    )


def _with_alerts_left(kafka: Kafka, erasures: Mapping[str, Erasure], end: TopicEnd) -> set[str]:
    """The digests of those that cover an alert in the topic. It is read, since such an alert may have come late."""
    found: set[str] = set()
    if not erasures:
        return found
    with clients.consumer(kafka, auto_offset_reset="earliest") as consumer:
        for number, offset in enumerate(end.offsets):
            consumer.assign([partition := TopicPartition(kafka.topic("alerts"), number)])
            for record in clients.read_to(consumer, partition, offset, _PATIENCE_SECONDS):
                with suppress(Malformed):
                    alert = decode_alert(record.value)
                    erasure = erasures.get(subject_digest(alert.subject))
                    if erasure and erasure.covers_alert(alert, AlertPlace(end.topic_id, number, record.offset)):
                        found.add(erasure.digest)
    return found

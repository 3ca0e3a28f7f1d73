"""The words behind an alert, fetched from the writings topic by someone whose Kafka login may read it."""

import time
from collections.abc import Iterable
from contextlib import suppress

from kafka import KafkaConsumer, TopicPartition
from kafka.errors import KafkaTimeoutError, OffsetOutOfRangeError

from streams.codec import decode_writing
from streams.errors import Malformed
from streams.kafka import clients
from streams.kafka.connection import Kafka
from streams.records import Alert, Writing

_PATIENCE_SECONDS = 10


def fetch_evidence(kafka: Kafka, alerts: Iterable[Alert]) -> dict[str, Writing]:
    """The writings by their evidence's `place`, since edits share an id. What Kafka no longer holds is left out."""
    wanted = {evidence.place: (alert.subject, evidence.id) for alert in alerts for evidence in alert.evidence}
    topic = kafka.topic("writings")
    with clients.consumer(kafka, auto_offset_reset="none", fetch_max_wait_ms=50) as consumer:
        partitions = consumer.partitions_for_topic(topic) or ()
        ends = consumer.end_offsets([TopicPartition(topic, n) for n in partitions], _PATIENCE_SECONDS * 1000)
        found = {}
        for place, identity in wanted.items():
            name, partition, offset = place.rsplit(":", 2)
            at = TopicPartition(name, int(partition))
            writing = _read(consumer, at, int(offset), place) if int(offset) < ends.get(at, 0) else None
            # In a topic that was created again, the same place holds someone else's words.
            if writing and (writing.subject, writing.id) == identity:
                found[place] = writing
    return found


def _read(consumer: KafkaConsumer, at: TopicPartition, offset: int, place: str) -> Writing | None:
    consumer.assign([at])
    consumer.seek(at, offset)
    deadline = time.monotonic() + _PATIENCE_SECONDS
    with suppress(OffsetOutOfRangeError, Malformed):
        while not (records := consumer.poll(100, max_records=1).get(at)):
            if time.monotonic() > deadline:
                raise KafkaTimeoutError(place)
        return decode_writing(records[0].value, place, records[0].timestamp)
    return None

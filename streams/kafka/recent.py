"""The latest writings of the topic, read without joining a group or moving any position."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from streams.kafka import clients
from streams.kafka.connection import Kafka
from streams.kafka.control import control_reader, subject_digest
from streams.kafka.offsets import describe_writings
from streams.kafka.places import writing_in
from streams.records import Writing

_PATIENCE_SECONDS = 30


@contextmanager
def recent_writings(kafka: Kafka, span: timedelta, advance: Callable[[int], None]) -> Iterator[Iterator[Writing]]:
    """Those that arrived within `span`, partition by partition, without erased subjects' and rejected records."""
    since_ms = max(0, round((time.time() - span.total_seconds()) * 1000))
    with clients.admin(kafka) as admin:
        topic = describe_writings(admin, kafka)
    with control_reader(kafka) as controls:
        erasures = controls.read().erasures

    with clients.consumer(kafka, isolation_level="read_committed", auto_offset_reset="earliest") as consumer:

        def writings() -> Iterator[Writing]:
            partitions = clients.partitions(consumer, kafka.topic("writings"))
            starts = clients.patiently(
                consumer, lambda: consumer.offsets_for_times(dict.fromkeys(partitions, since_ms))
            )
            for partition, start in starts.items():
                if start is None:
                    continue
                consumer.assign([partition])
                consumer.seek(partition, start.offset)
                end = topic.partitions[partition.partition].end
                for record in clients.read_to(consumer, partition, end, _PATIENCE_SECONDS):
                    advance(1)
                    if record.timestamp < since_ms or not (writing := writing_in(record)):
                        continue
                    erasure = erasures.get(subject_digest(writing.subject))
                    if not (erasure and erasure.covers(topic.identity, record.partition, record.offset)):
                        yield writing

        yield writings()

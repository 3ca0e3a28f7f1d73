"""The writings topic as the broker sees it. Faust counts a failed commit as done, so lag is never taken from Faust."""

import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from kafka import KafkaAdminClient, TopicPartition
from kafka.admin import OffsetSpec
from kafka.errors import (
    CoordinatorLoadInProgressError,
    CoordinatorNotAvailableError,
    NotCoordinatorError,
    UnknownTopicOrPartitionError,
    for_code,
)
from kafka.protocol.consumer import IsolationLevel

from streams.errors import StreamError
from streams.kafka import clients
from streams.kafka.connection import Kafka


@dataclass(frozen=True)
class Offsets:
    """`committed` is the group's, and -1 until it has one."""

    first: int
    end: int
    committed: int

    @property
    def lag(self) -> int:
        return max(self.end - max(self.committed, self.first), 0)


@dataclass(frozen=True)
class Topic:
    """`identity` differs between clusters, and between a topic and a later one of the same name."""

    identity: str
    partitions: dict[int, Offsets]


def worker_group(kafka: Kafka) -> str:
    return f"{kafka.prefix}.workers"


def describe_writings(admin: KafkaAdminClient, kafka: Kafka, uncommitted: bool = False) -> Topic:
    """A partition ends where its first open transaction starts, unless `uncommitted`."""
    isolation = IsolationLevel.READ_UNCOMMITTED if uncommitted else IsolationLevel.READ_COMMITTED
    name = kafka.topic("writings")
    (described,) = admin.describe_topics([name])
    if described["error_code"] == UnknownTopicOrPartitionError.errno:
        raise StreamError(f"Kafka at {kafka.brokers} has no topic {name}: `moodstream worker` or `replay` creates it")
    if described["error_code"]:
        raise for_code(described["error_code"])()
    partitions = sorted(TopicPartition(name, partition["partition_index"]) for partition in described["partitions"])
    committed = _committed(admin, worker_group(kafka), partitions)
    first, end = (
        admin.list_partition_offsets(dict.fromkeys(partitions, edge), isolation)
        for edge in (OffsetSpec.EARLIEST, OffsetSpec.LATEST)
    )
    return Topic(
        f"{admin.describe_cluster()['cluster_id']}/{described.get('topic_id')}",
        {
            at.partition: Offsets(first[at].offset, end[at].offset, committed[at].offset if at in committed else -1)
            for at in partitions
        },
    )


def topic_replaced(kafka: Kafka) -> StreamError:
    return StreamError(
        f"the topic {kafka.topic('writings')} is not the one that Redis holds positions in: it was deleted, created "
        "again or cut short, or this is another cluster. Check --kafka and --redis; then start a worker once with "
        "--new-topic, which keeps every subject and reads the topic from its start"
    )


def _committed(admin: KafkaAdminClient, group: str, partitions: list[TopicPartition]) -> Any:
    """A new or restarted broker has no coordinator for its first seconds."""
    deadline = time.monotonic() + 30
    while time.monotonic() < deadline:
        clients.forget_coordinators(admin)
        with suppress(CoordinatorNotAvailableError, CoordinatorLoadInProgressError, NotCoordinatorError):
            return admin.list_group_offsets({group: partitions})[group]
        time.sleep(0.1)
    raise CoordinatorNotAvailableError(group)

"""Topics as the broker sees them. Lag comes from here, never from Faust, which counts a failed commit as done."""

import time
from dataclasses import dataclass
from typing import Any

from kafka import KafkaAdminClient, TopicPartition
from kafka.admin import OffsetSpec
from kafka.errors import LeaderNotAvailableError, UnknownTopicOrPartitionError, for_code
from kafka.protocol.consumer import IsolationLevel

from streams.errors import StreamError
from streams.kafka import clients
from streams.kafka.connecting import internals
from streams.kafka.connection import Kafka
from streams.kafka.identity import NO_ID

# One broker of several may hear of a topic this much later than another, as when it has just returned.
_NEWS_SECONDS = 3


@dataclass(frozen=True)
class Offsets:
    """One partition's oldest offset, its end, and the workers' committed offset, which is -1 until they commit."""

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
    """The writings topic now. A partition ends where its first open transaction starts, unless `uncommitted`."""
    isolation = IsolationLevel.READ_UNCOMMITTED if uncommitted else IsolationLevel.READ_COMMITTED

    def ask() -> Topic:
        described, group = _describe(admin, kafka.topic("writings")), worker_group(kafka)
        leaders = _leaders(admin, described)
        internals.forget_roles(admin)
        committed = admin.list_group_offsets({group: list(leaders)})[group]
        first, end = (
            internals.offsets_at(admin, leaders, edge, isolation) for edge in (OffsetSpec.EARLIEST, OffsetSpec.LATEST)
        )
        return Topic(
            f"{admin.describe_cluster()['cluster_id']}/{_id(described)}",
            {
                at.partition: Offsets(first[at], end[at], committed[at].offset if at in committed else -1)
                for at in leaders
            },
        )

    return clients.patiently(admin, ask)


def ends(
    client: Any, name: str, isolation: IsolationLevel = IsolationLevel.READ_UNCOMMITTED
) -> dict[TopicPartition, int]:
    """The offset that the next record of each partition will get. `client` is a consumer or an admin client.

    Use it in place of a consumer's `end_offsets`, which believes a leader that has been replaced. It waits for a topic
    that is missing as it does for a leader, and then raises `KafkaError`.
    """

    def ask() -> dict[TopicPartition, int]:
        (described,) = internals.describe_by(client, name, [None], 1)
        return internals.offsets_at(client, _leaders(client, described), OffsetSpec.LATEST, isolation)

    return clients.patiently(client, ask)


def topic_id(admin: KafkaAdminClient, name: str) -> str:
    """Kafka's id for a topic, which differs for a later topic of the same name."""
    return _id(clients.patiently(admin, lambda: _describe(admin, name)))


def topic_replaced(kafka: Kafka) -> StreamError:
    """The error for a writings topic whose identity is not the one that Redis knows."""
    return StreamError(
        f"the topic {kafka.topic('writings')} is not the one that Redis holds positions in: it was deleted, created "
        "again or cut short, or this is another cluster. Check --kafka and --redis; then start a worker once with "
        "--new-topic, which keeps every subject and reads the topic from its start"
    )


def _describe(admin: KafkaAdminClient, name: str) -> Any:
    deadline = time.monotonic() + _NEWS_SECONDS
    while (described := admin.describe_topics([name])[0])["error_code"] == UnknownTopicOrPartitionError.errno:
        if len(internals.known_brokers(admin)) == 1 or time.monotonic() > deadline:
            brokers = admin.opened_with.brokers
            raise StreamError(f"Kafka at {brokers} has no topic {name}: `moodstream worker` or `replay` creates it")
        time.sleep(0.1)
    if described["error_code"]:
        raise for_code(described["error_code"])()
    return described


def _id(described: Any) -> str:
    return str(described.get("topic_id") or NO_ID)


def _leaders(client: Any, described: Any) -> dict[TopicPartition, int]:
    """Each partition, in order, with its leader: the newest that two brokers know of, if the topic is on several.

    A broker that was frozen or cut off names itself until it hears that it was replaced, and gives the ends that it had
    then. An erasure would cover too little, a worker would take the topic to have been cut short, and a reader would
    stop before a promotion, an erasure or an alert.
    """
    if described["error_code"]:
        raise for_code(described["error_code"])()
    name, views = described["name"], [described]
    in_sync = {broker for one in described["partitions"] for broker in one["isr_nodes"]}
    if len(in_sync) > 1:
        views += internals.describe_by(client, name, in_sync, 2)
    claims = sorted(
        (one["partition_index"], one.get("leader_epoch", -1), one["leader_id"])
        for view in views
        for one in view["partitions"]
    )
    newest = {TopicPartition(name, number): (leader, epoch) for number, epoch, leader in claims}
    for partition, (leader, epoch) in newest.items():
        if leader == -1:
            raise LeaderNotAvailableError
        internals.learn_leader(client, partition, leader, epoch)
    return {partition: leader for partition, (leader, _) in newest.items()}

"""Every use of kafka-python's private attributes, each for a fault that no public call avoids.

pyproject.toml holds kafka-python to the versions that these were tested with.
"""

from collections.abc import Callable, Collection
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition
from kafka.admin import OffsetSpec
from kafka.errors import KafkaConnectionError, NodeNotReadyError, UnknownBrokerIdError
from kafka.future import Future
from kafka.net.manager import KafkaConnectionManager
from kafka.net.transport import KafkaSSLTransport, KafkaTCPTransport
from kafka.protocol.consumer import IsolationLevel
from kafka.protocol.metadata import MetadataRequest

_Receive = Callable[[Any], tuple[bytes, Exception | None]]


def keep_last_replies() -> None:
    """kafka-python drops a reply that it reads together with the connection's end, as a refused login's often is.

    With this, it takes the reply first. The socket stays readable, so its next read finds the end again.
    """

    def reply_before_end(receive: _Receive) -> _Receive:
        def patched(transport: Any) -> tuple[bytes, Exception | None]:
            data, error = receive(transport)
            return data, None if data else error

        return patched

    for kind in (KafkaTCPTransport, KafkaSSLTransport):
        kind._sock_recv = reply_before_end(kind._sock_recv)


def limit_connection_setup() -> None:
    """Gives a new connection as long as a request, TLS handshake included.

    kafka-python's clients take no setting for it, and would wait for ever on the handshake with a frozen broker.
    """
    build_transport = KafkaConnectionManager._build_transport

    async def patched(manager: Any, node: Any, timeout_at: float) -> Any:
        connection = manager._conns.get(node.node_id)
        timer = manager._net.call_at(timeout_at, lambda: connection.close(KafkaConnectionError("Connection timed out")))
        try:
            return await build_transport(manager, node, timeout_at)
        finally:
            manager._net.cancel(timer)

    KafkaConnectionManager._build_transport = patched
    KafkaConnectionManager.socket_connection_setup_timeout_ms = lambda manager, _: manager.config["request_timeout_ms"]


def retry_unknown_brokers() -> None:
    """Has a request to a broker that the client does not know yet fail as any other does, by its future.

    An old leader can name as the new one a broker that has just returned. The fetch from it would raise while it is
    marked as under way, and the consumer would never fetch from that broker again.
    """
    send = KafkaConnectionManager.send

    def patched(manager: Any, *arguments: Any, **options: Any) -> Any:
        try:
            return send(manager, *arguments, **options)
        except UnknownBrokerIdError as error:
            manager.cluster.request_update()
            return Future().failure(NodeNotReadyError(str(error)))

    KafkaConnectionManager.send = patched


def describe_older_clusters() -> None:
    """`describe_cluster` fails on a reply that lacks a later release's field, as Kafka 2.8's does.

    With this, it falls back on the metadata, which has the cluster's id too.
    """
    describe = KafkaAdminClient._describe_cluster

    async def patched(admin: Any) -> Any:
        try:
            return await describe(admin)
        except KeyError:
            return await admin._get_cluster_metadata([])

    KafkaAdminClient._describe_cluster = patched


def known_brokers(client: Any) -> list[Any]:
    """Those that the cluster last told this client of, which need not be among those that it started from."""
    cluster = client._metadata if isinstance(client, KafkaProducer) else client._manager.cluster
    return list(cluster.brokers())


def describe_by(client: Any, topic: str, brokers: Collection[int | None], wanted: int) -> list[Any]:
    """The topic as the first `wanted` of those brokers to answer describe it. None stands for any one broker.

    `describe_topics` leaves no choice of broker, and a consumer lacks it.
    """

    async def ask() -> list[Any]:
        replies: list[Any] = []
        errors: list[BaseException] = []
        enough = Future()

        def take(outcome: Any) -> None:
            (errors if isinstance(outcome, BaseException) else replies).append(outcome)
            if not enough.is_done and len(replies) == wanted:
                enough.success(None)
            elif not enough.is_done and len(brokers) - len(errors) < wanted:
                enough.failure(outcome)

        for broker in brokers:
            topics = [MetadataRequest.MetadataRequestTopic(name=topic)]
            client._manager.send(MetadataRequest(topics=topics, allow_auto_topic_creation=False), broker).add_both(take)
        await enough
        return [reply.to_dict()["topics"][0] for reply in replies]

    return list(client._manager.run(ask))


def offsets_at(
    client: Any, leaders: dict[TopicPartition, int], edge: OffsetSpec, isolation: IsolationLevel
) -> dict[TopicPartition, int]:
    """As `list_partition_offsets`, which would ask whichever leaders some one broker names."""

    async def ask() -> dict[TopicPartition, int]:
        found: dict[TopicPartition, Any] = {}
        for broker in set(leaders.values()):
            edges = {at: edge for at, leader in leaders.items() if leader == broker}
            request = KafkaAdminClient._list_partition_offsets_request(edges, isolation.value)
            reply = await client._manager.send(request, broker)
            found |= KafkaAdminClient._list_partition_offsets_process_response(reply)
        return {at: found[at].offset for at in leaders}

    return dict(client._manager.run(ask))


def learn_leader(client: Any, partition: TopicPartition, broker: int, epoch: int) -> None:
    """Unless it knows a newer one. A consumer would go on fetching nothing from a leader that has been replaced."""
    client._manager.cluster.update_partition_leader(partition, broker, epoch)


def leave_fenced_brokers(consumer: KafkaConsumer) -> None:
    """Closes each connection to a broker that the cluster has given up on.

    A request to join a group waits as long as `max_poll_interval_ms`, even for a coordinator that has frozen.
    """

    def close_them(cluster: Any) -> None:
        live = {(broker.host, broker.port) for broker in cluster.brokers()}
        for node_id, connection in list(consumer._manager._conns.items()):
            node = cluster.broker_metadata(node_id)
            if not cluster.is_bootstrap(node_id) and not (node and (node.host, node.port) in live):
                connection.close(KafkaConnectionError("The broker has left the cluster"))

    consumer._cluster.add_listener(close_them)


def abandon_pending_records(producer: KafkaProducer) -> None:
    """Finishes a `close` that timed out. It raises before it stops the sender's thread, and again when collected."""
    producer._sender.force_close()
    producer._closed = True


def forget_roles(admin: KafkaAdminClient) -> None:
    """The admin client would ask its first coordinator and controller for ever, though those roles move."""
    admin._manager.cluster._coordinators.clear()
    admin._controller_id = None


def request_rejoin(consumer: KafkaConsumer) -> None:
    """Keeps a join going that new partitions began and that outlasts one `poll`.

    The consumer would otherwise abandon it, and never again send a heartbeat or get a record.
    """
    consumer._coordinator.request_rejoin()

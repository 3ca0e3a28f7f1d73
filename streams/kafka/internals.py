"""Every use of kafka-python's private attributes, each for a fault that no public call avoids.

pyproject.toml holds kafka-python to the versions that these were tested with.
"""

from collections.abc import Callable
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer
from kafka.net.transport import KafkaSSLTransport, KafkaTCPTransport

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


def abandon_pending_records(producer: KafkaProducer) -> None:
    """Finishes a `close` that timed out. It raises before it stops the sender's thread, and again when collected."""
    producer._sender.force_close()
    producer._closed = True


def forget_coordinators(admin: KafkaAdminClient) -> None:
    """The admin client would ask a group's first coordinator for ever, though the role moves between brokers."""
    admin._manager.cluster._coordinators.clear()


def request_rejoin(consumer: KafkaConsumer) -> None:
    """Keeps a join going that new partitions began and that outlasts one `poll`.

    The consumer would otherwise abandon it, and never again send a heartbeat or get a record.
    """
    consumer._coordinator.request_rejoin()

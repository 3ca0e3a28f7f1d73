"""Every use of kafka-python's private attributes, each for a fault that no public call avoids.

pyproject.toml holds kafka-python to the versions that these were tested with.
"""

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer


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

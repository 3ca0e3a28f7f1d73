"""kafka-python's clients, opened and closed so that a failure is one line that names the broker."""

import logging
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from logging.handlers import BufferingHandler
from typing import Any

from kafka import ConsumerRebalanceListener, KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition
from kafka.errors import KafkaError, KafkaTimeoutError

from streams.errors import StreamError
from streams.kafka.connection import Kafka

CONNECT_SECONDS = 5

_CAUSES = {
    "CERTIFICATE_VERIFY_FAILED": "its certificate is not trusted for this host; check MOODSTREAM_KAFKA_CA_FILE",
    "SaslMechanism": "it does not offer this mechanism; check MOODSTREAM_KAFKA_SASL_MECHANISM",
    "SaslAuthenticationFailed": "it refused the login; check MOODSTREAM_KAFKA_USERNAME and MOODSTREAM_KAFKA_PASSWORD",
    "IllegalSaslState": "it takes no login on this port; unset MOODSTREAM_KAFKA_SASL_MECHANISM",
    "ECONNREFUSED": "nothing listens there; set MOODSTREAM_KAFKA, or see `moodstream services up`",
    "DNS": "its name is unknown; check MOODSTREAM_KAFKA",
    "socket disconnected": "it closed the connection; check the login and TLS settings",
}

# At DEBUG, kafka-python logs whole records and requests: writings' text, and passwords.
logging.getLogger("kafka").setLevel(max(logging.INFO, logging.getLogger("kafka").getEffectiveLevel()))


@contextmanager
def admin(kafka: Kafka) -> Iterator[KafkaAdminClient]:
    with _explained(kafka), closing(_connect(KafkaAdminClient, kafka)) as client:
        yield client


@contextmanager
def producer(kafka: Kafka, **config: Any) -> Iterator[KafkaProducer]:
    """Leaving the block waits for nothing: a record is delivered only once its future says so."""
    with _explained(kafka):
        client = _connect(KafkaProducer, kafka, allow_auto_create_topics=False, **config)
        try:
            yield client
        finally:
            try:
                client.close(timeout=0)
            except KafkaTimeoutError:
                # With records pending, `close` raises before it stops its thread, and again when collected.
                client._sender.force_close()
                client._closed = True


@contextmanager
def consumer(kafka: Kafka, **config: Any) -> Iterator[KafkaConsumer]:
    """It commits only when told to."""
    with _explained(kafka):
        client = _connect(KafkaConsumer, kafka, allow_auto_create_topics=False, enable_auto_commit=False, **config)
        try:
            yield client
        finally:
            client.close(autocommit=False, timeout_ms=CONNECT_SECONDS * 1000)


def partitions(consumer: KafkaConsumer, topic: str) -> list[TopicPartition]:
    """Of a topic that exists. A broker may learn of a new one late, and kafka-python then answers with none."""
    deadline = time.monotonic() + CONNECT_SECONDS
    while not (numbers := consumer.partitions_for_topic(topic)):
        if time.monotonic() > deadline:
            raise StreamError(f"Kafka shows no partitions of {topic}: was it deleted, or may this login not read it?")
        time.sleep(0.1)
    return [TopicPartition(topic, number) for number in numbers]


def read_to(consumer: KafkaConsumer, partition: TopicPartition, end: int, patience: float) -> Iterator[Any]:
    """The records from its position up to `end`. It raises once none has come for `patience` seconds."""
    deadline = time.monotonic() + patience
    while (consumer.position(partition, patience * 1000) or 0) < end:
        if time.monotonic() > deadline:
            raise KafkaTimeoutError(f"could not read {partition.topic} to its end")
        for record in consumer.poll(100).get(partition, ()):
            if record.offset >= end:
                consumer.seek(partition, record.offset)
                return
            yield record
            deadline = time.monotonic() + patience


def forget_coordinators(client: KafkaAdminClient) -> None:
    """kafka-python's admin client would ask a group's first coordinator for ever, though it moves between brokers."""
    client._manager.cluster._coordinators.clear()


class Membership(ConsumerRebalanceListener):  # type: ignore[misc]
    """Whether a consumer is still `joining` its group, in which case its assignment means nothing."""

    def __init__(self, consumer: KafkaConsumer) -> None:
        self.joining = True
        self._consumer = consumer

    def on_partitions_revoked(self, revoked: object) -> None:
        self.joining = True
        # Unless asked to rejoin, kafka-python abandons a join that new partitions began and that outlasts one `poll`.
        # The consumer then has no heartbeat and no records, for good.
        self._consumer._coordinator.request_rejoin()

    def on_partitions_assigned(self, assigned: object) -> None:
        self.joining = False


def join(consumer: KafkaConsumer, topic: str) -> Membership:
    membership = Membership(consumer)
    consumer.subscribe([topic], listener=membership)
    # The group's leader shares out the partitions that it knows of, which are none until it has asked.
    partitions(consumer, topic)
    return membership


def _connect(kind: Any, kafka: Kafka, **config: Any) -> Any:
    # A failed bootstrap raises a bare timeout. Only the log says why.
    heard, log = BufferingHandler(10_000), logging.getLogger("kafka.net")
    log.addHandler(heard)
    # kafka-python would wait up to 30 s before it tried a returned broker again.
    config.setdefault("reconnect_backoff_max_ms", 1000)
    try:
        return kind(**kafka.client_config(), bootstrap_timeout_ms=CONNECT_SECONDS * 1000, **config)
    except KafkaError as error:
        said = " ".join([str(error), *(record.getMessage() for record in heard.buffer)])
        unknown = f"no answer over {kafka.security_protocol}; check the address, and the TLS and login settings"
        cause = next((cause for sign, cause in _CAUSES.items() if sign in said), unknown)
        raise StreamError(f"cannot reach Kafka at {kafka.brokers}: {cause}") from None
    finally:
        log.removeHandler(heard)


@contextmanager
def _explained(kafka: Kafka) -> Iterator[None]:
    try:
        yield
    except KafkaError as error:
        raise StreamError(f"Kafka at {kafka.brokers} failed: {type(error).__name__}") from None

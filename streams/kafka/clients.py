"""kafka-python's clients. A `KafkaError` that leaves one of these blocks becomes a `StreamError` of one line."""

import logging
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from logging.handlers import BufferingHandler
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition
from kafka.errors import KafkaError, KafkaTimeoutError, TopicAuthorizationFailedError
from tenacity import Retrying, retry_if_not_result, stop_after_delay, wait_fixed

from streams.errors import StreamError
from streams.kafka import internals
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
internals.keep_last_replies()


@contextmanager
def admin(kafka: Kafka) -> Iterator[KafkaAdminClient]:
    with _as_stream_errors(kafka), closing(_connect(KafkaAdminClient, kafka)) as client:
        yield client


@contextmanager
def producer(kafka: Kafka, **config: Any) -> Iterator[KafkaProducer]:
    """Leaving the block waits for nothing: a record is delivered only once its future says so."""
    with _as_stream_errors(kafka):
        client = _connect(KafkaProducer, kafka, allow_auto_create_topics=False, **config)
        try:
            yield client
        finally:
            try:
                client.close(timeout=0)
            except KafkaTimeoutError:
                internals.abandon_pending_records(client)


@contextmanager
def consumer(kafka: Kafka, **config: Any) -> Iterator[KafkaConsumer]:
    """It commits only when told to."""
    with _as_stream_errors(kafka):
        client = _connect(KafkaConsumer, kafka, allow_auto_create_topics=False, enable_auto_commit=False, **config)
        try:
            yield client
        finally:
            client.close(autocommit=False, timeout_ms=CONNECT_SECONDS * 1000)


def partitions(consumer: KafkaConsumer, topic: str) -> list[TopicPartition]:
    """The partitions of a topic that exists. It waits briefly, since a broker may learn of a new topic late."""
    numbers = Retrying(
        retry=retry_if_not_result(bool),
        wait=wait_fixed(0.1),
        stop=stop_after_delay(CONNECT_SECONDS),
        retry_error_callback=lambda _: None,
    )(consumer.partitions_for_topic, topic)
    if not numbers:
        raise StreamError(f"Kafka shows no partitions of {topic}: was it deleted, or may this login not read it?")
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


def _connect(kind: Any, kafka: Kafka, **config: Any) -> Any:
    # A failed bootstrap raises a bare timeout. Only the log says why.
    captured, log = BufferingHandler(10_000), logging.getLogger("kafka.net")
    log.addHandler(captured)
    # kafka-python would wait up to 30 s before it tried a returned broker again.
    config.setdefault("reconnect_backoff_max_ms", 1000)
    try:
        return kind(**kafka.client_config(), bootstrap_timeout_ms=CONNECT_SECONDS * 1000, **config)
    except KafkaError as error:
        logged = " ".join([str(error), *(record.getMessage() for record in captured.buffer)])
        unknown = f"no answer over {kafka.security_protocol}; check the address, and the TLS and login settings"
        cause = next((cause for sign, cause in _CAUSES.items() if sign in logged), unknown)
        raise StreamError(f"cannot reach Kafka at {kafka.brokers}: {cause}") from None
    finally:
        log.removeHandler(captured)


@contextmanager
def _as_stream_errors(kafka: Kafka) -> Iterator[None]:
    try:
        yield
    except TopicAuthorizationFailedError:
        raise StreamError(
            f"Kafka at {kafka.brokers} refused this login one of the topics {kafka.prefix}.*: "
            "docs/operating.md lists the rights that each command needs"
        ) from None
    except KafkaError as error:
        raise StreamError(f"Kafka at {kafka.brokers} failed: {type(error).__name__}") from None

"""kafka-python's clients, opened and closed so that a failure is one line that names the broker."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer
from kafka.errors import KafkaError

from streams.connection import Kafka
from streams.errors import StreamError

CONNECT_SECONDS = 5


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
            client.close(timeout=0)


@contextmanager
def consumer(kafka: Kafka, **config: Any) -> Iterator[KafkaConsumer]:
    """It commits only when told to."""
    with _explained(kafka):
        client = _connect(KafkaConsumer, kafka, allow_auto_create_topics=False, enable_auto_commit=False, **config)
        try:
            yield client
        finally:
            client.close(autocommit=False, timeout_ms=CONNECT_SECONDS * 1000)


def _connect(kind: Any, kafka: Kafka, **config: Any) -> Any:
    try:
        return kind(**kafka.client_config(), bootstrap_timeout_ms=CONNECT_SECONDS * 1000, **config)
    except KafkaError as error:
        raise StreamError(f"cannot reach Kafka at {kafka.brokers}: {error}") from None


@contextmanager
def _explained(kafka: Kafka) -> Iterator[None]:
    try:
        yield
    except KafkaError as error:
        raise StreamError(f"Kafka at {kafka.brokers} failed: {type(error).__name__}") from None

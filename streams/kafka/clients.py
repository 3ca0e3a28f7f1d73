"""kafka-python's clients. A `KafkaError` that leaves one of these blocks becomes a `StreamError` of one line."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any, TypeVar

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition
from kafka.errors import (
    AuthorizationError,
    GroupAuthorizationFailedError,
    KafkaConnectionError,
    KafkaError,
    KafkaTimeoutError,
    RetriableError,
    SaslAuthenticationFailedError,
    TopicAuthorizationFailedError,
    UnknownBrokerIdError,
)
from kafka.net.sasl.oauth import AbstractTokenProvider
from tenacity import (
    RetryCallState,
    Retrying,
    retry,
    retry_if_exception_type,
    retry_if_not_result,
    stop_after_attempt,
    stop_after_delay,
    wait_exponential,
    wait_fixed,
)

from streams.errors import StreamError
from streams.kafka.connecting import internals
from streams.kafka.connecting.oauth import Tokens
from streams.kafka.connecting.probe import address_of, probe
from streams.kafka.connection import Kafka

T = TypeVar("T")

# How long every broker may be down, as in a restart, before that is reported.
CONNECT_SECONDS = 5
RIGHTS = "docs/kafka.md lists the rights that each role needs"

# The second is raised for a partition that has no leader just now, and the third for a token that has just expired.
PASSING = (RetriableError, UnknownBrokerIdError, SaslAuthenticationFailedError)

# At DEBUG, kafka-python logs whole records and requests: writings' text, and passwords.
logging.getLogger("kafka").setLevel(max(logging.INFO, logging.getLogger("kafka").getEffectiveLevel()))
internals.keep_last_replies()
internals.limit_connection_setup()
internals.retry_unknown_brokers()
internals.describe_older_clusters()


@contextmanager
def admin(kafka: Kafka) -> Iterator[KafkaAdminClient]:
    with _as_stream_errors(kafka), closing(_connect(KafkaAdminClient, kafka)) as client:
        yield client


@contextmanager
def producer(kafka: Kafka, **config: Any) -> Iterator[KafkaProducer]:
    """Leaving the block waits for nothing: a record is delivered only once its future says so."""
    defaults = {
        "max_block_ms": round(kafka.timeout * 1000),
        "delivery_timeout_ms": round((kafka.timeout + kafka.request_timeout) * 1000),
    }
    with _as_stream_errors(kafka):
        client = _connect(KafkaProducer, kafka, allow_auto_create_topics=False, **defaults | config)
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


def answering_brokers(kafka: Kafka) -> list[str]:
    """Those of `kafka.brokers` that take the login and answer now. If none does, `StreamError` says why."""
    config, deadline = _config(kafka), time.monotonic() + CONNECT_SECONDS
    if kafka.tokens:
        kafka.tokens.current()
    while not (answers := probe(kafka.brokers.split(","), config, kafka.request_timeout)).brokers:
        if answers.refused or time.monotonic() > deadline:
            raise StreamError(f"cannot reach Kafka at {kafka.brokers}: {answers.cause}")
        time.sleep(0.25)
    return answers.brokers


def patiently(client: Any, ask: Callable[[], T]) -> T:
    """Repeats `ask`, a call on one of this module's clients, while the cluster recovers from the loss of a broker.

    It raises the last `KafkaError` after the connection's `timeout`, or as soon as no broker at all answers.
    """
    started = time.monotonic()
    try:
        return ask()  # Nearly always enough, and far quicker than setting up the retries.
    except PASSING:
        if not _may_recover(client, started):
            raise

    def hopeless(_: RetryCallState) -> bool:
        return not _may_recover(client, started)

    return Retrying(
        retry=retry_if_exception_type(PASSING), wait=wait_exponential(0.05, max=1), stop=hopeless, reraise=True
    )(ask)


def confirm(producer: KafkaProducer, sent: Any) -> None:
    """Returns once the broker has confirmed the record whose future is `sent`, and otherwise raises `KafkaError`."""
    patiently(producer, lambda: sent.get(CONNECT_SECONDS))


def partitions(consumer: KafkaConsumer, topic: str) -> list[TopicPartition]:
    """The partitions of a topic that exists. It waits briefly, since a broker may learn of a new topic late."""
    numbers = Retrying(
        retry=retry_if_not_result(bool),
        wait=wait_fixed(0.1),
        stop=stop_after_delay(CONNECT_SECONDS),
        retry_error_callback=lambda _: None,
    )(patiently, consumer, lambda: consumer.partitions_for_topic(topic))
    if not numbers:
        raise StreamError(f"Kafka shows no partitions of {topic}: was it deleted, or may this login not read it?")
    return [TopicPartition(topic, number) for number in numbers]


def poll(consumer: KafkaConsumer, timeout_ms: int, most: int | None = None) -> dict[TopicPartition, list[Any]]:
    """Nothing comes while the cluster is away, as from an idle topic. kafka-python's own `poll` now and then raises."""
    try:
        return dict(consumer.poll(timeout_ms, most))
    except PASSING:
        time.sleep(timeout_ms / 1000)
        return {}


def read_to(consumer: KafkaConsumer, partition: TopicPartition, end: int, patience: float) -> Iterator[Any]:
    """The records from its position up to `end`.

    Once none has come for `patience` seconds it raises `KafkaTimeoutError`, unless the cluster may still recover.
    """
    since = time.monotonic()
    deadline = since + patience
    while (position := patiently(consumer, lambda: consumer.position(partition, patience * 1000)) or 0) < end:
        if time.monotonic() > deadline:
            if not _may_recover(consumer, since):
                raise KafkaTimeoutError(f"could not read {partition.topic} to its end")
            deadline = time.monotonic() + patience
        most = min(end - position, consumer.config["max_poll_records"])
        for record in poll(consumer, 100, most).get(partition, ()):
            if record.offset >= end:
                consumer.seek(partition, record.offset)
                return
            yield record
            since = time.monotonic()
            deadline = since + patience


def _may_recover(client: Any, failing_since: float) -> bool:
    kafka, waited = client.opened_with, time.monotonic() - failing_since
    if waited > kafka.timeout:
        return False
    if waited < 1:
        return True  # Most failures pass by then, and a probe costs every broker a login.
    addresses = {*map(address_of, internals.known_brokers(client)), *kafka.brokers.split(",")}
    return bool(probe(addresses, _config(kafka), CONNECT_SECONDS).brokers)


# A broker may fail between its answer and the client's start.
@retry(retry=retry_if_exception_type(KafkaTimeoutError), stop=stop_after_attempt(3), reraise=True)
def _connect(kind: Any, kafka: Kafka, **config: Any) -> Any:
    defaults = _config(kafka)
    defaults |= {
        "bootstrap_servers": answering_brokers(kafka),
        "bootstrap_timeout_ms": defaults["request_timeout_ms"],
        # kafka-python would wait up to 30 s before it tried a returned broker again.
        "reconnect_backoff_max_ms": 1000,
    }
    client = kind(**defaults | config)
    client.opened_with = kafka
    return client


def _config(kafka: Kafka) -> dict[str, Any]:
    return kafka.client_config() | {"sasl_oauth_token_provider": kafka.tokens and _TokenProvider(kafka.tokens)}


class _TokenProvider(AbstractTokenProvider):  # type: ignore[misc]
    def __init__(self, tokens: Tokens) -> None:
        self._tokens = tokens

    def token(self) -> str:
        try:
            return self._tokens.current()
        except StreamError as error:
            # Any other kind of error would end the client's own tasks.
            raise KafkaConnectionError(str(error)) from None

    def extensions(self) -> dict[str, str]:
        return self._tokens.extensions


@contextmanager
def _as_stream_errors(kafka: Kafka) -> Iterator[None]:
    try:
        yield
    except AuthorizationError as error:
        kinds = {TopicAuthorizationFailedError: "topics", GroupAuthorizationFailedError: "groups"}
        what = f"one of the {kinds[type(error)]} {kafka.prefix}.*" if type(error) in kinds else "a right on the cluster"
        raise StreamError(f"Kafka at {kafka.brokers} refused this login {what}: {RIGHTS}") from None
    except KafkaError as error:
        raise StreamError(f"Kafka at {kafka.brokers} failed: {type(error).__name__}") from None

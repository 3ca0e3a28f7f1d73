"""Sending a request's writings to Kafka, and waiting until it has confirmed them."""

import time
import weakref
from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack
from threading import Lock

from kafka import KafkaProducer
from kafka.errors import KafkaError

from streams.codec import encode
from streams.errors import StreamError
from streams.kafka import clients
from streams.kafka.connection import Kafka
from streams.kafka.topics import ensure_topics
from streams.records import Writing

TIMEOUT_SECONDS = 8


class Sender:
    """Threads share one. It connects when first used, and again after a failure.

    While Kafka is away, one request at a time waits for it and the others fail at once. Otherwise a platform's
    retries would take every thread of the server, and leave reviewers none.
    """

    def __init__(self, kafka: Kafka) -> None:
        self._kafka = kafka
        self._producer: KafkaProducer | None = None
        self._failure: str | None = None
        self._connecting, self._open = Lock(), ExitStack()
        weakref.finalize(self, self._open.close)  # See `PlaceReader`.

    def send(self, writings: Sequence[Writing]) -> None:
        """Returns once every in-sync replica has them all. If it raises `StreamError`, some may still have arrived.

        It waits for a partition's new leader, and gives up within seconds if no broker answers.
        """
        producer, topic = self._connected(), self._kafka.topic("writings")
        try:
            sent = [producer.send(topic, encode(writing), writing.subject.encode()) for writing in writings]
            for future in sent:
                clients.confirm(producer, future)
        except KafkaError as error:
            failure = f"Kafka at {self._kafka.brokers} did not confirm the writings ({type(error).__name__})"
            if producer is self._producer:
                self._producer, self._failure = None, failure
            raise StreamError(failure) from None

    def close(self) -> None:
        self._producer = None
        self._open.close()

    def _connected(self) -> KafkaProducer:
        if producer := self._producer:
            return producer
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not self._connecting.acquire(timeout=0.05):
            if self._failure or time.monotonic() > deadline:
                raise StreamError(self._failure or f"Kafka at {self._kafka.brokers} is slow to answer")
        try:
            if self._producer is None:
                self.close()
                ensure_topics(self._kafka, only="writings")
                self._producer = self._open.enter_context(self._new_producer())
                self._failure = None
            return self._producer
        except StreamError as error:
            self._failure = str(error)
            raise
        finally:
            self._connecting.release()

    def _new_producer(self) -> AbstractContextManager[KafkaProducer]:
        return clients.producer(
            self._kafka,
            acks="all",
            compression_type=self._kafka.compression,
            # A reviewer's page decodes a whole batch to read one writing of it.
            batch_size=2**15,
            metrics_enabled=False,
        )

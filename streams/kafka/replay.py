"""Sending a corpus to the writings topic, and accounting for every writing."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Any

from kafka import KafkaProducer
from kafka.errors import KafkaError
from kafka.partitioner import murmur2

from streams.codec import encode
from streams.corpus.corpus import Corpus
from streams.corpus.ordering import by_round, by_time
from streams.corpus.tally import counted, some
from streams.errors import StreamError
from streams.kafka import clients
from streams.kafka.connection import Kafka
from streams.kafka.topics import ensure_topics
from streams.limits import EARLIEST
from streams.records import Writing

# kafka-python's own buffer has no bound.
_UNCONFIRMED_BYTES = 8 * 2**20
_LIVE_BATCH = 1000


def replay(
    kafka: Kafka,
    corpus: Corpus,
    speed: float | None = None,
    timeout: float | None = None,
    advance: Callable[[int], None] = lambda count: None,
) -> int:
    """Sends files round by round, or by time at `speed` times the real pace; and a live source as it comes.

    Returns the number of writings once the broker has confirmed them all. Otherwise it raises `StreamError`, which
    says which are missing. `advance` is told each time that some more are confirmed. A writing may take `timeout`
    seconds, by default the connection's.
    """
    if corpus.live and speed is not None:
        raise StreamError("--speed needs a file: a live source is sent as it arrives")
    ensure_topics(kafka, only="writings")
    timeout = timeout or kafka.timeout
    milliseconds = int(timeout * 1000)
    with clients.producer(
        kafka,
        compression_type=kafka.compression,
        batch_size=2**17,
        linger_ms=20,
        max_block_ms=milliseconds,
        request_timeout_ms=min(milliseconds // 2, round(kafka.request_timeout * 1000)),
        delivery_timeout_ms=milliseconds,
        metrics_enabled=False,
    ) as producer:
        delivery = _Delivery(producer, kafka.topic("writings"), timeout, advance)
        if corpus.live:
            bursts: Iterable[Iterable[Writing]] = corpus.batches(_LIVE_BATCH)
        else:
            bursts = [by_round(corpus)] if speed is None else _paced(corpus, speed)
        if not all(map(delivery.send, bursts)):
            raise StreamError(_describe_missing(kafka, corpus, delivery))
    return delivery.confirmed


class _Delivery:
    """Stops sending at the first failure, so that a second replay fills the gap in order."""

    def __init__(self, producer: KafkaProducer, topic: str, timeout: float, advance: Callable[[int], None]) -> None:
        self.confirmed = 0
        self.failed: list[str] = []
        self.cause = ""
        self._producer, self._topic, self._timeout, self._advance = producer, topic, timeout, advance
        self._pending: deque[tuple[Any, str, int]] = deque()
        self._pending_bytes = 0
        partitions = len(producer.partitions_for(topic))
        # Kafka's default partitioner, cached: in Python its hash takes as long as the rest of a send.
        self._partition = lru_cache(2**16)(lambda key: (murmur2(key) & 0x7FFFFFFF) % partitions)

    def send(self, writings: Iterable[Writing]) -> bool:
        """Whether the broker has confirmed every one."""
        for writing in writings:
            key, value = writing.subject.encode(), encode(writing)
            try:
                future = self._producer.send(self._topic, value, key, partition=self._partition(key))
            except KafkaError as error:
                self._fail(writing.place, error)
                break
            size = len(value) + 500
            self._pending.append((future, writing.place, size))
            self._pending_bytes += size
            if self._pending_bytes > _UNCONFIRMED_BYTES:
                self._await_confirmations(_UNCONFIRMED_BYTES * 3 // 4)
            if self.failed:
                break
        self._await_confirmations(0)
        return not self.failed

    def _await_confirmations(self, down_to: int) -> None:
        before, deadline = self.confirmed, time.monotonic() + self._timeout + 1
        while self._pending_bytes > down_to or (self.failed and self._pending):
            future, place, size = self._pending.popleft()
            self._pending_bytes -= size
            try:
                if not future.succeeded():
                    future.get(max(deadline - time.monotonic(), 0.0))
                self.confirmed += 1
            except KafkaError as error:
                self._fail(place, error)
        self._advance(self.confirmed - before)

    def _fail(self, place: str, error: KafkaError) -> None:
        self.failed.append(place)
        self.cause = self.cause or type(error).__name__


def _paced(writings: Iterable[Writing], speed: float) -> Iterator[list[Writing]]:
    """Bursts of the writings that are due."""
    start, first, burst = 0.0, None, list[Writing]()
    for when, writing in by_time(writings):
        if first is None and when > EARLIEST:
            start, first = time.monotonic(), when
        due = start + (when - first).total_seconds() / speed if first else 0.0
        if burst and (due > time.monotonic() or len(burst) == 10 * _LIVE_BATCH):
            yield burst
            burst = []
        if (wait := due - time.monotonic()) > 0:
            time.sleep(wait)
        burst.append(writing)
    yield burst


def _describe_missing(kafka: Kafka, corpus: Corpus, delivery: _Delivery) -> str:
    total, failed = corpus.tally.writings, delivery.failed
    remedy = (
        "Send those again, and all that followed them"
        if corpus.live
        else "Replay the whole corpus again: a writing sent twice counts once"
    )
    return (
        f"Kafka at {kafka.brokers} confirmed {delivery.confirmed:,} of {counted(total, 'writing')} ({delivery.cause}). "
        f"Missing: {len(failed):,} unconfirmed ({some(failed)}) and {total - delivery.confirmed - len(failed):,} "
        f"never sent. {remedy}"
    )

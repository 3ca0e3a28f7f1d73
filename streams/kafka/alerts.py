"""Reading the alerts topic: all that it holds now, or each alert as it comes."""

import logging
import re
import time
from collections import OrderedDict
from collections.abc import Callable, Collection, Generator, Iterator
from contextlib import suppress
from typing import Any

from kafka import KafkaConsumer, TopicPartition
from kafka.errors import KafkaError, KafkaTimeoutError
from kafka.structs import OffsetAndMetadata

from streams.codec import decode_alert
from streams.errors import Malformed, StreamError
from streams.kafka import clients
from streams.kafka.connection import Kafka
from streams.kafka.topics import ensure_topics
from streams.records import Alert

REMEMBERED_IDS = 100_000
_CHECK_SECONDS = 10
_JOIN_SECONDS = 60
_POLL_MS = 200
_NOT_JOINED = "has not let it join its group (is another member stuck on an alert, or the coordinator down?)"

_log = logging.getLogger(__name__)


def read_alerts(kafka: Kafka) -> list[Alert]:
    """Every alert that the topic holds, once, without waiting for more."""
    return list(follow_alerts(kafka, from_beginning=True, until_idle=0))


def follow_alerts(
    kafka: Kafka,
    *,
    from_beginning: bool = False,
    until_idle: float | None = None,
    group: str | None = None,
    conditions: Collection[str] = (),
    warn: Callable[[str], None] = _log.warning,
) -> Generator[Alert, None, None]:
    """Alerts without repeats, until the topic is read to its end and has been quiet for `until_idle` seconds.

    A group starts at the oldest alert and then resumes where it stopped. An alert counts as handled, and may be
    committed, only once the caller asks for the next.
    """
    if group is not None and not re.fullmatch(r"[\w.-]{1,100}", group, re.ASCII):
        raise StreamError("--group may hold only letters, digits, '.', '_' and '-', 100 at most")
    ensure_topics(kafka, only="alerts")
    seen: OrderedDict[str, None] = OrderedDict()
    recalled = set()
    with clients.consumer(kafka, **_config(kafka, group)) as consumer:
        membership = clients.join(consumer, kafka.topic("alerts")) if group else None
        if not group:
            _assign(consumer, kafka.topic("alerts"), from_beginning)
        handled: dict[TopicPartition, OffsetAndMetadata] = {}
        try:
            for partition, records in _polled(consumer, kafka, membership, until_idle, warn):
                if group and partition not in recalled:
                    # A worker may resend an alert after the group has stopped, so it looks back as it resumes.
                    seen |= dict.fromkeys(_ids_before(kafka, partition, records[0].offset))
                    recalled.add(partition)
                for record in records:
                    alert = _decoded(record, warn)
                    if alert and (not conditions or alert.condition in conditions) and alert.id not in seen:
                        yield alert
                        seen[alert.id] = None
                        if len(seen) > REMEMBERED_IDS:
                            seen.popitem(last=False)
                    handled[partition] = OffsetAndMetadata(record.offset + 1, "", -1)
                if group:
                    _commit(consumer, handled, warn)
        finally:
            if group:
                _commit(consumer, handled, warn)


def _config(kafka: Kafka, group: str | None) -> dict[str, Any]:
    return {
        "group_id": group and f"{kafka.topic('alerts')}.{group}",
        "auto_offset_reset": "earliest",
        "fetch_max_wait_ms": _POLL_MS,
        "max_poll_records": 100,
        "session_timeout_ms": 10_000,
        # A webhook may be retried for days. Heartbeats still show whether the process lives.
        "max_poll_interval_ms": 7 * 86_400_000,
    }


def _assign(consumer: KafkaConsumer, topic: str, from_beginning: bool) -> None:
    partitions = clients.partitions(consumer, topic)
    consumer.assign(partitions)
    if not from_beginning:
        for partition, end in consumer.end_offsets(partitions).items():
            consumer.seek(partition, end)


def _polled(
    consumer: KafkaConsumer,
    kafka: Kafka,
    membership: clients.Membership | None,
    until_idle: float | None,
    warn: Callable[[str], None],
) -> Iterator[tuple[TopicPartition, list[Any]]]:
    """Silence may mean a lost broker, so the broker is asked before silence is taken for idleness."""
    quiet_since = member_until = time.monotonic()
    told = None
    while True:
        batches, now = consumer.poll(_POLL_MS), time.monotonic()
        joining = membership is not None and membership.joining
        # A join that ends outside `poll` starts over, so a joining consumer seldom stops to ask.
        patience = _CHECK_SECONDS if joining or until_idle is None else until_idle
        if batches:
            yield from batches.items()
            quiet_since = now = time.monotonic()
        elif now - quiet_since >= patience:
            trouble = _NOT_JOINED if joining and now - member_until >= _JOIN_SECONDS else None
            try:
                if _caught_up(consumer, kafka.topic("alerts")) and not joining and until_idle is not None:
                    return
            except KafkaTimeoutError:
                trouble = "stopped answering"
            if trouble and until_idle is not None:
                raise StreamError(f"Kafka at {kafka.brokers} {trouble}: alerts may be unread")
            if trouble and trouble != told:
                warn(f"Kafka at {kafka.brokers} {trouble}; waiting")
            told = trouble
            if joining or until_idle is None:
                quiet_since = time.monotonic()
        if not joining:
            member_until = now


def _caught_up(consumer: KafkaConsumer, topic: str) -> bool:
    """It asks the broker even when other members of the group have all the partitions."""
    partitions, timeout_ms = consumer.assignment(), _CHECK_SECONDS * 1000
    ends = consumer.end_offsets(list(partitions or [TopicPartition(topic, 0)]), timeout_ms)
    return all((consumer.position(partition, timeout_ms) or 0) >= ends[partition] for partition in partitions)


def _ids_before(kafka: Kafka, partition: TopicPartition, end: int) -> Iterator[str]:
    if not end:
        return
    with clients.consumer(kafka, auto_offset_reset="earliest", fetch_max_wait_ms=_POLL_MS) as consumer:
        consumer.assign([partition])
        consumer.seek(partition, max(0, end - REMEMBERED_IDS))
        # Where Kafka falls silent it gives up: that can only show an alert twice, and the caller tells of the silence.
        with suppress(KafkaTimeoutError):
            for record in clients.read_to(consumer, partition, end, _CHECK_SECONDS):
                with suppress(Malformed):
                    yield decode_alert(record.value).id


def _decoded(record: Any, warn: Callable[[str], None]) -> Alert | None:
    try:
        return decode_alert(record.value)
    except Malformed as error:
        warn(f"{record.topic}:{record.partition}:{record.offset} is not an alert, and is skipped: {error}")
        return None


def _commit(consumer: KafkaConsumer, handled: dict[TopicPartition, Any], warn: Callable[[str], None]) -> None:
    if not handled:
        return
    try:
        consumer.commit(dict(handled), _CHECK_SECONDS * 1000)
    except KafkaError as error:
        warn(f"could not save the group's position ({type(error).__name__}); some alerts may come again")
    handled.clear()

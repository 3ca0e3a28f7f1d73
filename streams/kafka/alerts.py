"""Reading the alerts topic: all that it holds now, or each alert as it comes."""

import logging
import time
from collections import OrderedDict
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import Any, TypeVar

from kafka import KafkaConsumer, TopicPartition
from kafka.errors import AuthorizationError, KafkaError
from tenacity import RetryCallState, Retrying, retry_if_exception, wait_fixed

from streams.codec import arrival, decode_alert
from streams.errors import Malformed, StreamError
from streams.kafka import clients
from streams.kafka.connection import Kafka
from streams.kafka.erasures import ErasureCheck, erasure_check
from streams.kafka.groups import Group, group_id
from streams.kafka.offsets import ends
from streams.kafka.topics import ensure_topics
from streams.records import Alert

T = TypeVar("T")
# Sends an alert somewhere, and returns whether it did. Before each try it asks its second argument whether the alert
# has been erased meanwhile, and if so returns False.
Deliver = Callable[[Alert, Callable[[], bool]], bool]
# Gets all the alerts that are waiting, oldest first, each with the time when Kafka received it. It returns True once it
# has sent one message for them all, or False to have each of them delivered.
Summarize = Callable[[Sequence[tuple[Alert, datetime]]], bool]

REMEMBERED_IDS = 100_000
_MOST_READ_AHEAD = 100_000
_CHECK_SECONDS = 10
_JOIN_SECONDS = 60
_POLL_MS = 200
_NOT_JOINED = "has not let it join its group (is another member stuck on an alert, or the coordinator down?)"
_SILENT = "stopped answering"

_log = logging.getLogger(__name__)


def read_alerts(kafka: Kafka) -> list[Alert]:
    """Every alert that the topic holds and no erasure covers, once, without waiting for more."""
    return list(follow_alerts(kafka, from_beginning=True, until_idle=0))


def follow_alerts(
    kafka: Kafka,
    *,
    from_beginning: bool = False,
    until_idle: float | None = None,
    group: str | None = None,
    conditions: Collection[str] = (),
    urgent: bool = False,
    deliver: Deliver | None = None,
    summarize: Summarize | None = None,
    warn: Callable[[str], None] = _log.warning,
) -> Generator[Alert, None, None]:
    """Yields the alerts for `conditions` (by default all), without repeats and without those that an erasure covers.

    With `urgent`, it leaves out the routine ones.

    It ends once the topic is read to its end and has been quiet for `until_idle` seconds, and then raises
    `StreamError` if the broker does not answer. With no `until_idle` it never ends, and waits for such a broker.

    A `group` starts at the oldest alert and later resumes where it stopped. An alert counts as handled only once the
    caller asks for the next. With `deliver`, an alert is yielded only after that has sent it, or
    `summarize` has sent a message that stands for it.
    """
    config = _config(kafka, None if group is None else group_id(kafka, group))
    ensure_topics(kafka, only=("alerts", "control"))
    with clients.consumer(kafka, **config) as consumer, erasure_check(kafka) as erasures:
        follower = _Follower(kafka, consumer, erasures, until_idle, warn)
        if group is None:
            follower.assign(from_beginning)
        else:
            follower.join(group, conditions, urgent)
        yield from follower.alerts(conditions, urgent, deliver, summarize)


class _Follower:
    """The state of one call of `follow_alerts`."""

    def __init__(
        self,
        kafka: Kafka,
        consumer: KafkaConsumer,
        erasures: ErasureCheck,
        until_idle: float | None,
        warn: Callable[[str], None],
    ) -> None:
        self._kafka, self._consumer, self._erasures = kafka, consumer, erasures
        self._topic, self._until_idle, self._warn = kafka.topic("alerts"), until_idle, warn
        self._group: Group | None = None
        self._seen: OrderedDict[tuple[str, int], None] = OrderedDict()
        self._resumed: set[TopicPartition] = set()
        self._retrying = Retrying(retry=retry_if_exception(_may_pass), wait=wait_fixed(1), after=self._tell_once)

    def assign(self, from_beginning: bool) -> None:
        starts = ends(self._consumer, self._topic)
        self._consumer.assign(list(starts))
        if not from_beginning:
            for partition, end in starts.items():
                self._consumer.seek(partition, end)

    def join(self, name: str, conditions: Collection[str], urgent: bool) -> None:
        self._group = Group(self._consumer, name, conditions, urgent, self._warn)
        self._group.join(self._topic)

    def alerts(
        self, conditions: Collection[str], urgent: bool, deliver: Deliver | None, summarize: Summarize | None
    ) -> Iterator[Alert]:
        group = self._group
        for partition, records in self._batches():
            if group:
                self._patiently(partial(group.check, partition))
                self._recall_earlier(partition, records[0].offset)
            deliver_each = deliver
            if summarize:
                records.extend(self._read_ahead(partition, records[-1].offset + 1))
                if summarize(self._waiting(records, conditions, urgent)):
                    deliver_each = None
            try:
                for record in records:
                    alert = self._decoded(record)
                    wanted = alert is not None and _is_wanted(alert, conditions, urgent)
                    if alert and wanted:
                        yield from self._unless_withheld(alert, record, deliver_each)
                    if group:
                        group.mark_handled(partition, record.offset)
                        # A stop in the middle of a batch must not wake someone again for all of it.
                        if deliver_each and wanted:
                            group.commit()
            finally:
                if group:
                    group.commit()

    def _read_ahead(self, partition: TopicPartition, start: int) -> list[Any]:
        """The partition's further records, which the group's consumer then skips. Those it misses, that one reads."""
        end, records = min(self._consumer.highwater(partition) or 0, start + _MOST_READ_AHEAD), []
        if start < end:
            with suppress(StreamError), clients.consumer(self._kafka, auto_offset_reset="earliest") as consumer:
                consumer.assign([partition])
                consumer.seek(partition, start)
                records = list(clients.read_to(consumer, partition, end, _CHECK_SECONDS))
                self._consumer.seek(partition, end)
        return records

    def _waiting(self, records: list[Any], conditions: Collection[str], urgent: bool) -> list[tuple[Alert, datetime]]:
        """The alerts among `records` that would be delivered."""
        waiting: dict[tuple[str, int], tuple[Alert, datetime]] = {}
        for record in records:
            with suppress(Malformed):
                alert = decode_alert(record.value)
                if _is_wanted(alert, conditions, urgent) and not self._is_erased(alert, record):
                    waiting.setdefault(self._repeat_key(alert), (alert, arrival(record.timestamp)))
        return [one for key, one in waiting.items() if key not in self._seen]

    def _unless_withheld(self, alert: Alert, record: Any, deliver: Deliver | None) -> Iterator[Alert]:
        if (key := self._repeat_key(alert)) in self._seen:
            return
        is_erased = partial(self._is_erased, alert, record)
        if is_erased() or (deliver and not deliver(alert, is_erased)):
            self._warn(f"{_place(record)} is withheld, since its subject has been erased")
            return
        yield alert
        self._remember(key)

    def _is_erased(self, alert: Alert, record: Any) -> bool:
        return self._patiently(lambda: self._erasures.covers(alert, record.partition, record.offset))

    def _repeat_key(self, alert: Alert) -> tuple[str, int]:
        """A writing that is sent again after an erasure raises an alert with the old id, which is no repeat."""
        erasure = self._patiently(lambda: self._erasures.latest(alert.subject))
        return alert.id, erasure.time_ms if erasure else 0

    def _remember(self, key: tuple[str, int]) -> None:
        self._seen[key] = None
        if len(self._seen) > REMEMBERED_IDS:
            self._seen.popitem(last=False)

    def _recall_earlier(self, partition: TopicPartition, end: int) -> None:
        """Reads what the group handled in earlier runs, since a worker may send one of those alerts again."""
        first_batch = partition not in self._resumed
        self._resumed.add(partition)
        if not (first_batch and end):
            return
        with clients.consumer(self._kafka, auto_offset_reset="earliest", fetch_max_wait_ms=_POLL_MS) as consumer:
            consumer.assign([partition])
            consumer.seek(partition, max(0, end - REMEMBERED_IDS))
            # Stopping early can only show an alert twice, and `_batches` reports a silent broker.
            with suppress(*clients.PASSING):
                for record in clients.read_to(consumer, partition, end, _CHECK_SECONDS):
                    with suppress(Malformed):
                        if not self._is_erased(alert := decode_alert(record.value), record):
                            self._remember(self._repeat_key(alert))

    def _decoded(self, record: Any) -> Alert | None:
        try:
            return decode_alert(record.value)
        except Malformed as error:
            self._warn(f"{_place(record)} is not an alert, and is skipped: {error}")
            return None

    def _batches(self) -> Iterator[tuple[TopicPartition, list[Any]]]:
        """A lost broker looks like an idle topic, so after a quiet spell it asks the broker where the topic ends."""
        until_idle = self._until_idle
        quiet_since = member_until = time.monotonic()
        reported = None
        while True:
            batches, now = clients.poll(self._consumer, _POLL_MS), time.monotonic()
            joining = self._group is not None and self._group.joining
            # Asking restarts a join that is under way, so a joining consumer asks seldom.
            patience = _CHECK_SECONDS if joining or until_idle is None else until_idle
            if batches:
                yield from batches.items()
                quiet_since = now = time.monotonic()
            elif now - quiet_since >= patience:
                trouble = _NOT_JOINED if joining and now - member_until >= _JOIN_SECONDS else None
                try:
                    if self._caught_up() and not joining and until_idle is not None:
                        return
                except clients.PASSING:
                    trouble = _SILENT
                if trouble and trouble != reported:
                    self._report(trouble)
                reported = trouble
                if joining or until_idle is None:
                    quiet_since = time.monotonic()
            if not joining:
                member_until = now

    def _caught_up(self) -> bool:
        """It asks the broker even when other members of the group have all the partitions."""
        consumer, timeout_ms = self._consumer, _CHECK_SECONDS * 1000
        partitions, end = consumer.assignment(), ends(consumer, self._topic)
        return clients.patiently(
            consumer, lambda: all((consumer.position(at, timeout_ms) or 0) >= end.get(at, 0) for at in partitions)
        )

    def _patiently(self, ask: Callable[[], T]) -> T:
        """Waits for a broker that does not answer: an alert may go out only once it is known not to be erased."""
        try:
            return ask()  # Nearly always enough, and far quicker than setting up the retries.
        except KafkaError:
            return self._retrying(ask)

    def _tell_once(self, state: RetryCallState) -> None:
        if state.attempt_number == 1:
            self._report(_SILENT)

    def _report(self, trouble: str) -> None:
        if self._until_idle is not None:
            raise StreamError(f"Kafka at {self._kafka.brokers} {trouble}: alerts may be unread")
        self._warn(f"Kafka at {self._kafka.brokers} {trouble}; waiting")


def _is_wanted(alert: Alert, conditions: Collection[str], urgent: bool) -> bool:
    return (not conditions or alert.condition in conditions) and (not urgent or alert.urgency == "urgent")


def _config(kafka: Kafka, group: str | None) -> dict[str, Any]:
    return {
        "group_id": group,
        "auto_offset_reset": "earliest",
        "fetch_max_wait_ms": _POLL_MS,
        "max_poll_records": 100,
        "session_timeout_ms": round(kafka.session_timeout * 1000),
        "heartbeat_interval_ms": round(kafka.session_timeout * 1000 / 4),
        # A coordinator that has frozen in the middle of a join is noticed this soon.
        "metadata_max_age_ms": 10_000,
        # A webhook may be retried for days. Heartbeats still show whether the process lives.
        "max_poll_interval_ms": 7 * 86_400_000,
    }


def _may_pass(error: BaseException) -> bool:
    return isinstance(error, KafkaError) and not isinstance(error, AuthorizationError)


def _place(record: Any) -> str:
    return f"{record.topic}:{record.partition}:{record.offset}"

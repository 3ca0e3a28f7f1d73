"""A consumer group on the alerts topic: joining it, and its saved position."""

import re
from collections.abc import Callable, Collection

from kafka import ConsumerRebalanceListener, KafkaConsumer, TopicPartition
from kafka.errors import KafkaError
from kafka.structs import OffsetAndMetadata

from streams.errors import StreamError
from streams.kafka import clients
from streams.kafka.connecting import internals
from streams.kafka.connection import Kafka

_TIMEOUT_MS = 10_000
_EVERY_CONDITION = "every condition"


def group_id(kafka: Kafka, name: str) -> str:
    """Kafka's name for the group that `--group` calls `name`."""
    if not re.fullmatch(r"[\w.-]{1,100}", name, re.ASCII):
        raise StreamError("--group may hold only letters, digits, '.', '_' and '-', 100 at most")
    return f"{kafka.topic('alerts')}.{name}"


class Group(ConsumerRebalanceListener):  # type: ignore[misc]
    """One consumer's membership of a group. While it is `joining`, the consumer's assignment means nothing.

    A position moves past the alerts that a filter leaves out too. So each is saved with the `conditions` and the
    urgency that it was reached under, and a member that asks for others is refused.
    """

    def __init__(
        self, consumer: KafkaConsumer, name: str, conditions: Collection[str], urgent: bool, warn: Callable[[str], None]
    ) -> None:
        self.joining = True
        self._consumer, self._name, self._warn = consumer, name, warn
        self._filter = ", ".join(sorted(set(conditions))) or _EVERY_CONDITION
        if urgent:
            self._filter += " (urgent only)"
        self._handled: dict[TopicPartition, OffsetAndMetadata] = {}
        self._checked: set[TopicPartition] = set()

    def join(self, topic: str) -> None:
        """Raises `StreamError` if the group follows other conditions, and warns of alerts that it can no longer get."""
        # This also teaches the consumer the partitions. As the group's leader, it shares out only those it knows.
        partitions = clients.partitions(self._consumer, topic)
        firsts = clients.patiently(self._consumer, lambda: self._consumer.beginning_offsets(partitions, _TIMEOUT_MS))
        for partition, first in firsts.items():
            saved = self._saved_position(partition)
            if saved and saved.offset < first:
                self._warn(f"Kafka deleted {first - saved.offset:,} of the alerts before {self._name} had read them")
            if saved and not saved.metadata:
                self._warn(
                    f"the position of {self._name} does not say which conditions it follows, and is taken to be for "
                    f"{self._filter}. If it last ran with another --condition, a new --group gets what it passed over"
                )
        internals.leave_fenced_brokers(self._consumer)
        self._consumer.subscribe([topic], listener=self)

    def check(self, partition: TopicPartition) -> None:
        """Call before using a partition's records: another member may have had it since `join`."""
        if partition not in self._checked:
            self._saved_position(partition)
            self._checked.add(partition)

    def mark_handled(self, partition: TopicPartition, offset: int) -> None:
        self._handled[partition] = OffsetAndMetadata(offset + 1, self._filter, -1)

    def commit(self) -> None:
        """Saves what was marked as handled. A failure only repeats alerts, so it is a warning."""
        handled, self._handled = self._handled, {}
        try:
            if handled:
                clients.patiently(self._consumer, lambda: self._consumer.commit(handled, _TIMEOUT_MS))
        except KafkaError as error:
            self._warn(f"could not save the group's position ({type(error).__name__}); some alerts may come again")

    def on_partitions_revoked(self, revoked: object) -> None:
        self.joining = True
        internals.request_rejoin(self._consumer)

    def on_partitions_assigned(self, assigned: object) -> None:
        self.joining = False
        self._checked.clear()

    def _saved_position(self, partition: TopicPartition) -> OffsetAndMetadata | None:
        saved = clients.patiently(
            self._consumer, lambda: self._consumer.committed(partition, metadata=True, timeout_ms=_TIMEOUT_MS)
        )
        if saved and saved.metadata and saved.metadata != self._filter:
            raise StreamError(
                f"the group {self._name} follows {saved.metadata}, so following {self._filter} in it would skip "
                "alerts: give the same --condition and --urgent as before, or a new --group, which starts at the "
                "oldest alert"
            )
        return saved

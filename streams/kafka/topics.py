"""Creating the topics, each with a stated retention."""

from typing import Any

from kafka import KafkaAdminClient
from kafka.errors import AuthorizationError, RetriableError, TopicAlreadyExistsError, for_code

from streams.errors import StreamError
from streams.kafka import clients
from streams.kafka.connecting import internals
from streams.kafka.connection import Kafka

PARTITIONS = 6
RETENTION_DAYS = {"writings": 30, "alerts": 30, "scores": 7, "rejects": 7}
_DAY_MS = 86_400_000
# Without the second, Kafka might keep a dropped erasure for as long as the topic stays small.
_COMPACTED = {"cleanup.policy": "compact", "max.compaction.lag.ms": str(_DAY_MS)}


def ensure_topics(
    kafka: Kafka,
    partitions: int = PARTITIONS,
    retention_days: int = RETENTION_DAYS["writings"],
    only: str | tuple[str, ...] | None = None,
) -> None:
    """Create the missing topics, or `only` those of the given kinds, and leave the others as they are.

    `partitions` and `retention_days` are those of the writings topic.
    """
    kinds = {
        kind: {"num_partitions": partitions if kind == "writings" else 1, "configs": _expiring(days)}
        for kind, days in (RETENTION_DAYS | {"writings": retention_days}).items()
    }
    kinds["control"] = {"num_partitions": 1, "configs": _COMPACTED}
    chosen = (only,) if isinstance(only, str) else only or kinds
    wanted = {kafka.topic(kind): options for kind, options in kinds.items() if kind in chosen}
    with clients.admin(kafka) as admin:
        clients.patiently(admin, lambda: _create_missing(admin, kafka, wanted))


def _create_missing(admin: KafkaAdminClient, kafka: Kafka, wanted: dict[str, Any]) -> None:
    existing = set(admin.list_topics())
    missing = {name: options for name, options in wanted.items() if name not in existing}
    if not missing:
        return
    internals.forget_roles(admin)
    for topic in admin.create_topics(missing, raise_errors=False)["topics"]:
        error = for_code(topic["error_code"])
        if issubclass(error, RetriableError):
            raise error()
        if topic["error_code"] not in (0, TopicAlreadyExistsError.errno):
            cause = topic.get("error_message") or error.__name__
            if issubclass(error, AuthorizationError):
                cause = f"this login may not create it, or may not see that it exists; {clients.RIGHTS}"
            raise StreamError(f"Kafka at {kafka.brokers} would not create the topic {topic['name']}: {cause}")
    admin.wait_for_topics(missing, timeout_ms=kafka.timeout * 1000)


def _expiring(days: int) -> dict[str, str]:
    return {
        "cleanup.policy": "delete",
        "retention.ms": str(days * _DAY_MS),
        # Kafka deletes whole segments, so a segment's span adds to the retention.
        "segment.ms": str(_DAY_MS),
        # Retention and expiry then run on the broker's clock, whatever a producer claims.
        "message.timestamp.type": "LogAppendTime",
    }

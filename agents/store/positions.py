"""What a shard holds about one partition: how far it is counted, and the outbox of messages that await the broker."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import reduce

from msgspec import Struct, msgpack

from agents.store.hashes import FORMAT, HEAD, REVISION, Fields, Write, decode_head, encode, partition_key
from streams.kafka.identity import same_topic, with_id

OUTBOX = b"ob"


class Message(Struct, frozen=True, array_like=True, gc=False):
    """An encoded record for the alerts, scores or rejects topic, as `kind` says. A resend is the same bytes."""

    kind: str
    key: bytes | None
    value: bytes


class Position(Struct, frozen=True):
    """Every record before `offset`, in the topic with this identity, is counted. A new partition has no `topic`."""

    revision: bytes | None = None
    topic: str | None = None
    offset: int = 0
    outbox: tuple[Message, ...] = ()
    # How many of those records were not scored, and how many only in part, each by reason. `status` shows them.
    skipped: dict[str, int] = {}
    partly_read: dict[str, int] = {}
    rereading_until: int = 0  # the offset that it had reached when an eviction made it go back


class _PositionHead(Struct, array_like=True):
    format: int
    topic: str
    offset: int
    skipped: dict[str, int] = {}
    partly_read: dict[str, int] = {}
    rereading_until: int = 0


_HEADS = msgpack.Decoder(_PositionHead)
_OUTBOXES = msgpack.Decoder(tuple[Message, ...])


def read_position(fields: Fields) -> Position:
    stored, outbox = fields[HEAD], fields[OUTBOX]
    if stored is None:
        return Position()
    head, messages = decode_head(_HEADS, stored), _OUTBOXES.decode(outbox) if outbox else ()
    return Position(
        fields[REVISION], head.topic, head.offset, messages, head.skipped, head.partly_read, head.rereading_until
    )


def write_position(partition: int, position: Position) -> Write:
    """It applies only if Redis is still at the position's `revision`."""
    head = _PositionHead(
        FORMAT, position.topic or "", position.offset, position.skipped, position.partly_read, position.rereading_until
    )
    return Write(partition_key(partition), position.revision, {HEAD: encode(head), OUTBOX: encode(position.outbox)})


def merge_positions(by_shard: Sequence[Position]) -> Position:
    """One partition over all shards: it is counted as far as the shard that is furthest behind. It has no revision."""
    topics = [position.topic for position in by_shard if position.topic]
    topic = reduce(with_id, topics) if topics else None
    if topic and not all(same_topic(topic, other) for other in topics):
        topic = "several"  # A --new-topic was interrupted. This is no topic's identity, so it must be given again.
    skipped = sum((Counter(position.skipped) for position in by_shard), Counter[str]())
    if "lost" in skipped:
        # Nobody knows whose the deleted records were, so each shard that missed them has counted them all.
        skipped["lost"] = max(position.skipped.get("lost", 0) for position in by_shard)
    return Position(
        topic=topic,
        offset=min(position.offset for position in by_shard),
        outbox=tuple(message for position in by_shard for message in position.outbox),
        skipped=dict(skipped),
        partly_read=dict(sum((Counter(position.partly_read) for position in by_shard), Counter[str]())),
        rereading_until=max(position.rereading_until for position in by_shard),
    )


def belong_to_another_topic(positions: Mapping[int, Position], topic: str) -> bool:
    return any(not same_topic(position.topic or topic, topic) for position in positions.values())

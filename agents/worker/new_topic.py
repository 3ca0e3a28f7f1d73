"""A topic that is not the one Redis holds positions in is never taken for a redelivery."""

import logging

from agents.settings import Settings
from agents.store.positions import Position, are_foreign, position_fields
from agents.store.store import Tables, Write
from streams.kafka.offsets import Topic, topic_replaced

log = logging.getLogger(__name__)


async def check_positions(tables: Tables, topic: Topic, settings: Settings) -> None:
    """Refuse positions in another topic; or, with `new_topic`, move them to its start. Subjects stay as they are."""
    if not settings.new_topic:
        if are_foreign(await tables.positions(topic.partitions), topic.identity):
            raise topic_replaced(settings.kafka)
        return
    while not await tables.save(writes := await _restarts(tables, topic)):
        continue
    if writes:
        log.warning("Reading the new topic from its start", extra={"event": "new_topic"})


async def _restarts(tables: Tables, topic: Topic) -> list[Write]:
    keys = [key async for key in tables.redis.scan_iter(tables.partition_key("*"), count=10_000)]
    positions = await tables.positions({0, *(int(key.rpartition(b":")[2]) for key in keys)})
    if not (stale := {number for number, position in positions.items() if _is_stale(number, position, topic)}):
        return []
    # The new topic may have fewer partitions, and it always has a first: unconfirmed alerts all move there.
    letters = [letter for number in sorted({0, *stale}) for letter in positions[number].outbox]
    return [
        Write(
            tables.partition_key(number),
            positions[number].revision,
            position_fields(topic.identity, 0, letters if number == 0 else ()),
        )
        for number in {0, *stale}
    ]


def _is_stale(number: int, position: Position, topic: Topic) -> bool:
    end = topic.partitions[number].end if number in topic.partitions else 0
    return position.topic not in (None, topic.identity) or position.offset > end

"""The check, at start-up, that the positions in Redis are positions in this writings topic."""

import logging

from agents.settings import Settings
from agents.store.hashes import Write
from agents.store.positions import Position, belong_to_another_topic, write_position
from agents.store.store import Store
from streams.kafka.identity import same_topic
from streams.kafka.offsets import Topic, topic_replaced

log = logging.getLogger(__name__)


async def check_positions(store: Store, topic: Topic, settings: Settings) -> None:
    """Refuse positions in another topic; or, with `new_topic`, move them to its start. Subjects stay as they are."""
    if not settings.new_topic:
        if belong_to_another_topic(await store.positions(topic.partitions), topic.identity):
            raise topic_replaced(settings.kafka)
        return
    known, moved = {0, *await store.known_partitions()}, False
    for shard in store.shards:
        while not await shard.save(writes := _moves_to_start(await shard.positions(known), topic)):
            continue
        moved |= bool(writes)
    if moved:
        log.warning("Reading the new topic from its start", extra={"event": "new_topic"})


def _moves_to_start(positions: dict[int, Position], topic: Topic) -> list[Write]:
    if not (stale := {number for number, position in positions.items() if _is_stale(number, position, topic)}):
        return []
    # The new topic may have fewer partitions, and it always has a first: unconfirmed alerts all move there.
    unsent = tuple(message for number in sorted({0, *stale}) for message in positions[number].outbox)
    return [
        write_position(number, Position(positions[number].revision, topic.identity, 0, unsent if number == 0 else ()))
        for number in {0, *stale}
    ]


def _is_stale(number: int, position: Position, topic: Topic) -> bool:
    end = topic.partitions[number].end if number in topic.partitions else 0
    return not same_topic(position.topic or topic.identity, topic.identity) or position.offset > end

"""What a cluster asks of a worker: dividing a batch between the shards, and watching them move between nodes."""

import logging
import math
from dataclasses import replace

from agents.store.server import Server, Sighting
from agents.store.shards import shard_number
from agents.worker.batch import Batch

log = logging.getLogger(__name__)

# By then a moved shard is taken to be in its new node's replicas and append-only file.
_SETTLING_SECONDS = 10


def split_by_shard(batch: Batch, shards: int) -> list[Batch]:
    """Each part has its own shard's records and all of the spans, so that every shard's positions move on.

    A record must fall to the same shard whenever it is read, or two shards could each leave it to the other. So a
    writing that the scorer rejects stays with its subject. Records with no subject fall to the first shard.
    """
    if shards == 1:
        return [batch]
    parts = [replace(batch, arrivals=[], deletions=[], rejected=[], records=0, tokens=0) for _ in range(shards)]
    for arrival in (*batch.arrivals, *batch.deletions):
        parts[shard_number(arrival.digest, shards)].add(arrival)
    for rejected in batch.rejected:
        parts[shard_number(rejected.digest, shards) if rejected.digest else 0].add(rejected)
    return parts


class ReshardingWatch:
    """Notices a node that fails, or restarts, while a shard is being moved or has just been.

    A resharding hands a shard over key by key, in no order. A node that then loses its last seconds can keep the
    positions and lose subjects, which is the one loss that positions do not reveal. The caller clears
    `may_have_lost_keys` once it has started a rebuild.
    """

    def __init__(self) -> None:
        self.may_have_lost_keys = False
        self._last: Server | None = None
        self._seen_at, self._moved_at = 0.0, -math.inf

    @property
    def sighting(self) -> Sighting | None:
        """What to store for a later worker's `catch_up`. None outside a cluster."""
        if not (self._last and self._last.homes):
            return None
        return Sighting(self._last.handovers, self._seen_at - self._moved_at < _SETTLING_SECONDS)

    def catch_up(self, earlier: Sighting, server: Server) -> None:
        """Judges the time in which no worker watched, and in which the order of events is therefore unknown.

        A move has two ends, so when one fails the other's count of handovers still shows it. A primary that was added
        or removed was one end of a move, and may have failed unseen.
        """
        before, now = earlier.handovers, server.handovers
        moved = len(before) != len(now) or any(before[run] != now[run] for run in before.keys() & now.keys())
        if (moved or earlier.unsettled) and before.keys() != now.keys():
            self.may_have_lost_keys = True

    def observe(self, server: Server, now: float) -> None:
        if None in server.homes:
            return  # The nodes were asked just as a shard changed hands.
        last = self._last or server
        # A failover also changes a shard's home, but to a new run and from one that is gone.
        if server.resharding or any(
            old != new and (old in server.runs or new in last.runs)
            for old, new in zip(last.homes, server.homes, strict=True)
        ):
            if now - self._moved_at > _SETTLING_SECONDS:
                log.info("Redis is moving a shard to another node", extra={"event": "resharding"})
            self._moved_at = now
        # Adding or removing a primary changes the runs in one direction only.
        replaced = last.runs - server.runs and server.runs - last.runs
        # Counted to the last look, since nothing can be seen while a node is down.
        if replaced and self._seen_at - self._moved_at < _SETTLING_SECONDS:
            self.may_have_lost_keys = True
        self._last, self._seen_at = server, now

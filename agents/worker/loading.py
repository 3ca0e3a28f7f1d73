"""What a batch needs from Redis."""

from collections import defaultdict

from agents.store import format_1
from agents.store.hashes import HEAD, Fields
from agents.store.history import EARLIEST, History, bucket_of, deletion_mark
from agents.store.positions import Position
from agents.store.shards import Shard
from agents.worker.batch import Batch

Stored = tuple[dict[int, Position], dict[str, Fields]]


async def load(shard: Shard, batch: Batch) -> Stored:
    """The positions of the batch's partitions, and by digest the fields of its subjects that `plan_commit` reads."""
    buckets: defaultdict[str, set[bytes]] = defaultdict(lambda: {EARLIEST})
    for one in batch.arrivals:
        buckets[one.digest].add(bucket_of(one.fingerprint))
    for one in batch.deletions:
        buckets[one.digest].add(bucket_of(deletion_mark(one.writing.id)))
    positions, subjects = await shard.load(batch.spans, buckets)
    if older := {digest for digest, fields in subjects.items() if format_1.may_have_ids(fields[HEAD])}:
        ids: dict[str, list[str]] = {digest: [] for digest in older}
        for one in batch.arrivals:
            if one.digest in older:
                ids[one.digest].append(one.writing.id)
        await _load_more(shard, subjects, {digest: format_1.id_fields(ids[digest]) for digest in older})
        further = {digest: format_1.alert_and_series_fields(History(subjects[digest]), ids[digest]) for digest in older}
        await _load_more(shard, subjects, further)
    return positions, subjects


async def _load_more(shard: Shard, subjects: dict[str, Fields], names: dict[str, set[bytes]]) -> None:
    """The revision of the first load is kept, so the save is refused if the subject has changed in between."""
    if names := {digest: fields for digest, fields in names.items() if fields}:
        for digest, fields in (await shard.load((), names))[1].items():
            subjects[digest] = fields | subjects[digest]

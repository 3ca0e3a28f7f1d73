"""Telling a repeat of a writing that was counted under format 1, which kept its id and time but not its words.

Those ids stay in the fields i0 … i_ of the subject's hash, and are only ever read.
"""

import struct
from collections.abc import Iterable, Mapping

from xxhash import xxh3_64_digest

from agents.store.hashes import encode, format_of, numbered_fields
from agents.store.history import ALERT_FIELDS, History
from agents.store.series import CHUNK_FIELDS

_ID_FIELDS = numbered_fields("i", 64)
_ENTRY = struct.Struct("<8sI")  # an id's hash, and its writing's time in seconds
# A mood this far above the one that was recorded for the writing means that its words have changed for the worse.
_CLEAR_RISE = 0.5
_TRUE = encode(True)


def began_in_it(head: bytes | None) -> bool:
    """Whether a subject may have such ids, without decoding its head: `began_in_format_1` is a head's last byte."""
    return head is not None and (format_of(head) == 1 or head.endswith(_TRUE))


def id_fields(writing_ids: Iterable[str]) -> set[bytes]:
    """What `counted_at` reads."""
    return {_ID_FIELDS[xxh3_64_digest(id.encode())[0] % len(_ID_FIELDS)] for id in writing_ids}


def counted_at(history: History, writing_id: str) -> int | None:
    """The time, in seconds, of the writing that format 1 counted under this id, if there is one."""
    (name,), hashed = id_fields([writing_id]), xxh3_64_digest(writing_id.encode())
    return next((time for known, time in _ENTRY.iter_unpack(history.fields.get(name) or b"") if known == hashed), None)


def further_fields(history: History, writing_ids: Iterable[str]) -> set[bytes]:
    """What else must be loaded: past alerts to migrate the state, and the series for `is_alarming_edit`."""
    known = any(counted_at(history, id) is not None for id in writing_ids)
    return {*(ALERT_FIELDS if history.head.format == 1 else ()), *(CHUNK_FIELDS if known else ())}


def is_alarming_edit(history: History, seconds: int, moods: Mapping[str, float]) -> bool:
    """Whether words with these `moods`, read alone, cannot be the ones that were counted at that time.

    Anything else under the known id passes for a repeat: counting those would count a whole replay twice.
    """
    if max(moods.values()) <= _CLEAR_RISE:
        return False
    recorded = [point.moods for point in history.series() if point.time.timestamp() == seconds]
    return any(
        mood > max((then.get(condition, 0) for then in recorded), default=0) + _CLEAR_RISE
        for condition, mood in moods.items()
    )

"""Telling a repeat of a writing that was counted under format 1, which kept its id and time but not its words.

Those ids stay in the fields i0 … i_ of the subject's hash, and are only ever read.
"""

import struct
from collections.abc import Iterable, Mapping
from typing import Literal

from xxhash import xxh3_64_digest

from agents.store.hashes import encode, format_of, numbered_fields
from agents.store.history import ALERT_FIELDS, History
from agents.store.series import CHUNK_FIELDS

_ID_FIELDS = numbered_fields("i", 64)
_ENTRY = struct.Struct("<8sI")  # an id's hash, and its writing's time in seconds
_ALARMING, _CERTAIN = 0.5, 0.99
_CLEAR_RISE = 20  # times the odds of the recorded mood
_TRUE = encode(True)


def may_have_ids(head: bytes | None) -> bool:
    """Whether a subject may have such ids, without decoding its head: `began_in_format_1` is a head's last byte."""
    return head is not None and (format_of(head) == 1 or head.endswith(_TRUE))


def id_fields(writing_ids: Iterable[str]) -> set[bytes]:
    """What `counted_at` reads."""
    return {_ID_FIELDS[xxh3_64_digest(id.encode())[0] % len(_ID_FIELDS)] for id in writing_ids}


def counted_at(history: History, writing_id: str) -> int | None:
    """The time, in seconds, of the writing that format 1 counted under this id, if there is one."""
    (name,), hashed = id_fields([writing_id]), xxh3_64_digest(writing_id.encode())
    return next((time for known, time in _ENTRY.iter_unpack(history.fields.get(name) or b"") if known == hashed), None)


def alert_and_series_fields(history: History, writing_ids: Iterable[str]) -> set[bytes]:
    """What else must be loaded: past alerts to migrate the state, and the series for `judge`."""
    known = any(counted_at(history, id) is not None for id in writing_ids)
    return {*(ALERT_FIELDS if history.head.format == 1 else ()), *(CHUNK_FIELDS if known else ())}


def judge(history: History, seconds: int, moods: Mapping[str, float]) -> Literal["repeat", "edit", "doubtful"]:
    """What to make of words with these `moods`, read alone, under an id that format 1 counted at that time.

    Harmless words pass for a repeat, or a replay would count twice. Alarming words are an edit if the mood recorded
    for that writing was far lower. Otherwise they are most likely a repeat, but are reported in case they are not.
    """
    alarming = {condition: min(mood, _CERTAIN) for condition, mood in moods.items() if mood > _ALARMING}
    if not alarming:
        return "repeat"
    recorded = [point.moods for point in history.series() if point.time.timestamp() == seconds]
    for condition, now in alarming.items():
        then = max((point.get(condition, 0) for point in recorded), default=0)
        if now * (1 - then) > _CLEAR_RISE * then * (1 - now):
            return "edit"
    return "doubtful"

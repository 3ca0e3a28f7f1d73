"""A subject's series as Redis holds it: compressed chunks of up to 32 writings, in a ring of 32 fields."""

import struct
from collections.abc import Mapping
from datetime import UTC, datetime

import numpy as np
from msgspec import Struct, msgpack

from agents.detection.state import rows_as_bytes
from agents.store.compression import decompress
from agents.store.hashes import numbered_fields
from model_store.deciders import Floats

CHUNK_FIELDS = numbered_fields("s", 32)
CHUNK_WRITINGS = 32


class Chunk(Struct, array_like=True, gc=False):
    """Consecutive writings under one model, as rows from `pack_rows`."""

    first_seen: int
    model: str
    conditions: tuple[str, ...]
    rows: bytes = b""


class Point(Struct, frozen=True):
    """A subject's moods just after one writing."""

    writings_seen: int
    time: datetime
    model: str
    moods: dict[str, float]


def pack_rows(seconds: list[int], moods: Floats) -> list[bytes]:
    """For each writing, its time as a uint32 and then a float32 mood for each condition."""
    rows = np.empty(len(seconds), [("seconds", "<u4"), ("moods", "<f4", (moods.shape[1],))])
    rows["seconds"], rows["moods"] = seconds, moods
    return rows_as_bytes(rows)


def read_series(fields: Mapping[bytes, bytes | None], newest: Chunk | None) -> list[Point]:
    """Oldest first. The `newest` chunk is the one still being filled, which the head holds."""
    chunks = [msgpack.decode(decompress(stored), type=Chunk) for name in CHUNK_FIELDS if (stored := fields.get(name))]
    return [
        Point(seen, datetime.fromtimestamp(seconds, UTC), chunk.model, dict(zip(chunk.conditions, moods, strict=True)))
        for chunk in sorted([*chunks, newest] if newest else chunks, key=lambda chunk: chunk.first_seen)
        for seen, (seconds, *moods) in enumerate(
            struct.iter_unpack(f"<I{len(chunk.conditions)}f", chunk.rows), chunk.first_seen
        )
    ]

"""Zstandard for the fields that are written once and seldom read: chunks of a series, and past alerts."""

import zstandard


def compress(value: bytes) -> bytes:
    return zstandard.compress(value, 1)


def decompress(stored: bytes) -> bytes:
    """Format 1 stored them as they were. Neither its MessagePack nor its JSON can start like a Zstandard frame."""
    return zstandard.decompress(stored) if stored.startswith(zstandard.FRAME_HEADER) else stored

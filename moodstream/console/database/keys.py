"""The 64-bit keys that stand for subjects and writings in the index of places. They are part of the stored format."""

from xxhash import xxh3_64_digest


def subject_key(digest: str) -> int:
    """From the subject's digest, which is all that an erasure names."""
    return int.from_bytes(bytes.fromhex(digest[:16]), signed=True)


def writing_key(writing_id: str) -> int:
    return int.from_bytes(xxh3_64_digest(writing_id.encode()), signed=True)

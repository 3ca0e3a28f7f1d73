"""What the hashes of subjects and of partitions share. Field names have two letters, which the scripts rely on."""

import string
from typing import TypeVar

from msgspec import DecodeError, Struct, msgpack

from agents.errors import WorkerError

T = TypeVar("T")

FORMAT = 2
REVISION = b"rv"  # changes with every write
HEAD = b"hd"  # a MessagePack array that starts with the format of the whole hash

Fields = dict[bytes, bytes | None]  # as loaded: None for a field that was asked for and is absent

encode = msgpack.Encoder().encode


class Write(Struct, gc=False):
    """New fields for one hash, to be written only if it is still at `revision`."""

    key: str  # without the deployment's prefix
    revision: bytes | None
    fields: dict[bytes, bytes]
    expires_ms: int = 0  # in Unix time; 0 leaves the expiry as it is
    replaces: bool = False  # whether the hash's other fields are deleted


def subject_key(digest: str) -> str:
    return f"subject:{digest}"


def partition_key(partition: int | str) -> str:
    return f"partition:{partition}"


def numbered_fields(letter: str, count: int) -> list[bytes]:
    """Up to 64 names: the letter, and one digit."""
    return [f"{letter}{digit}".encode() for digit in f"{string.digits}{string.ascii_letters}-_"[:count]]


def format_of(head: bytes) -> int:
    """MessagePack spends one byte on a short array's length, and one on a small number."""
    return head[1] if len(head) > 1 else 0


def decode_head(decoder: msgpack.Decoder[T], head: bytes) -> T:
    """Format 2 only adds fields at the end of a head, so one decoder with defaults reads both."""
    if not 1 <= format_of(head) <= FORMAT:
        raise WorkerError("Redis holds state from a later release of moodstream, or from another program")
    try:
        return decoder.decode(head)
    except DecodeError:
        raise WorkerError("Redis holds damaged state: restore it, or empty it so that the workers rebuild") from None

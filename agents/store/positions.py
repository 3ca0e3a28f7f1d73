"""What Redis holds about one partition: how far it is counted, and the outbox of records that await the broker."""

from collections.abc import Iterable, Mapping

from msgspec import Struct, msgpack

from agents.store.history import FORMAT, HEAD, REVISION, decode, encode

OUTBOX = b"ob"


class Letter(Struct, frozen=True, array_like=True, gc=False):
    """An encoded record for the topic of this `kind`. A resend is the same bytes."""

    kind: str
    key: bytes | None
    value: bytes


class Position(Struct, frozen=True):
    """Every record before `offset` in the topic with this identity is counted. A partition never saved has none."""

    revision: bytes | None = None
    topic: str | None = None
    offset: int = 0
    outbox: tuple[Letter, ...] = ()


_HEADS = msgpack.Decoder(tuple[int, str, int])
_OUTBOXES = msgpack.Decoder(tuple[Letter, ...])


def read_position(fields: Mapping[bytes, bytes | None]) -> Position:
    head, outbox = fields[HEAD], fields[OUTBOX]
    if head is None:
        return Position()
    _, topic, offset = decode(_HEADS, head)
    return Position(fields[REVISION], topic, offset, _OUTBOXES.decode(outbox) if outbox else ())


def position_fields(topic: str, offset: int, outbox: Iterable[Letter]) -> dict[bytes, bytes]:
    return {HEAD: encode((FORMAT, topic, offset)), OUTBOX: encode(tuple(outbox))}


def are_foreign(positions: Mapping[int, Position], topic: str) -> bool:
    return any(position.topic not in (None, topic) for position in positions.values())

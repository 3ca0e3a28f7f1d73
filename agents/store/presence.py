"""What a running worker says of itself, for `moodstream status`."""

from msgspec import Struct

FORMAT = 1


class Presence(Struct, frozen=True):
    """`problems` is empty when the worker is ready. `metrics` is the address of its metrics and probes."""

    name: str
    model: str | None
    partitions: list[int]
    problems: list[str]
    metrics: str
    format: int = FORMAT
    conditions: tuple[str, ...] = ()  # that it screens for

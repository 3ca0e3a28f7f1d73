"""A stable sort of more records than memory holds."""

from collections.abc import Callable, Iterable, Iterator
from heapq import merge
from itertools import chain
from tempfile import TemporaryFile
from typing import IO, Any, TypeVar

import lz4.block
from msgspec import msgpack

T = TypeVar("T")

RUN_BYTES = 96 * 2**20
# The merge holds one block of each run: a thousandth of the whole.
_BLOCKS_PER_RUN = 1024


def take_run(items: Iterator[T], size: Callable[[T], int]) -> tuple[list[T], bool]:
    """As many items as may be held in memory, and whether more may follow."""
    run, room = [], RUN_BYTES
    for item in items:
        run.append(item)
        room -= size(item)
        if room <= 0:
            return run, True
    return run, False


def sort(items: Iterable[T], kind: Any, key: Callable[[T], Any], size: Callable[[T], int]) -> Iterator[T]:
    """Whatever overflows goes, as msgspec type `kind`, to a private temporary file that has no name."""
    items = iter(items)
    run, more = take_run(items, size)
    run.sort(key=key)
    if not more:
        yield from run
        return
    decoder = msgpack.Decoder(list[kind])
    with TemporaryFile() as scratch:
        spilled = []
        while more:
            spilled.append(_spill(run, scratch))
            run.clear()
            run, more = take_run(items, size)
            run.sort(key=key)
        runs = [chain.from_iterable(map(decoder.decode, _blocks(scratch, spans))) for spans in spilled]
        yield from merge(*runs, run, key=key)


def _spill(run: list[T], scratch: IO[bytes]) -> list[tuple[int, int]]:
    step = len(run) // _BLOCKS_PER_RUN + 1
    return [
        (scratch.tell(), scratch.write(lz4.block.compress(msgpack.encode(run[start : start + step]))))
        for start in range(0, len(run), step)
    ]


def _blocks(scratch: IO[bytes], spans: list[tuple[int, int]]) -> Iterator[bytes]:
    for start, length in spans:
        scratch.seek(start)
        yield lz4.block.decompress(scratch.read(length))

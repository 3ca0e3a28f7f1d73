"""A stable sort of more records than memory holds."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from heapq import merge
from itertools import chain, groupby, islice
from operator import itemgetter
from tempfile import TemporaryFile
from typing import IO, Any, TypeVar

import lz4.block
from msgspec import msgpack

T = TypeVar("T")

RUN_BYTES = 96 * 2**20
# The merge holds one block of each run: a thousandth of the whole.
_BLOCKS_PER_RUN = 1024
_WEIGHED_TOGETHER = 32
_compress = partial(lz4.block.compress, mode="fast", acceleration=16)


def take_run(items: Iterator[T], size: Callable[[list[T]], int]) -> tuple[list[T], bool]:
    """As many items as may be held in memory, and whether more may follow. `size` weighs a few at a time."""
    run, room = list[T](), RUN_BYTES
    while room > 0:
        run += (few := list(islice(items, _WEIGHED_TOGETHER)))
        if len(few) < _WEIGHED_TOGETHER:
            return run, False
        room -= size(few)
    return run, True


def sort(items: Iterable[T], kind: Any, key: Callable[[T], Any], size: Callable[[list[T]], int]) -> Iterator[T]:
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
        # Merging stretches of equal keys, and not single items, keeps most of the work out of Python.
        for _, stretch in merge(*(groupby(each, key) for each in [*runs, run]), key=itemgetter(0)):
            yield from stretch


def _spill(run: list[T], scratch: IO[bytes]) -> list[tuple[int, int]]:
    step = len(run) // _BLOCKS_PER_RUN + 1
    return [
        (scratch.tell(), scratch.write(_compress(msgpack.encode(run[start : start + step]))))
        for start in range(0, len(run), step)
    ]


def _blocks(scratch: IO[bytes], spans: list[tuple[int, int]]) -> Iterator[bytes]:
    for start, length in spans:
        scratch.seek(start)
        yield lz4.block.decompress(scratch.read(length))

"""Parquet, read a few rows at a time."""

import io
from collections.abc import Iterator
from typing import Any

import pyarrow as arrow
from pyarrow.parquet import ParquetFile

from streams.corpus.files import File, bomb
from streams.corpus.readers.reading import Reading
from streams.corpus.readers.records.reader import read_rows
from streams.errors import StreamError
from streams.records import Writing

_ROWS_AT_ONCE = 256


def read_parquet(file: File, reading: Reading) -> Iterator[Writing]:
    return read_rows(file, reading, lambda: _rows(file), start=1)


def _rows(file: File) -> Iterator[dict[str, Any]]:
    with file.open() as stream:
        try:
            parquet = ParquetFile(stream if stream.seekable() else io.BytesIO(stream.read()))
            groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
            if sum(group.total_byte_size for group in groups) > file.limit:
                raise bomb(file.shown)
            size = 0
            for batch in parquet.iter_batches(_ROWS_AT_ONCE, use_threads=False):
                # One text that many rows repeat is stored once, so the stated size is no bound.
                if (size := size + batch.nbytes + len(batch)) > file.limit:
                    raise bomb(file.shown)
                columns = [_in_microseconds(column).to_pylist() for column in batch.columns]
                yield from (dict(zip(batch.schema.names, row, strict=True)) for row in zip(*columns, strict=True))
        except (arrow.ArrowException, ValueError, OverflowError):
            raise StreamError(f"cannot read {file.shown}: it is damaged, cut short, or not Parquet") from None


def _in_microseconds(column: Any) -> Any:
    """Python's times have no nanoseconds, and pandas' have."""
    if not arrow.types.is_timestamp(column.type):
        return column
    return column.cast(arrow.timestamp("us", column.type.tz), safe=False)

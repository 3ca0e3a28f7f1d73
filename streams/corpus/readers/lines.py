"""A text file's lines."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from typing import IO, Any, cast

from streams.corpus.files import File
from streams.errors import Malformed, StreamError
from streams.limits import MAX_RECORD_BYTES

# A longer line is a broken file rather than a broken record, and is not worth reading to its end.
MAX_LINE = 16 * MAX_RECORD_BYTES
# In a row. A spreadsheet can save a million empty rows.
MAX_BLANK_LINES = 2_000_000


@contextmanager
def open_text(file: File, encoding: str | None) -> Iterator[IO[str]]:
    """Undecodable bytes become lone surrogates, so that `utf8` refuses their record and not the whole file."""
    with file.open() as stream:
        encoding = encoding or json.detect_encoding(cast(Any, stream).peek(4)[:4])
        try:
            yield TextIOWrapper(stream, encoding, errors="surrogateescape")
        except UnicodeError:
            raise StreamError(f"{file.shown} is not valid {encoding}: name its encoding with --encoding") from None


def lines(file: File, encoding: str | None) -> Iterator[str]:
    with open_text(file, encoding) as text:
        number = blank = 0
        while line := text.readline(MAX_LINE):
            number += 1
            if len(line) == MAX_LINE:
                raise StreamError(f"{file.shown}, line {number}: over the limit of {MAX_LINE:,} characters a line")
            blank = blank + 1 if line.isspace() else 0
            if blank > MAX_BLANK_LINES:
                raise StreamError(f"{file.shown}, line {number}: over the limit of {MAX_BLANK_LINES:,} blank lines")
            # Files joined with `cat` bring their byte-order marks along.
            yield line.removeprefix("\ufeff")


def utf8(text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError:
        raise Malformed("bad_encoding", "the text is not UTF-8: name its encoding, as in --encoding cp1252") from None

"""CSV and TSV, as spreadsheets save them."""

import csv
from collections.abc import Callable, Iterator
from itertools import islice
from operator import itemgetter

from streams.corpus.files import File
from streams.corpus.readers.columns import Columns, find_columns
from streams.corpus.readers.lines import MAX_LINE, lines, utf8
from streams.corpus.readers.mapping import first, passes
from streams.corpus.readers.reading import NotACorpus, Options, Reading
from streams.corpus.readers.separators import separators_in, split_line
from streams.errors import Malformed, StreamError
from streams.records import Writing
from streams.times import Times

_HEADER_WITHIN = 30
_LONGEST_HEADER = 20_000
_NO_VALUE = frozenset({"NA", "N/A", "#N/A", "NaN", "NaT", "nan", "NULL", "null", "None", "\\N", "-"})

csv.field_size_limit(MAX_LINE)


def read_table(file: File, reading: Reading) -> Iterator[Writing]:
    options = reading.options
    header_line, separator, header, columns = _find_header(file, options)
    if not columns.text and "text" not in options.columns and len(header) > sum(map(len, columns)):
        raise StreamError(
            f"{file.shown}, line {header_line}: there is a title but no text column: "
            "name it with --column text=NAME, or add --column text= to read the titles alone"
        )
    subject, text, title, time, id = map(_cell, columns)
    width, needed = len(header), max(columns.subject + (columns.text or columns.title)) + 1

    def rows() -> Iterator[tuple[int, list[str]]]:
        return _rows(file, options.encoding, header_line, separator)

    times = Times(options.dates, lambda: (time(row + [""] * width) for _, row in rows()))
    name, more = str(file.name), {part: keys for part, keys in options.columns.items() if part not in Columns._fields}
    for line, row in rows():
        try:
            if not (joined := "".join(row)).isascii():
                utf8(joined)
            if len(row) != width:
                if len(row) < needed or any(cell.strip() for cell in row[width:]):
                    raise Malformed("wrong_type", f"the row has {len(row)} cells and the header {width}")
                row += [""] * width
            # Files joined with `cat` repeat their header.
            if row == header:
                continue
            when, key = time(row), id(row)
            parsed = None if when in _NO_VALUE else reading.time(times, when)
            key = "" if key in _NO_VALUE else key
            place, cells = f"{name}:{line}", dict(zip(header, map(str.strip, row), strict=True)) if more else None
            if cells and passes(cells, more.get("bot", "")):
                reading.skip_bot()
            elif cells and passes(cells, more.get("deleted", "")):
                yield from filter(None, [reading.deletion(subject(row), key, place)])
            else:
                url = (cells and first(cells, more.get("url", ""))) or ""
                if writing := reading.writing(subject(row), text(row), key, title(row), parsed, place, url):
                    yield writing
        except Malformed as error:
            reading.broken(f"{file.shown}, line {line}", error)


def _find_header(file: File, options: Options) -> tuple[int, str, list[str], Columns]:
    """The first line that names a subject and a text column. The separator is the one that makes it so."""
    cause = "it is empty"
    for number, line in enumerate(islice(lines(file, options.encoding), _HEADER_WITHIN), 1):
        for separator in separators_in(line, otherwise=",") if line.strip() else ():
            header = split_line(line[:_LONGEST_HEADER], separator)
            try:
                return number, separator, header, find_columns(header, options.columns)
            except Malformed as error:
                if error.reason != "missing_field":
                    raise StreamError(f"{file.shown}, line {number}: {error}") from None
                if cause == "it is empty" or "no text column" in str(error):
                    cause = str(error)
    raise NotACorpus(f"{file.shown} holds no writings: {cause}")


def _rows(file: File, encoding: str | None, after: int, separator: str) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not blank, each with the line on which it starts."""
    # Without `strict`, a stray quote would swallow the rows after it.
    reader = csv.reader(
        islice(lines(file, encoding), after, None), delimiter=separator, skipinitialspace=True, strict=True
    )
    line = after + 1
    try:
        for row in reader:
            # An unquoted TSV's text may start with a quote, and would swallow the rows up to the next one.
            if separator == "\t" and after + reader.line_num > line and _holds_a_row(row):
                raise csv.Error
            if any(row) and not "".join(row).isspace():
                yield line, row
            line = after + reader.line_num + 1
    except csv.Error:
        raise StreamError(
            f"{file.shown}, line {line}: a quoted cell does not end properly; a quote inside one is written twice"
        ) from None


def _holds_a_row(row: list[str]) -> bool:
    return any(line.count("\t") == len(row) - 1 for cell in row for line in cell.split("\n")[1:] if line[:1] != "\t")


def _cell(positions: tuple[int, ...]) -> Callable[[list[str]], str]:
    if not positions:
        return lambda row: ""
    if len(positions) == 1:
        (at,) = positions
        return lambda row: row[at].strip()
    pick = itemgetter(*positions)
    return lambda row: " ".join(pick(row)).strip()

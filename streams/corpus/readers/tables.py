"""CSV and TSV, as spreadsheets save them."""

import csv
import re
from collections.abc import Callable, Iterator
from itertools import islice
from operator import itemgetter

from streams.corpus.files import File
from streams.corpus.readers.columns import Columns, find_columns, role_of
from streams.corpus.readers.lines import MAX_LINE, lines, utf8
from streams.corpus.readers.mapping import first, passes
from streams.corpus.readers.reading import NO_VALUE, NotACorpus, Options, Reading, UnreadTable, is_total
from streams.corpus.readers.separators import separators_in, split_line
from streams.corpus.readers.unread import is_prose, left_behind, suspects
from streams.errors import Malformed, StreamError
from streams.records import Writing
from streams.times import Times

TABLES = (".csv", ".tsv", ".tab")
_NAME = re.compile(r"[\w.-]{1,40}( [\w.-]{1,20})?")
_HEADER_WITHIN = 30
_LONGEST_HEADER = 20_000
_LONGEST_TOTAL = 200  # characters in a row of totals

csv.field_size_limit(MAX_LINE)


def read_table(file: File, reading: Reading) -> Iterator[Writing]:
    options = reading.options
    header_line, separator, header, columns = _find_header(file, options)
    if not columns.text and "text" not in options.columns and len(header) > sum(map(len, columns)):
        raise StreamError(
            f"{file.shown}, line {header_line}: there is a title but no text column: "
            "name it with --column text=NAME, or add --column text= to read the titles alone"
        )
    subject, text, title, time, id = (
        _cell(positions, "|" in options.columns.get(part, "")) for part, positions in columns._asdict().items()
    )
    subject_from, read = reading.subject_from(file), tuple(header[at] for positions in columns for at in positions)
    watched = [] if "text" in options.columns else suspects(tuple(header), read)
    width, needed = len(header), max(columns.subject + (columns.text or columns.title)) + 1

    def rows() -> Iterator[tuple[int, list[str]]]:
        return _rows(file, options.encoding, header_line, separator)

    def is_authored(row: list[str]) -> bool:
        """Whether the one word in a row is what someone wrote."""
        return len(row) >= needed and is_total([text(row)]) and bool(subject_from or subject(row))

    times = Times(options.dates, lambda: (time(row + [""] * width) for _, row in rows()))
    name, more = str(file.name), {part: keys for part, keys in options.columns.items() if part not in Columns._fields}
    for line, row in rows():
        try:
            if not (joined := "".join(row)).isascii():
                utf8(joined)
            # The word may stand in any column, and the row may lack cells.
            if len(joined) < _LONGEST_TOTAL and "total" in joined.lower() and is_total(row) and not is_authored(row):
                reading.skip_total()
                continue
            if len(row) != width:
                if len(row) < needed or any(cell.strip() for cell in row[width:]):
                    raise Malformed("wrong_type", f"the row has {len(row)} cells and the header {width}")
                row += [""] * width
            # Files joined with `cat` repeat their header.
            if row == header:
                continue
            when, key = time(row), id(row)
            parsed = None if when in NO_VALUE else reading.time(times, when)
            key = "" if key in NO_VALUE else key
            place = f"{name}:{line}"
            author, words = subject_from(place) if subject_from else subject(row), text(row)
            cells = dict(zip(header, map(str.strip, row), strict=True)) if more or options.label_keys else None
            if cells and passes(cells, more.get("bot", "")):
                reading.skip_bot()
            elif cells and passes(cells, more.get("deleted", "")):
                yield from filter(None, [reading.deletion(author, key, place)])
            else:
                for suspect in watched:
                    if (cell := row[suspect.at]) and suspect.holds_more(cell, words, title(row)):
                        where = f"{file.shown}, line {line}"
                        raise left_behind(where, _shown(header, suspect.at), (header[at] for at in columns.text))
                if cells:
                    reading.keep_labels(cells, place)
                url = (cells and first(cells, more.get("url", ""))) or ""
                if writing := reading.writing(author, words, key, title(row), parsed, place, url):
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
                return number, separator, header, find_columns(header, options.chosen)
            except Malformed as error:
                if error.reason != "missing_field":
                    raise StreamError(f"{file.shown}, line {number}: {error}") from None
                if cause == "it is empty" or "no text column" in str(error):
                    cause = str(error)
    # Any other file may be a note, which is all prose.
    is_table = file.suffix in TABLES or "\t" in next(lines(file, options.encoding), "").strip()
    if is_table and (column := _column_with_text(file, options.encoding)):
        raise UnreadTable(f"{file.shown} holds text in {column}, but {cause}")
    raise NotACorpus(f"{file.shown} holds no writings: {cause}")


def _column_with_text(file: File, encoding: str | None) -> str | None:
    """Tells a table of writings whose header is unknown from one of metadata. The header is the first full line."""
    header: list[str] = []
    separator, watched = ",", []
    for line in lines(file, encoding):
        separator = separator if header else separators_in(line, otherwise=",")[0]
        row = split_line(line[:_LONGEST_HEADER], separator) if line.strip() else []
        if not header and sum(map(bool, row)) > 1:
            header, watched = row, [one for one in suspects(tuple(row), ()) if not one.beside_text or _has_author(row)]
            if prose := [at for at, cell in enumerate(row) if is_prose(cell)]:
                return _shown(header, prose[0])
        elif not header and row and role_of(row[0]) == "text":
            return _shown(row, 0)
        elif found := [one for one in watched if one.at < len(row) and one.holds_more(row[one.at], "")]:
            return _shown(header, found[0].at)
    return None


def _has_author(header: list[str]) -> bool:
    return "subject" in map(role_of, header)


def _shown(header: list[str], at: int) -> str:
    """A table may have no header, and then its first row is someone's text."""
    return header[at] if _NAME.fullmatch(header[at]) else f"column {at + 1}"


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


def _cell(positions: tuple[int, ...], first_only: bool) -> Callable[[list[str]], str]:
    if not positions:
        return lambda row: ""
    if len(positions) == 1:
        (at,) = positions
        return lambda row: row[at].strip()
    pick = itemgetter(*positions)
    if first_only:
        return lambda row: next(filter(None, map(str.strip, pick(row))), "")
    return lambda row: " ".join(pick(row)).strip()

"""A label file: a subject and 0 or 1 a line, as the lab writes it or as a spreadsheet saves it."""

import csv
import re
from collections.abc import Collection, Iterator
from itertools import chain
from operator import itemgetter

from streams.corpus.files import File
from streams.corpus.label_words import LABEL_NAMES, LabelWords
from streams.corpus.readers.columns import USUAL_NAMES, plain
from streams.corpus.readers.lines import lines, utf8
from streams.corpus.readers.reading import subject_name
from streams.corpus.readers.separators import separators_in
from streams.errors import Malformed, StreamError

_SUBJECT_NAMES = [*USUAL_NAMES["subject"].split(), "id", "name"]
_OTHER_WORDS = "For other labels, say which mean at risk with --positive LABEL"
_TITLE = re.compile(r"label|truth|\S+ \S+ \S+", re.IGNORECASE)


def read_label_file(file: File, encoding: str | None, condition: str, positive: Collection[str] = ()) -> dict[str, int]:
    """Where a table has several columns, the one named after `condition` is the label."""
    rows = list(_rows(file, encoding, condition))
    words = LabelWords((cell for _, cells in rows for cell in cells), positive)
    labels: dict[str, int] = {}
    header: list[str] = []
    picked: tuple[int, int] | None = None
    # An unreadable line at the top is a title if a header follows it, and otherwise a broken label.
    unexplained = None
    for number, cells in rows:
        if cells == header:
            continue
        if not labels and not header and (found := _header(cells, condition, words)):
            header, picked, unexplained = cells, found, None
            continue
        pair = [(cells + [""] * len(header))[at] for at in picked] if picked else [cell for cell in cells if cell]
        subject, value = (subject_name(pair[0]), words.label(pair[1])) if len(pair) == 2 else ("", None)
        if subject.lower() == "total" and labels and words.number(pair[1]) == sum(labels.values()):
            continue
        if subject and value is not None:
            if labels.setdefault(subject, value) != value:
                raise StreamError(f"{file.shown}, line {number}: this subject has the other label on an earlier line")
        elif labels or header:
            unexplained = unexplained or number
            break
        elif len(pair) == 2 or not _TITLE.search(" ".join(cells)):
            unexplained = unexplained or number
    if unexplained:
        raise StreamError(f"{file.shown}, line {unexplained}: expected a subject, then 0 or 1. {_OTHER_WORDS}")
    if not labels:
        raise StreamError(f"{file.shown} holds no labels: expected a subject, then 0 or 1, on each line")
    return labels


def _rows(file: File, encoding: str | None, condition: str) -> Iterator[tuple[int, list[str]]]:
    """Each line is split by whatever it holds, until a header settles the separator."""
    numbered, settled = enumerate(lines(file, encoding), 1), None
    for number, line in numbered:
        separator = settled or separators_in(line, otherwise=" ")[0]
        # A quoted cell may run on over the following lines.
        row = chain([line.strip() if separator == " " else line], map(itemgetter(1), numbered))
        try:
            cells = next(csv.reader(row, delimiter=separator, skipinitialspace=True))
            utf8("".join(cells))
        except (Malformed, csv.Error) as error:
            raise StreamError(f"{file.shown}, line {number}: {error}") from None
        if "".join(cells).strip() and not line.startswith("#"):
            if not settled and separator != " " and _header(cells, condition, LabelWords(())):
                settled = separator
            yield number, [cell.strip() for cell in cells]


def _header(cells: list[str], condition: str, words: LabelWords) -> tuple[int, int] | None:
    """The positions of the subject and of the label, if this line names them."""
    names = {plain(cell): at for at, cell in enumerate(cells) if plain(cell)}
    subject = next((names[name] for name in _SUBJECT_NAMES if name in names), None)
    label = next((names[name] for name in [plain(condition), *LABEL_NAMES] if name in names), None)
    if subject is not None and label is not None:
        return subject, label
    if len(names) != 2 or any(words.number(cell) is not None for cell in cells):
        return None
    first, second = names.values()
    return (first, second) if subject == first or label == second else None

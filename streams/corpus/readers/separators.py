"""Which character separates the cells of a table, a label file or a file of alerts."""

import csv

# The likeliest first. The comma comes last, since a line that holds another of these may have a decimal comma.
_SEPARATORS = "\t;|,"


def separators_in(line: str, otherwise: str) -> list[str]:
    """The separators that `line` could have, likeliest first, or `otherwise` alone if it holds none."""
    return [separator for separator in _SEPARATORS if separator in line.strip()] or [otherwise]


def split_line(line: str, separator: str) -> list[str]:
    """One line's cells, which may be quoted. Raises `csv.Error`."""
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True))

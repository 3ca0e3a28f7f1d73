"""Plain lines that are safe to print, and tables of them that are never cut to fit and read the same in a pipe."""

from collections.abc import Iterator, Sequence


def printable(text: str) -> str:
    """Spell out control and direction characters, so that an id can neither drive the terminal nor forge a line."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def aligned(rows: Sequence[Sequence[str]], left: int | None = None, gap: int = 2) -> Iterator[str]:
    """Columns after the first `left` are figures, and line up on the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (
            cell.ljust(width) if left is None or at < left else cell.rjust(width)
            for at, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        yield (" " * gap).join(cells).rstrip()

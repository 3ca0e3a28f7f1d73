"""Editing a text while keeping the way back to the original."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from typing import NamedTuple

Edit = tuple[int, int, str]  # replace text[start:end] with this

# Stands where a quotation or the middle of a long text was taken out. It is white space, and no passage crosses it.
GAP = "\x1f"


class Quotation(NamedTuple):
    start: int
    end: int
    attributed: bool  # the markup names whom it quotes


class Markup(NamedTuple):
    """What the reader of one markup language found in a text. Marks may lie inside quotations."""

    marks: Sequence[Edit] = ()
    quotations: Sequence[Quotation] = ()


def replacing(pattern: re.Pattern[str], text: str, replacement: str) -> list[Edit]:
    """The edits that replace every match."""
    return [(*match.span(), replacement) for match in pattern.finditer(text)]


def on_one_line(text: str) -> str:
    """With single spaces between words, and none at the ends."""
    # The space is the only printable white space, and most texts have nothing else to mend.
    return text.strip() if text.isprintable() and "  " not in text else " ".join(text.split())


class Edited:
    """A text that knows where each of its characters stood in the original, through any number of edits."""

    __slots__ = ("_before", "_edits", "_starts", "text")

    def __init__(
        self, text: str, before: "Edited | None" = None, edits: Sequence[Edit] = (), starts: Sequence[int] = ()
    ) -> None:
        self.text, self._before, self._edits = text, before, edits
        self._starts = starts  # where each edit's replacement starts in `text`

    def apply(self, edits: Iterable[Edit]) -> "Edited":
        """The text after these edits, given in any order. Of two that overlap, the earlier or longer one is made."""
        parts: list[str] = []
        made, starts = [], []
        read = written = 0
        for edit in sorted(edits, key=lambda edit: (edit[0], -edit[1])):
            start, end, replacement = edit
            if start >= read:
                parts += self.text[read:start], replacement
                written += start - read
                made.append(edit)
                starts.append(written)
                read, written = end, written + len(replacement)
        return Edited("".join(parts) + self.text[read:], self, made, starts) if made else self

    def original(self, start: int, end: int) -> tuple[int, int]:
        """Where `text[start:end]`, which is not empty, starts and ends in the original."""
        if self._before is None:
            return start, end
        return self._before.original(self._source(start)[0], self._source(end - 1)[1])

    def _source(self, position: int) -> tuple[int, int]:
        """The stretch of the text before the edits that became the character at `position`."""
        nth = bisect_right(self._starts, position) - 1
        if nth >= 0:
            start, end, replacement = self._edits[nth]
            past = position - self._starts[nth] - len(replacement)
            if past < 0:
                return start, end
            position = end + past
        return position, position + 1

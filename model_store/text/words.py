"""The author's own words of a writing, and the way back from them to the original."""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from model_store.encoding import Span
from model_store.text import letters
from model_store.text.edits import GAP, Edited, Quotation, on_one_line, replacing
from model_store.text.markdown import read_markdown
from model_store.text.plain_form import plain
from model_store.text.retweets import read_retweets
from model_store.text.tags import certain_tags, read_bbcode, read_html

MAX_CHARACTERS = 131_072  # of one field, half from each end. Reddit's longest post has 40,000.
MAX_MARKS = 5_000  # A field with more of `_MARKS` is not parsed, and all its words count as the author's.

_EMPTY = Edited("")
_GAP_LINE = f"\n{GAP}\n"
_MARKS = b"<>[*_`~\\#|@\n"
_NOT_MARKS = bytes(set(range(256)) - set(_MARKS))
_DELETED = frozenset({"[deleted]", "[removed]", "[deleted by user]", "[ Removed by Reddit ]"})
_LINK = re.compile(r"\(?(?:https?://|(?<![A-Za-z])www\.)[^\s)]*\)?")
_LETTER = re.compile(r"[^\W\d_]")
_AGREEMENT = re.compile(
    r"\W*+(?:(?:yeah|yes|yep|honestly|god|ugh)\W++)?"
    r"(?:same(?: here)?|me (?:too|neither|irl|rn)|so (?:do|am|have) i|i feel the same(?: way)?|this(?: is me)?|ditto)"
    r"(?: (?:lol|tbh|honestly))?[ \t]*+(?:[^\w\s]|\n|\s*\Z)",
    re.IGNORECASE,
)


class OwnWords(NamedTuple):
    """What the author wrote, without quotations, markup or links, and with emoji, accents and apostrophes."""

    text: str  # title and text on one line, with single spaces. It may be empty.
    cut: bool  # the middle of a field of over `MAX_CHARACTERS` was not read
    fields: tuple[Edited, Edited]  # the title's and the text's words, with their line breaks

    def span(self, start: int, end: int) -> Span:
        """Where `text[start:end]` stands in the writing, less any space at its ends.

        Of a stretch that runs from the title into the text, this is the longer part. Takes time in proportion to the
        writing's length, so use `passages` for many spans. Raises `ValueError` if the stretch holds no word.
        """
        # Joining the words changed only white space, so the nth visible character is the same one before and after.
        first, last = (position - self.text.count(" ", 0, position) for position in (start, min(end, len(self.text))))
        if not 0 <= first < last:
            raise ValueError(f"there are no words from {start} to {end}")
        title, text = (_visible(field.text) for field in self.fields)
        in_title, in_text = title[first:last], text[max(0, first - len(title)) : max(0, last - len(title))]
        if len(in_title) > len(in_text):
            return Span(*self.fields[0].original(int(in_title[0]), int(in_title[-1]) + 1), part="title")
        return Span(*self.fields[1].original(int(in_text[0]), int(in_text[-1]) + 1))


def own_words(title: str, text: str) -> OwnWords:
    """The author's own words of any two strings. It never raises, and time and memory are bounded."""
    fields = _read_field(title) if title else _EMPTY, _read_field(text)
    words = f"{fields[0].text} {fields[1].text}" if title else fields[1].text
    return OwnWords(on_one_line(words), is_cut(title, text), fields)


def is_cut(title: str, text: str) -> bool:
    return len(text) > MAX_CHARACTERS or len(title) > MAX_CHARACTERS


def normalise(title: str, text: str) -> str:
    """`plain(own_words(title, text).text)`, only quicker. An empty result counts as seen and is no evidence."""
    words = _read_field(text).text
    return plain(f"{_read_field(title).text} {words}" if title else words)


def _visible(text: str) -> NDArray[np.intp]:
    return np.flatnonzero(~np.fromiter(map(str.isspace, text), bool, len(text)))


def _read_field(original: str) -> Edited:
    field = Edited(original.replace(GAP, " "))
    if len(original) > MAX_CHARACTERS:
        field = field.apply([(MAX_CHARACTERS // 2, len(original) - MAX_CHARACTERS // 2, _GAP_LINE)])
    # Most writings need none of these steps, and a substring test is many times quicker than a pattern.
    if ";" in field.text:
        field = field.apply(letters.entities(field.text))
    if not field.text.isascii():
        field = letters.without_invisible(field)
    marks = field.text.encode().translate(None, _NOT_MARKS)
    if len(marks) > MAX_MARKS:
        field = _without_links(field.apply(certain_tags(field.text)))
    elif marks.strip(b"\n"):
        field = _EMPTY if original.strip() in _DELETED else _without_quotations(field)
    else:
        field = _without_links(field)
    return field if field.text.isascii() else letters.fold(field)


def _without_quotations(field: Edited) -> Edited:
    """A quotation is dropped only where the author replies to it, or the markup names someone else."""
    reply, dropped = _without_markup(field, drop=lambda _: True)
    if dropped and not _LETTER.search(reply.text):
        return _without_markup(field, drop=lambda quotation: quotation.attributed)[0]
    if dropped and _AGREEMENT.match(reply.text):  # "Same here" makes the quoted words the author's too.
        return _without_markup(field, drop=lambda _: False)[0]
    return reply


def _without_markup(field: Edited, drop: Callable[[Quotation], bool]) -> tuple[Edited, bool]:
    """The field without markup, links and the quotations to `drop`, and whether there were any of those."""
    dropped = False
    for read in (read_html, read_bbcode, read_retweets, read_markdown):
        marks, quotations = read(field.text)
        if marks or quotations:
            gaps = [(quotation.start, quotation.end, _GAP_LINE) for quotation in quotations if drop(quotation)]
            field, dropped = field.apply([*gaps, *marks]), dropped or bool(gaps)
    return _without_links(field), dropped


def _without_links(field: Edited) -> Edited:
    text = field.text
    return field.apply(replacing(_LINK, text, " ")) if ("/" in text and "://" in text) or "www." in text else field

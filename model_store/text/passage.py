"""Passages: the author's words in sentences, or short runs of them, each with its place in the writing."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from model_store.encoding import Span
from model_store.text.edits import GAP, on_one_line
from model_store.text.words import OwnWords

_PARTS: tuple[Literal["title", "text"], ...] = ("title", "text")
_BETWEEN_GAPS = re.compile(f"[^{GAP}]+")
# A line break before a small letter is taken for a wrapped line.
_SENTENCE_END = re.compile(r"""[.!?…]["'”’)\]]{0,3}(?=\s)|[。！？]|\n(?![a-z])""")
_VISIBLE = re.compile(r"\S")
_LAST_SPACE = re.compile(r".*\s", re.DOTALL)


class Passage(NamedTuple):
    text: str  # on one line, and never empty
    span: Span


def passages(words: OwnWords, shortest: int = 40, longest: int = 320, overlap: int = 60) -> list[Passage]:
    """All of `words`, in order. No passage runs from the title into the text, or across a dropped quotation.

    A passage ends at the first sentence end after `shortest` characters, and takes in a remainder shorter than that.
    It has at most `longest` characters. A longer sentence is cut between words, and the next passage repeats about
    `overlap` characters, so that a phrase on the cut is whole in one of them.
    """
    if not (0 <= 4 * overlap <= longest and 0 < shortest <= longest):
        raise ValueError("passages need 0 < shortest <= longest, and an overlap of at most a quarter of longest")
    title, body = (field.text for field in words.fields)
    if not title and len(body) <= shortest and body == words.text != "":  # as most chat messages are
        return [Passage(body, Span(*words.fields[1].original(0, len(body))))]
    return [
        Passage(on_one_line(field.text[start:end]), Span(*field.original(start, end), part=name))
        for name, field in zip(_PARTS, words.fields, strict=True)
        for part in _BETWEEN_GAPS.finditer(field.text)
        for start, end in _split(
            field.text, part.start(), part.start() + len(part[0].rstrip()), shortest, longest, overlap
        )
    ]


def _split(text: str, start: int, stop: int, shortest: int, longest: int, overlap: int) -> Iterator[tuple[int, int]]:
    while visible := _VISIBLE.search(text, start, stop):
        start = visible.start()
        limit = min(start + longest, stop)
        sentence = _SENTENCE_END.search(text, start + shortest - 1, limit)
        if limit == stop and (not sentence or stop - sentence.end() < shortest):
            end = following = stop
        elif sentence:
            end = following = sentence.end()
        else:
            end = _word_start(text, start + longest // 2, limit)
            following = _word_start(text, end - overlap - overlap // 2, end - overlap)
        yield start, start + len(text[start:end].rstrip())
        start = following


def _word_start(text: str, earliest: int, latest: int) -> int:
    """The last start of a word between two positions, or `latest` if there is no space."""
    space = _LAST_SPACE.match(text, earliest, latest)
    return space.end() if space else latest

"""The plain form of a text, which format-1 bundles were trained on."""

import re

from model_store.text.edits import on_one_line

# Apostrophes go, because many authors and some corpora omit them. These marks may stand inside a word.
_MARKS = re.compile("['`*\\\\\u2018\u2019\u02bc\u00b4\u200b-\u200f]+")
_DECORATION = re.compile("[][_~^#|\u2022\u2190-\u2bff\ufe00-\ufe0f\U0001f000-\U0001faff]+")
_ASCII_MARKS = (bytes.maketrans(b"[]_~^#|", b" " * 7), b"'`*\\")


def plain(words: str) -> str:
    """`OwnWords.text` or `Passage.text` without apostrophes, emoji or marks. It may be empty."""
    if words.isascii():
        words = words.encode().translate(*_ASCII_MARKS).decode()
    else:
        words = _DECORATION.sub(" ", _MARKS.sub("", words)).replace("\u201c", '"').replace("\u201d", '"')
    return on_one_line(words)

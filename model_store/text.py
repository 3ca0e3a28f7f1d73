"""The one text normalisation, for training and serving. Changing it changes what every bundle reads."""

import html
import re

_GONE = frozenset({"[deleted]", "[removed]", "[deleted by user]", "[ Removed by Reddit ]"})
# eRisk's entities have a space for their ampersand, and a reader strips that space at the start of a field.
_ENTITY = re.compile(r"(?:^|[ &])(?:amp;)?(#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|amp|lt|gt|quot|apos|nbsp);", re.MULTILINE)
# Neither a spoiler (>!…!<), which often holds the author's most private words, nor a face (>.<) is a quotation.
_QUOTATION = re.compile(r"^[ \t]*>(?!!|[._]?<).*", re.MULTILINE)
_LINK = re.compile(r"\(?(?:https?://|www\.)[^\s)]*\)?")
_SPOILER = re.compile(r">!|!<")
# Apostrophes go, because many authors and some corpora omit them. Emphasis may stand inside a word.
_MARKS = re.compile("['`*\\\\\u2018\u2019\u02bc\u00b4\u00ad\u200b-\u200f\ufeff]+")
_DECORATION = re.compile("[][_~^#|\u2022\u2190-\u2bff\ufe00-\ufe0f\U0001f000-\U0001faff]+")
_ASCII_MARKS = (bytes.maketrans(b"[]_~^#|", b" " * 7), b"'`*\\")


def normalise(title: str, text: str) -> str:
    """The author's own words on one line. An empty result counts as seen and is no evidence."""
    words = _own_words(text)
    return f"{_own_words(title)} {words}".strip() if title else words


def _own_words(field: str) -> str:
    if field.strip() in _GONE:
        return ""
    # Most writings need none of the patterns, and a substring test is many times quicker than one.
    if ";" in field:
        field = _ENTITY.sub(lambda entity: html.unescape(f"&{entity[1]};"), field)
    if ">" in field:
        field = _SPOILER.sub(" ", _QUOTATION.sub("", field))
    if "://" in field or "www." in field:
        field = _LINK.sub(" ", field)
    if field.isascii():
        field = field.encode().translate(*_ASCII_MARKS).decode()
    else:
        field = _DECORATION.sub(" ", _MARKS.sub("", field)).replace("\u201c", '"').replace("\u201d", '"')
    return " ".join(field.split())

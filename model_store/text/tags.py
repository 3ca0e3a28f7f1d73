"""HTML and BBCode: which tags are markup, and which of them enclose a quotation.

Both parsers would take "<i want to sleep>" or "[i want to sleep]" for an `i` tag with three attributes. So a tag counts
only if its attributes have values, and whatever else is in brackets stays as the author's words.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from html.parser import HTMLParser
from typing import NamedTuple

import bbcode

from model_store.text.edits import Edit, Markup, Quotation, replacing


def _names(names: str) -> frozenset[str]:
    return frozenset(names.split())


# An inline tag may stand inside a word. Any other parts words, and a block starts a line.
_INLINE = _names("b i u s em strong span font mark small big del ins strike sub sup tt wbr abbr kbd color colour size")
_BLOCKS = _names(
    "p br div blockquote quote aside section article header footer figure figcaption details summary pre hr ul ol li "
    "list * dl dt dd table tr h1 h2 h3 h4 h5 h6 center left right indent"
)
_OTHERS = _names(
    "a url email img image q cite code spoiler ispoiler user mention attach media youtube video audio source picture "
    "iframe td th thead tbody time html head body title meta link script style o:p"
)
_KNOWN = _INLINE | _BLOCKS | _OTHERS
_NEED_NO_VALUE = _names("alt class title hidden open controls async defer allowfullscreen nowrap itemscope")
_QUOTATION_CLASSES = _names("quote gmail_quote yahoo_quoted bbcode_quote quotecontent")
_NAMES_A_SOURCE = _names("cite data-username data-author data-quote data-ipsquote-username")

_HTML_TAG = r"/?[A-Za-z][\w-]*+(?::\w++)?(?:\s[^<>]*+|/)?>"
_NO_HTML_TAG = re.compile(f"<(?!{_HTML_TAG})")
_HTML_NOTE = re.compile(r"<!-- ?/?[\w:]++ ?-->|<!doctype html>", re.IGNORECASE)
_CERTAIN_TAG = re.compile(
    rf"""[<\[]/?(?:{"|".join(map(re.escape, sorted(_KNOWN)))})(?: [\w-]++="[^"<>]*+")*+ ?/?[>\]]"""
)
_BBCODE_HINT = re.compile(r"\[(?:/[a-z]|quote)", re.IGNORECASE)
_NO_BBCODE_TAG = re.compile(r"\[(?![/*A-Za-z][^][\n]{0,300}+\])")
_PHPBB_SUFFIX = re.compile(r"\[(/?[a-z]++):[0-9a-z]{5,10}(?=[]=])")  # phpBB stores [b] as [b:1x9kq2ab].


class _Tag(NamedTuple):
    start: int
    end: int
    name: str
    closes: bool = False
    quotes: bool = False
    attributed: bool = False
    words: str = ""  # an image's description, which is the emoji itself where emoji are images


def read_html(text: str) -> Markup:
    if "<" not in text or ">" not in text:
        return Markup()
    marks, quotations = _markup(_HtmlTags(text).tags)
    return Markup([*marks, *replacing(_HTML_NOTE, text, " ")], quotations)


def read_bbcode(text: str) -> Markup:
    return _markup(list(_bbcode_tags(text))) if "[" in text and _BBCODE_HINT.search(text) else Markup()


def certain_tags(text: str) -> list[Edit]:
    """The edits that drop plain tags without pairing them, for a text that has too many marks to parse."""
    return replacing(_CERTAIN_TAG, text, " ")


def _markup(tags: Sequence[_Tag]) -> Markup:
    """Only a closed tag makes a quotation: with no end, nothing tells where the reply starts."""
    marks, quotations = [], []
    unclosed: dict[str, list[_Tag]] = defaultdict(list)
    for tag in tags:
        space = "" if tag.name in _INLINE else "\n" if tag.name in _BLOCKS else " "
        marks.append((tag.start, tag.end, f" {tag.words} " if tag.words else space))
        if not tag.closes:
            unclosed[tag.name].append(tag)
        elif unclosed[tag.name] and (opening := unclosed[tag.name].pop()).quotes:
            quotations.append(Quotation(opening.start, tag.end, opening.attributed))
    return Markup(marks, quotations)


class _HtmlTags(HTMLParser):
    CDATA_CONTENT_ELEMENTS = RCDATA_CONTENT_ELEMENTS = ()  # type: ignore[assignment,misc,unused-ignore]

    def __init__(self, text: str) -> None:
        super().__init__()
        self.tags: list[_Tag] = []
        self._text = text
        # On one line, the parser's column is an offset. A stray "<" would make it swallow the tag that follows.
        self.feed(_NO_HTML_TAG.sub(" ", text).replace("\n", " "))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        valued = {name: value for name, value in attrs if value is not None}
        if any(name not in valued and name not in _NEED_NO_VALUE and not name.startswith("data-") for name, _ in attrs):
            return
        if valued or tag in _KNOWN:
            # Scripts and style sheets are nobody's words, and are dropped by the same cautious rule as quotations.
            quotes = tag in ("blockquote", "quote", "script", "style") or (
                tag in ("div", "aside") and not _QUOTATION_CLASSES.isdisjoint(valued.get("class", "").split())
            )
            start, attributed = self.getpos()[1], not _NAMES_A_SOURCE.isdisjoint(valued)
            end = start + len(self.get_starttag_text() or "")
            self.tags.append(_Tag(start, end, tag, False, quotes, attributed, valued.get("alt", "")))

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.handle_starttag(tag, attrs)

    def handle_endtag(self, tag: str) -> None:
        start = self.getpos()[1]
        end = self._text.index(">", start) + 1
        if self._text[start + 2 : end - 1].strip().lower() == tag:
            self.tags.append(_Tag(start, end, tag, closes=True))


_BBCODE = bbcode.Parser(install_defaults=False)
for _name in _KNOWN:
    _BBCODE.add_simple_formatter(_name, "")


def _bbcode_tags(text: str) -> Iterator[_Tag]:
    # The parser reads a copy of the same length, without what it trips on, such as the apostrophe of [quote=O'Neil].
    copy = _NO_BBCODE_TAG.sub(" ", text.replace("'", "_").replace("\r", " "))
    copy = _PHPBB_SUFFIX.sub(lambda tag: "[" + tag[1].rjust(len(tag[0]) - 1), copy)
    end = 0
    for kind, name, options, source in _BBCODE.tokenize(copy):
        start, end = end, end + len(source)
        if kind == _BBCODE.TOKEN_TAG_END:
            yield _Tag(start, end, name, closes=True)
        elif kind == _BBCODE.TOKEN_TAG_START and ("=" in source or not options):
            yield _Tag(start, end, name, quotes=name in ("quote", "blockquote"), attributed=bool(options))

"""Markdown as people type it, where a ">" or a star is often no markup at all."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import pyromark

from model_store.text.edits import Edit, Markup, Quotation, replacing

_PARSER = pyromark.Markdown(options=pyromark.Options.ENABLE_STRIKETHROUGH)
_HINTS = ("*", ">", "_", "`", "\\", "](", "~~", "# ", "||")
_NOT_ASCII = re.compile("[^\x01-\x7f]+")
# HTML has been read already, and lists keep their dashes and numbers, so the parser need not see them.
_NOT_NEEDED = str.maketrans("<-+0123456789", ",,," + "x" * 10)
_NOT_MARKUP = re.compile(
    r"""
    >(?:
        !(?!\[)                                         # a spoiler, which often holds the most private words
      | [._,~^wWoOvV/-]*+[<]|[._,~^-]++>                # faces: >.<  >w<  >_>
      | [:;=8xX]['-]?(?:[][()|/\\<{}]|[DPOpo3cCS]\b)    # faces: >:(  >:D
      | >\d | =?\ ?[~$€£]?\d++(?![.)]\ )                # "more than", or the number of a post: >5 years  >>1234
    )
    | \*(?<=[A-Za-z0-9]\*)\**+(?=[A-Za-z0-9])           # k*ll
    | `(?<=[A-Za-z]`)(?=[A-Za-z])                       # don`t
    """,
    re.VERBOSE,
)
_SPOILER_OR_FENCE = re.compile(r">!(?!\[)|!<|\|\||```++")
_ESCAPE = re.compile(r"\\(?=[][*_`~#>()!.+-])")
_DELIMITERS = {"Emphasis": 1, "Strong": 2}
_LEADING_MARK = re.compile(r"[ \t]*+(?:#++|\*)[ \t]")
_QUOTED_LINE = re.compile(r"[ \t]*+(>(?:[ \t]*+>)*+)([^\r\n]*+)")
_LINE = re.compile(r"[^\r\n]+")

_GREENTEXT_OPENING = re.compile(r"\s*(?:be (?:me|\d+)|[mt]fw)\b", re.IGNORECASE)
_FIRST_PERSON = re.compile(r"\s*[Ii](?:m|ve)?\b")
_INTRODUCES_OWN_WORDS = re.compile(
    r"\b(?:i(?:['’]?ve)?(?: just)? (?:wrote|written|said|sent|posted|texted|typed)"
    r"|my (?:\w+ )?(?:note|letter|diary|journal|poem|thoughts|brain|head))\b[^.!?\n]*+\.?\s*\Z",
    re.IGNORECASE,
)


def read_markdown(text: str) -> Markup:
    if not any(map(text.__contains__, _HINTS)):
        return Markup()
    # The parser counts bytes, so it reads an ASCII copy of the same length.
    copy = _NOT_MARKUP.sub(_blank, text)
    copy = (copy if copy.isascii() and "\0" not in copy else _NOT_ASCII.sub(_blank, copy)).translate(_NOT_NEEDED)
    marks = replacing(_ESCAPE, text, "")
    if ">" in text or "|" in text or "`" in text:
        marks += replacing(_SPOILER_OR_FENCE, text, " ")
    quoted: list[re.Match[str]] = []
    quoted_until = 0
    for kind, details, start, end in _elements(copy):
        if kind != "BlockQuote":
            marks += _marks(kind, details, copy, start, end)
        elif start >= quoted_until:
            # By the standard, a line with no ">" goes on with the quotation above it. People type their reply there.
            lines = (_QUOTED_LINE.match(copy, *line.span()) for line in _LINE.finditer(copy, start, end))
            quoted += filter(None, lines)
            quoted_until = end
    marks += [(*line.span(1), "") for line in quoted]
    theirs = [run for run in _runs(quoted) if not _is_authors(text, run)]
    return Markup(marks, [Quotation(run[0].start(), run[-1].end(), attributed=False) for run in theirs])


def _blank(match: re.Match[str]) -> str:
    return "x" * len(match[0])


def _elements(text: str) -> Iterator[tuple[str, Any, int, int]]:
    """Each element's kind, details, start and end, outer ones first."""
    events: Any = _PARSER.events_with_range(text)
    for event, place in events:
        if "Start" in event:
            element = event["Start"]
            kind, details = (element, None) if isinstance(element, str) else next(iter(element.items()))
            yield kind, details, place["start"], place["end"]
        elif "Code" in event:
            yield "Code", None, place["start"], place["end"]


def _marks(kind: str, details: Any, text: str, start: int, end: int) -> list[Edit]:
    """The marks of one element. Only what is certainly a mark is dropped, so struck-out words and code stay."""
    if kind in ("Emphasis", "Strong", "Strikethrough", "Code"):
        width = _DELIMITERS.get(kind) or (2 if text[start] == text[start + 1] else 1)
        space = " " if kind == "Strikethrough" else ""
        return [(start, start + width, space), (end - width, end, space)]
    if kind in ("Link", "Image") and details["link_type"] == "Inline" and "/" in details["dest_url"]:
        if details["title"]:
            return []
        return [(start, text.index("[", start) + 1, " "), (text.rindex("](", start, end), end, " ")]
    if kind in ("Heading", "Item") and (mark := _LEADING_MARK.match(text, start, end)):
        return [(*mark.span(), "")]
    return []


def _runs(lines: Sequence[re.Match[str]]) -> list[list[re.Match[str]]]:
    """Quoted lines, grouped where only blank lines part them."""
    runs: list[list[re.Match[str]]] = []
    for line in lines:
        if runs and not line.string[runs[-1][-1].end() : line.start()].strip():
            runs[-1].append(line)
        else:
            runs.append([line])
    return runs


def _is_authors(text: str, run: Sequence[re.Match[str]]) -> bool:
    """Whether lines that start with ">" may be the author's own: quoted from themselves, or greentext."""
    start = run[0].start()
    if _INTRODUCES_OWN_WORDS.search(text[max(0, start - 120) : start]):
        return True
    lines = [words for line in run if (words := text[slice(*line.span(2))].rstrip())]
    if not lines or any(map(_GREENTEXT_OPENING.match, lines)):
        return True
    # Greentext tells a story in clipped lines: no full stop, mostly no "I", and mostly no space after the ">".
    if 2 * sum(line[-1] in ".?!" for line in lines) >= len(lines):
        return False
    tight, clipped = not lines[0][0].isspace(), not any(map(_FIRST_PERSON.match, lines))
    return (tight or clipped) if len(lines) > 1 else (tight and clipped and lines[0][0].islower())

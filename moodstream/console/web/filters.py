"""Template filters. None returns markup, so whatever a person wrote is escaped by the template that shows it."""

from datetime import datetime
from typing import NamedTuple
from urllib.parse import urlsplit

from django.template import Library
from django.utils import timezone

from moodstream.console.database.models import OTHER_KIND
from moodstream.plain_text import printable
from streams.records import Evidence, Writing

register = Library()
register.filter("printable", printable)

# How many characters are shown on each side of a marked passage, and of a writing with none, before "Show all".
_AROUND, _UNMARKED = 400, 900


class Passage(NamedTuple):
    """A text around its marked span. If `cut`, then `lead` and `trail` are shorter than `before` and `after`."""

    before: str
    marked: str
    after: str
    lead: str
    trail: str

    @property
    def cut(self) -> bool:
        return (self.lead, self.trail) != (self.before, self.after)


@register.filter
def parts(writing: Writing, evidence: Evidence | None) -> list[tuple[str, Passage]]:
    """The title and the text, where there are any, with the evidence's span marked."""
    return [
        (part, passage(text, evidence.span if evidence and evidence.part == part else None))
        for part, text in (("title", writing.title), ("text", writing.text))
        if text.strip()
    ]


def passage(text: str, span: tuple[int, int] | None) -> Passage:
    start, end = span if span and 0 <= span[0] < min(span[1], len(text)) else (0, 0)
    before, after, room = text[:start], text[end:], _AROUND if end else _UNMARKED
    # Nothing is folded away for the sake of a line or two.
    lead = "… " + before[-room:].split(" ", 1)[-1] if len(before) > 1.5 * room else before
    trail = after[:room].rsplit(" ", 1)[0] + " …" if len(after) > 1.5 * room else after
    return Passage(before, text[start:end], after, lead, trail)


@register.filter
def link_host(url: str) -> str:
    """Empty unless `url` is a web address, so that a `javascript:` one never becomes a link."""
    try:
        plain = url.isprintable() and "\\" not in url and url.lower().startswith(("https://", "http://"))
        return (urlsplit(url).hostname or "") if plain else ""
    except ValueError:
        return ""


@register.filter
def condition(name: str) -> str:
    return "Something else" if name == OTHER_KIND else printable(name[:1].upper() + name[1:])


@register.filter
def duration(seconds: float | None) -> str:
    if seconds is None:
        return "–"
    minutes = int(max(seconds, 0) // 60)
    if minutes < 60:
        return f"{minutes} min" if minutes else "under a minute"
    hours, minutes = divmod(minutes, 60)
    if hours < 48:
        return f"{hours} h {minutes} min" if hours < 10 and minutes else f"{hours} h"
    return f"{hours // 24} days"


@register.filter
def elapsed(since: datetime | None) -> str:
    return duration((timezone.now() - since).total_seconds() if since else None)


@register.filter
def percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.0%}"


@register.filter
def about(number: float) -> str:
    """With no more digits than an estimate deserves."""
    return f"{float(f'{number:.2g}'):,.0f}" if number >= 100 else f"{number:.0f}" if number >= 10 else f"{number:.2g}"

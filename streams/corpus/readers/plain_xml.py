"""A shortcut for XML laid out exactly as the lab's is. It reads in half the time that building a tree takes."""

import re
from xml.sax.saxutils import unescape

_HEAD = re.compile(
    r"""\ufeff?(<\?xml version=["']1\.0["'](?: encoding=["'](?i:utf-8)["'])? ?\?>)?"""
    r"[ \t\n]*<INDIVIDUAL>[ \t\n]*<ID>([^<&]*)</ID>"
)
_WRITING = re.compile(
    r"<WRITING>[^<]*+<TITLE>([^<]*+)</TITLE>[^<]*+<DATE>([^<&]*+)</DATE>[^<]*+<INFO>[^<]*+</INFO>[^<]*+"
    r"<TEXT>([^<]*+)</TEXT>[^<]*+</WRITING>"
)
_OTHER_ENTITY = re.compile(r"&(?!(?:amp|lt|gt|quot|apos);)")
_QUOTES = {"&quot;": '"', "&apos;": "'"}
_CONTROLS = bytes(set(range(32)) - set(b"\t\n"))


def read_plain(data: bytes) -> tuple[str, list[tuple[str, str, str]]] | None:
    """The ID and each writing's title, date and text, as a parser gives them. None on the least doubt."""
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n")
    if len(data.translate(None, _CONTROLS)) != len(data):
        return None
    try:
        document = data.decode()
    except UnicodeDecodeError:
        return None
    head = _HEAD.match(document)
    if not head or not document[-100:].rstrip(" \t\n").endswith("</INDIVIDUAL>"):
        return None
    fields = _WRITING.findall(document)
    # With every tag accounted for, nothing can have been passed over.
    if data.count(b"<") != 10 * len(fields) + 4 + bool(head[1]) or _OTHER_ENTITY.search(document):
        return None
    return head[2], [_unescaped(*row) if "&" in row[2] or "&" in row[0] else row for row in fields]


def _unescaped(title: str, date: str, text: str) -> tuple[str, str, str]:
    return unescape(title, _QUOTES), date, unescape(text, _QUOTES)

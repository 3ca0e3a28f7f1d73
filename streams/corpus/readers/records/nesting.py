"""Where the writings are in a JSON value: in a wrapping object, in lists, and among each other's replies."""

import re
from collections.abc import Iterator, Mapping
from itertools import repeat
from typing import Any, NamedTuple

from streams.corpus.readers.columns import plain, role_of
from streams.corpus.readers.mapping import is_flat, parts_of
from streams.corpus.readers.reading import Options

REPLIES = frozenset({"replies", "comments", "children", "responses", "answers", "messages", "posts"})
# What a writing quotes, shares or attaches. It may have an author and text, but is no writing of the corpus.
_NOT_REPLIES = re.compile(r"quot|retweet|reblog|repost|referenc|parent|root|replyto|attach|embed|media|card|file|edit")
# Under these keys, an object that stands for one author lists that author's own writings.
_HISTORIES = frozenset({"posts", "writings", "tweets", "submissions"})
AUTHOR_OBJECTS = frozenset({"account", "sender"})  # keys of an author, besides the usual names of a subject
# Of an author that is an object. A handle is one person's, and a name may not be.
_AUTHOR_KEYS = ("screenname", "acct", "username", "handle", "login", "name", "id")


class _Context(NamedTuple):
    listed: bool  # whether it is one of several records
    is_reply: bool = False
    is_aside: bool = False  # whether it is within a writing under some other key, and so counts only with an author
    author: Any = None  # of the history that it is in


class Found(NamedTuple):
    """An object in a JSON value, with the `parts` and `keys` that `parts_of` gives."""

    record: Mapping[str, Any]
    parts: dict[str, Any]
    keys: Mapping[str, list[str]]
    is_writing: bool
    listed: bool  # these two as in `_Context`
    is_reply: bool


def walk(value: object, options: Options, listed: bool) -> Iterator[Found]:
    """Every writing in reading order, and every other object on the way to one. Raises `Malformed`."""
    waiting = [(value, _Context(listed))]
    while waiting:
        record, context = waiting.pop()
        if isinstance(record, list):
            items = ({"replies": one} if context.is_reply and isinstance(one, str) else one for one in reversed(record))
            waiting += zip(items, repeat(context._replace(listed=True)))
        elif isinstance(record, dict):
            parts, keys = parts_of(record, options.chosen)
            inner = {} if is_flat(record) else {k: v for k, v in record.items() if v and isinstance(v, dict | list)}
            if inner and parts.get("subject") is None and "subject" not in options.chosen:
                parts |= _author_object(inner)
            if context.author is not None:
                parts.setdefault("subject", context.author)
            if context.is_aside:
                is_writing = parts.get("subject") is not None and parts.get("text") is not None
            else:
                is_writing = _is_writing(parts, bool(options.subject_from) and not inner)
            yield Found(record, parts, keys, is_writing, context.listed, context.is_reply)
            for key, one in reversed(inner.items()):
                if within := _within(context, plain(key), parts, is_writing):
                    waiting.append((one, within))


def _within(context: _Context, key: str, parts: Mapping[str, Any], is_writing: bool) -> _Context | None:
    """The context of what an object holds under `key`, or None if no writing is to be looked for there."""
    if not (is_writing or context.is_aside):
        return _Context(False, context.is_reply, author=parts.get("subject") if key in _HISTORIES else None)
    if is_writing and key in REPLIES:
        return _Context(False, is_reply=True)
    return None if _NOT_REPLIES.search(key) or role_of(key) else _Context(False, is_aside=True)


def author_name(author: Mapping[str, Any]) -> Any:
    by_key = {plain(key): value for key, value in author.items()}
    return next((by_key[key] for key in _AUTHOR_KEYS if by_key.get(key) is not None), author)


def _author_object(inner: Mapping[str, Any]) -> dict[str, Any]:
    named = (one for key, one in inner.items() if role_of(key) == "subject" or plain(key) in AUTHOR_OBJECTS)
    authors = [one for one in named if isinstance(one, dict)]
    return {"subject": authors[0]} if len(authors) == 1 else {}


def _is_writing(parts: Mapping[str, Any], needs_no_author: bool) -> bool:
    """Wrappers and metadata have titles too, so a title makes a writing only together with an author."""
    if "text" in parts:
        return True
    return ("subject" in parts and (parts["deleted"] or "title" in parts)) or (needs_no_author and "title" in parts)

"""Where the writings are in a JSON value: in a wrapping object, in lists, and among each other's replies."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from streams.corpus.readers.columns import plain, role_of
from streams.corpus.readers.mapping import parts_of
from streams.corpus.readers.reading import Options

# Other lists within a writing hold links' previews, earlier versions or the posts that it quotes.
_REPLIES = frozenset({"replies", "comments", "children", "responses", "answers", "messages", "posts"})
# Of an author that is an object. A handle is one person's, and a name may not be.
_AUTHOR_KEYS = ("screenname", "username", "acct", "handle", "login", "name", "id")


class Found(NamedTuple):
    """An object in a JSON value, with the `parts` and `keys` that `parts_of` gives."""

    record: Mapping[str, Any]
    parts: dict[str, Any]
    keys: Mapping[str, list[str]]
    is_writing: bool
    listed: bool  # whether it is one of several records
    is_reply: bool


def walk(value: object, options: Options, listed: bool) -> Iterator[Found]:
    """Every writing in reading order, and every other object on the way to one. Raises `Malformed`."""
    waiting = [(value, listed, False)]
    while waiting:
        record, listed, is_reply = waiting.pop()
        if isinstance(record, list):
            waiting += [(item, True, is_reply) for item in reversed(record)]
        elif isinstance(record, dict):
            parts, keys = parts_of(record, options.chosen)
            inner = {key: one for key, one in record.items() if one and isinstance(one, (dict, list))}
            if inner and parts.get("subject") is None and "subject" not in options.chosen:
                parts |= _author_object(inner)
            is_writing = _is_writing(parts, bool(options.subject_from) and not inner)
            yield Found(record, parts, keys, is_writing, listed, is_reply)
            if is_writing:
                inner = {key: one for key, one in inner.items() if plain(key) in _REPLIES}
            waiting += [(one, False, is_reply or is_writing) for one in reversed(inner.values())]


def author_name(author: Mapping[str, Any]) -> Any:
    by_key = {plain(key): value for key, value in author.items()}
    return next((by_key[key] for key in _AUTHOR_KEYS if by_key.get(key) is not None), author)


def _author_object(inner: Mapping[str, Any]) -> dict[str, Any]:
    named = (one for key, one in inner.items() if role_of(key) == "subject" or plain(key) in ("account", "sender"))
    authors = [one for one in named if isinstance(one, dict)]
    return {"subject": authors[0]} if len(authors) == 1 else {}


def _is_writing(parts: Mapping[str, Any], needs_no_author: bool) -> bool:
    """Wrappers and metadata have titles too, so a title makes a writing only together with an author."""
    if "text" in parts:
        return True
    return ("subject" in parts and (parts["deleted"] or "title" in parts)) or (needs_no_author and "title" in parts)

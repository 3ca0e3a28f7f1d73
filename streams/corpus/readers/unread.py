"""Finding text that a reader would leave behind: in a second text column, or under a key with an unknown name."""

import re
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from streams.corpus.readers.columns import plain, role_of
from streams.corpus.readers.reading import NO_VALUE
from streams.errors import StreamError

_WORD, _UNSPACED = r"[^\W\d_]", r"[\u0e00-\u0eff\u3040-\u9fff]"  # Thai, Japanese and Chinese have no spaces
_LETTER = re.compile(_WORD)
_WORDS = {
    count: re.compile(rf"{_WORD}(?:[.,!?;:]?\s++(?={_WORD})\S++){{{count - 1}}}|{_UNSPACED}{{{2 * count}}}")
    for count in (2, 4, 8)
}
_NAMES_TEXT = re.compile(r"(text|body|content|message|comment|post|tweet|reply|answer|response|caption)s?\d*$")
# What exports say about a writing or its author, and other people's words.
_NOT_WRITING = re.compile(
    r"flair|parent|quoted|link|url|subreddit|location|useragent|label|category"
    r"|(context|source|name|bio|topic|purpose|title|tags|(user|author|profile)description)$"
)
# A copy of the text or a remark on it, unless the writing has no other text.
_BESIDE_TEXT = re.compile(r"html|rendered|cooked|description$")
_NOT_WORDS = {"", "true", "false", *map(str.lower, NO_VALUE)}
_SAME_START = 20  # characters


class Suspect(NamedTuple):
    """A column that is not read, and might hold text."""

    at: int
    name: str
    named_as_text: bool
    beside_text: bool

    def holds_more(self, value: str, text: str, title: str = "") -> bool:
        """Whether `value` is text of its own, beside a writing's `text` and `title`."""
        if self.named_as_text:
            found = _WORDS[2].search(value) if text else value.lower() not in _NOT_WORDS and _LETTER.search(value)
        elif value.isascii() and len(value.split(None, 1)) < 2:
            return False
        else:
            found = _WORDS[4 if len(value) > len(text) else 8].search(value)
        return bool(found) and not (self.beside_text and text) and value.strip() not in f"{title} {text}"


@lru_cache(256)
def suspects(names: tuple[str, ...], read: Collection[str]) -> list[Suspect]:
    return [
        Suspect(at, name, bool(_NAMES_TEXT.search(key)), bool(_BESIDE_TEXT.search(key)))
        for at, name in enumerate(names)
        if name not in read and not _NOT_WRITING.search(key := plain(name)) and role_of(name) in (None, "text")
    ]


def unread_key(record: Mapping[str, Any], read: Iterable[str], text: str, title: str = "") -> Suspect | None:
    """The first of a record's own keys that holds text which is not `read`."""
    for suspect in suspects(tuple(record), tuple(read)):
        if isinstance(value := record[suspect.name], str) and suspect.holds_more(value, text, title):
            return suspect
    return None


def inner_texts(record: Mapping[str, Any]) -> Iterable[tuple[str, str]]:
    """The texts, with their paths, in those of a record's objects that are not another author's writing."""
    for key, inner in record.items():
        if type(inner) is dict and not _NOT_WRITING.search(plain(key)) and "subject" not in map(role_of, (key, *inner)):
            for name, value in inner.items():
                if isinstance(value, str) and role_of(name) == "text":
                    yield f"{key}.{name}", value


def is_whole_of(value: str, text: str) -> bool:
    """Whether `text` is a shortened `value`, as a long tweet's is."""
    return len(value) > len(text) > _SAME_START and value.startswith(text[:_SAME_START])


def is_prose(value: str) -> bool:
    return bool(_WORDS[4].search(value))


def left_behind(where: str, name: str, read: Iterable[str]) -> StreamError:
    if not (chosen := "+".join(read)):
        return StreamError(
            f"{where}: {name} holds text: read it with --column text={name}, "
            "or add --column text= with no name to read titles alone"
        )
    return StreamError(
        f"{where}: {name} holds text that would not be read: read it too with --column text={chosen}+{name}, "
        f"or leave it out with --column text={chosen}"
    )

"""A short cut for records that are one writing and nothing more, as most are.

Such records differ only in their values, so which key holds which part is worked out once for each shape: a record's
keys, and the types of their values. Any other record is left to `nesting.walk`, which would give the same parts.
"""

from functools import lru_cache
from operator import itemgetter
from typing import Any, NamedTuple

from streams.corpus.readers.columns import plain, role_of
from streams.corpus.readers.mapping import NESTED, VALUES, parts_of
from streams.corpus.readers.reading import Options
from streams.corpus.readers.records.nesting import AUTHOR_OBJECTS, REPLIES
from streams.corpus.readers.unread import Suspect, suspects
from streams.errors import Malformed

Parts = tuple[Any, Any, Any, Any, Any, Any, bool]  # subject, text, title, time, id, url, deleted

_REMEMBERED_SHAPES = 256
_THREAD_KEYS = frozenset({"targetSubject", "submission"})


class _Plan(NamedTuple):
    pick: itemgetter  # type: ignore[type-arg]  # the `Parts`, from the record's values followed by None and False
    suspects: list[Suspect]  # the other keys that hold a string
    nested: list[str]  # the keys that hold an object or a list


class Shapes:
    """The shapes of one file's records."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._plan = lru_cache(_REMEMBERED_SHAPES)(self._make_plan)

    def parts(self, record: dict[str, Any]) -> Parts | None:
        """None if the record may be something else than one writing, or may hold more text."""
        values: list[Any] = [*record.values(), None, False]
        if not (plan := self._plan(tuple(record), tuple(map(type, values)))) or record.get("deleted") is True:
            return None
        parts: Parts = plan.pick(values)
        for suspect in plan.suspects:
            if suspect.holds_more(values[suspect.at], parts[1], parts[2] or ""):
                return None
        for key in plan.nested:
            if (inner := record[key]) and (self._options.chosen or _is_telling(key) or _may_hold_text(inner)):
                return None
        return parts

    def _make_plan(self, keys: tuple[str, ...], types: tuple[type, ...]) -> _Plan | None:
        chosen, kinds = self._options.chosen, dict(zip(keys, types, strict=False))
        tests_values = chosen.keys() & {"bot", "deleted"} or any("|" in names for names in chosen.values())
        if tests_values or not _THREAD_KEYS.isdisjoint(keys):
            return None
        try:
            # In a record whose values are its keys, each part's value is the key that it is read from.
            found, read = parts_of({key: kind() if kind in NESTED else key for key, kind in kinds.items()}, chosen)
        except Malformed:
            return None
        sources = {part: found[part] for part in VALUES if found.get(part) is not None}
        if any(type(key) is not str or key not in kinds for key in sources.values()):
            return None
        if any("." in names for names in chosen.values()) or any(len(some) > 1 for some in read.values()):
            return None
        subject, text, title = (kinds.get(sources.get(part, ""), type(None)) for part in ("subject", "text", "title"))
        if (
            text is not str
            or title not in (str, type(None))
            or not (self._options.subject_from or subject in (str, int))
        ):
            return None
        places = [keys.index(sources[part]) if part in sources else len(keys) for part in VALUES]
        watched = [] if "text" in chosen else suspects(keys, tuple(key for some in read.values() for key in some))
        return _Plan(
            itemgetter(*places, len(keys) + 1),
            [suspect for suspect in watched if kinds[suspect.name] is str],
            [key for key, kind in kinds.items() if kind in NESTED],
        )


@lru_cache(4096)
def _is_telling(key: str) -> bool:
    """Whether this key may lead to an author, a text or replies."""
    return role_of(key) in ("subject", "text") or plain(key) in REPLIES | AUTHOR_OBJECTS


def _may_hold_text(value: Any) -> bool:
    waiting = [value]
    for one in waiting:
        if type(one) is list:
            waiting += one
        elif type(one) is dict:
            if any(map(_is_telling, one)):
                return True
            waiting += one.values()
    return False

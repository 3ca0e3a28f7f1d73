"""A platform's own JSON as one of our records. `--column` means the same for files and for POST /writings.

subject=author.id             a dot reaches into an object, or into a list by position
text=message.text|text        of several keys, the first that has a value
text=question+answer          several keys, joined
bot=author.bot                `bot` and `deleted` are tests: that a key is set,
deleted=event=post_destroyed  or that it has this value
"""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

from streams.corpus.readers.columns import find_columns, plain, role_of
from streams.errors import Malformed, StreamError

VALUES = ("subject", "text", "title", "time", "id", "url")
PARTS = (*VALUES, "deleted", "bot", "label")
NESTED = frozenset({dict, list})
_KNOWN_RECORDS = (  # the keys that mark each, and its fields
    ({"subject", "text"}, ("subject", "text", "title", "time", "id")),
    ({"author", "created_utc"}, ("author", "body", "selftext", "title", "created_utc", "id")),
)
_UNSET: tuple[object, ...] = (None, False, "", "false", "False", "FALSE", "no", "No", "0", [], {})


def parse_columns(arguments: Iterable[str]) -> dict[str, str]:
    """`--column PART=NAME` arguments, by part."""
    columns = {}
    for argument in arguments:
        part, equals, name = (piece.strip() for piece in argument.partition("="))
        if not equals or part.lower() not in PARTS:
            raise StreamError(f"--column {argument} must be PART=NAME, where PART is one of {', '.join(PARTS)}")
        columns[part.lower()] = name
    return columns


def own_record(record: Mapping[str, Any], chosen: Mapping[str, str]) -> dict[str, Any] | None:
    """The record under our own keys, or None for a bot's. A part that is not `chosen` is found by its usual names.

    Raises `Malformed` if there is no subject, or nothing to read in a record that is no deletion.
    """
    if passes(record, chosen.get("bot", "")):
        return None
    own, _ = parts_of(record, chosen)
    wordless = own.get("text") is None and own.get("title") is None and not own["deleted"]
    for part, missing in (("subject", own.get("subject") is None), ("text", wordless)):
        if missing:
            cause = f"the key {chosen[part]} has no value" if chosen.get(part) else f"name it with --column {part}=KEY"
            raise Malformed("missing_field", f"no {part} was found: {cause}")
    return own


def is_flat(record: Mapping[str, Any]) -> bool:
    return NESTED.isdisjoint(map(type, record.values()))


def parts_of(record: Mapping[str, Any], chosen: Mapping[str, str]) -> tuple[dict[str, Any], Mapping[str, list[str]]]:
    """The parts that a record has a key for, and those keys. Raises `Malformed` if two keys could be one part."""
    flat = tuple(record if is_flat(record) else [key for key, one in record.items() if type(one) not in NESTED])
    own, keys = {}, _keys(flat, tuple(chosen.items()))
    for part in VALUES:
        if part in chosen:
            if (value := first(record, chosen[part])) is not None or part in keys:
                own[part] = value
        elif part in keys:
            own[part] = _joined([record[key] for key in keys[part]])
        # In another's record, `url` may be what a post links to, and not where the post is.
        elif part in record and (part != "url" or ("subject" in record and "text" in record)):
            own[part] = record[part]
    own["deleted"] = passes(record, chosen["deleted"]) if "deleted" in chosen else record.get("deleted") is True
    return own, keys


@lru_cache(256)
def _keys(keys: tuple[str, ...], chosen: tuple[tuple[str, str], ...]) -> dict[str, list[str]]:
    """By part, the keys that were chosen for it, or else that have its usual names."""
    found = {}
    for part, names in chosen:
        wanted = {plain(name) for name in (names, *re.split(r"[|+]", names)) if name}
        found[part] = [key for key in keys if plain(key) in wanted]
    taken = {key for some in found.values() for key in some}
    free = [key for key in keys if key not in taken and role_of(key) not in found]
    # In a record of our own or of Reddit's, a key that merely resembles one of its fields is no rival to it.
    fields = next((fields for marks, fields in _KNOWN_RECORDS if marks <= set(keys)), ())
    settled = {role_of(key) for key in fields if key in free}
    free = [key for key in free if key in fields or role_of(key) not in settled]
    for part, positions in find_columns(free, {}, complete=False)._asdict().items():
        found.setdefault(part, [free[at] for at in positions])
    return {part: some for part, some in found.items() if some}


def first(record: Mapping[str, Any], keys: str) -> Any:
    """The value of the first of the `keys`, which have bars between, that has one. Keys with a + between are joined."""
    if keys in record:
        return record[keys] if keys else None
    found = (_joined([_at(record, key.strip()) for key in some.split("+")]) for some in keys.split("|") if some)
    values = [value for value in found if value is not None]
    return next((value for value in values if value != ""), "" if values else None)


def _joined(values: list[Any]) -> Any:
    given = [value for value in values if value is not None]
    return " ".join(map(str, given)).strip() if len(given) > 1 else next(iter(given), None)


def passes(record: Mapping[str, Any], tests: str) -> bool:
    """Whether any of the `tests`, which are `KEY` or `KEY=VALUE` with bars between, holds."""
    for key, equals, wanted in (test.partition("=") for test in tests.split("|") if test):
        value = _at(record, key.strip())
        if str(value).lower() == wanted.strip().lower() if equals else value not in _UNSET:
            return True
    return False


def _at(value: Any, path: str) -> Any:
    """None where the path leads nowhere. As with a table's columns, case and punctuation in a key do not matter."""
    if isinstance(value, dict) and path in value:
        return value[path]
    key, _, rest = path.partition(".")
    if isinstance(value, list):
        found = value[int(key)] if key.isdecimal() and int(key) < len(value) else None
    elif isinstance(value, dict):
        found = value[key] if key in value else next((v for k, v in value.items() if plain(k) == plain(key)), None)
    else:
        return None
    return _at(found, rest) if rest else found

"""A platform's own JSON as one of our records. `--column` means the same for files and for POST /writings.

subject=author.id             a dot reaches into an object, or into a list by position
text=message.text|text        of several keys, the first that has a value
bot=author.bot                `bot` and `deleted` are tests: that a key is set,
deleted=event=post_destroyed  or that it has this value
"""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

from streams.corpus.readers.columns import USUAL_NAMES, find_columns, plain
from streams.errors import Malformed, StreamError

_VALUES = ("subject", "text", "title", "time", "id", "url")
_TESTS = ("deleted", "bot")
_UNSET: tuple[object, ...] = (None, False, "", "false", "False", "FALSE", "no", "No", "0", [], {})


def parse_columns(arguments: Iterable[str]) -> dict[str, str]:
    """`--column PART=NAME` arguments, by part."""
    columns = {}
    for argument in arguments:
        part, equals, name = (piece.strip() for piece in argument.partition("="))
        if not equals or part.lower() not in _VALUES + _TESTS:
            raise StreamError(
                f"--column {argument} must be PART=NAME, where PART is one of {', '.join(_VALUES + _TESTS)}"
            )
        columns[part.lower()] = name
    return columns


def is_mapping(chosen: Mapping[str, str]) -> bool:
    """Whether `chosen` says more than which of a record's own keys is which part."""
    return any(part not in USUAL_NAMES or "." in keys or "|" in keys for part, keys in chosen.items())


def own_record(record: Mapping[str, Any], chosen: Mapping[str, str]) -> dict[str, Any] | None:
    """The record under our own keys, or None for a bot's. A part that is not `chosen` is found by its usual names.

    Raises `Malformed` if there is no subject, or nothing to read in a record that is no deletion.
    """
    if passes(record, chosen.get("bot", "")):
        return None
    own = {part: first(record, chosen[part]) for part in _VALUES if part in chosen}
    ours = {"subject", "text"} <= record.keys()
    # In another's record, `url` may be what a post links to, and not where the post is.
    own |= {part: record[part] for part in _VALUES if part in record and part not in own and (ours or part != "url")}
    own["deleted"] = passes(record, chosen["deleted"]) if "deleted" in chosen else record.get("deleted") is True
    if not ours:
        used = {plain(key) for keys in chosen.values() for key in keys.split("|")}
        free = tuple(key for key, value in record.items() if not isinstance(value, dict | list))
        for part, keys in _usual_keys(free, frozenset(own), frozenset(used)).items():
            values = [record[key] for key in keys if record[key] is not None]
            own[part] = " ".join(map(str, values)).strip() if len(values) > 1 else next(iter(values), None)
    wordless = own.get("text") is None and own.get("title") is None and not own["deleted"]
    for part, missing in (("subject", own.get("subject") is None), ("text", wordless)):
        if missing:
            cause = f"the key {chosen[part]} has no value" if chosen.get(part) else f"name it with --column {part}=KEY"
            raise Malformed("missing_field", f"no {part} was found: {cause}")
    return own


@lru_cache(64)
def _usual_keys(keys: tuple[str, ...], settled: frozenset[str], used: frozenset[str]) -> dict[str, list[str]]:
    names = {name for part in USUAL_NAMES.keys() - settled for name in USUAL_NAMES[part].split()} - used
    free = [key for key in keys if plain(key) in names]
    found = find_columns(free, {}, complete=False)._asdict()
    return {part: [free[at] for at in positions] for part, positions in found.items() if positions}


def first(record: Mapping[str, Any], keys: str) -> Any:
    """The value of the first of the `keys`, which have bars between, that has one."""
    values = [value for key in keys.split("|") if key and (value := _at(record, key.strip())) is not None]
    return next((value for value in values if value != ""), "" if values else None)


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

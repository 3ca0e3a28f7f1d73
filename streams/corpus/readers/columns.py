"""Which column of a table, or key of a JSON record, holds which part of a writing."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from streams.errors import Malformed

USUAL_NAMES = {
    "subject": "subject subjectid author authorid authorname user userid username nick screenname handle individual "
    "participant participantid",
    "text": "text body selftext content message post posttext postbody comment commenttext writing tweet fulltext",
    "title": "title posttitle",
    "time": "time date datetime timestamp createdutc created createdat posted postedat postdate dateposted dateutc "
    "timeutc timestamputc",
    # Not a post's id, which is often its thread's. A hash of the writing is always safe.
    "id": "id writingid commentid messageid tweetid",
}
_ROLES = {name: role for role, names in USUAL_NAMES.items() for name in names.split()}
# Taken only where a part has none of its usual names, so that they are never a rival to one.
_RARER_NAMES = {
    "subject": "fromid senderid sender sendername from",
    "time": "ts timestampms creationdate publishedat sentat",
}
_HOW_TO_NAME = {
    "subject": "name it with --column subject=NAME or, if there is none, add --subject-from file, folder or row",
    "text": "name it with --column text=NAME",
}
# Names that occur together and are no ambiguity, with those to use. Two chosen columns are joined.
_TOGETHER = {
    frozenset({"body", "selftext"}): ("body", "selftext"),
    frozenset({"date", "time"}): ("date", "time"),
    frozenset({"createdutc", "created"}): ("createdutc",),
    frozenset({"author", "authorid"}): ("author",),
    frozenset({"user", "userid"}): ("userid",),
    frozenset({"username", "userid"}): ("userid",),
}


class Columns(NamedTuple):
    """The positions of each part: none, one, or several to join."""

    subject: tuple[int, ...]
    text: tuple[int, ...]
    title: tuple[int, ...]
    time: tuple[int, ...]
    id: tuple[int, ...]


@lru_cache(4096)
def plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).casefold()


def role_of(name: str) -> str | None:
    """The part for which this is a usual name."""
    return _ROLES.get(plain(name))


def not_found(role: str) -> Malformed:
    return Malformed("missing_field", f"no {role} column or key was found: {_HOW_TO_NAME[role]}")


def find_columns(header: Sequence[str], chosen: Mapping[str, str], complete: bool = True) -> Columns:
    """Raises `Malformed`: missing_field if this is no header of writings, else wrong_type if it is an unclear one.

    Unless `complete`, the subject and the text may be missing too. So may a subject that is `chosen` with no name.
    """
    names = [plain(name) for name in header]
    named = {role: _named(names, name) for role, name in chosen.items() if role in Columns._fields}
    taken = {at for positions in named.values() for at in positions}
    roles = dict(_ROLES)
    if {"id", "info", "text"} <= set(names) and "subject" not in map(roles.get, names):
        # eRisk's XML, flattened.
        roles["id"] = "subject"
    if {"subject", "body"} <= set(names) and "subject" not in named:
        # In a mailbox, `subject` is a line that many people share.
        roles |= {"from": "subject", "sender": "subject"}
    found = {}
    for role in Columns._fields:
        usual = [at for at, name in enumerate(names) if roles.get(name) == role and at not in taken]
        rarer = [names.index(name) for name in _RARER_NAMES.get(role, "").split() if name in names]
        found[role] = named.get(role, usual or rarer[:1])
    if complete and not (found["subject"] or "subject" in named):
        raise not_found("subject")
    if complete and not (found["text"] or found["title"]):
        raise not_found("text")
    return Columns(**{role: tuple(at) if role in named else _settle(role, at, names) for role, at in found.items()})


def _named(names: list[str], chosen: str) -> list[int]:
    """The columns in `NAME`, `NAME+NAME` or `NAME|NAME`. With bars between them, one is enough."""
    wanted = [chosen] if plain(chosen) in names else re.split(r"[|+]", chosen)
    missing = [name for name in wanted if plain(name) not in names]
    if chosen and missing and ("|" not in chosen or missing == wanted):
        raise Malformed("missing_field", f"no column or key is named {missing[0]}")
    if chosen and (twice := [name for name in wanted if names.count(plain(name)) > 1]):
        raise Malformed("wrong_type", f"more than one column is named {twice[0]}: rename one")
    return [names.index(plain(name)) for name in wanted if chosen and name not in missing]


def _settle(role: str, positions: list[int], names: list[str]) -> tuple[int, ...]:
    if len(positions) < 2:
        return tuple(positions)
    candidates = [names[at] for at in positions]
    if len(set(candidates)) == len(candidates):
        if role == "id":
            return (names.index("id"),) if "id" in candidates else ()
        if use := _TOGETHER.get(frozenset(candidates)):
            return tuple(map(names.index, use))
    raise Malformed("wrong_type", f"{' and '.join(candidates)} could each be the {role}: add --column {role}=NAME")

"""Which column of a table, or key of a JSON record, holds which part of a writing."""

import re
from collections.abc import Mapping, Sequence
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
    """The positions of each part: none, one, or two to join."""

    subject: tuple[int, ...]
    text: tuple[int, ...]
    title: tuple[int, ...]
    time: tuple[int, ...]
    id: tuple[int, ...]


def plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).casefold()


def find_columns(header: Sequence[str], chosen: Mapping[str, str], complete: bool = True) -> Columns:
    """Raises `Malformed`: missing_field if this is no header of writings, else wrong_type if it is an unclear one.

    Unless `complete`, the subject and the text may be missing too.
    """
    chosen = {role: name for role, name in chosen.items() if role in Columns._fields}
    names = [plain(name) for name in header]
    roles = dict(_ROLES)
    if {"id", "info", "text"} <= set(names) and "subject" not in map(roles.get, names):
        # eRisk's XML, flattened.
        roles["id"] = "subject"
    roles = {name: role for name, role in roles.items() if role not in chosen}
    roles |= {plain(name): role for role, name in chosen.items() if name}
    found = {role: [at for at, name in enumerate(names) if roles.get(name) == role] for role in Columns._fields}
    for role, name in chosen.items():
        if name and not found[role]:
            raise Malformed("missing_field", f"no column or key is named {name}")
    if complete and not (found["subject"] and (found["text"] or found["title"])):
        role = "text" if found["subject"] else "subject"
        raise Malformed("missing_field", f"no {role} column or key was found: name it with --column {role}=NAME")
    return Columns(**{role: _settle(role, positions, names) for role, positions in found.items()})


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

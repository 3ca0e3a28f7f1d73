"""The words with which a case's page leads: what raised its alerts, and what the person wrote before and since."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from moodstream.console.database.keys import writing_key
from moodstream.console.database.models import FiledAlert, milliseconds
from moodstream.console.review.writings import Found, Writings
from streams.records import Evidence, Writing

# How many writings each part of the page has at first, and at most.
AT_FIRST, AT_MOST = 4, 200
# A run of words that a note may not share with a writing.
QUOTED_WORDS = 7
_SHORTEST_WHOLE = 4
# Thai, Japanese and Chinese have no spaces, so each of their characters counts as a word.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"


class Flagged(NamedTuple):
    """A writing that weighed in an alert, with the conditions for which it did. `urgent` if it led an urgent one."""

    found: Found
    evidence: Evidence
    conditions: list[str]
    urgent: bool


class Neighbour(NamedTuple):
    found: Found
    flagged: bool


@dataclass(frozen=True)
class Words:
    """Before and since are told from the first of `flagged`. The counts are of writings that are left out."""

    flagged: list[Flagged]
    more_flagged: int
    more_before: int
    before: list[Neighbour]
    just_after: list[Neighbour]
    more_since: int
    latest: list[Neighbour]

    def writings(self) -> Iterator[Writing]:
        around = (*self.before, *self.just_after, *self.latest)
        for found in [one.found for one in self.flagged] + [one.found for one in around]:
            yield from filter(None, (found.writing, found.edited))


def read_words(writings: Writings, alerts: Sequence[FiledAlert], count: int = AT_FIRST) -> Words:
    """`alerts` are a case's current ones, the most acute first."""
    # Every alert's strongest writing comes before any alert's second.
    ranked = sorted(
        ((rank, row, evidence) for row in alerts for rank, evidence in enumerate(row.alert.evidence)),
        key=lambda one: one[0],
    )
    by_place: dict[str, list[tuple[int, FiledAlert, Evidence]]] = {}
    for one in ranked:
        by_place.setdefault(one[2].place, []).append(one)
    # Few are shown at first, so that what came before and since is in view. None of these may be folded away, though.
    first_by_condition = {row.condition: evidence.place for _, row, evidence in reversed(ranked)}
    urgent = [evidence.place for rank, row, evidence in ranked if row.urgent and rank == 0]
    newest = [evidence.place for evidence in max(alerts, key=lambda row: row.pk).alert.evidence[:1]]
    wanted = {*list(by_place)[: count // 2], *urgent[:count], *first_by_condition.values(), *newest}
    shown = [uses for place, uses in by_place.items() if place in wanted]
    flagged = [
        Flagged(found, uses[0][2], sorted({row.condition for _, row, _ in uses}), uses[0][2].place in urgent)
        for found, uses in zip(writings.behind([uses[0][2] for uses in shown]), shown, strict=True)
    ]

    entries, lead = writings.entries, alerts[0].alert
    key, time = (ranked[0][2].id, ranked[0][2].time) if ranked else (lead.writing_id, lead.time)
    at = next((at for at, entry in enumerate(entries) if entry.key == writing_key(key)), None)
    cut = sum(entry.written_ms <= milliseconds(time) for entry in entries) if at is None else at
    before, since = entries[:cut], entries[cut + (at is not None and bool(ranked)) :]
    parts = before[-count:], since[: count // 2], since[count // 2 :][-count:]
    weighed = {writing_key(evidence.id) for *_, evidence in ranked}
    earlier, just_after, latest = (
        [Neighbour(found, entry.key in weighed) for entry, found in zip(part, writings.present(part), strict=True)]
        for part in parts
    )
    more_since = len(since) - len(just_after) - len(latest)
    return Words(
        flagged, len(by_place) - len(shown), len(before) - len(earlier), earlier, just_after, more_since, latest
    )


def quotes(note: str, words: Words) -> bool:
    """Whether a note copies from a writing. Notes are stored, and would outlast its deletion and its retention."""
    said = _tokens(note)
    runs = {size: set(_runs(said, size)) for size in range(_SHORTEST_WHOLE, QUOTED_WORDS + 1)}
    for writing in words.writings():
        for part in map(_tokens, (writing.title, writing.text)):
            size = min(len(part), QUOTED_WORDS)
            if size in runs and not runs[size].isdisjoint(_runs(part, size)):
                return True
    return False


def _tokens(text: str) -> list[str]:
    return re.findall(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+", re.sub("['’]", "", text.casefold()))


def _runs(tokens: list[str], size: int) -> Iterator[tuple[str, ...]]:
    return zip(*(tokens[start:] for start in range(size)), strict=False)

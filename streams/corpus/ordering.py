"""The one order in which a subject's writings are seen, whatever the order of their files."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import chain, groupby
from operator import attrgetter, itemgetter
from typing import Any

from streams.corpus.sorting import sort, take_run
from streams.limits import EARLIEST
from streams.records import Writing

_subject, _own_time = attrgetter("subject"), attrgetter("time")


def by_subject(writings: Iterable[Writing]) -> Iterator[tuple[str, list[Writing]]]:
    """Each subject with its writings, oldest first. A history too long for memory comes in several parts."""
    for subject, group in groupby(sort(writings, Writing, _subject, _size), _subject):
        history, more = take_run(group, _size)
        if not more:
            yield subject, oldest_first(history)
            continue
        ordered = sort(chain(history, group), Writing, _time, _size)  # noqa: B031
        while part := take_run(ordered, _size)[0]:
            yield subject, part


def by_round(writings: Iterable[Writing]) -> Iterator[Writing]:
    """Every subject's first writing, then every subject's second, as the eRisk lab serves them."""
    numbered = (pair for _, history in groupby(writings, _subject) for pair in enumerate(history))
    return map(itemgetter(1), sort(numbered, tuple[int, Writing], itemgetter(0), _pair_size))


def by_time(writings: Iterable[Writing]) -> Iterator[tuple[datetime, Writing]]:
    """With the time at which each is due. One with no time is due with its subject's previous writing."""
    timed = (pair for _, history in groupby(writings, _subject) for pair in _filled(history))
    return sort(timed, tuple[datetime, Writing], itemgetter(0), _pair_size)


def undo_newest_first(history: list[Writing]) -> list[Writing]:
    """Reversed before any sort, writings of equal time keep their true order."""
    first = next((writing.time for writing in history if writing.time), EARLIEST)
    last = next((writing.time for writing in reversed(history) if writing.time), EARLIEST)
    return history[::-1] if first > last else history


def oldest_first(history: list[Writing]) -> list[Writing]:
    """One subject's writings, from any order."""
    history = undo_newest_first(history)
    if all(map(_own_time, history)):
        return sorted(history, key=_own_time)
    # A writing with no time stays behind the one that it followed.
    return [writing for _, writing in sorted(_filled(history), key=itemgetter(0))]


def _filled(history: Iterable[Writing]) -> Iterator[tuple[datetime, Writing]]:
    time = EARLIEST
    for writing in history:
        time = writing.time or time
        yield time, writing


def _time(writing: Writing) -> datetime:
    return writing.time or EARLIEST


def _size(writings: list[Writing]) -> int:
    """One emoji makes Python store four bytes for every character, so this is a middle estimate."""
    return 500 * len(writings) + 2 * sum([len(one.text) + len(one.title) for one in writings])


def _pair_size(pairs: list[tuple[Any, Writing]]) -> int:
    return 100 * len(pairs) + _size([writing for _, writing in pairs])

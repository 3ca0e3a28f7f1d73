"""One subject's writings as they stand now: which there are, which were edited or deleted, and their words."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum
from typing import NamedTuple

from moodstream.console.database.erased import Erased
from moodstream.console.database.keys import subject_key, writing_key
from moodstream.console.database.models import Deletion, Place, milliseconds
from moodstream.console.database.positions import read_positions
from streams.codec import arrival
from streams.errors import StreamError
from streams.kafka.control import subject_digest
from streams.kafka.places import At, Snapshot, parse_place, writing_in
from streams.records import Evidence, Writing

# The records that the index lacks are read on the spot, which takes about a second for this many.
MOST_UNINDEXED = 20_000


class CatchingUp(StreamError):
    """The index is too far behind the topic to rule out that a writing has been deleted."""


class State(StrEnum):
    HELD = "held"
    DELETED = "deleted"
    EXPIRED = "expired"


class Entry(NamedTuple):
    """A writing in the index. `versions` are the places of its original and of each edit or resend, oldest first."""

    key: int
    written_ms: int
    versions: list[At]

    @property
    def time(self) -> datetime:
        return datetime.fromtimestamp(self.written_ms / 1000, UTC)


@dataclass(frozen=True)
class Found:
    """`writing` is set only if `state` is HELD. `edited` is its present version, where that has other words."""

    state: State
    time: datetime
    writing: Writing | None = None
    edited: Writing | None = None

    @property
    def url(self) -> str:
        return next((one.url for one in (self.edited, self.writing) if one and one.url), "")


def deletion_count(digest: str) -> int:
    """It changes when a page that is open may be showing a writing that has been deleted."""
    return Deletion.objects.filter(subject_key=subject_key(digest)).count()


class Writings:
    """Every word that the console shows or exports comes through here, so that none is of a deleted writing.

    Raises `CatchingUp`, or `StreamError` if Kafka fails.
    """

    def __init__(self, topic: Snapshot, subject: str) -> None:
        self._topic, self._subject = topic, subject
        key = subject_digest(subject)
        # The positions first: whatever the feed stores after this is read again below, and so cannot be missed.
        positions = read_positions("writings")
        behind = sum(max(end - positions.get(partition, 0), 0) for partition, end in topic.ends.items())
        if behind > MOST_UNINDEXED:
            raise CatchingUp(f"the console has yet to read {behind:,} writings: let it run, and try again")
        self._deleted = set(Deletion.objects.filter(subject_key=subject_key(key)).values_list("writing_key", flat=True))
        columns = ("arrived_ms", "partition", "offset", "writing_key", "written_ms")
        rows = set(Place.objects.filter(subject_key=subject_key(key)).values_list(*columns))
        for record in topic.since(positions):
            if (writing := writing_in(record)) is None or writing.subject != subject:
                continue
            arrived = arrival(record.timestamp)
            if writing.deleted:
                self._deleted.add(writing_key(writing.id))
            else:
                at = (milliseconds(arrived), record.partition, record.offset)
                rows.add((*at, writing_key(writing.id), milliseconds(writing.time or arrived)))
        self._erased, self._digest = Erased([key]), key
        self._entries: dict[int, Entry] = {}
        for _, partition, offset, id, written_ms in sorted(rows):
            if not self._erased.place(key, partition, offset):
                self._entries.setdefault(id, Entry(id, written_ms, [])).versions.append(At(partition, offset))

    @property
    def entries(self) -> list[Entry]:
        """Oldest first."""
        return sorted(self._entries.values(), key=lambda entry: entry.written_ms)

    def present(self, entries: Sequence[Entry]) -> list[Found]:
        """Each in its newest version."""
        words = self._read(entry.versions[-1] for entry in entries if entry.key not in self._deleted)
        return [self._found(entry.key, entry.time, words.get(entry.versions[-1])) for entry in entries]

    def behind(self, evidence: Sequence[Evidence]) -> list[Found]:
        """Each in the version that the model read."""
        keys = [writing_key(one.id) for one in evidence]
        scored = [parse_place(one.place, self._topic.topic) for one in evidence]
        newest = [self._entries[key].versions[-1] if key in self._entries else None for key in keys]
        words = self._read(at for at in scored + newest if at)
        found = []
        for one, key, then, now in zip(evidence, keys, scored, newest, strict=True):
            first, last = (words.get(at) if at else None for at in (then, now))
            # In a topic that was created again, the same place holds other words.
            first = first if first and first.id == one.id else None
            differs = last and (not first or (last.title, last.text) != (first.title, first.text))
            found.append(self._found(key, one.time, first, last if differs else None))
        return found

    def versions(self) -> list[Writing]:
        """Every version that Kafka holds of every writing that is not deleted."""
        places = [at for entry in self.entries if entry.key not in self._deleted for at in entry.versions]
        words = self._read(places)
        return [words[at] for at in places if at in words]

    def _read(self, places: Iterable[At]) -> dict[At, Writing]:
        words = self._topic.read(at for at in places if not self._erased.place(self._digest, *at))
        # The places may be from a topic that has since been created again.
        theirs = {at: one for at, one in words.items() if one.subject == self._subject and not one.deleted}
        return {at: one for at, one in theirs.items() if writing_key(one.id) not in self._deleted}

    def _found(self, key: int, time: datetime, writing: Writing | None, edited: Writing | None = None) -> Found:
        if key in self._deleted:
            return Found(State.DELETED, time)
        return Found(State.HELD if writing else State.EXPIRED, time, writing, edited)

"""eRisk's two JSON layouts from 2025: a collection's files, and the threads that the lab's server sends."""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
from msgspec import Struct

from streams.corpus.files import File
from streams.corpus.readers.reading import Reading, name_of
from streams.errors import Malformed
from streams.records import Writing
from streams.times import Times

_BY_OTHERS = "by others in the subjects' threads"
_GONE = ("", "[deleted]", "[removed]")


class Comment(Struct, gc=False):
    author: str | int | None = None
    date: str | float | None = None
    body: str | None = None


class Discussion(Comment, kw_only=True, rename="camel"):
    """A thread as `getdiscussions` sends it. The lab counts threads, so the subject's part of one is one writing."""

    target_subject: str | int
    number: int = 0
    submission_id: str | int | None = None
    title: str | None = None
    comments: list[Comment] | None = None

    def own_entries(self) -> list[Comment]:
        return [entry for entry in (self, *(self.comments or ())) if str(entry.author) == str(self.target_subject)]

    def own_part(self) -> tuple[str, str, str | float | None]:
        """The title and text that the subject wrote, which may be empty, and the date of their first entry."""
        own = self.own_entries()
        title = self.title if own and own[0] is self else None
        texts = [text for entry in own if (text := (entry.body or "").strip()) not in _GONE]
        return (title or "").strip(), "\n\n".join(texts), next((one.date for one in own if one.date), self.date)


class _Entry(Struct, gc=False):
    target: bool | int | str | None = None
    user_id: Any = None
    submission_id: Any = None
    comment_id: Any = None
    title: str | None = None
    body: str | None = None
    created_utc: Any = None


class _Thread(Struct):
    submission: _Entry | None = None
    comments: list[_Entry] | None = None


def is_thread(record: dict[str, Any]) -> bool:
    """Whether a record is in either layout."""
    if "targetSubject" in record:
        return True
    if "submission" not in record or not isinstance(comments := record.get("comments") or [], list):
        return False
    return any(isinstance(entry, dict) and "target" in entry for entry in (record["submission"], *comments))


def read_thread(record: dict[str, Any], file: File, number: str, reading: Reading, times: Times) -> Iterator[Writing]:
    """The subject's writings in a record that `is_thread`, the `number`th of its file. Raises `Malformed`."""
    try:
        if "targetSubject" in record:
            found = _served(msgspec.convert(record, Discussion, strict=False), f"{file.name}:{number}", reading, times)
        else:
            found = _collected(msgspec.convert(record, _Thread), file, number, reading, times)
    except msgspec.ValidationError as error:
        raise Malformed("wrong_type", str(error)) from None
    return filter(None, found)


def _served(thread: Discussion, place: str, reading: Reading, times: Times) -> Iterable[Writing | None]:
    if others := 1 + len(thread.comments or ()) - len(thread.own_entries()):
        reading.tally.skipped[_BY_OTHERS] += others
    title, text, date = thread.own_part()
    subject, id = str(thread.target_subject), name_of(thread.submission_id, "id")
    return [reading.writing(subject, text, id, title, reading.time(times, date), place)]


def _collected(thread: _Thread, file: File, number: str, reading: Reading, times: Times) -> Iterable[Writing | None]:
    for position, entry in enumerate([thread.submission, *(thread.comments or ())]):
        if entry is None:
            continue
        if str(entry.target).lower() not in ("true", "1"):
            reading.tally.skipped[_BY_OTHERS] += 1
            continue
        try:
            subject = name_of(entry.user_id, "subject") or file.name.name.partition(".")[0]
            id = name_of(entry.comment_id if position else entry.submission_id, "id")
            time, place = reading.time(times, entry.created_utc), f"{file.name}:{number}.{position}"
            yield reading.writing(subject, entry.body or "", id, entry.title or "", time, place)
        except Malformed as error:
            part = f"comment {position}" if position else "submission"
            reading.broken(f"{file.shown}, thread {number}, {part}", error)

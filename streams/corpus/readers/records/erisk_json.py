"""eRisk's two JSON layouts from 2025: a collection's files, and the threads that the lab's server sends.

A round of the lab is one thread for each subject. So in both layouts, all that a subject wrote in a thread is one
writing, and the number of writings seen counts threads.
"""

from collections.abc import Iterator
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
    """A thread as `getdiscussions` sends it."""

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
        bodies = [(entry.body or "").strip() for entry in own]
        texts = [text for text in bodies if text not in _GONE] or bodies[:1]
        return (title or "").strip(), "\n\n".join(texts), next((one.date for one in own if one.date), self.date)


class _Entry(Struct, gc=False):
    """A submission or a comment in a collection's file."""

    target: bool | int | str | None = None
    user_id: Any = None
    submission_id: Any = None
    title: str | None = None
    body: str | None = None
    created_utc: str | float | None = None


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


class Threads:
    """Reads one file's threads."""

    def __init__(self, file: File, reading: Reading, times: Times) -> None:
        self._file, self._reading, self._times = file, reading, times
        self._subjects: set[str] = set()  # of a collection's threads
        self._unowned: list[tuple[int, _Entry]] = []  # the number and submission of each that has no target entry

    def read(self, record: dict[str, Any], number: int) -> list[Writing]:
        """The subject's part of a record that `is_thread`, the `number`th of the file. Raises `Malformed`."""
        try:
            if "targetSubject" in record:
                served = msgspec.convert(record, Discussion, strict=False)
                entries, threads = 1 + len(served.comments or ()), [served]
            else:
                thread = msgspec.convert(record, _Thread)
                entries, threads = bool(thread.submission) + len(thread.comments or ()), self._as_served(thread, number)
        except msgspec.ValidationError as error:
            raise Malformed("wrong_type", str(error)) from None
        if others := entries - sum(len(one.own_entries()) for one in threads):
            self._reading.tally.skipped[_BY_OTHERS] += others
        return [writing for one in threads if (writing := self._writing(one, number))]

    def without_their_subject(self) -> Iterator[Writing]:
        """At the file's end: an empty writing for each thread in which its one subject wrote nothing.

        Such a thread is still a round of the lab. Only the file's other threads tell whose it is.
        """
        if self._unowned and not self._subjects:
            self._reading.tally.skipped_subjects += 1
        for number, opening in self._unowned if len(self._subjects) == 1 else ():
            (subject,) = self._subjects
            try:
                thread = Discussion(date=opening.created_utc, target_subject=subject, submission_id=_id(opening))
                yield from filter(None, [self._writing(thread, number)])
            except Malformed as error:
                self._reading.broken(f"{self._file.shown}, thread {number}", error)

    def _as_served(self, thread: _Thread, number: int) -> list[Discussion]:
        """A collection's thread as the server would send it to each subject that has a `target` entry in it."""
        opening = thread.submission or _Entry()
        first, *comments = (
            Comment(self._target(one), one.created_utc, one.body) for one in (opening, *(thread.comments or ()))
        )
        subjects = dict.fromkeys(str(one.author) for one in (first, *comments) if one.author)
        self._subjects.update(subjects)
        if not subjects:
            self._unowned.append((number, opening))
        shared: dict[str, Any] = {"submission_id": _id(opening), "title": opening.title, "comments": comments}
        return [Discussion(first.author, first.date, first.body, target_subject=one, **shared) for one in subjects]

    def _target(self, entry: _Entry) -> str:
        """The subject who wrote the entry, or an empty string if it is someone else's."""
        if str(entry.target).lower() not in ("true", "1"):
            return ""
        return name_of(entry.user_id, "subject") or self._file.name.name.partition(".")[0]

    def _writing(self, thread: Discussion, number: int) -> Writing | None:
        title, text, date = thread.own_part()
        subject, id, place = (
            str(thread.target_subject),
            name_of(thread.submission_id, "id"),
            f"{self._file.name}:{number}",
        )
        return self._reading.writing(subject, text, id, title, self._reading.time(self._times, date), place)


def _id(entry: _Entry) -> str:
    return name_of(entry.submission_id, "id")

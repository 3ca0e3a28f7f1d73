"""What all readers share: the user's choices, the checks on each writing, and what to do with a broken one."""

import codecs
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from itertools import repeat
from pathlib import Path
from typing import Any, cast
from unicodedata import normalize

from msgspec.structs import replace

from streams.codec import encode
from streams.corpus.files import File
from streams.corpus.readers.mapping import PARTS, first
from streams.corpus.tally import Tally
from streams.errors import Malformed, StreamError
from streams.limits import CLOCK_SLACK, EARLIEST, MAX_ID_LENGTH, MAX_RECORD_BYTES, check_writing, too_large
from streams.records import Writing, writing_id
from streams.times import DAY_FIRST, MONTH_FIRST, Times

# JSON spends at most six bytes on a character, so a writing this short needs no measuring.
_SURELY_FITS = MAX_RECORD_BYTES // 8
_REPORTED = 20
_REMEMBERED_SUBJECTS = 50_000
# How platforms, pandas, R and SQL spell a deleted or missing author. Na and Nan are names, so those three keep a case.
NO_VALUE = frozenset({"NA", "N/A", "#N/A", "NaN", "NaT", "nan", "NULL", "null", "None", "\\N", "-", "<NA>"})
_NO_AUTHOR = re.compile(
    r"|n/a|null|none|nil|undefined|anonymous"
    r"|(/?u/)?[\[(<]?(deleted|removed|unknown)([ _-]?(user|account|author))?[])>]?",
    re.IGNORECASE,
)
_UNLABELLED = NO_VALUE - {"None"}  # which is a level of risk in some studies
_ROUNDED = re.compile(r"\d([.,]\d+)?E\+\d+", re.IGNORECASE)
_EXACT_FLOATS = 2**53
_PACKED = re.compile(r"(\.(zip|tar|tgz|gz|bz2|xz|zst))+$", re.IGNORECASE)
_TOTAL = re.compile(r"(grand |sub-?)?totals?|(gesamt)?summe|gesamt(ergebnis)?|total général", re.IGNORECASE)
_LETTER = re.compile(r"[^\W\d_]")
SUBJECT_SOURCES = ("file", "folder", "row")


class NotACorpus(StreamError):
    """The file holds something else. Beside files that do hold writings, that is no error."""


class UnreadTable(StreamError):
    """The file holds text, or may do, in a form that cannot be read. It stops the run even beside other files."""


@dataclass(frozen=True)
class Options:
    """`columns` maps each part to a column's name, as `mapping` describes. `dates` is day-first or month-first.

    A platform's notices of deletion are skipped unless `deletions` is set, as it is for sending them on to the topic.
    `subject_from` is one of `SUBJECT_SOURCES`, for writings that name no author. `ignore` has patterns of files to pass
    over. `positive` has the labels that mean at risk, and `label_keys` the columns whose labels are to be collected.
    """

    columns: Mapping[str, str] = field(default_factory=dict)
    encoding: str | None = None
    dates: str | None = None
    skip_broken: bool = False
    deletions: bool = False
    subject_from: str | None = None
    ignore: tuple[str, ...] = ()
    positive: tuple[str, ...] = ()
    label_keys: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.subject_from not in (None, *SUBJECT_SOURCES):
            raise StreamError(f"the subject can come from a file, folder or row, not from {self.subject_from!r}")
        if self.subject_from and self.columns.get("subject"):
            raise StreamError("--subject-from and --column subject both name the subject: give one")
        if unknown := self.columns.keys() - PARTS:
            raise StreamError(f"a writing has no part {min(unknown)!r}: name a column for one of {', '.join(PARTS)}")
        if self.dates not in (None, DAY_FIRST, MONTH_FIRST):
            raise StreamError(f"dates can be {DAY_FIRST} or {MONTH_FIRST}, not {self.dates!r}")
        try:
            codecs.lookup(self.encoding or "utf-8")
        except LookupError:
            known = "try cp1252, latin-1 or utf-16"
            raise StreamError(f"--encoding {self.encoding} is not a known encoding: {known}") from None

    @cached_property
    def chosen(self) -> Mapping[str, str]:
        """`columns`, where no column is the subject if that comes from elsewhere."""
        return {**self.columns, "subject": ""} if self.subject_from else self.columns


def subject_name(typed: str) -> str:
    """Without padding, and in Unicode's NFC form: macOS writes `é` as two characters, where others write one."""
    return typed.strip() if typed.isascii() else normalize("NFC", typed.strip())


def is_total(cells: Iterable[str]) -> bool:
    """Whether these are a spreadsheet's row of sums: the word `Total`, and otherwise only numbers and blanks."""
    worded = list(filter(_LETTER.search, cells))
    return len(worded) == 1 and bool(_TOTAL.fullmatch(worded[0].strip(" :")))


class Deleted:
    """The writings that their platform has deleted, by the notices in a corpus. Their words are not to be shown."""

    def __init__(self) -> None:
        self._keys: set[tuple[str, str]] = set()

    def add(self, subject: str, id: str) -> None:
        """A notice with an empty `subject` is for that id, whoever wrote it."""
        if id:
            self._keys.add((subject, id))

    def __contains__(self, writing: Writing) -> bool:
        return (writing.subject, writing.id) in self._keys or ("", writing.id) in self._keys

    def hide(self, writing: Writing) -> Writing:
        """The writing, without its words if it was deleted."""
        return replace(writing, title="", text="") if self._keys and writing in self else writing


def name_of(value: object, role: str) -> str:
    """A subject or an id as text. Where one is missing, pandas turns a whole column of numbers into floats."""
    if value is None or isinstance(value, str):
        return value or ""
    if type(value) is int or (type(value) is float and value.is_integer() and abs(value) < _EXACT_FLOATS):
        return str(int(value))
    if type(value) is float and abs(value) >= _EXACT_FLOATS:
        return f"{value:E}"  # which is then seen to be rounded
    raise Malformed("wrong_type", f"the {role} is neither a string nor a whole number")


class Reading:
    """One pass over a corpus. A reader makes each writing with `time` and `writing`, and reports a fault to `broken`.

    `xml_files` has the first XML file of each subject. `labels` has, for each of `options.label_keys` that occurs,
    the labels as they were written, by their writing's place. `deleted` gathers the notices of deletion.
    """

    def __init__(self, options: Options, tally: Tally, warn: Callable[[str], None]) -> None:
        self.options, self.tally, self.warn = options, tally, warn
        self.xml_files: dict[str, File] = {}
        self._latest = datetime.now(UTC) + CLOCK_SLACK
        self.labels: dict[str, dict[str, str]] = {}
        self._sources: dict[str, File] = {}
        self.deleted = Deleted()
        self._subjects: dict[str, str] = {}  # those that passed their checks, by how they were typed
        self._warned_of_time = False

    def time(self, times: Times, value: object) -> datetime | None:
        """A writing's time, or None for one from a wrong clock: no writing is dropped for its date.

        An unreadable time raises `Malformed`, which stops the command. Where broken writings are skipped, it is None.
        """
        try:
            time = times.parse(value)
        except Malformed as error:
            if not self.options.skip_broken:
                raise
            if not self._warned_of_time:
                self.warn(f"reading a writing as having no time, since {error}; the tally counts any others")
                self._warned_of_time = True
            self.tally.bad_times += 1
            return None
        if time is None or EARLIEST <= time <= self._latest:
            return time
        # A live source can run for longer than the slack.
        self._latest = datetime.now(UTC) + CLOCK_SLACK
        if EARLIEST <= time <= self._latest:
            return time
        self.tally.bad_times += 1
        return None

    def writing(
        self, subject: str, text: str, id: str, title: str, time: datetime | None, place: str, url: str = ""
    ) -> Writing | None:
        """The writing, or None if it has no author. Raises `Malformed` for one that a worker would reject.

        With neither id nor time its id is empty, and the corpus gives it one later.
        """
        if not (subject := self._subjects.get(subject) or self._new_subject(subject, title, text)):
            return None
        if "+" in id and _ROUNDED.fullmatch(id):
            id = ""
        elif len(id) > MAX_ID_LENGTH:
            check_writing(subject, id)
        if time and not id:
            id = writing_id(subject, title, text, time, place)
        writing = Writing(subject, text, id, title, time, place, url)
        if len(text) + len(title) + len(url) > _SURELY_FITS and len(encode(writing)) + 32 > MAX_RECORD_BYTES:
            raise too_large()
        return writing

    def history(
        self, subject: str, titles: list[str], texts: list[str], times: Sequence[datetime | None], places: list[str]
    ) -> list[Writing] | None:
        """Many writings of one subject, with no ids, as `writing` makes them but in far less time.

        Returns None, having counted nothing, if any of them needs the checks of `time` or `writing`.
        """
        if not texts or not all(times) or max(map(len, texts)) + max(map(len, titles)) > _SURELY_FITS:
            return None
        if min(cast(list[datetime], times)) < EARLIEST or max(cast(list[datetime], times)) > self._latest:
            return None
        if self.is_nobody(subject) or _ROUNDED.fullmatch(subject) or len(subject) > MAX_ID_LENGTH:
            return None
        ids = map(writing_id, repeat(subject), titles, texts, times, places)
        return list(map(Writing, repeat(subject), texts, ids, titles, times, places))

    def _new_subject(self, typed: str, title: str, text: str) -> str:
        """The subject, or an empty string if the writing is to be skipped. Raises `Malformed`."""
        subject = subject_name(typed)
        if not self.options.subject_from:
            if not self._is_a_person(subject):
                return ""
            if _TOTAL.match(subject) and is_total((subject, title, text)):
                self.skip_total()
                return ""
        check_writing(subject, "")
        if len(self._subjects) >= _REMEMBERED_SUBJECTS:
            self._subjects.clear()
        self._subjects[typed] = subject
        return subject

    @staticmethod
    def is_nobody(subject: str) -> bool:
        return subject in NO_VALUE or bool(_NO_AUTHOR.fullmatch(subject))

    def _is_a_person(self, subject: str) -> bool:
        """Whether one person stands behind this id. Taken for a subject, any other would merge several."""
        if self.is_nobody(subject):
            self.tally.skipped["by deleted authors" if "delete" in subject.lower() else "with no author"] += 1
            return False
        if "+" in subject and _ROUNDED.fullmatch(subject):
            raise Malformed(
                "bad_subject",
                f"the subject {subject} is a long id that has been rounded, and may stand for several people: export "
                "the ids as text, or name another column with --column subject=NAME",
            )
        return True

    def subject_from(self, file: File) -> Callable[[str], str] | None:
        """What gives a writing's subject from its place in `file`, if the options say that no column does."""
        source = self.options.subject_from
        if source in (None, "row"):
            return str if source else None

        def origin(file: File) -> Path:
            path = Path(file.shown).absolute()
            return path.parent.resolve() if source == "folder" else path.with_name(_PACKED.sub("", path.name))

        subject = _PACKED.sub("", origin(file).name) if source == "folder" else origin(file).stem
        other = self._sources.setdefault(subject, file)
        if origin(other).parent != origin(file).parent:
            raise StreamError(f"{other.shown} and {file.shown} would both be {subject}, and may be two people")
        return lambda place: subject

    def keep_labels(self, record: Mapping[str, Any], place: str) -> None:
        for key in self.options.label_keys:
            if (value := first(record, key)) is not None and (label := str(value).strip()) and label not in _UNLABELLED:
                self.labels.setdefault(key, {})[place] = label

    def deletion(self, subject: str, id: str, place: str) -> Writing | None:
        """The notice that a writing was deleted, or None if such notices are skipped."""
        subject = subject_name(subject)
        self.deleted.add("" if self.is_nobody(subject) else subject, id)
        if not self.options.deletions:
            self.tally.skipped["deleted on their platform"] += 1
            return None
        if not id:
            raise Malformed("missing_field", "a deletion needs the id of the deleted writing")
        notice = self.writing(subject, "", id, "", None, place)
        return notice and replace(notice, deleted=True)

    def skip_total(self) -> None:
        self.tally.skipped["in a row of totals"] += 1

    def skip_bot(self) -> None:
        self.tally.skipped["by bots"] += 1

    def broken(self, where: str, error: Malformed) -> None:
        """Raises `StreamError`, or with `skip_broken` counts the writing and warns, ever more seldom."""
        if not self.options.skip_broken:
            way_on = "takes it as no time" if error.reason == "bad_time" else "reads on without such writings"
            raise StreamError(f"{where}: {error} (--skip-broken {way_on})") from None
        self.tally.skipped["broken"] += 1
        count = self.tally.skipped["broken"]
        if count <= _REPORTED or count.bit_count() == 1:
            self.warn(f"{where}: skipped, since {error}" + (f" ({count:,} so far)" if count > _REPORTED else ""))

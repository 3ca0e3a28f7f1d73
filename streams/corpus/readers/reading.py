"""What all readers share: the user's choices, the checks on each writing, and what to do with a broken one."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any
from unicodedata import normalize

from msgspec.structs import replace

from streams.codec import encode
from streams.corpus.files import File
from streams.corpus.readers.mapping import first
from streams.corpus.tally import Tally
from streams.errors import Malformed, StreamError
from streams.limits import CLOCK_SLACK, EARLIEST, MAX_RECORD_BYTES, check_writing, too_large
from streams.records import Writing, writing_id
from streams.times import Times

# JSON spends at most six bytes on a character, so a writing this short needs no measuring.
_SURELY_FITS = MAX_RECORD_BYTES // 8
_REPORTED = 20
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
SUBJECT_SOURCES = ("file", "folder", "row")


class NotACorpus(StreamError):
    """The file holds something else. Beside files that do hold writings, that is no error."""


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

    @cached_property
    def chosen(self) -> Mapping[str, str]:
        """`columns`, where no column is the subject if that comes from elsewhere."""
        return {**self.columns, "subject": ""} if self.subject_from else self.columns


def subject_name(typed: str) -> str:
    """Without padding, and in Unicode's NFC form: macOS writes `é` as two characters, where others write one."""
    return typed.strip() if typed.isascii() else normalize("NFC", typed.strip())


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
    the labels as they were written, by their writing's place.
    """

    def __init__(self, options: Options, tally: Tally, warn: Callable[[str], None]) -> None:
        self.options, self.tally, self.warn = options, tally, warn
        self.xml_files: dict[str, File] = {}
        self._latest = datetime.now(UTC) + CLOCK_SLACK
        self.labels: dict[str, dict[str, str]] = {}
        self._sources: dict[str, File] = {}
        self._subject: str | None = None  # the last one that passed its checks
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
        if subject != self._subject:
            subject = subject_name(subject)
            if not self.options.subject_from and not self._is_a_person(subject):
                return None
            self._subject = subject
        if "+" in id and _ROUNDED.fullmatch(id):
            id = ""
        check_writing(subject, id)
        if time and not id:
            id = writing_id(subject, title, text, time, place)
        writing = Writing(subject, text, id, title, time, place, url)
        if len(text) + len(title) + len(url) > _SURELY_FITS and len(encode(writing)) + 32 > MAX_RECORD_BYTES:
            raise too_large()
        return writing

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
        if not self.options.deletions:
            self.tally.skipped["deleted on their platform"] += 1
            return None
        if not id:
            raise Malformed("missing_field", "a deletion needs the id of the deleted writing")
        notice = self.writing(subject, "", id, "", None, place)
        return notice and replace(notice, deleted=True)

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

"""What all readers share: the user's choices, the checks on each writing, and what to do with a broken one."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from unicodedata import normalize

from msgspec.structs import replace

from streams.codec import encode
from streams.corpus.files import File
from streams.corpus.tally import Tally
from streams.errors import Malformed, StreamError
from streams.limits import CLOCK_SLACK, EARLIEST, MAX_RECORD_BYTES, NOBODY, check_writing, too_large
from streams.records import Writing, writing_id
from streams.times import Times

# JSON spends at most six bytes on a character, so a writing this short needs no measuring.
_SURELY_FITS = MAX_RECORD_BYTES // 8
_REPORTED = 20


class NotACorpus(StreamError):
    """The file holds something else. Beside files that do hold writings, that is no error."""


@dataclass(frozen=True)
class Options:
    """`columns` maps each part to a column's name, as `mapping` describes. `dates` is day-first or month-first.

    A platform's notices of deletion are skipped unless `deletions` is set, as it is for sending them on to the topic.
    """

    columns: Mapping[str, str] = field(default_factory=dict)
    encoding: str | None = None
    dates: str | None = None
    skip_broken: bool = False
    deletions: bool = False


def subject_name(typed: str) -> str:
    """Without padding, and in Unicode's NFC form: macOS writes `é` as two characters, where others write one."""
    return typed.strip() if typed.isascii() else normalize("NFC", typed.strip())


class Reading:
    """One pass over a corpus. A reader makes each writing with `time` and `writing`, and reports a fault to `broken`.

    `xml_files` has the first XML file of each subject.
    """

    def __init__(self, options: Options, tally: Tally, warn: Callable[[str], None]) -> None:
        self.options, self.tally, self._warn = options, tally, warn
        self.xml_files: dict[str, File] = {}
        self._latest = datetime.now(UTC) + CLOCK_SLACK
        self._subject = ""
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
                self._warn(f"reading a writing as having no time, since {error}; the tally counts any others")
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
        """The writing, or None if its author is deleted. Raises `Malformed` for one that a worker would reject.

        With neither id nor time its id is empty, and the corpus gives it one later.
        """
        if subject != self._subject:
            self._subject = subject = subject_name(subject)
        if subject == NOBODY:
            self.tally.skipped["by deleted authors"] += 1
            return None
        check_writing(subject, id)
        if time and not id:
            id = writing_id(subject, title, text, time, place)
        writing = Writing(subject, text, id, title, time, place, url)
        if len(text) + len(title) + len(url) > _SURELY_FITS and len(encode(writing)) + 32 > MAX_RECORD_BYTES:
            raise too_large()
        return writing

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
            self._warn(f"{where}: skipped, since {error}" + (f" ({count:,} so far)" if count > _REPORTED else ""))

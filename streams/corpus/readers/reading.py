"""What all readers share: the user's choices, the checks on each writing, and the fate of a broken one."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from unicodedata import normalize

from streams.codec import encode
from streams.corpus.files import File
from streams.corpus.tally import Tally
from streams.errors import Malformed, StreamError
from streams.limits import CLOCK_SLACK, MAX_RECORD_BYTES, NOBODY, check_writing, too_large
from streams.records import Writing, writing_id

# JSON spends at most six bytes on a character, so a writing this short needs no measuring.
_SURELY_FITS = MAX_RECORD_BYTES // 8
_REPORTED = 20


class NotACorpus(StreamError):
    """The file holds something else. Beside files that do hold writings, that is no error."""


@dataclass(frozen=True)
class Options:
    """`columns` maps subject, text, title, time or id to a column's name. `dates` is day-first or month-first."""

    columns: Mapping[str, str] = field(default_factory=dict)
    encoding: str | None = None
    dates: str | None = None
    skip_broken: bool = False


def subject_name(typed: str) -> str:
    """Without padding, and with accents spelled one way: macOS spells them the other."""
    return typed.strip() if typed.isascii() else normalize("NFC", typed.strip())


class Reading:
    """One pass over a corpus."""

    def __init__(self, options: Options, tally: Tally, warn: Callable[[str], None]) -> None:
        self.options, self.tally, self._warn = options, tally, warn
        self.homes: dict[str, File] = {}
        self._latest = datetime.now(UTC) + CLOCK_SLACK
        self._subject = ""

    def writing(
        self, subject: str, text: str, id: str, title: str, time: datetime | None, place: str
    ) -> Writing | None:
        """Raises `Malformed` for what a worker would reject. With neither id nor time, its id is left to the corpus."""
        if subject != self._subject:
            self._subject = subject = subject_name(subject)
        if subject == NOBODY:
            self.tally.skipped["by deleted authors"] += 1
            return None
        if time and time > self._latest:
            # A live source can outlast the slack.
            self._latest = datetime.now(UTC) + CLOCK_SLACK
        check_writing(subject, id, time, self._latest)
        if time and not id:
            id = writing_id(subject, title, text, time, place)
        writing = Writing(subject, text, id, title, time, place)
        if len(text) + len(title) > _SURELY_FITS and len(encode(writing)) + 32 > MAX_RECORD_BYTES:
            raise too_large()
        return writing

    def broken(self, where: str, error: Malformed) -> None:
        if not self.options.skip_broken:
            raise StreamError(f"{where}: {error} (--skip-broken reads on without such writings)") from None
        self.tally.skipped["broken"] += 1
        count = self.tally.skipped["broken"]
        if count <= _REPORTED or count.bit_count() == 1:
            self._warn(f"{where}: skipped, since {error}" + (f" ({count:,} so far)" if count > _REPORTED else ""))

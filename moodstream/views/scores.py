"""The file of `detect --scores`: one JSON line for each writing and condition."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING

import msgspec

from moodstream.errors import CommandError
from moodstream.views.outputs import check_output, is_open_as, open_output
from streams.corpus.corpus import Corpus
from streams.records import Writing

if TYPE_CHECKING:
    from agents.detection.detector import Outcome


class _Line(msgspec.Struct, gc=False, forbid_unknown_fields=True):
    subject: str
    writings_seen: int
    condition: str
    mood: float
    probability: float


@contextmanager
def scores_file(
    path: Path | None, corpus: Corpus, conditions: Sequence[str]
) -> Iterator[Callable[[Sequence[Writing], "Outcome"], "Outcome"]]:
    """Yields a function that records a batch's outcome and hands it back. With no path, it records nothing."""
    if path is None:
        yield lambda batch, outcome: outcome
        return
    into_pipe = corpus.live and path.is_fifo() and is_open_as(path, 0)
    if into_pipe or path.resolve().is_relative_to(corpus.path.resolve()):
        raise CommandError(f"--scores {path} would write into the corpus: choose another place")
    check_output("--scores", path, "a file of scores", _holds_scores)
    with _growing(path) if corpus.live and not path.is_fifo() else _whole(path) as write:

        def record(batch: Sequence[Writing], outcome: "Outcome") -> "Outcome":
            columns = (outcome.seen, outcome.moods.round(6), outcome.probabilities.round(9))
            lines = [
                _Line(writing.subject, seen, *scored)
                for writing, seen, moods, probabilities in zip(batch, *(one.tolist() for one in columns), strict=True)
                for scored in zip(conditions, moods, probabilities, strict=True)
            ]
            if lines:
                write(msgspec.json.Encoder().encode_lines(lines))
            return outcome

        yield record


@contextmanager
def _whole(path: Path) -> Iterator[Callable[[bytes], None]]:
    with open_output(path) as file:
        yield lambda lines: _write_through(file, lines)


@contextmanager
def _growing(path: Path) -> Iterator[Callable[[bytes], None]]:
    """A live source cannot be read again, so its scores are kept however the run ends.

    The first batch replaces the old file, and later ones are appended.
    """
    file: IO[bytes] | None = None
    with ExitStack() as stack:

        def write(lines: bytes) -> None:
            nonlocal file
            if file:
                _write_through(file, lines)
                return
            with open_output(path) as first:
                first.write(lines)
            file = stack.enter_context(path.open("ab"))

        yield write
        write(b"")


def _write_through(file: IO[bytes], lines: bytes) -> None:
    file.write(lines)
    file.flush()


def _holds_scores(start: bytes) -> bool:
    try:
        msgspec.json.decode(start.partition(b"\n")[0], type=_Line)
    except (msgspec.DecodeError, UnicodeError):
        return False
    return True

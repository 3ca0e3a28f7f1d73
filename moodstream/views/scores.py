"""The file of `detect --scores`: one JSON line for each writing and condition."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from moodstream.errors import CommandError
from streams.records import Writing

if TYPE_CHECKING:
    from agents.detection.detector import Outcome


class _Line(msgspec.Struct, gc=False):
    subject: str
    writings_seen: int
    condition: str
    mood: float
    probability: float


@contextmanager
def scores_file(
    path: Path | None, corpus: Path, conditions: Sequence[str]
) -> Iterator[Callable[[Sequence[Writing], "Outcome"], "Outcome"]]:
    """Yields a function that records a batch's outcome and hands it back. With no path, it records nothing."""
    if path is None:
        yield lambda batch, outcome: outcome
        return
    if path.resolve().is_relative_to(corpus.resolve()):
        raise CommandError(f"--scores {path} would write into the corpus: choose another place")
    # Scores are health data, so the file is its owner's alone.
    with open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:

        def record(batch: Sequence[Writing], outcome: "Outcome") -> "Outcome":
            columns = (outcome.seen, outcome.moods.round(6), outcome.probabilities.round(9))
            lines = [
                _Line(writing.subject, seen, *scored)
                for writing, seen, moods, probabilities in zip(batch, *(one.tolist() for one in columns), strict=True)
                for scored in zip(conditions, moods, probabilities, strict=True)
            ]
            file.write(msgspec.json.Encoder().encode_lines(lines))
            file.flush()
            return outcome

        yield record

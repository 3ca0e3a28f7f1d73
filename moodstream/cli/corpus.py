"""The corpus and its labels, as every command takes them."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from moodstream.errors import CommandError
from streams.conditions import condition_name

if TYPE_CHECKING:
    from streams.corpus.corpus import Corpus


class DateOrder(StrEnum):
    DAY_FIRST = "day-first"
    MONTH_FIRST = "month-first"


class SubjectSource(StrEnum):
    FILE = "file"
    FOLDER = "folder"
    ROW = "row"


CorpusPath = Annotated[
    Path,
    Argument(
        metavar="CORPUS",
        help="A file, folder, zip or tar of eRisk XML or JSON, Reddit dumps, JSON, CSV, TSV or Parquet; "
        "or - for JSON Lines on standard input.",
    ),
]
Columns = Annotated[
    list[str] | None,
    Option(
        "--column",
        metavar="PART=NAME",
        help="The column or key that holds the subject, text, title, time, id or url, as in --column text=Answer or "
        "--column subject=author.id. NAME+NAME joins two, and with no NAME that part is not read. label=NAME holds "
        "labels, bot=NAME leaves out records where that is set, and deleted=NAME marks deletions.",
    ),
]
Encoding = Annotated[str | None, Option(metavar="NAME", help="The files' encoding, such as cp1252, if not Unicode.")]
Dates = Annotated[DateOrder | None, Option(help="How to read 01/02/2024, where the file's other dates do not tell.")]
SkipBroken = Annotated[bool, Option("--skip-broken", help="Report and count broken writings, instead of stopping.")]
SubjectFrom = Annotated[
    SubjectSource | None,
    Option(help="Where no column names an author: each file or folder is one subject, or each row is its own."),
]
Ignore = Annotated[
    list[str] | None, Option(metavar="PATTERN", help="Pass over the files or folders with such a name, as in 'notes*'.")
]
Positive = Annotated[
    list[str] | None,
    Option(metavar="LABEL", help="The labels that mean at risk, with commas between. Any other label then means not."),
]
Labels = Annotated[
    list[str] | None,
    Option(
        metavar="CONDITION=FILE",
        help="A condition and its label file (a subject and 0 or 1 a line), once for each condition. "
        "CONDITION alone finds the labels inside the corpus.",
    ),
]


@dataclass(frozen=True)
class CorpusOptions:
    """The options of every command that reads a corpus."""

    column: Columns = None
    encoding: Encoding = None
    dates: Dates = None
    skip_broken: SkipBroken = False
    subject_from: SubjectFrom = None
    ignore: Ignore = None


@dataclass(frozen=True)
class LabelledOptions(CorpusOptions):
    """Those of a command that also reads labels."""

    positive: Positive = None


def corpus_at(path: Path, given: CorpusOptions, deletions: bool = False) -> "Corpus":
    from moodstream.views.terminal import note
    from streams.corpus.corpus import Options, read_corpus
    from streams.corpus.readers.mapping import parse_columns

    positive = given.positive if isinstance(given, LabelledOptions) else None
    options = Options(
        parse_columns(given.column or []),
        given.encoding,
        given.dates,
        given.skip_broken,
        deletions,
        given.subject_from,
        tuple(given.ignore or ()),
        tuple(word.strip() for words in positive or () for word in words.split(",")),
    )
    return read_corpus(path, options, note)


@contextmanager
def open_corpus(path: Path, given: CorpusOptions, deletions: bool = False) -> Iterator["Corpus"]:
    """Shows progress while the corpus is iterated, and ends with what was read and skipped."""
    with watched(corpus_at(path, given, deletions)) as corpus:
        yield corpus


@contextmanager
def watched(corpus: "Corpus") -> Iterator["Corpus"]:
    from moodstream.views.terminal import note, watch

    def state() -> tuple[str, int, int | None]:
        tally = corpus.tally
        if corpus.live:
            return "Writings", tally.writings, None
        return ("Writings", tally.writings, corpus.found) if tally.subjects else ("Reading", corpus.found, None)

    try:
        with watch(state):
            yield corpus
    except KeyboardInterrupt:
        # That is how a live run usually ends.
        note(f"Interrupted. {corpus.tally}")
        raise
    note(str(corpus.tally))


def label_arguments(labels: list[str] | None) -> list[tuple[str, Path | None]]:
    """Each `--labels` as a condition and its file, if it names one."""
    if not labels:
        raise CommandError("add --labels CONDITION=FILE, or --labels CONDITION if the corpus holds its labels")
    found = []
    for argument in labels:
        condition, _, file = (part.strip() for part in argument.partition("="))
        if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,63}", condition := condition_name(condition)):
            raise CommandError(f"--labels {argument} must start with a condition, as in --labels depression=FILE")
        found.append((condition, Path(file).expanduser() if file else None))
    return found


def open_labels(labels: list[str] | None, path: Path, given: CorpusOptions | None = None) -> dict[str, dict[str, int]]:
    """Each condition's labels by subject."""
    from streams.corpus.labels import condition_labels

    arguments, corpus, found = label_arguments(labels), corpus_at(path, given or CorpusOptions()), {}
    for condition, file in arguments:
        if condition in found:
            raise CommandError(f"--labels names {condition} twice")
        found[condition] = condition_labels(corpus, condition, file, only_one=len(arguments) == 1)
    return found

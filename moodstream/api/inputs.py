"""What the API takes: paths, rows, data frames and labels. Whatever the form, one reader turns it into writings."""

import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypeGuard, Union

import msgspec

from model_store.bundle import Bundle
from model_store.store import find_bundle
from moodstream.errors import CommandError
from moodstream.evaluation.results import Labels
from moodstream.training import LabelSource
from streams.codec import decode_writing
from streams.conditions import condition_name
from streams.corpus import corpus as corpora
from streams.corpus.corpus import Corpus, Options, Rows
from streams.corpus.label_words import LabelWords
from streams.corpus.labels import condition_labels
from streams.corpus.ordering import oldest_first
from streams.corpus.readers.reading import name_of, subject_name
from streams.corpus.readers.records.reader import as_json
from streams.errors import Malformed, StreamError
from streams.records import Writing

if TYPE_CHECKING:
    import pandas as pd

Writings: TypeAlias = Union[Iterable[Writing | Mapping[str, Any]], "pd.DataFrame"]
Data: TypeAlias = Union[str, Path, Writings]  # noqa: UP007
LabelSources: TypeAlias = Mapping[str, Union[str, Path, Mapping[Any, Any], "pd.Series[Any]", None]] | list[str]

_places = count(1)  # A writing with no id is named by its place, as a topic record is by its offset.


class FrameRows(Rows):
    """A data frame's rows, with the `index` by which results can be joined to it again."""

    def __init__(self, frame: "pd.DataFrame", options: Options) -> None:
        self.index = frame.index
        if not frame.columns.is_unique:
            raise StreamError(f"more than one column is named {frame.columns[frame.columns.duplicated()][0]}")
        # A frame is often indexed by its subject or time.
        if levels := [name for name in frame.index.names if name is not None and name not in frame.columns]:
            frame = frame.reset_index(levels)
        names = list(map(str, frame.columns))
        super().__init__([dict(zip(names, row, strict=True)) for row in frame.itertuples(False, None)], options)


def is_frame(data: object) -> TypeGuard["pd.DataFrame"]:
    """Whoever holds a frame has imported pandas, so nobody else needs it."""
    return "pandas" in sys.modules and isinstance(data, sys.modules["pandas"].DataFrame)


def read_corpus(
    path: Data,
    *,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    dates: Literal["day-first", "month-first"] | None = None,
    skip_broken: bool = False,
    subject_from: Literal["file", "folder", "row"] | None = None,
    ignore: str | Iterable[str] = (),
    positive: object = (),
) -> Corpus:
    """A path that the commands read, a data frame, or rows. It gives its writings subject by subject, oldest first."""
    options = Options(
        dict(columns or {}),
        encoding,
        dates,
        skip_broken,
        subject_from=subject_from,
        ignore=_words(ignore),
        positive=_words(positive),
    )
    if isinstance(path, str | Path):
        return corpora.read_corpus(path, options)
    if is_frame(path):
        return FrameRows(path, options)
    return Rows([_as_record(row) for row in _rows(path)], options)


def as_corpus(data: Data) -> Corpus:
    return data if isinstance(data, Corpus) else read_corpus(data)


def as_arrivals(writings: Writings) -> Corpus | list[Writing]:
    """Every writing is checked before any is scored, so that a bad one changes no state and loses no alert.

    Rows are topic records. Subjects keep their turns, and each one's writings are put oldest first, as in a corpus.
    """
    if isinstance(writings, Corpus) or is_frame(writings):
        return as_corpus(writings)
    checked, histories = [], dict[str, list[Writing]]()
    for index, row in enumerate(_rows(writings)):
        try:
            record = None if isinstance(row, Writing) and row.id else as_json(_as_record(row))
            writing = row if record is None else _decoded(record)
        except (Malformed, TypeError) as error:
            raise StreamError(f"the writing at index {index}: {error}") from None
        checked.append(writing)
        time = writing.time if record is None or record.get("time") else None
        histories.setdefault(writing.subject, []).append(Writing("", "", str(index), time=time))
    turns = {subject: iter(oldest_first(history)) for subject, history in histories.items()}
    return [checked[int(next(turns[writing.subject]).id)] for writing in checked]


def label_sources(labels: LabelSources, corpus: Corpus) -> list[LabelSource]:
    if isinstance(labels, list):
        labels = dict.fromkeys(labels)
    if not isinstance(labels, Mapping) or not labels:
        raise CommandError(
            'labels must name their condition, as in {"depression": "labels.txt"}, or ["depression"] for a column'
        )
    return [(condition_name(condition), _label_source(source, corpus)) for condition, source in labels.items()]


def subject_labels(labels: LabelSources, corpus: Corpus) -> Labels:
    sources = label_sources(labels, corpus)
    return {
        condition: source
        if isinstance(source, Mapping)
        else condition_labels(corpus, condition, source, len(sources) == 1)
        for condition, source in sources
    }


def store_at(home: str | Path | None) -> Path:
    from agents.settings import load_settings  # slow to import

    return Path(home) if home else load_settings().home


def bundle_named(name: str | Path | None, home: str | Path | None) -> Bundle:
    return find_bundle(store_at(home), str(name.absolute()) if isinstance(name, Path) else name)


def _rows(rows: Any) -> Iterable[Any]:
    if isinstance(rows, str | Path | Mapping | Writing) or not isinstance(rows, Iterable):
        raise StreamError("expected a corpus from read_corpus, a data frame, or a list of writings")
    return rows


def _as_record(row: object) -> Mapping[str, Any]:
    if isinstance(row, Writing):
        return {name: getattr(row, name) for name in row.__struct_fields__ if name != "place"}
    if not isinstance(row, Mapping):
        raise StreamError(f"a writing must be a Writing or a dict, and not a {type(row).__name__}")
    return row


def _decoded(record: dict[str, Any]) -> Writing:
    for key in record.keys() & {"subject", "id"}:
        record[key] = name_of(record[key], key)
    if "text" in record and record["text"] is None:
        record["text"] = ""
    return decode_writing(msgspec.json.encode(record), f"python:{next(_places)}", int(time.time() * 1000))


def _words(given: object) -> tuple[str, ...]:
    if given is None:
        return ()
    return tuple(map(str, given)) if isinstance(given, Iterable) and not isinstance(given, str) else (str(given),)


def _label_source(source: Any, corpus: Corpus) -> Path | dict[str, int] | None:
    if source is None or isinstance(source, str | Path):
        return None if source is None else Path(source).expanduser()
    if not hasattr(source, "items") or is_frame(source):
        raise CommandError("labels map each condition to a file, or to a mapping from subjects to 0 or 1")
    index = getattr(source, "index", None)
    if isinstance(corpus, FrameRows) and index is not None and not index.name and index.equals(corpus.index):
        raise CommandError(
            "these labels are indexed by row, and not by subject: name their column after the condition, and give "
            'labels=["CONDITION"]'
        )
    pairs: Sequence[tuple[Any, Any]] = [(as_json(subject), as_json(label)) for subject, label in source.items()]
    written = [(subject_name(name_of(subject, "subject")), str(label)) for subject, label in pairs if label is not None]
    words = LabelWords({word for _, word in written}, corpus.options.positive)
    labels: dict[str, int] = {}
    for subject, word in written:
        if (label := words.label(word)) is None:
            raise CommandError("a label is not 0 or 1: say which mean at risk with read_corpus(..., positive=...)")
        labels[subject] = max(label, labels.get(subject, 0))
    return labels

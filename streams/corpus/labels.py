"""Who is at risk: from a label file, the class folders of a collection, or labels on the writings themselves."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from streams.corpus.corpus import Corpus, Rows, read_corpus
from streams.corpus.files import File, is_collection, open_files
from streams.corpus.label_files import read_label_file
from streams.corpus.label_words import LABEL_NAMES, LabelWords
from streams.corpus.readers.formats import RECORDS, is_label_file, may_hold_writings, read_file
from streams.corpus.readers.reading import NotACorpus, Options, Reading, UnreadTable
from streams.corpus.tally import Tally, some
from streams.errors import StreamError

_CLASS_FOLDER = re.compile(r"(pos|neg)|(posi|nega)tives?([ _-]examples.*)?", re.IGNORECASE)
_SHOWN_LABEL = re.compile(r"[\w.,+/-]{1,24}( [\w.,+/-]{1,24})?")  # Anything longer may be a writing.


def read_labels(
    path: Path | str, encoding: str | None = None, condition: str = "", positive: Iterable[str] = ()
) -> dict[str, int]:
    """A label file, which may lie in an archive (`corpus.zip/labels.txt`), or a corpus that holds its labels."""
    path, options = Path(path).expanduser(), Options(encoding=encoding, positive=tuple(positive))
    if is_collection(path) or path.suffix.lower() in RECORDS:
        return find_labels(read_corpus(path, options), condition)
    archive = next((parent for parent in path.parents if parent.is_file()), None)
    with open_files(archive or path) as files:
        for file in files:
            if file.shown == str(path):
                return read_label_file(file, encoding, condition, options.positive)
    raise StreamError(f"cannot read {path}: no such file")


def condition_labels(corpus: Corpus, condition: str, file: Path | None, only_one: bool) -> dict[str, int]:
    """Subjects' labels from `file`, or with none from the corpus. Unless it is the `only_one`, they go by its name."""
    if file is None or file.resolve() == corpus.path.resolve():
        return find_labels(corpus, condition, by_name=not only_one)
    return read_labels(file, corpus.options.encoding, condition, corpus.options.positive)


def find_labels(corpus: Corpus | Path | str, condition: str = "", by_name: bool = False) -> dict[str, int]:
    """The labels that lie in a corpus, or with `by_name` only those in a file or column named after the condition.

    Several sets are an error, unless they say the same. A subject is at risk if any of its writings is labelled so.
    """
    corpus = corpus if isinstance(corpus, Corpus) else read_corpus(corpus)
    candidates = {}
    if not isinstance(corpus, Rows) and is_collection(corpus.path):
        candidates = _in_collection(corpus, condition, by_name)
    if not candidates and not corpus.live and (on_writings := _from_writings(corpus, condition, by_name)):
        return on_writings
    if not candidates and by_name:
        raise StreamError(
            f"with several conditions, each needs its file, or a column of its name in the corpus: "
            f"--labels {condition}=FILE"
        )
    if not candidates:
        raise StreamError(
            f"found no labels for {condition or 'a condition'} in {corpus.path}: name their file with "
            "--labels CONDITION=FILE, or their column with --column label=NAME"
        )
    first, *others = candidates.values()
    if any(other != first for other in others):
        raise StreamError(
            f"{corpus.path} holds different labels in {', '.join(candidates)}: choose with --labels CONDITION=FILE"
        )
    return first


def label_keys(options: Options, condition: str, by_name: bool) -> tuple[str, ...]:
    """The columns that may hold a condition's labels on writings, the likeliest first."""
    if chosen := options.columns.get("label"):
        return (condition,) if by_name else (chosen,)
    return tuple(filter(None, (condition, *(() if by_name else LABEL_NAMES))))


def writing_labels(corpus: Corpus, keys: Iterable[str]) -> dict[str, int]:
    """By place, the labels under the first of `keys` that has any. They were among those that it was `collecting`."""
    key = next((key for key in keys if key in corpus.labels), "")
    written = corpus.labels.get(key, {})
    used = set(written.values())
    words = LabelWords(used, corpus.options.positive)
    meanings = {word: label for word in used if (label := words.label(word)) is not None}
    if len(meanings) < len(used):
        shown = some(sorted(filter(_SHOWN_LABEL.fullmatch, used))) or "long texts"
        mistyped = f", and never {words.absent[0]}" if words.absent else ""
        raise StreamError(
            f"{corpus.path}: the labels under {key} are {shown}{mistyped}: say which mean at risk with --positive LABEL"
        )
    return {place: meanings[word] for place, word in written.items()}


def _from_writings(corpus: Corpus, condition: str, by_name: bool) -> dict[str, int]:
    keys = label_keys(corpus.options, condition, by_name)
    corpus = corpus.collecting(keys)
    subjects = {writing.place: writing.subject for writing in corpus}
    labels: dict[str, int] = {}
    for place, label in writing_labels(corpus, keys).items():
        if subject := subjects.get(place):
            labels[subject] = max(label, labels.get(subject, 0))
    return labels


def _in_collection(corpus: Corpus, condition: str, by_name: bool) -> dict[str, dict[str, int]]:
    options = corpus.options
    with open_files(corpus.path) as files:
        named = [file for file in files if is_label_file(file, condition)]
        named = [file for file in named if not by_name or condition in file.name.name.lower()]
        found = {file.shown: read_label_file(file, options.encoding, condition, options.positive) for file in named}
        if not by_name and (by_folder := _read_class_folders(files, options)):
            found["its positive and negative folders"] = by_folder
    return found


def _read_class_folders(files: list[File], options: Options) -> dict[str, int]:
    labels: dict[str, int] = {}
    # Broken writings are for the reader of the corpus to report.
    reading = Reading(replace(options, skip_broken=True), Tally(), lambda message: None)
    for file in filter(may_hold_writings, files):
        folders = [part for part in file.name.parent.parts if _CLASS_FOLDER.fullmatch(part)]
        if not folders:
            continue
        label = int(folders[-1].lower().startswith("pos"))
        with suppress(NotACorpus, UnreadTable):
            for subject in {writing.subject for writing in read_file(file, reading)}:
                if labels.setdefault(subject, label) != label:
                    raise StreamError(f"{file.shown}: its subject is in a positive and in a negative folder")
    return labels

"""Which subjects are at risk: from a label file, or from the class folders of a collection."""

import re
from contextlib import suppress
from pathlib import Path

from streams.corpus.files import File, is_collection, open_files
from streams.corpus.readers.formats import TABLES, is_label_file, may_hold_writings, read_file
from streams.corpus.readers.label_files import read_label_file
from streams.corpus.readers.reading import NotACorpus, Options, Reading
from streams.corpus.tally import Tally
from streams.errors import StreamError

_CLASS_FOLDER = re.compile(r"(pos|neg)|(posi|nega)tives?([ _-]examples.*)?", re.IGNORECASE)


def read_labels(path: Path | str, encoding: str | None = None, condition: str = "") -> dict[str, int]:
    """A label file, which may lie in an archive (`corpus.zip/labels.txt`), or a collection that holds its labels."""
    path = Path(path)
    if is_collection(path):
        return find_labels(path, encoding, condition)
    archive = next((parent for parent in path.parents if parent.is_file()), None)
    with open_files(archive or path) as files:
        for file in files:
            if file.shown == str(path):
                return read_label_file(file, encoding, condition)
    raise StreamError(f"cannot read {path}: no such file")


def find_labels(corpus: Path | str, encoding: str | None = None, condition: str = "") -> dict[str, int]:
    """The labels that lie in a corpus. Several sets are an error, unless they say the same."""
    corpus = Path(corpus)
    candidates = {}
    if is_collection(corpus):
        with open_files(corpus) as files:
            named = [file for file in files if is_label_file(file, condition)]
            candidates = {file.shown: read_label_file(file, encoding, condition) for file in named}
            if by_folder := _read_class_folders(files, encoding):
                candidates["its positive and negative folders"] = by_folder
    elif corpus.is_file() and corpus.suffix.lower() in TABLES:
        return read_labels(corpus, encoding, condition)
    if not candidates:
        raise StreamError(f"found no labels in {corpus}: name their file with --labels CONDITION=FILE")
    first, *others = candidates.values()
    if any(other != first for other in others):
        raise StreamError(
            f"{corpus} holds different labels in {', '.join(candidates)}: choose with --labels CONDITION=FILE"
        )
    return first


def _read_class_folders(files: list[File], encoding: str | None) -> dict[str, int]:
    labels: dict[str, int] = {}
    # Broken writings are for the reader of the corpus to report.
    reading = Reading(Options(encoding=encoding, skip_broken=True), Tally(), lambda message: None)
    for file in filter(may_hold_writings, files):
        folders = [part for part in file.name.parent.parts if _CLASS_FOLDER.fullmatch(part)]
        if not folders:
            continue
        label = int(folders[-1].lower().startswith("pos"))
        with suppress(NotACorpus):
            for subject in {writing.subject for writing in read_file(file, reading)}:
                if labels.setdefault(subject, label) != label:
                    raise StreamError(f"{file.shown}: its subject is in a positive and in a negative folder")
    return labels

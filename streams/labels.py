"""Which subjects are at risk: from a label file, or from the class folders of a collection."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from streams.errors import Malformed, StreamError
from streams.files import File, is_collection, open_files
from streams.readers.columns import USUAL_NAMES, plain
from streams.readers.formats import is_label_file, may_hold_writings, read_file
from streams.readers.lines import lines, utf8
from streams.readers.reading import NotACorpus, Options, Reading
from streams.readers.tables import SEPARATORS
from streams.tally import Tally

_VALUES = dict.fromkeys(("1", "1.0", "1,0", "true", "yes", "pos", "positive"), 1) | dict.fromkeys(
    ("0", "0.0", "0,0", "false", "no", "neg", "negative"), 0
)
_SUBJECT_NAMES = [*USUAL_NAMES["subject"].split(), "id"]
_LABEL_NAMES = ["label", "class", "risk", "atrisk", "target", "truth", "decision", "y"]
_CLASS_FOLDER = re.compile(r"(pos|neg)|(posi|nega)tives?([ _-]examples.*)?", re.IGNORECASE)


def read_labels(path: Path | str, encoding: str | None = None) -> dict[str, int]:
    """A label file, which may lie in an archive (`corpus.zip/labels.txt`), or a collection that holds its labels."""
    path = Path(path)
    if is_collection(path):
        return find_labels(path, encoding)
    archive = next((parent for parent in path.parents if parent.is_file()), None)
    with open_files(archive or path) as files:
        for file in files:
            if file.shown == str(path):
                return _read_label_file(file, encoding)
    raise StreamError(f"cannot read {path}: no such file")


def find_labels(corpus: Path | str, encoding: str | None = None) -> dict[str, int]:
    """The labels that lie in a corpus. Several sets are an error, unless they say the same."""
    corpus = Path(corpus)
    candidates = {}
    if is_collection(corpus):
        with open_files(corpus) as files:
            candidates = {file.shown: _read_label_file(file, encoding) for file in files if is_label_file(file)}
            if by_folder := _read_class_folders(files, encoding):
                candidates["its positive and negative folders"] = by_folder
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


def _read_label_file(file: File, encoding: str | None) -> dict[str, int]:
    """Lines above the first label are a title or a header. After it, every line must be a label."""
    labels: dict[str, int] = {}
    header: list[str] = []
    for number, cells in _rows(file, encoding):
        where = f"{file.shown}, line {number}"
        if cells == header:
            continue
        subject, value = _pick(cells, header)
        label = _VALUES.get(value.lower())
        if label is None or not subject:
            if labels or (subject and re.fullmatch(r"-?\d[.,]?\d*", value) and len(cells) == 2):
                raise StreamError(f"{where}: expected a subject, then 0 or 1")
            header = cells
        elif labels.setdefault(subject, label) != label:
            raise StreamError(f"{where}: this subject has the other label on an earlier line")
    if not labels:
        raise StreamError(f"{file.shown} holds no labels: expected a subject, then 0 or 1, on each line")
    return labels


def _rows(file: File, encoding: str | None) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(lines(file, encoding), 1):
        try:
            utf8(line)
        except Malformed as error:
            raise StreamError(f"{file.shown}, line {number}: {error}") from None
        line = line.strip(" \n")
        separator = next((mark for mark in sorted(SEPARATORS, key=",".__eq__) if mark in line.strip()), None)
        cells = (
            next(csv.reader([line], delimiter=separator, skipinitialspace=True)) if separator else line.rsplit(None, 1)
        )
        cells = [cell.strip().strip('"') for cell in cells]
        if any(cells) and not line.startswith("#"):
            yield number, cells


def _pick(cells: list[str], header: list[str]) -> tuple[str, str]:
    """The subject and its label: by the header's names where it has them, else the only two cells."""
    names = [plain(name) for name in header[: len(cells)]]
    subject = next((names.index(name) for name in _SUBJECT_NAMES if name in names), None)
    label = next((names.index(name) for name in _LABEL_NAMES if name in names), None)
    if subject is not None and label is not None:
        return cells[subject], cells[label]
    filled = [cell for cell in cells if cell]
    return (filled[0], filled[1]) if len(filled) == 2 else ("", "")

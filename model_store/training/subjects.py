"""Labelled subjects, gathered from several corpora and label files, and the share that DMEM never sees."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import filterfalse
from math import ceil

import numpy as np
from numpy.typing import NDArray

from model_store.errors import ModelError

UNKNOWN = -1
FEWEST = 4  # at-risk subjects of a condition, and as many controls: two to train on and two to hold out
_CLASSES = ("controls", "subjects at risk")
_NEARLY_ALL = 0.9  # A corpus must hold this share of a label file's subjects to be the one that it labels.
_IDENTIFYING_CHARACTERS = 1000  # Two ids with the same history of at least this length are one person.
_ONE_EACH = "give one --labels for each corpus, in the same order"

Histories = Mapping[str, Sequence[str]]  # a corpus: each subject's normalised texts, oldest first, empty ones too
Marks = Mapping[str, int]  # one subject's labels on single writings, by their text


@dataclass(frozen=True)
class LabelFile:
    condition: str
    name: str
    labels: Mapping[str, int]
    corpus: int | None = None  # the corpus that the file was found inside, if any


@dataclass(frozen=True)
class Subjects:
    conditions: tuple[str, ...]
    texts: list[Sequence[str]]
    labels: NDArray[np.int8]  # [subjects, conditions]: 1, 0 or UNKNOWN
    corpora: Mapping[str, set[int]] = field(default_factory=dict)  # by condition, the corpora that gave subjects
    marks: Mapping[tuple[int, int], Marks] = field(
        default_factory=dict
    )  # by subject and condition, where there are any
    # For each control that is only the writings labelled 0 of a subject at risk, that subject.
    taken_from: Mapping[int, int] = field(default_factory=dict)

    @property
    def people(self) -> list[int]:
        """For each subject, a number that it shares only with other writings of the same person."""
        return [self.taken_from.get(subject, subject) for subject in range(len(self.labels))]


def gather(
    corpora: Sequence[Histories],
    files: Sequence[LabelFile],
    marks: Mapping[tuple[int, str, str], Marks] | None = None,
) -> Subjects:
    """The subjects with a label and some text. One is at risk if any of a condition's files says so.

    `marks` has labels on single writings, by corpus, condition and subject.
    """
    conditions = tuple(dict.fromkeys(file.condition for file in files))
    found: dict[tuple[str, ...], tuple[Sequence[str], list[int]]] = {}
    marked: dict[tuple[tuple[str, ...], int], dict[str, int]] = {}
    used: dict[str, set[int]] = {condition: set() for condition in conditions}
    for file in files:
        labelled = [nth for nth in _labelled_corpora(file, files, corpora) if corpora[nth].keys() & file.labels.keys()]
        if not labelled:
            raise ModelError(f"no subject of {file.name} has writings: are these the labels of another corpus?")
        used[file.condition].update(labelled)
        column = conditions.index(file.condition)
        for subject, texts in _joined([corpora[nth] for nth in labelled]).items():
            if subject in file.labels and any(texts):
                _, row = found.setdefault(person := _person_key(subject, texts), (texts, [UNKNOWN] * len(conditions)))
                row[column] = max(row[column], file.labels[subject])
                for nth in labelled:
                    if marks and (own := marks.get((nth, file.condition, subject))):
                        marked.setdefault((person, column), {}).update(own)
    if unused := set(range(len(corpora))).difference(*used.values()):
        raise ModelError(f"no label file speaks of corpus {min(unused) + 1}: {_ONE_EACH}")
    labels = np.array([row for _, row in found.values()], np.int8).reshape(-1, len(conditions))
    numbers = {person: nth for nth, person in enumerate(found)}
    by_number = {(numbers[person], column): own for (person, column), own in marked.items()}
    subjects = _with_controls(Subjects(conditions, [texts for texts, _ in found.values()], labels, used, by_number))
    for condition, known in zip(conditions, subjects.labels.T, strict=True):
        for label, kind in enumerate(_CLASSES):
            if (count := np.sum(known == label)) < FEWEST:
                raise ModelError(f"training {condition} needs at least {FEWEST} {kind} with text, and has {count}")
    return subjects


def _with_controls(subjects: Subjects) -> Subjects:
    """Makes a control of the writings labelled 0 of each subject at risk: an example takes its subject's label."""
    texts, labels, taken_from = list(subjects.texts), list(subjects.labels), {}
    for (subject, column), marks in subjects.marks.items():
        harmless = [text for text, label in marks.items() if text and not label]
        if harmless and subjects.labels[subject, column] == 1:
            taken_from[len(texts)] = subject
            texts.append(harmless)
            labels.append(np.where(np.arange(len(subjects.conditions)) == column, 0, UNKNOWN))
    rows = np.array(labels, np.int8).reshape(-1, len(subjects.conditions))
    return replace(subjects, texts=texts, labels=rows, taken_from=taken_from)


def hold_out(subjects: Subjects, share: float, seed: int) -> NDArray[np.bool_]:
    """Which subjects DMEM must not train on: `share` of each condition's at-risk subjects, and of its controls.

    The smallest of those classes is placed first. Each keeps two subjects on either side where it can.
    """
    rng, members = np.random.default_rng(seed), np.concatenate([subjects.labels.T == 0, subjects.labels.T == 1])
    held, placed = np.zeros((2, len(subjects.labels)), bool)
    for member in sorted(members, key=np.sum):
        wanted = np.clip(ceil(share * member.sum()), FEWEST // 2, member.sum() - FEWEST // 2)
        free = rng.permutation(np.flatnonzero(member & ~placed))
        held[free[: max(wanted - np.sum(held & member), 0)]] = True
        placed |= member
    held = held[subjects.people]
    for nth, member in enumerate(members):
        if held[member].all() or not held[member].any():
            label, column = divmod(nth, len(subjects.conditions))
            condition = subjects.conditions[column]
            raise ModelError(f"{condition} has too few {_CLASSES[label]} to hold some out: train it on its own")
    return held


def _labelled_corpora(file: LabelFile, files: Sequence[LabelFile], corpora: Sequence[Histories]) -> Sequence[int]:
    """The corpora that a file labels: all of them, or just one if they use the same ids for different people."""
    if file.corpus is not None:
        return [file.corpus]
    known = [corpus.keys() & file.labels.keys() for corpus in corpora]
    everyone = set[str]().union(*known)
    people = {
        (subject, *filter(None, corpus[subject])) for corpus, ids in zip(corpora, known, strict=True) for subject in ids
    }
    fitting = [nth for nth, ids in enumerate(known) if len(ids) >= _NEARLY_ALL * len(everyone)]
    # An id is one person if its history is the same everywhere. So it is if the corpora are parts of one collection:
    # none has nearly all of the ids, and few ids are in more than one.
    if len(people) == len(everyone) or (not fitting and len(everyone) >= _NEARLY_ALL * len(people)):
        return range(len(corpora))
    # With as many files as corpora, for this condition or in all, they pair up in order.
    for peers in ([other for other in files if other.condition == file.condition], files):
        if len(peers) == len(corpora):
            fitting = [nth for nth in fitting if peers[nth] is file]
            break
    if len(fitting) != 1:
        raise ModelError(f"the corpora share subject ids, and it is unclear which {file.name} labels: {_ONE_EACH}")
    return fitting


def _joined(corpora: Sequence[Histories]) -> Histories:
    """Join corpora in which an id is one person. Each adds the writings that the earlier ones lack."""
    joined = dict(corpora[0])
    for subject, texts in (one for corpus in corpora[1:] for one in corpus.items()):
        earlier = joined.get(subject, ())
        joined[subject] = [*earlier, *filterfalse(set(earlier).__contains__, texts)]
    return joined


def _person_key(subject: str, texts: Sequence[str]) -> tuple[str, ...]:
    """A key that is equal for one person in two corpora, so that nobody is both trained on and held out."""
    return ("" if sum(map(len, texts)) >= _IDENTIFYING_CHARACTERS else subject, *filter(None, texts))

"""Labelled subjects, gathered from several corpora and label files, and the share that DMEM never sees."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np
from numpy.typing import NDArray

from model_store.errors import ModelError

UNKNOWN = -1
FEWEST = 4  # at-risk subjects of a condition, and as many controls: two to train on and two to hold out
_CLASSES = ("controls", "subjects at risk")
_AS_GOOD = 0.9  # of the most subjects that a label file finds in any corpus

Histories = Mapping[str, Sequence[str]]  # a corpus: each subject's normalised texts, oldest first, empty ones too


@dataclass(frozen=True)
class LabelFile:
    condition: str
    name: str
    labels: Mapping[str, int]


@dataclass(frozen=True)
class Subjects:
    conditions: tuple[str, ...]
    texts: list[Sequence[str]]
    labels: NDArray[np.int8]  # [subjects, conditions]: 1, 0 or UNKNOWN


def gather(corpora: Sequence[Histories], files: Sequence[LabelFile]) -> Subjects:
    """The subjects with a label and some text. One is at risk if any of a condition's files says so."""
    conditions = tuple(dict.fromkeys(file.condition for file in files))
    collide = len({subject for corpus in corpora for subject in corpus}) < sum(map(len, corpora))
    # By id and text, so that one person in two corpora is neither counted twice nor both trained on and held out.
    found: dict[tuple[str, tuple[str, ...]], list[int]] = {}
    for file in files:
        homes = [_corpus_of(file, files, corpora)] if collide else corpora
        matched = [(subject, corpus[subject]) for corpus in homes for subject in corpus if subject in file.labels]
        if not matched:
            raise ModelError(f"no subject of {file.name} has writings: are these the labels of another corpus?")
        column = conditions.index(file.condition)
        for subject, texts in matched:
            if any(texts):
                row = found.setdefault((subject, tuple(texts)), [UNKNOWN] * len(conditions))
                row[column] = max(row[column], file.labels[subject])
    labels = np.array(list(found.values()), np.int8).reshape(-1, len(conditions))
    for condition, known in zip(conditions, labels.T, strict=True):
        for label, kind in enumerate(_CLASSES):
            if (count := np.sum(known == label)) < FEWEST:
                raise ModelError(f"training {condition} needs at least {FEWEST} {kind} with text, and has {count}")
    return Subjects(conditions, [texts for _, texts in found], labels)


def hold_out(subjects: Subjects, share: float, seed: int) -> NDArray[np.bool_]:
    """`share` of every class of every condition, the rarest first, and at least two on either side."""
    rng, members = np.random.default_rng(seed), np.concatenate([subjects.labels.T == 0, subjects.labels.T == 1])
    held, placed = np.zeros((2, len(subjects.labels)), bool)
    for member in sorted(members, key=np.sum):
        wanted = np.clip(ceil(share * member.sum()), FEWEST // 2, member.sum() - FEWEST // 2)
        free = rng.permutation(np.flatnonzero(member & ~placed))
        held[free[: max(wanted - np.sum(held & member), 0)]] = True
        placed |= member
    for nth, member in enumerate(members):
        if held[member].all() or not held[member].any():
            label, column = divmod(nth, len(subjects.conditions))
            condition = subjects.conditions[column]
            raise ModelError(f"{condition} has too few {_CLASSES[label]} to hold some out: train it on its own")
    return held


def _corpus_of(file: LabelFile, files: Sequence[LabelFile], corpora: Sequence[Histories]) -> Histories:
    """Where corpora share ids, a file speaks of just one: that in its own position, or the only one that it fits."""
    overlaps = [len(corpus.keys() & file.labels.keys()) for corpus in corpora]
    fitting = [nth for nth, overlap in enumerate(overlaps) if overlap >= _AS_GOOD * max(overlaps)]
    for peers in ([other for other in files if other.condition == file.condition], files):
        if len(peers) == len(corpora):
            fitting = [nth for nth in fitting if peers[nth] is file]
            break
    if len(fitting) != 1:
        raise ModelError(
            f"the corpora share subject ids, and it is unclear which of them {file.name} labels: "
            "give one --labels for each corpus, in the same order"
        )
    return corpora[fitting[0]]

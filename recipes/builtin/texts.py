"""The training texts, with their labels and folds. Only the train parts of the data are read."""

import csv
import json
import lzma
import re
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from xxhash import xxh3_64_intdigest

from model_store.text import normalise
from streams.corpus.corpus import read_corpus
from streams.corpus.labels import read_labels

CONDITIONS = ("anorexia", "depression", "self-harm")
FOLDS = 4
WRITTEN = Path(__file__).parent.parent / "written"

# Teacher and student learn several views of a writing, because the sources mean different things by a label:
# the community it was posted in, a plain disclosure, and what earned a subject a clinician's rating.
VIEWS = (*(f"{c}/community" for c in CONDITIONS), *(f"{c}/plain" for c in CONDITIONS), "rated/shown", "rated/subject")

# For each view, how much a writing counts for (+) or against (-) it. 0 is where its source does not tell.
Targets = tuple[float, ...]
# fmt: off
CONTROL: Targets = (-1, -1, -1, -0.5, -0.5, -0.5, -0.3, 0)
RATED_CONTROL: Targets = (-0.3, 0, -0.2, -0.3, -0.1, -0.2, 0, -0.5)
RATED_POSITIVE: Targets = (-0.3, 0, 0, -0.3, 0, 0, 0, 0.5)
TARGETS: dict[str, Targets] = {
    "suicidewatch":        (-1,  0.5,  1,    -0.5,  0,    0,    0,   0),
    "depression":          (-1,  1,    0,    -0.5,  0,    0,    0,   0),
    "edanonymous":         ( 1, -0.2, -0.2,   0,   -0.2, -0.2, -0.2, 0),
    "rated":               ( 0,  0,    0,     0,    0,    0,    0,   0),
    "written/suicidal":    (-1,  0,    1,    -1,    0,    1,    0,   0),
    "written/self-injury": (-1, -0.3,  1,    -1,   -0.5,  1,    0,   0),
    "written/depression":  (-1,  1,   -0.5,  -1,    1,   -1,   -0.3, 0),
    "written/anorexia":    ( 1, -1,   -1,     1,   -1,   -1,   -1,   0),
    "written/near-miss":   (-1, -1,   -1,    -1,   -1,   -1,   -1,   0),
    "written/senses":      (-1, -1,   -1,    -1,   -1,   -1,   -1,   0),
}
# fmt: on
DIETING = {"fasting", "fitness", "gainit", "loseit", "nutrition", "xxfitness", "xxketo"}
HARDSHIP = {"adhd", "divorce", "healthanxiety", "legaladvice", "relationships", "socialanxiety", "stopdrinking", "tifu"}
# What the publishers of the C-SSRS set put in place of everyday words.
SUBSTITUTED = (
    *("Hyperactive behavior", "Irritable Mood", "Drug abuse", "Asthenia", "Chest Pain", "Ventricular Dysfunction"),
    *("Hypersomnia", "Multiple sclerosis", "Sedated state", "Abnormal behavior", "Social fear", "Emotional upset"),
    *("Respiratory Distress Syndrome", "Oedema", "Exhaustion", "Phobia", "Reflex", "Ache", "Mental", "Tired"),
)
_SUBSTITUTED = re.compile(rf"\b(?:{'|'.join(SUBSTITUTED)})\b")
_SENTENCE_END = re.compile(r"(?<=[.!?]) ")


@dataclass(frozen=True)
class Post:
    sentences: list[str]
    stratum: str
    fold: int


@dataclass(frozen=True)
class Subject:
    texts: list[str]
    labels: dict[str, int]  # by condition, where it is clear
    theme: str
    fold: int


def sentences(text: str) -> list[str]:
    return _SENTENCE_END.split(text)


def without_substitutions(text: str) -> str:
    return _SUBSTITUTED.sub("", text)


def read_subjects(folder: Path) -> dict[str, Subject]:
    """Folds are dealt in turn within each theme or label, so that each has its share of the rare ones."""
    labels = {c: read_labels(file) for c in CONDITIONS if (file := folder / f"train.{c}.txt").exists()}
    if (file := folder / "train.themes.csv").exists():
        themes = {row["subject"]: row["theme"] for row in csv.DictReader(file.read_text().splitlines())}
    else:
        themes = {subject: str(label) for subject, label in labels["self-harm"].items()}
    folds = {subject: nth % FOLDS for nth, subject in enumerate(sorted(themes, key=lambda s: (themes[s], s)))}
    return {
        subject: Subject(
            [normalise(writing.title, writing.text) for writing in writings],
            {condition: known[subject] for condition, known in labels.items() if subject in known},
            themes[subject],
            folds[subject],
        )
        for subject, writings in groupby(read_corpus(folder / "train.zip"), lambda writing: writing.subject)
    }


def read_posts(file: Path, composed: dict[str, Subject]) -> list[Post]:
    """A post that went into a composed subject is set aside with that subject."""
    posts = []
    with lzma.open(file, "rt", encoding="utf-8") as lines:
        for row in map(json.loads, lines):
            if text := normalise("", row["text"]):
                fold = composed[row["subject"]].fold if row.get("subject") else _fold(text)
                posts.append(Post(sentences(text), _stratum(row), fold))
    return posts


def read_written() -> list[Post]:
    posts = []
    for file in sorted(WRITTEN.glob("*.txt")):
        name = f"written/{file.stem}"
        lines = (line for line in file.read_text(encoding="utf-8").splitlines() if not line.startswith("#"))
        # Kept whole: one sentence of a short disclosure may say nothing.
        posts += [
            Post([text], name if name in TARGETS else "written/near-miss", _fold(text))
            for line in lines
            if (text := normalise("", line))
        ]
    return posts


def _fold(text: str) -> int:
    return xxh3_64_intdigest(text.encode()) % FOLDS


def _stratum(row: dict[str, str]) -> str:
    community = row["community"]
    if community in TARGETS or community == "comments":
        return community
    if community in DIETING or community in HARDSHIP:
        return "dieting" if community in DIETING else "hardship"
    # All real eating-disorder text is from this source, so its controls are drawn often: the source must tell nothing.
    return "same-source" if row["source"] == "rmhd" else "ordinary"

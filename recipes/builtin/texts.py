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
from streams.corpus import read_corpus
from streams.labels import read_labels

CONDITIONS = ("anorexia", "depression", "self-harm")
FOLDS = 4
WRITTEN = Path(__file__).parent.parent / "written"

# A target for each condition, or None where the source does not tell. The communities overlap: most who post about
# suicide are depressed, and some who post about depression are suicidal.
Targets = tuple[float | None, float | None, float | None]
NEGATIVE: Targets = (0, 0, 0)
AT_RISK: dict[str, Targets] = {
    "suicidewatch": (0, 0.85, 1),
    "depression": (0, 1, 0.4),
    "edanonymous": (1, 0.1, 0.05),
    "written/suicidal": (0, None, 1),
    "written/self-injury": (0, 0.1, 1),
    "written/depression": (0, 1, 0.05),
    "written/anorexia": (1, 0.02, 0.01),
}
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
    targets: Targets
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
                posts.append(Post(sentences(text), _stratum(row), AT_RISK.get(row["community"], NEGATIVE), fold))
    return posts


def read_written() -> list[Post]:
    posts = []
    for file in sorted(WRITTEN.glob("*.txt")):
        name = f"written/{file.stem}"
        lines = (line for line in file.read_text(encoding="utf-8").splitlines() if not line.startswith("#"))
        # Kept whole: one sentence of a short disclosure may say nothing.
        posts += [
            Post([text], name if name in AT_RISK else "written/near-miss", AT_RISK.get(name, NEGATIVE), _fold(text))
            for line in lines
            if (text := normalise("", line))
        ]
    return posts


def _fold(text: str) -> int:
    return xxh3_64_intdigest(text.encode()) % FOLDS


def _stratum(row: dict[str, str]) -> str:
    community = row["community"]
    if community in AT_RISK or community == "comments":
        return community
    if community in DIETING or community in HARDSHIP:
        return "dieting" if community in DIETING else "hardship"
    # All real eating-disorder text is from this source, so its controls are drawn often: the source must tell nothing.
    return "same-source" if row["source"] == "rmhd" else "ordinary"

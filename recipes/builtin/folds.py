"""Train one teacher and its student with a fold set aside, and score what was set aside."""

import time
from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path

import numpy as np
import safetensors.numpy
import torch

from model_store.deciders import Series
from model_store.dmem import Dmem
from model_store.encoders.hugging_face import HuggingFace
from model_store.scorer import Scorer, choose_device
from model_store.tokens import Vocabulary
from model_store.weights import save_model
from recipes.builtin import texts
from recipes.builtin.settings import Settings
from recipes.builtin.student import train_student
from recipes.builtin.teacher import train_teacher
from recipes.builtin.texts import CONDITIONS, NEGATIVE, Post, Subject


def held_out_sets(data: Path) -> dict[str, dict[str, Subject]]:
    """What is scored out of fold. A model-written line stands as a newcomer's only writing."""
    written = {
        str(n): Subject(post.sentences, {}, post.stratum, post.fold) for n, post in enumerate(texts.read_written())
    }
    return {name: texts.read_subjects(data / name) for name in ("composed", "cssrs")} | {"written": written}


def train_fold(data: Path, work: Path, encoder: str, settings: Settings, fold: int | None) -> None:
    """With no fold, train on everything and keep the student. Otherwise keep only the held-out moods."""
    began = time.monotonic()
    torch.manual_seed(settings.seed)
    sets = held_out_sets(data)
    rated = [subject for subject in sets["cssrs"].values() if subject.fold != fold]
    every = (*texts.read_posts(data / "posts" / "train.jsonl.xz", sets["composed"]), *texts.read_written())
    posts = [post for post in every if post.fold != fold]
    pretrained, vocabulary = HuggingFace.pretrained(encoder)
    print(f"fold {fold}: read by {time.monotonic() - began:.0f} s", flush=True)

    teacher = train_teacher(pretrained, vocabulary, posts, rated, settings, choose_device(None))
    print(f"fold {fold}: teacher by {time.monotonic() - began:.0f} s", flush=True)
    _keep_moods(work / f"teacher-{fold}.safetensors", teacher, vocabulary, sets, fold)
    # The student learns the teacher's moods, so these targets are never read.
    posts += [Post(texts.sentences(text), "rated", NEGATIVE, one.fold) for one in rated for text in one.texts if text]
    student = train_student(teacher, vocabulary, posts, settings)
    print(f"fold {fold}: student by {time.monotonic() - began:.0f} s", flush=True)
    _keep_moods(work / f"student-{fold}.safetensors", student, vocabulary, sets, fold)
    if fold is None:
        undecided = {condition: {} for condition in CONDITIONS}
        save_model(work / "student", student, vocabulary, undecided, half=True, name="student", version=1, decider="")


def _keep_moods(
    file: Path, model: Dmem, vocabulary: Vocabulary, sets: dict[str, dict[str, Subject]], fold: int | None
) -> None:
    if fold is None:
        return
    scorer, stored = Scorer(deepcopy(model), vocabulary), {}
    for name, subjects in sets.items():
        held = {subject: one.texts for subject, one in subjects.items() if one.fold == fold}
        for condition, series in zip(CONDITIONS, scorer.series(list(held.values())), strict=True):
            stored |= {f"{name}/{condition}/{key}": np.stack(one) for key, one in zip(held, series, strict=True)}
    safetensors.numpy.save_file(stored, file)


def out_of_fold(work: Path, role: str = "student", folds: Sequence[int] = range(texts.FOLDS)) -> dict[str, Series]:
    """Every held-out series, by SET/CONDITION/SUBJECT."""
    return {
        key: Series(moods, own, seen.astype(np.int64))
        for fold in folds
        for key, (moods, own, seen) in safetensors.numpy.load_file(work / f"{role}-{fold}.safetensors").items()
    }

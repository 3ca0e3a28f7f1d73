"""A teacher and its student for each fold that is set aside, and one pair trained on everything."""

from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path

import torch

from model_store.dmem import Dmem
from model_store.encoders.hugging_face import HuggingFace
from model_store.scorer import choose_device
from model_store.tokens import Vocabulary
from model_store.weights import save_model
from recipes.builtin import texts
from recipes.builtin.sampling import Sampler
from recipes.builtin.settings import GENERAL_SHARES, STUDENT_SHARES, Settings
from recipes.builtin.student import Student, distil
from recipes.builtin.teacher import train_teacher
from recipes.builtin.texts import VIEWS, Post, Subject

EVERYTHING = -1  # as a fold: nothing is set aside


class Data:
    def __init__(self, folder: Path) -> None:
        self.composed, self.rated = (texts.read_subjects(folder / name) for name in ("composed", "cssrs"))
        self.written = texts.read_written()
        self.posts = [*texts.read_posts(folder / "posts" / "train.jsonl.xz", self.composed), *self.written]
        for subject in self.rated.values():
            self.posts += [Post(texts.sentences(text), "rated", subject.fold) for text in subject.texts if text]

    def sampler(self, fold: int, seed: int) -> Sampler:
        return Sampler((post for post in self.posts if post.fold != fold), seed)

    def held_out(self, fold: int) -> dict[str, list[Subject]]:
        """A model-written line stands as a newcomer's only writing."""
        written = [Subject(post.sentences, {}, post.stratum, post.fold) for post in self.written]
        sets = {"composed": self.composed.values(), "cssrs": self.rated.values(), "written": written}
        return {name: [one for one in subjects if one.fold == fold] for name, subjects in sets.items()}


class Trainer:
    def __init__(self, data: Data, encoder: str, settings: Settings) -> None:
        self.data, self.settings = data, settings
        self.encoder, self.vocabulary = HuggingFace.pretrained(encoder)
        self.vocabulary.by_word = True  # Each process that makes batches has one core.
        self.encoder.to(choose_device(None))

    def general_student(self) -> Student:
        """Shared by all folds: it reads no label, and no text of an at-risk community."""
        torch.manual_seed(self.settings.seed)
        student = Student(self.encoder.model.get_input_embeddings().weight.detach())
        sampler = self.data.sampler(EVERYTHING, self.settings.seed)
        distil(student, self.encoder, None, self.vocabulary, sampler, GENERAL_SHARES, self.settings)
        return student

    def teacher(self, fold: int) -> Dmem:
        torch.manual_seed(self.settings.seed)
        rated = [subject for subject in self.data.rated.values() if subject.fold != fold]
        sampler = self.data.sampler(fold, self.settings.seed)
        return train_teacher(deepcopy(self.encoder), self.vocabulary, sampler, rated, self.settings)

    def student(self, general: Student, teacher: Dmem, fold: int, folder: Path) -> Dmem:
        student, sampler = deepcopy(general), self.data.sampler(fold, self.settings.seed + 1)
        distil(student, teacher.encoder, teacher.head, self.vocabulary, sampler, STUDENT_SHARES, self.settings)
        keep(folder, model := student.finished(), self.vocabulary, VIEWS)
        return model


def keep(folder: Path, model: Dmem, vocabulary: Vocabulary, outputs: Sequence[str]) -> None:
    """As a bundle with no deciders."""
    save_model(
        folder, model, vocabulary, {name: {} for name in outputs}, half=True, name="draft", version=1, decider=""
    )

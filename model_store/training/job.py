"""A training job, put together from corpora that someone else has read. Nothing here loads PyTorch."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from model_store.bundle import Bundle
from model_store.text import normalise
from model_store.training.settings import AWD_LSTM, Settings, choose_settings
from model_store.training.subjects import Histories, LabelFile, Subjects, gather


class Writing(Protocol):
    """What training needs of a writing."""

    @property
    def subject(self) -> str: ...
    @property
    def title(self) -> str: ...
    @property
    def text(self) -> str: ...


class Corpus(NamedTuple):
    name: str  # for the manifest's account of what the bundle was trained on
    histories: Histories


@dataclass(frozen=True)
class Job:
    """All that `run.train` needs to make a bundle."""

    name: str
    subjects: Subjects
    settings: Settings
    sources: dict[str, str]  # for each condition, where its labels came from
    general: Sequence[str] = ()  # normalised text for the first stage
    start: Bundle | None = None  # takes the place of `settings.encoder`


def job_settings(preset: str | None, changes: Mapping[str, object], start: Bundle | None) -> Settings:
    """A preset with `changes`. A job that starts from a bundle keeps its window, unless `changes` name another."""
    return choose_settings(preset, {"window": start.manifest.window, **changes} if start else changes)


def pretrains(settings: Settings, start: Bundle | None) -> bool:
    """Whether a job builds a new AWD-LSTM, which is the only kind that learns from general text."""
    return settings.encoder == AWD_LSTM and not start


def read_histories(writings: Iterable[Writing]) -> dict[str, list[str]]:
    """Each subject's normalised texts, in the order given."""
    found: dict[str, list[str]] = {}
    for writing in writings:
        found.setdefault(writing.subject, []).append(normalise(writing.title, writing.text))
    return found


def general_texts(lines: Iterable[str]) -> list[str]:
    """The lines that have words, normalised."""
    # WikiText marks rare words as <unk>, and the punctuation inside a word as @-@.
    unmarked = (line.replace("<unk>", "").replace(" @", " ").replace("@ ", " ") for line in lines)
    return [text for line in unmarked if (text := normalise("", line))]


def assemble(
    name: str,
    corpora: Sequence[Corpus],
    files: Sequence[LabelFile],
    settings: Settings,
    *,
    general: Sequence[str] = (),
    start: Bundle | None = None,
    note: Callable[[str], None],
) -> Job:
    """Match label files to corpora, and `note` how many subjects that leaves out.

    Raises `ModelError` if a file fits no corpus, a corpus has no file, or a condition has too few subjects.
    """
    subjects = gather([corpus.histories for corpus in corpora], files)
    if unused := sum(len(corpus.histories) for corpus in corpora) - len(subjects.texts):
        note(f"Left out {unused:,} subjects with no label, no text, or a place in two corpora.")
    sources = {
        condition: f"The labels in {', '.join(file.name for file in files if file.condition == condition)}, "
        f"on {', '.join(corpora[nth].name for nth in sorted(subjects.corpora[condition]))}."
        for condition in subjects.conditions
    }
    return Job(name, subjects, settings, sources, general, start)

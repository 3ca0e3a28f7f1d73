"""A training job, put together from corpora that someone else has read. Nothing here loads PyTorch."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from model_store.bundle import Bundle
from model_store.text import normalise
from model_store.training import seen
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
    @property
    def place(self) -> str: ...


Form = Callable[[str, str], str]  # a writing's title and text as one string, which is empty if it has no words


class Corpus(NamedTuple):
    name: str  # for the manifest's account of what the bundle was trained on
    histories: Histories
    places: Mapping[str, Sequence[str]] = {}  # of each subject's writings, in the order of `histories`
    longest: Mapping[str, str] = {}  # the `seen.mark` of each subject's longest writing
    writing_labels: Mapping[str, Mapping[str, int]] = {}  # by condition, then by place

    @classmethod
    def read(cls, name: str, writings: Iterable[Writing], form: Form = normalise) -> "Corpus":
        histories: dict[str, list[str]] = {}
        places: dict[str, list[str]] = {}
        longest: dict[str, tuple[int, str]] = {}
        for one in writings:
            histories.setdefault(one.subject, []).append(form(one.title, one.text))
            places.setdefault(one.subject, []).append(one.place)
            if (size := len(one.title) + len(one.text)) > longest.get(one.subject, (0, ""))[0]:
                longest[one.subject] = size, seen.mark(one.subject, one.title, one.text)
        return cls(name, histories, places, {subject: mark for subject, (_, mark) in longest.items()})

    def marks(self, condition: str) -> dict[str, dict[str, int]]:
        """Each subject's labels on single writings, by their text."""
        found: dict[str, dict[str, int]] = {}
        if labels := self.writing_labels.get(condition):
            for subject, places in self.places.items():
                for place, text in zip(places, self.histories[subject], strict=True):
                    if place in labels:
                        own = found.setdefault(subject, {})
                        own[text] = max(labels[place], own.get(text, 0))
        return found


@dataclass(frozen=True)
class Job:
    """All that `run.train` or `adapting.adapt` needs to make a bundle."""

    name: str
    subjects: Subjects
    settings: Settings
    sources: dict[str, str]  # for each condition, where its labels came from
    general: Sequence[str] = ()  # normalised text for the first stage
    start: Bundle | None = None  # takes the place of `settings.encoder`
    seen: Sequence[str] = ()  # a `seen.mark` of each subject


def job_settings(preset: str | None, changes: Mapping[str, object], start: Bundle | None) -> Settings:
    """A preset with `changes`. A job that starts from a bundle keeps its window, unless `changes` name another."""
    return choose_settings(preset, {"window": start.manifest.window, **changes} if start else changes)


def pretrains(settings: Settings, start: Bundle | None) -> bool:
    """Whether a job builds a new AWD-LSTM, which is the only kind that learns from general text."""
    return settings.encoder == AWD_LSTM and not start


def read_histories(writings: Iterable[Writing]) -> Histories:
    """Each subject's normalised texts, in the order given."""
    return Corpus.read("", writings).histories


def as_sent(title: str, text: str) -> str:
    """The `Form` for adapting, in which the starting bundle reads each writing just as it does when served."""
    return f"{title.replace(chr(0), ' ')}\0{text}" if normalise(title, text) else ""


def title_and_text(sent: str) -> tuple[str, str]:
    title, _, text = sent.partition("\0")
    return title, text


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
    marks = {
        (nth, condition, subject): own
        for nth, corpus in enumerate(corpora)
        for condition in corpus.writing_labels
        for subject, own in corpus.marks(condition).items()
        # A label that every row of a history repeats is the subject's, and says nothing of any one writing.
        if len(set(own.values())) > 1 or len(own) < len(set(corpus.histories[subject]))
    }
    subjects = gather([corpus.histories for corpus in corpora], files, marks)
    if unused := sum(len(corpus.histories) for corpus in corpora) - len(set(subjects.people)):
        note(f"Left out {unused:,} subjects with no label, no text, or a place in two corpora.")
    sources = {
        condition: f"The labels in {', '.join(file.name for file in files if file.condition == condition)}, "
        f"on {', '.join(corpora[nth].name for nth in sorted(subjects.corpora[condition]))}."
        for condition in subjects.conditions
    }
    labelled = {subject for file in files for subject in file.labels}
    longest = [mark for corpus in corpora for subject, mark in corpus.longest.items() if subject in labelled]
    return Job(name, subjects, settings, sources, general, start, longest)

"""Training from corpora and labels, for the command and the Python API alike. PyTorch loads once all is checked."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from model_store.bundle import Bundle
from model_store.store import next_version
from model_store.text import normalise
from model_store.training import job as jobs
from model_store.training.settings import Settings
from model_store.training.subjects import LabelFile
from moodstream.errors import CommandError
from moodstream.views.terminal import note, progress
from streams.corpus.corpus import Corpus
from streams.corpus.files import open_files
from streams.corpus.labels import condition_labels, label_keys, writing_labels
from streams.corpus.readers.lines import lines, utf8
from streams.errors import Malformed

# A condition, and where its subjects' labels are: in a file, in a mapping, or with None in each corpus.
LabelSource = tuple[str, Path | Mapping[str, int] | None]
Watch = Callable[[Corpus], AbstractContextManager[Corpus]]
_USED_IN_ADAPTING = {"seed", "budget"}


@dataclass(frozen=True)
class Request:
    """What to train, apart from the data. docs/training.md explains each field, as the flag of that name."""

    name: str
    home: Path
    preset: str | None = None
    changes: Mapping[str, object] = field(default_factory=dict)
    start: Bundle | None = None
    retrain: bool = False
    general_text: Path | None = None
    ordinary: Corpus | None = None
    device: str | None = None
    save_every: float = 60


def train(
    request: Request, corpora: Sequence[Corpus], labels: Sequence[LabelSource], watch: Watch = nullcontext
) -> Bundle:
    """Add a bundle to the store. `watch` is entered around the reading of each corpus."""
    settings, start = _settings(request), request.start
    adapts = _adapts(request, [condition for condition, _ in labels])
    files = _label_files(corpora, labels)
    general = jobs.general_texts(_utf8_lines(request.general_text)) if request.general_text else []
    if request.general_text and not general:
        raise CommandError(f"--general-text {request.general_text} holds no text")
    read = [_read(corpus, labels, jobs.as_sent if adapts else normalise, watch) for corpus in corpora]
    job = jobs.assemble(request.name, read, files, settings, general=general, start=start, note=note)
    if start and adapts:
        from model_store.adapting.adapt import adapt

        ordinary = []
        if request.ordinary:
            with watch(request.ordinary) as writings:
                ordinary = [(one.title, one.text) for one in writings.shown()]
        return adapt(job, start, ordinary, request.home, request.device, note)

    from model_store.devices import choose_device
    from model_store.training import run
    from model_store.training.stage import Display

    return run.train(job, request.home, choose_device(request.device), Display(progress, note), request.save_every)


def _settings(request: Request) -> Settings:
    next_version(request.home, request.name)  # refuses a bad name before any work is done
    if request.start and "encoder" in request.changes:
        raise CommandError("--start-from brings its own encoder: leave out --encoder")
    if request.retrain and not request.start:
        raise CommandError("--retrain says what to do with a bundle: add --start-from BUNDLE")
    settings = jobs.job_settings(request.preset, request.changes, request.start)
    pretrains = jobs.pretrains(settings, request.start)
    if request.general_text and not pretrains:
        raise CommandError("--general-text pretrains a new AWD-LSTM: add --preset paper or --preset small")
    if pretrains and not request.general_text:
        note("No --general-text, so the first of the three stages is left out.")
    return settings


def _adapts(request: Request, conditions: Sequence[str]) -> bool:
    """A bundle is adapted, unless the request is to retrain it or names none of its conditions."""
    start = request.start
    new = [condition for condition in conditions if not start or condition not in start.manifest.conditions]
    if not start or request.retrain or len(new) == len(conditions):
        if request.ordinary:
            raise CommandError("--ordinary is for adapting a bundle to labels of its own conditions, with --start-from")
        if start:
            note(f"Retraining {start.label}: the result will screen for {', '.join(dict.fromkeys(conditions))} alone.")
        return False
    if new:
        raise CommandError(
            f"{start.label} has no condition {new[0]} to adapt: leave it out, or add --retrain for a bundle of the "
            "labelled conditions alone"
        )
    if unused := sorted(request.changes.keys() - _USED_IN_ADAPTING) + ["preset"] * bool(request.preset):
        note(f"Adapting takes no {', '.join(unused)}. To train the whole of {start.label} again, add --retrain.")
    return True


def _is_in(corpus: Corpus, source: Path | Mapping[str, int] | None) -> bool:
    return source is None or (isinstance(source, Path) and source.resolve() == corpus.path.resolve())


def _label_files(corpora: Sequence[Corpus], labels: Sequence[LabelSource]) -> list[LabelFile]:
    files, only_one = [], len(dict(labels)) == 1
    for condition, source in labels:
        if holders := [(nth, corpus) for nth, corpus in enumerate(corpora) if _is_in(corpus, source)]:
            files += [
                LabelFile(
                    condition, corpus.path.resolve().name, condition_labels(corpus, condition, None, only_one), nth
                )
                for nth, corpus in holders
            ]
        elif isinstance(source, Path):
            files.append(LabelFile(condition, source.name, condition_labels(corpora[0], condition, source, only_one)))
        else:
            files.append(LabelFile(condition, "a mapping", source or {}))
    return files


def _read(corpus: Corpus, labels: Sequence[LabelSource], form: jobs.Form, watch: Watch) -> jobs.Corpus:
    """Beside a label file, only a column that is named after the condition holds labels on writings."""
    only_one = len(dict(labels)) == 1
    keys = {
        condition: label_keys(corpus.options, condition, by_name=not (only_one and _is_in(corpus, source)))
        for condition, source in labels
    }
    corpus = corpus.collecting([key for some in keys.values() for key in some])
    with watch(corpus) as writings:
        read = jobs.Corpus.read(corpus.path.resolve().name, writings.shown(), form)
    return read._replace(writing_labels={condition: writing_labels(corpus, some) for condition, some in keys.items()})


def _utf8_lines(path: Path) -> Iterator[str]:
    with open_files(path) as files:
        for file in files:
            for number, line in enumerate(lines(file, None), 1):
                try:
                    utf8(line)
                except Malformed:
                    raise CommandError(f"{file.shown}, line {number}: save the general text as UTF-8") from None
                yield line

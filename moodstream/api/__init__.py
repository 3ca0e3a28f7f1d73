"""The Python API, which `moodstream` exports. PyTorch is imported only when a model is loaded."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import overload

from model_store import store
from model_store.bundle import Bundle
from model_store.errors import ModelError as ModelError
from moodstream import training
from moodstream.api.frames import Step as Step
from moodstream.api.frames import outcomes as outcomes
from moodstream.api.frames import to_frame as to_frame
from moodstream.api.inputs import Data, LabelSources, as_corpus, bundle_named, label_sources, store_at, subject_labels
from moodstream.api.inputs import read_corpus as read_corpus
from moodstream.api.model import Model as Model
from moodstream.api.model import SkippedWarning as SkippedWarning
from moodstream.api.model import warn_of_skipped
from moodstream.errors import CommandError as CommandError
from moodstream.evaluation.alerts_file import read_decisions
from moodstream.evaluation.comparison import Comparison as Comparison
from moodstream.evaluation.evaluation import Evaluation as Evaluation
from moodstream.evaluation.of_alerts import evaluate_decisions
from moodstream.preview import Preview as Preview
from moodstream.preview import preview
from moodstream.views.report import write_report as write_report
from streams.conditions import condition_names
from streams.corpus.corpus import Corpus
from streams.corpus.labels import read_labels as read_labels
from streams.errors import StreamError as StreamError
from streams.records import Alert as Alert
from streams.records import Writing as Writing

Named = Model | str | Path | None  # a model, or what `load_model` takes
Home = str | Path | None


def load_model(
    name: str | Path | None = None,
    *,
    decider: str | None = None,
    budget: float | None = None,
    device: str | None = None,
    home: Home = None,
) -> Model:
    """`name` is NAME, NAME@VERSION or a folder; by default the promoted bundle, or else the built-in one."""
    return Model(bundle_named(name, home), decider, budget, device)


def train(
    corpus: Data,
    labels: LabelSources,
    name: str,
    *,
    start_from: Named = None,
    ordinary: Data | None = None,
    retrain: bool = False,
    preset: str | None = None,
    general_text: str | Path | None = None,
    device: str | None = None,
    home: Home = None,
    **settings: object,
) -> Model:
    """`moodstream train`: add a bundle to the store, and load it. `settings` are those of docs/training.md."""
    request = training.Request(
        name,
        store_at(home),
        preset,
        settings,
        _bundle(start_from, home) if start_from else None,
        retrain,
        Path(general_text).expanduser() if general_text else None,
        None if ordinary is None else as_corpus(ordinary),
        device,
    )
    writings = as_corpus(corpus)
    return Model(training.train(request, [writings], label_sources(labels, writings), _tallied), None, None, device)


@overload
def evaluate(
    corpus: Data,
    labels: LabelSources,
    model: Named = None,
    *,
    rounds: int | None = ...,
    text: bool = ...,
    home: Home = ...,
) -> Evaluation: ...
@overload
def evaluate(
    corpus: Data,
    labels: LabelSources,
    model: list[Named],
    *,
    rounds: int | None = ...,
    text: bool = ...,
    home: Home = ...,
) -> Comparison: ...
def evaluate(
    corpus: Data,
    labels: LabelSources,
    model: Named | list[Named] = None,
    *,
    rounds: int | None = None,
    text: bool = False,
    home: Home = None,
) -> Evaluation | Comparison:
    """Measure every decider of `model` from a fresh start, or set each model of a list against its first.

    `text` keeps the writings behind alerts, for the report.
    """
    from moodstream.evaluation.of_bundle import Candidate, evaluate_bundles

    def candidate(one: Named) -> Candidate:
        options = (one.decider, one.budget, one.device) if isinstance(one, Model) else ()
        return Candidate(_bundle(one, home), *options)

    models = model if isinstance(model, list | tuple) else [model]
    if not models:
        raise CommandError("the list of models is empty")
    with _tallied(as_corpus(corpus)) as writings:
        labelled = subject_labels(labels, writings)
        found = evaluate_bundles(list(map(candidate, models)), writings, labelled, rounds=rounds, text=text)
    return Comparison(found) if isinstance(model, list | tuple) else found[0]


def evaluate_alerts(corpus: Data, labels: LabelSources, alerts: str | Path) -> Evaluation:
    """Measure a file of alerts, from the topic or from another system."""
    with _tallied(as_corpus(corpus)) as writings:
        path, labelled = Path(alerts).expanduser(), subject_labels(labels, writings)
        return evaluate_decisions(path.name, read_decisions(path, labelled), writings, labelled)


def compare(first: Named, second: Named, corpus: Data, *, home: Home = None) -> Preview:
    """`moodstream models compare`: the alerts that each would raise on a corpus, which needs no labels."""
    models = [one if isinstance(one, Model) else load_model(one, home=home) for one in (first, second)]
    with _tallied(as_corpus(corpus)) as writings:
        return preview([model.detector for model in models], writings)


def promote(model: Model | str | Path, *, drop: str | Sequence[str] = (), home: Home = None) -> None:
    """Make a bundle the store's default. Only `moodstream models promote --kafka` also switches running workers."""
    from moodstream import promotion

    bundle, folder = _bundle(model, home), store_at(home)
    dropped = condition_names([drop] if isinstance(drop, str) else list(drop))
    promotion.check_drops(bundle, promotion.screened_by_default(folder), dropped)
    store.promote(folder, bundle)


def _bundle(model: Named, home: Home) -> Bundle:
    return model.bundle if isinstance(model, Model) else bundle_named(model, home)


@contextmanager
def _tallied(corpus: Corpus) -> Iterator[Corpus]:
    yield corpus
    warn_of_skipped(corpus)

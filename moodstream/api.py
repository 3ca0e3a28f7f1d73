"""The Python API, which `moodstream` exports. PyTorch is imported only when a model is loaded."""

import os
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any, Literal

import msgspec

from agents.defaults import DEFAULT_HOME
from model_store.bundle import Bundle
from model_store.errors import ModelError as ModelError
from model_store.store import find_bundle
from moodstream.errors import CommandError as CommandError
from moodstream.evaluation.alerts_file import read_decisions
from moodstream.evaluation.evaluation import Evaluation as Evaluation
from moodstream.evaluation.of_alerts import evaluate_decisions
from moodstream.evaluation.results import Labels
from moodstream.views.report import write_report as write_report
from streams.codec import decode_writing
from streams.conditions import condition_name
from streams.corpus import corpus as corpora
from streams.corpus.labels import read_labels as read_labels
from streams.errors import Malformed
from streams.errors import StreamError as StreamError
from streams.records import Alert as Alert
from streams.records import Writing as Writing

Writings = Iterable[Writing | Mapping[str, Any]]
LabelSources = Mapping[str, str | Path | Mapping[str, int]]

_places = count(1)  # A writing with no id is named by its place, as a topic record is by its offset.


@dataclass(frozen=True)
class Step:
    """A subject just after one writing. `moods` and `probabilities` are by condition."""

    writing: Writing
    writings_seen: int
    moods: dict[str, float]
    probabilities: dict[str, float]
    alerts: list[Alert]


class Model:
    """The detector that a worker runs, with its subjects' states in memory. Use it from one thread at a time."""

    def __init__(self, bundle: Bundle, decider: str | None, budget: float | None, device: str | None) -> None:
        from agents.detection.detector import Detector
        from agents.detection.session import Session

        detector = Detector(bundle, decider, budget, device)
        self.bundle, self.conditions, self.decider = bundle, detector.conditions, detector.decider
        self._budget, self._device, self._session = budget, device, Session(detector)
        self._raised: list[Alert] = []

    def feed(self, writings: Writings) -> list[Alert]:
        """The alerts that these writings raise, after all that were fed before. An exact repeat counts once."""
        # Kept on the model, so that a call which fails half-way leaves its alerts to the next.
        for _, (outcome,) in self._session.run(_validated(writings)):
            self._raised += outcome.alerts
        alerts, self._raised = self._raised, []
        return alerts

    def steps(self, writings: Writings) -> Iterator[Step]:
        """`feed`, with every writing's moods. Writings are taken in batches as you iterate, so iterate to the end."""
        for batch, (outcome,) in self._session.run(_validated(writings)):
            alerts: dict[tuple[str, int], list[Alert]] = {}
            for alert in outcome.alerts:
                alerts.setdefault((alert.subject, alert.writings_seen), []).append(alert)
            columns = (outcome.seen.tolist(), outcome.moods.tolist(), outcome.probabilities.tolist())
            for writing, seen, *scores in zip(batch, *columns, strict=True):
                moods, probabilities = (dict(zip(self.conditions, one, strict=True)) for one in scores)
                yield Step(writing, seen, moods, probabilities, alerts.get((writing.subject, seen), []))


def read_corpus(
    path: str | Path,
    *,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    dates: Literal["day-first", "month-first"] | None = None,
    skip_broken: bool = False,
) -> corpora.Corpus:
    """Anything that the commands read. Iterate it for its writings, subject by subject and oldest first."""
    return corpora.read_corpus(path, corpora.Options(dict(columns or {}), encoding, dates, skip_broken))


def load_model(
    name: str | Path | None = None,
    *,
    decider: str | None = None,
    budget: float | None = None,
    device: str | None = None,
    home: str | Path | None = None,
) -> Model:
    """`name` is NAME, NAME@VERSION or a folder; by default the promoted bundle, or else the built-in one."""
    return Model(_bundle(name, home), decider, budget, device)


def evaluate(
    corpus: str | Path | Writings,
    labels: LabelSources,
    model: Model | str | Path | None = None,
    *,
    rounds: int | None = None,
    text: bool = False,
) -> Evaluation:
    """Measure every decider of `model` from a fresh start. `text` keeps the writings behind alerts, for the report."""
    from moodstream.evaluation.of_bundle import evaluate_bundle

    writings, labelled = _corpus(corpus), _labels(labels)
    if not isinstance(model, Model):
        return evaluate_bundle(_bundle(model, None), writings, labelled, rounds=rounds, text=text)
    chosen: dict[str, Any] = {"decider": model.decider, "budget": model._budget, "device": model._device}
    return evaluate_bundle(model.bundle, writings, labelled, rounds=rounds, text=text, **chosen)


def evaluate_alerts(corpus: str | Path | Writings, labels: LabelSources, alerts: str | Path) -> Evaluation:
    """Measure a file of alerts, from the topic or from another system."""
    path, labelled = Path(alerts), _labels(labels)
    return evaluate_decisions(path.name, read_decisions(path, labelled), _corpus(corpus), labelled)


def _bundle(name: str | Path | None, home: str | Path | None) -> Bundle:
    store = Path(home or os.environ.get("MOODSTREAM_HOME") or DEFAULT_HOME)
    return find_bundle(store, str(name.absolute()) if isinstance(name, Path) else name)


def _corpus(corpus: str | Path | Writings) -> Iterable[Writing]:
    return read_corpus(corpus) if isinstance(corpus, str | Path) else _validated(corpus)


def _validated(writings: Writings) -> Iterable[Writing]:
    """Check every writing before any is scored, so that a bad one changes no state and loses no alert."""
    if isinstance(writings, corpora.Corpus):
        return writings
    if isinstance(writings, str | Path | Mapping | Writing):
        raise StreamError("expected a corpus from read_corpus, or a list of writings")
    checked = []
    for index, writing in enumerate(writings):
        try:
            checked.append(writing if isinstance(writing, Writing) and writing.id else _decoded(writing))
        except (Malformed, TypeError, UnicodeError) as error:
            cause = "it holds half of a surrogate pair" if isinstance(error, UnicodeError) else error
            raise StreamError(f"the writing at index {index}: {cause}") from None
    return checked


def _decoded(record: Writing | Mapping[str, Any]) -> Writing:
    return decode_writing(msgspec.json.encode(record), f"python:{next(_places)}", int(time.time() * 1000))


def _labels(labels: LabelSources) -> Labels:
    if not isinstance(labels, Mapping):
        raise CommandError('labels must name their condition, as in {"depression": "labels.txt"}')
    found = {}
    for condition, source in labels.items():
        by_subject = (
            read_labels(source, condition=condition_name(condition)) if isinstance(source, str | Path) else source
        )
        if not isinstance(by_subject, Mapping) or not set(by_subject.values()) <= {0, 1}:
            raise CommandError("labels map each condition to a file, or to a mapping from subjects to 0 or 1")
        found[condition_name(condition)] = by_subject
    return found

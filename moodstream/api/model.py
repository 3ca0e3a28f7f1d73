"""A loaded bundle, with or without a memory of its subjects."""

import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING

from model_store.bundle import Bundle
from moodstream.api.frames import Step, like_input, to_frame
from moodstream.api.inputs import Data, Writings, as_arrivals, as_corpus
from streams.corpus.corpus import Corpus, Deleted
from streams.corpus.tally import counted
from streams.records import Alert, Writing

if TYPE_CHECKING:
    import pandas as pd

    from agents.detection.session import Scored


class SkippedWarning(UserWarning):
    """Some of the writings that were given were not scored."""


def warn_of_skipped(corpus: Corpus) -> None:
    """A command ends with its tally. A program hears of it only if something was left out."""
    if corpus.tally.skipped:
        _warn(str(corpus.tally))


class Model:
    """The detector that a worker runs, with its subjects' states in memory. Use it from one thread at a time."""

    def __init__(self, bundle: Bundle, decider: str | None, budget: float | None, device: str | None) -> None:
        from agents.detection.detector import Detector

        self.detector = Detector(bundle, decider, budget, device)
        self.bundle, self.conditions, self.decider = bundle, self.detector.conditions, self.detector.decider
        self.budget, self.device = budget, device
        self.reset()

    def __repr__(self) -> str:
        return f"<Model {self.bundle.label} ({self.decider}): {', '.join(self.conditions)}>"

    def reset(self) -> None:
        """Forget every subject and writing that was fed."""
        from agents.detection.session import Session

        self._session = Session(self.detector)
        self._raised: list[Alert] = []

    def feed(self, writings: Writings) -> list[Alert]:
        """The alerts that these writings raise, after all that were fed before. A repeat counts once, and warns."""
        # Kept on the model, so that a call which fails half-way leaves its alerts to the next.
        for _, (outcome,) in self._run(writings, as_arrivals(writings)):
            self._raised += outcome.alerts
        alerts, self._raised = self._raised, []
        return alerts

    def steps(self, writings: Writings) -> Iterator[Step]:
        """`feed`, with every writing's moods. Writings are taken in batches as you iterate, so iterate to the end."""
        arrivals = as_arrivals(writings)
        return self._steps(self._run(writings, arrivals), arrivals)

    def detect(self, data: Data) -> "pd.DataFrame":
        """A row for each alert, from a fresh start. What was fed plays no part, and nothing is remembered."""
        corpus = as_corpus(data)
        alerts = [alert for _, (outcome,) in self._afresh(corpus) for alert in outcome.alerts]
        warn_of_skipped(corpus)
        return like_input(to_frame(alerts), corpus)

    def score(self, data: Data) -> "pd.DataFrame":
        """`detect`, with a row for each writing. Given a frame, the result has its index and order."""
        corpus = as_corpus(data)
        frame = to_frame(self._steps(self._afresh(corpus), corpus))
        warn_of_skipped(corpus)
        return like_input(frame, corpus)

    def _afresh(self, corpus: Corpus) -> Iterator["Scored"]:
        from agents.detection.session import Session

        return Session(self.detector).run(corpus)

    def _run(self, writings: Writings, arrivals: Corpus | list[Writing]) -> Iterator["Scored"]:
        scored = 0
        for batch, outcomes in self._session.run(arrivals):
            scored += len(batch)
            yield batch, outcomes
        if isinstance(arrivals, Corpus):
            warn_of_skipped(arrivals)
        given = arrivals.tally.writings if isinstance(arrivals, Corpus) else sum(not one.deleted for one in arrivals)
        if given > scored:
            _warn(
                f"{given - scored:,} of {counted(given, 'writing')} had been fed before, and raised nothing this time. "
                "Call reset() first to score them afresh, or use detect() or score(), which remember nothing."
            )
        elif not given and isinstance(writings, Iterator):
            _warn("The iterator gave no writings. If it was read before, make it again.")

    def _steps(self, batches: Iterator["Scored"], source: Corpus | list[Writing]) -> Iterator[Step]:
        deleted = Deleted()
        for notice in () if isinstance(source, Corpus) else (one for one in source if one.deleted):
            deleted.add(notice.subject, notice.id)
        for batch, (outcome,) in batches:
            deleted = source.deleted if isinstance(source, Corpus) else deleted
            alerts: dict[tuple[str, int], list[Alert]] = {}
            for alert in outcome.alerts:
                alerts.setdefault((alert.subject, alert.writings_seen), []).append(alert)
            columns = (outcome.seen.tolist(), outcome.moods.tolist(), outcome.probabilities.tolist())
            for writing, seen, *scores in zip(batch, *columns, strict=True):
                moods, probabilities = (dict(zip(self.conditions, one, strict=True)) for one in scores)
                yield Step(deleted.hide(writing), seen, moods, probabilities, alerts.get((writing.subject, seen), []))


def _warn(message: str) -> None:
    # With a registry of its own, since Python shows a warning only once for each line, and a cell is run many times.
    warnings.warn_explicit(message, SkippedWarning, "moodstream", 0, registry={})

"""Detection in one process: the worker's detector, with its states in memory."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from agents.detector import Detector, Outcome
from agents.state import State
from streams.corpus import Corpus
from streams.records import Writing

_CPU_BATCH, _GPU_BATCH = 4096, 16_384


class Session:
    """Remembers subjects between calls. Several detectors of one bundle share one encoder pass."""

    def __init__(self, *detectors: Detector) -> None:
        self.detectors = detectors
        self.states: list[dict[str, State]] = [{} for _ in detectors]
        self.repeats = 0
        self._ids: set[int] = set()

    def feed(self, writings: Iterable[Writing]) -> tuple[list[Writing], list[Outcome]]:
        """The writings that were not repeats, and each detector's outcome on them."""
        batch = self._new(writings)
        return batch, self._advance(batch, self.detectors[0].summarise(batch))

    def run(self, writings: Iterable[Writing]) -> Iterator[tuple[list[Writing], list[Outcome]]]:
        """`feed`, batch by batch. A live corpus's writings never wait for a batch to fill."""
        size = _GPU_BATCH if self.detectors[0].scorer.model.device.type == "cuda" else _CPU_BATCH
        if isinstance(writings, Corpus):
            return map(self.feed, writings.batches(size))
        source = iter(writings)
        return map(self.feed, iter(lambda: list(islice(source, size)), []))

    def _new(self, writings: Iterable[Writing]) -> list[Writing]:
        batch = []
        for writing in writings:
            if (key := hash((writing.subject, writing.id))) in self._ids:
                self.repeats += 1
            else:
                self._ids.add(key)
                batch.append(writing)
        return batch

    def _advance(self, batch: Sequence[Writing], summaries: Sequence[bytes]) -> list[Outcome]:
        outcomes: list[Outcome] = []
        for detector, states in zip(self.detectors, self.states, strict=True):
            outcomes.append(detector.advance(states, batch, summaries, like=outcomes[0] if outcomes else None))
            states.update(outcomes[-1].states)
        return outcomes


def detect(detector: Detector, writings: Iterable[Writing]) -> Iterator[tuple[list[Writing], Outcome]]:
    for batch, (outcome,) in Session(detector).run(writings):
        yield batch, outcome

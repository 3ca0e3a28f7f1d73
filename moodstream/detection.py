"""Detection in one process: the worker's detector, with its states in memory."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from agents.detector import Detector, Outcome
from agents.state import State
from streams.records import Writing

_FIRST_BATCH, _CPU_BATCH, _GPU_BATCH = 512, 4096, 32_768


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

    def run(self, writings: Iterable[Writing], live: bool = False) -> Iterator[tuple[list[Writing], list[Outcome]]]:
        """`feed`, batch by batch. A `live` source's writings are taken one at a time, as they come."""
        if live:
            yield from (self.feed([writing]) for writing in writings)
            return
        detector, source = self.detectors[0], iter(writings)
        largest = _GPU_BATCH if detector.scorer.model.device.type == "cuda" else _CPU_BATCH
        size = _FIRST_BATCH
        while chunk := list(islice(source, size)):
            yield self.feed(chunk)
            size = min(4 * size, largest)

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


def detect(
    detector: Detector, writings: Iterable[Writing], live: bool = False
) -> Iterator[tuple[list[Writing], Outcome]]:
    for batch, (outcome,) in Session(detector).run(writings, live):
        yield batch, outcome

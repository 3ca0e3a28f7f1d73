"""Detection in one process: the worker's detector, with its states in memory."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

from agents.detector import Detector, Outcome
from agents.state import State
from streams.corpus import Corpus
from streams.records import Writing

_CPU_BATCH, _GPU_BATCH = 2048, 16_384
_AHEAD = 3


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
        detector = self.detectors[0]
        size = _GPU_BATCH if detector.scorer.model.device.type == "cuda" else _CPU_BATCH
        if isinstance(writings, Corpus) and writings.live:
            yield from map(self.feed, writings.batches(size))
            return
        source = iter(writings)
        # One batch is tokenised while another is encoded and a third is decided on.
        with ThreadPoolExecutor(_AHEAD) as stages:
            batches = map(self._new, iter(lambda: list(islice(source, size)), []))
            begun = ((batch, stages.submit(detector.summarise, batch)) for batch in batches)
            ahead = deque(islice(begun, _AHEAD))
            while ahead:
                batch, summaries = ahead.popleft()
                outcomes = self._advance(batch, summaries.result())
                ahead.extend(islice(begun, 1))
                yield batch, outcomes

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

"""Detection in one process: the worker's detector, with its states in memory."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

from agents.detection.detector import Detector, Outcome
from agents.detection.state import State
from model_store.encoding import Encoding
from streams.corpus.corpus import Corpus
from streams.records import Writing

_CPU_BATCH, _GPU_BATCH = 2048, 16_384
_AHEAD = 3


Scored = tuple[list[Writing], list[Outcome]]


class Session:
    """Remembers subjects between calls. Several detectors of one bundle share one encoder pass."""

    def __init__(self, *detectors: Detector) -> None:
        self.detectors = detectors
        self.states: list[dict[str, State]] = [{} for _ in detectors]
        self._ids: set[int] = set()

    def feed(self, writings: Iterable[Writing]) -> Scored:
        """The writings that were not repeats, and each detector's outcome on them."""
        batch = self._new(writings, set())
        return batch, self._advance(batch, self.detectors[0].encode(batch))

    def run(self, writings: Iterable[Writing]) -> Iterator[Scored]:
        """`feed`, batch by batch. A live corpus's writings never wait for a batch to fill."""
        detector = self.detectors[0]
        size = _GPU_BATCH if detector.scorer.model.device.type == "cuda" else _CPU_BATCH
        if isinstance(writings, Corpus) and writings.live:
            for arrived in writings.batches(size):
                batch, outcomes = self.feed(arrived)
                if repeats := len(arrived) - len(batch):
                    writings.tally.skipped["repeated"] += repeats
                    writings.tally.writings -= repeats
                yield batch, outcomes
            return
        source, waiting = iter(writings), set[int]()
        # One batch is tokenised while another is encoded and a third is decided on.
        with ThreadPoolExecutor(_AHEAD) as stages:
            batches = (self._new(chunk, waiting) for chunk in iter(lambda: list(islice(source, size)), []))
            begun = ((batch, stages.submit(detector.encode, batch)) for batch in batches)
            ahead = deque(islice(begun, _AHEAD))
            while ahead:
                batch, encodings = ahead.popleft()
                yield batch, self._advance(batch, encodings.result())
                waiting.difference_update(map(_key, batch))
                ahead.extend(islice(begun, 1))

    def keep_only(self, subject: str) -> None:
        """For a source that has no repeats and never returns to an earlier subject."""
        self._ids.clear()
        self.states = [{subject: states[subject]} for states in self.states]

    def _new(self, writings: Iterable[Writing], waiting: set[int]) -> list[Writing]:
        """An id is `waiting` until its writing has counted, so that what a failure cut short can be fed again."""
        batch = []
        for writing in writings:
            if (key := _key(writing)) not in self._ids and key not in waiting:
                waiting.add(key)
                batch.append(writing)
        return batch

    def _advance(self, batch: Sequence[Writing], encodings: Sequence[Encoding]) -> list[Outcome]:
        outcomes: list[Outcome] = []
        for detector, states in zip(self.detectors, self.states, strict=True):
            outcomes.append(detector.advance(states, batch, encodings, like=outcomes[0] if outcomes else None))
        for states, outcome in zip(self.states, outcomes, strict=True):
            states.update(outcome.states)
        self._ids.update(map(_key, batch))
        return outcomes


def detect(detector: Detector, writings: Iterable[Writing]) -> Iterator[tuple[list[Writing], Outcome]]:
    """A corpus of files comes subject by subject, so memory does not grow with it."""
    session = Session(detector)
    for batch, (outcome,) in session.run(writings):
        if batch and isinstance(writings, Corpus) and not writings.live:
            session.keep_only(batch[-1].subject)
        yield batch, outcome


def _key(writing: Writing) -> int:
    return hash((writing.subject, writing.id))

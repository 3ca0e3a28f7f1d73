"""Detection in one process: the worker's detector, with its states in memory."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

from agents.detection.detector import Detector, Outcome
from agents.detection.state import State
from model_store.encoding import Encoding
from streams.corpus.corpus import Corpus
from streams.corpus.tally import Tally
from streams.records import Writing, fingerprint

_CPU_BATCH, _GPU_BATCH = 2048, 16_384
_BATCHES_AHEAD = 3

Scored = tuple[list[Writing], list[Outcome]]


class Session:
    """Remembers subjects between calls. Several detectors of one bundle share one encoder pass."""

    def __init__(self, *detectors: Detector) -> None:
        self.detectors = detectors
        self.states: list[dict[str, State]] = [{} for _ in detectors]
        self._counted: set[int] = set()

    def feed(self, writings: Iterable[Writing], tally: Tally | None = None) -> Scored:
        """The writings that were not repeats, and each detector's outcome on them."""
        batch, keys = self._without_repeats(writings, set())
        return batch, self._advance(batch, keys, self.detectors[0].encode(batch), tally)

    def run(self, writings: Iterable[Writing]) -> Iterator[Scored]:
        """`feed`, batch by batch. A corpus's tally is told what was repeated, cut, unreadable or held back."""
        size = _GPU_BATCH if self.detectors[0].scorer.model.device.type == "cuda" else _CPU_BATCH
        if isinstance(writings, Corpus) and writings.live:
            return self._run_live(writings, size)
        return self._run_ahead(writings, size)

    def keep_only(self, subject: str) -> None:
        """For a source that has no repeats and never returns to an earlier subject."""
        self._counted.clear()
        self.states = [{subject: states[subject]} for states in self.states]

    def _run_live(self, corpus: Corpus, size: int) -> Iterator[Scored]:
        """No writing waits for a batch to fill."""
        for arrived in corpus.batches(size):
            batch, outcomes = self.feed(arrived, corpus.tally)
            if repeats := sum(not writing.deleted for writing in arrived) - len(batch):
                corpus.tally.skipped["repeated"] += repeats
                corpus.tally.writings -= repeats
            yield batch, outcomes

    def _run_ahead(self, writings: Iterable[Writing], size: int) -> Iterator[Scored]:
        """One batch is tokenised while another is encoded and a third is decided on."""
        source, waiting = iter(writings), set[int]()
        tally = writings.tally if isinstance(writings, Corpus) else None
        with ThreadPoolExecutor(_BATCHES_AHEAD) as encoders:
            batches = (self._without_repeats(chunk, waiting) for chunk in iter(lambda: list(islice(source, size)), []))
            begun = ((batch, keys, encoders.submit(self.detectors[0].encode, batch)) for batch, keys in batches)
            ahead = deque(islice(begun, _BATCHES_AHEAD))
            while ahead:
                batch, keys, encodings = ahead.popleft()
                yield batch, self._advance(batch, keys, encodings.result(), tally)
                waiting.difference_update(keys)
                ahead.extend(islice(begun, 1))

    def _without_repeats(self, writings: Iterable[Writing], waiting: set[int]) -> tuple[list[Writing], list[int]]:
        """With their keys. A key is `waiting` until it has counted, so what a failure cut short can be fed again."""
        batch, keys = [], []
        for writing in writings:
            key = hash((writing.subject, fingerprint(writing)))
            if not writing.deleted and key not in self._counted and key not in waiting:
                waiting.add(key)
                batch.append(writing)
                keys.append(key)
        return batch, keys

    def _advance(
        self, batch: Sequence[Writing], keys: Iterable[int], encodings: Sequence[Encoding], tally: Tally | None
    ) -> list[Outcome]:
        outcomes: list[Outcome] = []
        for detector, states in zip(self.detectors, self.states, strict=True):
            outcomes.append(detector.advance(states, batch, encodings, moods_from=outcomes[0] if outcomes else None))
        for states, outcome in zip(self.states, outcomes, strict=True):
            states.update(outcome.states)
        self._counted.update(keys)
        if tally:
            tally.cut += sum([encoding.cut for encoding in encodings])
            tally.unreadable += sum([encoding.unreadable for encoding in encodings])
            tally.held += len(outcomes[0].held)
        return outcomes


def detect(detector: Detector, writings: Iterable[Writing]) -> Iterator[tuple[list[Writing], Outcome]]:
    """A corpus of files comes subject by subject, so memory does not grow with it."""
    session = Session(detector)
    for batch, (outcome,) in session.run(writings):
        if batch and isinstance(writings, Corpus) and not writings.live:
            session.keep_only(batch[-1].subject)
        yield batch, outcome

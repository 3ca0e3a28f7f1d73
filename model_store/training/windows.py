"""Drawing windows to learn from: as many of controls as of at-risk subjects, around writings likely to matter."""

from collections.abc import Callable
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer

from model_store.deciders import Floats
from model_store.tokens import TOKEN, Ints, Vocabulary
from model_store.training.settings import Settings
from model_store.training.subjects import Subjects

WINDOW = 5
HIGHEST = 2  # windows that a draw of a subject gives, under the `highest` loss


class Window(NamedTuple):
    """Writings `first` to `last` of a subject, drawn for a condition because of the one at `anchor`."""

    subject: int
    condition: int
    anchor: int
    first: int
    last: int


class Windows:
    """Draws batches of windows. Writings are numbered subject after subject, leaving out those with no tokens."""

    def __init__(self, subjects: Subjects, held: NDArray[np.bool_], vocabulary: Vocabulary, settings: Settings) -> None:
        self.labels, self.held, self.settings = subjects.labels, held, settings
        self.tokens: list[bytes] = []
        bounds, most = [0], settings.writing_tokens * TOKEN.itemsize
        # By subject and condition, the writings that carry the subject's label themselves.
        self._marked: dict[tuple[int, int], Ints] = {}
        for subject, texts in enumerate(subjects.texts):
            encoded = vocabulary.encode(texts)
            for condition, label in enumerate(subjects.labels[subject]):
                if marks := subjects.marks.get((subject, condition)):
                    rows = np.flatnonzero([marks.get(text) == label for text in compress(texts, encoded)])
                    self._marked |= {(subject, condition): bounds[-1] + rows} if len(rows) else {}
            # A tokenizer can drop a whole text, and a subject needs something to draw.
            self.tokens += [tokens[:most] for tokens in encoded if tokens] or [bytes(TOKEN.itemsize)]
            bounds.append(len(self.tokens))
        self.bounds, self.sizes = np.array(bounds), np.diff(bounds)

    def every(self, rng: np.random.Generator, held_out: bool) -> list[Window]:
        """The paper's way: within a class, every window is as likely as any other."""
        drawn = self._subjects(self.settings.batch, self.sizes, rng, held_out)
        return [self._window(one, c, self._any_writing(one, c, rng), 0) for one, c in drawn]

    def highest(self, score: Callable[[list[bytes]], Floats], rng: np.random.Generator, held_out: bool) -> list[Window]:
        """Windows around the writings that `score` finds strongest, since most of anyone's are ordinary."""
        drawn = self._subjects(self.settings.batch // HIGHEST, np.ones(len(self.sizes)), rng, held_out)
        candidates = [self._candidates(subject, condition, rng) for subject, condition in drawn]
        rows = np.unique(np.concatenate(candidates))
        scores = score([self.tokens[row] for row in rows])
        return [
            self._window(subject, condition, anchor, int(rng.integers(WINDOW)))
            for (subject, condition), some in zip(drawn, candidates, strict=True)
            for anchor in some[scores[rows.searchsorted(some), condition].argsort()[-HIGHEST:]]
        ]

    def _subjects(
        self, count: int, weights: NDArray[Any], rng: np.random.Generator, held_out: bool
    ) -> list[tuple[int, int]]:
        """Weighted sampling: subjects with a condition each, as many controls as at risk, for every condition."""
        classes = 2 * self.labels.shape[1]
        drawn = []
        for nth, times in enumerate(np.bincount((rng.integers(classes) + np.arange(max(count, 2))) % classes)):
            condition, label = divmod(nth, 2)
            chances = weights * ((self.labels[:, condition] == label) & (self.held == held_out))
            drawn += [(subject, condition) for subject in rng.choice(len(chances), times, p=chances / chances.sum())]
        return drawn

    def _eligible(self, subject: int, condition: int, rng: np.random.Generator) -> Ints:
        """The writings that a draw may be anchored on. A control's are all harmless, so half its draws take any."""
        marked = self._marked.get((subject, condition))
        if marked is not None and (self.labels[subject, condition] == 1 or rng.integers(2)):
            return marked
        return np.arange(self.bounds[subject], self.bounds[subject + 1])

    def _any_writing(self, subject: int, condition: int, rng: np.random.Generator) -> int:
        return int(rng.choice(self._eligible(subject, condition, rng)))

    def _candidates(self, subject: int, condition: int, rng: np.random.Generator) -> Ints:
        rows = self._eligible(subject, condition, rng)
        ranked = rows[np.argsort(-self._hints[rows, condition], kind="stable")]
        # Favour the writings with the highest hints, but give all a chance, since a hint can be wrong.
        chances = np.arange(1, len(ranked) + 1) ** -1.5
        return rng.choice(ranked, min(self.settings.candidates, len(ranked)), replace=False, p=chances / chances.sum())

    def _window(self, subject: int, condition: int, anchor: int, after: int) -> Window:
        start, stop = self.bounds[subject : subject + 2]
        last = min(anchor + after, stop - 1)
        return Window(subject, condition, anchor, max(last - WINDOW + 1, start), last)

    @cached_property
    def _hints(self) -> NDArray[np.float32]:
        """[writings, conditions]: a cheap score of each writing, high if it uses words typical of at-risk subjects.

        It picks the few candidates that DMEM scores at a draw, in place of a subject's whole history.
        """
        ids = np.frombuffer(bytearray().join(self.tokens), TOKEN)
        ends = np.cumsum([0, *map(len, self.tokens)]) // TOKEN.itemsize
        uses = sparse.csr_array((np.ones(len(ids), np.float32), ids, ends))
        uses.sum_duplicates()
        uses.data[:] = 1
        owned = sparse.csr_array((np.ones(len(self.tokens), np.float32), np.arange(len(self.tokens)), self.bounds))
        profiles = TfidfTransformer(sublinear_tf=True).fit_transform(owned[np.flatnonzero(~self.held)] @ uses)
        known = self.labels[~self.held]
        contrast = (known == 1) / np.sum(known == 1, 0) - (known == 0) / np.sum(known == 0, 0)
        telling = np.square((profiles.T @ contrast).clip(0), dtype=np.float32)
        hints: NDArray[np.float32] = uses @ telling / np.sqrt(np.diff(uses.indptr), dtype=np.float32)[:, None]
        return hints

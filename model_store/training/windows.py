"""Which windows to learn from: every class equally often, and within a subject the writings likeliest to matter."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer

from model_store.tokens import TOKEN, Ints, Vocabulary
from model_store.training.settings import Settings
from model_store.training.subjects import Subjects

WINDOW = 5
CANDIDATES = 4  # windows in a draw, under the `highest` loss


@dataclass(frozen=True)
class Draw:
    """Windows of one subject, drawn for one condition. Each holds its anchor, and runs from `first` to `last`."""

    subject: int
    condition: int
    anchors: Ints
    first: Ints
    last: Ints


class Windows:
    """Writings are numbered end to end, subject by subject, leaving out those with no tokens."""

    def __init__(self, subjects: Subjects, held: NDArray[np.bool_], vocabulary: Vocabulary, settings: Settings) -> None:
        self.labels, self.held, self.every = subjects.labels, held, settings.loss == "every"
        self.tokens: list[bytes] = []
        bounds, most = [0], settings.writing_tokens * TOKEN.itemsize
        for texts in subjects.texts:
            # A tokenizer can drop a whole text, and a subject needs something to draw.
            self.tokens += [tokens[:most] for tokens in vocabulary.encode(texts) if tokens] or [bytes(TOKEN.itemsize)]
            bounds.append(len(self.tokens))
        self.bounds, self.sizes = np.array(bounds), np.diff(bounds)
        self.hints = None if self.every else _hints(self.tokens, self.bounds, self.labels, held)

    def draw(self, windows: int, rng: np.random.Generator, held_out: bool = False) -> list[Draw]:
        """The paper's weighted sampling: as many draws of controls as of subjects at risk, for every condition."""
        count, conditions = max(2, windows if self.every else windows // CANDIDATES), self.labels.shape[1]
        cells = (rng.integers(2 * conditions) + np.arange(count)) % (2 * conditions)
        draws = []
        for cell, times in enumerate(np.bincount(cells)):
            condition, label = divmod(cell, 2)
            members = np.flatnonzero((self.labels[:, condition] == label) & (self.held == held_out))
            chances = self.sizes[members] / self.sizes[members].sum() if self.every else None
            draws += [self._of(subject, condition, rng) for subject in rng.choice(members, times, p=chances)]
        return draws

    def _of(self, subject: int, condition: int, rng: np.random.Generator) -> Draw:
        start, stop = self.bounds[subject : subject + 2]
        if self.hints is None:
            anchors = last = rng.integers(start, stop, 1)
        else:
            ranked = start + np.argsort(-self.hints[start:stop, condition], kind="stable")
            # Mostly the first few, yet any writing has its chance, so a misleading hint is not the last word.
            chances = np.arange(1, len(ranked) + 1) ** -1.5
            chosen = rng.choice(ranked, min(CANDIDATES, len(ranked)), replace=False, p=chances / chances.sum())
            anchors = np.resize(chosen, CANDIDATES)
            last = np.minimum(anchors + rng.integers(WINDOW, size=CANDIDATES), stop - 1)
        return Draw(subject, condition, anchors, np.maximum(last - WINDOW + 1, start), last)


def _hints(
    tokens: Sequence[bytes], bounds: Ints, labels: NDArray[np.int8], held: NDArray[np.bool_]
) -> NDArray[np.float32]:
    """[writings, conditions]: how far a writing's words are those that set the training subjects at risk apart.

    Finding a subject's highest windows with the encoder itself would cost a pass over its whole history at every draw.
    """
    ids = np.frombuffer(bytearray().join(tokens), TOKEN)
    ends = np.cumsum([0, *map(len, tokens)]) // TOKEN.itemsize
    uses = sparse.csr_array((np.ones(len(ids), np.float32), ids, ends))
    uses.sum_duplicates()
    uses.data[:] = 1
    owned = sparse.csr_array((np.ones(len(tokens), np.float32), np.arange(len(tokens)), bounds))
    profiles = TfidfTransformer(sublinear_tf=True).fit_transform((owned @ uses)[np.flatnonzero(~held)])
    known = labels[~held]
    contrast = (known == 1) / np.sum(known == 1, 0) - (known == 0) / np.sum(known == 0, 0)
    hints: NDArray[np.float32] = uses @ (profiles.T @ contrast).astype(np.float32)
    return hints / np.sqrt(np.diff(uses.indptr), dtype=np.float32)[:, None]

"""DMEM as it is served: writings to tokens, tokens to summaries, and windows of summaries to moods."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

import numpy as np
import torch

from model_store.deciders import Floats, Series
from model_store.devices import mixed_precision
from model_store.dmem import Dmem, Summary
from model_store.encoding import Encoding
from model_store.text import normalise
from model_store.text.words import is_cut
from model_store.tokens import TOKEN, Ints, Tokens, Vocabulary, both_ends, turns
from model_store.windows import window_rows

Result = TypeVar("Result")
_STORED = np.dtype("<f2")
# Memory grows with the tokens of one pass, so more than these take several.
_TOKENS_AT_ONCE = {"cpu": 2**17, "cuda": 2**22}


def _use_one_thread() -> None:
    torch.get_num_threads()  # PyTorch sets a new thread up on first use, which would undo the next line.
    torch.set_num_threads(1)


class Scorer:
    """A bundle's model, ready to serve. It holds no subject's state, and several threads may call it at once.

    `encode` turns each writing into a summary, once, and `moods` scores windows of summaries. A `concat` model joins a
    window's writings before it encodes them, so its summaries are just their tokens. The scorer takes over `model`,
    which cannot train afterwards.
    """

    def __init__(self, model: Dmem, vocabulary: Vocabulary, window: str = "pooled", window_size: int = 5) -> None:
        self.model, self.vocabulary = model.eval().requires_grad_(False), vocabulary
        self.concat, self.window_size = window == "concat", window_size
        model.encoder = model.encoder.for_serving()
        conditions, hidden = model.head.shape
        self.conditions = conditions
        self._summary_widths = [model.encoder.width, conditions * hidden, conditions * hidden, 1, conditions]
        # Giving each core its own batch is quicker than sharing every small matrix product among all cores.
        self._threads = torch.get_num_threads()
        self._encoder_threads = ThreadPoolExecutor(self._threads, "encoder", _use_one_thread)
        self._scoring_threads = ThreadPoolExecutor(8, "scorer", _use_one_thread)

    def encode(self, writings: Sequence[tuple[str, str]]) -> list[Encoding]:
        """One encoding for each title and text, as their authors sent them."""
        tokens = self.tokenise([normalise(title, text) for title, text in writings])
        summaries = self.summarise_tokens([one.ids for one in tokens])
        return [
            Encoding(summary, cut=in_tokens.cut or is_cut(title, text))
            for summary, in_tokens, (title, text) in zip(summaries, tokens, writings, strict=True)
        ]

    def tokenise(self, texts: Sequence[str]) -> list[Tokens]:
        """Each normalised text's tokens: at most `MAX_TOKENS`, from both its ends. No model runs."""
        return [both_ends(ids) for ids in self.vocabulary.encode(texts)]

    def summarise_tokens(self, tokens: Sequence[bytes]) -> list[bytes]:
        """The encoder pass: one summary for each text's token ids, and an empty one where it has none."""
        if self.concat or not any(tokens):
            return list(tokens)
        texts = [ids for ids in tokens if ids]
        passes = turns(map(len, texts), _TOKENS_AT_ONCE[self.model.device.type] * TOKEN.itemsize)
        rows = (row for turn in passes for row in self._single_threaded(self._packed_summaries, texts[turn]))
        return [ids and next(rows) for ids in tokens]

    def summarise(self, texts: Sequence[str]) -> list[bytes]:
        """One summary for each normalised text."""
        return self.summarise_tokens([one.ids for one in self.tokenise(texts)])

    def log_odds(self, tokens: Sequence[bytes]) -> Floats:
        """-> [texts, outputs], of each text read alone. None may be empty."""
        passes = turns(map(len, tokens), _TOKENS_AT_ONCE[self.model.device.type] * TOKEN.itemsize) if tokens else ()
        found = [self._single_threaded(self._log_odds, tokens[turn]) for turn in passes]
        return np.concatenate([np.zeros((0, self.model.head.shape[0])), *found])

    def moods(self, summaries: Sequence[bytes], first: Ints, last: Ints) -> tuple[Floats, Floats]:
        """The moods of the windows `summaries[first[i] : last[i] + 1]`, and the solo moods of their last writings.

        A solo mood is that of a writing read alone. Both results are [windows, conditions], and no summary may be
        empty. A `concat` model reads no writing alone, and gives the window's mood twice.
        """
        return self._single_threaded(self._concat_moods if self.concat else self._pooled_moods, summaries, first, last)

    def series(self, subjects: Sequence[Sequence[str]]) -> list[list[Series]]:
        """For each condition, each subject's series over its normalised texts: what deciders learn from."""
        summaries = iter(self.summarise([text for texts in subjects for text in texts]))
        return self.series_of([list(islice(summaries, len(texts))) for texts in subjects])

    def series_of(self, subjects: Sequence[Sequence[bytes]]) -> list[list[Series]]:
        """`series`, from each subject's summaries."""
        summaries = list(chain.from_iterable(subjects))
        has_words = np.array([bool(summary) for summary in summaries], bool)
        by_subject = np.split(has_words, np.cumsum(list(map(len, subjects)))[:-1])
        seen = [np.flatnonzero(writings) + 1 for writings in by_subject]
        sizes = np.array([len(one) for one in seen])
        moods = solo = np.zeros((0, self.conditions))
        if has_words.any():
            moods, solo = self.moods(list(filter(None, summaries)), *window_rows(sizes, self.window_size))
        bounds = np.cumsum(sizes)[:-1]
        return [
            list(map(Series, np.split(moods[:, c], bounds), np.split(solo[:, c], bounds), seen))
            for c in range(moods.shape[1])
        ]

    def _log_odds(self, tokens: Sequence[bytes]) -> Floats:
        found: Floats = self.model.head(self._run_encoder(tokens)).double().cpu().numpy()
        return found

    def _packed_summaries(self, tokens: Sequence[bytes]) -> list[bytes]:
        # Rounded here and not when saved, so that a mood is the same whether or not its window was in Redis.
        flat = torch.cat([part.flatten(1) for part in self._run_encoder(tokens)], 1).half().cpu().numpy()
        rows: list[bytes] = flat.astype(_STORED, copy=False).view(f"V{flat[0].nbytes}").ravel().tolist()
        return rows

    def _concat_moods(self, tokens: Sequence[bytes], first: Ints, last: Ints) -> tuple[Floats, Floats]:
        moods = self._moods_of(
            self._run_encoder([b"".join(tokens[a : b + 1]) for a, b in zip(first, last, strict=True)])
        )
        return moods, moods

    def _pooled_moods(self, summaries: Sequence[bytes], first: Ints, last: Ints) -> tuple[Floats, Floats]:
        stored = np.frombuffer(bytearray().join(summaries), _STORED).reshape(len(summaries), -1)
        peak, mean, attended, *weights = torch.split(
            torch.from_numpy(stored).to(self.model.device).float(), self._summary_widths, 1
        )
        shape = (-1, *self.model.head.shape)
        summary = Summary(peak, mean.reshape(shape), attended.reshape(shape), *weights)
        return self._moods_of(summary.windows(first, last)), self._moods_of(
            summary.take(torch.tensor(last).to(peak.device))
        )

    def _moods_of(self, summary: Summary) -> Floats:
        moods: Floats = self.model.head(summary).double().sigmoid().cpu().numpy()
        return moods

    def _run_encoder(self, tokens: Sequence[bytes]) -> Summary:
        if self.model.device.type == "cuda":
            with mixed_precision(self.model.device, torch.half):
                return self.model.summarise(tokens, self.model.encoder.gpu_batch)
        # With few tokens, as on a live stream, smaller batches need less padding and still keep every core busy.
        most, total = self.model.encoder.cpu_batch, sum(map(len, tokens)) // TOKEN.itemsize
        budget = min(most, max(most // 4, total // 16))
        return self.model.summarise(tokens, budget, self._encoder_threads.map, self._threads)

    def _single_threaded(self, work: Callable[..., Result], *arguments: object) -> Result:
        """Runs `work` with PyTorch on one thread. Outside the encoder, operations are too small to gain from more."""
        result = self._scoring_threads.submit(work, *arguments).result()
        # Setting a pool's thread to one also changed the default for threads that start later, so restore that.
        torch.set_num_threads(self._threads)
        return result

"""DMEM as it is served: texts to stored summaries, and windows of summaries to moods."""

import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import numpy as np
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from model_store.bundle import Bundle
from model_store.deciders import Floats, Series
from model_store.dmem import Dmem, Summary
from model_store.encoding import Encoding
from model_store.errors import ModelError
from model_store.text import normalise
from model_store.tokens import TOKEN, Ints, Vocabulary
from model_store.weights import load_model

Result = TypeVar("Result")
_STORED = np.dtype("<f2")


def choose_device(name: str | None) -> torch.device:
    if name is None:
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    if not (parsed := re.fullmatch(r"cpu|cuda(?::(\d+))?", name.lower())):
        raise ModelError(f"unknown device {name!r}: use cpu, cuda or cuda:N")
    if parsed[0] != "cpu" and int(parsed[1] or 0) >= torch.cuda.device_count():
        raise ModelError(f"there is no device {name!r}: PyTorch sees {torch.cuda.device_count()} GPUs")
    return torch.device(parsed[0])


@contextmanager
def mixed_precision(device: torch.device, dtype: torch.dtype) -> Iterator[None]:
    """`dtype` on a GPU, and nothing on a CPU."""
    if device.type != "cuda":
        yield
        return
    # cuDNN's attention plans anew for every shape of batch, which costs far more than running it.
    with torch.autocast("cuda", dtype), sdpa_kernel([SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]):
        yield


def _use_one_thread() -> None:
    torch.get_num_threads()  # PyTorch sets a new thread up on first use, which would undo the next line.
    torch.set_num_threads(1)


class Scorer:
    """Takes over `model`, which cannot train afterwards. A `concat` window's summaries are its writings' tokens."""

    def __init__(self, model: Dmem, vocabulary: Vocabulary, window: str = "pooled", window_size: int = 5) -> None:
        self.model, self.vocabulary = model.eval().requires_grad_(False), vocabulary
        self.concat, self.window_size = window == "concat", window_size
        model.encoder = model.encoder.for_serving()
        conditions, hidden = model.head.shape
        self._columns = [model.encoder.width, conditions * hidden, conditions * hidden, 1, conditions]
        # A whole batch to each core beats all cores on each small product, above all when a core is shared.
        self._threads = torch.get_num_threads()
        self._cores = ThreadPoolExecutor(self._threads, "encoder", _use_one_thread)
        self._callers = ThreadPoolExecutor(8, "scorer", _use_one_thread)

    @classmethod
    def load(cls, bundle: Bundle, device: str | None = None) -> "Scorer":
        model, vocabulary = load_model(bundle)
        return cls(model.to(choose_device(device)), vocabulary, bundle.manifest.window, bundle.manifest.window_size)

    def encode(self, writings: Sequence[tuple[str, str]]) -> list[Encoding]:
        """One encoding for each title and text, as their authors sent them. Several threads may call it at once."""
        return [Encoding(summary) for summary in self.summarise([normalise(*writing) for writing in writings])]

    def summarise(self, texts: Sequence[str]) -> list[bytes]:
        """One summary for each normalised text, and an empty one where it has no tokens."""
        tokens = self.vocabulary.encode(texts)
        if self.concat or not any(tokens):
            return tokens
        rows = iter(self._on_one_core(self._stored, [text for text in tokens if text]))
        return [text and next(rows) for text in tokens]

    def moods(self, summaries: Sequence[bytes], first: Ints, last: Ints) -> tuple[Floats, Floats]:
        """The moods of the windows `summaries[first[i] : last[i] + 1]`, and of each one's last writing read alone.

        Both are [windows, conditions]. A `concat` model reads no writing alone, and gives the window's mood twice.
        """
        return self._on_one_core(self._concat_moods if self.concat else self._pooled_moods, summaries, first, last)

    def series(self, subjects: Sequence[Sequence[str]]) -> list[list[Series]]:
        """For each condition, each subject's series over its normalised texts: what deciders learn from."""
        sizes = np.array([len(texts) for texts in subjects])
        summaries = self.summarise([text for texts in subjects for text in texts])
        kept = np.flatnonzero([bool(summary) for summary in summaries])
        starts = np.cumsum(sizes) - sizes
        bounds = np.searchsorted(kept, [*starts, sizes.sum()])
        last = np.arange(len(kept))
        first = np.maximum(last - self.window_size + 1, np.repeat(bounds[:-1], np.diff(bounds)))
        none = np.zeros((0, self.model.head.shape[0]))
        moods, own = self.moods([summaries[i] for i in kept], first, last) if len(kept) else (none, none)
        spans = list(zip(bounds, bounds[1:], starts, strict=False))
        return [
            [Series(moods[a:b, c], own[a:b, c], kept[a:b] - start + 1) for a, b, start in spans]
            for c in range(none.shape[1])
        ]

    def _stored(self, tokens: Sequence[bytes]) -> list[bytes]:
        # Rounded here and not when saved, so that a mood is the same whether or not its window was in Redis.
        flat = torch.cat([part.flatten(1) for part in self._encode(tokens)], 1).half().cpu().numpy()
        rows: list[bytes] = flat.astype(_STORED, copy=False).view(f"V{flat[0].nbytes}").ravel().tolist()
        return rows

    def _concat_moods(self, tokens: Sequence[bytes], first: Ints, last: Ints) -> tuple[Floats, Floats]:
        moods = self._judge(self._encode([b"".join(tokens[a : b + 1]) for a, b in zip(first, last, strict=True)]))
        return moods, moods

    def _pooled_moods(self, summaries: Sequence[bytes], first: Ints, last: Ints) -> tuple[Floats, Floats]:
        stored = np.frombuffer(bytearray().join(summaries), _STORED).reshape(len(summaries), -1)
        peak, mean, attended, *weights = torch.split(
            torch.from_numpy(stored).to(self.model.device).float(), self._columns, 1
        )
        shape = (-1, *self.model.head.shape)
        summary = Summary(peak, mean.reshape(shape), attended.reshape(shape), *weights)
        return self._judge(summary.windows(first, last)), self._judge(summary.take(torch.tensor(last).to(peak.device)))

    def _judge(self, summary: Summary) -> Floats:
        moods: Floats = self.model.head(summary).double().sigmoid().cpu().numpy()
        return moods

    def _encode(self, tokens: Sequence[bytes]) -> Summary:
        if self.model.device.type == "cuda":
            with mixed_precision(self.model.device, torch.half):
                return self.model.summarise(tokens, self.model.encoder.gpu_batch)
        # A live stream's small batches are cut finer, so that they pad less and still reach every core.
        most, total = self.model.encoder.cpu_batch, sum(map(len, tokens)) // TOKEN.itemsize
        return self.model.summarise(tokens, min(most, max(most // 4, total // 16)), self._cores.map)

    def _on_one_core(self, work: Callable[..., Result], *arguments: object) -> Result:
        """Steps between encoder passes are so small that a team of threads spends longer spinning than working."""
        result = self._callers.submit(work, *arguments).result()
        torch.set_num_threads(self._threads)  # The pools' setting is also the default of threads yet to start.
        return result

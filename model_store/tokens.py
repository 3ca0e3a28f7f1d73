"""Text to tokens, and tokens to padded batches of pieces."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray
from tokenizers import Tokenizer, pre_tokenizers

Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
TOKEN = np.dtype("<i4")
MAX_TOKENS = 20_480  # read of one writing. The 40,000 characters of Reddit's longest post make about half as many.

_WORD_BY_WORD = (pre_tokenizers.BertPreTokenizer, pre_tokenizers.Whitespace, pre_tokenizers.WhitespaceSplit)
_CACHED_CHARACTERS = 2_000_000
_MANY_CORES = 8
_HALF_BYTES = MAX_TOKENS // 2 * TOKEN.itemsize
_CHARACTERS_AT_ONCE = 200_000  # While it works, the tokenizer takes some hundred bytes for each token.


class Tokens(Struct, frozen=True, gc=False):
    ids: bytes  # packed as `TOKEN`
    cut: bool  # whether the middle of the text was left out


def both_ends(ids: bytes) -> Tokens:
    """At most `MAX_TOKENS` of a text's tokens: half from its start, and half from its end."""
    return Tokens(ids[:_HALF_BYTES] + ids[-_HALF_BYTES:], True) if len(ids) > 2 * _HALF_BYTES else Tokens(ids, False)


class Vocabulary:
    """Turns normalised texts into token ids, packed as `TOKEN` bytes."""

    def __init__(self, definition: str) -> None:
        """`definition` is the content of a tokenizer.json."""
        self.definition = definition
        self._tokenizer = Tokenizer.from_str(definition)
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        # An author who types "[SEP]" or "</s>" has written words, not a control token.
        self._tokenizer.encode_special_tokens = True
        # If the tokenizer treats each word apart, a cache of words is quicker than it, unless it has many cores.
        self.by_word = isinstance(self._tokenizer.pre_tokenizer, _WORD_BY_WORD) and (os.cpu_count() or 1) < _MANY_CORES
        self._words: dict[str, bytes] = {}
        self._cached = 0

    def encode(self, texts: Sequence[str]) -> list[bytes]:
        """All the tokens of each text, with no special ones added. Several threads may call it at once."""
        encode = self._look_up_words if self.by_word else self._tokenize
        return [ids for turn in turns(map(len, texts), _CHARACTERS_AT_ONCE) for ids in encode(texts[turn])]

    def _look_up_words(self, texts: Sequence[str]) -> list[bytes]:
        if self._cached > _CACHED_CHARACTERS:
            self._words, self._cached = {}, 0
        known, found, unknown = self._words, list[bytes](), dict[int, list[str]]()
        for text in texts:
            try:
                found.append(b"".join(map(known.__getitem__, text.split())))
            except KeyError:
                unknown[len(found)] = text.split()
                found.append(b"")
        new = list(set(chain.from_iterable(unknown.values())).difference(known))
        known.update(zip(new, self._tokenize(new), strict=True))
        self._cached += sum(map(len, new))
        for at, words in unknown.items():
            found[at] = b"".join(map(known.__getitem__, words))
        return found

    def spans(self, text: str) -> list[tuple[int, int]]:
        """Where each of a text's tokens starts and ends."""
        return list(self._tokenizer.encode(text, add_special_tokens=False).offsets)

    def _tokenize(self, texts: Sequence[str]) -> list[bytes]:
        encodings = self._tokenizer.encode_batch_fast(texts, add_special_tokens=False) if texts else []
        return [np.array(encoding.ids, TOKEN).tobytes() for encoding in encodings]


@dataclass(frozen=True)
class Pieces:
    """Texts cut into pieces that an encoder can read, shortest first. An empty text has none."""

    tokens: NDArray[np.int32]  # every text's tokens, end to end
    starts: Ints
    lengths: Ints
    owners: Ints  # the text that each piece came from

    def batches(self, budget: int) -> Iterator[slice]:
        """Runs of pieces that hold at most `budget` tokens with their padding, or a single piece."""
        stop = len(self.lengths)
        while stop:
            start = max(0, stop - max(1, budget // int(self.lengths[stop - 1])))
            # Leave out pieces under half as long as the batch's longest: their rows would be mostly padding.
            start = max(start, int(np.searchsorted(self.lengths, (self.lengths[stop - 1] - 8) // 2)))
            yield slice(start, stop)
            stop = start

    def shares(self, count: int) -> list[slice]:
        """At most `count` runs with about as many tokens each, padding aside. Like `batches`, the last come first."""
        middles = np.cumsum(self.lengths) - self.lengths / 2
        ends = np.searchsorted(middles, np.linspace(0, self.lengths.sum(), count + 1))
        return [slice(*run) for run in pairwise(np.unique(ends).tolist())][::-1]


def turns(sizes: Iterable[int], limit: int) -> list[slice]:
    """Split items of these sizes, in order, into slices of about `limit` in all: more by one item at most."""
    numbers = np.cumsum([*sizes]) // limit
    return [slice(*ends) for ends in pairwise([0, *(np.flatnonzero(np.diff(numbers)) + 1).tolist(), len(numbers)])]


def runs(starts: Ints, sizes: Ints) -> Ints:
    """`starts[i]`, `starts[i] + 1` and so on for `sizes[i]` numbers, for each i in turn."""
    return np.arange(sizes.sum()) + np.repeat(starts - np.cumsum(sizes) + sizes, sizes)


def cut(texts: Sequence[bytes], longest: int) -> Pieces:
    """Cut each text into as few pieces of near-equal length as `longest` allows. Nothing is truncated."""
    sizes = np.fromiter(map(len, texts), np.int64, len(texts)) // TOKEN.itemsize
    counts = -(-sizes // longest)
    owners = np.repeat(np.arange(len(texts)), counts)
    nth = runs(np.zeros_like(counts), counts)
    begin, end = (sizes[owners] * n // counts[owners] for n in (nth, nth + 1))
    order = np.argsort(end - begin, kind="stable")
    starts = (np.cumsum(sizes) - sizes)[owners] + begin
    return Pieces(np.frombuffer(bytearray().join(texts), TOKEN), starts[order], (end - begin)[order], owners[order])

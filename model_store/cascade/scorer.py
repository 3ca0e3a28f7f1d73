"""A cascade as it is served. Screen and readers both run before any subject's state is involved."""

import re
import threading
from collections.abc import Iterator, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
import safetensors.torch
from numpy.typing import NDArray

from model_store.bundle import READERS, Bundle, Cascade
from model_store.cascade import readers
from model_store.cascade.languages import is_unreadable
from model_store.cascade.pooling import pooled, strongest
from model_store.cascade.wording import ENGLISH, MULTILINGUAL, for_reader, split, wording
from model_store.deciders import Floats
from model_store.dmem import Dmem
from model_store.encoding import Encoding, Span
from model_store.scorer import Scorer
from model_store.text import own_words
from model_store.tokens import TOKEN, Ints, Vocabulary, runs

_STORED = np.dtype("<f2")
_USUAL_TOKENS = 64
_SURELY_FOREIGN = 2.0  # Between log-odds of 0 and this, the screen is unsure of the language, and both readers read.
_CLEARED = -4.0  # No passage that the screen cleared gets higher log-odds, so only a reader can raise an alert.
_LESS_ACUTE = 1.5  # The acuity of a passage that was cleared is its highest condition's log-odds, less this.
# All log-odds: the screen's, from which a sentence is read alone; and the reader's, for a condition and for acuity,
# from which it then counts in full.
_ALARMING_SENTENCE, _PLAIN, _PLAINLY_URGENT = 0.0, 3.0, 0.0
_MOST_SENTENCES = 2
_VERY_LONG = 80  # passages, or about 20,000 characters: the readers take half as many of such a writing
_SENTENCE_END = re.compile(r"(?<=[.!?]) ")


class Screened(NamedTuple):
    """The passages of some writings, one writing's after another, and what the screen made of them."""

    texts: list[str]  # in the models' wording
    spans: list[Span]
    tokens: list[bytes]  # the screen's, which are also the English reader's
    log_odds: Floats  # [passages, conditions]
    foreign: Floats  # [passages]: the log-odds that it is not in English
    sizes: Ints  # [writings]: how many passages each has, which may be none
    cut: NDArray[np.bool_]  # [writings]
    unreadable: NDArray[np.bool_]  # [writings]


class CascadeScorer(Scorer):
    """Its `model` is the screen. A writing's summary is just its log-odds, and a window's mood is its highest."""

    def __init__(self, screen: Dmem, vocabulary: Vocabulary, bundle: Bundle, cascade: Cascade) -> None:
        """Fetches the readers if need be, or raises `ModelError`. Each is built when a passage first needs it."""
        super().__init__(screen, vocabulary, window_size=bundle.manifest.window_size)
        self.cascade, self.conditions = cascade, len(bundle.manifest.conditions)
        for reader in cascade.readers.values():
            readers.fetch(reader)
        self._weights = safetensors.torch.load(bundle.read(READERS))
        self._readers: dict[str, Scorer] = {}
        self._building = threading.Lock()

    def encode(self, writings: Sequence[tuple[str, str]]) -> list[Encoding]:
        screened = self.screen(writings)
        passed, skipped = self.passed_on(screened)
        log_odds, rows = pooled(self.read(screened, passed), screened.sizes[screened.sizes > 0], self.cascade)
        owners = np.repeat(np.arange(len(log_odds)), screened.sizes[screened.sizes > 0])
        for row, alone in self.urgent_sentences(screened, passed[ENGLISH] | passed[MULTILINGUAL]):
            raised = (alone >= _PLAIN) & (alone > log_odds[owners[row]])
            raised[-1] = alone[-1] > log_odds[owners[row], -1]
            log_odds[owners[row], raised], rows[owners[row], raised] = alone[raised], row
        stored = log_odds[:, :-1].astype(_STORED)
        summaries = stored.view(f"V{self.conditions * _STORED.itemsize}").ravel().tolist()
        found = zip(summaries, _sigmoid(log_odds[:, -1]).tolist(), rows[:, :-1].tolist(), strict=True)
        flags = (screened.sizes, screened.cut | skipped, screened.unreadable)
        encodings, span = [], screened.spans.__getitem__
        for size, cut, unreadable in zip(*(flag.tolist() for flag in flags), strict=True):
            summary, acuity, strongest_rows = next(found) if size else (b"", 0.0, ())
            spans = tuple(map(span, strongest_rows))
            encodings.append(Encoding(summary, acuity, acuity >= self.cascade.urgent, spans, cut, unreadable))
        return encodings

    def summarise(self, texts: Sequence[str]) -> list[bytes]:
        return [encoding.summary for encoding in self.encode([("", text) for text in texts])]

    def moods(self, summaries: Sequence[bytes], first: Ints, last: Ints) -> tuple[Floats, Floats]:
        solo = _sigmoid(np.frombuffer(b"".join(summaries), _STORED).reshape(len(summaries), -1).astype(np.float64))
        sizes = last - first + 1
        return np.maximum.reduceat(solo[runs(first, sizes)], np.cumsum(sizes) - sizes), solo[last]

    def screen(self, writings: Sequence[tuple[str, str]]) -> Screened:
        words = [own_words(title, text) for title, text in writings]
        by_writing = [split(one) for one in words]
        texts = [wording(passage.text) for passages in by_writing for passage in passages]
        tokens = self.vocabulary.encode([for_reader(ENGLISH, text) for text in texts])
        kept = list(map(bool, tokens))  # A passage of faces alone has no tokens.
        owners = np.repeat(np.arange(len(words)), list(map(len, by_writing)))[kept]
        tokens = list(compress(tokens, kept))
        outputs = self.log_odds(tokens)
        return Screened(
            list(compress(texts, kept)),
            list(compress((passage.span for passages in by_writing for passage in passages), kept)),
            tokens,
            outputs[:, :-1],
            outputs[:, -1],
            np.bincount(owners, minlength=len(words)),
            np.array([one.cut for one in words], bool),
            np.array([is_unreadable(one.text, self.cascade.languages) for one in words], bool),
        )

    def passed_on(self, screened: Screened) -> tuple[dict[str, NDArray[np.bool_]], NDArray[np.bool_]]:
        """Which passages each reader is to read, and which writings have more such passages than the limit.

        The screen is not trusted to clear any language but English. One that no reader was trained on still goes to
        the multilingual reader, whose pretraining may have covered it.
        """
        lengths = np.array(list(map(len, screened.tokens))) / TOKEN.itemsize
        alarm = screened.log_odds.max(1) - self.cascade.pass_slope * np.log2(lengths / _USUAL_TOKENS)
        wanted = {
            ENGLISH: (alarm >= self.cascade.pass_level) & (screened.foreign < _SURELY_FOREIGN),
            MULTILINGUAL: (screened.foreign > 0) | np.repeat(screened.unreadable, screened.sizes),
        }
        # After a very long writing's penalty, its weaker passages can change little. Floods are made of such writings.
        divisor = np.repeat(np.where(screened.sizes > _VERY_LONG, 2, 1), screened.sizes)
        chosen = {
            name: strongest(passages, screened.log_odds, screened.sizes, self.cascade.most_passages[name] // divisor)
            for name, passages in wanted.items()
        }
        unread = (wanted[ENGLISH] | wanted[MULTILINGUAL]) & ~(chosen[ENGLISH] | chosen[MULTILINGUAL])
        owners = np.repeat(np.arange(len(screened.sizes)), screened.sizes)
        return chosen, np.bincount(owners[unread], minlength=len(screened.sizes)) > 0

    def read(self, screened: Screened, passed: dict[str, NDArray[np.bool_]]) -> Floats:
        """-> [passages, conditions + 1]: the log-odds of each condition and of acuity, by whichever is to judge."""
        read = np.full((len(screened.texts), self.conditions + 1), -np.inf)
        for name, chosen in passed.items():
            if chosen.any():
                reader = self.reader(name)
                if name == ENGLISH:
                    tokens = list(compress(screened.tokens, chosen))
                else:
                    tokens = reader.vocabulary.encode(list(compress(screened.texts, chosen)))
                has_tokens = list(map(bool, tokens))
                rows = np.flatnonzero(chosen)[has_tokens]
                read[rows] = np.maximum(read[rows], reader.log_odds(list(compress(tokens, has_tokens))))
        read[:, :-1] = (1 - self.cascade.screen_share) * read[:, :-1] + self.cascade.screen_share * screened.log_odds
        cleared = np.column_stack([screened.log_odds, screened.log_odds.max(1) - _LESS_ACUTE])
        return np.where(np.isneginf(read), np.minimum(cleared, _CLEARED), read)

    def urgent_sentences(self, screened: Screened, read: NDArray[np.bool_]) -> Iterator[tuple[int, Floats]]:
        """The sentences that, read alone, plainly tell of something urgent: each one's passage, and its log-odds.

        Ordinary words around such a sentence, or a long writing's penalty, would otherwise bury it.
        """
        in_short_writing = np.repeat(screened.sizes == 1, screened.sizes)
        found = [
            (row, sentence)
            for row in np.flatnonzero(read).tolist()
            if len(parts := _SENTENCE_END.split(screened.texts[row])) > 1 or not in_short_writing[row]
            for sentence in parts
        ]
        sentences = self.screen([("", sentence) for _, sentence in found])
        rows = np.repeat(np.array([row for row, _ in found], np.int64), sentences.sizes)
        # Of each writing's sentences, only the few that alarm the screen most are read.
        owners = np.repeat(np.arange(len(screened.sizes)), screened.sizes)[rows]
        alarming = sentences.log_odds.max(1, initial=-np.inf) >= _ALARMING_SENTENCE
        if not alarming.any():
            return
        chosen = strongest(alarming, sentences.log_odds, np.bincount(owners), _MOST_SENTENCES)
        log_odds = self.read(
            sentences, {name: wanted & chosen for name, wanted in self.passed_on(sentences)[0].items()}
        )
        plain = (log_odds[:, :-1].max(1) >= _PLAIN) & (log_odds[:, -1] >= _PLAINLY_URGENT)
        yield from zip(rows[plain].tolist(), log_odds[plain], strict=True)

    def reader(self, name: str) -> Scorer:
        with self._building:
            if name not in self._readers:
                reader, prefix = self.cascade.readers[name], f"{name}."
                weights = {
                    key.removeprefix(prefix): one for key, one in self._weights.items() if key.startswith(prefix)
                }
                model = readers.trained(reader, self.conditions, weights).to(self.model.device)
                vocabulary = self.vocabulary if name == ENGLISH else readers.reader_vocabulary(reader)
                self._readers[name] = Scorer(model, vocabulary)
            return self._readers[name]


def _sigmoid(log_odds: Floats) -> Floats:
    probabilities: Floats = np.exp(-np.logaddexp(0, -log_odds))
    return probabilities

"""A cascade as it is served. Screen, skimmer and readers all run before any subject's state is involved."""

from collections.abc import Sequence
from itertools import compress

import numpy as np
from msgspec import structs

from model_store.bundle import Bundle, Cascade
from model_store.cascade.judging import judge, ramp
from model_store.cascade.languages import is_unreadable
from model_store.cascade.pooling import pooled, strongest
from model_store.cascade.readers import Readers
from model_store.cascade.screening import Screened, passed_on
from model_store.cascade.wording import ENGLISH, MULTILINGUAL, SENTENCE_END, for_reader, split, wording
from model_store.deciders import Floats
from model_store.dmem import Dmem
from model_store.encoding import Encoding, Span
from model_store.scorer import Scorer
from model_store.text import own_words
from model_store.tokens import Flags, Ints, Vocabulary, runs

_STORED = np.dtype("<f2")
_MOST_SENTENCES = 2  # of one writing, that are read alone
_NEARLY_PLAIN = 2.0  # A sentence read alone needs the reader only if it is skimmed at less than this below plain.


class CascadeScorer(Scorer):
    """Its `model` is the screen. A writing's summary is just its log-odds, and a window's mood is its highest."""

    def __init__(self, screen: Dmem, vocabulary: Vocabulary, bundle: Bundle, cascade: Cascade) -> None:
        """Fetches the readers if need be, or raises `ModelError`."""
        super().__init__(screen, vocabulary, window_size=bundle.manifest.window_size)
        self.cascade, self.conditions = cascade, len(bundle.manifest.conditions)
        self.readers = Readers(bundle, cascade, screen.device)
        nearly_plain = (cascade.plain_level - _NEARLY_PLAIN,) * (self.conditions + 1)
        self._for_sentences = structs.replace(cascade, read_levels=nearly_plain)

    def encode(self, writings: Sequence[tuple[str, str]]) -> list[Encoding]:
        screened = self.screen(writings)
        passed, skipped = passed_on(screened, self.cascade)
        log_odds, rows = self._pool(screened, passed)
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
        return self._screen(
            [wording(passage.text) for passages in by_writing for passage in passages],
            [passage.span for passages in by_writing for passage in passages],
            np.repeat(np.arange(len(words)), list(map(len, by_writing))),
            np.array([one.cut for one in words], bool),
            np.array([is_unreadable(one.text, self.cascade.languages) for one in words], bool),
        )

    def _screen(self, texts: list[str], spans: list[Span], owners: Ints, cut: Flags, unreadable: Flags) -> Screened:
        tokens = self.vocabulary.encode([for_reader(ENGLISH, text) for text in texts])
        kept = list(map(bool, tokens))  # A passage of faces alone has no tokens.
        texts, spans, tokens = list(compress(texts, kept)), list(compress(spans, kept)), list(compress(tokens, kept))
        outputs, sizes = self.log_odds(tokens), np.bincount(owners[kept], minlength=len(cut))
        return Screened(texts, spans, tokens, outputs[:, :-1], outputs[:, -1], sizes, cut, unreadable)

    def _pool(self, screened: Screened, passed: dict[str, Flags]) -> tuple[Floats, Ints]:
        """`pooled` for the writings that have passages, raised by any sentence that plainly discloses when read alone.

        Ordinary words around such a sentence, or a long writing's penalty, would otherwise bury it.
        """
        has_passages, judged = screened.sizes > 0, judge(screened, passed, self.readers, self.cascade)
        log_odds, rows = pooled(judged.log_odds, screened.sizes[has_passages], self.cascade)
        places = np.cumsum(has_passages)[screened.owners] - 1
        # A reader that finds a passage harmless has seen that its sentences are not meant as they sound alone.
        trust = 1 - (judged.read * ramp(-judged.log_odds))[:, :-1]
        for row, alone in zip(*self._read_sentences(screened, passed[ENGLISH] | passed[MULTILINGUAL]), strict=True):
            plain = trust[row] * ramp(alone[:-1] - self.cascade.plain_level)
            weights = np.append(plain, plain.max() * ramp(alone[-1:]))
            rise = weights * np.maximum(alone - log_odds[places[row]], 0)
            log_odds[places[row]] += rise
            rows[places[row], rise > 0] = row
        return log_odds, rows

    def _read_sentences(self, screened: Screened, passed: Flags) -> tuple[Ints, Floats]:
        """The few sentences of each writing that alarm the screen most: each one's passage, and its log-odds alone."""
        found = [
            (row, sentence)
            for row in np.flatnonzero(passed).tolist()
            if len(parts := SENTENCE_END.split(screened.texts[row])) > 1 or screened.sizes[screened.owners[row]] > 1
            for sentence in parts
        ]
        rows = np.array([row for row, _ in found], np.int64)
        owners = screened.owners[rows]
        # Each sentence is screened as a writing of its own.
        texts, spans = [sentence for _, sentence in found], [screened.spans[row] for row, _ in found]
        alone = self._screen(texts, spans, np.arange(len(rows)), screened.cut[owners], screened.unreadable[owners])
        alarming = alone.log_odds.max(1) >= self.cascade.sentence_level
        chosen = strongest(alarming, alone.log_odds, np.bincount(owners[alone.owners]), _MOST_SENTENCES)
        to_read = {name: wanted & chosen for name, wanted in passed_on(alone, self.cascade)[0].items()}
        return rows[alone.owners[chosen]], judge(alone, to_read, self.readers, self._for_sentences).log_odds[chosen]


def _sigmoid(log_odds: Floats) -> Floats:
    probabilities: Floats = np.exp(-np.logaddexp(0, -log_odds))
    return probabilities

"""The writings behind an alert, shaded by what weighed most."""

import re
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np

from model_store.cascade.wording import split
from model_store.text import normalise, own_words
from streams.records import Evidence, Writing

if TYPE_CHECKING:
    from model_store.scorer import Scorer

SHADES = 4


@dataclass(frozen=True)
class Passage:
    seen: int
    time: datetime | None
    mood: float
    parts: list[tuple[str, int]]  # the text as the model read it, each part with a shade from 0 to `SHADES`


def passage(scorer: "Scorer", c: int, evidence: Evidence, seen: int, writing: Writing) -> Passage:
    """The evidence's span is shaded where it has one, and otherwise each word by the model's attention."""
    parts = _by_span(evidence, writing) if evidence.span else _by_attention(scorer, c, writing)
    return Passage(seen, writing.time, evidence.mood, parts)


def _by_span(evidence: Evidence, writing: Writing) -> list[tuple[str, int]]:
    return [
        (f"{one.text} ", SHADES * ((one.span.start, one.span.end) == evidence.span and one.span.part == evidence.part))
        for one in split(own_words(writing.title, writing.text))
    ]


def _by_attention(scorer: "Scorer", c: int, writing: Writing) -> list[tuple[str, int]]:
    """A word gets its tokens' highest attention. Shades run from the writing's median word to its strongest."""
    text = normalise(writing.title, writing.text)
    (tokens,) = scorer.vocabulary.encode([text])
    scores = np.concatenate([piece[:, c].cpu().numpy() for piece in scorer.model.attention(tokens)])
    words = list(re.finditer(r"\S+\s*", text))
    ends = [end for _, end in scorer.vocabulary.spans(text)]
    # By its end, since some tokenizers start a token with the space before its word.
    owners = np.maximum(np.searchsorted([word.start() for word in words], ends) - 1, 0)
    weights = np.zeros(len(words))
    np.maximum.at(weights, owners, np.exp(scores - scores.max()))
    floor = min(float(np.median(weights)), 0.75)
    shades = np.rint(SHADES * (weights - floor).clip(0) / (1 - floor)).astype(int) * (np.ptp(weights) > 0)
    runs = groupby(zip(words, shades.tolist(), strict=True), lambda pair: pair[1])
    return [("".join(word[0] for word, _ in run), shade) for shade, run in runs]

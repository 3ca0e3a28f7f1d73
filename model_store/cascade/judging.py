"""From the screen's log-odds of each passage to its final ones.

An English passage that the screen passed on goes to the skimmer, and to the reader only if that cannot clear it. Other
languages go straight to their reader: a small multilingual model clears too many real disclosures.
"""

from itertools import compress
from typing import NamedTuple

import numpy as np

from model_store.bundle import Cascade
from model_store.cascade.pooling import pooled
from model_store.cascade.readers import Readers
from model_store.cascade.screening import Screened
from model_store.cascade.wording import ENGLISH, MULTILINGUAL, SKIMMER
from model_store.deciders import Floats
from model_store.tokens import Flags

_CLEARED = -4.0  # No passage that the screen cleared gets higher log-odds, so the screen cannot raise an alert.
# The acuity of a cleared passage is its highest condition's log-odds plus this. What the screen misses is often acute,
# so such a passage ranks above one that was found not to be.
_UNREAD = 1.0
# A weight grows from none to all over this many log-odds. With a step in its place, a model's rounding errors, which
# depend on its batch, could make a mood jump.
RAMP = 0.5


class Judged(NamedTuple):
    """Both are [passages, conditions + 1], with acuity last."""

    log_odds: Floats
    read: Floats  # from 0 to 1: how far a reader, and not just the screen or the skimmer, stands behind each


def ramp(margins: Floats) -> Floats:
    weights: Floats = np.clip(margins / RAMP, 0, 1)
    return weights


def judge(screened: Screened, passed: dict[str, Flags], readers: Readers, cascade: Cascade) -> Judged:
    """`passed` has the passages that the screen passed on, by the name of their reader. Of two, the higher counts.

    The English reader counts only for the conditions that called it, so adapting one leaves the others as they are.
    """

    def read(name: str, rows: Flags) -> Floats:
        found = np.full((len(rows), screened.log_odds.shape[1] + 1), -np.inf)
        found[rows] = readers.log_odds(name, list(compress(screened.texts, rows)))
        return found

    english, foreign = read(SKIMMER, passed[ENGLISH]), read(MULTILINGUAL, passed[MULTILINGUAL])
    skimmed = as_counted(with_screen(english, screened, cascade), screened, cascade)
    weights = reader_weights(skimmed, cascade) * np.isfinite(english)
    rows = weights[:, -1] > 0
    english[rows] += cascade.reader_share * weights[rows] * (read(ENGLISH, rows)[rows] - english[rows])
    return Judged(with_screen(np.maximum(english, foreign), screened, cascade), np.where(foreign > english, 1, weights))


def reader_weights(skimmed: Floats, cascade: Cascade) -> Floats:
    """From log-odds `as_counted`. Whatever calls the reader also gets its acuity."""
    weights = ramp(skimmed - cascade.read_levels)
    weights[:, -1] = weights.max(1)
    return weights


def with_screen(log_odds: Floats, screened: Screened, cascade: Cascade) -> Floats:
    """Mixes in the screen's share. Where `log_odds` are minus infinity, the screen has cleared the passage."""
    mixed = log_odds.copy()
    mixed[:, :-1] = (1 - cascade.screen_share) * log_odds[:, :-1] + cascade.screen_share * screened.log_odds
    cleared = np.column_stack([screened.log_odds, screened.log_odds.max(1) + _UNREAD])
    return np.where(np.isneginf(mixed), np.minimum(cleared, _CLEARED), mixed)


def as_counted(log_odds: Floats, screened: Screened, cascade: Cascade) -> Floats:
    """The skimmed log-odds that decide whether the reader is called: the lower of each passage's and its writing's.

    A short writing is cheap to read, and may be all that its author says, so it needs less than a long one.
    """
    sizes = screened.sizes[screened.sizes > 0]
    lower = np.minimum(log_odds, np.repeat(pooled(log_odds, sizes, cascade)[0], sizes, 0))
    counted: Floats = lower - cascade.read_penalty * np.log(screened.sizes[screened.owners])[:, None]
    return counted

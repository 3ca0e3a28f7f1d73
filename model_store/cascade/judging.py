"""From the screen's log-odds of each passage to its final ones.

An English passage that the screen passed on goes to the skimmer, and to the reader only if that cannot clear it. Other
languages go straight to their reader: a small multilingual model clears too many real disclosures.
"""

from itertools import compress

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
# Over this many log-odds past its level, a reader's weight grows from none to all. With a step there, a skimmer's
# rounding errors, which depend on its batch, could make a mood jump.
RAMP = 0.5


def judge(screened: Screened, passed: dict[str, Flags], readers: Readers, cascade: Cascade) -> Floats:
    """-> [passages, conditions + 1]: the log-odds of each condition and of acuity.

    `passed` has the passages that the screen passed on, by the name of their reader. Of two, the higher counts.
    """

    def read(name: str, rows: Flags) -> Floats:
        found = np.full((len(rows), screened.log_odds.shape[1] + 1), -np.inf)
        found[rows] = readers.log_odds(name, list(compress(screened.texts, rows)))
        return found

    english = read(SKIMMER, passed[ENGLISH])
    skimmed = as_counted(with_screen(english, screened, cascade), screened, cascade)
    weights = np.clip((skimmed - cascade.read_levels).max(1) / RAMP, 0, 1)
    rows = (weights > 0) & np.isfinite(english[:, 0])
    english[rows] += cascade.reader_share * weights[rows, None] * (read(ENGLISH, rows)[rows] - english[rows])
    return with_screen(np.maximum(english, read(MULTILINGUAL, passed[MULTILINGUAL])), screened, cascade)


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

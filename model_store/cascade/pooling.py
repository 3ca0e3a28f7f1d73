"""From the log-odds of passages to those of their writings."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from model_store.bundle import Cascade
from model_store.deciders import Floats
from model_store.tokens import Flags, Ints


def soft_maximum(log_odds: Floats, sizes: Ints, temperature: float) -> Floats:
    """-> [writings, outputs]. `log_odds` has one writing's passages after another's, `sizes[i]` and at least one."""
    found: Floats = temperature * np.logaddexp.reduceat(log_odds / temperature, np.cumsum(sizes) - sizes)
    return found


def pooled(log_odds: Floats, sizes: Ints, cascade: Cascade) -> tuple[Floats, Ints]:
    """Each writing's log-odds, and the row of its strongest passage, both [writings, outputs].

    A writing takes its passages' soft maximum, so one is enough. A long one has more chances to alarm by accident,
    and pays for them.
    """
    starts = np.cumsum(sizes) - sizes
    is_highest = log_odds == np.repeat(np.maximum.reduceat(log_odds, starts), sizes, 0)
    rows = np.minimum.reduceat(np.where(is_highest, np.arange(len(log_odds))[:, None], len(log_odds)), starts)
    penalties = np.log(sizes)[:, None] * np.array(cascade.length_penalties)
    return soft_maximum(log_odds, sizes, cascade.temperature) - penalties, rows


def strongest(wanted: Flags, scores: Floats, sizes: Ints, most: int | Ints) -> Flags:
    """At most `most` of each writing's `wanted` passages, by their `scores` [passages, conditions].

    `most` is one number, or one for each passage. The conditions take turns, so that many passages about one
    cannot crowd out the only passage about another.
    """
    owners, starts = np.repeat(np.arange(len(sizes)), sizes), np.repeat(np.cumsum(sizes) - sizes, sizes)
    if np.all(np.bincount(owners[wanted], minlength=len(sizes))[owners] <= most):
        return wanted

    def ranks(*keys: NDArray[Any]) -> Ints:
        """Each passage's place among its writing's, by the last key first."""
        found = np.empty(len(owners), np.int64)
        found[np.lexsort((*keys, ~wanted, owners))] = np.arange(len(owners)) - starts
        return found

    best = np.min([ranks(-column) for column in scores.T], 0)
    return wanted & (ranks(-scores.max(1), best) < most)

"""From the log-odds of passages to those of their writings."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from model_store.bundle import Cascade
from model_store.deciders import Floats
from model_store.tokens import Ints


def pooled(log_odds: Floats, sizes: Ints, cascade: Cascade) -> tuple[Floats, Ints]:
    """Each writing's log-odds, and the row of its strongest passage, both [writings, outputs].

    `log_odds` has the passages of one writing after another, `sizes[i]` of each and at least one. A writing takes
    their soft maximum, so one passage is enough. A long one has more chances to alarm by accident, and pays for them.
    """
    starts = np.cumsum(sizes) - sizes
    highest = np.maximum.reduceat(log_odds, starts)
    below = log_odds - np.repeat(highest, sizes, 0)
    rows = np.where(below == 0, np.arange(len(log_odds))[:, None], len(log_odds))
    total = highest + cascade.temperature * np.log(np.add.reduceat(np.exp(below / cascade.temperature), starts))
    return total - np.log(sizes)[:, None] * np.array(cascade.length_penalties), np.minimum.reduceat(rows, starts)


def strongest(wanted: NDArray[np.bool_], scores: Floats, sizes: Ints, most: int | Ints) -> NDArray[np.bool_]:
    """At most `most` of each writing's `wanted` passages, by their `scores` [passages, conditions].

    `most` is one number, or one for each passage. The conditions take turns, so that many passages about one
    cannot crowd out the only passage about another.
    """
    owners, starts = np.repeat(np.arange(len(sizes)), sizes), np.repeat(np.cumsum(sizes) - sizes, sizes)

    def ranks(*keys: NDArray[Any]) -> Ints:
        """Each passage's place among its writing's, by the last key first."""
        found = np.empty(len(owners), np.int64)
        found[np.lexsort((*keys, ~wanted, owners))] = np.arange(len(owners)) - starts
        return found

    best = np.min([ranks(-column) for column in scores.T], 0)
    return wanted & (ranks(-scores.max(1), best) < most)

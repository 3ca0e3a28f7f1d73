"""From the log-odds of passages to those of their writings."""

import numpy as np
from numpy.typing import NDArray

from model_store.bundle import Cascade
from model_store.deciders import Floats
from model_store.tokens import Ints


def pooled(log_odds: Floats, sizes: Ints, cascade: Cascade) -> tuple[Floats, Ints]:
    """Each writing's log-odds, and the row of its strongest passage, both [writings, outputs].

    `log_odds` has the passages of one writing after another, `sizes[i]` of each and at least one. Their odds add up,
    so one passage is enough. A long writing has more chances to alarm by accident, and pays for them.
    """
    starts = np.cumsum(sizes) - sizes
    highest = np.maximum.reduceat(log_odds, starts)
    below = log_odds - np.repeat(highest, sizes, 0)
    rows = np.where(below == 0, np.arange(len(log_odds))[:, None], len(log_odds))
    total = highest + np.log(np.add.reduceat(np.exp(below), starts))
    return total - np.log(sizes)[:, None] * np.array(cascade.length_penalties), np.minimum.reduceat(rows, starts)


def strongest(wanted: NDArray[np.bool_], scores: Floats, sizes: Ints, most: int) -> NDArray[np.bool_]:
    """Of each writing's `wanted` passages, the `most` with the highest scores."""
    order = np.lexsort((-scores, ~wanted, np.repeat(np.arange(len(sizes)), sizes)))
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return wanted & (ranks < most)

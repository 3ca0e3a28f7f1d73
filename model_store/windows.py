"""Which writings make up each window."""

import numpy as np

from model_store.tokens import Ints, runs


def window_rows(sizes: Ints, window_size: int, earlier: Ints | int = 0) -> tuple[Ints, Ints]:
    """The first and last row, both included, of the window that each new writing closes.

    The rows are those of a table that lists subject after subject, oldest first. Subject i has `earlier[i]` rows kept
    from before, and then `sizes[i]` new ones. No window reaches into another subject's rows. For example, with
    `sizes=[3, 1]`, `window_size=2` and `earlier=[0, 1]`, the windows are rows 0-0, 0-1, 1-2 and 3-4.
    """
    ends = np.cumsum(sizes + earlier)
    last = runs(ends - sizes, sizes)
    return np.maximum(last - window_size + 1, np.repeat(ends - sizes - earlier, sizes)), last

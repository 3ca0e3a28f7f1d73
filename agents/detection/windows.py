"""The window that each writing of a batch closes: its own summary, and those of its subject's last few."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from agents.detection.grouping import Groups
from model_store.encoding import Encoding
from model_store.tokens import Ints
from model_store.windows import window_rows


@dataclass(frozen=True)
class Windows:
    """The window of step i is `summaries[first[i] : last[i] + 1]`."""

    summaries: list[bytes]  # subject by subject: those that it had stored, then this batch's
    first: Ints
    last: Ints
    carried: list[tuple[bytes, ...]]  # for each subject, the summaries that its next window starts with


def build_windows(
    groups: Groups, stored: Sequence[tuple[bytes, ...]], encodings: Sequence[Encoding], size: int
) -> Windows:
    """`stored` is what each subject carried from its last batch, and a window holds up to `size` summaries."""
    new = [encodings[row].summary for row in groups.step_rows.tolist()]
    summaries: list[bytes] = []
    carried, taken = [], 0
    for earlier, count in zip(stored, groups.step_counts.tolist(), strict=True):
        its_own = (*earlier, *new[taken : (taken := taken + count)])
        summaries += its_own
        carried.append(its_own[max(0, len(its_own) - size + 1) :])
    first, last = window_rows(groups.step_counts, size, np.fromiter(map(len, stored), np.int64, len(stored)))
    return Windows(summaries, first, last, carried)

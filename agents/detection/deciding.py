"""Phase 2 for a whole batch: each condition's decider takes its subjects' moods in order."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents.detection.grouping import Groups
from agents.detection.state import RECENT_MOODS
from model_store.deciders import Decider, Floats
from model_store.tokens import Flags, runs

Tracks = NDArray[np.void]  # [subjects, conditions], of `state.track_type`


class Decisions(NamedTuple):
    """Both are [steps, conditions]."""

    probabilities: Floats
    fired: Flags


def decide(
    deciders: Sequence[Decider], groups: Groups, tracks: Tracks, moods: Floats, solo: Floats, thresholds: Floats
) -> Decisions:
    """Updates the deciders' memory in `tracks`. A decider that fires starts afresh.

    `moods`, `solo` and `thresholds` are [steps, conditions].
    """
    probabilities = np.zeros_like(moods)
    for c, decider in enumerate(deciders):
        memory = tracks["memory"][:, c, : decider.width]
        probabilities[:, c] = decider.follow(memory, groups.step_counts, moods[:, c], solo[:, c], thresholds[:, c])
    return Decisions(probabilities, probabilities >= thresholds)


class Timeline:
    """Each subject's stored moods followed by this batch's, so that "its latest so far" is an index."""

    def __init__(self, groups: Groups, tracks: Tracks, moods: Floats, probabilities: Floats) -> None:
        ends = np.cumsum(groups.step_counts + RECENT_MOODS)
        starts = ends - groups.step_counts
        self._last, self._steps = ends - 1, runs(starts, groups.step_counts)
        self._moods, self._probabilities = np.empty((2, len(starts) * RECENT_MOODS + len(moods), moods.shape[1]))
        self._moods[starts[:, None] - np.arange(RECENT_MOODS, 0, -1)] = tracks["moods"].transpose(0, 2, 1)
        self._probabilities[starts - 1] = tracks["probability"]
        self._moods[self._steps], self._probabilities[self._steps] = moods, probabilities

        # A row without a step shows its subject's previous entry. Indices only rise, so a running maximum finds that.
        self._by_row = np.empty(len(groups.rows), np.int64)
        self._by_row[groups.rows] = np.repeat(starts - 1, groups.row_counts)
        self._by_row[groups.step_rows] = self._steps
        self._by_row[groups.rows] = np.maximum.accumulate(self._by_row[groups.rows])

    def by_row(self) -> tuple[Floats, Floats]:
        """The subject's mood and probability just after each row, both [rows, conditions]."""
        return np.nan_to_num(self._moods[self._by_row]), self._probabilities[self._by_row]

    def recent_moods(self, step: int, condition: int) -> tuple[float, ...]:
        """Up to and including that step's, oldest first."""
        end = self._steps[step] + 1
        moods = self._moods[end - RECENT_MOODS : end, condition]
        return tuple(moods[~np.isnan(moods)].round(3).tolist())

    def save_to(self, tracks: Tracks) -> None:
        tracks["probability"] = self._probabilities[self._last]
        tracks["moods"] = self._moods[self._last[:, None] - np.arange(RECENT_MOODS - 1, -1, -1)].transpose(0, 2, 1)

"""The paper's runs with no second model: alert after 5, or 10, positive windows in a row."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from model_store.deciders import Decider, Floats, Series

POSITIVE = 0.5


@dataclass(frozen=True)
class Count5(Decider):
    """Its "probability" is the share of the run that is complete."""

    needed: ClassVar[int] = 5

    @property
    def width(self) -> int:
        return 1

    def step(self, memory: Floats, moods: Floats, solo: Floats) -> Floats:
        memory[:, 0] = np.where(moods >= POSITIVE, np.minimum(memory[:, 0] + 1, self.needed), 0)
        return memory[:, 0] / self.needed

    @classmethod
    def fit(cls, series: Sequence[Series], labels: Sequence[int], condition: str, seed: int) -> Self:
        return cls(threshold=1.0, last_threshold=1.0)


class Count10(Count5):
    needed = 10

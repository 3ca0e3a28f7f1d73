"""Phase 2: deciders turn a subject's moods into the probability that it is at risk.

A bundle holds one decider of each kind for each condition, stored field by field.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from importlib import import_module
from typing import Any, NamedTuple, Self

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from model_store.bundle import DECIDERS, Bundle
from model_store.errors import ModelError

Floats = NDArray[np.float64]

_KINDS = {
    "sequential": ("sequential", "Sequential"),
    "mlp": ("mlp", "Mlp"),
    "forest": ("forest", "Forest"),
    "bvi": ("bvi", "Bvi"),
    "count-5": ("count", "Count5"),
    "count-10": ("count", "Count10"),
}
NAMES = tuple(_KINDS)


class Series(NamedTuple):
    """One subject and condition, over the writings that are evidence."""

    moods: Floats  # of each writing's window
    solo: Floats  # of each writing read alone
    seen: NDArray[np.int64]  # how many writings had been seen by then, empty ones too


@dataclass(frozen=True)
class Decider:
    """A rule that follows a subject's moods, and says after each writing how likely the subject is to be at risk.

    It holds no state: the caller keeps each subject's `memory`. To add one, subclass this with fields that are numbers
    or arrays, write `width`, `step` and `fit`, and name it in `_KINDS`.
    """

    threshold: float  # alert at this probability or above
    last_threshold: float  # the same in the last rounds, where their number is known

    @property
    def width(self) -> int:
        """How many numbers it remembers of a subject. All zeros is a fresh start."""
        raise NotImplementedError

    def step(self, memory: Floats, moods: Floats, solo: Floats) -> Floats:
        """Take one more writing of each of many subjects, and return each one's probability of being at risk.

        `moods` are those of the writings' windows, and `solo` those of the writings read alone. `memory`
        [subjects, width] is updated in place.
        """
        raise NotImplementedError

    @classmethod
    def fit(cls, series: Sequence[Series], labels: Sequence[int], condition: str, seed: int) -> Self:
        """Learn from subjects that DMEM did not train on."""
        raise NotImplementedError

    def follow(
        self, memory: Floats, sizes: NDArray[np.int64], moods: Floats, solo: Floats, thresholds: Floats
    ) -> Floats:
        """`step` through the next `sizes[i]` writings of each subject, which are laid end to end.

        The rows of `memory` come `longest_first`. A subject starts afresh after a writing that reaches its threshold.
        """
        probabilities = np.empty(len(moods))
        for rows in rounds(sizes):
            active = memory[: len(rows)]
            probabilities[rows] = found = self.step(active, moods[rows], solo[rows])
            active[found >= thresholds[rows]] = 0
        return probabilities

    def run(self, series: Sequence[Series]) -> list[Floats]:
        """Each subject's probability after each of its writings, with no fresh start after an alert."""
        sizes = np.array([len(one.moods) for one in series])
        moods, solo = np.concatenate([one.moods for one in series]), np.concatenate([one.solo for one in series])
        probabilities = self.follow(
            np.zeros((len(series), self.width)), sizes, moods, solo, np.full(len(moods), np.inf)
        )
        return np.split(probabilities, np.cumsum(sizes)[:-1])


def longest_first(sizes: NDArray[np.int64]) -> NDArray[np.int64]:
    return np.argsort(-sizes, kind="stable")


def rounds(sizes: NDArray[np.int64]) -> Iterator[NDArray[np.int64]]:
    """For series of these `sizes` laid end to end: the rows of every first writing, then of every second, and so on.

    Within a round, subjects come `longest_first`. So those that still have writings are always the first ones, and a
    round of n rows goes with `memory[:n]`.
    """
    order = longest_first(sizes)
    starts = (np.cumsum(sizes) - sizes)[order]
    for nth, still_writing in enumerate(np.searchsorted(-sizes[order], -np.arange(sizes.max(initial=0))).tolist()):
        yield starts[:still_writing] + nth


def decider_kind(name: str) -> type[Decider]:
    if name not in _KINDS:
        raise ModelError(f"unknown decider {name!r}: choose one of {', '.join(NAMES)}")
    module, kind = _KINDS[name]
    found: type[Decider] = getattr(import_module(f"{__name__}.{module}"), kind)
    return found


def pack_deciders(deciders: Mapping[str, Mapping[str, Decider]]) -> bytes:
    return safetensors.numpy.save(
        {
            f"{condition}/{name}/{field}": np.array(value, order="C")
            for condition, by_name in deciders.items()
            for name, decider in by_name.items()
            for field, value in asdict(decider).items()
        }
    )


def load_deciders(bundle: Bundle, name: str) -> list[Decider]:
    """The named decider of each of the bundle's conditions."""
    kind = decider_kind(name)
    fields: dict[str, dict[str, Any]] = {condition: {} for condition in bundle.manifest.conditions}
    for key, value in safetensors.numpy.load(bundle.read(DECIDERS)).items():
        condition, owner, field = key.rsplit("/", 2)
        if owner == name:
            fields[condition][field] = value if value.ndim else value.item()
    if not all(fields.values()):
        raise ModelError(f"the bundle {bundle.label} has no {name} decider")
    return [kind(**stored) for stored in fields.values()]

"""Phase 2: deciders turn a subject's moods into the probability that it is at risk.

A decider is a frozen dataclass of arrays and numbers, one for each condition. It is stored field by field.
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
    own: Floats  # of each writing read alone
    seen: NDArray[np.int64]  # how many writings had been seen by then, empty ones too


@dataclass(frozen=True)
class Decider:
    threshold: float  # alert at this probability or above
    last_threshold: float  # the same in the last rounds, where their number is known

    @property
    def width(self) -> int:
        """How many numbers it remembers of a subject. All zeros is a fresh start."""
        raise NotImplementedError

    def step(self, memory: Floats, moods: Floats, own: Floats) -> Floats:
        """One more writing for each of many subjects: updates `memory` [subjects, width], returns probabilities."""
        raise NotImplementedError

    @classmethod
    def fit(cls, series: Sequence[Series], labels: Sequence[int], condition: str, seed: int) -> Self:
        """Learn from subjects that DMEM did not train on."""
        raise NotImplementedError

    def run(self, series: Sequence[Series]) -> list[Floats]:
        """Each subject's probability after each of its writings, with no fresh start after an alert."""
        sizes = np.array([len(one.moods) for one in series])
        moods, own = np.concatenate([one.moods for one in series]), np.concatenate([one.own for one in series])
        memory, probabilities = np.zeros((len(series), self.width)), np.empty(len(moods))
        for rows in rounds(sizes):
            probabilities[rows] = self.step(memory[: len(rows)], moods[rows], own[rows])
        return np.split(probabilities, np.cumsum(sizes)[:-1])


def longest_first(sizes: NDArray[np.int64]) -> NDArray[np.int64]:
    return np.argsort(-sizes, kind="stable")


def rounds(sizes: NDArray[np.int64]) -> Iterator[NDArray[np.int64]]:
    """For series laid end to end, the rows of every first writing, then of every second, and so on.

    Subjects come `longest_first`, so that those still writing are always the first rows of their memory.
    """
    order = longest_first(sizes)
    starts = (np.cumsum(sizes) - sizes)[order]
    for nth, writing in enumerate(np.searchsorted(-sizes[order], -np.arange(sizes.max(initial=0))).tolist()):
        yield starts[:writing] + nth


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

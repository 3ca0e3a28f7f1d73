"""Numbers to the coordinates of a line chart, whose vertical axis runs from 0 to 1."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from model_store.deciders import Floats

WIDTH, HEIGHT = 460, 220


@dataclass(frozen=True)
class Chart:
    axis: str
    lines: dict[str, str]  # by name, as SVG points
    ticks: list[tuple[float, str]]
    mark: float | None


def chart(
    axis: str,
    xs: ArrayLike,
    lines: Mapping[str, ArrayLike],
    ticks: ArrayLike,
    scale: Callable[[Floats], Floats] = np.log,
    mark: float | None = None,
) -> Chart:
    """`xs` ascend. Ticks outside them are dropped."""
    values = np.asarray(xs, float)
    low, high = scale(values[[0, -1]])

    def place(x: ArrayLike) -> Floats:
        placed: Floats = (WIDTH * (scale(np.asarray(x, float)) - low) / (high - low)).round(1)
        return placed

    shown = [tick for tick in np.asarray(ticks, float) if values[0] <= tick <= values[-1]]
    return Chart(
        axis,
        {name: points(place(values), HEIGHT * (1 - np.asarray(ys, float))) for name, ys in lines.items()},
        [(float(place(tick)), f"{tick:,g}") for tick in shown],
        None if mark is None else float(place(mark)),
    )


def points(xs: Floats, ys: Floats) -> str:
    """A point in the middle of a level stretch is left out, which keeps the page small."""
    ys = ys.round(1)
    needed = (np.diff(ys, prepend=np.nan) != 0) | (np.diff(ys, append=np.nan) != 0)
    return " ".join(f"{x:g},{y:g}" for x, y in zip(xs[needed].round(1), ys[needed], strict=True))

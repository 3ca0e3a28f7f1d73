"""Fitting a correction to one condition's log-odds: one hidden unit that raises them, and one that lowers them.

Each unit is a linear probe of a passage's mean token state, behind a ReLU. So it is exactly zero for text that is
unlike the examples that it was fitted to move, and there the bundle's scores, and its rate of false alerts, stay.
Shapes: N passages, D the encoder's width, B bags.
"""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from model_store.deciders import Floats
from model_store.deciders.paper import sigmoid
from model_store.measures import auc
from model_store.tokens import Ints

FOLDS = 5
_FEWEST = 3  # passages that a probe can learn from
_INVERSE_PENALTY = 10.0  # scikit-learn's C, for states of unit length
_STARTS, _GAINS = (-1.0, -0.5, 0.0, 0.5, 1.0, 2.0), (1.0, 2.0, 4.0, 8.0, 16.0)
_ADDED_ERRORS = 0.002  # for each reference text. They were written to be hard, so a stream's rate moves far less.
_NEAR = 4.0  # A harmless passage this far below the level of an alert needs no lowering.
_SOFTNESS = 2.0  # in log-odds, of the loss around that level
_FAR = 30.0
_TOLERATED = 0.01
_PRICE_OF_GAIN = 1e-4  # Of two gains that do about as well, the smaller is taken.


class Passages(NamedTuple):
    states: Floats  # [N, D]
    log_odds: Floats  # [N], of the bundle as it is


@dataclass(frozen=True)
class Examples:
    """Labelled bags of passages. A bag is a writing or a whole history, and scores as its highest passage does."""

    passages: Passages
    bags: Ints  # [N]
    labels: NDArray[np.bool_]  # [B]
    folds: Ints  # [B]: one person's bags share a fold

    def highest(self, scores: Floats) -> Floats:
        """-> [B], and minus infinity for a bag with no passage."""
        found = np.full(len(self.labels), -np.inf)
        np.maximum.at(found, self.bags, scores)
        return found


class Correction(NamedTuple):
    """Adds `gains @ relu(weights @ state + biases)` to the log-odds."""

    weights: Floats  # [2, D]
    biases: Floats  # [2]
    gains: Floats  # [2]: at least 0, and at most 0
    held_out: Floats  # [N]: the examples' corrected log-odds, each by probes that were fitted without its fold

    def of(self, states: Floats) -> Floats:
        added: Floats = np.maximum(states @ self.weights.T + self.biases, 0) @ self.gains
        return added


def fit_correction(
    examples: Examples, ordinary: Passages, signs: Passages, level: float, may_lower: bool = True
) -> Correction:
    """`level` is the log-odds at which a passage alerts. `ordinary` ones are kept below it, and `signs` above.

    Units help if, in cross-validation, they improve on the bags caught, the false alerts or the AUC, and worsen none
    of these. It takes those with the lowest loss, or none if none help.
    """
    old, at_risk = examples.passages.log_odds, examples.labels[examples.bags]
    raising = _probe(examples, at_risk, ~at_risk, ordinary, top_only=True)
    lowering = _probe(examples, ~at_risk & (old > level - _NEAR) & may_lower, _tops(examples, old) & at_risk, signs)
    ups, downs = _safe_units(raising, ordinary.log_odds - level), _safe_units(lowering, level - signs.log_odds)

    def corrected(up: _Unit, down: _Unit) -> Floats:
        return old + up.of(raising.on_examples) - down.of(lowering.on_examples)

    def split(scores: Floats) -> tuple[Floats, Floats]:
        """How far on the right side of the level the bags at risk are, and the others."""
        above = np.clip(examples.highest(scores) - level, -_FAR, _FAR)
        return above[examples.labels], -above[~examples.labels]

    def merits(scores: Floats) -> Floats:
        """Bags caught, bags rightly passed over, and the AUC. Then the first two again, softly: near misses add up."""
        caught, passed = split(scores)
        ranking = auc(examples.labels, examples.highest(scores).clip(level - _FAR)) or 0
        return np.array(
            [np.sum(caught >= 0), np.sum(passed > 0), ranking, sigmoid(caught).mean(), sigmoid(passed).mean()]
        )

    def helps(units: tuple[_Unit, _Unit]) -> bool:
        change = merits(corrected(*units)) - before
        return bool((change[:3] >= 0).all() and change[:3].any() and (change[3:] > -_TOLERATED).all())

    def loss(units: tuple[_Unit, _Unit]) -> float:
        errors = sum(np.logaddexp(0, -side / _SOFTNESS).mean() for side in split(corrected(*units)))
        return float(errors + _PRICE_OF_GAIN * sum(unit.gain for unit in units))

    before = merits(old)
    up, down = next(filter(helps, sorted(product(ups, downs), key=loss)), (_OFF, _OFF))
    weights, biases = (
        np.stack([raising.weights, lowering.weights]),
        [raising.bias - up.start, lowering.bias - down.start],
    )
    return Correction(weights, np.array(biases), np.array([up.gain, -down.gain]), corrected(up, down))


class _Probe(NamedTuple):
    """With its cross-validated log-odds."""

    weights: Floats
    bias: float
    on_examples: Floats
    on_reference: Floats


class _Unit(NamedTuple):
    start: float  # the probe's log-odds from which it acts
    gain: float

    def of(self, probed: Floats) -> Floats:
        return self.gain * np.maximum(probed - self.start, 0)


_OFF = _Unit(0.0, 0.0)


def _safe_units(probe: _Probe, wrong_by: Floats) -> list[_Unit]:
    """Those that hardly add to the expected errors on the reference, which is `wrong_by` this far past the level."""
    allowed = sigmoid(wrong_by).sum() + _ADDED_ERRORS * len(wrong_by)
    units = (_Unit(*pair) for pair in product(_STARTS, _GAINS) if probe.weights.any())
    return [_OFF, *(unit for unit in units if sigmoid(wrong_by + unit.of(probe.on_reference)).sum() <= allowed)]


def _probe(
    examples: Examples, moved: NDArray[np.bool_], kept: NDArray[np.bool_], reference: Passages, top_only: bool = False
) -> _Probe:
    """Tells the passages to be `moved` from those to be `kept` and the `reference`. It is the mean of its folds'.

    With `top_only`, it learns from one passage in each bag: most of what someone at risk writes is ordinary.
    """
    size, states = len(moved), np.concatenate([examples.passages.states, reference.states])
    centre = states.mean(0)
    scale = max(float(np.linalg.norm(states - centre, axis=1).mean()), 1e-9)
    states = (states - centre) / scale
    folds = np.concatenate([examples.folds[examples.bags], np.arange(len(reference.states)) % FOLDS])
    is_reference = np.arange(len(states)) >= size
    moved, kept = (np.pad(rows, (0, len(states) - size)) for rows in (moved, kept))
    # Every bag weighs the same, however many passages it has.
    shares = np.pad(1 / np.bincount(examples.bags)[examples.bags], (0, len(states) - size))

    def fit(wanted: Floats, learns: NDArray[np.bool_]) -> Floats:
        groups = np.array([wanted, kept, is_reference], float) * learns
        total = np.count_nonzero(groups[0])
        weights = np.array([1, 0.5, 0.5]) @ (groups / groups.sum(1, keepdims=True).clip(1e-9))
        rows = np.flatnonzero(weights)
        model = LogisticRegression(C=_INVERSE_PENALTY, max_iter=300)
        model.fit(states[rows], wanted[rows] > 0, sample_weight=total * weights[rows])
        return np.append(model.coef_[0], model.intercept_)

    outputs, fitted = np.zeros(len(states)), []
    for fold in range(FOLDS):
        learns = folds != fold
        if np.sum(moved & learns) < _FEWEST:
            return _Probe(np.zeros(states.shape[1]), 0.0, np.zeros(size), np.zeros(len(reference.states)))
        line = fit(moved * shares, learns)
        if top_only:
            tops = _tops(examples, examples.passages.log_odds + _GAINS[-2] * states[:size] @ line[:-1])
            line = fit((moved & np.pad(tops, (0, len(states) - size))).astype(float), learns)
        outputs[~learns] = states[~learns] @ line[:-1] + line[-1]
        fitted.append(line)
    mean = np.mean(fitted, 0)
    weights = mean[:-1] / scale
    return _Probe(weights, float(mean[-1] - weights @ centre), outputs[:size], outputs[size:])


def _tops(examples: Examples, scores: Floats) -> NDArray[np.bool_]:
    """Which passages are the highest of their bags."""
    tops: NDArray[np.bool_] = scores == examples.highest(scores)[examples.bags]
    return tops

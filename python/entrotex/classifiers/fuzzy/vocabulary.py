"""The words that learned rules use: "low", "very high" and so on, fixed by quantiles."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from entrotex.classifiers.base import Floats
from entrotex.classifiers.fuzzy.rules import Condition

# Ramp i runs from knot i to knot i + 2, and is half-way up near the knot between them.
_KNOTS = np.array([0.005, 0.03, 0.1, 0.27, 0.5, 0.73, 0.9, 0.97, 0.995])
_RAMPS = len(_KNOTS) - 2
_LOW, _HIGH = ("extremely low", "very low", "low"), ("high", "very high", "extremely high")
_RISING = (*(f"not {word}" for word in _LOW), "above average", *_HIGH)
_FALLING = (*_LOW, "below average", *(f"not {word}" for word in _HIGH))
_BINS_PER_GAP = 3
_BINS = _BINS_PER_GAP * (len(_KNOTS) - 1) + 2

Term = tuple[int, int]
"""A column, and a word: the rising ramps first, then the falling ones."""


class Vocabulary:
    """Every word about every column of a training table.

    The values are also binned, so that sums over the samples cost the same for all of a
    column's words as for one.
    """

    def __init__(self, table: Floats) -> None:
        self._columns = np.ascontiguousarray(table.T)
        knots = _knots(self._columns)
        self._feet, self._tops = knots[:, :-2], knots[:, 2:]
        steps = np.arange(_BINS - 1) / _BINS_PER_GAP
        cells = np.empty(self._columns.shape, dtype=np.int32)
        rising = np.empty((len(knots), _BINS, _RAMPS))
        for column, values in enumerate(self._columns):
            edges = np.interp(steps, np.arange(len(_KNOTS)), knots[column])
            bins = np.searchsorted(edges, values)
            means = np.bincount(bins, values, _BINS) / np.bincount(bins, None, _BINS).clip(1)
            rising[column] = _ramp(means[:, None], self._feet[column], self._tops[column])
            cells[column] = bins + column * _BINS
        self._words = np.concatenate([rising, 1 - rising], axis=2)
        self._squares = self._words**2
        self._usable = np.tile(self._tops > self._feet, 2)
        starts = np.arange(0, cells.size + 1, len(knots))
        self._bins = sparse.csr_array(
            (np.ones(cells.size, np.float32), cells.T.ravel(), starts),
            shape=(len(table), len(knots) * _BINS),
        )

    def membership(self, term: Term) -> Floats:
        """Return how far each training sample meets a term."""
        column, word = term
        ramp = word % _RAMPS
        rising = _ramp(self._columns[column], self._feet[column, ramp], self._tops[column, ramp])
        return rising if word < _RAMPS else 1 - rising

    def sums(self, rows: NDArray[np.intp], weights: Floats) -> tuple[Floats, Floats]:
        """Sum weights of shape (rows, k) times each term's membership, and times its square.

        Both results have shape (columns, k, words). Terms that say nothing sum to 0.
        """
        bins = self._bins if len(rows) == self._bins.shape[0] else self._bins[rows]
        binned = (bins.T @ weights.astype(np.float32)).reshape(len(self._words), _BINS, -1)
        binned = binned.transpose(0, 2, 1).astype(np.float64)
        usable = self._usable[:, None]
        return (binned @ self._words) * usable, (binned @ self._squares) * usable

    def condition(self, term: Term, feature: str) -> Condition:
        """Return a term as a condition of a rule."""
        column, word = term
        ramp = word % _RAMPS
        points = (self._feet[column, ramp], self._tops[column, ramp])
        if word < _RAMPS:
            return Condition(feature, _RISING[ramp], rises=points)
        return Condition(feature, _FALLING[ramp], falls=points)


def _knots(columns: Floats) -> Floats:
    """Return each column's quantiles; where nearly all values are one, the rare ones end them."""
    knots = np.quantile(columns, _KNOTS, axis=1).T
    knots[:, 0] = np.where(knots[:, 0] == knots[:, 2], columns.min(axis=1), knots[:, 0])
    knots[:, -1] = np.where(knots[:, -1] == knots[:, -3], columns.max(axis=1), knots[:, -1])
    return knots


def _ramp(values: Floats, foot: Floats | float, top: Floats | float) -> Floats:
    width = np.where(np.greater(top, foot), np.subtract(top, foot), 1.0)
    return (np.clip(values, foot, top) - foot) / width

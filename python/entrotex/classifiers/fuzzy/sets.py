"""Memberships of many samples in many fuzzy sets, on scikit-fuzzy's functions."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Literal

import numpy as np

from entrotex.classifiers.fuzzy.rules import Feature, Rule
from entrotex.measures.inputs import Floats

Support = Literal["triangle", "gaussian", "cauchy", "wide"]

# Gaussian and Cauchy sets are 1/2 half-way to a foot, as the triangle is.
_HALF_WAY = 0.5
_GAUSSIAN_SIGMA = _HALF_WAY / np.sqrt(2 * np.log(2))
# In shares of the feature's range: how far past it wide feet lie, and the tail of a sheer side.
_WIDE_MARGIN = 0.1
_SHEER_TAIL = 0.01
_BLOCK_VALUES = 2**16  # a few arrays of this size stay in the cache


def blocks(rows: int, row_size: int, first: int = 0) -> Iterator[slice]:
    """Split rows into runs of bounded size, so that memory does not grow with their number."""
    step = max(1, _BLOCK_VALUES // max(1, row_size))
    return (slice(start, min(start + step, rows)) for start in range(first, rows, step))


class FuzzySets:
    """Every condition of some rules, in order, as flat arrays.

    Attributes
    ----------
    rule, column : ndarray of shape (conditions,)
        The rule that each condition belongs to, and the feature that it reads.
    corners : ndarray of shape (4, conditions)
        The sets as written.
    low, high, span : ndarray of shape (features,)
    """

    def __init__(self, rules: Sequence[Rule], features: Sequence[Feature], support: Support):
        columns = {feature.name: column for column, feature in enumerate(features)}
        conditions = [condition for rule in rules for condition in rule.when]
        sizes = np.array([len(rule.when) for rule in rules], dtype=np.intp)
        self.support = support
        self.rule = np.repeat(np.arange(len(rules)), sizes)
        self.column = np.array([columns[c.feature] for c in conditions], dtype=np.intp)
        self.corners = np.array([c.corners for c in conditions]).reshape(-1, 4).T.copy()
        self.low, self.high, self.span = np.array([(f.low, f.high, f.span) for f in features]).T
        self._parts = [slice(*ends) for ends in pairwise([0, *np.cumsum(sizes).tolist()])]
        self._widths = self._side_widths()

    def _side_widths(self) -> Floats:
        """Return the distance from core to foot on the left and the right of each set."""
        left, start, end, right = self.corners
        span = self.span[self.column]
        if self.support == "wide":
            left = np.minimum(left, self.low[self.column]) - _WIDE_MARGIN * span
            right = np.maximum(right, self.high[self.column]) + _WIDE_MARGIN * span
        with np.errstate(invalid="ignore"):  # any width will do for an open side
            widths = np.nan_to_num([start - left, right - end], nan=1.0)
        sheer = 0.0 if self.support == "triangle" else _SHEER_TAIL * span
        widths = np.where(widths > 0, widths, sheer)
        return np.maximum(widths, np.finfo(np.float64).smallest_subnormal)

    def _remoteness(self, values: Floats, which: slice) -> Floats:
        """Return how far values lie outside the cores: at most 0 inside, 1 at a foot.

        `values` has one row for each of the conditions, and is overwritten.
        """
        start, end = self.corners[1:3, which, None]
        with np.errstate(over="ignore"):
            below = start - values
            below /= self._widths[0, which, None]
            values -= end
            values /= self._widths[1, which, None]
        return np.maximum(below, values, out=values)

    def _membership(self, remoteness: Floats) -> Floats:
        from skfuzzy import membership

        remoteness = np.maximum(remoteness, 0.0)
        with np.errstate(over="ignore"):
            if self.support == "gaussian":
                result = membership.gaussmf(remoteness, 0.0, _GAUSSIAN_SIGMA)
            elif self.support == "cauchy":
                result = membership.gbellmf(remoteness, _HALF_WAY, 1, 0.0)
            else:
                result = membership.trimf(remoteness.ravel(), [0.0, 0.0, 1.0])
        return np.reshape(result, remoteness.shape)

    def memberships(self, sample: Floats) -> Floats:
        """Return one sample's membership in every set."""
        return self._membership(self._remoteness(sample[self.column, None], slice(None)))[:, 0]

    def membership(self, condition: int, values: Floats) -> Floats:
        """Return the membership of some values in one set."""
        which = slice(condition, condition + 1)
        return self._membership(self._remoteness(values[None].copy(), which))[0]

    def log_firing(self, table: Floats, conjunction: str) -> Floats:
        """Return ln of each rule's strength, (samples, rules): long products would underflow."""
        result = np.empty((len(self._parts), len(table)))
        with np.errstate(divide="ignore", over="ignore"):
            # Few conditions on many samples at a time: NumPy is fastest on long rows.
            for rows in blocks(len(table), 4):
                for rule, part in enumerate(self._parts):
                    result[rule, rows] = self._log_strength(table[rows].T, part, conjunction)
        return result.T

    def _log_strength(self, columns: Floats, conditions: slice, conjunction: str) -> Floats:
        total = np.zeros(columns.shape[1])
        for part in blocks(conditions.stop, len(total), conditions.start):
            remoteness = self._remoteness(columns[self.column[part]], part)
            if conjunction == "min":  # the least membership is that of the most remote value
                np.maximum(total, remoteness.max(axis=0), out=total)
            elif self.support == "gaussian":  # add the exponents: gaussmf would underflow to 0
                remoteness.clip(0.0, np.inf, out=remoteness)
                total -= np.einsum("ij,ij->j", remoteness, remoteness) / (2 * _GAUSSIAN_SIGMA**2)
            else:
                total += np.log(self._membership(remoteness)).sum(axis=0)
        return np.log(self._membership(total)) if conjunction == "min" else total

    def knots(self, column: int, steps: Floats) -> Floats:
        """Return a feature's range, and the values that lie `steps` feet from each of its cores."""
        on = self.column == column
        reach = self._widths[:, on, None] * steps
        starts, ends = self.corners[1:3, on, None]
        # The neighbouring floats keep a sheer side sheer under linear interpolation.
        parts = [starts - reach[0], np.nextafter(starts, -np.inf), self.low[column]]
        parts += [ends + reach[1], np.nextafter(ends, np.inf), self.high[column]]
        knots = np.unique(np.concatenate([np.ravel(part) for part in parts]))
        return knots[np.isfinite(knots)]

    def curves(self, column: int) -> tuple[Floats, dict[int, Floats]]:
        """Return a grid over a feature's range and, by rule, the membership along it."""
        grid = self.knots(column, np.linspace(0, 1, 41))
        margin = 0.03 * self.span[column]
        low, high = self.low[column] - margin, self.high[column] + margin
        grid = np.union1d(grid[(grid > low) & (grid < high)], np.linspace(low, high, 200))
        conditions = np.flatnonzero(self.column == column)
        return grid, {int(self.rule[c]): self.membership(int(c), grid) for c in conditions}

    def closed_corners(self) -> Floats:
        """Return finite corners of shape (rules, features, 4).

        An open side, or a feature that a rule does not mention, reaches the end of the range.
        """
        ends = np.stack([self.low, self.low, self.high, self.high], axis=1)
        closed = np.tile(ends, (len(self._parts), 1, 1))
        written = self.corners.T
        finite = np.where(np.isfinite(written), written, np.nan)
        limits = ends[self.column]
        limits[:, :2] = np.minimum(limits[:, :2], np.nanmin(finite, axis=1, keepdims=True))
        limits[:, 2:] = np.maximum(limits[:, 2:], np.nanmax(finite, axis=1, keepdims=True))
        closed[self.rule, self.column] = np.where(np.isnan(finite), limits, written)
        return closed

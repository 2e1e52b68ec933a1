"""How each column differs between two classes, or changes with a number, among groups.

A cell is the samples of one group in one class, or at one value of the target. Every cell weighs
the same, however many samples it has, and only groups are taken to be independent.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from entrotex.evaluation.covariates import Covariate
from entrotex.evaluation.sandwich import Sandwich, span, summing
from entrotex.extraction.table import Indices
from entrotex.measures.inputs import Array, Floats

TOO_FEW = "too few groups"
CONSTANT = "constant"
NO_SCATTER = "no scatter"
CONFOUNDED = "confounded"

ESTIMATE = np.dtype(
    [
        *((name, "f8") for name in ("effect", "error", "df", "standardized")),
        ("groups", "i8"),
        ("samples", "i8"),
        ("note", "U16"),  # why there is no test
    ]
)

#: If covariates explain all but this share of the class, a slight misfit would pass for an effect.
_LEAST_OWN_SHARE = 0.05
_ROUNDING = 1e-10
_CHUNK_VALUES = 2**21


@dataclass(frozen=True, eq=False)
class Design:
    """What is known of each sample besides its features.

    Attributes
    ----------
    x : ndarray of shape (n,)
        Booleans that mark the second of two classes, or the floats of a numeric target.
    unit : ndarray of shape (n,)
    covariates : sequence of Covariate
    """

    x: Array
    unit: Indices
    covariates: Sequence[Covariate] = ()

    @property
    def has_classes(self) -> bool:
        """Whether `x` marks classes."""
        return self.x.dtype.kind == "b"

    def take(self, rows: Array) -> "Design":
        """Give the design of some samples."""
        return Design(self.x[rows], self.unit[rows], [each.take(rows) for each in self.covariates])

    def comparable(self) -> Array:
        """Mark the samples that have their like, in every covariate, in the other class."""
        shared = [each.shared(self.x) for each in self.covariates if self.has_classes]
        return np.asarray(np.all([np.ones(len(self.x), bool), *shared], axis=0))

    def has_enough_groups(self) -> bool:
        """Tell whether there are groups enough to show any scatter."""
        if self.has_classes:
            return all(len(np.unique(self.unit[own])) > 1 for own in (self.x, ~self.x))
        return len(np.unique(self.unit)) > 2 and bool(np.ptp(self.x))


def estimate(values: Floats, design: Design) -> Array:
    """Give an `ESTIMATE` for each column of `values`, from the samples where it is defined."""
    found = np.zeros(values.shape[1], ESTIMATE)
    for name in ("effect", "error", "df", "standardized"):
        found[name] = np.nan
    defined = np.isfinite(values)
    for columns in _alike(np.packbits(column).tobytes() for column in defined.T).values():
        rows = np.flatnonzero(defined[:, columns[0]])
        note = "" if design.take(rows).has_enough_groups() else TOO_FEW
        own = design.take(rows := rows[design.take(rows).comparable()])
        found["groups"][columns], found["samples"][columns] = len(np.unique(own.unit)), len(rows)
        if note or not own.has_enough_groups():
            found["note"][columns] = note or CONFOUNDED
            continue
        model = _Model(own)
        step = max(1, _CHUNK_VALUES // model.others.size)
        for start in range(0, len(columns), step):
            some = np.array(columns[start : start + step])
            found[some] = model.fit(values[np.ix_(rows, some)], found[some])
    return found


def cell_codes(unit: Indices, x: Array) -> Indices:
    """Number each sample's cell, from 0."""
    levels, codes = np.unique(x, return_inverse=True)
    return np.unique(unit * len(levels) + codes, return_inverse=True)[1]


class _Model:
    """The regression of columns on `x` and the covariates, for samples that are all defined."""

    def __init__(self, design: Design) -> None:
        self.unit = np.unique(design.unit, return_inverse=True)[1]
        self.cell, self.has_classes = cell_codes(self.unit, design.x), design.has_classes
        self.by_unit, self.by_cell = summing(self.unit), summing(self.cell)
        self.root = 1 / np.sqrt(np.bincount(self.cell))[self.cell, None]
        self.cells = np.bincount(self.unit, self.root[:, 0] ** 2).round()  # of each group
        self.x = (design.x - design.x.mean())[:, None]
        terms = [each.terms(self.cell, len(design.covariates)) for each in design.covariates]
        self.others = np.hstack([np.ones_like(self.x), *terms])
        trends = [self.x, *(each.values for each in design.covariates if each.is_numeric)]
        means = self._means(np.column_stack(trends))
        scaled = (means - means.mean(axis=0)) / np.maximum(np.abs(means).max(axis=0), 1e-300)
        self.trends = span(np.column_stack([np.ones(len(means)), scaled]))

    def fit(self, values: Floats, found: Array) -> Array:
        """Fill in the estimates of some columns."""
        magnitude = np.abs(values).max(axis=0)
        is_constant = np.ptp(values, axis=0) <= _ROUNDING * magnitude
        magnitude[is_constant] = 1
        values = (values - values.mean(axis=0)) / magnitude
        for pairing, columns in _alike(self._pairing(values)).items():
            found[columns] = self._solve(values[:, columns], pairing, found[columns])
        with np.errstate(divide="ignore", invalid="ignore"):
            ratio = found["effect"] / self._spread(values)
        found["standardized"] = np.where(found["note"] == "", ratio, np.nan)
        found["effect"] *= magnitude
        found["error"] *= magnitude
        found["note"][is_constant] = CONSTANT
        return found

    def _solve(self, values: Floats, pairing: float, found: Array) -> Array:
        x, others = self._whitened(self.x, pairing), span(self._whitened(self.others, pairing))
        own = (x - others @ (others.T @ x))[:, 0]
        centred = x - (level := span(self._whitened(self.others[:, :1], pairing))) @ (level.T @ x)
        if own @ own <= _LEAST_OWN_SHARE * np.sum(centred**2):
            found["note"] = CONFOUNDED
            return found
        sandwich, values = Sandwich(own, others, self.unit), self._whitened(values, pairing)
        if sandwich.unseen > 0.01:
            found["note"] = TOO_FEW
            return found
        variance = sandwich.variance(residuals := sandwich.residuals(values))
        found["effect"] = sandwich.weights @ values
        is_exact = variance * (own @ own) <= _ROUNDING**2
        scatter = self._scatter(residuals, sandwich.basis)
        bias = np.maximum(sandwich.calibration(scatter)[0], 1)
        # Welch's freedom is too great just when a few noisy groups happen to agree, which shows
        # in the small p that q relies on. So with few groups the scatter is taken as more uneven.
        even = sandwich.calibration(np.ones_like(x))[1]
        df = np.minimum(even, sandwich.calibration(scatter ** min(1 + 12 / even[0], 3))[1])
        found["error"] = np.where(is_exact, np.nan, np.sqrt(variance * bias))
        found["df"] = np.where(is_exact, np.nan, df)
        found["note"][is_exact] = NO_SCATTER
        return found

    def _pairing(self, values: Floats) -> list[float]:
        """Give each column's variance between groups, over that between the cells of one.

        It weighs differences within groups against those between them. It need only be roughly
        right, so it is rounded, and columns share their fits.
        """
        if self.cells.max() == 1:
            return [0.0] * values.shape[1]
        if self.has_classes and self.cells.min() == 2:
            return [np.inf] * values.shape[1]
        left = []
        for pairing in (0, np.inf):
            design = np.hstack([self.x / np.abs(self.x).max(), self.others])
            basis, own = span(self._whitened(design, pairing)), self._whitened(values, pairing)
            sums = self.by_cell @ (self.root * (own - basis @ (basis.T @ own)))
            used = np.sum((self.by_cell @ (self.root * basis)) ** 2)
            df = self.cells.sum() - used - (len(self.cells) if pairing else 0)
            left.append((np.sum(sums**2, axis=0), max(df, 0)))
        (all_squares, all_df), (squares, df) = left
        total = all_squares / max(all_df, 1) + _ROUNDING**2
        # One more pair, with no likeness, keeps a chance agreement of a few from ruling the test.
        within = (squares + total) / (df + 1)
        return list(2 ** np.log2(np.maximum(total / within, 1)).round() - 1)

    def _whitened(self, values: Floats, pairing: float) -> Floats:
        """Weigh the rows, and take out as much of each group's mean as its cells share."""
        means = self.by_unit @ (self.root**2 * values) / self.cells[:, None]
        share = 1 - 1 / np.sqrt(1 + self.cells * pairing)
        return np.asarray(self.root * (values - (share[:, None] * means)[self.unit]))

    def _scatter(self, residuals: Floats, basis: Floats) -> Floats:
        """Fit each row's variance, as log-linear in the class and the numeric covariates."""
        leverage = np.sum((self.by_cell @ (self.root * basis)) ** 2, axis=1, keepdims=True)
        squares = (self.by_cell @ (self.root * residuals)) ** 2 / np.maximum(1 - leverage, 0.01)
        squares = squares / (squares.mean(axis=0) + _ROUNDING**2) + 1e-6
        logs = np.zeros_like(squares)
        for _ in range(20):  # Fisher scoring of a gamma model
            step = self.trends @ (self.trends.T @ (squares * np.exp(-logs) - 1))
            logs += step / np.maximum(np.abs(step).max(axis=0), 1)
        return np.asarray(np.exp(logs)[self.cell])

    def _spread(self, values: Floats) -> Floats:
        """Give the effect that counts as 1: a deviation within classes, or a perfect line."""
        means, x = self._means(values), self._means(self.x)[:, 0]
        if not self.has_classes:
            return np.asarray(means.std(axis=0) / x.std())
        squares = sum(means[own].var(axis=0) * own.sum() for own in (x > 0, x < 0))
        return np.asarray(np.sqrt(squares / (len(x) - 2)))

    def _means(self, values: Floats) -> Floats:
        return np.asarray(self.by_cell @ (self.root**2 * values))


def _alike(keys: Iterable[Any]) -> dict[Any, list[int]]:
    places = defaultdict(list)
    for place, key in enumerate(keys):
        places[key].append(place)
    return places

"""Stabilised Kóczy-Hirota rule interpolation (paper B, eq. 10-11)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from entrotex import _checks as check
from entrotex.classifiers.fuzzy.rules import LARGEST_NUMBER
from entrotex.classifiers.fuzzy.sets import blocks
from entrotex.errors import ParameterError
from entrotex.measures.inputs import Floats

_AS_TRAPEZOID = {1: [0, 0, 0, 0], 3: [0, 1, 1, 2], 4: [0, 1, 2, 3]}
_FARTHEST = 1e150  # its square is finite


class Conclusion(NamedTuple):
    """The alpha-cuts of an interpolated fuzzy set, each as (lower, upper) in the last axis."""

    support: Floats  #: The cut at alpha = 0.
    core: Floats  #: The cut at alpha = 1.

    def cut(self, alpha: float) -> Floats:
        """Return the cut at any level from 0 to 1; the sides between the two are straight."""
        check.number("alpha", alpha, 0, 1)
        return (1 - alpha) * self.support + alpha * self.core


def interpolate(
    antecedents: ArrayLike,
    consequents: ArrayLike,
    observation: ArrayLike,
    *,
    exponent: float | None = None,
    ranges: ArrayLike | None = None,
    ordered: bool = True,
) -> Conclusion:
    """Interpolate a conclusion between sparse rules.

    Each corner of the conclusion is the mean of that corner of the consequents, weighted by
    ``1 / d ** exponent``. Here d is the Euclidean distance from the observation's corner to the
    rule's. A rule at d = 0 takes all the weight, shared among ties.

    A set is 3 ascending numbers (a triangle), 4 (a trapezoid) or 1 (a crisp value).

    Parameters
    ----------
    antecedents : array-like of shape (rules, features, corners) or (rules, corners)
    consequents : array-like of shape (rules, corners), or (rules,) if crisp
    observation : array-like
        Crisp, of shape (features,); fuzzy, of shape (features, corners); or a batch of
        shape (samples, features, corners). With one feature, (corners,) will do.
    exponent : float, optional
        By default the number of features.
    ranges : array-like of shape (features,), optional
        The width of each feature's range, by which its distances are divided. By default the
        width that the antecedents cover.
    ordered : bool, default=True
        The equations can put the corners out of order, which is no fuzzy set, so they are
        sorted. False returns them as they come.

    Returns
    -------
    Conclusion
        `support` and `core`, each of shape (2,), or (samples, 2) for a batch.

    References
    ----------
    L. T. Kóczy and K. Hirota's interpolation, as stabilised in eq. 10-11 of "Application of
    Structural Entropy and Spatial Filling Factor in Colonoscopy Image Classification".

    Examples
    --------
    >>> rules = [(0, 5, 6), (11, 13, 14)], [(0, 2, 4), (10, 11, 13)]
    >>> interpolate(*rules, (7, 8, 9), ordered=False).core
    array([5.375, 5.375])
    """
    given = _numbers("antecedents", antecedents)
    premises = _trapezoids("antecedents", given[:, None] if given.ndim == 2 else given, ndim=3)
    outcomes = _numbers("consequents", consequents)
    outcomes = _trapezoids("consequents", outcomes[:, None] if outcomes.ndim == 1 else outcomes, 2)
    if len(outcomes) != len(premises):
        raise ParameterError(f"got {len(premises)} antecedents but {len(outcomes)} consequents")
    observed = _numbers("observation", observation)
    batch = _observations(observed, features=premises.shape[1])
    spans = _spans(ranges, premises)
    power = check_exponent(exponent, len(spans))

    corners = np.empty((len(batch), 4))
    for corner in range(4):
        weights = np.exp(log_weights(premises[..., corner], batch[..., corner], spans, power))
        column = outcomes[:, corner]
        mean = (weights / weights.sum(axis=1, keepdims=True)) @ column
        corners[:, corner] = np.clip(mean, column.min(), column.max())  # against rounding
    if ordered:
        corners.sort(axis=1)
    shaped = corners if observed.ndim == 3 else corners[0]
    return Conclusion(shaped[..., [0, 3]], shaped[..., [1, 2]])


def check_exponent(exponent: float | None, features: int) -> float:
    """Return the exponent to use."""
    return features if exponent is None else check.number("exponent", exponent, 1e-6, 1e6)


def scaled_squares(differences: Floats, spans: Floats) -> Floats:
    """Return the squares of differences measured in ranges, overwriting the differences."""
    with np.errstate(over="ignore"):
        differences /= spans
    np.clip(differences, -_FARTHEST, _FARTHEST, out=differences)
    return np.square(differences, out=differences)


def log_weights(points: Floats, observed: Floats, spans: Floats, exponent: float) -> Floats:
    """Return ln (d_min / d) ** exponent from each observation to each rule's point."""
    squares = np.empty((len(observed), len(points)))
    for rows in blocks(len(observed), points.size):
        with np.errstate(over="ignore"):
            differences = observed[rows, None] - points
        squares[rows] = scaled_squares(differences, spans).sum(axis=2)
    nearest = squares.min(axis=1, keepdims=True)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(squares == nearest, 0.0, exponent / 2 * (np.log(nearest) - np.log(squares)))


def _numbers(name: str, values: ArrayLike) -> Floats:
    try:
        array = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ParameterError(f"{name} must be a regular array of numbers: {error}") from None
    if not (array.size and (np.abs(array) <= LARGEST_NUMBER).all()):
        raise ParameterError(f"{name} must hold finite numbers, and at least one")
    return array


def _trapezoids(name: str, sets: Floats, ndim: int) -> Floats:
    if sets.ndim != ndim or sets.shape[-1] not in _AS_TRAPEZOID:
        raise ParameterError(f"each set of {name} needs 1, 3 or 4 corners, got shape {sets.shape}")
    if (np.diff(sets) < 0).any():
        raise ParameterError(f"the corners of each set of {name} must be in ascending order")
    return sets[..., _AS_TRAPEZOID[sets.shape[-1]]]


def _observations(observed: Floats, features: int) -> Floats:
    if observed.ndim < 2:
        observed = observed.reshape((1, -1) if features == 1 else (-1, 1))
    batch = _trapezoids("observation", observed[None] if observed.ndim == 2 else observed, ndim=3)
    if batch.shape[1] != features:
        raise ParameterError(
            f"the rules have {features} features and the observation has {batch.shape[1]}; "
            "a batch of crisp observations has shape (samples, features, 1)"
        )
    return batch


def _spans(ranges: ArrayLike | None, premises: Floats) -> Floats:
    if ranges is None:
        covered = np.ptp(premises, axis=(0, 2))
        return np.where(covered > 0, covered, 1.0)
    spans = np.atleast_1d(_numbers("ranges", ranges))
    if spans.shape != premises.shape[1:2] or (spans <= 0).any():
        raise ParameterError(f"ranges needs one positive width a feature, got {spans.tolist()}")
    return spans

"""A support vector machine whose cost is linear in the number of rows."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import minimize
from sklearn.base import BaseEstimator
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.utils import gen_batches

Floats = NDArray[np.float64]

_LANDMARKS = 2000
_FEWEST_LANDMARKS = 250
_KERNEL_CELLS = 2**28  # 1 GB
_BLOCK_ROWS = 512
_STEPS = 40


class LandmarkSVM(BaseEstimator):
    """One machine a class against the rest, on a fixed number of training rows as landmarks.

    Every row counts in the squared hinge loss, but only landmarks can be support vectors
    (Nyström's method). scikit-learn's `Nystroem` with `LinearSVC` needs six times the memory,
    and cannot be interrupted.

    Parameters
    ----------
    kernel : dict
        The arguments of :func:`sklearn.metrics.pairwise.pairwise_kernels`.
    """

    def __init__(self, kernel: dict[str, Any]) -> None:
        self.kernel = kernel

    def fit(self, values: Floats, codes: NDArray[np.intp], costs: Floats) -> Self:
        """Fit to rows, their classes' numbers, and the cost of an error in each."""
        count = int(np.clip(_KERNEL_CELLS // len(values), _FEWEST_LANDMARKS, _LANDMARKS))
        # Each class gets about as many landmarks, so that a rare one is not left with none.
        draws = np.random.default_rng(0).random(len(codes)) * np.bincount(codes)[codes]
        chosen = np.argsort(draws)[:count]
        self.landmarks_ = values[chosen]
        similar = np.empty((len(values), len(chosen)), np.float32)
        for rows in gen_batches(len(values), _BLOCK_ROWS):
            similar[rows] = self._similarities(values[rows])
        targets = np.where(codes[:, None] == np.arange(codes.max() + 1), 1, -1).astype(np.float32)
        if targets.shape[1] == 2:
            targets = targets[:, 1:]
        self.coef_ = _solve(similar, self._similarities(self.landmarks_), targets, costs)
        return self

    def margins(self, values: Floats) -> Floats:
        """Return half of each class's lead over the best other, of shape (rows, classes)."""
        scores = self._similarities(values) @ self.coef_
        if scores.shape[1] == 1:
            return np.hstack([-scores, scores])
        second, best = np.split(np.sort(scores, axis=1)[:, -2:], 2, axis=1)
        return (scores - np.where(scores == best, second, best)) / 2

    def _similarities(self, values: Floats) -> Floats:
        # The constant stands for an intercept.
        return pairwise_kernels(values, self.landmarks_, filter_params=True, **self.kernel) + 1


def _solve(similar: NDArray[Any], gram: Floats, targets: NDArray[Any], costs: Floats) -> Floats:
    """Minimise ``coef @ gram @ coef + costs @ shortfall**2``, halved."""
    gram += 1e-4 * gram.diagonal().mean() * np.eye(len(gram))  # covers float32's rounding
    # The curvature, judged from some of the rows, makes the loss nearly round for L-BFGS.
    stride = max(1, len(similar) // (4 * len(gram)))
    some = similar[::stride] * np.sqrt(stride * costs[::stride, None])
    root = cholesky(some.T @ some / 8 + gram, lower=True)
    row_costs = costs.astype(np.float32)[:, None]

    def coefficients(point: Floats) -> Floats:
        shaped = point.reshape(len(gram), -1)
        return solve_triangular(root, shaped, lower=True, trans="T", check_finite=False)

    def loss(point: Floats) -> tuple[float, Floats]:
        coef = coefficients(point)
        slope, single = gram @ coef, coef.astype(np.float32)
        total = float(np.vdot(coef, slope))
        for rows in gen_batches(len(similar), _BLOCK_ROWS):
            shortfall = np.maximum(1 - targets[rows] * (similar[rows] @ single), 0)
            pull = row_costs[rows] * shortfall
            total += float(np.vdot(pull, shortfall))
            slope -= similar[rows].T @ (pull * targets[rows])
        return total / 2, solve_triangular(root, slope, lower=True, check_finite=False).ravel()

    start = np.zeros(len(gram) * targets.shape[1])
    options = {"maxfun": _STEPS, "ftol": 1e-4}
    return coefficients(minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x)

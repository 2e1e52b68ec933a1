"""A support vector machine for tables whose classes overlap in too many rows for the exact one."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import minimize
from sklearn.svm import SVC
from sklearn.utils import gen_batches

from entrotex.classifiers.base import Codes, Floats
from entrotex.classifiers.kernel_machines import KernelMachine

_LANDMARKS = 250, 2000
_KERNEL_CELLS = 2**28  # 1 GB
_BLOCK_ROWS = 512
_STEPS = 40


class LandmarkMachines(KernelMachine):
    """One machine a class against the rest, at a cost that is linear in the number of rows.

    Every row counts in the squared hinge loss, but only some, the landmarks, can be support
    vectors (Nyström's method). scikit-learn's `Nystroem` with `LinearSVC` needs several times the
    memory, and cannot be interrupted.
    """

    def __init__(self, svc: SVC, X: Floats, y: Codes, costs: Floats) -> None:
        # Each class gets about as many landmarks, so that a rare one is not left with none.
        draws = np.random.default_rng(0).random(len(y)) * np.bincount(y)[y]
        super().__init__(svc, X, np.argsort(draws)[: np.clip(_KERNEL_CELLS // len(X), *_LANDMARKS)])
        similar = np.empty((len(X), len(self.support_)), np.float32)
        for rows in gen_batches(len(X), _BLOCK_ROWS):
            similar[rows] = self._similarities(X[rows]) + 1  # the constant stands for an intercept
        # Of two classes, the second one's machine is enough.
        classes = np.arange(y.max() == 1, y.max() + 1)
        targets = np.where(y[:, None] == classes, 1, -1).astype(np.float32)
        self.coef_ = _solve(similar, similar[self.support_].astype(np.float64), targets, costs)

    def _margins(self, similar: Floats) -> Floats:
        scores = (similar + 1) @ self.coef_
        if scores.shape[1] == 1:
            return scores * [-1, 1]
        second, best = np.split(np.sort(scores, axis=1)[:, -2:], 2, axis=1)
        return (scores - np.where(scores == best, second, best)) / 2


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

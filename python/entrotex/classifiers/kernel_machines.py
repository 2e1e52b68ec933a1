"""Support vector machines that predict in NumPy, which is quicker and safer than libsvm."""

from multiprocessing.pool import ThreadPool
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import minimize
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.svm import SVC
from sklearn.utils import gen_batches
from sklearn.utils.class_weight import compute_sample_weight

from entrotex import _checks as check
from entrotex.classifiers.base import Codes, Floats
from entrotex.errors import ParameterError

EXACT_ROWS = 10_000
_MOMENTARY_ROWS = 2000
_LANDMARKS = 250, 2000
_KERNEL_CELLS = 2**28  # 1 GB
_BLOCK_ROWS = 512
_STEPS = 40


def fit_svm(
    svc: SVC, X: Floats, y: Codes, exact_rows: int | None, sample_weight: Floats | None = None
) -> "KernelMachine":
    """Fit a machine with the settings of `svc`: exactly, or on landmarks above `exact_rows`."""
    limit = np.inf if exact_rows is None else check.integer("exact_rows", exact_rows, 0, 10**12)
    # With many small classes, the machines for each pair are the quicker.
    if y.any() and len(X) > limit * max(1, (y.max() + 1) / 50):
        return LandmarkMachines(svc, X, y, sample_weight)
    if len(X) < _MOMENTARY_ROWS:
        return PairMachines(svc.fit(X, y, sample_weight), X)
    with ThreadPool(1) as pool:  # libsvm ignores Ctrl-C, but waiting for it does not
        fitting = pool.apply_async(svc.fit, (X, y, sample_weight))
        while not fitting.ready():
            fitting.wait(0.1)  # an endless wait can sleep through the signal
        return PairMachines(fitting.get(), X)


class KernelMachine:
    """A kernel, and the training rows that new ones are compared with."""

    def __init__(self, svc: SVC, X: Floats, support: Codes) -> None:
        rules = {"scale": 1 / (X.shape[1] * (X.var() or 1)), "auto": 1 / X.shape[1]}
        self.kernel, self.degree, self.coef0 = svc.kernel, svc.degree, svc.coef0
        self.gamma = rules.get(svc.gamma, svc.gamma)
        self.support_, self.support_vectors_ = support, X[support]

    def margins(self, X: Floats) -> Floats:
        """Return each class's smallest margin against another, of shape (rows, classes)."""
        blocks = gen_batches(len(X), _BLOCK_ROWS)
        return np.vstack([self._margins(self._similarities(X[rows])) for rows in blocks])

    def _margins(self, similar: Floats) -> Floats:
        raise NotImplementedError

    def _similarities(self, X: Floats) -> Floats:
        if self.kernel == "precomputed":
            return X[:, self.support_]
        if callable(self.kernel):
            return self.kernel(X, self.support_vectors_)
        settings = {"gamma": self.gamma, "degree": self.degree, "coef0": self.coef0}
        rows = self.support_vectors_
        return pairwise_kernels(X, rows, self.kernel, filter_params=True, **settings)


class PairMachines(KernelMachine):
    """A fitted `SVC`: one machine for each pair of classes."""

    def __init__(self, svc: SVC, X: Floats) -> None:
        super().__init__(svc, X, svc.support_)
        sign = -1 if len(svc.classes_) == 2 else 1  # only then does positive mean the second class
        self.dual_coef_, self.intercept_ = sign * svc.dual_coef_, sign * svc.intercept_
        self.n_support_, self.n_iter_ = svc.n_support_, svc.n_iter_

    def _margins(self, similar: Floats) -> Floats:
        classes, starts = len(self.n_support_), np.r_[0, self.n_support_.cumsum()]
        margins = np.full((len(similar), classes), np.inf)
        intercepts = np.split(self.intercept_, np.arange(classes - 1, 1, -1).cumsum())
        # One class against all later ones at a time: all pairs at once would fill the memory.
        for first, intercept in enumerate(intercepts):
            own, later = slice(*starts[first : first + 2]), slice(starts[first + 1], None)
            theirs = similar[:, later] * self.dual_coef_[first, later]
            duels = np.add.reduceat(theirs, starts[first + 1 : -1] - later.start, axis=1)
            duels += similar[:, own] @ self.dual_coef_[first:, own].T + intercept
            margins[:, first] = np.minimum(margins[:, first], duels.min(axis=1))
            margins[:, first + 1 :] = np.minimum(margins[:, first + 1 :], -duels)
        return margins


class LandmarkMachines(KernelMachine):
    """One machine a class against the rest, at a cost that is linear in the number of rows.

    Every row counts in the squared hinge loss, but only some, the landmarks, can be support
    vectors (Nyström's method). scikit-learn's `Nystroem` with `LinearSVC` needs several times the
    memory, and cannot be interrupted.
    """

    def __init__(self, svc: SVC, X: Floats, y: Codes, weights: Floats | None) -> None:
        if svc.kernel not in ("linear", "poly", "rbf"):
            raise ParameterError(
                f"{len(X):,} rows are too many for kernel={svc.kernel!r}; choose rbf, poly or "
                "linear, or give exact_rows=None and wait"
            )
        # Each class gets about as many landmarks, so that a rare one is not left with none.
        draws = np.random.default_rng(0).random(len(y)) * np.bincount(y)[y]
        super().__init__(svc, X, np.argsort(draws)[: np.clip(_KERNEL_CELLS // len(X), *_LANDMARKS)])
        similar = np.empty((len(X), len(self.support_)), np.float32)
        for rows in gen_batches(len(X), _BLOCK_ROWS):
            similar[rows] = self._similarities(X[rows]) + 1  # the constant stands for an intercept
        # Of two classes, the second one's machine is enough.
        classes = np.arange(y.max() == 1, y.max() + 1)
        targets = np.where(y[:, None] == classes, 1, -1).astype(np.float32)
        costs = check.positive("C", svc.C) * compute_sample_weight(svc.class_weight, y)
        costs *= 1 if weights is None else weights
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

"""Fit a support vector machine in a time that grows about as the number of rows does."""

from contextlib import suppress
from itertools import combinations
from multiprocessing.pool import ThreadPool
from typing import Any

import numpy as np
from sklearn.svm import SVC
from sklearn.utils.class_weight import compute_sample_weight

from entrotex import _checks as check
from entrotex.classifiers.base import Codes, Floats
from entrotex.classifiers.kernel_machines import KernelMachine, PairMachines
from entrotex.classifiers.landmarks import LandmarkMachines
from entrotex.errors import ParameterError

EXACT_ROWS = 4000
_OTHER_KERNELS_ROWS = 20_000
_MOMENTARY_ROWS = 2000
# The working set of one pair of classes.
_FIRST_ROWS = 100, 1000  # of each class
_MOST_ROWS = 6000
# The share of the loss that may stay outside it. A Gaussian's errors stay where they are made;
# under the other kernels they tilt the whole boundary.
_GAPS = {"rbf": 0.2, "linear": 0.03, "poly": 0.03}
_ROUNDS = 12
_BLOCK_ROWS = 2048


class _TooHardError(Exception):
    """Two classes overlap in more rows than a working set holds."""


def fit_svm(
    svc: SVC, X: Floats, y: Codes, exact_rows: int | None, sample_weight: Floats | None = None
) -> KernelMachine:
    """Fit a machine with the settings of `svc`, by libsvm alone up to `exact_rows` rows."""
    limit = np.inf if exact_rows is None else check.integer("exact_rows", exact_rows, 0, 10**12)
    # Where the classes are many and small, every pair is a small job already.
    is_large = y.any() and len(X) > limit * max(1, (y.max() + 1) / 10)
    if is_large and svc.kernel in _GAPS:
        costs = check.positive("C", svc.C) * compute_sample_weight(svc.class_weight, y)
        costs *= 1 if sample_weight is None else sample_weight
        with suppress(_TooHardError):
            return WorkingSetMachines(svc, X, y, costs)
        return LandmarkMachines(svc, X, y, costs)
    if is_large and len(X) > _OTHER_KERNELS_ROWS:
        raise ParameterError(
            f"{len(X):,} rows are too many for kernel={svc.kernel!r}; choose rbf, poly or linear, "
            "or give exact_rows=None and wait"
        )
    return PairMachines(_interruptible_fit(svc, X, y, sample_weight), X)


class WorkingSetMachines(PairMachines):
    """The machines of an `SVC`, each fitted on only the rows that come near its boundary.

    The other rows would not be support vectors. They are checked by matrix products, which are
    many times quicker than libsvm's own kernel.
    """

    def __init__(self, svc: SVC, X: Floats, y: Codes, costs: Floats) -> None:
        KernelMachine.__init__(self, svc, X, y[:0])
        # Distances survive float32 once the offset is gone. libsvm keeps its kernel in it too.
        rows = (X - X.mean(axis=0)).astype(np.float32) if self.kernel == "rbf" else X
        shuffled = np.random.default_rng(0).permutation(len(y))
        members = [shuffled[y[shuffled] == code] for code in range(y.max() + 1)]
        dual, intercepts = np.zeros((len(members) - 1, len(y))), []
        for (i, first), (j, second) in combinations(enumerate(members), 2):
            pair, signs = np.r_[first, second], np.repeat([1, -1], [len(first), len(second)])
            # A looser tolerance than for the whole table: the set itself is no more exact.
            solver = SVC(kernel="precomputed", tol=30 * svc.tol, max_iter=svc.max_iter)
            coef, intercept = _fit_pair(solver, self, rows[pair], signs, costs[pair])
            dual[j - 1, first], dual[i, second] = np.split(coef, [len(first)])  # libsvm's layout
            intercepts.append(intercept)
        self.support_ = np.concatenate([own[dual[:, own].any(axis=0)] for own in members])
        self.support_vectors_, self.n_support_ = X[self.support_], np.bincount(y[self.support_])
        self.dual_coef_, self.intercept_ = dual[:, self.support_], np.array(intercepts)


def _fit_pair(
    solver: SVC, machine: KernelMachine, X: Any, signs: Codes, costs: Floats
) -> tuple[Floats, float]:
    """Return each row's signed dual coefficient, and the intercept."""
    first = np.clip(len(X) // 12, *_FIRST_ROWS)
    working = np.concatenate([np.flatnonzero(signs == sign)[:first] for sign in (1, -1)])
    for _ in range(_ROUNDS):
        similar = machine.between(chosen := X[working], chosen)
        _interruptible_fit(solver, similar, signs[working], costs[working])
        coef, intercept = solver.dual_coef_[0].astype(X.dtype), solver.intercept_[0]
        vectors, outside = chosen[solver.support_], np.setdiff1d(np.arange(len(X)), working)
        sums = np.empty(len(X))
        sums[working] = coef @ similar[solver.support_]
        for start in range(0, len(outside), _BLOCK_ROWS):
            rows = outside[start : start + _BLOCK_ROWS]
            sums[rows] = machine.between(X[rows], vectors) @ coef
        margins = signs * (sums + intercept)
        # What the rows left out add to the loss bounds how far it is from the least.
        gap = costs[outside] @ np.maximum(1 - margins[outside], 0)
        if gap <= _GAPS[machine.kernel] * np.abs(coef).sum():
            every = np.zeros(len(X))
            every[working[solver.support_]] = solver.dual_coef_[0]
            return every, intercept
        nearest = outside[np.argsort(margins[outside])[: len(vectors) + 100]]
        working = np.r_[working[margins[working] < 1.5], nearest[margins[nearest] < 1.1]]
        if len(working) > _MOST_ROWS or np.count_nonzero(margins < 0) > _MOST_ROWS / 2:
            break
    raise _TooHardError


def _interruptible_fit(svc: SVC, X: Floats, y: Codes, weights: Floats | None) -> SVC:
    if len(X) < _MOMENTARY_ROWS:
        return svc.fit(X, y, weights)
    with ThreadPool(1) as pool:  # libsvm ignores Ctrl-C, but waiting for it does not
        fitting = pool.apply_async(svc.fit, (X, y, weights))
        while not fitting.ready():
            fitting.wait(0.1)  # an endless wait can sleep through the signal
        return fitting.get()

"""Support vector machines that predict in NumPy, which is quicker and safer than libsvm."""

import numpy as np
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.svm import SVC
from sklearn.utils import gen_batches

from entrotex import _checks as check
from entrotex.classifiers.base import Codes, Floats

_BLOCK_ROWS = 512


class KernelMachine:
    """A kernel, and the training rows that new ones are compared with."""

    def __init__(self, svc: SVC, X: Floats, support: Codes) -> None:
        rules = {"scale": 1 / (X.shape[1] * (X.var() or 1)), "auto": 1 / X.shape[1]}
        self.kernel, self.degree, self.coef0 = svc.kernel, svc.degree, svc.coef0
        self.gamma = check.number("gamma", rules.get(svc.gamma, svc.gamma), 0, np.inf)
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
        return self.between(X, self.support_vectors_)

    def between(self, X: Floats, Y: Floats) -> Floats:
        """Return the kernel between each row of `X` and each of `Y`."""
        if callable(self.kernel):
            return self.kernel(X, Y)
        if self.kernel == "rbf":  # scikit-learn's works in float64 only, at half the speed
            exponents = (2 * self.gamma * X) @ Y.T
            exponents -= self.gamma * np.square(X).sum(axis=1, keepdims=True)
            exponents -= self.gamma * np.einsum("ij,ij->i", Y, Y)
            return np.exp(exponents, out=exponents)
        settings = {"gamma": self.gamma, "degree": self.degree, "coef0": self.coef0}
        return pairwise_kernels(X, Y, self.kernel, filter_params=True, **settings)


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

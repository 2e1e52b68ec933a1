"""One coefficient of a linear model, with an error that holds for few and unequal groups.

The error is Bell and McCaffrey's (2002) bias-reduced sandwich, known as CR2, with Satterthwaite's
degrees of freedom. SciPy and statsmodels have only the plain sandwich, which is too small when
groups are few. For two classes it is Welch's error, and for pairs that of the paired t test.
"""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from entrotex.extraction.table import Indices
from entrotex.measures.inputs import Floats

_FULL_LEVERAGE = 1 - 1e-5


def summing(codes: Indices) -> csr_array:
    """Give the matrix that adds up the rows of each code."""
    return csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))))


def span(design: Floats) -> Floats:
    """Give an orthonormal basis of columns whose entries are of the order of 1, or rounding."""
    vectors, lengths, _ = np.linalg.svd(design, full_matrices=False)
    return np.asarray(vectors[:, lengths > 1e-8])


class Sandwich:
    """The least-squares coefficient of `x`, for any number of columns of values.

    Parameters
    ----------
    x : ndarray of shape (n,)
        What is left of the regressor once `others` are taken out.
    others : ndarray of shape (n, p)
        An orthonormal basis of the other regressors.
    unit : ndarray of shape (n,)
        Numbers the independent groups of rows, from 0.
    """

    def __init__(self, x: Floats, others: Floats, unit: Indices) -> None:
        self.basis = np.column_stack([others, x / np.linalg.norm(x)])
        self.weights, self._by_unit = x / (x @ x), summing(unit)
        # A fit leans towards each group, which shrinks its residuals. These weights undo that.
        self._inflated, lost = self.weights.copy(), 0.0
        for rows in _equal_groups(unit):
            vectors, lengths, _ = np.linalg.svd(self.basis[rows], full_matrices=False)
            along = np.einsum("grk,gr->gk", vectors, self.weights[rows])
            is_free = lengths**2 < _FULL_LEVERAGE
            gain = is_free / np.sqrt(np.where(is_free, 1 - lengths**2, 1))
            self._inflated[rows] += np.einsum("grk,gk->gr", vectors, (gain - 1) * along)
            lost += np.sum(along[~is_free] ** 2)
        #: The share of the coefficient's variance that no residual shows, as one group decides it.
        self.unseen = float(lost * (x @ x))

    def residuals(self, values: Floats) -> Floats:
        """Give what the model leaves of values of shape (n, columns)."""
        return values - self.basis @ (self.basis.T @ values)

    def variance(self, residuals: Floats) -> Floats:
        """Estimate each column's coefficient's variance, from the groups' scatter."""
        return np.sum((self._by_unit @ (self._inflated[:, None] * residuals)) ** 2, axis=0)

    def calibration(self, scatter: Floats) -> tuple[Floats, Floats]:
        """Give the factor that rids `variance` of bias, and its degrees of freedom.

        Both hold if the rows have the variances `scatter`, of shape (n, columns).
        """
        # `variance` is a quadratic form in the errors, whose matrix among the groups is
        # diag(own) + left @ right.T. Its trace and norm need no array of groups by groups.
        inflated, basis, (rows, columns) = self._inflated[:, None], self.basis, scatter.shape
        own = (self._by_unit @ (inflated**2 * scatter)).T
        plain = self._by_unit @ (inflated * basis)
        scattered = scatter[:, :, None] * basis[:, None]
        mixed = self._by_unit @ (inflated * scattered.reshape(rows, -1))
        mixed = mixed.reshape(len(plain), columns, -1).transpose(1, 0, 2)
        inner = basis.T @ scattered.transpose(1, 0, 2)
        plain = np.broadcast_to(plain, mixed.shape)
        left, right = np.dstack([plain @ inner - mixed, -plain]), np.dstack([plain, mixed])
        diagonal = np.sum(left * right, axis=2)
        trace = np.sum(own + diagonal, axis=1)
        norm = np.sum(own * (own + 2 * diagonal), axis=1)
        norm += np.sum((left.mT @ left) * (right.mT @ right), axis=(1, 2))
        return self.weights**2 @ scatter / trace, trace**2 / norm


def _equal_groups(unit: Indices) -> Iterator[Indices]:
    """Give the rows of all groups of one size at a time, in the shape (groups, size)."""
    order = np.argsort(unit, kind="stable")
    sizes = np.bincount(unit)[unit[order]]
    return (order[sizes == size].reshape(-1, size) for size in np.unique(sizes))

"""The default classifier for whole images."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.linalg import solve
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.covariance import ledoit_wolf_shrinkage
from sklearn.preprocessing import StandardScaler
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from entrotex.classifiers.standard import EXACT_ROWS, SVM
from entrotex.measures import parameters as check

# In standard deviations. Past it, one odd column of an unfamiliar image would outvote the rest.
_REACH = 4.0
# An SVM's margins are near ±1. This puts them on the scale of log-odds.
_MARGIN_WEIGHT = 4.0


class Auto(ClassifierMixin, BaseEstimator):
    """A Gaussian SVM plus a shrunken linear discriminant; the default for whole images.

    The SVM bends round classes of any shape. The discriminant sees through correlated columns,
    and needs fewer images. Their scores are added; the result is not a calibrated probability.

    Parameters
    ----------
    C : float
        The SVM's cost of a training error.
    linear_weight : float
        The weight of the discriminant's log-odds, which are far too confident as they come.
    exact_rows : int or None
        Above this many rows, the SVM is fitted on landmarks, in linear time. None is never.
    """

    added_parameters: ClassVar = {"exact_rows": None}

    def __init__(
        self, *, C: float = 10.0, linear_weight: float = 0.1, exact_rows: int | None = EXACT_ROWS
    ) -> None:
        self.exact_rows = exact_rows
        self.C = C
        self.linear_weight = linear_weight

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit both models to a table of shape (n_samples, n_features) and its labels."""
        weight = check.number("linear_weight", self.linear_weight, 0, 1)
        values, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        self.scaler_ = StandardScaler().set_output(transform="default").fit(values)
        values = self._standard(values)
        self.svm_ = SVM(C=self.C, exact_rows=self.exact_rows, scale=False).fit(values, codes)
        self.coef_, self.intercept_ = (weight * part for part in _discriminant(values, codes))
        return self

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        """Return scores of shape (n_samples, n_classes); each row sums to 1."""
        check_is_fitted(self)
        values = self._standard(validate_data(self, X, dtype=np.float64, reset=False))
        margins = self.svm_.decision_function(values)
        if margins.ndim == 1:
            margins = np.column_stack([-margins, margins])
        return softmax(_MARGIN_WEIGHT * margins + values @ self.coef_ + self.intercept_, axis=1)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return the label with the highest score for each row."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _standard(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        return self.scaler_.transform(values).clip(-_REACH, _REACH)


def _discriminant(
    values: NDArray[np.float64], codes: NDArray[np.intp]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the weights and offsets of a linear discriminant with a Ledoit–Wolf covariance.

    scikit-learn's shrinks each class on its own, which fails for a class of one or two images.
    """
    means = np.array([values[codes == code].mean(axis=0) for code in range(codes.max() + 1)])
    residuals = values - means[codes]
    # The floor keeps a column that happens not to vary within the classes from deciding alone.
    spreads = np.sqrt(residuals.var(axis=0) + 1e-2)
    residuals, means = residuals / spreads, means / spreads
    shrinkage = max(ledoit_wolf_shrinkage(residuals, assume_centered=True), 0.05)
    covariance = (1 - shrinkage) * residuals.T @ residuals / len(values)
    covariance[np.diag_indices_from(covariance)] += shrinkage
    weights = solve(covariance, means.T, assume_a="pos")
    priors = np.log(np.bincount(codes) / len(codes))
    return weights / spreads[:, None], priors - (means.T * weights).sum(axis=0) / 2

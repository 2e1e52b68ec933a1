"""What the classifiers of a feature table share: checked input, numbered labels, and `predict`."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.preprocessing import StandardScaler
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from entrotex.errors import ParameterError

Floats = NDArray[np.float64]
#: Each row's class, as an index into the sorted labels.
Codes = NDArray[np.intp]


class TableClassifier(ClassifierMixin, BaseEstimator):
    """A classifier whose subclasses implement `_fit` and `_scores` on plain arrays."""

    def _fit(self, values: Floats, codes: Codes, weights: Floats | None) -> None:
        raise NotImplementedError

    def _scores(self, values: Floats) -> Floats:
        raise NotImplementedError

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to a table of shape (samples, features), its labels, and optionally their weights."""
        values, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        weights = None if sample_weight is None else np.asarray(sample_weight, dtype=np.float64)
        if weights is not None:
            if weights.shape != labels.shape or not (weights.min() >= 0 < weights.sum() < np.inf):
                raise ParameterError("sample_weight needs one weight >= 0 a sample, not all zero")
            values, labels, weights = (part[weights > 0] for part in (values, labels, weights))
        self.classes_, codes = np.unique(labels, return_inverse=True)
        self._fit(values, codes, weights)
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Return scores of shape (samples, classes), in the order of `classes_`. Rows sum to 1."""
        return self._scores(self._checked(X))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return the label with the highest score for each row of a table."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _checked(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return validate_data(self, X, dtype=np.float64, reset=False)


def fit_scaler(values: Floats, weights: Floats | None) -> StandardScaler:
    """Fit a scaler that gives arrays, whatever scikit-learn's configuration says."""
    return StandardScaler().set_output(transform="default").fit(values, sample_weight=weights)

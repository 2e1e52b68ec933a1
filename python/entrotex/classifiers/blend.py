"""The default classifier for tiles."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import check_is_fitted, validate_data

from entrotex.classifiers.standard import GradientBoosting, Logistic
from entrotex.measures import parameters as check

# In standard deviations. Past it, one odd column of an unfamiliar frame would outvote the rest.
_LINEAR_REACH = 3.0


class Blend(ClassifierMixin, BaseEstimator):
    """The mean of gradient boosting's and a logistic regression's scores; the default for tiles.

    The trees fit the frames that they have seen more closely; the heavily penalised linear model
    carries over better to new ones, and needs fewer.

    Parameters
    ----------
    linear_share : float, default=0.5
        The weight of the logistic regression, from 0 to 1.
    C : float, default=0.01
        The inverse of its L2 penalty.
    max_iter : int, default=120
        The rounds of boosting.
    random_state : int, optional
        Seeds the features that each split sees.

    Attributes
    ----------
    trees_ : GradientBoosting
    linear_ : Logistic
    scaler_ : StandardScaler
    classes_ : ndarray
    """

    def __init__(
        self,
        *,
        linear_share: float = 0.5,
        C: float = 0.01,
        max_iter: int = 120,
        random_state: int | None = None,
    ) -> None:
        self.linear_share = linear_share
        self.C = C
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit both models to a table of shape (n_samples, n_features) and its labels."""
        check.number("linear_share", self.linear_share, 0, 1)
        values, labels = validate_data(self, X, y, dtype=np.float64)
        self.trees_ = GradientBoosting(
            max_iter=self.max_iter,
            max_leaf_nodes=15,
            max_bins=31,
            max_features=0.15,
            random_state=self.random_state,
        ).fit(values, labels)
        self.scaler_ = StandardScaler().set_output(transform="default").fit(values)
        self.linear_ = Logistic(C=self.C, scale=False).fit(self._standard(values), labels)
        self.classes_, self.n_iter_ = self.trees_.classes_, self.trees_.n_iter_
        return self

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        """Return scores of shape (n_samples, n_classes); each row sums to 1."""
        check_is_fitted(self)
        values = validate_data(self, X, dtype=np.float64, reset=False)
        trees = self.trees_.predict_proba(values)
        linear = self.linear_.predict_proba(self._standard(values))
        return (1 - self.linear_share) * trees + self.linear_share * linear

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return the label with the highest score for each row."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _standard(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        return self.scaler_.transform(values).clip(-_LINEAR_REACH, _LINEAR_REACH)

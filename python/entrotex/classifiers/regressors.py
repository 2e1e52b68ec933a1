"""Regressors, which predict a number from the same tables that classifiers take."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GroupKFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import check_is_fitted, validate_data

from entrotex import _checks as check
from entrotex.classifiers.base import Floats, fit_scaler

_PENALTIES = np.logspace(-4, 2, 13)
_LANDMARKS = 1000
# In standard deviations. Past it, one odd column of an unfamiliar image would outweigh the rest.
_REACH = 4.0


@dataclass(kw_only=True, repr=False, eq=False)
class AutoRegressor(RegressorMixin, BaseEstimator):
    """Ridge regression on standardised columns and a Gaussian kernel; the default for a target.

    The linear part carries a trend beyond the training samples, and the kernel bends it. The
    penalty is chosen by cross-validation on the training samples, by whole groups if given.

    Parameters
    ----------
    kernel_weight : float
        The Gaussian kernel's share of the model, from 0 (linear) to 1.
    random_state : int, optional
        Chooses the 1,000 samples on which the kernel of a larger table is centred.

    Examples
    --------
    >>> line = AutoRegressor(kernel_weight=0).fit([[0], [1], [2], [3]], [1, 3, 5, 7])
    >>> line.predict([[4]]).round(2)
    array([9.])
    """

    kernel_weight: float = 0.5
    random_state: int | None = None

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Fit to a table of shape (n_samples, n_features) and its numbers."""
        share = check.number("kernel_weight", self.kernel_weight, 0, 1)
        values, numbers = validate_data(self, X, y, y_numeric=True, ensure_min_samples=2)
        self.scaler_ = fit_scaler(values, None)
        values = self._standard(values)
        landmarks = min(len(values), _LANDMARKS)
        kernel = Nystroem(gamma=0.5, n_components=landmarks, random_state=self.random_state)
        kernel.set_output(transform="default").fit(values)
        weights = np.sqrt([1 - share, share])
        terms = np.hstack([weights[0] * values, weights[1] * kernel.transform(values)])
        count = len(values) if groups is None else len(np.unique(groups))
        # Leaving out one sample at a time is far quicker, but its group would give it away.
        folds = None
        if 1 < count < len(values):
            folds = list(GroupKFold(min(5, count)).split(terms, groups=groups))
        search = RidgeCV(_PENALTIES, cv=folds, scoring="neg_mean_squared_error")
        # In scikit-learn 1.6, RidgeCV's own weights are wrong if the terms are of low rank.
        ridge = Ridge(search.fit(terms, numbers).alpha_).fit(terms, numbers)
        linear, bent = np.split(ridge.coef_, [values.shape[1]])
        self.coef_, self.intercept_ = weights[0] * linear, float(ridge.intercept_)
        self.landmarks_, self.dual_coef_ = (
            kernel.components_,
            weights[1] * bent @ kernel.normalization_,
        )
        return self

    def predict(self, X: Any) -> Floats:
        """Give a number for each row."""
        check_is_fitted(self)
        values = self._standard(validate_data(self, X, reset=False))
        bent = rbf_kernel(values, self.landmarks_, 0.5) @ self.dual_coef_
        return values @ self.coef_ + bent + self.intercept_

    def _standard(self, values: Floats) -> Floats:
        """Give rows whose squared length is about 1, however many columns there are."""
        return self.scaler_.transform(values).clip(-_REACH, _REACH) / np.sqrt(values.shape[1])


def ridge() -> Pipeline:
    """Linear ridge regression on standardised columns, with a cross-validated penalty."""
    return make_pipeline(StandardScaler(), RidgeCV(np.logspace(-3, 5, 17)))

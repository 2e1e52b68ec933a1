"""The default classifier for whole images."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import softmax
from sklearn.covariance import ledoit_wolf_shrinkage
from sklearn.svm import SVC

from entrotex import _checks as check
from entrotex.classifiers.base import Codes, Floats, TableClassifier, fit_scaler
from entrotex.classifiers.svm_fitting import EXACT_ROWS, fit_svm

# In standard deviations. Past it, one odd column of an unfamiliar image would outvote the rest.
_REACH = 4.0
# An SVM's margins are near ±1. This puts them on the scale of log-odds.
_MARGIN_WEIGHT = 4.0


@dataclass(kw_only=True, repr=False, eq=False)
class Auto(TableClassifier):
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
        Above this many rows, the SVM is fitted on those that matter, in nearly linear time.
        None always fits it on all.
    """

    C: float = 10.0
    linear_weight: float = 0.1
    exact_rows: int | None = EXACT_ROWS
    added_parameters: ClassVar = {"exact_rows": None}

    def _fit(self, values: Floats, codes: Codes, weights: Floats | None) -> None:
        share = check.number("linear_weight", self.linear_weight, 0, 1)
        self.scaler_ = fit_scaler(values, weights)
        values = self._standard(values)
        self.svm_ = fit_svm(SVC(C=self.C), values, codes, self.exact_rows, weights)
        counts = np.ones(len(codes)) if weights is None else weights / weights.mean()
        self.coef_, self.intercept_ = (share * p for p in _discriminant(values, codes, counts))

    def _scores(self, values: Floats) -> Floats:
        values = self._standard(values)
        linear = values @ self.coef_ + self.intercept_
        return softmax(_MARGIN_WEIGHT * self.svm_.margins(values) + linear, axis=1)

    def _standard(self, values: Floats) -> Floats:
        return self.scaler_.transform(values).clip(-_REACH, _REACH)


def _discriminant(values: Floats, codes: Codes, counts: Floats) -> tuple[Floats, Floats]:
    """Return the weights and offsets of a linear discriminant with a Ledoit–Wolf covariance.

    scikit-learn's shrinks each class on its own, which fails for a class of one or two images.
    """
    members = (codes == code for code in range(codes.max() + 1))
    means = np.array([np.average(values[own], 0, counts[own]) for own in members])
    residuals = (values - means[codes]) * np.sqrt(counts)[:, None]
    # The floor keeps a column that happens not to vary within the classes from deciding alone.
    spreads = np.sqrt(np.square(residuals).mean(axis=0) + 1e-2)
    residuals, means = residuals / spreads, means / spreads
    shrinkage = max(ledoit_wolf_shrinkage(residuals, assume_centered=True), 0.05)
    covariance = (1 - shrinkage) * residuals.T @ residuals / len(values)
    covariance[np.diag_indices_from(covariance)] += shrinkage
    weights = cho_solve(cho_factor(covariance), means.T)
    priors = np.log(np.bincount(codes, counts) / len(codes))
    return weights / spreads[:, None], priors - (means.T * weights).sum(axis=0) / 2

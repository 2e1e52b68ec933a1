"""The default classifier for tiles."""

from dataclasses import dataclass

from entrotex import _checks as check
from entrotex.classifiers.base import Codes, Floats, TableClassifier, fit_scaler
from entrotex.classifiers.standard import GradientBoosting, Logistic

# In standard deviations. Past it, one odd column of an unfamiliar frame would outvote the rest.
_LINEAR_REACH = 3.0
_TREES = {"max_leaf_nodes": 15, "max_bins": 31, "max_features": 0.15}


@dataclass(kw_only=True, repr=False, eq=False)
class Blend(TableClassifier):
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
    """

    linear_share: float = 0.5
    C: float = 0.01
    max_iter: int = 120
    random_state: int | None = None

    def _fit(self, values: Floats, codes: Codes, weights: Floats | None) -> None:
        check.number("linear_share", self.linear_share, 0, 1)
        trees = GradientBoosting(max_iter=self.max_iter, random_state=self.random_state, **_TREES)
        self.trees_ = trees.fit(values, codes, weights)
        self.scaler_, self.n_iter_ = fit_scaler(values, weights), trees.n_iter_
        self.linear_ = Logistic(C=self.C, scale=False).fit(self._standard(values), codes, weights)

    def _scores(self, values: Floats) -> Floats:
        trees = self.trees_.predict_proba(values)
        linear = self.linear_.predict_proba(self._standard(values))
        return (1 - self.linear_share) * trees + self.linear_share * linear

    def _standard(self, values: Floats) -> Floats:
        return self.scaler_.transform(values).clip(-_LINEAR_REACH, _LINEAR_REACH)

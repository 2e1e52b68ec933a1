"""Paper B's ways of choosing antecedents, as a scikit-learn selector."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, Self, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from entrotex import _checks as check
from entrotex.classifiers.base import Floats
from entrotex.classifiers.fuzzy.triangles import TriangleFit, fit_triangles
from entrotex.errors import ParameterError

SelectionMethod = Literal["vertex_distance", "centre_distance", "drop_narrow"]

_DEFAULT_THRESHOLDS = {"vertex_distance": 0.2, "centre_distance": 0.05, "drop_narrow": 0.25}


@dataclass(repr=False, eq=False)
class AntecedentSelector(SelectorMixin, BaseEstimator):
    """Keep the features whose triangles differ most between the classes.

    Distances and widths are in shares of a feature's range. With more than two classes, the pair
    that differs most counts.

    Parameters
    ----------
    method : {"centre_distance", "vertex_distance", "drop_narrow"}, default="centre_distance"
        Score a feature by the distance between the cores (the paper's section 4.4), by the sum
        of the distances between all three vertices (4.3), or by its narrowest support.
    threshold : float, optional
        Keep the features that score above this. By default 0.05, 0.2 and 0.25 for the three
        methods, and then the best feature is kept even if it scores less.
    k : int, optional
        Keep at most this many, the best. Given alone, it replaces the default threshold.
    min_width : float, default=0
        With any method, first drop the features where a class's support is narrower than this.
    fitting : {"histogram", "mean", "median"}, default="histogram"
        How the triangles are fitted.

    Attributes
    ----------
    scores_ : ndarray of shape (features,)
    widths_ : ndarray of shape (features,)
        The narrowest support among the classes.
    support_ : ndarray of bool

    Examples
    --------
    >>> X = [[0.0, 0.1], [1.0, 0.2], [0.0, 0.8], [1.0, 0.9]]
    >>> AntecedentSelector(k=1).fit(X, [0, 0, 1, 1]).get_support().tolist()
    [False, True]
    """

    method: SelectionMethod = "centre_distance"
    _: KW_ONLY
    threshold: float | None = None
    k: int | None = None
    min_width: float = 0.0
    fitting: TriangleFit = "histogram"

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit a triangle to each class and feature, and choose the features."""
        check.choice("method", self.method, get_args(SelectionMethod))
        check.number("min_width", self.min_width, 0, 1)
        check.number("threshold", 0 if self.threshold is None else self.threshold, 0, 3)
        table, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        codes = np.unique(labels, return_inverse=True)[1]
        span = np.ptp(table, axis=0)
        shares = (table - table.min(axis=0)) / np.where(span > 0, span, 1.0)
        triangles = fit_triangles(shares, codes, self.fitting)
        self.widths_ = (triangles[..., 2] - triangles[..., 0]).min(axis=0)
        self.scores_ = self._scores(triangles)
        self.support_ = self._choose()
        return self

    def _scores(self, triangles: Floats) -> Floats:
        if self.method == "drop_narrow":
            return self.widths_.copy()
        vertices = triangles if self.method == "vertex_distance" else triangles[..., 1:2]
        return np.max([np.abs(vertices - own).sum(axis=2).max(axis=0) for own in vertices], axis=0)

    def _choose(self) -> NDArray[np.bool_]:
        ranked = np.argsort(-self.scores_, kind="stable")
        ranked = ranked[self.widths_[ranked] >= self.min_width]
        # Rounding keeps a distance of exactly 20 bins from passing 0.2 by accident.
        scores = self.scores_[ranked].round(12)
        if self.threshold is not None:
            ranked = ranked[scores > self.threshold]
        elif self.k is None:
            ranked = ranked[: max(1, int((scores > _DEFAULT_THRESHOLDS[self.method]).sum()))]
        if not len(ranked):
            raise ParameterError(
                f"no feature passes threshold={self.threshold} and min_width={self.min_width}: "
                f"the best score is {self.scores_.max():.3g}, the widest support "
                f"{self.widths_.max():.3g}"
            )
        most = None if self.k is None else check.integer("k", self.k, 1, 10**9)
        return np.isin(np.arange(len(self.scores_)), ranked[:most])

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

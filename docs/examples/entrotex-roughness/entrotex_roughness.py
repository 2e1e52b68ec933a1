"""An example plugin for entrotex: one feature and one classifier."""

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data


def roughness(image, lag=1, power=1.0, spacing=None):
    """Mean difference between pixels `lag` apart, in standard deviations, over their spacing.

    The image is a picture or a volume, and a masked array if it has a region.
    """
    image = image.astype(float)
    spread = image.std() or 1.0
    row_step, column_step = spacing[-2:] if spacing else (1, 1)
    down = abs(image[..., lag:, :] - image[..., :-lag, :]) / (spread * row_step)
    across = abs(image[..., lag:] - image[..., :-lag]) / (spread * column_step)
    return {"down": (down**power).mean(), "across": (across**power).mean()}


roughness.uses_brightness = False


class NearestMedian(ClassifierMixin, BaseEstimator):
    """The class whose median is nearest, in the Minkowski distance of order `p`."""

    def __init__(self, p=1):
        self.p = p

    def fit(self, X, y):
        X, y = validate_data(self, X, y, dtype=float)
        check_classification_targets(y)
        self.classes_ = np.unique(y)
        self.medians_ = np.array([np.median(X[y == label], axis=0) for label in self.classes_])
        self.spread_ = np.where(X.std(axis=0) > 0, X.std(axis=0), 1)
        return self

    def predict(self, X):
        check_is_fitted(self)
        X = validate_data(self, X, dtype=float, reset=False)
        offsets = (X[:, None] - self.medians_) / self.spread_
        return self.classes_[np.linalg.norm(offsets, self.p, axis=2).argmin(axis=1)]

"""Choosing where a two-class score turns from no to yes."""

import numpy as np
from numpy.typing import NDArray


def best_threshold(scores: NDArray[np.float64], positive: NDArray[np.bool_]) -> float:
    """Return the threshold t at which ``scores > t`` has the highest Matthews correlation.

    It lies half-way between two neighbouring scores, so swapping the classes and negating
    the scores negates it. Scores that are all equal give that score.
    """
    # scikit-learn's TunedThresholdClassifierCV must fit an estimator itself and tries a grid.
    # Here the scores are given, as log-odds or smoothed over frames, and every cut is tried.
    levels, level_of = np.unique(scores, return_inverse=True)
    if len(levels) == 1:
        return float(levels[0])
    below = np.cumsum(np.bincount(level_of))[:-1].astype(np.float64)
    missed = np.cumsum(np.bincount(level_of, weights=positive))[:-1]
    # The correlation, without the factors that no threshold changes.
    merit = (below * positive.sum() - missed * len(scores)) / np.sqrt(below * (len(scores) - below))
    best = np.flatnonzero(merit >= merit.max() - 1e-12 * np.abs(merit).max())
    return float(np.median(levels[best] / 2 + levels[best + 1] / 2))

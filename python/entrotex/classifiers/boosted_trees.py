"""Boosted trees as plain arrays, which a model file can hold with no risk to its reader."""

from contextlib import suppress
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.utils import gen_batches

from entrotex.classifiers.base import Floats
from entrotex.classifiers.compatibility import parts_of


class BoostedTrees:
    """The trees of a `HistGradientBoostingClassifier`, evaluated in NumPy.

    A row that goes right at a split rules out the leaves to its left, which are bits of a mask.
    The first leaf that no split rules out is the row's own.
    """

    def __init__(self, booster: Any, row: Floats) -> None:
        records = (part for part in parts_of(booster) if isinstance(part, np.ndarray))
        trees = [nodes for nodes in records if "is_leaf" in (nodes.dtype.names or ())]
        shape = len(trees), max(map(len, trees)) // 2 + 1
        self.columns, self.thresholds = np.zeros(shape, np.intp), np.zeros(shape)
        self.masks = np.zeros(shape, np.min_scalar_type(2 ** shape[1] - 1))
        self.leaves = np.zeros(shape)
        for tree, nodes in enumerate(trees):
            is_leaf = nodes["is_leaf"] == 1
            splits, bits = nodes[~is_leaf], 2 ** (is_leaf.cumsum() - is_leaf).astype(np.uint64)
            self.columns[tree, : len(splits)] = splits["feature_idx"]
            self.thresholds[tree, : len(splits)] = splits["num_threshold"]
            self.masks[tree, : len(splits)] = bits[splits["right"]] - bits[splits["left"]]
            self.leaves[tree, : len(splits) + 1] = nodes["value"][is_leaf]
        self.n_iter_ = booster.n_iter_
        self.offsets = np.ravel(booster.decision_function(row)) - self._sums(row)[0]

    def predict_proba(self, values: Floats) -> Floats:
        """Return scores of shape (rows, classes)."""
        blocks = gen_batches(len(values), max(1, 2**18 // self.columns.size))
        logits = np.vstack([self._sums(values[rows]) for rows in blocks]) + self.offsets
        return softmax(logits if logits.shape[1] > 1 else logits * [0, 1], axis=1)

    def _sums(self, values: Floats) -> Floats:
        goes_right = values.T.copy()[self.columns] > self.thresholds[..., None]
        ruled_out = np.bitwise_or.reduce(goes_right * self.masks[..., None], axis=1)
        leaves = np.take_along_axis(self.leaves, np.bitwise_count(ruled_out & ~(ruled_out + 1)), 1)
        return leaves.reshape(self.n_iter_, -1, len(values)).sum(axis=0).T


def as_arrays(booster: Any, values: Floats) -> Any:
    """Return a fitted booster's trees as arrays, or the booster if they do not give its scores.

    scikit-learn offers no way to read the trees, so the tables of nodes are recognised among the
    booster's data, and only its public predictions say whether they were understood. A booster
    that is left as it is makes its model slow to load, since it is then fitted again.
    """
    some = values[:: 1 + len(values) // 256]
    with suppress(LookupError, TypeError, ValueError):
        trees = BoostedTrees(booster, some[:1])
        same = np.allclose(trees.predict_proba(some), booster.predict_proba(some), 1e-9, 0)
        if same and booster.is_categorical_ is None:
            return trees
    return booster

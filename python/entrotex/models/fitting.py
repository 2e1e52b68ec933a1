"""The one way to fit a classifier on a feature table, and to score with it."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.utils.validation import has_fit_parameter

from entrotex._progress import Progress, silent
from entrotex.classifiers.threshold import best_threshold
from entrotex.errors import DatasetError, ParameterError
from entrotex.evaluation.splits import Fold, Split
from entrotex.extraction.measuring import Values
from entrotex.extraction.samples import SampleTable
from entrotex.features.context import smooth_scores
from entrotex.models.recipe import Recipe
from entrotex.plugins.components import as_classifier, as_selector, blaming_plugin, describe

_THRESHOLD_FOLDS = 3


class Prediction(NamedTuple):
    """Each row's label, and its scores from 0 to 1, one column a class in sorted order."""

    labels: NDArray[Any]
    scores: Values


@dataclass(frozen=True, eq=False)
class FittedClassifier:
    """A fitted estimator, with what happens before and after it.

    Attributes
    ----------
    estimator : classifier
    classes : ndarray
        The labels, sorted.
    kept : ndarray of int
        The table's columns that the selector kept: all, if there is none.
    fill : ndarray
        For each kept column, the training median, which stands in for undefined values.
    smoothing : (int, int), optional
        The tiles' side and step, if their scores are smoothed.
    threshold : float, optional
        For tiles, the estimator's score above which the label is 1. Scores are shifted so
        that it lies at 0.5.
    """

    estimator: Any
    classes: NDArray[Any]
    kept: NDArray[np.intp]
    fill: Values
    smoothing: tuple[int, int] | None = None
    threshold: float | None = None

    def inputs(self, table: SampleTable) -> Any:
        """Give the table as the estimator takes it: selected, and with no undefined value."""
        values = table.values[:, self.kept]
        np.copyto(values, self.fill, where=~np.isfinite(values))
        return _named(values, [table.columns[i].name for i in self.kept], self.estimator)

    def predict(self, table: SampleTable) -> Prediction:
        """Label and score each row. Smoothing uses the rows of one frame that `table` has."""
        inputs = self.inputs(table)
        with blaming_plugin(self.estimator):
            scores = _scores(self.estimator, inputs, self.classes)
            if not (self.smoothing or self.threshold or _is_built_in(self.estimator)):
                return Prediction(np.asarray(self.estimator.predict(inputs)), scores)
        if self.smoothing:
            origins = np.column_stack([table.row, table.col])
            for rows in table.frames():
                scores[rows] = smooth_scores(scores[rows], origins[rows], *self.smoothing)
        if self.threshold:
            scores *= [self.threshold, 1 - self.threshold]
            scores /= scores.sum(axis=1, keepdims=True)
        return Prediction(self.classes[scores.argmax(axis=1)], scores)


def fit_classifier(
    recipe: Recipe, table: SampleTable, progress: Progress = silent
) -> FittedClassifier:
    """Fit the recipe's selector, classifier and, for tiles, threshold on the rows of `table`."""
    folds = _threshold_folds(recipe, table)
    progress("Fitting", 0, 1 + len(folds))
    fitted = _fit(recipe, table)
    progress("Fitting", 1, 1 + len(folds))
    if not folds:
        return fitted
    # Few tiles are positive, so on new frames the best cut is seldom at 0.5.
    scores = np.empty(len(table))
    for done, (train, test) in enumerate(folds, 2):
        scores[test] = _fit(recipe, table.take(train)).predict(table.take(test)).scores[:, 1]
        progress("Fitting", done, 1 + len(folds))
    threshold = np.clip(best_threshold(scores, table.labels == 1), 1e-6, 1 - 1e-6)
    return replace(fitted, threshold=float(threshold))


def fit_estimator(fitted: FittedClassifier, table: SampleTable) -> None:
    """Fit the estimator alone, leaving the choice of columns and the threshold as they are."""
    estimator = fitted.estimator
    groups = {"groups": table.units()} if has_fit_parameter(estimator, "groups") else {}
    with blaming_plugin(estimator):
        estimator.fit(fitted.inputs(table), table.labels, **groups)


def _fit(recipe: Recipe, table: SampleTable) -> FittedClassifier:
    classes = np.unique(table.labels)
    if len(classes) < 2:
        cause = "; check the masks and the minimum mask share" if recipe.sampling.tile else ""
        raise DatasetError(f"every training sample has the label {classes.item()!r}{cause}")
    estimator = as_classifier(recipe.classifier, recipe.seed)
    fill, kept = _medians(table.values), np.arange(len(table.columns))
    if recipe.selector is not None:
        selector = as_selector(recipe.selector, recipe.seed)
        with blaming_plugin(selector):
            selector.fit(np.where(np.isfinite(table.values), table.values, fill), table.labels)
        kept = np.flatnonzero(selector.get_support())
        if not len(kept):
            raise ParameterError(f"the selector {describe(recipe.selector)} kept no feature")
    fitted = FittedClassifier(estimator, classes, kept, fill[kept], recipe.smoothing_grid)
    fit_estimator(fitted, table)
    return fitted


def _threshold_folds(recipe: Recipe, table: SampleTable) -> list[Fold]:
    """Give the folds on whose held-out frames the threshold is set, if one is to be."""
    # The fuzzy classifiers fit a threshold of their own.
    if not recipe.sampling.tile or "threshold" in as_classifier(recipe.classifier).get_params():
        return []
    try:
        return Split(folds=_THRESHOLD_FOLDS, seed=recipe.seed).draw(table.labels, table.units())
    except DatasetError:  # too few frames to hold any out
        return []


def _medians(values: Values) -> Values:
    defined = (column[np.isfinite(column)] for column in values.T)
    return np.array([np.median(column) if len(column) else 0.0 for column in defined])


def _is_built_in(estimator: Any) -> bool:
    return type(estimator).__module__.startswith("entrotex.")


def _named(values: Values, names: list[str], estimator: Any) -> Any:
    """Name the columns for built-ins, whose rules quote them; others may expect an array."""
    if not _is_built_in(estimator):
        return values
    import pandas as pd

    return pd.DataFrame(values, columns=names, copy=False)


def _scores(estimator: Any, inputs: Any, classes: NDArray[Any]) -> Values:
    if hasattr(estimator, "predict_proba"):
        scores = np.array(estimator.predict_proba(inputs), dtype=np.float64)
    elif hasattr(estimator, "decision_function"):
        margins = np.asarray(estimator.decision_function(inputs), dtype=np.float64)
        two_sided = np.column_stack([-margins, margins]) / 2 if margins.ndim == 1 else margins
        scores = softmax(two_sided, axis=1)
    else:
        return np.asarray(np.asarray(estimator.predict(inputs))[:, None] == classes, np.float64)
    if scores.shape != (len(inputs), len(classes)):
        raise ValueError(f"it gave scores of shape {scores.shape} for {len(classes)} classes")
    return scores[:, np.argsort(getattr(estimator, "classes_", classes))]

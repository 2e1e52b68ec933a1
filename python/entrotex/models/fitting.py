"""The one way to fit a classifier on a table of samples, and to score with it."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn import config_context
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from entrotex._progress import Progress, silent
from entrotex.classifiers.threshold import best_threshold
from entrotex.datasets.dataset import Dataset
from entrotex.errors import DatasetError, ParameterError
from entrotex.extraction.survey import TrainingSet
from entrotex.extraction.table import Indices, SampleTable
from entrotex.features.base import Column
from entrotex.features.context import context_names, smooth_scores
from entrotex.measures.inputs import Array, Floats
from entrotex.models.calibration import best_temperature, tempered
from entrotex.models.outlining import Outliner, fit_outliner, has_outlines
from entrotex.models.recipe import Recipe
from entrotex.plugins.components import as_selector, blaming_plugin, describe

_THRESHOLD_FOLDS, _CALIBRATION_FOLDS = 3, 5
#: A temperature is one number, which so many held-out rows settle.
_CALIBRATION_ROWS = 300


@dataclass(frozen=True, eq=False)
class FittedClassifier:
    """A fitted estimator, with what happens before and after it.

    Attributes
    ----------
    estimator : classifier
    classes : ndarray
        The labels, sorted; empty for a regressor.
    kept : ndarray of int
        The table's columns that the selector kept: all, if there is none.
    fill : ndarray
        For each kept column, the training median, which stands in for undefined values.
    smoothing : (int, int), optional
        The tiles' side and step, if their scores are smoothed.
    threshold : float, optional
        For tiles, the estimator's score above which the label is 1. Scores are shifted so
        that it lies at 0.5.
    temperature : float, optional
        What makes the scores probabilities, if they are calibrated.
    outliner : Outliner
        For a detector, what turns a frame's scores into its mask.
    """

    estimator: Any
    classes: Array
    kept: Indices
    fill: Floats
    smoothing: tuple[int, int] | None = None
    threshold: float | None = None
    temperature: float | None = None
    outliner: Outliner = field(default_factory=Outliner)

    def inputs(self, table: SampleTable) -> Any:
        """Give the table as the estimator takes it: selected, and with no undefined value."""
        values = table.values[:, self.kept]
        np.copyto(values, self.fill, where=~np.isfinite(values))
        if not (table.columns and _is_built_in(self.estimator)):
            return values
        import pandas as pd

        # Our rules quote the columns' names; other estimators may expect an array.
        names = getattr(self.estimator, "feature_names_in_", None)
        names = [table.columns[i].name for i in self.kept] if names is None else names
        return pd.DataFrame(values, columns=names, copy=False)

    def fit(self, table: SampleTable) -> None:
        """Fit the estimator alone, leaving the choice of columns and the threshold as they are."""
        _fit_by_units(self.estimator, self.inputs(table), table)

    def predict(self, table: SampleTable) -> SampleTable:
        """Give the table whose target is each row's label, and whose values are its scores.

        These run from 0 to 1, with a column a class. Smoothing uses the rows that `table` has.
        A regressor gives its numbers as the target, and no values.
        """
        inputs, labels = self.inputs(table), None
        with blaming_plugin(self.estimator):
            if not len(self.classes):
                numbers = np.asarray(self.estimator.predict(inputs), np.float64).reshape(len(table))
                return replace(table.select([]), target=numbers)
            scores = _scores(self.estimator, inputs, self.classes)
            if not (self.smoothing or self.threshold or _is_built_in(self.estimator)):
                labels = np.asarray(self.estimator.predict(inputs))
        if self.smoothing:
            origins = table.samples["origin"][:, 1:]
            for frame in table.frames():
                slices = table.samples["origin"][frame, 0]
                for rows in np.split(frame, np.flatnonzero(np.diff(slices)) + 1):
                    scores[rows] = smooth_scores(scores[rows], origins[rows], *self.smoothing)
        if self.temperature:
            scores = tempered(scores, self.temperature)
        scores = _shifted(scores, self.threshold)
        columns = [Column(str(label), {}, None) for label in self.classes]
        labels = self.classes[scores.argmax(axis=1)] if labels is None else labels
        samples = self.outliner.with_cover(table, scores)
        return SampleTable(scores, columns, samples, labels, table.unit)


def fit_recipe(
    recipe: Recipe,
    training: TrainingSet,
    rows: Indices,
    progress: Progress = silent,
    frames: Dataset | None = None,
) -> FittedClassifier:
    """Fit the recipe's selector and estimator on some rows, and its threshold or temperature.

    Given the data set of its `frames`, a detector also fits its mask step.
    """

    def fit(rows: Indices) -> FittedClassifier:
        estimator = recipe.estimator()
        selector = None if recipe.selector is None else as_selector(recipe.selector, recipe.seed)
        fitted = fit_classifier(estimator, training.learned_from(rows).take(rows), selector)
        return replace(fitted, smoothing=recipe.smoothing_grid)

    target, units = training.table.target[rows], training.table.unit[rows]
    frames = frames if has_outlines(training.table, recipe.sampling) else None
    # The fuzzy classifiers fit a threshold of their own.
    is_cut = recipe.sampling.is_detector and "threshold" not in recipe.estimator().get_params()
    folds = _calibration_folds(recipe, target, units) if recipe.calibrated else []
    if is_cut or frames is not None:
        folds = _threshold_folds(recipe, target, units)
    progress("Fitting", 0, 1 + len(folds))
    fitted = fit(rows)
    progress("Fitting", 1, 1 + len(folds))
    scores = []
    for done, (train, test) in enumerate(folds, 2):
        held_out = training.learned_from(rows[train]).take(rows[test])
        scores.append(fit(rows[train]).predict(held_out).values)
        progress("Fitting", done, 1 + len(folds))
    tests = [rows[test] for _, test in folds]
    if folds:
        truth = np.searchsorted(fitted.classes, training.table.target[np.concatenate(tests)])
        if recipe.calibrated:
            return replace(fitted, temperature=best_temperature(np.vstack(scores), truth))
        if is_cut:
            # Few tiles are positive, so on new frames the best cut is seldom at 0.5. scikit-learn's
            # TunedThresholdClassifierCV could neither smooth by frame nor fit the features anew.
            threshold = best_threshold(np.vstack(scores)[:, 1], truth == 1)
            fitted = replace(fitted, threshold=float(np.clip(threshold, 1e-6, 1 - 1e-6)))
    if frames is None:
        return fitted
    table = training.learned_from(rows).take(np.concatenate(tests or [rows]))
    # With too few frames to hold any out, the training scores must do.
    held = _shifted(np.vstack(scores or [fitted.predict(table).values]), fitted.threshold)
    numbers = np.repeat(np.arange(len(tests) or 1), [len(test) for test in tests or [rows]])
    around = len(context_names([], recipe.context_edition)) * recipe.context
    outliner = fit_outliner(table, held[:, 1], numbers, around, recipe.sampling, frames)
    return replace(fitted, outliner=outliner)


def fit_classifier(estimator: Any, table: SampleTable, selector: Any = None) -> FittedClassifier:
    """Fit a new estimator, on the columns that a new selector keeps if there is one."""
    if len(classes := np.unique(table.target[:0] if table.is_numeric else table.target)) == 1:
        raise DatasetError(
            f"every training sample has the label {classes.item()!r}; check the masks and the "
            "minimum mask share"
        )
    fill, kept = _medians(table.values), np.arange(table.values.shape[1])
    if selector is not None:
        _fit_by_units(selector, np.where(np.isfinite(table.values), table.values, fill), table)
        if not len(kept := np.flatnonzero(selector.get_support())):
            raise ParameterError(f"the selector {describe(selector)} kept no feature")
    fitted = FittedClassifier(estimator, classes, kept, fill[kept])
    fitted.fit(table)
    return fitted


def _fit_by_units(estimator: Any, inputs: Any, table: SampleTable) -> None:
    """Fit, and hand the units to whatever splits the rows by groups, at any depth."""
    splitters = [part for part in estimator.get_params().values() if hasattr(part, "get_n_splits")]
    routed = any(get_routing_for_object(each).consumes("split", ["groups"]) for each in splitters)
    groups = {"groups": table.unit} if routed or has_fit_parameter(estimator, "groups") else {}
    with blaming_plugin(estimator), config_context(enable_metadata_routing=routed or None):
        estimator.fit(inputs, table.target, **groups)


def _threshold_folds(recipe: Recipe, labels: Array, units: Indices) -> list[tuple[Array, Array]]:
    """Give the folds on whose held-out frames a detector's threshold and mask step are set."""
    count = min(_THRESHOLD_FOLDS, len(np.unique(units)))
    if count < 2 or np.bincount(labels, minlength=2).min() < count:
        return []
    splitter = StratifiedGroupKFold(count, shuffle=True, random_state=recipe.seed)
    folds = [fold for fold in splitter.split(labels, labels, units) if len(fold[1])]
    return folds if all(len(np.unique(labels[train])) == 2 for train, _ in folds) else []


def _calibration_folds(recipe: Recipe, labels: Array, units: Indices) -> list[tuple[Array, Array]]:
    """Give enough folds of whole groups to set the temperature, each learning every class."""
    if (count := min(_CALIBRATION_FOLDS, len(np.unique(units)))) < 2:
        return []
    # The units' own numbers depend on the rest of the data set, and the folds must not.
    groups = np.unique(units, return_index=True, return_inverse=True)
    splitter = GroupKFold(count, shuffle=True, random_state=recipe.seed)
    folds = list[tuple[Array, Array]]()
    for train, test in splitter.split(labels, groups=groups[1][groups[2]]):
        # A class that lies wholly on the test side is learned from there instead.
        lone = np.isin(units[test], units[test][~np.isin(labels[test], labels[train])])
        if not lone.all() and sum(len(held) for _, held in folds) < _CALIBRATION_ROWS:
            folds.append((np.union1d(train, test[lone]), test[~lone]))
    return folds


def _shifted(scores: Floats, threshold: float | None) -> Floats:
    """Move two classes' scores so that the threshold, if there is one, lies at 0.5."""
    if not threshold:
        return scores
    weighted = scores * [threshold, 1 - threshold]
    return np.asarray(weighted / weighted.sum(axis=1, keepdims=True))


def _medians(values: Floats) -> Floats:
    if np.isfinite(values).all():
        return np.median(values, axis=0)
    defined = (column[np.isfinite(column)] for column in values.T)
    return np.array([np.median(column) if len(column) else 0.0 for column in defined])


def _is_built_in(estimator: Any) -> bool:
    return type(estimator).__module__.startswith("entrotex.")


def _one_margin_a_class(estimator: Any) -> None:
    """Turn one-against-one margins off: for three classes their shape passes for class scores."""
    if getattr(estimator, "decision_function_shape", None) == "ovo":
        estimator.decision_function_shape = "ovr"  # it has no part in the fit
    inner = [estimator[-1]] if isinstance(estimator, Pipeline) else []
    for name in ("best_estimator_", "estimator_", "final_estimator_"):
        inner += [getattr(estimator, name)] if hasattr(estimator, name) else []
    for part in inner:
        _one_margin_a_class(part)


def _scores(estimator: Any, inputs: Any, classes: Array) -> Floats:
    if hasattr(estimator, "predict_proba"):
        scores = np.array(estimator.predict_proba(inputs), dtype=np.float64)
    elif hasattr(estimator, "decision_function"):
        _one_margin_a_class(estimator)
        margins = np.asarray(estimator.decision_function(inputs), dtype=np.float64)
        two_sided = np.column_stack([-margins, margins]) / 2 if margins.ndim == 1 else margins
        scores = softmax(two_sided, axis=1)
    else:
        return np.asarray(np.asarray(estimator.predict(inputs))[:, None] == classes, np.float64)
    if scores.shape != (len(inputs), len(classes)):
        raise ValueError(f"it gave scores of shape {scores.shape} for {len(classes)} classes")
    return scores[:, np.argsort(getattr(estimator, "classes_", classes))]

"""Fit one model on one fold and predict its test rows. Workers run this."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from entrotex.evaluation.importance import shuffling_losses
from entrotex.evaluation.splits import Fold
from entrotex.evaluation.survey import baseline_classifier
from entrotex.extraction.samples import SampleTable
from entrotex.features.base import Column
from entrotex.models.fitting import Prediction, fit_classifier
from entrotex.models.recipe import Recipe


@dataclass(frozen=True, eq=False)
class Entrant:
    """A model or a baseline, with its feature table for each fold."""

    name: str
    recipe: Recipe
    tables: Sequence[SampleTable]
    is_baseline: bool = False


@dataclass(frozen=True, eq=False)
class Trial:
    """What one fold showed.

    Attributes
    ----------
    prediction : Prediction
    losses : dict
        What shuffling each family of features cost; see `shuffling_losses`.
    fallbacks : int, optional
        Test rows on which no fuzzy rule fired, for a classifier that tells.
    """

    prediction: Prediction
    losses: dict[str, float]
    fallbacks: int | None = None


def run_trial(recipe: Recipe, table: SampleTable, fold: Fold, shuffled_rows: int) -> Trial:
    """Fit as `train` does and predict as `predict` does."""
    fitted, test = fit_classifier(recipe, table.take(fold.train)), table.take(fold.test)
    falls_back = getattr(fitted.estimator, "falls_back", None)
    return Trial(
        fitted.predict(test),
        shuffling_losses(fitted, test, shuffled_rows, recipe.seed) if shuffled_rows else {},
        int(falls_back(fitted.inputs(test)).sum()) if falls_back else None,
    )


def majority_trial(labels: NDArray[Any], fold: Fold) -> Trial:
    """Give every test row the data set's commonest label.

    Each fold's own training majority would lean away from its test rows, and score below chance.
    """
    classes, counts = np.unique(labels, return_counts=True)
    size = len(fold.test)
    scores = np.full((size, len(classes)), 1 / len(classes))
    return Trial(Prediction(np.full(size, classes[counts.argmax()]), scores), {})


def baselines(recipe: Recipe, intensity: SampleTable, folds: int) -> list[Entrant]:
    """Give the model that sees only brightness and, for tiles, the one that sees only position."""
    tables = {"intensity": intensity}
    if tile := recipe.sampling.tile:
        centres = (np.column_stack([intensity.row, intensity.col]) + tile / 2) / intensity.shape
        columns = [Column(name, {}, None) for name in ("row", "col")]
        tables["position"] = replace(intensity, values=centres, columns=columns)
    classifier = baseline_classifier(intensity)
    plain = replace(recipe, classifier=classifier, selector=None, context=False, smoothing=False)
    return [Entrant(name, plain, [table] * folds, True) for name, table in tables.items()]

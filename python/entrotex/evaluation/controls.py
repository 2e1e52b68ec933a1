"""Baselines: models that cannot see texture, so that what they score is not credited to it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from entrotex.extraction.survey import Survey, TrainingSet
from entrotex.features.base import Column, ImageFeature
from entrotex.features.baselines import Intensity
from entrotex.features.geometry import Geometry
from entrotex.images.sampling import Sampling
from entrotex.models.fitting import FittedClassifier
from entrotex.models.recipe import Recipe
from entrotex.plugins.spec import Spec

_MOST_SVM_ROWS = 3000  # its cost grows with their square


class Candidate(NamedTuple):
    """How to make a model and what it learns from, or else a model that has learned."""

    recipe: Recipe
    training: TrainingSet
    fitted: FittedClassifier | None = None


def survey_features(sampling: Sampling) -> list[ImageFeature]:
    """Give what the first pass must measure for the baselines."""
    return [Intensity()] if sampling.tile else [Intensity(), Geometry()]


def baselines(survey: Survey, models: dict[str, Candidate]) -> dict[str, Candidate]:
    """Give the baselines of some models, which share their features.

    Where samples differ in size or shape, each model has a scrambled twin; see `scrambled_name`.
    """
    table, (recipe, training, _) = survey.table, next(iter(models.values()))
    tables, twins = {"intensity": table.select([0, 1])}, {}
    if tile := recipe.sampling.tile:
        centres = (table.samples["origin"] + tile / 2) / table.samples["shape"]
        columns = [Column(name, {}, None) for name in ("slice", "row", "col")]
        tables["position"] = replace(table, values=centres, columns=columns)
    elif table.samples["is_region"].any() or np.ptp(table.values[:, 2:], axis=0).any():
        tables["geometry"] = table.select(range(2, len(table.columns)))
        survey.skip_bad = False  # the folds are drawn
        scrambled = survey.measure(replace(training.extractor, scramble=True), "Scrambling")
        for name, own in models.items():
            # Calibration would change none of its labels.
            same = replace(own.recipe, calibrated=False)
            twins[scrambled_name(name, models)] = Candidate(same, scrambled, own.fitted)
    # Tiles have their threshold tuned. Other baselines must weigh the classes as the score does.
    weights = {} if tile else {"class_weight": "balanced"}
    classifier = Spec("svm" if len(table) <= _MOST_SVM_ROWS else "gradient_boosting", weights)
    estimator = Spec("auto_regressor") if recipe.target else classifier
    plain = Recipe(recipe.sampling, (), estimator, seed=recipe.seed, target=recipe.target)
    sets = {name: TrainingSet(own, training.extractor) for name, own in tables.items()}
    return {name: Candidate(plain, own) for name, own in sets.items()} | twins


def scrambled_name(name: str, models: dict[str, Candidate]) -> str:
    """Name the baseline that is one of the models, given shuffled pixels."""
    return "scrambled" if name == next(iter(models)) else f"scrambled ({name})"

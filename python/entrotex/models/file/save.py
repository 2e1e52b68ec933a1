"""Write a model file."""

from pathlib import Path
from typing import Any

import numpy as np

from entrotex.errors import ModelError
from entrotex.models.file import archive
from entrotex.models.file.drift import trial_values
from entrotex.models.file.settings import to_settings
from entrotex.models.file.state import dump_classifier, dump_state
from entrotex.models.parts import ModelParts
from entrotex.models.recipe import Recipe
from entrotex.plugins.components import as_features, describe, learns


def check_storable(recipe: Recipe) -> None:
    """Refuse, before training, settings that a model file cannot hold."""
    _settings(recipe)


def write_model(model: ModelParts, path: Path) -> None:
    """Write a model atomically. No path or name of a training file or group goes into it."""
    fitted, table = model.fitted, model.table
    manifest = {
        "made_with": archive.versions(),
        **_settings(model.recipe),
        **vars(model.scope),
        "classes": fitted.classes.tolist(),
        "threshold": fitted.threshold,
        "temperature": fitted.temperature,
        "outliner": vars(fitted.outliner),
        "columns": table.names,
        "kept": fitted.kept.tolist(),
        "fill": fitted.fill.tolist(),
        "trials": {
            archive.feature_member(place): trial_values(feature)
            for place, feature in enumerate(model.features)
            if learns(feature)
        },
    }
    labels = table.target if table.is_numeric else np.searchsorted(fitted.classes, table.target)
    places = table.unit, table.image, *table.samples["origin"].T[1:]
    arrays = (
        table.values.astype("<f8", copy=False),
        labels.astype("<f8" if table.is_numeric else "<i8"),
        *(each.astype("<i8") for each in places),
        np.ascontiguousarray(table.samples["digest"]),
    )
    stored = dict(zip(archive.TABLE_ARRAYS, arrays, strict=True))
    archive.write_archive(path, manifest, stored, _states(model))


def _settings(recipe: Recipe) -> dict[str, Any]:
    features = zip(recipe.features, as_features(recipe.features), strict=True)
    sampling = dict(vars(recipe.sampling))
    trained_spacing = sampling.pop("trained_spacing")
    del sampling["pixel_size"]  # it says nothing of other images
    return {
        "sampling": sampling,
        "slide_spacing": trained_spacing,
        "features": [to_settings(given, made) for given, made in features],
        "classifier": to_settings(recipe.classifier, recipe.estimator()),
        "select": None if recipe.selector is None else describe(recipe.selector),
        "context": recipe.context,
        "context_edition": recipe.context_edition,
        "smooth": recipe.smoothing,
        "seed": recipe.seed,
        "target": recipe.target,
    }


def _states(model: ModelParts) -> dict[str, bytes]:
    states = {}
    for place, feature in enumerate(model.features):
        if learns(feature):
            try:
                states[archive.feature_member(place)] = dump_state(feature)
            except Exception as error:
                raise ModelError(f"cannot store {describe(feature)}: {error}") from error
    if (state := dump_classifier(model.fitted.estimator)) is not None:
        states[archive.CLASSIFIER] = state
    return states

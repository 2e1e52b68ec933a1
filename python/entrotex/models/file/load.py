"""Read a model file, running no code from it."""

import warnings
import zipfile
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from entrotex._checks import integer
from entrotex._output import FilePath
from entrotex.errors import EntrotexError, EntrotexWarning, ModelError
from entrotex.extraction.table import SAMPLE, SampleTable
from entrotex.features.base import CONTEXT_EDITION, Column
from entrotex.images.sampling import Sampling
from entrotex.models.file import archive
from entrotex.models.file.drift import check_learned, saved_columns
from entrotex.models.file.refit import refitted
from entrotex.models.file.settings import from_settings
from entrotex.models.file.state import is_usable, load_states
from entrotex.models.fitting import FittedClassifier
from entrotex.models.outlining import Outliner
from entrotex.models.parts import ModelParts
from entrotex.models.recipe import Recipe
from entrotex.models.scope import Scope
from entrotex.plugins.components import as_features, learns


def read_model(path: FilePath, *, trust: str | type | Iterable[str | type] = ()) -> ModelParts:
    """Do the work of `load_model`."""
    kinds = [trust] if isinstance(trust, str | type) else trust
    names = {k if isinstance(k, str) else f"{k.__module__}.{k.__name__}" for k in kinds}
    path = Path(path)
    if not path.is_file():
        raise ModelError(f"{path}: {'not a model file' if path.exists() else 'no such file'}")
    try:
        with zipfile.ZipFile(path) as opened:
            manifest = archive.read_manifest(opened, path.stat().st_size)
            changes = _version_changes(manifest["made_with"])
            model = _read(opened, manifest, names, changes)
    except (EntrotexError, EntrotexWarning) as error:
        raise ModelError(f"{path}: {error}") from error
    except zipfile.BadZipFile as error:
        raise ModelError(f"{path}: not an entrotex model, or a damaged one ({error})") from error
    except PermissionError as error:
        raise ModelError(f"{path}: the file cannot be read ({error.strerror})") from error
    except Exception as error:  # a file can be wrong in any of its values
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ModelError(f"{path}: the model is damaged: {cause}") from error
    if changes:
        warnings.warn(
            f"{path} was made with {changes}, so its classifier was refitted from the training "
            "features in the file; save the model again to skip this next time",
            EntrotexWarning,
            stacklevel=3,
        )
    return model


def _version_changes(made_with: dict[str, str]) -> str:
    return " and ".join(
        f"{name} {made_with[name]} (this is {now})"
        for name, now in archive.versions().items()
        if made_with[name] != now
    )


def _read(
    opened: zipfile.ZipFile, manifest: dict[str, Any], trust: set[str], changes: str
) -> ModelParts:
    recipe = _recipe(manifest, trust)
    made = {archive.feature_member(i): each for i, each in enumerate(as_features(recipe.features))}
    stored = {name: archive.read_member(opened, name) for name in made if learns(made[name])}
    has_state = not changes and archive.CLASSIFIER in opened.namelist()
    if has_state and is_usable(state := archive.read_member(opened, archive.CLASSIFIER)):
        stored[archive.CLASSIFIER] = state
    states = load_states(stored, trust)
    features = [states.get(name, feature) for name, feature in made.items()]
    for name, values in manifest.get("trials", {}).items() if changes else ():
        check_learned(states[name], values, changes)
    columns = recipe.extractor(features).columns
    columns = saved_columns(columns, manifest["columns"], features)
    fitted = _unfitted(manifest, recipe, len(columns))
    table = _table(archive.read_table(opened), columns, fitted.classes)
    if archive.CLASSIFIER in states:
        fitted = replace(fitted, estimator=states[archive.CLASSIFIER])
        _try_out(fitted, table)
    else:
        fitted = refitted(fitted, table, trust)
    return ModelParts(recipe, features, fitted, table, Scope.from_dict(manifest))


def _recipe(manifest: dict[str, Any], trust: set[str]) -> Recipe:
    return Recipe(
        Sampling(**manifest["sampling"], trained_spacing=manifest.get("slide_spacing")),
        tuple(from_settings(settings, trust) for settings in manifest["features"]),
        from_settings(manifest["classifier"], trust),
        manifest["select"],  # only its description: the columns that it kept are stored
        bool(manifest["context"]),
        bool(manifest["smooth"]),
        integer("seed", manifest["seed"], 0),
        manifest.get("target") and str(manifest["target"]),
        manifest.get("temperature") is not None,
        integer("context_edition", manifest.get("context_edition", 1), 1, CONTEXT_EDITION),
    )


def _unfitted(manifest: dict[str, Any], recipe: Recipe, width: int) -> FittedClassifier:
    classes, kept = np.array(manifest["classes"]), np.array(manifest["kept"], dtype=np.intp)
    fill, threshold = np.array(manifest["fill"], dtype=np.float64), manifest["threshold"]
    tile = recipe.sampling.is_detector
    if (len(classes) != 0 if recipe.target else len(classes) < 2) or not np.array_equal(
        classes, [0, 1] if tile else np.unique(classes)
    ):
        raise ValueError("its classes are not valid")
    if kept.ndim != 1 or fill.shape != kept.shape or not ((kept >= 0) & (kept < width)).all():
        raise ValueError("its choice of columns is not valid")
    if threshold is not None and not (tile and 0 < threshold < 1):
        raise ValueError("its threshold is not valid")
    if (temperature := manifest.get("temperature")) is not None and not 0 < temperature < 1e9:
        raise ValueError("its temperature is not valid")
    outliner = Outliner.from_dict(manifest.get("outliner", vars(Outliner())), width)
    after = recipe.smoothing_grid, threshold, temperature, outliner
    return FittedClassifier(recipe.estimator(), classes, kept, fill, *after)


def _table(
    arrays: dict[str, NDArray[Any]], columns: list[Column], classes: NDArray[Any]
) -> SampleTable:
    values, digests = arrays.pop("values"), arrays.pop("digest", b"")
    numbers = None if len(classes) else arrays.pop("labels").astype(float).reshape(len(values))
    if values.dtype.kind != "f" or values.shape[1:] != (len(columns),):
        raise ValueError("its training features do not match its columns")
    if any(
        a.dtype.kind != "i" or a.shape != (len(values),) or a.min() < 0 for a in arrays.values()
    ):
        raise ValueError("its training table is not valid")
    samples = np.zeros(len(values), SAMPLE)
    samples["image"], samples["origin"][:, 1:] = (
        arrays["image"],
        np.c_[arrays["row"], arrays["col"]],
    )
    samples["digest"], target = digests, classes[arrays["labels"]] if numbers is None else numbers
    return SampleTable(values, columns, samples, target, arrays["unit"])


def _try_out(fitted: FittedClassifier, table: SampleTable) -> None:
    """Predict one row, so that a fault shows when loading and is blamed on the file."""
    try:
        predicted = replace(fitted, smoothing=None).predict(table.take([0]))
    except EntrotexError as error:
        raise ValueError(str(error)) from error
    label = predicted.target[0]
    is_valid = np.isfinite(label) if predicted.is_numeric else label in fitted.classes
    if not (is_valid and np.isfinite(predicted.values).all()):
        raise ValueError("its classifier gives no valid prediction")

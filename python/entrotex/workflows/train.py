"""Train a model on a whole data set."""

import os
from pathlib import Path
from typing import Any

from entrotex._output import FilePath, check_output
from entrotex._progress import Progress, silent
from entrotex.datasets.dataset import load_dataset
from entrotex.errors import ParameterError
from entrotex.extraction.samples import fit_features, measure_dataset
from entrotex.images.brightness import BrightnessRange
from entrotex.images.sampling import Sampling
from entrotex.models.file import check_storable
from entrotex.models.fitting import fit_classifier
from entrotex.models.model import Model, has_regions
from entrotex.models.recipe import Recipe, resolve_recipe
from entrotex.plugins.components import as_classifier, uses_brightness


def train(
    dataset: Any,
    features: Any = None,
    classifier: Any = None,
    *,
    out: FilePath | None = None,
    rules_out: FilePath | None = None,
    select: Any = None,
    crop: int | None = None,
    tile: int | None = None,
    step: int | None = None,
    min_mask_share: float = 0.0,
    mask_label: int | None = None,
    context: bool | None = None,
    smooth: bool | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Model:
    """Fit a classifier to the features of every image, or tile, of a data set.

    Parameters
    ----------
    dataset : path, DataFrame, (images, labels) or Dataset
        See `load_dataset`.
    features : SPEC, transformer, or a sequence of these, optional
        By default the ``texture`` preset, or for tiles their descriptor; in colour if the
        images are.
    classifier : SPEC or classifier, optional
    out : path, optional
        Where to save the model.
    rules_out : path, optional
        Where to save a fuzzy classifier's rule base, as JSON.
    select : SPEC or selector, optional
        Keeps some of the features, such as ``"centre_distance"``.
    crop, tile, step, min_mask_share, mask_label
        How images are sampled; see `Sampling`. The model remembers it.
    context : bool, optional
        Also set each tile against its frame and neighbours. By default, if no feature is named.
    smooth : bool, optional
        Average each tile's score with its neighbours'. By default, as `context`.
    seed : int, default=0
    progress : callable, optional
        Called as ``progress(stage, done, total)``.

    Returns
    -------
    Model
    """
    sampling = Sampling(crop, tile, step, min_mask_share, mask_label)
    dataset, report = load_dataset(dataset), progress or silent
    recipe = resolve_recipe(
        dataset,
        sampling,
        features=features,
        classifier=classifier,
        select=select,
        context=context,
        smooth=smooth,
        seed=seed,
    )
    rules = as_classifier(recipe.classifier).get_params().get("rules")
    inputs = [*dataset.files, *([str(rules)] if isinstance(rules, str | os.PathLike) else [])]
    if out is not None:
        check_output(out, inputs)
        check_storable(recipe)
    if rules_out is not None:
        _check_rules_out(rules_out, out, recipe, inputs)
    ready = fit_features(recipe.features, dataset, sampling)
    table = measure_dataset(dataset, sampling, ready, context=recipe.context, progress=report)
    brightness = None
    if recipe.context or uses_brightness(ready):
        brightness = BrightnessRange.of(table.levels, dataset.paths)
    fitted = fit_classifier(recipe, table, report)
    needs_masks = not sampling.tile and has_regions(dataset)
    reads_colour = any(getattr(feature, "color", "grey") != "grey" for feature in ready)
    in_colour = reads_colour and all(level.colour or not level.top for level in table.levels)
    model = Model(recipe, ready, fitted, table, needs_masks, brightness, in_colour, inputs)
    if out is not None:
        model.save(out)
    if rules_out is not None:
        model.classifier.rule_base_.save(rules_out)
    return model


def _check_rules_out(
    path: FilePath, out: FilePath | None, recipe: Recipe, files: list[str]
) -> None:
    if not hasattr(as_classifier(recipe.classifier), "from_rules"):
        raise ParameterError("only mamdani, koczy_hirota and fuzzy_rules have rules to save")
    if check_output(path, files).resolve() == (out and Path(out).resolve()):
        raise ParameterError(f"the model and its rules cannot both be written to {path}")

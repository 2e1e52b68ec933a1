"""Train a model on a whole data set."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from entrotex._output import FilePath
from entrotex._overwriting import check_file
from entrotex._progress import Progress, silent
from entrotex._warnings import restores_filters
from entrotex.classifiers.fuzzy.rule_base import is_rule_file
from entrotex.errors import ParameterError
from entrotex.extraction.survey import Survey
from entrotex.images.sampling import Sampling, SamplingOptions
from entrotex.models.file import check_storable, is_model_file
from entrotex.models.fitting import fit_recipe
from entrotex.models.model import Model
from entrotex.models.recipe import Recipe, load_training_set, resolve_recipe
from entrotex.models.scope import Scope
from entrotex.workflows._parameters import documented


@restores_filters
@documented
def train(
    dataset: Any,
    features: Any = None,
    classifier: Any = None,
    *,
    group: str | None = None,
    classes: Any = None,
    skip_bad: bool = False,
    target: str | None = None,
    out: FilePath | None = None,
    rules_out: FilePath | None = None,
    force: bool = False,
    select: Any = None,
    context: bool | None = None,
    smooth: bool | None = None,
    seed: int = 0,
    progress: Progress | None = None,
    **sampling: Unpack[SamplingOptions],
) -> Model:
    """Fit a classifier to the features of every image, or tile, of a data set.

    Parameters
    ----------
    dataset : path, DataFrame, (images, labels) or Dataset
    features : SPEC, transformer, or a sequence of these, optional
        By default the ``texture`` preset, or for tiles their descriptor; in colour if the
        images are.
    classifier : SPEC or estimator, optional
        A classifier or, with `target`, a regressor.
    {target}
    out : path, optional
        Where to save the model.
    rules_out : path, optional
        Where to save a fuzzy classifier's rule base, as JSON.
    {force}
    {model}
    {dataset}
    {progress}
    {sampling}

    Returns
    -------
    Model
    """
    data, cut = load_training_set(dataset, group, classes, Sampling(**sampling), target)
    recipe = resolve_recipe(data, cut, features, classifier, select, context, smooth, seed, target)
    rules = recipe.estimator().get_params().get("rules")
    inputs = [*data.files, *([str(rules)] if isinstance(rules, str | os.PathLike) else [])]
    if out is not None:
        check_file(out, inputs, is_model_file, force)
        check_storable(recipe)
    if rules_out is not None:
        _check_rules_out(check_file(rules_out, inputs, is_rule_file, force), out, recipe)

    survey = Survey(data, recipe.extractor(), [], progress or silent, skip_bad)
    extractor = (recipe := recipe.for_regions(survey)).extractor()
    Scope.of(survey.table, extractor, data)  # refuses mixed ranges before the costly part
    training = survey.measure(extractor)
    extractor, table = training.fit(rows := np.arange(len(training.table)))
    scope, skipped = Scope.of(table, extractor, data), [f.named(data) for f in survey.skipped]
    fitted = fit_recipe(recipe, training, rows, survey.progress, data)
    recipe = replace(recipe, sampling=replace(recipe.sampling, pixel_size=None))
    model = Model(
        recipe, list(extractor.features), fitted, table, scope, inputs, survey.notes(), skipped
    )
    if out is not None:
        model.save(out, force=force)
    if rules_out is not None:
        model.classifier.rule_base_.save(rules_out, force=force)
    return model


def _check_rules_out(path: Path, out: FilePath | None, recipe: Recipe) -> None:
    if not hasattr(recipe.estimator(), "from_rules"):
        raise ParameterError("only mamdani, koczy_hirota and fuzzy_rules have rules to save")
    if path.resolve() == (out and Path(out).resolve()):
        raise ParameterError(f"the model and its rules cannot both be written to {path}")

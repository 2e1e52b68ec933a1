"""An honest estimate of how well features and a classifier do on unseen images."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import pandas as pd

from entrotex._output import FilePath
from entrotex._overwriting import OutputFolder
from entrotex._progress import Progress, silent
from entrotex._warnings import restores_filters
from entrotex.errors import DatasetError, ParameterError
from entrotex.evaluation.assessment import Assessment
from entrotex.evaluation.controls import Candidate, survey_features
from entrotex.evaluation.external import in_terms_of, measure_unseen
from entrotex.evaluation.importance import separation
from entrotex.evaluation.provenance import DataSummary, Run, reading_options
from entrotex.evaluation.splits import Fold, Split
from entrotex.extraction.extractor import Extractor
from entrotex.extraction.keeping import kept_by
from entrotex.extraction.scheduling import check_jobs
from entrotex.extraction.survey import Survey, TrainingSet
from entrotex.extraction.table_file import sample_columns
from entrotex.images.sampling import Sampling, SamplingOptions
from entrotex.models.model import Model, load_model
from entrotex.models.recipe import (
    Recipe,
    check_labels,
    load_labelled,
    load_training_set,
    resolve_recipe,
    suited,
)
from entrotex.models.scope import Scope
from entrotex.plugins.components import as_components, as_spec
from entrotex.reports.evaluation import OUTPUTS, Evaluation
from entrotex.reports.examples import Examples
from entrotex.workflows._parameters import documented

#: The sampling options that say how a data set's files are read, which a saved model leaves open.
_OF_THE_DATA = {"mask_label", "min_mask_share", "channel", "time", "pixel_size"}
_EXTERNAL = (
    "A saved model was tested on every image. The baselines that learn were cross-validated on "
    "these same images."
)


@restores_filters
@documented
def evaluate(
    dataset: Any,
    features: Any = None,
    classifiers: Any = None,
    *,
    group: str | None = None,
    classes: Any = None,
    skip_bad: bool = False,
    target: str | None = None,
    model: Model | FilePath | None = None,
    trust: Any = (),
    versus: Any = None,
    fold: str | None = None,
    split: str | None = None,
    folds: int | None = None,
    test_size: float | None = None,
    repeats: int = 1,
    positive: Any = None,
    select: Any = None,
    context: bool | None = None,
    smooth: bool | None = None,
    seed: int = 0,
    out: FilePath | None = None,
    force: bool = False,
    pictures: bool = True,
    n_jobs: int | None = None,
    progress: Progress | None = None,
    **sampling: Unpack[SamplingOptions],
) -> Evaluation:
    """Test, on images that it has not seen, the model that `train` would give.

    Parameters
    ----------
    dataset : path, DataFrame, (images, labels) or Dataset
    features : SPEC, transformer, or a sequence of these, optional
        Their columns are joined. By default the ``texture`` preset, or for tiles their descriptor.
    classifiers : SPEC, classifier, or a sequence of these, optional
        Each is tested on the same folds. With `target` they are regressors.
    {target}
    model : Model or path, optional
        Test this saved model on the whole data set instead, without its training images.
    trust : sequence of str or types
        Types from plugins that the model file may hold.
    versus : SPEC, transformer, or a sequence of these, optional
        Other features to test on the same folds, for the paired difference.
    fold : str, optional
        The column of a published split: each row's fold, or ``train`` and ``test``.
    split : {"kfold", "holdout", "ordered", "alternate"}, optional
        By default ``"kfold"``, or ``"holdout"`` if `test_size` is given. Both are stratified, and
        keep each group, frame and set of identical images on one side. So does
        ``"ordered"``, which tests on the last images of each class. ``"alternate"`` is the tile
        paper's split, which does not.
    folds : int, default=5
    test_size : float, default=0.25
    repeats : int, default=1
        Draw the split this many times. All predictions are pooled.
    positive : label, optional
        Of two classes, the one that TPR and PPV are about. Default: the later in sorted order.
    {model}
    out : path, optional
        A folder for ``metrics.json``, ``held_out.csv``, ``methods.md`` and ``report.html``.
    {force}
    pictures : bool, default=True
        Whether the report shows samples. Without, it holds no pixel of any image.
    {jobs}
    {dataset}
    {progress}
    {sampling}

    Returns
    -------
    Evaluation
    """
    plan = Split.from_options(split, folds, test_size, repeats, seed, fold)
    n_jobs, others, saved = check_jobs(n_jobs), as_components(versus), None
    if model is None:
        data, cut = load_training_set(dataset, group, classes, Sampling(**sampling), target)
        smooth = _smoothing(plan, cut, smooth)
        recipes = [
            resolve_recipe(data, cut, features, classifier, select, context, smooth, seed, target)
            for classifier in as_components(classifiers) or [None]
        ]
        extractor = recipes[0].extractor()
    else:
        learning = (
            features,
            classifiers,
            versus,
            fold,
            split,
            folds,
            test_size,
            select,
            context,
            smooth,
        )
        if (
            any(each is not None for each in learning)
            or sampling.keys() - _OF_THE_DATA
            or repeats != 1
        ):
            raise ParameterError(
                "a saved model brings its own features, sampling and classifier, and takes no split"
            )
        saved = model if isinstance(model, Model) else load_model(model, trust=trust)
        recipes = [
            replace(saved.recipe, sampling=(cut := replace(saved.recipe.sampling, **sampling)))
        ]
        if target is not None and not saved.recipe.target:
            raise ParameterError(
                f"this model predicts classes, not a number such as {target!r}; leave target out"
            )
        target = target or saved.recipe.target
        data = in_terms_of(saved, load_labelled(dataset, group, classes, cut, target))
        check_labels(data, cut, to_learn=False)
        extractor = replace(saved.extractor(), sampling=cut)
    data = data if fold is None else data.using(fold, "gives the split")
    rival = replace(recipes[0], features=suited(others, cut)) if others else None
    if out is not None:
        OutputFolder(out, "evaluate", force).check(OUTPUTS, data.files)

    survey = Survey(data, extractor, survey_features(cut), progress or silent, skip_bad)
    if saved:
        training, other = measure_unseen(saved, extractor, survey), None
        drawn, labels = _folds_for_baselines(plan, survey), saved.classes_
    else:
        recipes = [recipe.for_regions(survey) for recipe in recipes]
        rival = rival and rival.for_regions(survey)
        training, other, drawn = _measure(survey, plan, positive, recipes[0].extractor(), rival)
        labels = np.unique(training.table.target[: 0 if training.table.is_numeric else None])
    test = Assessment(survey, plan, drawn, labels, _positive_code(labels, positive), n_jobs)
    models = {
        _name(r, saved): Candidate(r, training, saved.fitted if saved else None) for r in recipes
    }
    names = " + ".join(str(as_spec(each)) for each in others)
    scores, baselines = test.run(
        models, (names, Candidate(rival, other)) if rival and other else None
    )

    table, summary = training.learned_from(drawn[0].train), DataSummary.of(survey, test)
    settings = {"target": target} | reading_options(group, classes, skip_bad)
    if saved:
        path = "MODEL" if isinstance(model, Model) else str(model)
        settings = {
            "model": path,
            "trust": list(map(str, np.ravel(trust))) or None,
            **sampling,
            "seed": plan.seed,
        } | settings
    else:
        settings = (
            _settings(recipes, plan)
            | settings
            | {"versus": [str(as_spec(o)) for o in others] or None}
        )
    settings |= {
        "positive": None if positive is None else str(positive),
        "pictures": None if pictures else False,
    }
    tested = table.take(np.concatenate([each.test for each in drawn]))
    result = Evaluation(
        scores,
        baselines,
        tested=_tested_rows(test, cut, is_split=not saved),
        separation=separation(table),
        undefined=int(np.count_nonzero(~np.isfinite(table.values))),
        split=plan,
        design=_EXTERNAL if saved else _design(plan, summary, drawn),
        data=summary,
        run=Run.of("evaluate", data, settings, {"out": out or "out"}),
        recipes=[*recipes, *filter(None, [rival])],
        examples=Examples(tested, survey.dataset, extractor) if pictures else None,
    )
    if out is not None:
        result.save(out, force=force)
    kept_by(survey.dataset).release()  # the result may live long
    return result


def _measure(
    survey: Survey, plan: Split, positive: Any, extractor: Extractor, rival: Recipe | None
) -> tuple[TrainingSet, TrainingSet | None, list[Fold]]:
    """Measure both sets of features on the same samples, and split those."""
    # What training or the split would refuse is refused before the costly part.
    extractors = [extractor, *([rival.extractor()] if rival else [])]
    for each in extractors:
        Scope.of(survey.table, each, survey.dataset)
    drawn, surveyed = plan.of(survey.table, survey.dataset), len(survey.table)
    _positive_code(np.unique(survey.table.target), positive)
    sets = [survey.measure(each) for each in extractors]
    if len(survey.table) < surveyed:
        drawn = plan.of(survey.table, survey.dataset)
        sets = [
            replace(s, table=s.table.take(np.isin(s.table.image, survey.table.image))) for s in sets
        ]
    return sets[0], sets[1] if rival else None, drawn


def _folds_for_baselines(plan: Split, survey: Survey) -> list[Fold]:
    try:
        return plan.of(survey.table, survey.dataset)
    except DatasetError:  # such as a data set of one class
        return [Fold(np.arange(0), np.arange(len(survey.table)))]


def _name(recipe: Recipe, saved: Model | None) -> str:
    """Name a model by its SPEC; that of a saved one has all its defaults written out."""
    return str(as_spec(recipe.estimator() if saved else recipe.classifier))


def _design(plan: Split, data: DataSummary, folds: list[Fold]) -> str:
    unused = sum(data.samples - len(fold.train) - len(fold.test) for fold in folds)
    parted = (
        f" {unused:,} training sample(s) shared a {data.unit} with the test, and were left out."
    )
    return plan.describe(data.units, data.unit) + parted * bool(unused)


def _smoothing(plan: Split, sampling: Sampling, smooth: bool | None) -> bool | None:
    if plan.method != "alternate":
        return smooth
    if not sampling.tile:
        raise ParameterError("the alternate split takes every second tile; give tile as well")
    if smooth:
        raise ParameterError(
            "smooth cannot go with the alternate split, which trains on each tile's neighbours"
        )
    return False


def _positive_code(classes: Any, positive: Any) -> int:
    if positive is None:
        return 1
    names = [str(label) for label in classes]
    if len(names) != 2:
        raise ParameterError(f"positive applies to two classes; there are {len(names)}")
    if str(positive) not in names:
        raise ParameterError(f"positive must be {names[0]!r} or {names[1]!r}; got {positive!r}")
    return names.index(str(positive))


def _tested_rows(test: Assessment, sampling: Sampling, is_split: bool) -> pd.DataFrame:
    tested, data = test.tested, test.survey.dataset
    columns = sample_columns(tested.samples, data, sampling)
    if data.groups:
        columns["group"] = np.array(data.groups, dtype=str)[tested.image]
    folds = np.repeat(np.arange(len(test.folds)), [len(fold.test) for fold in test.folds])
    return pd.DataFrame(
        columns
        | {"fold": folds * is_split, "value" if tested.is_numeric else "label": tested.target}
    )


def _settings(recipes: Sequence[Recipe], plan: Split) -> dict[str, Any]:
    first = recipes[0]
    for_tiles = {"context": first.context, "smooth": first.smoothing} if first.sampling.tile else {}
    return {
        **first.sampling.options(),
        "feature": [str(as_spec(feature)) for feature in first.features],
        "classifier": [str(as_spec(recipe.classifier)) for recipe in recipes],
        "select": None if first.selector is None else str(as_spec(first.selector)),
        **for_tiles,
        **plan.options(),
    }

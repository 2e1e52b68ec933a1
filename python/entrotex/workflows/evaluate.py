"""An honest estimate of how well features and a classifier do on unseen images."""

from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np
import pandas as pd

from entrotex._output import FilePath, check_output, protect_inputs
from entrotex._progress import Progress, silent
from entrotex.errors import ParameterError
from entrotex.evaluation.assessment import Assessment
from entrotex.evaluation.controls import survey_features
from entrotex.evaluation.importance import separation
from entrotex.evaluation.provenance import DataSummary, Run, reading_options
from entrotex.evaluation.splits import Split
from entrotex.extraction.scheduling import check_jobs
from entrotex.extraction.survey import Survey
from entrotex.extraction.table_file import sample_columns
from entrotex.images.sampling import Sampling, SamplingOptions
from entrotex.models.recipe import Recipe, load_training_set, resolve_recipe
from entrotex.models.scope import Scope
from entrotex.plugins.components import as_components, as_spec
from entrotex.reports.evaluation import OUTPUTS, Evaluation
from entrotex.workflows._parameters import documented


@documented
def evaluate(
    dataset: Any,
    features: Any = None,
    classifiers: Any = None,
    *,
    group: str | None = None,
    classes: Any = None,
    skip_bad: bool = False,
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
        Each is tested on the same folds.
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
        A folder for ``metrics.json``, ``held_out.csv`` and ``report.html``.
    {jobs}
    {dataset}
    {progress}
    {sampling}

    Returns
    -------
    Evaluation
    """
    data, cut = load_training_set(dataset, group, classes, Sampling(**sampling))
    plan, n_jobs = Split.from_options(split, folds, test_size, repeats, seed), check_jobs(n_jobs)
    smooth = _smoothing(plan, cut, smooth)
    recipes = [
        resolve_recipe(data, cut, features, classifier, select, context, smooth, seed)
        for classifier in as_components(classifiers) or [None]
    ]
    if out is not None:
        protect_inputs([check_output(out, folder=True) / name for name in OUTPUTS], data.files)

    extractor = recipes[0].extractor()
    survey = Survey(data, extractor, survey_features(cut), progress or silent, skip_bad)
    # What training or the split would refuse is refused before the costly part.
    Scope.of(survey.table, extractor, data)
    drawn, surveyed = plan.draw(survey.table.target, survey.table.unit), len(survey.table)
    _positive_code(survey.table.target, positive)
    training = survey.measure(extractor)
    if len(survey.table) < surveyed:
        drawn = plan.draw(survey.table.target, survey.table.unit)
    test = Assessment(survey, plan, drawn, _positive_code(survey.table.target, positive), n_jobs)
    scores, baselines = test.run({str(as_spec(r.classifier)): (r, training) for r in recipes})
    table = training.learned_from(drawn[0].train)
    reading = reading_options(group, classes, skip_bad)
    result = Evaluation(
        scores,
        baselines,
        tested=_tested_rows(test, cut),
        separation=separation(table),
        undefined=int(np.count_nonzero(~np.isfinite(table.values))),
        split=plan,
        data=DataSummary.of(test),
        run=Run.of(
            "evaluate", data, _settings(recipes, plan, positive) | reading, {"out": out or "out"}
        ),
    )
    if out is not None:
        result.save(out)
    return result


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


def _positive_code(labels: Any, positive: Any) -> int:
    if positive is None:
        return 1
    names = [str(label) for label in np.unique(labels)]
    if len(names) != 2:
        raise ParameterError(f"positive applies to two classes; there are {len(names)}")
    if str(positive) not in names:
        raise ParameterError(f"positive must be {names[0]!r} or {names[1]!r}; got {positive!r}")
    return names.index(str(positive))


def _tested_rows(test: Assessment, sampling: Sampling) -> pd.DataFrame:
    tested, data = test.tested, test.survey.dataset
    columns = sample_columns(tested.samples, data, sampling)
    if data.groups:
        columns["group"] = np.array(data.groups, dtype=str)[tested.image]
    folds = np.repeat(np.arange(len(test.folds)), [len(fold.test) for fold in test.folds])
    return pd.DataFrame(columns | {"fold": folds, "label": tested.target})


def _settings(recipes: Sequence[Recipe], plan: Split, positive: Any) -> dict[str, Any]:
    first = recipes[0]
    for_tiles = {"context": first.context, "smooth": first.smoothing} if first.sampling.tile else {}
    return {
        **first.sampling.options(),
        "feature": [str(as_spec(feature)) for feature in first.features],
        "classifier": [str(as_spec(recipe.classifier)) for recipe in recipes],
        "select": None if first.selector is None else str(as_spec(first.selector)),
        **for_tiles,
        **plan.options(),
        "positive": None if positive is None else str(positive),
    }

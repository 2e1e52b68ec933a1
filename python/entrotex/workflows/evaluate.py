"""Run an evaluation from start to end."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from entrotex._output import FilePath, check_output, protect_inputs
from entrotex._progress import Progress, silent
from entrotex.datasets.dataset import Dataset, load_dataset
from entrotex.errors import ParameterError
from entrotex.evaluation.importance import importance_table, separation
from entrotex.evaluation.metrics import HeldOut, intervals, paper_intervals, point_metrics
from entrotex.evaluation.provenance import Run
from entrotex.evaluation.splits import Fold, Split
from entrotex.evaluation.survey import check_brightness, summarise, survey
from entrotex.evaluation.trials import Entrant, Trial, baselines, majority_trial, run_trial
from entrotex.extraction.samples import SampleTable, fit_features, measure_dataset
from entrotex.extraction.scheduling import check_jobs, spread
from entrotex.images.sampling import Sampling
from entrotex.models.recipe import Recipe, resolve_recipe
from entrotex.plugins.components import as_components, as_features, learns
from entrotex.plugins.naming import as_spec
from entrotex.reports.evaluation import OUTPUTS, Evaluation, Score

_SHUFFLED_ROWS = 600  # over all folds: a ranking needs no more, and each family predicts them anew


def evaluate(
    dataset: Any,
    features: Any = None,
    classifiers: Any = None,
    *,
    split: str | None = None,
    folds: int | None = None,
    test_size: float | None = None,
    repeats: int = 1,
    positive: Any = None,
    select: Any = None,
    crop: int | None = None,
    tile: int | None = None,
    step: int | None = None,
    min_mask_share: float = 0.0,
    mask_label: int | None = None,
    context: bool | None = None,
    smooth: bool | None = None,
    seed: int = 0,
    out: FilePath | None = None,
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> Evaluation:
    """Test, on images that it has not seen, the model that `train` would give.

    Parameters
    ----------
    dataset : path, DataFrame, (images, labels) or Dataset
    features : SPEC, transformer, or a sequence of these, optional
        Their columns are joined. The default is that of `train`.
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
    select, crop, tile, step, min_mask_share, mask_label, context, smooth
        As in `train`. Scores are never smoothed under the alternate split.
    seed : int, default=0
    out : path, optional
        A folder for ``metrics.json``, ``held_out.csv`` and ``report.html``.
    n_jobs : int, optional
        Worker processes for the fits. Default: those of ``joblib.parallel_config``, or else
        one a core if the fits are slow.
    progress : callable, optional
        Called as ``progress(stage, done, total)``.

    Returns
    -------
    Evaluation
    """
    sampling, data = Sampling(crop, tile, step, min_mask_share, mask_label), load_dataset(dataset)
    plan = Split.from_options(split, folds, test_size, repeats, seed)
    report, n_jobs = progress or silent, check_jobs(n_jobs)
    shared = {"select": select, "context": context, "smooth": _smoothing(plan, sampling, smooth)}
    recipes = [
        resolve_recipe(data, sampling, features=features, classifier=one, seed=seed, **shared)
        for one in as_components(classifiers) or [None]
    ]
    if out is not None:
        protect_inputs([check_output(out, folder=True) / name for name in OUTPUTS], data.files)

    basics = survey(data, sampling, report)
    check_brightness(as_features(recipes[0].features), basics, data, context=recipes[0].context)
    drawn = plan.draw(basics.labels, basics.units())
    favoured = _positive_code(np.unique(basics.labels).tolist(), positive)
    tables = _tables(data, recipes[0], drawn, report)
    entrants = [Entrant(str(as_spec(recipe.classifier)), recipe, tables) for recipe in recipes]
    entrants = [*{e.name: e for e in entrants}.values(), *baselines(recipes[0], basics, len(drawn))]
    trials = _run_trials(entrants, drawn, n_jobs, report)

    def pooled(name: str, own: Sequence[Trial]) -> Score:
        return _score(name, own, tables[0], drawn, plan, favoured)

    majority = pooled("majority", [majority_trial(basics.labels, fold) for fold in drawn])
    result = Evaluation(
        scores=[pooled(e.name, own) for e, own in trials.items() if not e.is_baseline],
        baselines=[majority, *(pooled(e.name, own) for e, own in trials.items() if e.is_baseline)],
        tested=_tested_rows(basics, data, drawn, tiles=bool(sampling.tile)),
        separation=separation(tables[0]),
        undefined=int(np.count_nonzero(~np.isfinite(tables[0].values))),
        split=plan,
        data=summarise(basics, data, drawn),
        run=Run.of("evaluate", data, _settings(recipes, plan, positive), {"out": out or "out"}),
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


def _positive_code(classes: list[Any], positive: Any) -> int:
    if positive is None:
        return 1
    names = [str(label) for label in classes]
    if len(classes) != 2:
        raise ParameterError(f"positive applies to two classes; there are {len(classes)}")
    if str(positive) not in names:
        raise ParameterError(f"positive must be {names[0]!r} or {names[1]!r}; got {positive!r}")
    return names.index(str(positive))


def _tables(
    data: Dataset, recipe: Recipe, folds: Sequence[Fold], progress: Progress
) -> list[SampleTable]:
    """Measure once; or once a fold, if a feature learns from the training images."""

    def measured(fold: Fold) -> SampleTable:
        ready = fit_features(recipe.features, data, recipe.sampling, fold.train)
        return measure_dataset(
            data, recipe.sampling, ready, context=recipe.context, progress=progress
        )

    if any(map(learns, as_features(recipe.features))):
        return [measured(fold) for fold in folds]
    return [measured(folds[0])] * len(folds)


def _run_trials(
    entrants: Sequence[Entrant], folds: Sequence[Fold], n_jobs: int | None, progress: Progress
) -> dict[Entrant, list[Trial]]:
    tasks = [
        (
            entrant.recipe,
            table,
            fold,
            0 if entrant.is_baseline else -(-_SHUFFLED_ROWS // len(folds)),
        )
        for entrant in entrants
        for table, fold in zip(entrant.tables, folds, strict=True)
    ]
    done: dict[int, Trial] = {}
    progress("Fitting", 0, len(tasks))
    for place, trial in spread(run_trial, tasks, len(tasks), n_jobs):
        done[place] = trial
        progress("Fitting", len(done), len(tasks))
    in_order = (done[place] for place in range(len(tasks)))
    return {entrant: [next(in_order) for _ in folds] for entrant in entrants}


def _score(
    name: str,
    trials: Sequence[Trial],
    table: SampleTable,
    folds: Sequence[Fold],
    plan: Split,
    positive: int,
) -> Score:
    classes, codes = np.unique(table.labels, return_inverse=True)
    rows = np.concatenate([fold.test for fold in folds])
    predicted = np.searchsorted(classes, np.concatenate([t.prediction.labels for t in trials]))
    scores = np.concatenate([trial.prediction.scores for trial in trials])
    shown = positive if len(classes) == 2 else predicted
    held = HeldOut(
        codes[rows], predicted, scores[np.arange(len(rows)), shown], len(classes), positive
    )
    fallbacks = [trial.fallbacks for trial in trials if trial.fallbacks is not None]
    losses = [trial.losses for trial in trials if trial.losses]
    return Score(
        name,
        held,
        point_metrics(held),
        intervals(held, table.units()[rows], plan.seed, plan.repeats),
        paper_intervals(held, plan.seed) if plan.method == "alternate" else None,
        importance_table(losses, table.names) if losses else None,
        sum(fallbacks) / len(rows) if fallbacks else None,
    )


def _tested_rows(
    table: SampleTable, data: Dataset, folds: Sequence[Fold], *, tiles: bool
) -> pd.DataFrame:
    tested = table.take(np.concatenate([fold.test for fold in folds]))
    columns: dict[str, Any] = {"path": np.array(data.paths, dtype=object)[tested.image]}
    if tiles:
        columns |= {"row": tested.row, "col": tested.col}
    if tested.group is not None:
        columns["group"] = tested.group
    sizes = [len(fold.test) for fold in folds]
    columns |= {"fold": np.repeat(np.arange(len(folds)), sizes), "label": tested.labels}
    return pd.DataFrame(columns)


def _settings(recipes: Sequence[Recipe], plan: Split, positive: Any) -> dict[str, Any]:
    first = recipes[0]
    for_tiles = {"context": first.context, "smooth": first.smoothing} if first.sampling.tile else {}
    return {
        **vars(first.sampling),
        "min_mask_share": first.sampling.min_mask_share or None,
        "feature": [str(as_spec(feature)) for feature in first.features],
        "classifier": [str(as_spec(recipe.classifier)) for recipe in recipes],
        "select": None if first.selector is None else str(as_spec(first.selector)),
        **for_tiles,
        **plan.options(),
        "positive": None if positive is None else str(positive),
    }

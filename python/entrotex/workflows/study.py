"""Run a parameter study from start to end."""

from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np

from entrotex._output import FilePath, check_output, protect_inputs
from entrotex._progress import Progress, silent
from entrotex.datasets.dataset import load_dataset
from entrotex.errors import ParameterError
from entrotex.evaluation.assessment import Assessment
from entrotex.evaluation.provenance import DataSummary, Run, command_line
from entrotex.evaluation.splits import Split
from entrotex.evaluation.study import tables
from entrotex.evaluation.study.choice import Choice, choose
from entrotex.evaluation.study.grid import (
    ClassifierGrid,
    ScaleSeries,
    classifier_grids,
    feature_series,
)
from entrotex.evaluation.study.measuring import measure_grid
from entrotex.evaluation.study.presets import PRESETS
from entrotex.evaluation.study.problems import pair_problems, whole_problem
from entrotex.evaluation.study.scoring import CellBlock, Scorer
from entrotex.extraction.cache import open_cache
from entrotex.extraction.extractor import Extractor
from entrotex.extraction.scheduling import check_jobs
from entrotex.extraction.survey import Survey, TrainingSet, fit_features
from entrotex.features.baselines import Intensity
from entrotex.images.sampling import Sampling, SamplingOptions
from entrotex.measures.parameters import choice
from entrotex.models.recipe import Recipe, check_labels
from entrotex.models.scope import Scope
from entrotex.plugins.components import as_components, as_features, as_spec
from entrotex.reports.study import OUTPUTS, Recommendation, Study
from entrotex.workflows._parameters import documented

CHECKPOINT = "checkpoint.sqlite"
MAX_CELLS = 5_000_000


@documented
def study(
    dataset: Any,
    features: Any = None,
    classifiers: Any = None,
    *,
    preset: str = "default",
    pairwise: bool = False,
    split: str | None = None,
    test_size: float = 0.25,
    seed: int = 0,
    out: FilePath | None = None,
    n_jobs: int | None = None,
    progress: Progress | None = None,
    **sampling: Unpack[SamplingOptions],
) -> Study:
    """Score every setting of each feature, with scales 1 to each tau, under each classifier.

    Parameters
    ----------
    dataset : path, DataFrame, (images, labels) or Dataset
    features : SPEC, transformer, or a sequence of these, optional
        Lists in their parameters make the grid. Default: the preset's.
    classifiers : SPEC, classifier, or a sequence of these, optional
        In a SPEC a list makes a grid, and the preset fills in the parameters left out.
        Default: the preset's five.
    preset : {"default", "paper"}
        Both have the multiscale entropy paper's grid of fuzzy and dispersion entropy.
        ``"paper"`` also has its normalisation, its ordered split and its unscaled classifiers.
    pairwise : bool
        Score each pair of classes, instead of all classes at once.
    split : {"holdout", "ordered"}, optional
        Test on random images of each class, or on its last ones. Default: the preset's.
    test_size : float
        The share of each class that is held out. Groups and copies stay on one side.
    seed : int
    out : path, optional
        A folder for the tables, ``report.html`` and the checkpoint from which a study resumes.
    {jobs}
    {progress}
    {sampling}

    Returns
    -------
    Study
    """
    base, n_jobs = PRESETS[choice("preset", preset, PRESETS)], check_jobs(n_jobs)
    data, cut = load_dataset(dataset), Sampling(**sampling)
    if split not in (None, "holdout", "ordered"):
        raise ParameterError(f"a study's split must be holdout or ordered; got {split!r}")
    if cut.tile:
        raise ParameterError("a study's samples are whole images, crops or regions, not tiles")
    plan = Split(split or base.split, test_size=test_size, seed=seed)
    check_labels(data, cut)
    components = as_components(features) or as_components(base.features)
    specs, transformers = list(map(as_spec, components)), as_features(components)
    variants = classifier_grids(classifiers, base, plan.seed)
    folder = None if out is None else check_output(out, folder=True)
    if folder:
        protect_inputs([folder / name for name in (*OUTPUTS, CHECKPOINT)], data.files)

    survey = Survey.of(data, Extractor(cut, [Intensity()]), progress or silent)
    Scope.of(survey.table, Extractor(cut, transformers), data)  # refuses as training does
    labels = survey.table.target
    whole = whole_problem(labels, survey.table.unit, plan)
    training = survey.table.take(whole.outer.train)
    extractors = [fit_features(Extractor(cut, [one]), data, training) for one in transformers]
    settings = feature_series(specs, extractors)
    pairwise = bool(pairwise) and len(np.unique(labels)) > 2
    _check_size(settings, variants, len(np.unique(labels)), pairwise=pairwise)
    problems = pair_problems(whole, labels) if pairwise else [whole]

    with open_cache(folder and folder / CHECKPOINT) as cache:
        named = zip(specs, extractors, strict=True)
        grids = [measure_grid(spec.name, extractor, survey, cache) for spec, extractor in named]
        scorer = Scorer([table for table, _ in grids], cache, survey.progress, n_jobs)
        vectors = [vector for own in settings.values() for series in own for vector in series]
        blocks = [
            CellBlock(vector, variant, problems) for vector in vectors for variant in variants
        ]
        accuracies = scorer.accuracies("Scoring cells", blocks, inner=False)
        choices = choose(scorer, settings, variants, [*problems, whole] if pairwise else problems)

    rivals = [(key[1], one) for key, one in choices.items() if key[2] is whole]
    test = Assessment(survey, plan, [whole.outer], n_jobs=1)
    options = cut.options() | {
        "seed": plan.seed,
        "preset": preset,
        "pairwise": pairwise or None,
        "split": plan.method,
        "test_size": plan.test_size,
        "feature": list(map(str, specs)),
        "classifier": [str(spec) for variant in variants for spec in variant.specs],
    }
    typed = {"classifier": [str(as_spec(each)) for each in as_components(classifiers)]}
    result = Study(
        results=tables.cell_table(blocks, accuracies),
        choices=tables.choice_table(choices, blocks, accuracies),
        curves=tables.curve_table(settings, choices, whole, scorer),
        timing=tables.timing_table(specs, grids),
        recommendation=_recommend(*max(rivals, key=lambda r: r[1].validation), scorer, test, cut),
        split=plan,
        data=DataSummary.of(test),
        run=Run.of("study", data, options, typed | {"out": "study" if out is None else out}),
    )
    if folder:
        result.save(folder)
    return result


def _check_size(
    settings: dict[str, list[ScaleSeries]],
    grids: Sequence[ClassifierGrid],
    classes: int,
    *,
    pairwise: bool,
) -> None:
    vectors = sum(len(series) for own in settings.values() for series in own)
    variants = sum(len(grid.specs) for grid in grids)
    problems = classes * (classes - 1) // 2 if pairwise else 1
    if (cells := vectors * variants * problems) > MAX_CELLS:
        raise ParameterError(
            f"{vectors:,} feature vectors x {variants:,} classifiers x {problems:,} problems make "
            f"{cells:,} cells, over the limit of {MAX_CELLS:,}; narrow the grid"
        )


def _recommend(
    classifier: ClassifierGrid, best: Choice, scorer: Scorer, test: Assessment, sampling: Sampling
) -> Recommendation:
    """Test the best choice for all classes as `evaluate` would, beside the baselines."""
    vector, seed = best.vector, test.plan.seed
    recipe = Recipe(sampling, (vector.spec,), classifier.estimators[best.variant], seed=seed)
    training = TrainingSet(
        scorer.grids[vector.grid].select(vector.columns), Extractor(sampling, [])
    )
    (score,), baselines = test.run({"recommended": (recipe, training)})
    specs = {"feature": str(vector.spec), "classifier": str(classifier.specs[best.variant])}
    options = sampling.options() | {"seed": seed} | specs | {"out": "model.entrotex"}
    return Recommendation(
        **specs,
        validation_accuracy=best.validation,
        accuracy=score.metrics["accuracy"],
        interval=score.intervals["accuracy"],
        baselines={each.name: each.metrics["accuracy"] for each in baselines},
        confusion=score.held.confusion().tolist(),
        command=command_line("train", test.survey.dataset, options),
    )

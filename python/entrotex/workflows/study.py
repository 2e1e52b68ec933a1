"""Run a parameter study from start to end."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Unpack

import numpy as np
from sklearn.base import clone

from entrotex._checks import choice
from entrotex._output import FilePath
from entrotex._overwriting import OutputFolder, check_file
from entrotex._progress import Progress, silent
from entrotex._warnings import restores_filters
from entrotex.errors import ParameterError
from entrotex.evaluation.assessment import Assessment
from entrotex.evaluation.controls import Candidate, survey_features
from entrotex.evaluation.provenance import DataSummary, Run, command_line, reading_options
from entrotex.evaluation.splits import Split
from entrotex.evaluation.study import tables
from entrotex.evaluation.study.choice import choose
from entrotex.evaluation.study.grid import (
    ClassifierGrid,
    classifier_grids,
    feature_series,
)
from entrotex.evaluation.study.measuring import measure_grids
from entrotex.evaluation.study.presets import PRESETS, in_volumes
from entrotex.evaluation.study.problems import pair_problems, whole_problem
from entrotex.evaluation.study.scoring import CellBlock, Scorer
from entrotex.extraction.cache import is_cache, open_cache
from entrotex.extraction.extractor import Extractor
from entrotex.extraction.scheduling import check_jobs
from entrotex.extraction.survey import Survey, TrainingSet, fit_features
from entrotex.images.sampling import Sampling, SamplingOptions
from entrotex.models.recipe import Recipe, check_labels, has_volumes, load_training_set, suited
from entrotex.models.scope import Scope
from entrotex.plugins.components import as_components, as_features, as_spec
from entrotex.reports.study import OUTPUTS, Recommendation, Study
from entrotex.workflows._parameters import documented

CHECKPOINT = "checkpoint.sqlite"
MAX_CELLS = 5_000_000


@restores_filters
@documented
def study(
    dataset: Any,
    features: Any = None,
    classifiers: Any = None,
    *,
    group: str | None = None,
    classes: Any = None,
    skip_bad: bool = False,
    preset: str = "default",
    pairwise: bool = False,
    split: str | None = None,
    test_size: float = 0.25,
    seed: int = 0,
    out: FilePath | None = None,
    force: bool = False,
    n_jobs: int | None = None,
    progress: Progress | None = None,
    **sampling: Unpack[SamplingOptions],
) -> Study:
    """Score every setting of each feature, with scales 1 to each tau, under each classifier.

    Settings are ranked and chosen by balanced accuracy; under the paper's preset, by accuracy.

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
    {force}
    {jobs}
    {dataset}
    {progress}
    {sampling}

    Returns
    -------
    Study
    """
    base, n_jobs = PRESETS[choice("preset", preset, PRESETS)], check_jobs(n_jobs)
    data, cut = load_training_set(dataset, group, classes, Sampling(**sampling))
    if split not in (None, "holdout", "ordered"):
        raise ParameterError(f"a study's split must be holdout or ordered; got {split!r}")
    if cut.tile:
        raise ParameterError("a study's samples are whole images, crops or regions, not tiles")
    plan = Split(split or base.split, test_size=test_size, seed=seed)
    check_labels(data, cut)
    components = suited(as_components(features) or as_components(base.features), cut)
    for_volumes = not as_components(features) and has_volumes(data, cut)
    variants = classifier_grids(classifiers, base, plan.seed)
    folder = None if out is None else Path(out)
    if folder:
        OutputFolder(folder, "study", force).check(OUTPUTS, data.files)
        checkpoint = check_file(folder / CHECKPOINT, data.files, is_cache, force)
        if not is_cache(checkpoint):
            checkpoint.unlink(missing_ok=True)

    everything = Extractor(cut, [] if for_volumes else as_features(components))
    survey = Survey(data, everything, survey_features(cut), progress or silent, skip_bad)
    if for_volumes:
        components = tuple(in_volumes(spec, survey.table.samples, cut.crop) for spec in components)
    components = survey.settled(components)
    specs, transformers = list(map(as_spec, components)), as_features(components)
    # What training, the split or the limit would refuse is refused before the costly part.
    Scope.of(survey.table, everything, data)
    whole = whole_problem(survey.table, plan)
    extractors = [Extractor(cut, [one]) for one in transformers]
    training = survey.table.take(whole.outer.train)
    settings = feature_series(specs, [fit_features(one, data, training) for one in extractors])
    vectors = [vector for own in settings.values() for series in own for vector in series]
    pairwise = bool(pairwise) and len(np.unique(training.target)) > 2
    _check_size(len(vectors), variants, len(np.unique(training.target)), pairwise=pairwise)

    with open_cache(folder and folder / CHECKPOINT) as cache:
        whole, grids, seconds = measure_grids(specs, extractors, survey, plan, cache)
        scorer = Scorer(grids, whole, base.metric, cache, survey.progress, n_jobs)
        problems = pair_problems(whole, survey.table.target) if pairwise else [whole]
        blocks = [CellBlock(vector, one, problems) for vector in vectors for one in variants]
        accuracies = scorer.accuracies("Scoring cells", blocks, inner=False)
        choices = choose(scorer, settings, variants, [*problems, whole] if pairwise else problems)

    rivals = [(key[1], one) for key, one in choices.items() if key[2] is whole]
    classifier, best = max(rivals, key=lambda rival: rival[1].validation)
    feature = clone(transformers[best.vector.grid]).set_params(**best.vector.spec.params)
    recipe = Recipe(cut, (feature,), classifier.estimators[best.variant], seed=plan.seed)
    table = grids[best.vector.grid][0].select(best.vector.columns)
    test = Assessment(survey, plan, [whole.outer], np.unique(table.target), n_jobs=1)
    (score,), baselines = test.run(
        {"best": Candidate(recipe, TrainingSet(table, recipe.extractor()))}
    )
    assert score.gain is not None
    chosen: Any = {
        "feature": str(best.vector.spec),
        "classifier": str(classifier.specs[best.variant]),
    }
    shared = reading_options(group, classes, skip_bad) | cut.options() | {"seed": plan.seed}
    command = command_line("train", data, shared | chosen | {"out": "model.entrotex"})
    options = shared | {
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
        timing=tables.timing_table(specs, [own[0] for own in grids], seconds),
        recommendation=Recommendation(
            **chosen,
            validation_accuracy=best.validation,
            accuracy=score.metrics["accuracy"],
            balanced_accuracy=score.metrics["balanced_accuracy"],
            interval=score.intervals["accuracy"],
            baselines={each.name: each.metrics[base.metric] for each in baselines},
            gain=score.gain,
            confusion=score.held.confusion().tolist(),
            command=command,
        ),
        metric=base.metric,
        split=plan,
        data=DataSummary.of(survey, test),
        run=Run.of("study", data, options, typed | {"out": "study" if out is None else out}),
    )
    if folder:
        result.save(folder, force=force)
    return result


def _check_size(
    vectors: int, grids: Sequence[ClassifierGrid], classes: int, *, pairwise: bool
) -> None:
    variants = sum(len(grid.specs) for grid in grids)
    problems = classes * (classes - 1) // 2 if pairwise else 1
    if (cells := vectors * variants * problems) > MAX_CELLS:
        raise ParameterError(
            f"{vectors:,} feature vectors x {variants:,} classifiers x {problems:,} problems make "
            f"{cells:,} cells, over the limit of {MAX_CELLS:,}; narrow the grid"
        )

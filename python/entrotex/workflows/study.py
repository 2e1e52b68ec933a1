"""Run a parameter study from start to end."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from entrotex._output import FilePath, check_output, protect_inputs
from entrotex._progress import Progress, silent
from entrotex.datasets.dataset import Dataset, load_dataset
from entrotex.errors import DatasetError, ParameterError
from entrotex.evaluation.metrics import HeldOut, intervals, point_metrics
from entrotex.evaluation.provenance import Run, command_line
from entrotex.evaluation.splits import Split
from entrotex.evaluation.study import tables
from entrotex.evaluation.study.cells import Rows, predictions
from entrotex.evaluation.study.checkpoint import FILE_NAME, open_checkpoint
from entrotex.evaluation.study.extraction import extract_grids
from entrotex.evaluation.study.grid import Family, Ladder, classifier_families, feature_ladders
from entrotex.evaluation.study.presets import preset_named
from entrotex.evaluation.study.problems import Problem, pair_problems, whole_problem
from entrotex.evaluation.study.scoring import Batch, Scorer
from entrotex.evaluation.study.selection import Choice, Contest, choose
from entrotex.evaluation.survey import baseline_classifier, check_brightness, summarise, survey
from entrotex.extraction.measuring import Extractor
from entrotex.extraction.samples import SampleTable, fit_features
from entrotex.extraction.scheduling import check_jobs
from entrotex.images.sampling import Sampling
from entrotex.models.recipe import check_labels
from entrotex.plugins.components import as_components, as_features
from entrotex.plugins.naming import as_spec
from entrotex.reports.study import OUTPUTS, Recommendation, Study

MAX_CELLS = 5_000_000


def study(
    dataset: Any,
    features: Any = None,
    classifiers: Any = None,
    *,
    preset: str = "default",
    pairwise: bool = False,
    crop: int | None = None,
    mask_label: int | None = None,
    split: str | None = None,
    test_size: float = 0.25,
    seed: int = 0,
    out: FilePath | None = None,
    n_jobs: int | None = None,
    progress: Progress | None = None,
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
    crop : int, optional
        Side of the centre crop.
    mask_label : int, optional
        The value that is inside, in masks of several labels.
    split : {"holdout", "ordered"}, optional
        Test on random images of each class, or on its last ones. Default: the preset's.
    test_size : float
        The share of each class that is held out. Groups and copies stay on one side.
    seed : int
    out : path, optional
        A folder for the tables, ``report.html`` and the checkpoint from which a study resumes.
    n_jobs : int, optional
        Worker processes for the cells. Default: those of ``joblib.parallel_config``, or else
        one a core.
    progress : callable, optional
        Called as ``progress(stage, done, total)``.

    Returns
    -------
    Study
    """
    base, report, n_jobs = preset_named(preset), progress or silent, check_jobs(n_jobs)
    data, sampling = load_dataset(dataset), Sampling(crop=crop, mask_label=mask_label)
    if split not in (None, "holdout", "ordered"):
        raise ParameterError(f"a study's split must be holdout or ordered; got {split!r}")
    plan = Split(split or base.split, test_size=test_size, seed=seed)
    if data.labels is None:
        raise DatasetError(
            f"{data.source or 'the data set'} has no class folders and no label column; "
            "a study needs one label for each image"
        )
    check_labels(data, sampling)
    components = as_components(features) or as_components(base.features)
    transformers = as_features(components)
    families = classifier_families(classifiers, base, plan.seed)
    folder = _output_folder(out, data)

    table = survey(data, sampling, report)
    check_brightness(transformers, table, data)
    whole = whole_problem(table.labels, table.units(), plan)
    fitted = fit_features(transformers, data, sampling, whole.outer.train)
    extractors = [Extractor(sampling, [feature]) for feature in fitted]
    specs = [as_spec(component) for component in components]
    ladders = feature_ladders(specs, extractors)
    pairwise = bool(pairwise) and len(set(table.labels)) > 2
    _check_size(ladders, families, len(set(table.labels)), pairwise=pairwise)
    problems = pair_problems(whole, table.labels) if pairwise else [whole]

    with open_checkpoint(folder) as checkpoint:
        grids = extract_grids(specs, extractors, data, checkpoint, report)
        values = [grid.values for grid in grids]
        scorer = Scorer(values, table.labels, table.units(), checkpoint, report, n_jobs)
        batches = [
            Batch(candidate, family, problems)
            for own in ladders.values()
            for ladder in own
            for candidate in ladder
            for family in families
        ]
        accuracies = scorer.accuracies("Scoring cells", batches, inner=False)
        choices = choose(scorer, ladders, families, [*problems, whole] if pairwise else problems)

    best = _best(choices, whole)
    options = {"crop": sampling.crop, "mask_label": sampling.mask_label, "seed": plan.seed}
    settings = options | {
        "preset": preset,
        "pairwise": pairwise or None,
        "split": plan.method,
        "test_size": plan.test_size,
        "feature": [str(spec) for spec in specs],
        "classifier": [str(spec) for family in families for spec in family.specs],
    }
    named = {"classifier": [str(as_spec(each)) for each in as_components(classifiers)]}
    result = Study(
        results=tables.cell_table(batches, accuracies),
        choices=tables.choice_table(choices, batches, accuracies),
        curves=tables.curve_table(ladders, choices, whole, scorer),
        timing=tables.timing_table(specs, grids),
        recommendation=_recommend(*best, whole, scorer, table, data, options),
        split=plan,
        data=summarise(table, data, [whole.outer]),
        run=Run.of("study", data, settings, named | {"out": "study" if out is None else out}),
    )
    if folder is not None:
        result.save(folder)
    return result


def _output_folder(out: FilePath | None, data: Dataset) -> Path | None:
    if out is None:
        return None
    folder = check_output(out, folder=True)
    protect_inputs([folder / name for name in (*OUTPUTS, FILE_NAME)], data.files)
    return folder


def _check_size(
    ladders: dict[str, list[Ladder]], families: Sequence[Family], classes: int, *, pairwise: bool
) -> None:
    vectors = sum(len(ladder) for own in ladders.values() for ladder in own)
    variants = sum(len(family.specs) for family in families)
    problems = classes * (classes - 1) // 2 if pairwise else 1
    if (cells := vectors * variants * problems) > MAX_CELLS:
        raise ParameterError(
            f"{vectors:,} feature vectors x {variants:,} classifiers x {problems:,} problems make "
            f"{cells:,} cells, over the limit of {MAX_CELLS:,}; narrow the grid"
        )


def _best(choices: dict[Contest, Choice], whole: Problem) -> tuple[Family, Choice]:
    rivals = [(family, one) for (_, family, problem), one in choices.items() if problem is whole]
    return max(rivals, key=lambda rival: rival[1].validation)


def _recommend(
    family: Family,
    choice: Choice,
    whole: Problem,
    scorer: Scorer,
    table: SampleTable,
    data: Dataset,
    options: dict[str, Any],
) -> Recommendation:
    """Test the best choice for all classes, beside the two baselines."""
    classes, codes = np.unique(table.labels, return_inverse=True)
    test = whole.outer.test

    def held_out(rows: Rows, classifier: Family) -> HeldOut:
        predicted = np.searchsorted(classes, predictions(rows, classifier, whole.outer)[0])
        return HeldOut(codes[test], predicted, predicted.astype(float), len(classes))

    chosen = family.only(choice.variant)
    held = held_out(scorer.rows(choice.candidate), chosen)
    brightness = Rows(table.values, table.labels, scorer.units)
    (plain,) = classifier_families(baseline_classifier(table), preset_named("default"), 0)
    specs = {"feature": str(choice.candidate.spec), "classifier": str(chosen.specs[0])}
    return Recommendation(
        **specs,
        validation_accuracy=choice.validation,
        accuracy=point_metrics(held)["accuracy"],
        interval=intervals(held, scorer.units[test], options["seed"])["accuracy"],
        baselines={
            "majority": float(np.mean(codes[test] == np.bincount(codes).argmax())),
            "intensity": point_metrics(held_out(brightness, plain))["accuracy"],
        },
        confusion=held.confusion().tolist(),
        command=command_line("train", data, options | specs | {"out": "model.entrotex"}),
    )

"""The commands that run a workflow. Each imports it only then, so that help is quick."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import entrotex as et
from entrotex.cli import options as shared
from entrotex.cli.console import progress_bars, say
from entrotex.cli.options import argument, option, output, takes
from entrotex.cli.results import (
    exit_on_failures,
    show_evaluation,
    show_model,
    show_notes,
    show_study,
)

Result = TypeVar("Result")

_SAMPLING = (shared.CROP, *shared.READING, *shared.TILES)


@takes(
    shared.IMAGES,
    *output("FILE", "The .csv or .parquet table."),
    *(shared.FEATURES, shared.MASKS, *_SAMPLING, shared.SCHEDULER),
)
def extract(**options: Any) -> None:
    """Write a table of features, one row an image or a tile.

    An interrupted run resumes when it is started again. Images that fail are listed and left
    out, and the exit status is then 1.
    """
    show_notes((done := run(et.extract, options)).notes)
    resumed = f" ({done.resumed:,} from an interrupted run)" if done.resumed else ""
    say(
        f"Wrote {done.path}: {done.rows:,} row(s) of {done.columns:,} feature(s), "
        f"from {done.images:,} image(s){resumed}."
    )
    exit_on_failures(done.failures, done.failures_path)


@takes(
    *(shared.DATASET, *shared.ROWS, *shared.FOLDER, shared.FEATURES),
    shared.classifiers(
        "A classifier, such as 'svm(C=10)', or a regressor.", "--classifier|--regressor"
    ),
    shared.TARGET,
    option("--model MODEL", Path, "Test this saved model, in place of training any."),
    shared.TRUST,
    option(
        "--versus SPEC",
        list[str],
        "Other features to test on the same folds. Repeat it to join several.",
    ),
    option("--fold COLUMN", str, "A published split: each row's fold, or train and test."),
    option("--pictures/--no-pictures", bool, "Show samples in the report. Default: shown."),
    option(
        "--split METHOD",
        str,
        "kfold (the default), holdout, or ordered (the last images of each class), which keep "
        "groups, frames and copies on one side; or alternate (every second tile).",
    ),
    option("--folds K", int, "Folds of kfold. Default: 5."),
    shared.TEST_SIZE,
    option("--repeats N", int, "Draw the split N times, and pool. Default: 1."),
    option("--positive LABEL", str, "Of two classes, the one that TPR and PPV are about."),
    *(*_SAMPLING, *shared.FITTING, shared.SEED, shared.JOBS, shared.SCHEDULER),
)
def evaluate(**options: Any) -> None:
    """Test features and classifiers on images that they have not seen.

    Writes metrics.json, held_out.csv, methods.md and report.html.
    """
    show_evaluation(run(et.evaluate, options))
    say(f"\nWrote {options['out'] / 'report.html'}, metrics.json, held_out.csv and methods.md.")


@takes(
    *(shared.DATASET, *shared.ROWS, *shared.FOLDER),
    shared.features(
        "A feature's grid, such as 'sample_entropy(r=[0.1,0.2], scales=5)'. Default: the paper's "
        "grids of fuzzy and dispersion entropy."
    ),
    shared.classifiers(
        "A classifier or a grid, such as 'svm(C=[1,30])'. Default: decision_tree, naive_bayes, "
        "svm, mlp and knn."
    ),
    option(
        "--preset NAME",
        str,
        "paper: the multiscale entropy paper's normalisation, split and classifiers.",
    ),
    option("--pairwise", bool, "Score each pair of classes."),
    option(
        "--split METHOD",
        str,
        "holdout tests on random images of each class, ordered on its last ones. Default: "
        "holdout, or ordered with the paper preset.",
    ),
    *(shared.TEST_SIZE, shared.CROP, *shared.READING, shared.SEED, shared.JOBS, shared.SCHEDULER),
)
def study(**options: Any) -> None:
    """Find the parameters and the number of scales that suit a data set.

    Writes results.csv, choices.csv and report.html. If it is stopped, the same command resumes.
    """
    result = run(et.study, options)
    say(f"Wrote {options['out'] / 'report.html'}, results.csv and choices.csv.\n")
    show_study(result)


@takes(
    *(shared.DATASET, *shared.ROWS, *output("MODEL", "The model file to write."), shared.FEATURES),
    option(
        "--classifier|--regressor SPEC", str, "A classifier, such as 'svm(C=10)', or a regressor."
    ),
    shared.TARGET,
    option(
        "--rules FILE", Path, "Also save a fuzzy classifier's rules, as JSON.", name="rules_out"
    ),
    *(*_SAMPLING, *shared.FITTING, shared.SEED, shared.SCHEDULER),
)
def train(**options: Any) -> None:
    """Train a model on a whole data set, and save it.

    To learn how well it will do, run evaluate with the same options.
    """
    show_model(run(et.train, options), options["out"])


@takes(
    *(argument("model", Path, "A file that train wrote."), shared.IMAGES, *shared.FOLDER),
    *(shared.MASKS, *shared.STORAGE, *shared.MAPPING),
    shared.TRUST,
    option("--overlays/--no-overlays", bool, "For tiles and maps, draw over each image."),
    shared.SCHEDULER,
)
def predict(**options: Any) -> None:
    """Apply a saved model to images, and write predictions.csv and, for tiles, masks.

    A detector also writes masks/. With --map it writes areas.csv, label images, GeoJSON and
    overlays, and resumes if it is stopped.

    Images that fail are listed and left out, and the exit status is then 1. This is a research
    tool, not a diagnostic device.
    """
    show_notes((done := run(et.predict, options)).notes)
    for label, count in done.counts.items():
        if count:
            say(f"{count:>9,}  labelled {label}")
    *others, last = filter(None, [done.path, done.areas, done.maps, done.masks, done.overlays])
    say(f"Wrote {', '.join(map(str, others))}{' and ' * bool(others)}{last}.")
    exit_on_failures(done.failures, done.failures_path)


@takes(
    argument("image", Path, "An image file, or a folder of slices."),
    shared.features("A feature, such as 'dispersion_entropy(c=4)'.", required=True),
    option("--window N", int, "Side of the windows.", required=True),
    option("--step N", int, "Distance between windows.", required=True),
    *output("FILE", "The float .tif, .nii, .nii.gz or .nrrd; a .png goes beside it."),
    *(option("--mask FILE", Path, "Map only this mask's region."), *shared.READING),
    *(shared.KEEP_GLASS, shared.SCHEDULER),
)
def map_(features: list[str], **options: Any) -> None:
    """Map a feature over a sliding window, to a float image and a coloured PNG."""
    from entrotex.workflows.maps import picture_beside

    run(et.entropy_map, options | {"feature": features})
    say(f"Wrote {options['out']} and {picture_beside(options['out'])}.")


def run(workflow: Callable[..., Result], options: dict[str, Any]) -> Result:
    """Call a workflow with progress bars, on a Dask cluster if one is named."""
    from entrotex.extraction.parallel import cluster

    given = {name: value for name, value in options.items() if value is not None}
    with cluster(given.pop("scheduler", None)), progress_bars() as progress:
        return workflow(**given, progress=progress)

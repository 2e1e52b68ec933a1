"""``entrotex evaluate``."""

from typing import Annotated

from typer import Option

from entrotex.cli import options
from entrotex.cli.console import running, say
from entrotex.cli.results import Jobs, show_evaluation


def evaluate(
    dataset: options.DatasetArgument,
    out: options.OutFolder,
    features: options.Features = None,
    classifiers: options.Classifiers = None,
    split: Annotated[
        str | None,
        Option(
            metavar="METHOD",
            help="kfold (the default), holdout, or ordered (the last images of each class), "
            "which keep groups, frames and copies on one side; or alternate (every second tile).",
        ),
    ] = None,
    folds: Annotated[int | None, Option(metavar="K", help="Folds of kfold. Default: 5.")] = None,
    test_size: Annotated[
        float | None, Option(metavar="SHARE", help="The share to hold out. Default: 0.25.")
    ] = None,
    repeats: Annotated[int, Option(metavar="N", help="Draw the split N times, and pool.")] = 1,
    positive: Annotated[
        str | None,
        Option(metavar="LABEL", help="Of two classes, the one that TPR and PPV are about."),
    ] = None,
    select: options.Select = None,
    crop: options.Crop = None,
    tile: options.Tile = None,
    step: options.Step = None,
    min_mask_share: options.MinMaskShare = 0.0,
    mask_label: options.MaskLabel = None,
    context: options.Context = None,
    smooth: options.Smooth = None,
    seed: options.Seed = 0,
    jobs: Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Test features and classifiers on images that they have not seen.

    Writes metrics.json, held_out.csv and report.html.
    """
    from entrotex.workflows.evaluate import evaluate as run

    with running(scheduler) as progress:
        result = run(
            dataset,
            features,
            classifiers,
            split=split,
            folds=folds,
            test_size=test_size,
            repeats=repeats,
            positive=positive,
            select=select,
            crop=crop,
            tile=tile,
            step=step,
            min_mask_share=min_mask_share,
            mask_label=mask_label,
            context=context,
            smooth=smooth,
            seed=seed,
            out=out,
            n_jobs=jobs,
            progress=progress,
        )
    show_evaluation(result)
    say(f"\nWrote {out / 'report.html'}, metrics.json and held_out.csv.")

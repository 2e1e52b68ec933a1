"""``entrotex study``."""

from typing import Annotated

from typer import Option

from entrotex.cli import options
from entrotex.cli.console import running, say
from entrotex.cli.results import Jobs, show_study


def study(
    dataset: options.DatasetArgument,
    out: options.OutFolder,
    features: Annotated[
        list[str] | None,
        Option(
            "--feature",
            metavar="SPEC",
            help="A feature's grid, such as 'sample_entropy(r=[0.1,0.2], scales=5)'. Repeat it "
            "for several. Default: the paper's grids of fuzzy and dispersion entropy.",
        ),
    ] = None,
    classifiers: Annotated[
        list[str] | None,
        Option(
            "--classifier",
            metavar="SPEC",
            help="A classifier or a grid, such as 'svm(C=[1,30])'. Repeat it for several. "
            "Default: decision_tree, naive_bayes, svm, mlp and knn.",
        ),
    ] = None,
    preset: Annotated[
        str,
        Option(
            metavar="NAME",
            help="paper: the multiscale entropy paper's normalisation, split and classifiers.",
        ),
    ] = "default",
    pairwise: Annotated[bool, Option("--pairwise", help="Score each pair of classes.")] = False,
    crop: options.Crop = None,
    mask_label: options.MaskLabel = None,
    split: Annotated[
        str | None,
        Option(
            metavar="METHOD",
            help="holdout tests on random images of each class, ordered on its last ones. "
            "Default: holdout, or ordered with the paper preset.",
        ),
    ] = None,
    test_size: Annotated[float, Option(metavar="SHARE", help="The share to test on.")] = 0.25,
    seed: options.Seed = 0,
    jobs: Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Find the parameters and the number of scales that suit a data set.

    Writes results.csv, choices.csv and report.html. If it is stopped, the same command resumes.
    """
    from entrotex.workflows.study import study as run

    with running(scheduler) as progress:
        result = run(
            dataset,
            features,
            classifiers,
            preset=preset,
            pairwise=pairwise,
            crop=crop,
            mask_label=mask_label,
            split=split,
            test_size=test_size,
            seed=seed,
            out=out,
            n_jobs=jobs,
            progress=progress,
        )
    say(f"Wrote {out / 'report.html'}, results.csv and choices.csv.\n")
    show_study(result)

"""``entrotex extract``."""

from pathlib import Path
from typing import Annotated

from typer import Option

from entrotex.cli import options
from entrotex.cli.console import running, say
from entrotex.cli.failures import exit_on_failures


def extract(
    images: options.ImagesArgument,
    out: Annotated[Path, Option("--out", metavar="FILE", help="The .csv or .parquet table.")],
    features: options.Features = None,
    masks: options.Masks = None,
    mask_label: options.MaskLabel = None,
    crop: options.Crop = None,
    tile: options.Tile = None,
    step: options.Step = None,
    min_mask_share: options.MinMaskShare = 0.0,
    context: options.Context = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Write a table of features, one row an image or a tile.

    An interrupted run resumes when it is started again. Images that fail are listed and left
    out, and the exit status is then 1.
    """
    from entrotex.workflows.extract import extract as run

    with running(scheduler) as progress:
        done = run(
            images,
            features,
            out=out,
            masks=masks,
            mask_label=mask_label,
            crop=crop,
            tile=tile,
            step=step,
            min_mask_share=min_mask_share,
            context=context,
            progress=progress,
        )
    resumed = f" ({done.resumed:,} from an interrupted run)" if done.resumed else ""
    say(
        f"Wrote {done.path}: {done.rows:,} row(s) of {done.columns:,} feature(s), "
        f"from {done.images:,} image(s){resumed}."
    )
    exit_on_failures(done.failures, done.failures_path)

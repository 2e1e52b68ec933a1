"""``entrotex map``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from entrotex.cli import options
from entrotex.cli.console import running, say


def map_command(
    image: Annotated[Path, Argument(metavar="IMAGE", help="An image file.")],
    features: Annotated[
        list[str],
        Option("--feature", metavar="SPEC", help="A feature, such as 'dispersion_entropy(c=4)'."),
    ],
    window: Annotated[int, Option("--window", metavar="N", help="Side of the windows.")],
    step: Annotated[int, Option("--step", metavar="N", help="Distance between windows.")],
    out: Annotated[
        Path, Option("--out", metavar="FILE", help="The float .tif; a .png goes beside it.")
    ],
    mask: Annotated[
        Path | None, Option("--mask", metavar="FILE", help="Map only this mask's region.")
    ] = None,
    mask_label: options.MaskLabel = None,
) -> None:
    """Map a feature over a sliding window, to a float TIFF and a coloured PNG."""
    from entrotex.workflows.maps import entropy_map

    with running() as progress:
        values = entropy_map(
            image,
            features,
            window=window,
            step=step,
            mask=mask,
            mask_label=mask_label,
            out=out,
            progress=progress,
        )
    say(f"Wrote {out} and {out.with_suffix('.png')}: {values.shape[0]}x{values.shape[1]} windows.")

"""``entrotex demo``."""

from pathlib import Path
from typing import Annotated

from typer import Option

from entrotex.cli.console import say
from entrotex.cli.options import FORCE_HELP
from entrotex.cli.results import show_evaluation


def demo(
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="Keep the two data sets, their reports and a score map here."),
    ] = None,
    force: Annotated[bool, Option("--force", help=FORCE_HELP)] = False,
) -> None:
    """Classify and detect scikit-image's bundled textures, offline, in seconds."""
    from entrotex.workflows import demo as jobs

    textures, mosaics = jobs.demo_datasets(out, force)
    say("1. Brick, grass or gravel? Multiscale entropy of crops under random lighting.\n")
    show_evaluation(jobs.classify(textures, out, force), brief=True)
    say("\n2. Where is the gravel in the grass? Tiles of mosaics, labelled by masks.\n")
    show_evaluation(jobs.detect(mosaics, out, force), brief=True)
    found = jobs.locate(mosaics, out, force)
    say("\nOne unseen mosaic, tile by tile (# is gravel):\n")
    say(f"{'truth':<{2 * len(found.truth[0]) + 3}}found")
    for rows in zip(found.truth, found.predicted, strict=True):
        say("    ".join(" ".join("#" if cell else "." for cell in row) for row in rows))
    if out is None:
        say("\nTo keep the images and see the reports: entrotex demo --out demo")
    else:
        say(f"\nWrote the data sets, their reports and found.png to {out}.")
    say("On your own images, one folder a class: entrotex evaluate FOLDER --out report")

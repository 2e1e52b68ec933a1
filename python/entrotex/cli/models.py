"""``entrotex train`` and ``entrotex predict``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from entrotex.cli import options
from entrotex.cli.console import running, say
from entrotex.cli.failures import exit_on_failures

_LONGEST_RULES = 10_000


def train(
    dataset: options.DatasetArgument,
    out: Annotated[Path, Option("--out", metavar="MODEL", help="The model file to write.")],
    features: options.Features = None,
    classifier: options.Classifier = None,
    select: options.Select = None,
    crop: options.Crop = None,
    tile: options.Tile = None,
    step: options.Step = None,
    min_mask_share: options.MinMaskShare = 0.0,
    mask_label: options.MaskLabel = None,
    context: options.Context = None,
    smooth: options.Smooth = None,
    rules: Annotated[
        Path | None,
        Option("--rules", metavar="FILE", help="Also save a fuzzy classifier's rules, as JSON."),
    ] = None,
    seed: options.Seed = 0,
    scheduler: options.Scheduler = None,
) -> None:
    """Train a model on a whole data set, and save it.

    To learn how well it will do, run evaluate with the same options.
    """
    from entrotex.workflows.train import train as run

    with running(scheduler) as progress:
        model = run(
            dataset,
            features,
            classifier,
            out=out,
            rules_out=rules,
            select=select,
            crop=crop,
            tile=tile,
            step=step,
            min_mask_share=min_mask_share,
            mask_label=mask_label,
            context=context,
            smooth=smooth,
            seed=seed,
            progress=progress,
        )
    if len(text := str(getattr(model.classifier, "rule_base_", ""))) <= _LONGEST_RULES and text:
        say(f"{text}\n")
    settings = model.recipe.describe()
    say(f"Features:   {', '.join(settings['features'])} ({len(model.fitted.kept):,} columns)")
    say(f"Classifier: {settings['classifier']}")
    say(f"Classes:    {', '.join(map(str, model.classes_))}")
    say(f"Wrote {out}, trained on {len(model.table):,} {'tiles' if tile else 'images'}.")


def predict(
    model: Annotated[Path, Argument(metavar="MODEL", help="A file that train wrote.")],
    images: options.ImagesArgument,
    out: options.OutFolder,
    masks: options.Masks = None,
    trust: Annotated[
        list[str] | None,
        Option("--trust", metavar="TYPE", help="A plugin's type that the model may hold."),
    ] = None,
    overlays: Annotated[
        bool,
        Option("--overlays/--no-overlays", help="For tiles, draw each frame with its scores."),
    ] = True,
    scheduler: options.Scheduler = None,
) -> None:
    """Apply a saved model to images, and write predictions.csv.

    Images that fail are listed and left out, and the exit status is then 1. This is a research
    tool, not a diagnostic device.
    """
    from entrotex.workflows.predict import predict as run

    with running(scheduler) as progress:
        done = run(
            model,
            images,
            out=out,
            masks=masks,
            trust=trust or (),
            overlays=overlays,
            progress=progress,
        )
    for label, count in done.counts.items():
        if count:
            say(f"{count:>9,}  labelled {label}")
    say(f"Wrote {done.path}{f' and {done.overlays}' if done.overlays else ''}.")
    exit_on_failures(done.failures, done.failures_path)

"""Every argument and option, declared once. Each has the name of its parameter in Python."""

import inspect
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

Command = Callable[..., None]

FORCE_HELP = "Replace any file in an output's place, except an input."


def argument(name: str, kind: Any, text: str) -> inspect.Parameter:
    """Declare a positional argument."""
    annotation = Annotated[kind, Argument(metavar=name.upper(), help=text)]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, annotation=annotation)


def option(
    usage: str, kind: Any, text: str, *, name: str = "", required: bool = False
) -> inspect.Parameter:
    """Declare an option such as ``--crop N``. Unless it is given, Python's default holds."""
    flag, _, value = usage.partition(" ")
    declared = Option(*flag.split("|"), metavar=value or None, help=text, show_default=False)
    return inspect.Parameter(
        name or re.split("[/|]", flag)[0][2:].replace("-", "_"),
        inspect.Parameter.KEYWORD_ONLY,
        default=inspect.Parameter.empty if required else None,
        annotation=Annotated[kind if required else kind | None, declared],
    )


def takes(*parameters: inspect.Parameter) -> Callable[[Command], Command]:
    """Give a function of ``**options`` the signature that Typer reads."""

    def declare(command: Command) -> Command:
        vars(command)["__signature__"] = inspect.Signature(parameters)
        command.__annotations__ = {each.name: each.annotation for each in parameters}
        return command

    return declare


def output(value: str, text: str) -> tuple[inspect.Parameter, inspect.Parameter]:
    """Declare ``--out`` and ``--force``."""
    return option(f"--out {value}", Path, text, required=True), option("--force", bool, FORCE_HELP)


def features(text: str, *, required: bool = False) -> inspect.Parameter:
    """Declare ``--feature``, which may be repeated."""
    text = f"{text} Repeat it for several."
    return option("--feature SPEC", list[str], text, name="features", required=required)


def classifiers(text: str, flags: str = "--classifier") -> inspect.Parameter:
    """Declare ``--classifier``, which may be repeated."""
    text = f"{text} Repeat it for several."
    return option(f"{flags} SPEC", list[str], text, name="classifiers")


DATASET = argument(
    "dataset",
    Path,
    "A folder of class folders, a folder with images/ and masks/, or a CSV file with path and "
    "label or mask columns, and optionally group.",
)
ROWS = (
    option(
        "--group COLUMN",
        str,
        "The column whose groups, such as patients, stay on one side of every split; or none. "
        "Default: found by its name, or the subfolders of class folders.",
    ),
    option("--classes A,B", str, "Keep only these classes."),
    option("--skip-bad", bool, "Leave out images that cannot be read or measured."),
)
IMAGES = argument("images", list[Path], "Image files, folders of them, or a data set's CSV file.")
FOLDER = output("DIR", "The folder to write to.")
FEATURES = features(
    "A feature, such as 'fuzzy_entropy(m=[1,2], scales=10)'. Default: the texture preset, or for "
    "tiles their descriptor with context."
)
MASKS = option("--masks DIR", Path, "A folder of masks, each named like its image.")
CROP = option("--crop N", int, "Measure the central N x N pixels.")
STORAGE = (
    option(
        "--mask-label LABEL",
        str,
        "In masks of several regions: the number or name of the one that is inside, any for "
        "their union, or all for one row a region, or with --tile one class a region.",
    ),
    option("--channel N", int, "The channel, counted from 0, in files of several."),
    option("--time N", int, "The time point, counted from 0, in files of several."),
    option(
        "--pixel-size MM",
        str,
        "The spacing of images that state none: one number, or one an axis, as 3,1,1.",
    ),
)
READING = (
    *STORAGE,
    option(
        "--spacing MM",
        str,
        "Resample to this spacing: one number, or one an axis, as 3,1,1. Default: as stored, or "
        "when learning, the scans' median.",
    ),
    option("--range LOW HIGH", tuple[float, float], "Measure only the values within this range."),
)
KEEP_GLASS = option("--keep-glass", bool, "Also measure a slide's bare glass.")
MAPPING = (
    option("--map", bool, "Slide the model over each image, and map its classes or its value."),
    option("--window N", int, "Side of a map's windows. Default: that of the model's samples."),
    option(
        "--step N",
        int,
        "Distance between them. Default: that of the model's tiles, or else half a window, and "
        "on slides a whole one.",
    ),
    option("--spacing MM", str, "Map at this spacing. Default: the model's, or as stored."),
    KEEP_GLASS,
)
TILES = (
    option("--tile N", int, "Cut images into N x N tiles, labelled by their masks."),
    option(
        "--resize N",
        int,
        "First scale each picture so that its shorter side is N. Results stay in its own pixels.",
    ),
    option("--step N", int, "Distance between tiles; below --tile they overlap."),
    option(
        "--min-mask-share SHARE",
        float,
        "Share of a tile, 0 to 1, that its mask must cover for label 1. Default: any pixel.",
    ),
    option(
        "--context/--no-context",
        bool,
        "Also set each tile against its frame and neighbours. Default: on unless a feature is "
        "named.",
    ),
    KEEP_GLASS,
)
FITTING = (
    option(
        "--smooth/--no-smooth",
        bool,
        "Average each tile's score with its neighbours'. Default: as context.",
    ),
    option(
        "--select SPEC",
        str,
        "Keep only some features, chosen on the training data, such as centre_distance.",
    ),
)
TARGET = option("--target COLUMN", str, "Predict the number in this column, in place of a class.")
TRUST = option("--trust TYPE", list[str], "A plugin's type that the model may hold.")
TEST_SIZE = option("--test-size SHARE", float, "The share to hold out. Default: 0.25.")
SEED = option("--seed N", int, "Seed of every random choice. Default: 0.")
JOBS = option("--jobs N", int, "Worker processes for fitting. Default: one a core.", name="n_jobs")
SCHEDULER = option("--scheduler ADDRESS", str, "Run on this Dask scheduler's cluster.")

"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

DatasetArgument = Annotated[
    Path,
    Argument(
        metavar="DATASET",
        help="A folder of class folders, a folder with images/ and masks/, or a CSV file with "
        "path and label or mask columns, and optionally group.",
    ),
]
ImagesArgument = Annotated[
    list[Path],
    Argument(metavar="IMAGES", help="Image files, folders of them, or a data set's CSV file."),
]

Features = Annotated[
    list[str] | None,
    Option(
        "--feature",
        metavar="SPEC",
        help="A feature, such as 'fuzzy_entropy(m=[1,2], scales=10)'. Repeat it for several. "
        "Default: the texture preset, or for tiles their descriptor with context.",
    ),
]
Classifier = Annotated[
    str | None,
    Option("--classifier", metavar="SPEC", help="A classifier, such as 'svm(C=10)'."),
]
Classifiers = Annotated[
    list[str] | None,
    Option(
        "--classifier",
        metavar="SPEC",
        help="A classifier, such as 'svm(C=10)'. Repeat it for several.",
    ),
]
Select = Annotated[
    str | None,
    Option(
        "--select",
        metavar="SPEC",
        help="Keep only some features, chosen on the training data, such as centre_distance.",
    ),
]

Crop = Annotated[
    int | None, Option("--crop", metavar="N", help="Measure the central N x N pixels.")
]
Tile = Annotated[
    int | None,
    Option("--tile", metavar="N", help="Cut images into N x N tiles, labelled by their masks."),
]
Step = Annotated[
    int | None,
    Option("--step", metavar="N", help="Distance between tiles; below --tile they overlap."),
]
MinMaskShare = Annotated[
    float,
    Option(
        "--min-mask-share",
        metavar="SHARE",
        help="Share of a tile, 0 to 1, that its mask must cover for label 1. Default: any pixel.",
        show_default=False,
    ),
]
MaskLabel = Annotated[
    int | None,
    Option("--mask-label", metavar="N", help="The value that is inside, in masks of several."),
]
Masks = Annotated[
    Path | None,
    Option("--masks", metavar="DIR", help="A folder of masks, each named like its image."),
]
Context = Annotated[
    bool | None,
    Option(
        "--context/--no-context",
        help="Also set each tile against its frame and neighbours. "
        "Default: on unless a feature is named.",
        show_default=False,
    ),
]
Smooth = Annotated[
    bool | None,
    Option(
        "--smooth/--no-smooth",
        help="Average each tile's score with its neighbours'. Default: as context.",
        show_default=False,
    ),
]

Seed = Annotated[int, Option("--seed", metavar="N", help="Seed of every random choice.")]
Scheduler = Annotated[
    str | None,
    Option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler's cluster."),
]
OutFolder = Annotated[Path, Option("--out", metavar="DIR", help="The folder to write to.")]

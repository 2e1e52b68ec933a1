"""The pictures that `predict` draws: their names and their files."""

import itertools
import os
import re
from collections import Counter
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from entrotex._output import atomic_file
from entrotex.datasets.dataset import Dataset

OVERLAYS, MASKS = "overlays", "masks"


def overlay_names(dataset: Dataset) -> list[Path]:
    """Mirror the images' own folders, and keep apart a.png and a.tif."""
    paths = [Path(os.path.normpath(Path(name).absolute())) for name in dataset.paths]
    levels = zip(*(path.parent.parts for path in paths), strict=False)
    shared = len(list(itertools.takewhile(lambda level: len(set(level)) == 1, levels)))
    seen = Counter[str]()
    names = []
    for path in paths:
        # A series' folder is often named by a UID, whose last number is no suffix.
        stem = path.name if path.is_dir() else Path(re.sub(r"(?i)\.gz$", "", path.name)).stem
        name = Path(OVERLAYS, *path.parent.parts[max(shared, 1) :], f"{stem}.png")
        while seen[key := str(name).casefold()]:
            seen[key] += 1
            name = name.with_stem(f"{stem} ({seen[key]})")
        seen[key] += 1
        names.append(name)
    return names


def named_like(overlay_name: Path, folder: str) -> Path:
    """Name an image's output in another folder, such as its mask, as its overlay is named."""
    return Path(folder, *overlay_name.parts[1:])


def write_picture(path: Path, pixels: NDArray[np.uint8]) -> None:
    """Write an overlay or a mask as PNG, at the quickest compression."""
    with atomic_file(path) as file:
        Image.fromarray(pixels).save(file, compress_level=1)

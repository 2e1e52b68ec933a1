"""The pictures that `predict` draws: their names, their files, and those of an earlier run."""

import csv
import itertools
import os
import re
from collections import Counter
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from entrotex._authorship import MARK, is_ours
from entrotex._output import atomic_file
from entrotex.datasets.dataset import Dataset

OVERLAYS, MASKS = "overlays", "masks"

# 8-bit RGB with no chunk before the pixels, compressed at the quickest level.
_UNMARKED = re.compile(rb"\x89PNG.{20}\x08\x02.{11}IDAT\x78\x01", re.DOTALL)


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


def write_overlay(folder: Path, name: Path, pixels: NDArray[np.uint8]) -> None:
    """Write a picture that holds its own name, so that a user's copy of it is told apart."""
    text = PngInfo()
    text.add_text("Software", MARK)
    text.add(b"tEXt", _title(name))
    with atomic_file(folder / name) as file:
        Image.fromarray(pixels).save(file, compress_level=1, pnginfo=text)


def earlier_overlays(folder: Path, table: Path) -> set[Path]:
    """Find the overlays and masks that an earlier run left in `folder`, with its `table`."""
    marked, unmarked = set(), set()
    for file in (found for kind in (OVERLAYS, MASKS) for found in (folder / kind).rglob("*.png")):
        if file.is_file() and not file.is_symlink() and os.access(file, os.R_OK):
            with file.open("rb") as picture:
                head = picture.read(2**13)
            if MARK.encode() in head and _title(file.relative_to(folder)) in head:
                marked.add(file)
            elif _UNMARKED.match(head) and file.is_relative_to(folder / OVERLAYS):
                unmarked.add(file)
    has_marks = any(file.is_relative_to(folder / OVERLAYS) for file in marked)
    if has_marks or not unmarked or not is_ours(table):
        return marked
    # Those from before overlays had a mark are named after the frames in the table.
    with table.open(encoding="utf-8", errors="replace", newline="") as rows:
        stems = {Path(path).stem for path in {row[0] for row in csv.reader(rows) if row}}
    return marked | {
        file for file in unmarked if {file.stem, re.sub(r" \(\d+\)$", "", file.stem)} & stems
    }


def _title(name: Path) -> bytes:
    return b"Title\0" + name.as_posix().encode("ascii", "backslashreplace")

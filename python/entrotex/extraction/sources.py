"""The files behind a row of a data set, and how to tell that they have changed."""

# Paths stay strings: a folder may hold a million, and Path objects are slow.
# ruff: noqa: PTH100, PTH112, PTH113, PTH122, PTH207

import glob
import json
import os
from pathlib import Path
from typing import Any

from entrotex._stamps import file_stamp
from entrotex.datasets.dataset import Dataset


def sources_of(dataset: Dataset, index: int) -> list[Any]:
    """Give a row's image and mask and, where it names its region, that name as bytes."""
    region = [repr(dataset.mask_labels[index]).encode()] if dataset.mask_labels else []
    return [dataset.images[index], dataset.masks[index] if dataset.masks else b"", *region]


def file_state(source: str) -> bytes:
    """Give the names, sizes and times of an image's files."""
    states = ([_absolute(file), *file_stamp(file)] for file in files_of(source))
    return "".join(map(json.dumps, states)).encode() or source.encode(errors="backslashreplace")


def files_of(source: str) -> list[str]:
    """List an image's readable files: itself, a folder's slices, or a header and its data."""
    files = [source]
    if os.path.isdir(source):
        files = sorted(map(str, Path(source).iterdir()))
    elif source.lower().endswith(".mrxs"):
        files += sorted(glob.glob(f"{glob.escape(os.path.splitext(source)[0])}{os.sep}*"))
    elif source.lower().endswith((".hdr", ".mhd", ".nhdr")):
        files = sorted(glob.glob(f"{glob.escape(os.path.splitext(source)[0])}.*"))
    return [file for file in files if os.path.isfile(file) and os.access(file, os.R_OK)]


def _absolute(file: str) -> str:
    """Spell a path as pathlib does, which never folds ``..``."""
    return str(Path(file).absolute()) if ".." in file else os.path.abspath(file)

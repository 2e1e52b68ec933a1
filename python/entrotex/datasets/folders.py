"""Find image files in folders."""

# Paths stay strings: a folder may hold a million, and Path objects are large and slow.
# ruff: noqa: PTH112, PTH118, PTH119, PTH120, PTH122

import os
import re
import unicodedata
import warnings
from collections.abc import Iterator
from pathlib import Path

from entrotex.errors import DatasetError, EntrotexWarning
from entrotex.io.formats import IMAGE_SUFFIXES, is_dicom_series, is_mask_file, slide_series
from entrotex.io.reader import FilePath

_UNREAD_SUFFIXES = frozenset(
    {".avif", ".dng", ".heic", ".isyntax", ".jp2", ".jxl", ".lif", ".nd2", ".psd", ".vsi"}
)
#: Files that are images or masks if their content says so.
_OTHER_SUFFIXES = frozenset({".dcm", ".dicom", ".geojson", ".hdr", ".ima", ".npy"})
_ALL_SUFFIXES = {*IMAGE_SUFFIXES, *_UNREAD_SUFFIXES, *_OTHER_SUFFIXES}
_SYSTEM_FOLDERS = frozenset({"__MACOSX", "@eaDir", "$RECYCLE.BIN"})


def is_image_name(name: str) -> bool:
    """Tell whether a file's suffix is that of an image, in a format that is read or not."""
    return _suffix(name) in _ALL_SUFFIXES


def stem(path: str) -> str:
    """Give a file's name without its suffixes, such as ``.png``, ``.ome.tif`` or ``.nii.gz``."""
    name = os.path.basename(path)
    if is_image_name(name) or name.lower().endswith(".ome"):
        return stem(name[: -len(_suffix(name))])
    return unicodedata.normalize("NFC", name)


def images_under(folder: FilePath, *, skip: FilePath | None = None) -> list[str]:
    """List the images under a folder, at any depth and in natural order (2 before 10).

    A folder of DICOM slices is one image, and so are the DICOM files of one slide. Masks and doses
    count as images. Hidden files and the folder `skip` are passed over.
    """
    images, unreadable = [], []
    slides = set[tuple[str, str]]()
    for path in _walk(os.fspath(folder), {os.path.realpath(skip)} if skip else set()):
        suffix = _suffix(path)
        if suffix in _UNREAD_SUFFIXES:
            unreadable.append(path)
        elif suffix in IMAGE_SUFFIXES or os.path.isdir(path):
            images.append(path)
        elif series := slide_series(path):
            if (os.path.dirname(path), series) not in slides:
                slides.add((os.path.dirname(path), series))
                images.append(path)
        elif is_mask_file(path):
            images.append(path)
    if unreadable:
        warnings.warn(
            f"passed over {len(unreadable)} file(s) in a format that entrotex does not read, "
            f"such as {unreadable[0]}; convert them to TIFF or PNG",
            EntrotexWarning,
            stacklevel=2,
        )
    return images


def _suffix(name: str) -> str:
    rest, suffix = os.path.splitext(name.lower())
    return os.path.splitext(rest)[1] + suffix if suffix == ".gz" else suffix


def _walk(folder: str, above: set[str]) -> Iterator[str]:
    real = os.path.realpath(folder)
    if real in above:  # a link back to a parent, or the folder to skip
        return
    try:
        with os.scandir(folder) as listing:
            entries = [(entry.name, entry.is_dir()) for entry in listing]
    except OSError as error:
        raise DatasetError(f"{folder}: the folder cannot be read ({error.strerror})") from error
    others = sum(
        not is_folder and _suffix(name) not in IMAGE_SUFFIXES for name, is_folder in entries
    )
    if others > 1 and is_dicom_series(folder):
        yield folder
        entries = [(name, is_folder) for name, is_folder in entries if is_folder]
    for name, is_folder in sorted(entries, key=lambda entry: _natural_order(entry[0])):
        if name.startswith(".") or name in _SYSTEM_FOLDERS:
            continue
        if is_folder:
            yield from _walk(os.path.join(folder, name), above | {real})
        else:
            yield os.path.join(folder, name)


def _natural_order(name: str) -> tuple[str, str]:
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), name), name


def is_stray(name: str) -> bool:
    """Tell what a shell's ``*`` sweeps up from what the user meant as an image."""
    lower = name.lower()
    return (
        lower in ("thumbs.db", "desktop.ini", ".ds_store")
        or lower.startswith("._")
        or (lower.startswith(("readme", "license")) and Path(lower).suffix not in IMAGE_SUFFIXES)
    )

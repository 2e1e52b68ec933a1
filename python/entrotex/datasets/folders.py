"""Find image files in folders, and the mask file that goes with each."""

# Paths stay strings: a folder may hold a million, and Path objects are large and slow.
# ruff: noqa: PTH100, PTH112, PTH118, PTH119, PTH120, PTH122

import os
import re
import unicodedata
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from entrotex.errors import DatasetError, EntrotexWarning
from entrotex.io.reader import FilePath

IMAGE_SUFFIXES = frozenset(
    {".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".tif", ".tiff", ".bmp", ".gif", ".webp"}
    | {".pbm", ".pgm", ".ppm", ".pnm"}
)
_OTHER_IMAGE_SUFFIXES = frozenset(
    {".avif", ".czi", ".dcm", ".dng", ".heic", ".jp2", ".jxl", ".lif", ".nd2", ".ndpi", ".nii"}
    | {".psd", ".svs"}
)
_SYSTEM_FOLDERS = frozenset({"__MACOSX", "@eaDir", "$RECYCLE.BIN"})


def find_images(places: Iterable[FilePath], *, skip: FilePath | None = None) -> list[str]:
    """List the given files, and the images under the given folders, each once.

    Folders are searched at any depth, in natural order (2 before 10). Hidden files and files
    that are not images by their suffix are passed over, and so is the folder `skip`.
    """
    found: dict[str, None] = {}
    for place in (os.fspath(place) for place in places):
        if os.path.isdir(place):
            images = images_under(place, skip=skip)
            if not images:
                raise DatasetError(f"{place}: there are no images in this folder")
            found.update(dict.fromkeys(images))
        elif not _is_stray(os.path.basename(place)):
            found[place] = None
    if not found:
        raise DatasetError("no images were given")
    return list(found)


def images_under(folder: FilePath, *, skip: FilePath | None = None) -> list[str]:
    """List the images under one folder, which may have none."""
    images, unreadable = [], []
    for path in _walk(os.fspath(folder), {os.path.realpath(skip)} if skip else set()):
        suffix = os.path.splitext(path)[1].lower()
        if suffix in IMAGE_SUFFIXES:
            images.append(path)
        elif suffix in _OTHER_IMAGE_SUFFIXES:
            unreadable.append(path)
    if unreadable:
        warnings.warn(
            f"passed over {len(unreadable)} file(s) in a format that entrotex does not read, "
            f"such as {unreadable[0]}; convert them to TIFF or PNG",
            EntrotexWarning,
            stacklevel=2,
        )
    return images


def find_masks(images: Sequence[str], folder: FilePath) -> list[str | None]:
    """Find each image's mask in `folder`, or None where it has none.

    A mask has its image's name, with any image suffix and optionally ``_mask`` before it.
    Where names repeat, the folders above them decide.
    """
    if not os.path.isdir(folder):
        raise DatasetError(f"{os.fspath(folder)}: no such folder of masks")
    masks: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for mask in images_under(folder):
        masks[_key(os.path.relpath(mask, folder))].append(mask)
    found = [_mask_of(image, masks) for image in images]
    _refuse_shared_masks(images, found)
    return found


def is_mask_in(folder: FilePath, images: Sequence[str]) -> list[bool]:
    """Tell which of the files that a search for images found are the masks in `folder`."""
    inside = [os.path.abspath(i).startswith(os.path.abspath(folder) + os.sep) for i in images]
    return [Path(image).stem.endswith("_mask") for image in images] if all(inside) else inside


def _mask_of(image: str, masks: dict[tuple[str, ...], list[str]]) -> str | None:
    *folders, stem = _key(os.path.abspath(image))
    for start in range(len(folders) + 1):
        for name in (f"{stem}_mask", stem):
            candidates = [
                mask
                for mask in masks.get((*folders[start:], name), ())
                if os.path.abspath(mask) != os.path.abspath(image)
            ]
            if len(candidates) > 1:
                candidates = [
                    mask for mask in candidates if Path(mask).suffix == Path(image).suffix
                ] or candidates
            if len(candidates) > 1:
                raise DatasetError(f"{image}: its mask could be {' or '.join(candidates)}")
            if candidates:
                return candidates[0]
    return None


def _refuse_shared_masks(images: Sequence[str], masks: Sequence[str | None]) -> None:
    owners: dict[str, str] = {}
    for image, mask in zip(images, masks, strict=True):
        owner = owners.setdefault(mask, image) if mask else image
        if os.path.dirname(owner) != os.path.dirname(image):
            raise DatasetError(
                f"{mask} could be the mask of {owner} or of {image}; "
                "put the masks in subfolders named like those of the images"
            )


def _key(path: str) -> tuple[str, ...]:
    return Path(unicodedata.normalize("NFC", os.path.splitext(path)[0])).parts


def _walk(folder: str, above: set[str]) -> Iterator[str]:
    real = os.path.realpath(folder)
    if real in above:  # a link back to a parent, or the folder to skip
        return
    try:
        with os.scandir(folder) as listing:
            entries = [(entry.name, entry.is_dir()) for entry in listing]
    except OSError as error:
        raise DatasetError(f"{folder}: the folder cannot be read ({error.strerror})") from error
    for name, is_folder in sorted(entries, key=lambda entry: _natural_order(entry[0])):
        if name.startswith(".") or name in _SYSTEM_FOLDERS:
            continue
        if is_folder:
            yield from _walk(os.path.join(folder, name), above | {real})
        else:
            yield os.path.join(folder, name)


def _natural_order(name: str) -> tuple[str, str]:
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), name), name


def _is_stray(name: str) -> bool:
    """Tell what a shell's ``*`` sweeps up from what the user meant as an image."""
    lower = name.lower()
    return (
        lower in ("thumbs.db", "desktop.ini", ".ds_store")
        or lower.startswith("._")
        or (lower.startswith(("readme", "license")) and Path(lower).suffix not in IMAGE_SUFFIXES)
    )

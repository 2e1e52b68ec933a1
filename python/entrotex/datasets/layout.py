"""Read classes and groups from the folders that images lie in."""

import os
import re
import warnings
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from entrotex.datasets.columns import GROUP_WORDS, NO_GROUPS, plain
from entrotex.datasets.pairing import Found, Search, is_image_folder
from entrotex.errors import DatasetError, EntrotexWarning

_SPLIT = re.compile(r"(train(ing)?|test(ing)?|val(id(ation)?)?)(set|data)?")
_MAGNIFICATION = re.compile(r"\d+x|x(4|10|20|40|100|200|400)")
_PATIENT = re.compile(rf"({GROUP_WORDS}|sub|pat|pt|p)(id)?\d.*")


def folder_fields(folder: Path, group: str | None) -> dict[str, Any]:
    """Give the arguments of the `Dataset` that a folder holds."""
    if group is not None and plain(group) != NO_GROUPS:
        raise DatasetError(
            f"{folder} is a folder, so it has no column {group!r} to group by; its subfolders are "
            f"the groups, unless you give --group {NO_GROUPS}"
        )
    search = Search()
    found = _in_classes(folder, search.under(folder))
    rows = search.rows(found)
    images, masks = [image for image, _ in rows], [mask for _, mask in rows]
    has_classes = _has_classes(folder, found)
    notes = ["The folders' names give the classes."] * has_classes + search.notes(rows)
    groups = None if group else _groups(images, has_classes)
    if groups and (shared := [g for g, i in zip(groups, images, strict=True) if g != i.path]):
        notes.append(
            f"Subfolders, such as {shared[0]!r}, are taken as groups ({len(set(shared)):,} by "
            "name), whose images are not taken to be independent. If they are not "
            f"patients or the like, give --group {NO_GROUPS}."
        )
    return {
        "images": [image.path for image in images],
        "labels": [image.folders[0] for image in images] if has_classes else None,
        "masks": masks if masks[0] else None,
        "groups": groups,
        "source": str(folder),
        "notes": notes,
    }


def _in_classes(folder: Path, found: list[Found]) -> list[Found]:
    """Pass over the images that have neither a class nor a mask."""
    kept = [image for image in found if image.folders or image.searched]
    if not kept:
        raise DatasetError(
            f"{folder}: found no class folders with images; a data set is a folder with one "
            "folder a class, a folder with images/ and masks/, or a CSV file"
        )
    if loose := [image.path for image in found if not (image.folders or image.searched)]:
        warnings.warn(
            f"passed over {len(loose)} image(s) in no class folder, such as {loose[0]}",
            EntrotexWarning,
            stacklevel=4,
        )
    return kept


def _has_classes(folder: Path, found: Sequence[Found]) -> bool:
    """Refuse folders whose names would pass for classes, and give an accuracy of nothing."""
    if not all(image.folders for image in found):
        return False
    names = list(dict.fromkeys(image.folders[0] for image in found))
    if all(_SPLIT.fullmatch(plain(name)) for name in names):
        if is_image_folder(os.path.relpath(found[0].path, folder).split(os.sep)[0]):  # noqa: PTH206
            return False  # images/train/ and images/val/, with their masks
        raise DatasetError(
            f"{folder}: {' and '.join(names)} are parts of a split, not classes; give one "
            "of those folders, or list all their images in a CSV file"
        )
    for name in names:
        if re.fullmatch("images?|imgs?|imagestr", plain(name)):
            raise DatasetError(
                f"{folder}: there is a folder {name}/ but none named masks/, labels/, gt/ or the "
                "like; rename the folder of masks, or list the images in a CSV file"
            )
    return not (found[0].masks and all(_PATIENT.fullmatch(plain(name)) for name in names))


def _groups(images: Sequence[Found], has_classes: bool) -> list[str] | None:
    """Name each image's group after its subfolder; an image in none is a group of its own.

    One name is one group under every class, since a patient may give images to several.
    """
    classes = [image.folders[0] if has_classes else "" for image in images]
    paths = [image.folders[has_classes:] for image in images]
    telling = {path: [name for name in path if _may_be_patient(name)] for path in set(paths)}
    below = [telling[path] for path in paths]
    while _only_wraps(classes, below):
        below = [names[1:] for names in below]
    if not any(below):
        return None
    # The outermost folder is the safest, unless an inner one says that it is the patient.
    return [
        next((name for name in names if _PATIENT.fullmatch(plain(name))), names[0])
        if names
        else image.path
        for image, names in zip(images, below, strict=True)
    ]


def _may_be_patient(name: str) -> bool:
    is_part = _SPLIT.fullmatch(plain(name)) or _MAGNIFICATION.fullmatch(plain(name))
    return not is_part and not is_image_folder(name)


def _only_wraps(classes: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Tell whether each class lies in one subfolder, as in benign/png/ or benign/benign/."""
    inner = defaultdict(set)
    for label, names in zip(classes, below, strict=True):
        inner[label].add(names[0] if names else "")
    lone = {label: name for label, some in inner.items() for name in some if name}
    if not lone or any(len(some) > 1 for some in inner.values()):
        return False
    # p1/ in one class and p2/ in the other are patients, though too few.
    numbered = {name for label, name in lone.items() if re.search(r"\d", name.replace(label, ""))}
    return len(numbered) < 2

"""Tell masks from images by their names and folders, and pair them."""

# Paths stay strings: a folder may hold a million, and Path objects are large and slow.
# ruff: noqa: PTH100, PTH112, PTH120, PTH122, PTH206

import os
import re
import unicodedata
import warnings
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from entrotex.datasets.folders import images_under, stem
from entrotex.errors import DatasetError, EntrotexWarning
from entrotex.io.formats import is_dose_file, is_image_file
from entrotex.io.geojson import is_geojson
from entrotex.io.reader import FilePath

_SURE_MASK = r"masks?|segmentations?|ground[-_ ]?truths?"
_MASK = rf"{_SURE_MASK}|msk|segs?|segm|gts?|label(?:[-_ ]?map)?s?|lbl|rois?|anno(?:tation)?s?"
_IMAGE = r"images?|imgs?|imaging|originals?|raw|inputs?|volumes?|scans?|frames?"
_MASK_FOLDER = rf"{_MASK}|outlines?|contours?|targets?|truth|manual"
_IMAGE_FOLDER = rf"{_IMAGE}|pictures?|photos?|data"
# Alone, a folder roi/ or target/ may as well be a class.
_SURE_MASK_FOLDER = re.compile(rf"{_SURE_MASK}|segs?|gts?|labels|annotations", re.IGNORECASE)


def _word(words: str) -> re.Pattern[str]:
    """Match a word that stands apart, by punctuation, digits or camelCase."""
    return re.compile(rf"(?:(?<![^\W\d_])|(?<=[a-z])(?=[A-Z]))(?i:{words})(?![a-z])")


_MASK_WORD, _IMAGE_WORD = _word(_MASK), _word(_IMAGE)
_MASK_FOLDER_WORD, _IMAGE_FOLDER_WORD = _word(_MASK_FOLDER), _word(_IMAGE_FOLDER)
_SEPARATORS = "-_. "


@dataclass(slots=True)
class Found:
    """An image in a folder.

    Attributes
    ----------
    path : str
    folders : tuple of str
        Those between the top and the image, without any that only says ``images``.
    masks : list of str
    searched : str, optional
        The folder in which its masks were looked for.
    """

    path: str
    folders: tuple[str, ...] = ()
    masks: list[str] = field(default_factory=list)
    searched: str | None = None


@dataclass
class Search:
    """Finds the images under folders, and keeps their masks from passing for images.

    Attributes
    ----------
    paired : bool
        Whether the masks are wanted, or only to be left out.
    masks : list of str
        The files that were taken for masks.
    passed_over : list of str
        What stands beside a folder of images and its folder of masks.
    doses : list of str
        The RT Dose files that were left out.
    """

    paired: bool = True
    masks: list[str] = field(default_factory=list)
    passed_over: list[str] = field(default_factory=list)
    doses: list[str] = field(default_factory=list)

    def under(self, folder: FilePath, *, skip: FilePath | None = None) -> list[Found]:
        """Find the images under a folder, in natural order."""
        files = images_under(folder, skip=skip)
        order = {path: place for place, path in enumerate(files)}
        candidates = self._sort(os.fspath(folder), files, ())
        # A structure set or a segmentation that no name gave away is no image either.
        found = [i for i in candidates if is_image_file(i.path) or os.path.isdir(i.path)]
        # Beside the scans that it was planned on, a dose would pass for one of them.
        images = {image.path for image in found}
        doses = [i for i in candidates if i.path not in images and is_dose_file(i.path)]
        if found:
            self.doses += [dose.path for dose in doses]
        found = found or doses
        return sorted(found, key=lambda image: order[image.path])

    def with_masks_in(self, folder: FilePath, images: Sequence[str]) -> list[Found]:
        """Pair `images` with the masks in `folder`. Those that are such masks are left out."""
        if not os.path.isdir(folder := os.fspath(folder)):
            raise DatasetError(f"{folder}: no such folder of masks")
        top = _inside(os.path.abspath(folder))
        inside = {image for image in images if os.path.abspath(image).startswith(top)}
        masks = _masks_among(images) if inside == set(images) else inside
        found = [Found(image) for image in images if image not in masks]
        taken = {os.path.abspath(image.path) for image in found}
        files = [file for file in images_under(folder) if os.path.abspath(file) not in taken]
        _pair(found, files, folder)
        return found

    def rows(self, found: Sequence[Found]) -> list[tuple[Found, str | None]]:
        """Give a row for each image and mask. If masks are about, every image must have one."""
        if not self.paired or not any(image.searched for image in found):
            return [(image, None) for image in found]
        if missing := [image for image in found if not image.masks]:
            raise DatasetError(_no_mask(missing))
        used = {mask for image in found for mask in image.masks}
        if spare := [m for m in self.masks if m not in used and _MASK_WORD.search(stem(m))]:
            self.passed_over += spare
        return [(image, mask) for image in found for mask in image.masks]

    def notes(self, rows: Sequence[tuple[Found, str | None]]) -> list[str]:
        """Say in sentences how the masks were paired, and what was left out."""
        notes = []
        image, mask = rows[0]
        if mask:
            notes.append(f"Masks are paired with images by name, as {mask} with {image.path}.")
            if several := {image.path for image, _ in rows if len(image.masks) > 1}:
                notes.append(
                    f"{len(several):,} of the images, such as {min(several)}, have several "
                    "masks, and each mask gives a row."
                )
        elif self.masks:
            notes.append(
                f"{len(self.masks):,} of the files, such as {self.masks[0]}, are masks by their "
                "names, and are left out."
            )
        if self.passed_over:
            others = f" and {len(self.passed_over) - 1:,} more" if self.passed_over[1:] else ""
            notes.append(f"No pair of image and mask includes {self.passed_over[0]}{others}.")
        if self.doses:
            notes.append(
                f"{len(self.doses):,} RT Dose file(s), such as {self.doses[0]}, are left out; to "
                "measure them, list them in a CSV file."
            )
        return notes

    def _sort(self, folder: str, files: list[str], above: tuple[str, ...]) -> list[Found]:
        loose: list[str] = []
        inner: dict[str, list[str]] = defaultdict(list)
        start = len(top := _inside(folder))
        for file in files:
            name, is_deeper, _ = file[start:].partition(os.sep)
            (inner[name] if is_deeper else loose).append(file)
        pairs = _folder_pairs(folder, list(inner), bool(loose))
        if not pairs:
            deeper = (self._sort(top + name, inner[name], (*above, name)) for name in inner)
            return [*self._beside(folder, loose, above), *(i for some in deeper for i in some)]

        found = []
        for masks, partners in pairs.items():
            images = []
            for name, shown in partners.items():
                below = (*above, shown) if shown else above
                if name:
                    images += self._sort(top + name, inner.pop(name), below)
                else:
                    images, loose = images + self._beside(folder, loose, above), []
            self.masks += (files := inner.pop(masks))
            if self.paired:
                _pair(images, files, top + masks)
            found += images
        if any(shown for partners in pairs.values() for shown in partners.values()):
            # Beside benign/ and benign_masks/, malignant/ is a class that lacks its masks.
            for name in list(inner):
                found += self._sort(top + name, inner.pop(name), (*above, name))
        self.passed_over += [*(top + name for name in inner), *loose]
        return found

    def _beside(self, folder: str, files: list[str], above: tuple[str, ...]) -> list[Found]:
        masks = _masks_among(files)
        images = [Found(file, above) for file in files if file not in masks]
        self.masks += (ordered := [file for file in files if file in masks])
        if masks and self.paired:
            _pair(images, ordered, folder)
        elif masks and (
            odd := {m for m in masks - _with_partner(files).keys() if not is_geojson(m)}
        ):
            message = f"passed over {len(odd)} file(s) named like masks, such as {min(odd)}"
            warnings.warn(message, EntrotexWarning, stacklevel=2)
        return images


def is_image_folder(name: str) -> bool:
    """Tell whether a folder's name says no more than that it holds images."""
    return _without(_IMAGE_FOLDER_WORD, name) == ""


def _inside(folder: str) -> str:
    return folder if folder.endswith(os.sep) else folder + os.sep


def _without(word: re.Pattern[str], name: str) -> str | None:
    """Take the last such word, and its separator, out of a name; None if it has none."""
    if not (matches := list(word.finditer(name))):
        return None
    before, after = name[: matches[-1].start()], name[matches[-1].end() :]
    return before.rstrip(_SEPARATORS) + after if before else after.lstrip(_SEPARATORS)


def _folder_pairs(folder: str, names: list[str], has_loose: bool) -> dict[str, dict[str, str]]:
    """Give each folder of masks its folders of images, with what their names say besides.

    The name "" stands for the images that lie loose beside the folders.
    """
    masks = {n: rest for n in names if (rest := _without(_MASK_FOLDER_WORD, n)) is not None}
    others = [name for name in names if name not in masks]
    images = {n: rest for n in others if (rest := _without(_IMAGE_FOLDER_WORD, n)) is not None}
    if usual := [name for name in images if name.lower() == "images"]:
        images = {name: rest for name, rest in images.items() if rest or name in usual}
    if usual := [name for name in masks if name.lower() == "masks"]:
        masks = {name: rest for name, rest in masks.items() if rest or name in usual}

    by_rest = defaultdict(list)
    for name in others:
        by_rest[images.get(name, name).casefold()].append(name)
    pairs = {
        mask: {name: images.get(name, name) for name in by_rest[rest.casefold()]}
        for mask, rest in masks.items()
        if rest.casefold() in by_rest
    }
    if not pairs and len(images) == 1 and not set(others) - set(images):
        pairs = {mask: dict(images) for mask in masks}
    if not pairs and (others or has_loose):
        everything = {name: name for name in ([""] if has_loose else []) + others}
        pairs = {
            mask: everything
            for mask, rest in masks.items()
            if _SURE_MASK_FOLDER.fullmatch(mask) or (not rest and not others)
        }
    claimed = [name for partners in pairs.values() for name in partners]
    if len(set(claimed)) < len(claimed):
        raise DatasetError(
            f"{folder}: the masks could be in {' or '.join(pairs)}; name the right folder masks, "
            "or list the files in a CSV file"
        )
    if len(claimed) == 1 and (claimed[0] in images or claimed == others):  # it is no class
        return {mask: dict.fromkeys(claimed, "") for mask in pairs}
    return pairs


def _rough(name: str) -> str:
    """Reduce a name to what an image and its mask share: case_7 of Case-7_img or case_7_0000."""
    name = _IMAGE_WORD.sub("_", name.removesuffix("_0000"))
    return re.sub(f"[{_SEPARATORS}]+", "_", name).strip("_").casefold()


def _owner(mask: str, exact: set[str], rough: set[str]) -> tuple[str, str] | None:
    """Find the name that a mask's image has, exactly or roughly; x_mask_1 may be that of x."""
    base = _without(_MASK_WORD, mask)
    names = [mask] if base is None else [mask, base]
    if base is not None and (first := re.sub(rf"[{_SEPARATORS}]*\d+$", "", mask)) != mask:
        names += [_without(_MASK_WORD, first) or ""] * bool(re.search(f"(?i:{_MASK})$", first))
    for name in names:
        if name in exact:
            return "exact", name
        if _rough(name) in rough:
            return "rough", _rough(name)
    return None


def _mask_word(file: str) -> str:
    return "".join(_MASK_WORD.findall(stem(file))[-1:]).lower()


def _with_partner(files: Iterable[str]) -> dict[str, str]:
    """Give the files whose names make them the mask of another, each with the word that does."""
    words = {file: _mask_word(file) for file in files}
    found: dict[str, str] = {}
    for word in set(words.values()) - {""}:
        exact = {stem(file) for file in words if words[file] != word}
        rough = set(map(_rough, exact))
        found |= {f: word for f in words if words[f] == word and _owner(stem(f), exact, rough)}
    return found


def _masks_among(files: Sequence[str]) -> set[str]:
    """Find the masks that lie beside images. Alone, a name such as 7_roi.png proves nothing."""
    drawn = set(filter(is_geojson, files))
    names = {stem(file) for file in files if drawn and file not in drawn}
    drawn = {file for file in drawn if _owner(stem(file), names, set())}
    words = {file: _mask_word(file) for file in files}
    if not any(words.values()):
        return drawn
    in_use = set(_with_partner(files).values())
    if not all(words.values()):
        in_use |= {word for word in set(words.values()) if re.fullmatch(_SURE_MASK, word)}
    return drawn | {file for file, word in words.items() if word in in_use}


def _pair(images: Sequence[Found], masks: Sequence[str], folder: str) -> None:
    """Give each image its masks from `folder`. Where names repeat, the subfolders decide."""
    exact = {stem(image.path) for image in images}
    rough = set(map(_rough, exact))
    index = defaultdict(list)
    for mask in masks:
        if owner := _owner(stem(mask), exact, rough):
            index[(*_folders(mask[len(_inside(folder)) :]), *owner)].append(mask)
    owners: dict[str, str] = {}
    for image in images:
        above, name = _folders(os.path.abspath(image.path)), stem(image.path)
        keys = (
            (*above[start:], *owner)
            for start in range(len(above) + 1)
            for owner in (("exact", name), ("rough", _rough(name)))
        )
        if found := next((index[key] for key in keys if key in index), None):
            image.masks = _choose(image.path, found)
        image.searched = folder
        for mask in image.masks:
            other = owners.setdefault(mask, image.path)
            if (os.path.dirname(other), stem(other)) != (os.path.dirname(image.path), name):
                raise DatasetError(
                    f"{mask} could be the mask of {other} or of {image.path}; "
                    "name the masks, and their subfolders, like those of the images"
                )


def _folders(path: str) -> list[str]:
    return unicodedata.normalize("NFC", path).split(os.sep)[:-1]


def _choose(image: str, masks: list[str]) -> list[str]:
    """Keep x_mask and x_mask_1, which are two regions; refuse x_mask beside x_seg."""
    if len(masks) == 1:
        return masks
    masks = [mask for mask in masks if stem(mask) != stem(image)] or masks
    if len(set(map(stem, masks))) < len(masks):
        suffix = os.path.splitext(image)[1]
        masks = [mask for mask in masks if mask.endswith(suffix)] or masks
    if len(set(map(stem, masks))) < len(masks) or len(set(map(_mask_word, masks))) > 1:
        raise DatasetError(f"{image}: its mask could be {' or '.join(masks)}")
    return masks


def _no_mask(missing: Sequence[Found]) -> str:
    first, name = missing[0], stem(missing[0].path)
    others = f", nor have {len(missing) - 1:,} other images" if len(missing) > 1 else ""
    return (
        f"{first.path} has no mask in {first.searched or os.path.dirname(first.path)}{others}; "
        f"tried the names {name}, {name}_mask and mask_{name}, also with seg, segmentation, gt, "
        "label, roi or annotation for mask, and with any image suffix. To pair other names, or "
        "to use no masks, list the files in a CSV file"
    )

"""Data sets: images with their labels, masks and groups."""

import os
import unicodedata
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from entrotex.datasets.folders import find_images, find_masks, images_under, is_mask_in
from entrotex.datasets.listing import COLUMNS, Row, checked_columns, column_name, read_listing
from entrotex.errors import DatasetError, EntrotexWarning
from entrotex.io.reader import FilePath
from entrotex.io.stored import Pixels

Source = str | Pixels
"""An image or a mask: the path of its file, or its pixels."""

_SPLIT_NAMES = {"train", "training", "test", "testing", "val", "valid", "validation"}
_SEQUENCES = ("images", "labels", "masks", "groups")


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Images with their labels, masks and groups. No file is opened until it is measured.

    Parameters
    ----------
    images : sequence of paths or arrays
    labels : sequence, optional
        The class of each image.
    masks : sequence of paths or arrays, optional
        For tiles, what gives the labels; otherwise the region to measure.
    groups : sequence, optional
        Images of one group (a patient, a video) are never split between training and testing.
    source : str, optional
        The folder or CSV file that the data set was loaded from.
    """

    images: Sequence[Any]
    labels: Sequence[Any] | None = None
    masks: Sequence[Any] | None = None
    groups: Sequence[Any] | None = None
    source: str | None = None

    def __post_init__(self) -> None:
        for name in _SEQUENCES:
            if (values := getattr(self, name)) is None:
                continue
            if isinstance(values, str | os.PathLike) or not isinstance(values, Iterable):
                raise DatasetError(f"{name} must be a sequence, one an image; got {values!r}")
            tidy = _as_source if name in ("images", "masks") else _as_scalar
            object.__setattr__(self, name, tuple(map(tidy, values)))
            if (count := len(getattr(self, name))) != len(self.images):
                raise DatasetError(f"there are {len(self.images)} images but {count} {name}")
        if self.labels is not None:
            object.__setattr__(self, "labels", _as_classes(self.labels))
        if not self.images:
            raise DatasetError(f"{self.source or 'the data set'} has no images")

    def __len__(self) -> int:
        return len(self.images)

    def __repr__(self) -> str:
        known = [name for name in _SEQUENCES[1:] if getattr(self, name) is not None]
        return f"<Dataset of {len(self)} images{' with ' if known else ''}{', '.join(known)}>"

    @property
    def paths(self) -> list[str]:
        """Each image's path; an array is named by its place, as ``image 3``."""
        return [self.name(index) for index in range(len(self))]

    @property
    def files(self) -> list[str]:
        """Every file that the data set reads, which no output may replace."""
        sources = (self.source, *self.images, *(self.masks or ()))
        return [source for source in sources if isinstance(source, str)]

    def name(self, index: int) -> str:
        """Name one image, for messages and tables."""
        image = self.images[index]
        return image if isinstance(image, str) else f"image {index}"

    def take(self, indices: Iterable[int]) -> "Dataset":
        """Give the data set of the images at `indices`."""
        chosen = list(indices)
        columns = {name: getattr(self, name) for name in _SEQUENCES}
        taken = {name: [full[i] for i in chosen] for name, full in columns.items() if full}
        return Dataset(**taken, source=self.source)


def load_dataset(source: Any) -> Dataset:
    """Load a data set's list of images.

    Parameters
    ----------
    source : path, DataFrame, (images, labels) or Dataset
        A folder of class folders; a folder with ``images/`` and ``masks/``; or a CSV file or
        DataFrame with a ``path`` column and ``label`` or ``mask``, optionally ``group``.

    Returns
    -------
    Dataset
    """
    if isinstance(source, Dataset):
        return source
    if isinstance(source, tuple) and len(source) == 2:
        return Dataset(*source)
    if hasattr(source, "columns"):
        return _from_frame(source)
    if not isinstance(source, str | os.PathLike):
        raise DatasetError(
            "a data set is a folder, a CSV file, a DataFrame, a pair (images, labels) or a "
            f"Dataset; got {type(source).__name__}"
        )
    path = Path(source)
    if path.is_dir():
        return _from_folder(path)
    if not path.exists():
        raise DatasetError(f"{path}: no such file or folder")
    return _from_rows(read_listing(path), path.parent, str(path))


def gather_images(
    images: Any, masks: Any = None, *, skip: FilePath | None = None, own_masks: bool = True
) -> Dataset:
    """Collect images that need no labels, to extract from or predict on.

    Parameters
    ----------
    images : path, array, sequence of these, or Dataset
        Files and folders; one image, or a stack of them; or a data set that has a CSV file or
        ``images/`` and ``masks/``.
    masks : path, array or sequence, optional
        A folder of masks named like the images, or one mask an image.
    skip : path, optional
        A folder of earlier outputs, which is not searched.
    own_masks : bool, default=True
        Whether a data set's own masks count, if no others are given.
    """
    dataset = images
    if not isinstance(dataset, Dataset):
        dataset = _gather(_as_list(images), skip, own_masks and masks is None)
    if masks is None:
        return dataset
    if not isinstance(masks, str | os.PathLike) or Path(masks).is_file():
        return Dataset(
            dataset.images, dataset.labels, _as_list(masks), dataset.groups, dataset.source
        )
    dataset = dataset.take(np.flatnonzero(np.logical_not(is_mask_in(masks, dataset.paths))))
    found = _masks_for(dataset.paths, masks)
    return Dataset(dataset.images, dataset.labels, found, dataset.groups, dataset.source)


def _gather(items: list[Any], skip: FilePath | None, with_own_masks: bool) -> Dataset:
    if not all(isinstance(item, str | os.PathLike) for item in items):
        return Dataset(items)
    path = Path(items[0]) if len(items) == 1 else None
    if path and (_pair_in(path) if path.is_dir() else path.suffix.lower() in (".csv", ".tsv")):
        return load_dataset(path) if with_own_masks else _without_masks(path)
    return Dataset(find_images(items, skip=skip))


def _without_masks(path: Path) -> Dataset:
    pair = _pair_in(path) if path.is_dir() else None
    return Dataset(find_images(pair[:1]) if pair else load_dataset(path).images, source=str(path))


def _as_list(images: Any) -> list[Any]:
    if isinstance(images, str | os.PathLike):
        return [images]
    shape: tuple[int, ...] = getattr(images, "shape", ())
    is_one_image = len(shape) == 2 or (len(shape) == 3 and shape[2] <= 4)
    if not isinstance(images, Iterable):
        raise DatasetError(f"images must be paths or arrays; got {type(images).__name__}")
    return [images] if is_one_image else list(images)


def _as_source(value: Any) -> Source:
    return str(os.fspath(value)) if isinstance(value, str | os.PathLike) else np.asanyarray(value)


def _as_scalar(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    if not isinstance(value, str | int | float) or value != value:
        raise DatasetError(f"each label and group must be a text or a number; got {value!r}")
    return unicodedata.normalize("NFC", value) if isinstance(value, str) else value


def _as_classes(labels: Sequence[Any]) -> tuple[Any, ...]:
    """Keep whole numbers, and make all others text, which scikit-learn takes for classes."""
    if all(not isinstance(label, str) and label % 1 == 0 for label in labels):
        return tuple(int(label) if isinstance(label, float) else label for label in labels)
    return tuple(map(str, labels))


def _masks_for(images: Sequence[str], folder: FilePath) -> list[str | None]:
    masks = find_masks(images, folder)
    if missing := [image for image, mask in zip(images, masks, strict=True) if mask is None]:
        others = f", nor have {len(missing) - 1} other images" if len(missing) > 1 else ""
        raise DatasetError(f"{missing[0]} has no mask of its name in {os.fspath(folder)}{others}")
    return masks


def _pair_in(folder: Path) -> tuple[Path, Path] | None:
    names = ("images", "masks")
    inner = {e.name.lower(): e for e in folder.iterdir() if e.name.lower() in names and e.is_dir()}
    return (inner["images"], inner["masks"]) if len(inner) == 2 else None


def _from_folder(folder: Path) -> Dataset:
    if pair := _pair_in(folder):
        images = find_images(pair[:1])
        classes = [_class_of(image, pair[0]) for image in images]
        labels = None if None in classes else classes
        return Dataset(images, labels, _masks_for(images, pair[1]), source=str(folder))

    found = {image: _class_of(image, folder) for image in images_under(folder)}
    labelled = {image: label for image, label in found.items() if label is not None}
    if not labelled:
        raise DatasetError(
            f"{folder}: found no class folders with images; a data set is a folder with one "
            "folder a class, a folder with images/ and masks/, or a CSV file"
        )
    _refuse_other_layouts(folder, labelled)
    if loose := [image for image in found if image not in labelled]:
        warnings.warn(
            f"passed over {len(loose)} image(s) in no class folder, such as {loose[0]}",
            EntrotexWarning,
            stacklevel=3,
        )
    return Dataset(list(labelled), list(labelled.values()), source=str(folder))


def _refuse_other_layouts(folder: Path, labelled: dict[str, str]) -> None:
    """Refuse folders whose names would pass for classes, and give an accuracy of nothing."""
    names = {label.lower(): label for label in labelled.values()}
    if names.keys() <= _SPLIT_NAMES:
        raise DatasetError(
            f"{folder}: {' and '.join(names.values())} are parts of a split, not classes; give one "
            "of those folders, or list all their images in a CSV file"
        )
    if "images" in names:
        raise DatasetError(
            f"{folder}: there is a folder {names['images']}/ but none named masks/; rename the "
            "folder of masks, or list the images in a CSV file"
        )


def _class_of(image: str, root: Path) -> str | None:
    parts = Path(image).relative_to(root).parts
    return parts[0] if len(parts) > 1 else None


def _from_frame(frame: Any) -> Dataset:
    names = {column_name(str(column)): column for column in frame.columns}
    if "path" not in names:
        raise DatasetError(f"the DataFrame has no 'path' column; it has {list(frame.columns)}")
    known = frame[[names[name] for name in COLUMNS if name in names]]
    texts = known.astype(str).where(known.notna(), "")
    texts.columns = [name for name in COLUMNS if name in names]
    rows = [Row(f"row {place}", cells) for place, cells in enumerate(texts.to_dict("records"))]
    dataset = _from_rows(rows, Path(), None)
    has_numbers = dataset.labels and frame[names["label"]].dtype.kind in "biu"
    return replace(dataset, labels=frame[names["label"]]) if has_numbers else dataset


def _from_rows(rows: list[Row], folder: Path, source: str | None) -> Dataset:
    if not rows:
        raise DatasetError(f"{source or 'the DataFrame'} lists no images")
    columns = checked_columns(rows, folder)
    labels, masks, groups = (columns.get(name) for name in COLUMNS[1:])
    return Dataset(columns["path"], labels, masks, groups, source)

"""Data sets: images with their labels, masks and groups."""

import os
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from entrotex.datasets.columns import group_column, plain, quoted
from entrotex.datasets.folders import is_stray
from entrotex.datasets.layout import folder_fields
from entrotex.datasets.listing import checked_names, frame_listing, ignoring, read_listing
from entrotex.datasets.numbers import parse_numbers
from entrotex.datasets.pairing import Found, Search
from entrotex.errors import DatasetError
from entrotex.images.image import Image
from entrotex.io.reader import FilePath
from entrotex.measures.axes import is_one_image
from entrotex.measures.inputs import Array

Source = str | Array | Image
"""An image or a mask: the path of its file, or its pixels."""

_SEQUENCES = ("images", "labels", "masks", "groups", "mask_labels", "places", "targets", "indices")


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
    mask_labels : sequence of int or str, optional
        The value or the name of each row's region within its mask.
    columns : mapping of str to sequence of str, optional
        A list's columns as text, under their own headers, without those of images and masks.
    places : sequence of str, optional
        Where each row stands in its list, for messages: ``list.csv, line 7``.
    notes : sequence of str, optional
        Sentences that say how the list or the folder was read.
    targets : sequence of float, optional
        The number to predict for each image, in place of a class.
    tile_classes : tuple, optional
        The regions of the masks, if each of them is a class of tiles.
    indices : sequence of int, optional
        Each row's place in the data set that it was taken from, by which arrays are named.
    decimal_mark : {".", ","}
        The one that the list's way of saving suggests.
    """

    images: Sequence[Any]
    labels: Sequence[Any] | None = None
    masks: Sequence[Any] | None = None
    groups: Sequence[Any] | None = None
    source: str | None = None
    _: KW_ONLY
    mask_labels: Sequence[int | str] | None = None
    columns: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    places: Sequence[str] | None = None
    notes: tuple[str, ...] = ()
    targets: Sequence[float] | None = None
    tile_classes: tuple[int | str, ...] = ()
    indices: Sequence[int] | None = None
    decimal_mark: str = "."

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
        object.__setattr__(self, "notes", tuple(map(_printable, self.notes)))
        if not self.images:
            raise DatasetError(f"{self.source or 'the data set'} has no images")

    def __len__(self) -> int:
        return len(self.images)

    def __repr__(self) -> str:
        known = [name for name in _SEQUENCES[1:4] if getattr(self, name) is not None]
        return f"<Dataset of {len(self)} images{' with ' if known else ''}{', '.join(known)}>"

    @property
    def paths(self) -> list[str]:
        """Each image's path; an array is named by its place, as ``image 3``."""
        return [
            image if isinstance(image, str) else self.name(index)
            for index, image in enumerate(self.images)
        ]

    @property
    def names(self) -> list[str]:
        """Each image's `name`."""
        return [self.name(index) for index in range(len(self))]

    @property
    def files(self) -> list[str]:
        """Every file that the data set reads, which no output may replace."""
        sources = (self.source, *self.images, *(self.masks or ()))
        return [source for source in sources if isinstance(source, str)]

    def name(self, index: int) -> str:
        """Name one image, for messages and tables. Bytes that are not UTF-8 are escaped."""
        image = self.images[index]
        return _printable(image) if isinstance(image, str) else f"image {self._given_at(index)}"

    def mask_name(self, index: int) -> str:
        """Name one image's mask likewise."""
        mask = self.masks[index] if self.masks else None
        return _printable(mask) if isinstance(mask, str) else f"mask {self._given_at(index)}"

    def _given_at(self, index: int) -> int:
        return self.indices[index] if self.indices else index

    def cells(self, column: str) -> Sequence[str]:
        """Give a column of the list as text, whatever the case and spacing of its name."""
        found = [name for name in self.columns if plain(name) == plain(column)]
        if column in found or len(found) == 1:
            return self.columns[column if column in found else found[0]]
        if plain(column) == "label" and self.labels:  # of a folder, or given in Python
            return list(map(str, self.labels))
        raise DatasetError(
            f"{self.source or 'the data set'} has no column {column!r}; besides its images and "
            f"masks it has {quoted(self.columns)}"
        )

    def numbers(self, column: str) -> tuple[float, ...]:
        """Give a column of the list as numbers. Its `decimal_mark` settles a comma's meaning."""
        return parse_numbers(
            column, self.cells(column), self.places or self.names, self.decimal_mark
        )

    def using(self, column: str, role: str) -> "Dataset":
        """Note that a column which was to be ignored has a use, such as "gives the folds"."""
        name = next((name for name in self.columns if plain(name) == plain(column)), column)
        notes = [note for note in self.notes if not note.endswith(" ignored.")]
        notes.append(f"The column {name!r} {role}.")
        unused = [name for name in self.columns if f"The column {name!r} " not in "".join(notes)]
        return replace(self, notes=(*notes, *ignoring(unused)))

    def take(self, indices: Iterable[int]) -> "Dataset":
        """Give the data set of the images at `indices`."""
        chosen = list(indices)
        given = {name: getattr(self, name) for name in _SEQUENCES}
        taken: Any = {name: [full[i] for i in chosen] for name, full in given.items() if full}
        taken["indices"] = [self._given_at(index) for index in chosen]
        columns = {name: tuple(cells[i] for i in chosen) for name, cells in self.columns.items()}
        return replace(self, **taken, columns=columns)


def load_dataset(
    source: Any, *, group: str | None = None, classes: Sequence[Any] | str | None = None
) -> Dataset:
    """Load a data set's list of images. Its ``notes`` say how it was read.

    Parameters
    ----------
    source : path, DataFrame, (images, labels) or Dataset
        A folder of class folders; a folder of images with their masks; or a CSV file or
        DataFrame with a ``path`` column and ``label`` or ``mask``, optionally ``group``.
        Other usual names, such as ``image``, ``class`` and ``patient_id``, serve too.
    group : str, optional
        The column whose groups are never split between training and testing, or ``"none"``.
        By default it is found by its name, and the subfolders of class folders are groups.
    classes : sequence or str, optional
        The classes to keep, as ``["a", "b"]`` or ``"a,b"``.

    Returns
    -------
    Dataset

    Examples
    --------
    >>> load_dataset((["1.png", "2.png", "3.png"], ["a", "b", "c"]), classes="a,c").paths
    ['1.png', '3.png']
    """
    dataset = _load(source, None if group is None else str(group))
    return dataset if classes is None else _keep_classes(dataset, classes)


def gather_images(
    images: Any, masks: Any = None, *, skip: FilePath | None = None, own_masks: bool = True
) -> Dataset:
    """Collect images that need no labels, to extract from or predict on.

    Each item that is listed gives a row, and so does each mask of an image in a folder.

    Parameters
    ----------
    images : path, array, sequence of these, DataFrame or Dataset
        Files and folders; one image, or a stack of them; or a data set's list.
    masks : path, array or sequence, optional
        A folder of masks named like the images, or one mask an image.
    skip : path, optional
        A folder of earlier outputs, which is not searched.
    own_masks : bool, default=True
        Whether the masks in a list or a folder count, if no others are given.
    """
    dataset = images
    if not isinstance(dataset, Dataset):
        dataset = _gather(images, skip, own_masks and masks is None)
    if masks is None:
        return dataset
    if not _is_path(masks) or Path(masks).is_file():
        return replace(dataset, masks=_as_list(masks))
    search = Search()
    rows = search.rows(search.with_masks_in(masks, list(dict.fromkeys(dataset.paths))))
    paired: dict[str, list[str | None]] = {}
    for image, mask in rows:
        paired.setdefault(image.path, []).append(mask)
    own = [paired.get(path, []) for path in dataset.paths]
    return replace(
        dataset.take(index for index, some in enumerate(own) for _ in some),
        masks=[mask for some in own for mask in some],
        notes=(*(note for note in dataset.notes if "are masks" not in note), *search.notes(rows)),
    )


def _load(source: Any, group: str | None) -> Dataset:
    if isinstance(source, tuple) and len(source) == 2:
        source = Dataset(*source)
    if isinstance(source, Dataset):
        return source if group is None else _regroup(source, group)
    if hasattr(source, "columns"):
        listing = frame_listing(source)
        fields = listing.fields(roles := listing.roles(group=group))
        for name, cells in source.items():
            if name == roles.get("label") and cells.dtype.kind in "biu":
                fields["labels"] = cells
        return Dataset(**fields)
    if not _is_path(source):
        raise DatasetError(
            "a data set is a folder, a CSV file, a DataFrame, a pair (images, labels) or a "
            f"Dataset; got {type(source).__name__}"
        )
    if (path := Path(source)).is_dir():
        return Dataset(**folder_fields(path, group))
    listing = read_listing(path)
    return Dataset(**listing.fields(listing.roles(group=group)))


def _regroup(dataset: Dataset, group: str) -> Dataset:
    if (name := group_column(dataset.columns, group)) is None:
        return replace(dataset, groups=None, notes=(*dataset.notes, "No groups are used."))
    groups = checked_names("group", dataset.columns[name], dataset.places or dataset.names)
    note = f"The column {name!r} gives the groups instead."
    return replace(dataset, groups=groups, notes=(*dataset.notes, note))


def _keep_classes(dataset: Dataset, classes: Sequence[Any] | str) -> Dataset:
    if dataset.labels is None:
        raise DatasetError(f"{dataset.source or 'the data set'} has no classes to choose from")
    labels = [str(label) for label in dataset.labels]
    if isinstance(classes, str):
        classes = [classes] if classes in labels else [c.strip() for c in classes.split(",")]
    wanted, known = dict.fromkeys(str(_as_scalar(name)) for name in classes), sorted(set(labels))
    if (unknown := [name for name in wanted if name not in known]) or not wanted:
        raise DatasetError(
            f"there is no class {quoted(unknown or [''])}; the classes are {quoted(known)}"
        )
    kept = dataset.take(index for index, label in enumerate(labels) if label in wanted)
    note = f"Only {quoted(wanted)} are kept: {len(kept):,} of {len(dataset):,} images."
    return replace(kept, notes=(*kept.notes, note))


def _gather(images: Any, skip: FilePath | None, with_masks: bool) -> Dataset:
    if hasattr(images, "columns"):
        listing = frame_listing(images)
    elif not all(map(_is_path, items := _as_list(images))):
        return Dataset(items)
    elif len(items) == 1 and _is_listing(Path(items[0])):
        listing = read_listing(Path(items[0]))
    else:
        return _from_places([os.fspath(item) for item in items], skip, with_masks)
    return Dataset(**listing.fields(listing.roles(masks=with_masks, labels=False)))


def _from_places(places: list[str], skip: FilePath | None, with_masks: bool) -> Dataset:
    search, found = Search(paired=with_masks), []
    for place in places:
        if Path(place).is_dir():
            if not (images := search.under(place, skip=skip)):
                raise DatasetError(f"{place}: there are no images in this folder")
            found += images
        elif not is_stray(Path(place).name):
            found.append(Found(place))
    if not found:
        raise DatasetError("no images were given")
    rows = search.rows(found)
    return Dataset(
        [image.path for image, _ in rows],
        masks=[mask for _, mask in rows] if rows[0][1] else None,
        notes=tuple(search.notes(rows)),
    )


def _is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def _is_listing(path: Path) -> bool:
    return path.suffix.lower() in (".csv", ".tsv") and not path.is_dir()


def _printable(text: str) -> str:
    """Escape the bytes of a file's name that are not UTF-8, which no table or page can hold."""
    return text.encode(errors="backslashreplace").decode()


def _as_list(images: Any) -> list[Any]:
    if isinstance(images, str | os.PathLike | Image) or is_one_image(images):
        return [images]
    if not isinstance(images, Iterable):
        raise DatasetError(f"images must be paths or arrays; got {type(images).__name__}")
    return list(images)


def _as_source(value: Any) -> Source:
    if isinstance(value, Image) or hasattr(value, "dims"):  # an xarray names its axes
        return value
    return str(os.fspath(value)) if isinstance(value, str | os.PathLike) else np.asanyarray(value)


def _as_scalar(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    if not isinstance(value, str | int | float) or value != value:
        raise DatasetError(f"each label and group must be a text or a number; got {value!r}")
    return _printable(unicodedata.normalize("NFC", value)) if isinstance(value, str) else value


def _as_classes(labels: Sequence[Any]) -> tuple[Any, ...]:
    """Keep whole numbers, and make all others text, which scikit-learn takes for classes."""
    if all(not isinstance(label, str) and label % 1 == 0 for label in labels):
        return tuple(int(label) if isinstance(label, float) else label for label in labels)
    return tuple(map(str, labels))

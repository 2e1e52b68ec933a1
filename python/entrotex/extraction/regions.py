"""A data set's rows as regions: one for each label of a mask, or one for all masks of a frame."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from entrotex.datasets.columns import quoted
from entrotex.datasets.dataset import Dataset, load_dataset
from entrotex.errors import DatasetError, ImageError
from entrotex.extraction.loading import load_image, load_mask
from entrotex.extraction.slide_masks import in_memory
from entrotex.images.image import Image
from entrotex.images.sampling import Sampling
from entrotex.io import list_regions
from entrotex.io.geojson import is_geojson

_MASKS_TO_JUDGE = 48
_MOST_CLASSES = 200


def arrange_regions(dataset: Dataset, sampling: Sampling, *, as_classes: bool = False) -> Dataset:
    """Give a row to each region if `mask_label` is "all", and to each frame if it is tiled.

    With `as_classes`, the regions of a data set that has no labels become its classes.
    """
    if not dataset.masks:
        return dataset
    if sampling.tile and not sampling.is_detector:
        return dataset if dataset.tile_classes else _with_tile_classes(dataset)
    if sampling.tile:
        return _one_row_a_frame(dataset, sampling)
    if sampling.mask_label == "all" and not dataset.mask_labels:
        found = list(map(_regions, dataset.masks))
        rows = dataset.take(index for index, own in enumerate(found) for _ in own)
        dataset = replace(rows, mask_labels=[region for own in found for region in own])
    if as_classes and dataset.mask_labels and not dataset.labels:
        notes = (*dataset.notes, "The regions of the masks give the classes.")
        return replace(dataset, labels=dataset.mask_labels, notes=notes)
    return dataset


def settle_tile_classes(dataset: Dataset, sampling: Sampling) -> Sampling:
    """Make each region a class of tiles, if the masks hold several and none was named."""
    if not sampling.tile or sampling.mask_label is not None or dataset.mask_labels:
        return sampling
    masks = dataset.masks or ()
    drawn = {name for mask in masks if is_geojson(mask) for name in _regions(mask)} - {"any"}
    some = masks[:: len(masks) // _MASKS_TO_JUDGE + 1]
    if len(drawn) > 1 or any(len(_regions(mask)) > 1 for mask in some):
        return replace(sampling, mask_label="all")
    return sampling


def keep_tile_classes(dataset: Dataset, classes: Any) -> Dataset:
    """Keep some classes of tiles. The others count as unannotated ground."""
    names = load_dataset(([""] * len(dataset.tile_classes), dataset.tile_classes), classes=classes)
    return _with_tile_classes(dataset, set(names.labels or ()))


def _with_tile_classes(dataset: Dataset, wanted: set[Any] | None = None) -> Dataset:
    found: list[Any] = []
    for mask in dataset.masks or ():
        try:
            found.append(list_regions(in_memory(mask)))
        except ImageError:
            found.append(None)  # its row fails with the cause
    names = {name for own in found for name in own or ()} if wanted is None else wanted
    if len(names) > _MOST_CLASSES or not names:
        raise DatasetError(
            f"the masks hold {len(names):,} labels, and tiles can be of 1 to {_MOST_CLASSES} "
            "classes; to label tiles as inside or outside, give --mask-label any"
        )
    classes = sorted(names if all(isinstance(name, int) for name in names) else map(str, names))
    shown = set(map(str, classes))
    kept = dataset.take(i for i, own in enumerate(found) if own is None or shown & {*map(str, own)})
    note = f"The regions of the masks, {quoted(map(str, classes))}, are the classes of the tiles. "
    note += "Unannotated ground is left out"
    note += (
        f", and so are {len(dataset) - len(kept):,} image(s)." if len(kept) < len(dataset) else "."
    )
    notes = (*(each for each in kept.notes if not each.startswith(note[:25])), note)
    return replace(kept, tile_classes=tuple(classes), mask_labels=None, notes=notes)


def _regions(mask: Any) -> list[int | str]:
    try:
        return list_regions(in_memory(mask)) or ["any"]
    except ImageError:
        return ["any"]  # its row fails with the cause, as that of a blank mask does


def _one_row_a_frame(dataset: Dataset, sampling: Sampling) -> Dataset:
    """Unite the masks of a frame, since a tile in one would count as ground for another."""
    rows: dict[object, list[int]] = defaultdict(list)
    for index, image in enumerate(dataset.images):
        rows[image if isinstance(image, str) else index].append(index)
    if len(rows) == len(dataset):
        return dataset
    kept, masks, labels = [], [], []
    for own in rows.values():
        row, union = _united(dataset, own, sampling) if len(own) > 1 else (own[0], None)
        kept.append(row)
        if union is None:
            masks.append((dataset.masks or ())[row])
            labels.append(dataset.mask_labels[row] if dataset.mask_labels else sampling.mask_label)
        else:
            masks.append(union)
            labels.append("any")
    mask_labels: Any = labels if dataset.mask_labels or sampling.mask_label is not None else None
    return replace(dataset.take(kept), masks=masks, mask_labels=mask_labels)


def _united(dataset: Dataset, rows: list[int], sampling: Sampling) -> tuple[int, Image | None]:
    """Give the row that stands for a frame, and the union of the frame's masks.

    If a row cannot be read, give that row alone, which fails with the cause when it is measured.
    """
    row = rows[0]
    try:
        image = load_image(dataset.images[row], sampling)
        inside = np.zeros(image.shape, bool)
        for row in rows:
            mask: Any = load_mask(dataset, row, image, sampling)
            inside |= mask
    except ImageError:
        return row, None
    return rows[0], Image(inside, spacing=image.spacing, placement=image.placement)

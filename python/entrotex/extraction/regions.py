"""A data set's rows as regions: one for each label of a mask, or one for all masks of a frame."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from entrotex.datasets.dataset import Dataset
from entrotex.errors import ImageError, ParameterError
from entrotex.extraction.loading import load_image, load_mask
from entrotex.images.sampling import Sampling
from entrotex.io import list_regions


def arrange_regions(dataset: Dataset, sampling: Sampling, *, as_classes: bool = False) -> Dataset:
    """Give a row to each region if `mask_label` is "all", and to each frame if it is tiled.

    With `as_classes`, the regions of a data set that has no labels become its classes.
    """
    if sampling.tile and sampling.mask_label == "all":
        raise ParameterError("tiles are labelled by one region; name it, or give mask_label any")
    if not dataset.masks:
        return dataset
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


def _regions(mask: Any) -> list[int | str]:
    try:
        return list_regions(mask) or ["any"]
    except ImageError:
        return ["any"]  # its row fails with the cause, as that of a blank mask does


def _one_row_a_frame(dataset: Dataset, sampling: Sampling) -> Dataset:
    """Unite the masks of a frame, since a tile in one would count as ground for another."""
    rows: dict[object, list[int]] = defaultdict(list)
    for index, image in enumerate(dataset.images):
        rows[image if isinstance(image, str) else index].append(index)
    if len(rows) == len(dataset):
        return dataset
    frames = dataset.take(own[0] for own in rows.values())
    masks = list(frames.masks or ())
    labels: list[Any] = [sampling.mask_label] * len(frames)
    labels = list(frames.mask_labels or labels)
    for place, own in enumerate(rows.values()):
        if own[1:]:
            image = load_image(frames.images[place], sampling)
            each: Any = [load_mask(dataset, index, image, sampling) for index in own]
            inside = np.any(each, axis=0)
            masks[place] = replace(image, pixels=inside, channel_axis=None, region=None)
            labels[place] = "any"
    return replace(frames, masks=masks, mask_labels=None if None in labels else labels)

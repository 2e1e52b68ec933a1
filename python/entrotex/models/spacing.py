"""The spacing at which a training set is measured, and whether its templates lie within slices."""

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from entrotex.datasets.dataset import Dataset
from entrotex.errors import DatasetError, ImageError
from entrotex.images.image import dimensions
from entrotex.images.sampling import SAME_SPACING, Sampling
from entrotex.io import read_spacing
from entrotex.io.opening import PICTURE_SUFFIXES, is_slide
from entrotex.plugins.components import Component, as_features
from entrotex.plugins.spec import Spec


def settle_spacing(dataset: Dataset, sampling: Sampling) -> tuple[Dataset, Sampling]:
    """Give the sampling with the scans' median spacing, and the data set with a note on it."""
    is_scaled = sampling.spacing is not None or sampling.resize
    if is_scaled or (sampling.tile and not any(map(is_slide, dataset.images))):
        return dataset, sampling
    in_file = cache(_in_file)  # a scan has a row for each of its regions
    stated = (
        in_file(s) if isinstance(s, str) else getattr(s, "spacing", None) for s in dataset.images
    )
    known = {place: found for place, found in enumerate(stated) if found}
    if len({len(spacing) for spacing in known.values()}) != 1:
        return dataset, sampling  # pictures beside volumes are refused once they are read
    spacings = np.array(list(known.values()))
    median = tuple(float(f"{length:.6g}") for length in np.median(spacings, axis=0))
    unequal = not np.allclose(spacings, median, rtol=SAME_SPACING, atol=0)
    if unknown := [place for place in range(len(dataset)) if _lacks_spacing(dataset, place, known)]:
        if unequal:
            raise DatasetError(
                f"the images differ in spacing, and {dataset.name(unknown[0])} states none, so "
                "they cannot be brought to one; save it with its spacing, or leave it out"
            )
        return dataset, sampling
    if not unequal and len(median) == 2 and all(map(_is_picture, dataset.images)):
        return dataset, sampling  # their model should take such pictures in any format
    note = f"Every scan has a spacing of {dimensions(median)} mm."
    if unequal:
        ends = " to ".join(map(dimensions, (spacings.min(axis=0), spacings.max(axis=0))))
        note = f"Spacings of {ends} mm were resampled to their median, {dimensions(median)} mm."
    return replace(dataset, notes=(*dataset.notes, note)), replace(sampling, spacing=median)


def within_slices(feature: Component) -> Component:
    """Make a SPEC's templates planar, unless it says otherwise or has no such choice."""
    if isinstance(feature, Spec) and "planar" in as_features(feature)[0].get_params():
        return Spec(feature.name, feature.params | {"planar": feature.params.get("planar", True)})
    return feature


def _in_file(image: str) -> tuple[float, ...] | None:
    if _is_picture(image) and not image.lower().endswith((".tif", ".tiff", ".svs", ".btf")):
        return None
    try:
        return read_spacing(image)
    except ImageError:
        return None  # reported with the other bad images


def _lacks_spacing(dataset: Dataset, place: int, known: dict[int, Any]) -> bool:
    """Tell an image that has no spacing from one that cannot be read at all."""
    if place in known or not isinstance(image := dataset.images[place], str):
        return place not in known
    try:
        return read_spacing(image) is None
    except ImageError:
        return False


def _is_picture(image: Any) -> bool:
    return isinstance(image, str) and image.lower().endswith(PICTURE_SUFFIXES)

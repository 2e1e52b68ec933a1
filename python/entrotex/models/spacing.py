"""The spacing at which a training set is measured, and whether its templates lie within slices."""

from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from entrotex.datasets.dataset import Dataset
from entrotex.errors import DatasetError, ImageError
from entrotex.extraction.loading import load_image
from entrotex.images.geometry import rounded
from entrotex.images.image import Image, dimensions
from entrotex.images.sampling import SAME_SPACING, Sampling
from entrotex.io import read_spacing
from entrotex.io.formats import PICTURE_SUFFIXES, SLIDE_SUFFIXES
from entrotex.plugins.components import Component, as_features
from entrotex.plugins.spec import Spec

_WITHOUT_SPACING = tuple(set(PICTURE_SUFFIXES) - {".tif", ".tiff", ".svs", ".btf"})


def settle_spacing(dataset: Dataset, sampling: Sampling) -> tuple[Dataset, Sampling]:
    """Give the sampling with the images' median spacing, and the data set with a note on it."""
    if sampling.spacing is not None or sampling.resize:
        return dataset, sampling
    in_file = cache(_in_file)  # a scan has a row for each of its regions
    stated = [
        in_file(s) if isinstance(s, str) else getattr(s, "spacing", None) for s in dataset.images
    ]
    if sampling.pixel_size:
        stated = _with_pixel_size(stated, dataset, sampling)
    known = [spacing for spacing in stated if spacing]
    if len({len(spacing) for spacing in known}) != 1:
        return dataset, sampling  # pictures beside volumes are refused once they are read
    median = rounded(np.median(known, axis=0))
    is_equal = np.allclose(known, median, rtol=SAME_SPACING, atol=0)
    unknown = [row for row, found in enumerate(stated) if not found and _is_readable(dataset, row)]
    if unknown and not is_equal:
        raise DatasetError(
            f"the images differ in spacing, and {dataset.name(unknown[0])} states none, so they "
            "cannot be brought to one; give its spacing with --pixel-size MM, or leave it out"
        )
    are_pictures = len(median) == 2 and all(map(_is_picture, dataset.images))
    if is_equal and (unknown or are_pictures):
        # Their model should also take such pictures in a format that states no spacing.
        return dataset, replace(sampling, trained_spacing=median)
    note = f"Every scan has a spacing of {dimensions(median)} mm."
    if not is_equal:
        least, most = np.min(known, axis=0).tolist(), np.max(known, axis=0).tolist()
        ends = f"{dimensions(least)} to {dimensions(most)}"
        note = f"Spacings of {ends} mm were resampled to their median, {dimensions(median)} mm."
    return replace(dataset, notes=(*dataset.notes, note)), replace(sampling, spacing=median)


def within_slices(feature: Component) -> Component:
    """Make a SPEC's templates planar, unless it says otherwise or has no such choice."""
    if isinstance(feature, Spec) and "planar" in as_features(feature)[0].get_params():
        return Spec(feature.name, feature.params | {"planar": feature.params.get("planar", True)})
    return feature


def _in_file(image: str) -> tuple[float, ...] | None:
    if image.lower().endswith(_WITHOUT_SPACING):
        return None
    try:
        return read_spacing(image)
    except ImageError:
        return None  # reported with the other bad images


def _with_pixel_size(stated: list[Any], dataset: Dataset, sampling: Sampling) -> list[Any]:
    """Fill in the spacing that was given, with as many axes as the first image that needs it."""
    for spacing, source in zip(stated, dataset.images, strict=True):
        if spacing is None:
            with suppress(ImageError):
                given = load_image(source, sampling).spacing
                return [each or given for each in stated]
    return stated


def _is_readable(dataset: Dataset, row: int) -> bool:
    """Tell an image that has no spacing from one that cannot be read at all."""
    image = dataset.images[row]
    try:
        return not isinstance(image, str) or read_spacing(image) is None
    except ImageError:
        return False


def _is_picture(image: Any) -> bool:
    """Tell the kinds of image that may as well come without a spacing."""
    if isinstance(image, str):
        return image.lower().endswith((*PICTURE_SUFFIXES, *SLIDE_SUFFIXES, ".npy"))
    return not isinstance(image, Image)

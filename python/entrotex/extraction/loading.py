"""One row of a data set to an `Image` and the places of its samples."""

import hashlib
import math
import zlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from entrotex.datasets.dataset import Dataset
from entrotex.errors import ImageError
from entrotex.extraction.table import SAMPLE
from entrotex.images.colour import is_colour
from entrotex.images.image import Image, Mask, dimensions
from entrotex.images.sampling import Sampling
from entrotex.io.masks import as_mask, read_mask
from entrotex.io.reader import decode, naming, read_image
from entrotex.measures.inputs import Array, check_finite, white_of


def load_image(source: Any) -> Image:
    """Open a file, or interpret an array. NaN is left for a mask to hide."""
    return Image.of(read_image(source, allow_nan=True) if isinstance(source, str) else source)


def load_mask(dataset: Dataset, index: int, image: Image, sampling: Sampling) -> Mask | None:
    """Give the mask of one row's image, if the data set has masks."""
    if not dataset.masks:
        return None
    mask = dataset.masks[index]
    label: Any = dataset.mask_labels[index] if dataset.mask_labels else sampling.mask_label
    if isinstance(mask, str):
        inside = read_mask(mask, label)
    else:
        with naming("its mask"):
            inside = as_mask(mask, label)
    if inside.shape != image.shape:
        is_turned = inside.shape == image.shape[::-1]
        raise ImageError(
            f"the image is {dimensions(image.shape)} pixels, but {_its(mask)} is "
            f"{dimensions(inside.shape)}{_rotation(dataset.images[index], mask) * is_turned}"
        )
    return inside


def load_samples(
    dataset: Dataset,
    index: int,
    sampling: Sampling,
    *,
    cover_edges: bool = False,
    digest: bool = False,
) -> tuple[Image, Array]:
    """Give what is to be measured of one image, and a `SAMPLE` for each of its samples.

    That is the crop with its region or, for tiles, the whole frame, black where it is transparent.
    """
    whole = load_image(dataset.images[index])
    mask = load_mask(dataset, index, whole, sampling)
    origins, size = (
        sampling.origins(whole.shape, cover_edges=cover_edges),
        sampling.size(whole.shape),
    )
    if sampling.tile:
        check_finite(whole.pixels, whole.region)
        origins = origins[sampling.whole_windows(whole, origins)]
        image = replace(whole, pixels=np.ma.filled(whole.masked(), 0), region=None)
    else:
        image = whole.within(mask).part(origins[0], size)
        if not image.region_size:
            which = _its(dataset.masks[index]) if dataset.masks else "its region"
            where = " within the crop" if sampling.crop else ""
            if whole.region is not None and mask is not None and mask.any():
                where += " where the image is not transparent"
            raise ImageError(f"{which} is empty{where}")
        check_finite(image.pixels, image.region, origins[0])
    samples = np.zeros(len(origins), SAMPLE)
    samples["image"], samples["shape"] = index, (1, *whole.shape)[-3:]
    samples["origin"][:, -len(size) :] = origins
    samples["pixels"] = math.prod(size) if sampling.tile else image.region_size
    samples["is_region"], samples["in_colour"] = image.region is not None, is_colour(image)
    samples["dtype"], samples["peak"] = image.pixels.dtype.name, _peak(image)
    if sampling.tile and mask is not None:
        samples["label"] = sampling.tile_labels(mask, origins)
    if digest:
        samples["digest"] = _digest(image)
        if image.region is not None and not image.region.all():
            samples["region_digest"] = hashlib.sha256(np.packbits(image.region).data).digest()[:8]
    return image, samples


def scrambled(image: Image) -> Image:
    """Shuffle the region's pixels, which keeps its shape and its colours but leaves no texture."""
    pixels = image.pixels.copy()
    inside = np.ones(image.shape, bool) if image.region is None else image.region
    values = pixels[inside]
    # Each image has an order of its own, whichever worker reads it.
    order = np.random.default_rng(zlib.crc32(values[:1000].data)).permutation(len(values))
    pixels[inside] = values[order]
    return replace(image, pixels=pixels)


def portable(dataset: Dataset) -> Dataset:
    """Make the paths absolute, since a worker has its own working folder."""

    def absolute(sources: Any) -> Any:
        return sources and [str(Path(s).absolute()) if isinstance(s, str) else s for s in sources]

    return replace(dataset, images=absolute(dataset.images), masks=absolute(dataset.masks))


def _its(mask: Any) -> str:
    return f"its mask {mask}" if isinstance(mask, str) else "its mask"


def _rotation(image: Any, mask: Any) -> str:
    """Name the file whose orientation tag made an image and its mask differ, if one did."""
    sources = {"image": image, "mask": mask}
    turned = [
        k for k, path in sources.items() if isinstance(path, str) and decode(path).orientation > 4
    ]
    if len(turned) != 1:
        return ""
    return (
        f", because an EXIF orientation rotates the {turned[0]} alone; "
        "remove that tag, or rotate the other file to match"
    )


def _peak(image: Image) -> float:
    """Tell the range of an image. Only 8-bit files reliably use the range of their type."""
    values = image.pixels if image.region is None else image.pixels[image.region]
    if values.dtype in (np.uint8, bool):
        return float(values.any())
    return max(float(values.max()), -float(values.min())) / np.nan_to_num(white_of(values), nan=1)


def _digest(image: Image) -> bytes:
    """Fingerprint the picture, so that its copies at any depth can be kept together.

    Which of two neighbours is brighter survives any change of depth, and tells pictures apart
    however narrow their range. A few relative values add the brightness and the colour.
    """
    values = image.pixels
    few = values[tuple(slice(None, None, side // 16 + 1) for side in image.shape)].astype(float)
    few[~np.isfinite(few)] = 0
    # The offset moves the cuts off the values where rounding noise would decide.
    levels = (few / (np.abs(few).max() or 1) * 255 + 0.3137).astype(np.int16)
    total = hashlib.sha256(repr(values.shape).encode() + levels.tobytes())
    for plane in values if image.is_volume else [values]:
        for first, second in ((plane[1:], plane[:-1]), (plane[:, 1:], plane[:, :-1])):
            total.update(np.packbits(first < second).data)
            total.update(np.packbits(first > second).data)
    return total.digest()[:16]

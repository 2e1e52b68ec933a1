"""One row of a data set to an `Image` and the places of its samples."""

import hashlib
import math
import zlib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from entrotex.datasets.dataset import Dataset
from entrotex.errors import ImageError
from entrotex.extraction.table import SAMPLE
from entrotex.images.colour import is_colour
from entrotex.images.image import Image, Mask
from entrotex.images.resampling import keep_range, resample
from entrotex.images.sampling import SAME_SPACING, Origins, Sampling
from entrotex.io import open_image, open_mask
from entrotex.io.reader import decode
from entrotex.io.scans import check_choice
from entrotex.measures.inputs import Array, check_finite, white_of

#: Room round a scan's region for the shifted blocks of composite scales.
_MARGIN = 16


def load_image(source: Any, sampling: Sampling) -> Image:
    """Open a file or a folder, or interpret an array. NaN is left for a mask to hide."""
    if isinstance(source, str):
        return open_image(source, channel=sampling.channel, time=sampling.time)
    image = Image.of(source)
    if sampling.channel is None:
        return image
    check_choice("channel", sampling.channel, 3 if image.channel_axis else 1)
    pixels = image.pixels[..., sampling.channel] if image.channel_axis else image.pixels
    return replace(image, pixels=pixels, channel_axis=None)


def load_mask(dataset: Dataset, index: int, image: Image, sampling: Sampling) -> Mask | None:
    """Lay one row's mask on its image, if the data set has masks."""
    if not dataset.masks:
        return None
    mask = dataset.masks[index]
    label = dataset.mask_labels[index] if dataset.mask_labels else sampling.mask_label
    try:
        # An array is inside wherever it is not zero.
        return open_mask(
            mask, image, "any" if label is None and not isinstance(mask, str) else label
        )
    except ImageError as error:
        cause = error.reason if isinstance(mask, str) else f"its mask: {error.reason}"
        turned = _rotation(dataset.images[index], mask) if "but the image is" in cause else ""
        raise ImageError(cause + turned) from error.__cause__


def prepare(image: Image, sampling: Sampling) -> Image:
    """Resample an image if it is not of the wanted spacing, and then keep the wanted values."""
    if wanted := sampling.spacing:
        if np.size(wanted) not in (1, len(image.shape)):
            kinds = ("picture", "volume")[:: -1 if image.is_volume else 1]
            raise ImageError("it is a {}, but the spacing to measure at is a {}'s".format(*kinds))
        if not np.allclose(image.spacing or 0, wanted, rtol=SAME_SPACING, atol=0):
            image = resample(image, wanted)
    return keep_range(image, *sampling.range) if sampling.range else image


def load_samples(
    dataset: Dataset,
    index: int,
    sampling: Sampling,
    *,
    cover_edges: bool = False,
    digest: bool = False,
) -> tuple[Image, Array]:
    """Give what is to be measured of one image, and a `SAMPLE` for each of its samples.

    That is the crop with its region or, for tiles, the whole frame, black where it has no region.
    """
    whole = load_image(dataset.images[index], sampling)
    mask = load_mask(dataset, index, whole, sampling)
    if sampling.tile:
        image, samples = _tiles(whole, mask, sampling, cover_edges)
    else:
        image, samples = _sample(whole, mask, sampling, dataset.masks and dataset.masks[index])
    samples["image"], samples["is_region"] = index, image.region is not None
    if image.spacing:
        samples["spacing"][:, -len(image.shape) :] = image.spacing
    samples["is_volume"], samples["in_colour"] = image.is_volume, is_colour(image)
    samples["dtype"], samples["peak"] = image.pixels.dtype.name, _peak(image)
    if digest:
        samples["digest"] = _digest(whole)
        if image.region is not None and not (image.region.all() and image.shape == whole.shape):
            outline = np.packbits(image.region).tobytes() + repr(image.corner).encode()
            part = b"" if image.shape == whole.shape else _digest(image)
            samples["region_digest"] = hashlib.sha256(outline + part).digest()[:8]
    return image, samples


def _sample(
    whole: Image, mask: Mask | None, sampling: Sampling, source: Any
) -> tuple[Image, Array]:
    image = whole.within(mask)
    if image.region_size:
        if sampling.crop and sampling.spacing:  # or the crop would be of the region's box
            image = prepare(whole, sampling).within(resample_mask(mask, whole, sampling))
        else:
            image = prepare(image, sampling)
    (origin,) = origins = sampling.origins(image.shape)
    samples = _samples(origins, image.shape)
    if not (image := image.part(origin.tolist(), sampling.size(image.shape))).region_size:
        which = f"its mask {source}" if isinstance(source, str) else "its mask"
        where = " within the crop" if sampling.crop else ""
        if whole.region is not None and mask is not None and mask.any():
            where += " where the image is not transparent"
        raise ImageError(f"{'its region' if mask is None else which} is empty{where}")
    if image.is_volume:  # so that the scan need not stay in memory
        image = image.around_region(_MARGIN)
    check_finite(image.pixels, image.region, origin + image.corner[-len(origin) :])
    samples["pixels"] = image.region_size
    return image, samples


def _tiles(whole: Image, mask: Mask | None, sampling: Sampling, cover: bool) -> tuple[Image, Array]:
    image = prepare(whole, sampling)
    origins = sampling.origins(image.shape, cover_edges=cover)
    check_finite(image.pixels, image.region, origins[0])
    samples = _samples(origins := origins[sampling.whole_windows(image, origins)], image.shape)
    samples["pixels"] = math.prod(sampling.size(image.shape))
    if (mask := resample_mask(mask, whole, sampling)) is not None:
        samples["label"] = sampling.tile_labels(mask, origins)
    return replace(image, pixels=np.ma.filled(image.masked(), 0), region=None), samples


def _samples(origins: Origins, shape: tuple[int, ...]) -> Array:
    samples = np.zeros(len(origins), SAMPLE)
    samples["origin"][:, -len(shape) :], samples["shape"] = origins, (1, *shape)[-3:]
    return samples


def resample_mask(mask: Mask | None, image: Image, sampling: Sampling) -> Mask | None:
    """Bring a mask to the grid of its whole image at the wanted spacing."""
    if mask is None or not sampling.spacing:
        return mask
    shares = Image(mask.astype(np.float32), spacing=image.spacing)
    return prepare(shares, replace(sampling, range=None)).pixels >= 0.5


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


def _rotation(image: Any, mask: Any) -> str:
    """Name the picture whose orientation tag made it differ from its mask or image, if one did."""
    turned = []
    for which, source in (("image", image), ("mask", mask)):
        with suppress(ImageError):  # it is no picture
            if isinstance(source, str) and decode(source).orientation > 4:
                turned.append(which)
    if len(turned) != 1:
        return ""
    return (
        f"; an EXIF orientation rotates the {turned[0]} alone, so remove that tag, or rotate the "
        "other file to match"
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

"""One row of a data set to an `Image` and the places of its samples."""

import hashlib
import math
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from entrotex.datasets.dataset import Dataset
from entrotex.errors import ImageError
from entrotex.extraction.keeping import Sampled, kept_by
from entrotex.extraction.parts import Part, peak_of
from entrotex.extraction.scaling import prepare, resample_mask, sampling_for, with_pixel_size
from entrotex.extraction.slide_masks import Labels, in_memory, slide_labels
from entrotex.extraction.table import SAMPLE
from entrotex.images.arrays import open_array
from entrotex.images.colour import is_colour
from entrotex.images.drawing import Cutout, whole_box
from entrotex.images.image import Image, Mask
from entrotex.images.sampling import Origins, Sampling, grid_of
from entrotex.images.slide import Slide
from entrotex.io import list_regions, open_image
from entrotex.io.reader import decode
from entrotex.io.regions import OpenedMask
from entrotex.measures.inputs import Array, check_finite
from entrotex.measures.packing import widened

#: Room round a region for the shifted blocks of composite scales, by the number of axes.
_MARGINS = {2: 32, 3: 16}


class Frame(NamedTuple):
    """An image that is ready to be cut into tiles.

    Attributes
    ----------
    stored, image : Image
        As it was opened, and at the wanted spacing. A slide is not read yet.
    labels : callable, optional
        Its mask, box by box.
    """

    stored: Image
    image: Image
    labels: Labels | None

    def mask(self) -> Mask:
        """Give the whole mask of a picture that has one, on the grid of `image`."""
        return np.asarray(self.labels and self.labels((0, 0), self.image.shape), bool)


def load_image(source: Any, sampling: Sampling) -> Image:
    """Open a file or a folder, or interpret an array. NaN is left for a mask to hide."""
    opener = open_image if isinstance(source, str) else open_array
    image = opener(source, channel=sampling.channel, time=sampling.time)
    return with_pixel_size(image, sampling.pixel_size)


def open_row(dataset: Dataset, index: int, sampling: Sampling) -> Image:
    """Open one row's image, unless the row before has."""
    source, reading = dataset.images[index], (sampling.channel, sampling.time, sampling.pixel_size)
    return kept_by(dataset).last("image", source, reading, lambda: load_image(source, sampling))


def load_mask(dataset: Dataset, index: int, image: Image, sampling: Sampling) -> Mask | None:
    """Lay one row's mask on its image, if the data set has masks."""
    region = _load_region(dataset, index, image, sampling)
    return None if region is None else region.over(whole_box(image.shape))


def _load_region(dataset: Dataset, index: int, image: Image, sampling: Sampling) -> Cutout | None:
    if not dataset.masks:
        return None
    mask = dataset.masks[index]
    try:
        opened = kept_by(dataset).last("mask", mask, None, lambda: OpenedMask(mask))
        return opened.region(image, _label(dataset, index, sampling))
    except ImageError as error:
        cause = error.reason if isinstance(mask, str) else f"its mask: {error.reason}"
        turned = _rotation(dataset.images[index], mask) if "but the image is" in cause else ""
        raise ImageError(cause + turned) from error.__cause__


def _label(dataset: Dataset, index: int, sampling: Sampling) -> Any:
    return dataset.mask_labels[index] if dataset.mask_labels else sampling.mask_label


def load_frame(dataset: Dataset, index: int, sampling: Sampling) -> Frame:
    """Open one row to be tiled."""
    stored = open_row(dataset, index, sampling)
    sampling = sampling_for(stored, sampling)
    if sampling.resize:
        stored = stored.whole()
    image = prepare(stored, sampling)
    if not dataset.masks:
        return Frame(stored, image, None)
    mask, labels = dataset.masks[index], [_label(dataset, index, sampling)]
    if dataset.tile_classes:  # False for those that this mask lacks
        own = {str(region): region for region in list_regions(in_memory(mask))}
        labels = [own.get(str(name), False) for name in dataset.tile_classes]
    if isinstance(image, Slide):
        return Frame(stored, image, slide_labels(mask, image, labels))
    codes: Any = np.zeros(image.shape, np.min_scalar_type(len(labels)) if labels[1:] else bool)
    for code, label in enumerate(labels, 1):
        if label is not False:
            one = replace(sampling, mask_label=label)
            codes[resample_mask(load_mask(dataset, index, stored, one), stored, sampling)] = code
    return Frame(stored, image, lambda origin, shape: codes[_box(origin, shape)])


def load_samples(
    dataset: Dataset, index: int, sampling: Sampling, *, digest: bool = False
) -> Sampled:
    """Give what is to be measured of one image, and a `SAMPLE` for each of its samples.

    That is the crop with its region or, for tiles, the whole frame, black where it has no region.
    A slide to be tiled is given unread, with no samples; `load_tiles` takes its parts.
    """
    if sampling.tile:
        if isinstance((frame := load_frame(dataset, index, sampling)).image, Slide):
            return frame.image, np.zeros(0, SAMPLE)
        image, samples, _ = load_tiles(frame, Part(index), sampling, digest=digest)
        if not len(samples):
            raise ImageError(no_window(dataset, sampling))
        return image, samples
    read = partial(_read_sample, dataset, index, sampling, digest)
    return kept_by(dataset).samples(dataset, index, sampling, digest, read)


def _read_sample(dataset: Dataset, index: int, sampling: Sampling, digest: bool) -> Sampled:
    whole, reading = open_row(dataset, index, sampling), (dataset.images[index], sampling)
    if isinstance(whole, Slide) or sampling.resize:
        whole, mask = _read_scaled(dataset, index, sampling)
        region = None if mask is None else Cutout.of(mask)
        sampling = replace(sampling, spacing=None, resize=None)
    else:
        region = _load_region(dataset, index, whole, sampling)
        sampling = sampling_for(whole, sampling)
    # A scan need not stay in memory, and a picture of many regions is not gone through for each.
    is_cut = whole.is_volume or bool(dataset.mask_labels)
    source = dataset.masks and dataset.masks[index]
    image, samples = _sample(whole, region, sampling, is_cut, source)
    known = digest and kept_by(dataset).last("digest", *reading, lambda: _digest(whole))
    return image, _described(samples, index, image, whole, known or b"")


def load_tiles(
    frame: Frame,
    part: Part,
    sampling: Sampling,
    *,
    cover_edges: bool = False,
    digest: bool = False,
    within_mask: bool = False,
    as_frame: bool = False,
) -> tuple[Image, Array, list[str]]:
    """Give the box round a part's tiles, their samples, and the damaged tiles of its file.

    Tiles of no class are left out, unless they are needed `as_frame` for the others' context.
    With `within_mask`, the mask is a region, and gives no labels.
    """
    image, size, damaged = frame.image, sampling.size(frame.image.shape), list[str]()
    corner, shape = [0] * len(size), list(image.shape)
    origins = (
        part.origins() if part.number else sampling.origins(image.shape, cover_edges=cover_edges)
    )
    if part.number:
        ends = grid_of([axis[[0, -1]] for axis in part.starts]) if as_frame else origins
        corner, shape = ends.min(axis=0).tolist(), (np.ptp(ends, axis=0) + size).tolist()
    samples = _samples(origins, image.shape)
    if isinstance(image, Slide):
        samples["zoom"][:, 1:] = image.zoom
    elif sampling.resize or image.shape != frame.stored.shape:
        samples["zoom"][:, -len(size) :] = np.divide(frame.stored.shape, image.shape)
    codes = frame.labels(corner, shape) if frame.labels else None
    if codes is not None:
        samples["label"] = sampling.tile_labels(codes, origins - corner)
        if within_mask or not sampling.is_detector:
            samples = samples[(samples["label"] > 0) | (as_frame and samples["label"].any())]
    if len(samples) and isinstance(image, Slide):
        image, damaged = image.read(corner, shape)
        if sampling.range:
            if image.channel_axis:
                raise ImageError("a range of values needs a grey image; choose a channel")
            low, high = sampling.range
            image = image.within((image.pixels >= low) & (image.pixels <= high))
    elif len(samples):
        image = image.part(corner, shape)
    if len(samples):
        image = image.within(codes > 0 if within_mask and codes is not None else None)
        check_finite(image.pixels, image.region, np.array(corner))
        samples = samples[
            sampling.whole_windows(image, samples["origin"][:, -len(size) :] - corner)
        ]
    if len(samples):
        within = samples["origin"][:, -len(size) :] - corner
        samples["is_constant"] = sampling.constant_windows(image, within)
        if isinstance(frame.image, Slide) and not sampling.keep_glass:
            samples = samples[~samples["is_constant"]]
    if not len(samples):
        return image, samples, damaged
    samples["pixels"], samples["part"] = math.prod(size), part.number
    samples["corner"][:, -len(size) :] = corner
    read = image if part.number else frame.stored
    image = replace(image, pixels=np.ma.filled(image.masked(), 0), region=None)
    samples = _described(samples, part.image, image, read, _digest(read) if digest else b"")
    samples["peak"] = np.maximum(samples["peak"], part.peak)
    samples["in_colour"] |= part.in_colour
    return image, samples, damaged


def no_window(dataset: Dataset, sampling: Sampling) -> str:
    """Say why an image that could be read has no tiles."""
    where = "in an annotated region" if dataset.tile_classes else "wholly inside the region"
    return f"no {sampling.tile}-pixel window lies {where}, or all that do are blank"


def _read_scaled(dataset: Dataset, index: int, sampling: Sampling) -> tuple[Image, Mask | None]:
    """Read a slide or a picture whole at the wanted spacing or size, with its mask."""
    frame = load_frame(dataset, index, replace(sampling, range=None))
    return frame.image.whole(), frame.mask() if frame.labels else None


def _box(origin: Sequence[int], shape: Sequence[int]) -> tuple[slice, ...]:
    return tuple(slice(start, start + side) for start, side in zip(origin, shape, strict=True))


def _described(samples: Array, index: int, image: Image, whole: Image, digest: bytes) -> Array:
    samples["image"], samples["is_region"] = index, image.region is not None
    if image.spacing:
        samples["spacing"][:, -len(image.shape) :] = image.spacing
    samples["is_volume"], samples["in_colour"] = image.is_volume, is_colour(image)
    samples["dtype"], samples["peak"] = image.pixels.dtype.name, peak_of(image)
    if digest:
        samples["digest"] = digest
        if image.region is not None and not (image.region.all() and image.shape == whole.shape):
            outline = np.packbits(image.region).tobytes() + repr(image.corner).encode()
            part = b"" if image.shape == whole.shape else _digest(image)
            samples["region_digest"] = hashlib.sha256(outline + part).digest()[:8]
    return samples


def _sample(
    whole: Image, region: Cutout | None, sampling: Sampling, is_cut: bool, source: Any
) -> Sampled:
    margin, box = _MARGINS[len(whole.shape)], whole_box(whole.shape)
    if is_cut and region and not sampling.crop:
        step = np.max(sampling.spacing or 0) / min(whole.spacing or [np.inf])
        box = widened(region.box, margin + math.ceil(step), whole.shape)
    mask = region.over(box) if region else None
    image = whole.cut(box).within(mask)
    if image.region_size:
        if sampling.crop and sampling.spacing:  # or the crop would be of the region's box
            image = prepare(whole, sampling).within(resample_mask(mask, whole, sampling))
        else:
            image = prepare(image, sampling, whole)
    (origin,) = origins = sampling.origins(image.shape)
    samples = _samples(origins, whole.shape if image.spacing == whole.spacing else image.shape)
    if not (image := image.part(origin.tolist(), sampling.size(image.shape))).region_size:
        which = f"its mask {source}" if isinstance(source, str) else "its mask"
        where = " within the crop" if sampling.crop else ""
        if whole.region is not None and mask is not None and mask.any():
            where += " where the image is not transparent"
        raise ImageError(f"{'its region' if mask is None else which} is empty{where}")
    if is_cut:
        image = image.around_region(margin)
    check_finite(image.pixels, image.region, origin + image.corner[-len(origin) :])
    samples["pixels"], samples["is_constant"] = image.region_size, image.is_constant()
    return image, samples


def _samples(origins: Origins, shape: tuple[int, ...]) -> Array:
    samples = np.zeros(len(origins), SAMPLE)
    samples["origin"][:, -len(shape) :], samples["shape"] = origins, (1, *shape)[-3:]
    return samples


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

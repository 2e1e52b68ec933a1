"""Load one image of a data set, with its mask, ready to be sampled."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from entrotex.datasets.dataset import Source
from entrotex.errors import ImageError
from entrotex.images.sampling import Origins, Sampling
from entrotex.io.masks import Mask, as_mask, read_mask
from entrotex.io.reader import check_finite, decode, naming, read_image
from entrotex.io.stored import Pixels, cut_out


@dataclass(frozen=True)
class Frame:
    """An image and the places of its samples.

    Attributes
    ----------
    pixels : ndarray
        The one sample, which a region makes a masked array. For tiles, the whole frame, black
        where it is transparent.
    shape : (int, int)
        Height and width of the whole image.
    origins : ndarray of shape (n, 2)
        Each sample's top-left pixel in the whole image. No tile holds a transparent pixel.
    tile_labels : ndarray of shape (n,), optional
        0 or 1 for each tile, if there is a mask.
    """

    pixels: Pixels
    shape: tuple[int, int]
    origins: Origins
    tile_labels: NDArray[np.int64] | None = None

    def stacks(self, sampling: Sampling) -> Iterator[Pixels]:
        """Give the samples, as stacks of a bounded size."""
        if sampling.tile:
            return sampling.stacks(self.pixels, self.origins)
        return iter([self.pixels[None]])

    def digest(self) -> str:
        """Fingerprint the picture, so that its copies at any depth can be kept together.

        Which of two neighbours is brighter survives any change of depth, and tells pictures apart
        however narrow their range. A few relative values add the brightness and the colour.
        """
        values = np.ma.getdata(self.pixels)
        few = values[:: len(values) // 16 + 1, :: values.shape[1] // 16 + 1].astype(np.float64)
        few[~np.isfinite(few)] = 0
        # The offset moves the cuts off the values where rounding noise would decide.
        levels = (few / (np.abs(few).max() or 1) * 255 + 0.3137).astype(np.int16)
        total = hashlib.sha256(repr(values.shape).encode() + levels.tobytes())
        for first, second in ((values[1:], values[:-1]), (values[:, 1:], values[:, :-1])):
            total.update(np.packbits(first < second).data)
            total.update(np.packbits(first > second).data)
        return total.hexdigest()[:32]


def load_frame(
    name: str, image: Source, mask: Source | None, sampling: Sampling, *, cover_edges: bool = False
) -> Frame:
    """Read an image and its mask. Every error names the file at fault."""
    pixels = load_pixels(name, image)
    shape = pixels.shape[0], pixels.shape[1]
    inside = None if mask is None else load_mask(name, mask, shape, sampling.mask_label)
    with naming(name):
        origins = sampling.origins(shape, cover_edges=cover_edges)
        if sampling.tile:
            check_finite(pixels)
            if np.ma.is_masked(pixels):
                origins = origins[whole_windows(pixels, sampling, origins)]
            pixels = np.ma.filled(pixels, 0)
            labels = None if inside is None else sampling.tile_labels(inside, origins)
            return Frame(pixels, shape, origins, labels)
        sample = next(sampling.stacks(with_region(pixels, inside), origins))[0]
        if np.ma.is_masked(sample) and sample.mask.all():
            which = f"its mask {mask}" if isinstance(mask, str) else "its mask"
            which = "its region" if mask is None else which
            where = " within the crop" if sampling.crop else ""
            if inside is not None and inside.any() and np.ma.is_masked(pixels):
                where += " where the image is not transparent"
            raise ImageError(f"{which} is empty{where}")
        check_finite(sample, (origins[0, 0], origins[0, 1]))
        return Frame(sample, shape, origins)


def load_pixels(name: str, image: Source) -> Pixels:
    """Read a file, or check that an array is an image. NaN is left for a mask to hide."""
    if isinstance(image, str):
        return read_image(image, allow_nan=True)
    is_image = image.ndim == 2 or (image.ndim == 3 and image.shape[2] in (1, 3, 4))
    if not is_image or image.dtype.kind not in "buif" or not image.size:
        raise ImageError(
            f"{name}: an image is an array of numbers of shape (H, W) or (H, W, 3); "
            f"got shape {image.shape} of {image.dtype}"
        )
    if image.ndim == 2:
        return image
    if image.shape[2] < 4:
        return image[..., 0] if image.shape[2] == 1 else image
    with naming(name):
        return cut_out(image[..., :3], np.ma.getdata(image)[..., 3] == 0)


def whole_windows(pixels: Pixels, sampling: Sampling, origins: Origins) -> NDArray[np.intp]:
    """Number the windows that hold no masked pixel: a part of one would measure its own shape."""
    outside = np.asarray(np.atleast_3d(np.ma.getmaskarray(pixels)).any(axis=2))
    whole = np.flatnonzero(sampling.mask_shares(outside, origins) == 0)
    if not len(whole):
        raise ImageError(f"no {sampling.tile}-pixel window lies wholly inside the region")
    return whole


def with_region(pixels: Pixels, inside: Mask | None) -> Pixels:
    """Mask the pixels outside a region."""
    if inside is None:
        return pixels
    outside = np.broadcast_to(~inside if pixels.ndim == 2 else ~inside[..., None], pixels.shape)
    return np.ma.MaskedArray(np.ma.getdata(pixels), outside | np.ma.getmask(pixels))


def load_mask(name: str, mask: Source, shape: tuple[int, ...], label: int | None) -> Mask:
    """Read the mask of the image `name`, which has this shape."""
    if isinstance(mask, str):
        inside, which = read_mask(mask, label), f"its mask {mask}"
    else:
        with naming(f"the mask of {name}"):
            inside, which = as_mask(mask, label), "its mask"
    if inside.shape != shape[:2]:
        cause = _rotation(name, mask) if inside.shape == shape[1::-1] else ""
        raise ImageError(
            f"{name}: the image is {shape[0]}x{shape[1]} pixels, but {which} is "
            f"{inside.shape[0]}x{inside.shape[1]}{cause}"
        )
    return inside


def _rotation(image: str, mask: Source) -> str:
    """Name the file whose orientation tag made an image and its mask differ, if one did."""
    turned = []
    for which, source in (("image", image), ("mask", mask)):
        with suppress(ImageError):  # an array's name is no file
            if isinstance(source, str) and decode(source).orientation > 4:
                turned.append(which)
    if len(turned) != 1:
        return ""
    return (
        f", because an EXIF orientation rotates the {turned[0]} alone; "
        "remove that tag, or rotate the other file to match"
    )

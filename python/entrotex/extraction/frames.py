"""Load one image of a data set, with its mask, ready to be sampled."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from entrotex.datasets.dataset import Source
from entrotex.errors import ImageError
from entrotex.images.sampling import Origins, Sampling
from entrotex.io.masks import Mask, as_mask, read_mask
from entrotex.io.reader import check_finite, naming, read_image
from entrotex.io.stored import Pixels


@dataclass(frozen=True)
class Frame:
    """An image and the places of its samples.

    Attributes
    ----------
    pixels : ndarray
        The whole frame for tiles, else the one sample. A region makes it a masked array.
    shape : (int, int)
        Height and width of the whole image.
    origins : ndarray of shape (n, 2)
        Each sample's top-left pixel in the whole image.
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
        """Fingerprint the picture, so that its copies at any depth can be kept together."""
        values = np.ma.getdata(self.pixels).astype(np.float32)
        values[~np.isfinite(values)] = 0
        values *= 255 / (float(np.abs(values).max()) or 255)
        values += 0.3137  # moves the cuts off the values where rounding noise would decide
        levels = np.ascontiguousarray(values, dtype=np.int16)
        return hashlib.sha256(repr(levels.shape).encode() + levels.tobytes()).hexdigest()[:32]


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
            labels = None if inside is None else sampling.tile_labels(inside, origins)
            return Frame(pixels, shape, origins, labels)
        sample = next(sampling.stacks(with_region(pixels, inside), origins))[0]
        if np.ma.is_masked(sample) and sample.mask.all():
            which = f"its mask {mask}" if isinstance(mask, str) else "its mask"
            raise ImageError(f"{which} is empty{' within the crop' if sampling.crop else ''}")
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
    return image[..., 0] if image.shape[2] == 1 else image[..., :3]  # without alpha, like files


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
        raise ImageError(
            f"{name}: the image is {shape[0]}x{shape[1]} pixels, but {which} is "
            f"{inside.shape[0]}x{inside.shape[1]}"
        )
    return inside

"""The unit of work: a whole image, or a block of the windows of a large one."""

import math
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from entrotex.images.colour import is_colour
from entrotex.images.glass import LEAST_TISSUE, find_tissue, tissue_shares
from entrotex.images.image import Image
from entrotex.images.sampling import Origins, Sampling, grid_of
from entrotex.images.slide import Slide
from entrotex.measures.inputs import Array, white_of

#: Context sets a tile against its whole frame. A larger slide is several frames.
FRAME_SIDE = 8192
MAX_SLIDE_WINDOWS = 2**30

_PART_SIDE = 2048
_PART_WINDOWS = 4096


class Part(NamedTuple):
    """What is read, measured, sent to a worker and cached as one.

    Attributes
    ----------
    image : int
        The place in the data set.
    number : int
        0 for the whole image. Blocks count from 1, and have the other fields.
    starts : tuple of ndarray
        Where its windows start along each axis.
    kept : bytes
        A bit for each window, which is clear on glass.
    peak, in_colour
        Of the whole image, which one block may not show.
    """

    image: int
    number: int = 0
    starts: tuple[Array, ...] = ()
    kept: bytes = b""
    peak: float = 0.0
    in_colour: bool = False

    def origins(self) -> Origins:
        """Give the first pixel of each window that is to be measured."""
        origins = grid_of(self.starts)
        return origins[np.unpackbits(np.frombuffer(self.kept, np.uint8))[: len(origins)] > 0]

    def key(self, image_key: bytes) -> bytes:
        """Give its key in a cache, from that of its image."""
        ends = [(axis[0], axis[-1], len(axis)) for axis in self.starts]
        return image_key + np.array([self.number, *np.ravel(ends)], "<i8").tobytes() * bool(ends)


def split(
    index: int, image: Image, sampling: Sampling, cover_edges: bool, as_frame: bool
) -> Iterator[Part]:
    """Cut an image's windows into blocks of a bounded size, without those on a slide's glass."""
    is_slide, side = isinstance(image, Slide), sampling.tile or 1
    limit = {"limit": MAX_SLIDE_WINDOWS} if is_slide else {}
    starts = sampling.starts(image.shape, cover_edges=cover_edges, **limit)
    if not is_slide and (as_frame or math.prod(map(len, starts)) <= _PART_WINDOWS):
        yield Part(index)
        return
    if not is_slide:  # in bands, so that its rows stay in order
        counts, room = list[int](), _PART_WINDOWS
        for axis in starts[::-1]:
            counts.insert(0, max(1, min(len(axis), room)))
            room //= len(axis)
    elif as_frame and math.prod(image.shape) <= FRAME_SIDE**2:
        counts = [len(axis) for axis in starts]
    else:
        counts = [max(1, min(math.isqrt(_PART_WINDOWS), _PART_SIDE // sampling.stride))] * 2
    tissue = find_tissue(image) if isinstance(image, Slide) and not sampling.keep_glass else None
    overview = image.overview()
    whole = peak_of(overview), is_colour(overview)
    runs = [
        np.array_split(axis, -(-len(axis) // n)) for axis, n in zip(starts, counts, strict=True)
    ]
    for number, block in enumerate(product(*runs), 1):
        kept = np.ones([len(axis) for axis in block], bool)
        if tissue is not None:
            kept = tissue_shares(tissue, image.shape, block, side) >= LEAST_TISSUE
        if kept.any():
            yield Part(index, number, block, np.packbits(kept).tobytes(), *whole)


def peak_of(image: Image) -> float:
    """Tell the range of an image. Only 8-bit files reliably use the range of their type."""
    values = image.pixels if image.region is None else image.pixels[image.region]
    if values.dtype in (np.uint8, bool) or not values.size:
        return float(values.any())
    ends = np.fmax.reduce(values, None), np.fmin.reduce(values, None)
    return max(float(ends[0]), -float(ends[1])) / float(np.nan_to_num(white_of(values), nan=1))

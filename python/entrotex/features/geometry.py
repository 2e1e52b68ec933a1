"""The size and shape of a sample's region, with no regard for its pixels."""

import numpy as np

from entrotex.features.base import Column, ImageFeature
from entrotex.images.image import Batch, Mask
from entrotex.measures.inputs import Floats

_NAMES = ("size", "slices", "rows", "columns", "border", "core", "width", "breadth", "length")


class Geometry(ImageFeature):
    """What the `geometry` baseline sees: logarithms of a region's size and shape, in pixels.

    They are its count of pixels; the sides of the box round it; its pixels on the border and
    within it; and its deviation along each principal axis.
    """

    def columns(self) -> list[Column]:
        return [Column(f"geometry_{name}", {}, None) for name in _NAMES]

    def measure(self, batches: list[Batch]) -> Floats:
        rows: list[list[float]] = []
        for batch in batches:
            if np.ma.is_masked(batch.pixels):
                outside = np.ma.getmaskarray(batch.pixels)
                rows += map(_of_region, ~(outside[..., 0] if batch.channel_axis else outside))
            else:
                sides = np.array(batch.shape)
                core, spreads = (sides - 2).clip(0).prod(), np.sort(np.sqrt((sides**2 - 1) / 12))
                rows += [_row(sides.prod(), sides, core, spreads)] * len(batch)
        return np.log1p(rows)


def _of_region(region: Mask) -> list[float]:
    from scipy.ndimage import binary_erosion, find_objects

    region = region[find_objects(region.view(np.uint8))[0]]
    places = np.array(np.nonzero(region))
    spreads = np.sqrt(np.linalg.eigvalsh(np.cov(places, bias=True)).clip(0))
    return _row(places.shape[1], np.array(region.shape), binary_erosion(region).sum(), spreads)


def _row(size: int, sides: Floats, core: int, spreads: Floats) -> list[float]:
    return [size, *[1, *sides][-3:], size - core, core, *[0, *spreads][-3:]]

"""The usual features that entropy is compared with: brightness, LBP and co-occurrence."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, ClassVar

import numpy as np
from scipy.ndimage import minimum_filter

from entrotex import _checks as check
from entrotex import _kernels
from entrotex.errors import ImageError
from entrotex.features._docs import with_color_and_scales
from entrotex.features.grid import Setting
from entrotex.features.kernel import Grid
from entrotex.features.per_image import PerImageFeature
from entrotex.images.colour import split_channels
from entrotex.images.image import Batch, Image
from entrotex.measures.inputs import Array, Floats, exact_floats

_FINEST_TOP = 2**31 - 1  # of the levels of floats that lie on no lattice
_GLCM_PROPERTIES = ("contrast", "dissimilarity", "homogeneity", "energy", "correlation", "entropy")


@dataclass(kw_only=True, repr=False, eq=False)
class _Baseline(PerImageFeature):
    color: Grid[str] = "grey"
    scales: check.Scales = None
    _block_axes: ClassVar[int] = 2

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.__doc__ = cls.__doc__ and with_color_and_scales(cls.__doc__)

    def coarsen(self, image: Array, scale: int) -> Array:
        """Average blocks within each slice, as if the slices lay one below another."""
        *slices, height, width = image.shape
        rows = height // scale * scale
        if slices and not rows:
            raise ImageError(f"slices of {height}×{width} are too small for scale {scale}")
        sheet = image[:, :rows].reshape(-1, width) if slices else image
        return super().coarsen(sheet, scale).reshape(*slices, height // scale, -1)


class Intensity(_Baseline):
    """Mean and standard deviation of the brightness, with uint8 and uint16 scaled to 0..1.

    Parameters
    ----------
    {color_and_scales}

    Examples
    --------
    >>> Intensity().transform([np.uint8([[0, 255]])])
    array([[0.5, 0.5]])
    """

    prefix = "intensity"
    uses_brightness = True

    def parts(self, setting: Setting) -> Sequence[str]:
        return "mean", "std"

    def describe(self, image: Array, white: float, setting: Setting) -> Floats:
        values = _inside(image).astype(np.float64)
        mean = values.sum() / values.size
        values -= mean
        deviation = math.sqrt(np.square(values, out=values).sum() / values.size)
        return np.array([mean, deviation]) / (1.0 if math.isnan(white) else white)

    def measure_windows(self, image: Image, origins: Array, side: int) -> Floats | None:
        colors, _, scales = self._grid()
        if image.pixels.dtype != np.uint8 or image.is_volume or "hsv" in colors or scales != [1]:
            return None
        columns, count = [], side * side
        for channel in chain(*(split_channels(Batch.of(image), color) for color in colors)):
            whole = np.rint(channel.pixels[0] * np.float64(1000)).astype(np.int64)  # luma too
            total, squares = (_window_sums(each, origins, side) for each in (whole, whole * whole))
            # About a whole number near the mean, the squares are exact and do not cancel.
            near, rest = np.divmod(total, count)
            variance = (squares - near * (total + rest)) / count - (rest / count) ** 2
            columns += [total / count, np.sqrt(variance)]
        return np.column_stack(columns) / 255_000


@dataclass(kw_only=True, repr=False, eq=False)
class LBP(_Baseline):
    """Histogram of rotation-invariant uniform local binary patterns, as scikit-image's.

    Column k is the share of pixels whose neighbours that are at least as bright form one arc of k.
    A pixel counts if its whole neighbourhood is inside the region. A volume's slices are pooled.

    Parameters
    ----------
    points : int
        The neighbours on the circle. There are ``points + 2`` columns.
    radius : float
        The circle's radius, in pixels.
    {color_and_scales}

    Examples
    --------
    >>> LBP(points=4).transform([[[0, 9, 0], [1, 5, 9], [0, 1, 0]]])  # an arc of two
    array([[0., 0., 1., 0., 0., 0.]])
    """

    prefix = "lbp"
    threaded = True

    points: Grid[int] = 8
    radius: Grid[float] = 1

    def parts(self, setting: Setting) -> Sequence[str]:
        check.number("radius", setting["radius"], 0.5, 256)
        points = check.integer("points", setting["points"], 2, 64)
        return [*map(str, range(points + 1)), "other"]

    def describe(self, image: Array, white: float, setting: Setting) -> Floats:
        radius, reach = setting["radius"], math.ceil(setting["radius"])
        angles = 2 * np.pi * np.arange(setting["points"]) / setting["points"]
        # Rounded as in scikit-image, so that a neighbour on an axis is exactly a pixel.
        ring = np.round([-radius * np.sin(angles), radius * np.cos(angles)], 5)
        counted = ~np.ma.getmaskarray(image).reshape(-1, *image.shape[-2:])
        if not counted.all():
            counted = minimum_filter(counted, 2 * reach + 1, axes=(1, 2))
        counted = counted[:, reach:-reach, reach:-reach].copy()
        if not counted.any():
            raise ImageError(f"no pixel has its neighbours at radius {radius} inside")
        levels = _ordered_levels(image)
        counts = _kernels.lbp_counts(levels, [*map(tuple, ring.T)], reach, counted).sum(0)
        return counts / counts.sum()


@dataclass(kw_only=True, repr=False, eq=False)
class GLCM(_Baseline):
    """Haralick's properties of the grey-level co-occurrence matrix, as scikit-image's.

    Contrast, dissimilarity, homogeneity, energy, correlation and entropy each have their mean and
    their range over four directions. A volume's slices are pooled into one matrix a direction.

    Parameters
    ----------
    distance : int
        The pixels between the two of a pair.
    levels : int
        The grey levels, which span the image's own range.
    {color_and_scales}

    Examples
    --------
    >>> GLCM(levels=2).transform([[[0, 1], [1, 0]]])[0, :2]  # contrast, and its range
    array([0.5, 1. ])
    """

    prefix = "glcm"
    threaded = True

    distance: Grid[int] = 1
    levels: Grid[int] = 32

    def parts(self, setting: Setting) -> Sequence[str]:
        check.integer("distance", setting["distance"], 1, 4096)
        check.integer("levels", setting["levels"], 2, 255)
        return [name + suffix for name in _GLCM_PROPERTIES for suffix in ("", "_range")]

    def describe(self, image: Array, white: float, setting: Setting) -> Floats:
        levels, inside = _levels(image), None
        if np.ma.is_masked(image):
            inside = np.logical_not(np.ma.getmaskarray(image), order="C").reshape(levels.shape)
        counting = int(setting["distance"]), int(setting["levels"])
        values = _kernels.glcm_properties(levels, inside, *counting).T
        return np.column_stack([values.mean(axis=1), np.ptp(values, axis=1)]).ravel()


def _window_sums(plane: Array, origins: Array, side: int) -> Array:
    sums, (top, left) = np.pad(plane.cumsum(axis=0).cumsum(axis=1), (1, 0)), origins.T
    bottom, right = top + side, left + side
    return np.asarray(sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left])


def _inside(image: Array) -> Array:
    return np.ma.compressed(image) if np.ma.isMaskedArray(image) else image.ravel()


def _ordered_levels(image: Array) -> Floats:
    """Return `_levels`, unless a far outlier leaves too few of them to order the other pixels."""
    if (levels := _levels(image)).max() == _FINEST_TOP:
        low, high = np.percentile(_inside(image), [25, 75])
        if high - low < np.ptp(_inside(image).astype(np.float64)) / 2**10:
            return np.ma.filled(image, 0).astype(np.float64, order="C").reshape(levels.shape)
    return levels


def _levels(image: Array) -> Floats:
    """Return (slices, H, W) whole levels from zero, the same for any storage; zero outside."""
    levels = inside = _kernels.levels(exact_floats(_inside(image))[0])
    if np.ma.is_masked(image):
        levels = np.zeros(image.shape)
        levels[~np.ma.getmaskarray(image)] = inside
    return levels.reshape(-1, *image.shape[-2:])

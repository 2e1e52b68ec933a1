"""The usual features that entropy is compared with: brightness, LBP and co-occurrence."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from entrotex import _kernels
from entrotex.errors import ImageError
from entrotex.features.grid import Setting
from entrotex.features.kernel import Grid
from entrotex.features.per_image import PerImageFeature
from entrotex.measures import parameters as check
from entrotex.measures.inputs import Array, Floats

_GLCM_PROPERTIES = ("contrast", "dissimilarity", "homogeneity", "energy", "correlation", "entropy")


@dataclass(kw_only=True, repr=False, eq=False)
class _Baseline(PerImageFeature):
    color: Grid[str] = "grey"
    scales: check.Scales = None


class Intensity(_Baseline):
    """Mean and standard deviation of the brightness, with uint8 and uint16 scaled to 0..1.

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


@dataclass(kw_only=True, repr=False, eq=False)
class LBP(_Baseline):
    """Histogram of rotation-invariant uniform local binary patterns, from scikit-image.

    Only pixels whose whole neighbourhood is inside the image and the mask are counted.

    Parameters
    ----------
    points : int
        The neighbours on the circle. There are ``points + 2`` columns.
    radius : float
        The circle's radius, in pixels.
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
        from scipy.ndimage import minimum_filter
        from skimage.feature import local_binary_pattern

        points, reach = int(setting["points"]), math.ceil(setting["radius"])
        counted = minimum_filter(~np.ma.getmaskarray(image), 2 * reach + 1, mode="constant")
        if not counted.any():
            raise ImageError(f"no pixel has its neighbours at radius {setting['radius']} inside")
        codes = local_binary_pattern(_levels(image), points, setting["radius"], "uniform")
        counts = np.bincount(codes[counted].astype(np.intp), minlength=points + 2)
        return counts / counts.sum()


@dataclass(kw_only=True, repr=False, eq=False)
class GLCM(_Baseline):
    """Haralick's properties of the grey-level co-occurrence matrix, from scikit-image.

    Each has its mean and its range over four directions.

    Parameters
    ----------
    distance : int
        The pixels between the two of a pair.
    levels : int
        The grey levels, which span the image's own range.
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
        from skimage.feature import graycomatrix, graycoprops

        levels, distance, fine = int(setting["levels"]), setting["distance"], _levels(image)
        grey = np.minimum(fine * levels // max(fine.max(), 1), levels - 1).astype(np.uint8)
        # Pixels outside take a level of their own, whose row and column are then dropped.
        grey[np.ma.getmaskarray(image)] = levels
        angles = np.arange(4) * np.pi / 4
        counts = graycomatrix(grey, [distance], angles, levels + 1, symmetric=True)[:-1, :-1]
        if not counts.any(axis=(0, 1)).all():
            raise ImageError(f"in some direction no two pixels at distance {distance} are inside")
        values = np.vstack([graycoprops(counts, name) for name in _GLCM_PROPERTIES])
        return np.column_stack([values.mean(axis=1), np.ptp(values, axis=1)]).ravel()


def _inside(image: Array) -> Array:
    return np.ma.compressed(image) if np.ma.isMaskedArray(image) else image.ravel()


def _levels(image: Array) -> Array:
    """Return whole levels from zero, the same however the picture is stored; zero outside."""
    levels = np.zeros(image.shape, np.int64)
    levels[~np.ma.getmaskarray(image)] = _kernels.levels(_inside(image).astype(np.float64))
    return levels

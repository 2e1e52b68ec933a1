"""A frame reduced to a few small maps, free of its black border and specular highlights."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL.Image import Resampling, fromarray
from scipy import ndimage

from entrotex.errors import ImageError
from entrotex.images.image import Image

Map = NDArray[np.floating[Any]]

CELLS_PER_TILE = 12

# Brightness is in units of the frame's own 95th percentile, so that storage does not matter.
_BORDER_LEVEL = 0.16
_DARK_OFFSET = 0.05  # keeps the noise of dark pixels out of logarithms
_HIGHLIGHT_LEVEL = 0.5
_HIGHLIGHT_RISE = 0.12


@dataclass(frozen=True)
class FrameView:
    """Maps of one frame, on cells of about a twelfth of a tile.

    Attributes
    ----------
    cell : int
        The side of a cell, in pixels.
    zoom : float
        A twelfth of a tile, in cells: near 1 for all but small tiles.
    visible : ndarray of bool
        The field of view: all but a dark border.
    brightness, redness, yellowness : ndarray
        ln of the channels' geometric mean, ln R/G and ln G/B. Unlike hue they do not wrap round
        at red, and the ratios ignore shading. Highlights and the border are filled from nearby.
    grain : ndarray
        ln of the relative deviation within a cell.
    highlights : ndarray
        The square root of the share of a cell that is specular.
    """

    cell: int
    zoom: float
    visible: NDArray[np.bool_]
    brightness: Map
    redness: Map
    yellowness: Map
    grain: Map
    highlights: Map


def view_frame(frame: Image, tile: int) -> FrameView:
    """Reduce a grey or RGB frame of any bit depth."""
    if frame.is_volume:
        raise ImageError("tile context measures pictures, not volumes; give it the slices")
    # Cells of one pixel cost four times as much, so only the smallest tiles get them.
    cell = max(1 if tile < CELLS_PER_TILE else 2, round(tile / CELLS_PER_TILE))
    planes = _planes(frame)
    lightest = shrink(planes.max(axis=0), cell)
    level = np.float32(np.percentile(lightest, 95) or 1.0)
    visible = _field_of_view(lightest > _BORDER_LEVEL * level)
    planes /= level

    specular = _highlights(planes.min(axis=0), visible, cell)
    matte = ~ndimage.maximum_filter(specular, 2 * (cell // 2) + 1)
    logs = np.log(planes + np.float32(_DARK_OFFSET), out=planes)
    brightness = logs.mean(axis=0)
    steps = np.abs(np.diff(brightness, axis=0, append=brightness[-1:]))
    steps += np.abs(np.diff(brightness, axis=1, append=brightness[:, -1:]))
    layers = [brightness, steps, *(logs[:-1] - logs[1:])]
    sums = np.stack([shrink(layer * matte, cell) for layer in layers]) * visible
    mean, grain, *ratios = _filled(sums, shrink(matte, cell) * visible)
    redness, yellowness = ratios or [np.zeros_like(mean)] * 2
    highlights = np.sqrt(shrink(specular, cell)) * visible
    zoom, grain = tile / CELLS_PER_TILE / cell, np.log(grain + 2e-3)
    return FrameView(cell, zoom, visible, mean, redness, yellowness, grain, highlights)


def shrink(values: NDArray[Any], factor: int) -> Map:
    """Average square blocks; those at the far edges may be partial."""
    return np.asarray(fromarray(values.astype(np.float32, copy=False)).reduce(factor))


def blur(maps: Map, sigma: float) -> Map:
    """Smooth the last two axes with a Gaussian."""
    return ndimage.gaussian_filter(maps, sigma, mode="nearest", truncate=3, axes=(-2, -1))


def derivatives(maps: Map, sigma: float) -> Map:
    """Return the y, x, yy, xy and xx derivatives at a scale, per that scale, stacked."""
    smooth = blur(maps, sigma)
    gy, gx = _slope(smooth, -2, sigma), _slope(smooth, -1, sigma)
    return np.stack([gy, gx, _slope(gy, -2, sigma), _slope(gy, -1, sigma), _slope(gx, -1, sigma)])


def _slope(maps: Map, axis: int, unit: float) -> Map:
    return np.gradient(maps, 1 / unit, axis=axis) if maps.shape[axis] > 1 else np.zeros_like(maps)


def _planes(frame: Image) -> Map:
    """Return the channels, first axis first, from 0 to at most 2."""
    channels = np.moveaxis(frame.pixels, -1, 0) if frame.channel_axis else frame.pixels[None]
    planes = np.array(channels, dtype=np.result_type(channels.dtype, np.float32), order="C")
    if channels.dtype.kind == "f":  # pixels that no tile covers have not been checked
        np.nan_to_num(planes, copy=False, posinf=0.0, neginf=0.0)
    low = min(planes.min(), 0.0)
    peak = max(planes.max(), -low) or 1.0
    planes /= peak
    planes -= low / peak
    return planes.astype(np.float32, copy=False)


def _field_of_view(lit: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Return what lies between lit cells in its row or column, so a dark lumen stays inside."""
    lit = ndimage.binary_dilation(ndimage.binary_erosion(lit, border_value=1))
    visible = np.zeros_like(lit)
    for axis in (0, 1):
        after = np.logical_or.accumulate(lit, axis)
        visible |= after & np.flip(np.logical_or.accumulate(np.flip(lit, axis), axis), axis)
    visible = ndimage.binary_erosion(visible, border_value=1)
    return visible if visible.any() else ~visible


def _highlights(whiteness: Map, visible: NDArray[np.bool_], cell: int) -> NDArray[np.bool_]:
    """Return the pixels whose darkest channel is bright, and brighter than it is around them."""
    cells = _filled((shrink(whiteness, cell) * visible)[None], visible.astype(np.float32))[0]
    limit = np.maximum(blur(cells, 1.2) + _HIGHLIGHT_RISE, _HIGHLIGHT_LEVEL)
    height, width = whiteness.shape
    return whiteness > limit.repeat(cell, axis=0).repeat(cell, axis=1)[:height, :width]


def _filled(sums: Map, weight: Map) -> Map:
    """Return sums / weight, taken from ever coarser maps where the weight is small."""
    own = sums / np.maximum(weight, np.float32(1e-12))
    trust = np.minimum(2 * weight, 1)
    if weight.size == 1 or trust.min() == 1:
        return own
    coarse = _filled(np.stack([shrink(layer, 2) for layer in sums]), shrink(weight, 2))
    size, bilinear = (weight.shape[1], weight.shape[0]), Resampling.BILINEAR
    around = [np.asarray(fromarray(layer).resize(size, bilinear)) for layer in coarse]
    return trust * own + (1 - trust) * np.stack(around)

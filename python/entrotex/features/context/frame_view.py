"""A frame reduced to a few small maps, free of its black border and specular highlights."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL.Image import Resampling, fromarray
from scipy import ndimage

from entrotex.errors import ImageError
from entrotex.features.base import CONTEXT_EDITION
from entrotex.features.context.field_of_view import between_lit, field_of_view
from entrotex.images.image import Image

Map = NDArray[np.floating[Any]]

#: In each edition.
CELLS_PER_TILE = {1: 12, 2: 8}

# Brightness is in units of the frame's own 95th percentile, so that storage does not matter.
_BORDER_LEVEL = 0.16
DARK_OFFSET = np.float32(0.05)  # keeps the noise of dark pixels out of logarithms
_HIGHLIGHT_LEVEL = 0.5
_HIGHLIGHT_RISE = 0.12
_GLARE_RISE, _GLARE_CELLS = 0.25, 9


@dataclass(frozen=True)
class FrameView:
    """Maps of one frame, on cells of about an eighth of a tile.

    Attributes
    ----------
    edition : int
    cell : int
        The side of a cell, in pixels.
    zoom : float
        An eighth of a tile, in cells: near 1 for all but small tiles.
    visible : ndarray of bool
        The field of view: all but a dark border and what is drawn on it.
    brightness, redness, yellowness : ndarray
        ln of the channels' geometric mean, ln R/G and ln G/B. Unlike hue they do not wrap round
        at red, and the ratios ignore shading. Highlights and the border are filled from nearby.
    grain : ndarray
        ln of the relative deviation within a cell.
    highlights : ndarray
        The square root of the share of a cell that is specular.
    """

    edition: int
    cell: int
    zoom: float
    visible: NDArray[np.bool_]
    brightness: Map
    redness: Map
    yellowness: Map
    grain: Map
    highlights: Map


def view_frame(frame: Image, tile: int, edition: int = CONTEXT_EDITION) -> FrameView:
    """Reduce a grey or RGB frame of any bit depth."""
    if frame.is_volume:
        raise ImageError("tile context measures pictures, not volumes; give it the slices")
    cell, planes = cell_side(tile, edition), planes_of(frame)
    lightest = shrink(peaks := planes.max(axis=0), cell)
    level = np.float32(np.percentile(lightest, 95) or 1.0)
    planes /= level
    if edition == 1:
        visible = between_lit(lightest > _BORDER_LEVEL * level)
    else:
        colours = np.log(shrink(planes, cell) + DARK_OFFSET)
        visible = field_of_view(shrink(peaks > _BORDER_LEVEL * level, cell), colours)

    specular = _highlights(planes.min(axis=0), visible, cell, edition)
    matte = ~widen(specular, cell // 2)
    logs = np.log(planes + DARK_OFFSET, out=planes)
    brightness = logs.mean(axis=0)
    steps = np.abs(np.diff(brightness, axis=0, append=brightness[-1:]))
    steps += np.abs(np.diff(brightness, axis=1, append=brightness[:, -1:]))
    layers = [brightness, steps, *(logs[:-1] - logs[1:])]
    sums = np.stack([shrink(layer * matte, cell) for layer in layers]) * visible
    mean, grain, *ratios = _filled(sums, shrink(matte, cell) * visible)
    redness, yellowness = ratios or [np.zeros_like(mean)] * 2
    highlights = np.sqrt(shrink(specular, cell)) * visible
    zoom, grain = tile / CELLS_PER_TILE[edition] / cell, np.log(grain + 2e-3)
    return FrameView(edition, cell, zoom, visible, mean, redness, yellowness, grain, highlights)


def cell_side(tile: int, edition: int = CONTEXT_EDITION) -> int:
    """Give the side of a cell, in pixels."""
    # Cells of one pixel cost four times as much, so only the smallest tiles get them.
    return max(1 if tile < CELLS_PER_TILE[edition] else 2, round(tile / CELLS_PER_TILE[edition]))


def shrink(values: NDArray[Any], factor: int) -> Map:
    """Average square blocks of the last two axes; those at the far edges may be partial."""
    height, width = values.shape[-2:]
    if values.ndim == 3 and height % factor:
        return np.stack([shrink(layer, factor) for layer in values])
    # One tall picture, since a call costs more than a small map does.
    tall = fromarray(values.astype(np.float32, copy=False).reshape(-1, width)).reduce(factor)
    return np.asarray(tall).reshape(*values.shape[:-2], -1, tall.width)


def widen(maps: NDArray[Any], reach: int) -> NDArray[Any]:
    """Give the greatest value within `reach` along the last two axes; quicker than SciPy's."""
    for _ in range(2):
        maps, done = maps.swapaxes(-1, -2), 0
        while done < reach:
            step, maps, before = min(done + 1, reach - done), maps.copy("K"), maps
            np.maximum(maps[..., step:], before[..., :-step], out=maps[..., step:])
            np.maximum(maps[..., :-step], before[..., step:], out=maps[..., :-step])
            done += step
    return maps


def blur(maps: Map, sigma: float) -> Map:
    """Smooth the last two axes with a Gaussian."""
    return ndimage.gaussian_filter(maps, sigma, mode="nearest", truncate=3, axes=(-2, -1))


def derivatives(maps: Map, sigma: float) -> Map:
    """Return the y, x, yy, xy and xx derivatives at a scale, per that scale, stacked."""
    smooth = blur(maps, sigma)
    gy, gx = _slope(smooth, -2, sigma), _slope(smooth, -1, sigma)
    return np.stack([gy, gx, _slope(gy, -2, sigma), _slope(gy, -1, sigma), _slope(gx, -1, sigma)])


def _slope(maps: Map, axis: int, unit: float) -> Map:
    """Do as `np.gradient`, without the checks that take most of its time on small maps."""
    slopes = np.zeros_like(maps)
    if maps.shape[axis] > 1:
        values, out = maps.swapaxes(axis, 0), slopes.swapaxes(axis, 0)
        out[1:-1] = (values[2:] - values[:-2]) / (2 / unit)
        out[0], out[-1] = (
            (values[1] - values[0]) / (1 / unit),
            (values[-1] - values[-2]) / (1 / unit),
        )
    return slopes


def planes_of(frame: Image) -> Map:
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


def _highlights(
    whiteness: Map, visible: NDArray[np.bool_], cell: int, edition: int
) -> NDArray[np.bool_]:
    """Return the pixels whose darkest channel is bright, and brighter than it is around them."""
    cells = _filled((shrink(whiteness, cell) * visible)[None], visible.astype(np.float32))[0]
    limit = blur(cells, 1.2) + _HIGHLIGHT_RISE
    if edition > 1:  # a patch of glare, up to a tile wide, would pass for a dome
        limit = np.minimum(
            limit, blur(ndimage.grey_opening(cells, _GLARE_CELLS), 1.5) + _GLARE_RISE
        )
    limit = np.maximum(limit, _HIGHLIGHT_LEVEL)
    height, width = whiteness.shape
    return whiteness > limit.repeat(cell, axis=0).repeat(cell, axis=1)[:height, :width]


def _filled(sums: Map, weight: Map) -> Map:
    """Return sums / weight, taken from ever coarser maps where the weight is small."""
    own = sums / np.maximum(weight, np.float32(1e-12))
    trust = np.minimum(2 * weight, 1)
    if weight.size == 1 or trust.min() == 1:
        return own
    coarse = _filled((half := shrink(np.concatenate([sums, weight[None]]), 2))[:-1], half[-1])
    size, bilinear = (weight.shape[1], weight.shape[0]), Resampling.BILINEAR
    around = [np.asarray(fromarray(layer).resize(size, bilinear)) for layer in coarse]
    return trust * own + (1 - trust) * np.stack(around)

"""A frame reduced to a few small maps, free of its black border and specular highlights."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from entrotex import _kernels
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
_BAND_PIXELS = 2**21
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
    cell, ends = cell_side(tile, edition), _ends(frame)
    planes_in = lru_cache(1)(lambda top, bottom: planes_of(frame, slice(top, bottom), ends))

    def in_bands(reduce: Callable[[Map, slice], list[Map]]) -> Map:
        """Turn planes into maps of cells, so that no array of floats is of the frame's size."""
        count, bands = max(1, _BAND_PIXELS // (frame.shape[1] * cell)), []
        for top in range(0, -(-frame.shape[0] // cell), count):
            near = slice(max(0, top - 1), top + count + 1)  # filters reach into the next cell
            maps = np.stack(reduce(planes_in(near.start * cell, near.stop * cell), near))
            bands.append(maps[:, top - near.start :][:, :count])
        return np.concatenate(bands, axis=1)

    [lightest] = in_bands(lambda planes, _: [shrink(planes.max(axis=0), cell)])
    level = np.float32(np.percentile(lightest, 95) or 1.0)

    def lighting(planes: Map, _: slice) -> list[Map]:
        more = [planes.max(axis=0) > _BORDER_LEVEL * level, *planes / level] if edition > 1 else []
        return [shrink(each, cell) for each in (planes.min(axis=0) / level, *more)]

    whiteness, *others = in_bands(lighting)
    if edition == 1:
        visible = between_lit(lightest > _BORDER_LEVEL * level)
    else:
        visible = field_of_view(others[0], np.log(np.stack(others[1:]) + DARK_OFFSET))
    limit = _highlight_limit(whiteness, visible, edition)

    def matte_sums(planes: Map, near: slice) -> list[Map]:
        planes, (_, height, width) = planes / level, planes.shape
        limits = limit[near].repeat(cell, axis=0).repeat(cell, axis=1)[:height, :width]
        specular = planes.min(axis=0) > limits
        matte = ~widen(specular, cell // 2)
        logs = np.log(planes + DARK_OFFSET, out=planes)
        brightness = logs.mean(axis=0)
        steps = np.abs(np.diff(brightness, axis=0, append=brightness[-1:]))
        steps += np.abs(np.diff(brightness, axis=1, append=brightness[:, -1:]))
        layers = (layer * matte for layer in (brightness, steps, *(logs[:-1] - logs[1:])))
        return [shrink(layer, cell) for layer in (specular, matte, *layers)]

    sums = in_bands(matte_sums) * visible
    mean, grain, *ratios = _kernels.fill_maps(sums[2:], sums[1])
    redness, yellowness = ratios or [np.zeros_like(mean)] * 2
    highlights = np.sqrt(sums[0])
    zoom, grain = tile / CELLS_PER_TILE[edition] / cell, np.log(grain + 2e-3)
    return FrameView(edition, cell, zoom, visible, mean, redness, yellowness, grain, highlights)


def cell_side(tile: int, edition: int = CONTEXT_EDITION) -> int:
    """Give the side of a cell, in pixels."""
    # Cells of one pixel cost four times as much, so only the smallest tiles get them.
    return max(1 if tile < CELLS_PER_TILE[edition] else 2, round(tile / CELLS_PER_TILE[edition]))


def shrink(values: NDArray[Any], factor: int) -> Map:
    """Average square blocks of the last two axes; those at the far edges may be partial."""
    return _kernels.shrink_maps(np.ascontiguousarray(values, np.float32), factor)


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
    return _kernels.blur_maps(np.ascontiguousarray(maps, np.float32), _half_gaussian(sigma))


@lru_cache(64)
def _half_gaussian(sigma: float) -> list[float]:
    reach = int(3 * sigma + 0.5)
    curve = np.exp(-0.5 / (sigma * sigma) * np.arange(-reach, reach + 1) ** 2)
    return (curve / curve.sum())[reach:].tolist()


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


def _ends(frame: Image) -> tuple[Any, Any]:
    """Return the lowest value, or 0, and the greatest magnitude."""
    pixels, kind = frame.pixels, np.result_type(frame.pixels.dtype, np.float32).type
    finite: Any = np.isfinite(pixels) if pixels.dtype.kind == "f" else True
    low, high = (kind(end(pixels, where=finite, initial=0)) for end in (np.min, np.max))
    return low, max(high, -low) or 1.0


def planes_of(frame: Image, rows: slice = slice(None), ends: tuple[Any, Any] | None = None) -> Map:
    """Return the channels of some rows, first axis first, from 0 to at most 2."""
    pixels, (low, peak) = frame.pixels[rows], ends or _ends(frame)
    channels = np.moveaxis(pixels, -1, 0) if frame.channel_axis else pixels[None]
    planes = np.array(channels, dtype=np.result_type(channels.dtype, np.float32), order="C")
    if channels.dtype.kind == "f":  # pixels that no tile covers have not been checked
        np.nan_to_num(planes, copy=False, posinf=0.0, neginf=0.0)
    planes /= peak
    planes -= low / peak
    return planes.astype(np.float32, copy=False)


def _highlight_limit(whiteness: Map, visible: NDArray[np.bool_], edition: int) -> Map:
    """Return, for each cell, how bright a highlight's darkest channel is: more than around it."""
    cells = _kernels.fill_maps(whiteness * visible, visible.astype(np.float32))
    limit = blur(cells, 1.2) + _HIGHLIGHT_RISE
    if edition > 1:  # a patch of glare, up to a tile wide, would pass for a dome
        limit = np.minimum(
            limit, blur(ndimage.grey_opening(cells, _GLARE_CELLS), 1.5) + _GLARE_RISE
        )
    return np.maximum(limit, _HIGHLIGHT_LEVEL)

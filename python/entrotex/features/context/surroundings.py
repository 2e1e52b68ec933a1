"""What a frame's pixels say about each tile's surroundings: wider windows, shape and enclosure.

All sizes are in tiles and all brightness is relative, so the columns mean the same for any frame
size, bit depth or exposure. No column holds a position.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from entrotex.features.base import CONTEXT_EDITION
from entrotex.features.context.enclosure import (
    CUES,
    RINGS,
    Enclosure,
    covering,
    enclosure_of,
    ring_radius,
)
from entrotex.features.context.frame_view import (
    CELLS_PER_TILE,
    FrameView,
    Map,
    blur,
    derivatives,
    shrink,
    view_frame,
)
from entrotex.images.image import Image
from entrotex.measures.inputs import Floats

_LAYERS = ("brightness", "redness", "yellowness", "grain", "highlights")
_SHAPES = ("greatest bend", "least bend", "hollowness", "slope")
# Gaussian widths, in the cells of these maps, which are two of the view's.
_WINDOWS = (1, 2, 4)
_SIZES = {"small": (0, 1), "medium": (2, 3), "large": (4,)}


class _Maps(NamedTuple):
    """Named maps, and the summaries of them over a tile that become columns."""

    names: list[str]
    values: Map
    summaries: tuple[str, ...]


@cache
def surroundings_names(edition: int = CONTEXT_EDITION) -> tuple[str, ...]:
    """Name the columns of `measure_surroundings`."""
    view = view_frame(Image(np.zeros((4, 4))), CELLS_PER_TILE[edition], edition)
    groups = _maps(view, shrink(view.visible, 2))
    names = (f"{how} {name}" for maps in groups for how in maps.summaries for name in maps.names)
    return ("share in view", *names)


def measure_surroundings(
    frame: Image, origins: NDArray[np.intp], tile: int, edition: int = CONTEXT_EDITION
) -> Floats:
    """Return one row for each tile of a frame; the first column is its share outside the border."""
    view = view_frame(frame, tile, edition)
    visible = shrink(view.visible, 2)
    windows = _Windows(origins, tile, 2 * view.cell, visible.shape)
    share = windows.reduce(visible[None], np.add) / windows.area
    inside = visible >= 0.5
    counts = windows.reduce(inside[None].astype(np.float32), np.add)
    columns = [share]
    for maps in _maps(view, visible):
        for how in maps.summaries:
            summary: Map
            if how == "mean":
                summary = windows.reduce(maps.values * inside, np.add) / np.maximum(counts, 1)
            else:
                pick, never = (np.maximum, -np.inf) if how == "max" else (np.minimum, np.inf)
                summary = windows.reduce(np.where(inside, maps.values, never), pick)
            columns.append(np.where(counts > 0, summary, 0))
    return np.vstack(columns).T.astype(np.float64, order="C")


class _Windows:
    """The cells that each tile covers, reduced first down and then across."""

    def __init__(self, origins: NDArray[np.intp], tile: int, cell: int, shape: tuple[int, ...]):
        side = max(1, round(tile / cell))
        self.area = side * side
        starts = np.rint((origins + tile / 2) / cell - side / 2).astype(np.intp)
        self._lines, self._line_of = [], []
        for axis in (0, 1):
            first, line_of = np.unique(starts[:, axis], return_inverse=True)
            self._lines.append((first[:, None] + np.arange(side)).clip(0, shape[axis] - 1))
            self._line_of.append(line_of)

    def reduce(self, maps: Map, how: np.ufunc) -> Map:
        """Return an array of shape (maps, tiles)."""
        bands = how.reduce(maps[:, self._lines[0]], axis=2)
        return how.reduce(bands[:, :, self._lines[1]], axis=3)[:, *self._line_of]


def _maps(view: FrameView, visible: Map) -> Iterator[_Maps]:
    layers = shrink(np.stack([getattr(view, name) for name in _LAYERS]), 2)
    yield from _wider_windows(layers, visible, view)
    for window in _WINDOWS:
        names = [
            f"{shape} of {layer} {_at(window, view)}" for shape in _SHAPES for layer in _LAYERS[:2]
        ]
        yield _Maps(names, _shapes(layers[:2], window * view.zoom), ("mean", "min"))
    closure = enclosure_of(view)
    yield from _enclosures(closure.strengths, view, visible)
    if view.edition > 1:
        yield from _closures(closure, visible)
        yield from _far_enclosures(view, layers, visible)
        yield _busyness(layers, visible, view)


def _at(window: int, view: FrameView) -> str:
    return f"at {2 * window / CELLS_PER_TILE[view.edition]:.1f} tiles"


def _wider_windows(layers: Map, visible: Map, view: FrameView) -> Iterator[_Maps]:
    weighted = np.concatenate([layers * visible, visible[None]])
    sums = [blur(weighted, window * view.zoom) for window in (2, 4, 8)]
    near, wide, widest = (each[:-1] / np.maximum(each[-1], 1e-6) for each in sums)
    yield _Maps([f"{name} vs frame" for name in _LAYERS], _standard(near, visible), ("mean",))
    for window, contrast in ((2, near - wide), (4, wide - widest)):
        yield _Maps(
            [f"{name} contrast {_at(window, view)}" for name in _LAYERS], contrast, ("mean",)
        )


def _shapes(layers: Map, sigma: float) -> Map:
    """Return the Hessian's eigenvalues, its shape index from dome to hollow, and the slope."""
    gy, gx, yy, xy, xx = derivatives(layers, sigma)
    mean, spread = (xx + yy) / 2, np.sqrt(((xx - yy) / 2) ** 2 + xy**2)
    # The offset keeps rounding noise in a flat frame from having a shape.
    hollowness = np.arctan(mean / (spread + 1e-4))
    return np.concatenate([mean + spread, mean - spread, hollowness, np.sqrt(gx**2 + gy**2)])


def _enclosures(strengths: Map, view: FrameView, visible: Map) -> Iterator[_Maps]:
    for ring in range(0, RINGS - 1, 2):
        names = [f"{cue} ring at {ring_radius(ring, view):.1f} tiles" for cue in CUES]
        yield _Maps(names, strengths[ring], ("max", "min"))
    names = [f"{cue} ring vs frame" for cue in CUES]
    yield _Maps(names, _standard(strengths.mean(axis=0), visible), ("max", "min"))
    for size, rings in _SIZES.items():
        names = [f"cover by {size} {cue} ring" for cue in CUES]
        yield _Maps(names, _standard(covering(strengths, rings, view), visible), ("mean", "max"))


def _closures(closure: Enclosure, visible: Map) -> Iterator[_Maps]:
    names = [f"{size} facing {cue} edges" for size in _SIZES for cue in CUES]
    yield _Maps(names, _standard(np.concatenate(closure.facing), visible), ("mean",))
    gaps = np.sqrt((closure.rim_squares - closure.rim**2).clip(0) + np.float32(1e-4))
    relative = _standard(np.concatenate([closure.first, closure.rim, gaps]), visible)
    names = [f"{cue} edge first{how}" for how in ("", " vs frame") for cue in CUES[:-1]]
    names += [f"{what}{size} rim" for what in ("", "gaps in ") for size in _SIZES]
    yield _Maps(names, np.concatenate([closure.first, relative]), ("mean", "max"))


def _far_enclosures(view: FrameView, layers: Map, visible: Map) -> Iterator[_Maps]:
    """Measure the rings again on cells twice as wide, which see softer edges from further off."""
    inside = visible > 0.5 if visible.max() > 0.5 else visible > 0
    halved = replace(view, visible=inside, **dict(zip(_LAYERS, layers, strict=True)))
    strengths, seen = enclosure_of(halved).strengths, shrink(inside, 2)
    maps = {"broad {} ring vs frame": strengths.mean(axis=0)}
    for size, rings in _SIZES.items():
        maps[f"cover by {size} broad {{}} ring"] = covering(strengths, rings, view)
    values = _standard(np.concatenate(list(maps.values())), seen).repeat(2, 1).repeat(2, 2)
    names = [name.format(cue) for name in maps for cue in CUES]
    yield _Maps(names, values[:, : len(visible), : visible.shape[1]], ("mean",))


def _busyness(layers: Map, visible: Map, view: FrameView) -> _Maps:
    """Give each layer in the tile itself, and ln of its slope in ever wider windows."""
    levels = _standard(layers[:4], visible)
    slopes = np.log(np.hypot(*derivatives(levels[:3], 0.5 * view.zoom)[:2]) + np.float32(0.02))
    slopes = _standard(slopes, visible)
    names = [f"level of {layer}" for layer in _LAYERS[:4]]
    names += [f"unevenness of {layer} {_at(w, view)}" for w in (1, 2, 5) for layer in _LAYERS[:3]]
    wider = [blur(slopes, window * view.zoom) for window in (2, 5)]
    return _Maps(names, np.concatenate([levels, slopes, *wider]), ("mean",))


def _standard(maps: Map, visible: Map) -> Map:
    """Return maps in standard deviations from their mean over the field of view."""
    weights = (visible / visible.sum()).ravel()
    centred = maps - (maps.reshape(len(maps), -1) @ weights)[:, None, None]
    variance = np.square(centred).reshape(len(maps), -1) @ weights
    return centred / (np.sqrt(variance) + np.float32(1e-3))[:, None, None]

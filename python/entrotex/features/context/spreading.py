"""Spread tiles' values over a frame, as far as its edges let them."""

from dataclasses import dataclass

import numpy as np
import PIL.Image
from numpy.typing import NDArray
from scipy import ndimage
from scipy.linalg import solveh_banded

from entrotex.features.context.frame_view import (
    DARK_OFFSET,
    Map,
    blur,
    cell_side,
    planes_of,
    shrink,
    widen,
)
from entrotex.images.image import Image, Mask
from entrotex.measures.inputs import Floats

_COLOUR_WEIGHT = 1.5  # against brightness, in an edge
_DARK = 0.17  # of the frame's 95th percentile; a black border says nothing of the usual step
#: A link weakens by e to this power across the frame's median step, and at most on an edge's flank.
_FALL, _FLANK = 3.0, 7.0
#: Each pass smooths the rows and then the columns; the weak last one removes the streaks.
_PASSES = (0.4, 0.1)


@dataclass(frozen=True, eq=False)
class EdgeMap:
    """How freely values pass between the cells of a frame, each about an eighth of a tile wide.

    Attributes
    ----------
    tile, cell : int
        Their sides, in pixels.
    shape : (int, int)
        Of the frame.
    links : ndarray of shape (2, rows, columns)
        From 0 to 1: to the cell below, and to the cell on the right.
    """

    tile: int
    cell: int
    shape: tuple[int, ...]
    links: Map

    @classmethod
    def of(cls, frame: Image, tile: int) -> "EdgeMap":
        """Find the edges of a grey or RGB picture, whatever its contrast and bit depth."""
        cell, channels = (
            cell_side(tile),
            np.moveaxis(np.atleast_3d(np.ma.filled(frame.masked(), 0)), -1, 0),
        )
        cells = np.dstack([shrink(channel, cell) for channel in channels])
        planes = planes_of(Image(cells, 2) if frame.channel_axis else Image(cells[..., 0]))
        planes /= np.percentile(lightest := planes.max(axis=0), 95) or 1
        lit = lightest >= _DARK * np.percentile(lightest, 95)
        # The opening takes out glints and lettering.
        logs = np.log(widen(-widen(-planes, 1), 1) + DARK_OFFSET)
        layers = blur(np.stack([logs.mean(axis=0), *(_COLOUR_WEIGHT * np.diff(logs, axis=0))]), 0.6)
        steps = np.zeros((2, *lit.shape), np.float32)
        steps[0, :-1] = np.linalg.norm(np.diff(layers, axis=1), axis=0)
        steps[1, :, :-1] = np.linalg.norm(np.diff(layers, axis=2), axis=0)
        steps *= _FALL / (np.median(steps.mean(axis=0)[lit]) + 1e-3)
        # Only an edge's ridge cuts fully, so that the cells on its flanks keep to their own side.
        ridges = np.stack([ndimage.maximum_filter1d(steps[axis], 3, axis) for axis in (0, 1)])
        links = np.exp(-np.where(steps < ridges, np.minimum(steps, _FLANK), steps))
        links[links < 1e-12] = links[0, -1] = links[1, :, -1] = 0
        return cls(tile, cell, frame.shape, links)

    def between_tiles(self, values: Floats, origins: NDArray[np.intp]) -> Map:
        """Interpolate values of shape (tiles, n) between the tiles' centres, for every cell.

        Where the grid lacks a tile, its value is 0.
        """
        starts, places = zip(*(np.unique(o, return_inverse=True) for o in origins.T), strict=True)
        grid = np.zeros((*map(len, starts), values.shape[1]), np.float32)
        grid[places] = values
        for own, cells in zip(starts, self.links.shape[1:], strict=True):
            centres = (np.arange(cells) + 0.5) * self.cell
            at = np.interp(centres, own + self.tile / 2, np.arange(len(own)))
            below, above = grid[np.floor(at).astype(int)], grid[np.ceil(at).astype(int)]
            grid = (below + (at % 1).astype(np.float32)[:, None, None] * (above - below)).swapaxes(
                0, 1
            )
        return grid

    def spread(self, maps: Map, stiffness: float) -> Map:
        """Smooth maps of shape (rows, columns, n), but not across edges.

        Along each row and column, the result u is that with the least sum of (u - map)² and
        stiffness × link × (step in u)². The lines are solved as one tridiagonal system.
        """
        for share in _PASSES:
            for links in (self.links[1], self.links[0].T):
                ties = np.float32(share * stiffness) * links.ravel()
                bands = np.stack([1 + ties + np.roll(ties, 1), -ties])[: maps[..., 0].size]
                lines = maps.reshape(len(ties), -1)
                solved = solveh_banded(bands, lines, lower=True, check_finite=False)
                maps = solved.reshape(maps.shape).swapaxes(0, 1)
        return maps

    def above(self, cells: Map, level: float, shape: tuple[int, ...]) -> Mask:
        """Interpolate a map over the frame, were it of this shape, and cut it at a level."""
        box = (0, 0, self.shape[1] / self.cell, self.shape[0] / self.cell)
        picture = PIL.Image.fromarray(
            (cells * (128 / level)).clip(0, 255).astype(np.uint8)
        )  # to save memory
        size = shape[1], shape[0]
        return np.asarray(picture.resize(size, PIL.Image.Resampling.BILINEAR, box)) >= 128

"""How far each point of a frame is ringed by edges: the mark of a lesion, a grain or a pore.

Rays leave a point in 16 directions. Each takes the strongest edge that crosses it within a band
of distances, and the mean over the rays says how closed the ring is, whatever its exact shape.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from entrotex.features.context.frame_view import CELLS_PER_TILE, FrameView, Map, derivatives, widen

CUES = ("darker", "lighter", "creased", "less red", "other colour")

# The limits between rings, in cells.
_RADII = np.array([2, 5, 8, 12, 17, 24, 33])
RINGS = len(_RADII) - 1
_DIRECTIONS = 16
_REACH = 0.8  # of a ring's radius: the half-side of a square of about its area


def _rays(view: FrameView) -> Iterator[Map]:
    """Give each direction's strongest edges, of shape (rings, cues, rows, columns).

    They are for every second cell, and each direction is followed by its opposite.
    """
    radii = np.maximum(np.rint(_RADII * view.zoom).astype(int), np.arange(1, RINGS + 2))
    for (down, right), cues in _cues(view):
        yield _strongest_along_ray(cues, down, right, radii)


def ring_strengths(view: FrameView, closure: "Closure | None" = None) -> Map:
    """Return the enclosure of every second cell, of shape (rings - 1, cues, rows, columns).

    Each entry spans two neighbouring rings, so that an oval fits in one. A `closure` is shown
    the same rays.
    """
    total: Map = np.zeros((), np.float32)
    for rings in _rays(view):
        total = total + np.maximum(rings[:-1], rings[1:])
        if closure:
            closure.add(rings)
    return total / _DIRECTIONS


class Closure:
    """What the rays say besides their mean, for all that lies within every second ring.

    Attributes
    ----------
    facing : ndarray of shape (3, cues, rows, columns)
        The weaker edge of two opposite rays. A fold has an edge on one side only.
    first : ndarray of shape (cues - 1, rows, columns)
        How often each kind of edge is the first that a ray meets.
    rim, rim_squares : ndarray of shape (3, rows, columns)
        The edge that is darker, creased or less red, whichever is strongest, and its square.
    """

    def __init__(self) -> None:
        zero: Map = np.zeros((), np.float32)
        self.facing = self.first = self.rim = self.rim_squares = zero
        self._opposite: Map | None = None

    def add(self, rings: Map) -> None:
        """Take in one direction's edges; every second is opposite to the one before."""
        within = np.maximum(rings[::2], rings[1::2])
        for ring in range(1, len(within)):
            np.maximum(within[ring], within[ring - 1], out=within[ring])
        if self._opposite is not None:
            self.facing = self.facing + np.minimum(within, self._opposite) * (2 / _DIRECTIONS)
        self._opposite = within if self._opposite is None else None
        rim = within[:, [0, 2, 3]].max(axis=1)
        self.rim = self.rim + rim / _DIRECTIONS
        self.rim_squares = self.rim_squares + rim * rim / _DIRECTIONS
        unstopped = np.float32(1 / _DIRECTIONS)
        for stopped in np.square(rings[:, :-1]):
            self.first = self.first + unstopped * stopped
            unstopped = unstopped * (1 - stopped.max(axis=0))


def covering(strengths: Map, rings: tuple[int, ...], view: FrameView) -> Map:
    """Spread rings' strength over what they enclose, so that an object's rim shares in it."""
    reaches = {ring: round(_REACH * _RADII[ring + 1] * view.zoom / 2) for ring in rings}
    return np.max([widen(strengths[ring], reach) for ring, reach in reaches.items()], axis=0)


def ring_radius(ring: int, view: FrameView) -> float:
    """Return the middle radius of an entry of `ring_strengths`, in tiles."""
    return float(_RADII[ring + 1]) / CELLS_PER_TILE[view.edition]


def _cues(view: FrameView) -> Iterator[tuple[tuple[float, float], Map]]:
    """Give each direction, and how strongly each cell is each kind of edge for a ray that way."""
    gy, gx, yy, xy, xx = derivatives(view.brightness, 0.8 * view.zoom) * view.visible
    colours = np.stack([view.redness, view.yellowness])
    cy, cx = derivatives(colours, view.zoom)[:2] * view.visible
    # Edges count against the frame's usual slope, so that contrast and lighting drop out.
    slope2, hue2 = gy**2 + gx**2, (cy**2 + cx**2).sum(axis=0)
    usual, usual_hue = (np.sqrt(s[view.visible]).mean() + np.float32(1e-4) for s in (slope2, hue2))
    per_slope, per_hue = 1 / (3 * usual * (slope2 + 1e-12)), 1 / (3 * usual_hue * (hue2 + 1e-9))
    for angle in np.arange(_DIRECTIONS // 2) * 2 * np.pi / _DIRECTIONS:
        down, right = float(np.sin(angle)), float(np.cos(angle))
        rise, change = gy * down + gx * right, cy * down + cx * right
        bend = yy * down**2 + xy * (2 * down * right) + xx * right**2
        # Cubes favour the edges that lie square to the ray.
        lighter = _squash(rise * rise * rise * per_slope)
        crease = _squash((bend - np.abs(yy + xx - bend)) / usual)
        redder = _squash(change[0] / (3 * usual_hue))
        change2 = (change**2).sum(axis=0)
        other = _squash(change2 * np.sqrt(change2) * per_hue)
        yield (down, right), np.stack([-lighter, lighter, crease, -redder, other])
        yield (-down, -right), np.stack([lighter, -lighter, crease, redder, other])


def _squash(values: Map) -> Map:
    return values / (np.abs(values) + 1)


def _strongest_along_ray(cues: Map, down: float, right: float, radii: NDArray[np.intp]) -> Map:
    """Return, for every second cell and each ring, the greatest cue on a ray; at least 0."""
    _, height, width = cues.shape
    rows, columns = -(-height // 2), -(-width // 2)
    # With the four parities apart and margins between the rows, one step is one contiguous slice.
    gap_y, gap_x = (int(radii[-1] * abs(way)) // 2 + 1 for way in (down, right))
    stride = columns + gap_x
    size, lead = len(cues) * (rows + gap_y) * stride, gap_y * stride + gap_x
    flat = np.zeros((2, 2, size + 2 * lead), np.float32)
    for y, x in np.ndindex(2, 2):
        part, phase = cues[:, y::2, x::2], flat[y, x, lead:-lead].reshape(len(cues), -1, stride)
        phase[:, : part.shape[1], : part.shape[2]] = part
    rings = np.zeros((RINGS, size), np.float32)
    for ring, strongest in enumerate(rings):
        for radius in range(radii[ring], radii[ring + 1]):
            y, x = round(radius * down), round(radius * right)
            start = lead + y // 2 * stride + x // 2
            np.maximum(strongest, flat[y % 2, x % 2, start : start + size], out=strongest)
    return rings.reshape(RINGS, len(cues), -1, stride)[:, :, :rows, :columns].copy()

"""How far each point of a frame is ringed by edges: the mark of a lesion, a grain or a pore.

Rays leave a point in 16 directions. Each takes the strongest edge that crosses it within a band
of distances, and the mean over the rays says how closed the ring is, whatever its exact shape.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from entrotex.features.context.frame_view import CELLS_PER_TILE, FrameView, Map, derivatives

CUES = ("darker", "lighter", "creased", "less red", "other colour")

# The limits between rings, in twelfths of a tile.
_RADII = np.array([2, 5, 8, 12, 17, 24, 33])
RINGS = len(_RADII) - 1
_DIRECTIONS = 16
_REACH = 0.8  # of a ring's radius: the half-side of a square of about its area


def ring_strengths(view: FrameView) -> Map:
    """Return the enclosure of every second cell, of shape (rings - 1, cues, rows, columns).

    Each entry spans two neighbouring rings, so that an oval fits in one.
    """
    radii = np.maximum(np.rint(_RADII * view.zoom).astype(int), np.arange(1, RINGS + 2))
    rows, columns = (-(-side // 2) for side in view.visible.shape)
    total = np.zeros((RINGS - 1, len(CUES), rows, columns), np.float32)
    for (down, right), cues in _cues(view):
        rings = _strongest_along_ray(cues, down, right, radii)
        total += np.maximum(rings[:-1], rings[1:])
    return total / _DIRECTIONS


def covering(strengths: Map, ring: int, view: FrameView) -> Map:
    """Spread a ring's strength over what it encloses, so that an object's rim shares in it."""
    reach = round(_REACH * _RADII[ring + 1] * view.zoom / 2)
    return ndimage.maximum_filter(strengths[ring], 2 * reach + 1, axes=(1, 2))


def ring_radius(ring: int) -> float:
    """Return the middle radius of an entry of `ring_strengths`, in tiles."""
    return float(_RADII[ring + 1]) / CELLS_PER_TILE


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
    # With the four parities apart, cues last and a margin, one step is one contiguous slice.
    margin = radii[-1] // 2 + 1
    stride = (columns + margin) * len(cues)
    phases = np.zeros((2, 2, rows + 2 * margin + 2, columns + margin, len(cues)), np.float32)
    for y, x in np.ndindex(2, 2):
        part = cues[:, y::2, x::2].transpose(1, 2, 0)
        phases[y, x, margin + 1 : margin + 1 + len(part), : part.shape[1]] = part
    flat = phases.reshape(2, 2, -1)
    rings = np.zeros((RINGS, rows * stride), np.float32)
    for ring, strongest in enumerate(rings):
        for radius in range(radii[ring], radii[ring + 1]):
            y, x = round(radius * down), round(radius * right)
            start = (margin + 1 + y // 2) * stride + x // 2 * len(cues)
            np.maximum(strongest, flat[y % 2, x % 2, start : start + len(strongest)], out=strongest)
    return rings.reshape(RINGS, rows, -1, len(cues))[:, :, :columns].transpose(0, 3, 1, 2)

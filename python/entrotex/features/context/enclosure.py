"""How far each point of a frame is ringed by edges: the mark of a lesion, a grain or a pore.

Rays leave a point in 16 directions. Each takes the strongest edge that crosses it within a band
of distances, and the mean over the rays says how closed the ring is, whatever its exact shape.
"""

from typing import NamedTuple

import numpy as np

from entrotex import _kernels
from entrotex.features.context.frame_view import CELLS_PER_TILE, FrameView, Map, derivatives, widen

CUES = ("darker", "lighter", "creased", "less red", "other colour")

# The limits between rings, in cells.
_RADII = np.array([2, 5, 8, 12, 17, 24, 33])
RINGS = len(_RADII) - 1
_REACH = 0.8  # of a ring's radius: the half-side of a square of about its area


class Enclosure(NamedTuple):
    """Means over the rays from every second cell. The three sizes end at every second ring.

    Attributes
    ----------
    strengths : ndarray of shape (rings - 1, cues, rows, columns)
        The strongest edge in two neighbouring rings, so that an oval fits in one entry.
    facing : ndarray of shape (3, cues, rows, columns)
        The weaker edge of two opposite rays. A fold has an edge on one side only.
    first : ndarray of shape (cues - 1, rows, columns)
        How often each kind of edge is the first that a ray meets.
    rim, rim_squares : ndarray of shape (3, rows, columns)
        The edge that is darker, creased or less red, whichever is strongest, and its square.
    """

    strengths: Map
    facing: Map
    first: Map
    rim: Map
    rim_squares: Map


def enclosure_of(view: FrameView) -> Enclosure:
    """Cast the rays of a frame."""
    radii = np.maximum(np.rint(_RADII * view.zoom).astype(int), np.arange(1, RINGS + 2))
    light = derivatives(view.brightness, 0.8 * view.zoom) * view.visible
    hues = derivatives(np.stack([view.redness, view.yellowness]), view.zoom)[:2] * view.visible
    # Edges count against the frame's usual slope, so that contrast and lighting drop out.
    squares = light[0] ** 2 + light[1] ** 2, (hues[0] ** 2 + hues[1] ** 2).sum(axis=0)
    usual = [np.sqrt(each[view.visible]).mean() + np.float32(1e-4) for each in squares]
    maps = _kernels.cast_rays(np.concatenate([light, *hues]), usual, radii.tolist())
    by_cue = maps[: (RINGS + 2) * len(CUES)].reshape(-1, len(CUES), *maps.shape[1:])
    return Enclosure(by_cue[:-3], by_cue[-3:], maps[-10:-6], maps[-6:-3], maps[-3:])


def covering(strengths: Map, rings: tuple[int, ...], view: FrameView) -> Map:
    """Spread rings' strength over what they enclose, so that an object's rim shares in it."""
    reaches = {ring: round(_REACH * _RADII[ring + 1] * view.zoom / 2) for ring in rings}
    return np.max([widen(strengths[ring], reach) for ring, reach in reaches.items()], axis=0)


def ring_radius(ring: int, view: FrameView) -> float:
    """Return the middle radius of an entry of `Enclosure.strengths`, in tiles."""
    return float(_RADII[ring + 1]) / CELLS_PER_TILE[view.edition]

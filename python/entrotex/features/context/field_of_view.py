"""Which cells of a frame show the scene, and not a border, its lettering or an inset panel."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from entrotex.images.image import Mask

_SOLID = 0.9  # of a cell's pixels; lettering leaves more of them dark
_THINNEST = 5  # cells
_LEAST_VIEW = 0.15  # of the frame; with less, the dark is the scene's own ground
# A panel's colour is this far from the frame's, and this even, in logarithms.
_FOREIGN, _EVEN = 0.5, 0.03
_LEAST_PANEL = 64  # cells: one tile


def field_of_view(lit_share: NDArray[Any], colours: NDArray[Any]) -> Mask:
    """Find the scene from each cell's share of lit pixels, and ln of its channels (axis 0)."""
    lit = lit_share > _SOLID
    if len(colours) > 1 and lit.any():
        lit &= ~_panels(lit, colours)
    visible = between_lit(ndimage.grey_opening(lit, _THINNEST))
    return visible if visible.mean() >= _LEAST_VIEW else np.ones_like(visible)


def between_lit(lit: Mask) -> Mask:
    """Return what lies between lit cells in its row or column, so a dark lumen stays inside."""
    lit = ndimage.binary_dilation(ndimage.binary_erosion(lit, border_value=1))
    visible = np.zeros_like(lit)
    for axis in (0, 1):
        after = np.logical_or.accumulate(lit, axis)
        visible |= after & np.flip(np.logical_or.accumulate(np.flip(lit, axis), axis), axis)
    visible = ndimage.binary_erosion(visible, border_value=1)
    return visible if visible.any() else ~visible


def _panels(lit: Mask, colours: NDArray[Any]) -> Mask:
    """Return the boxes that one even, foreign colour fills for the most part, up to a corner."""
    ratios = colours[:-1] - colours[1:]
    foreign = np.abs(ratios - np.median(ratios[:, lit], axis=1)[:, None, None]).sum(axis=0)
    down = np.abs(np.diff(colours, axis=1, append=colours[:, -1:])).max(axis=0)
    across = np.abs(np.diff(colours, axis=2, append=colours[:, :, -1:])).max(axis=0)
    labels = ndimage.label(lit & (foreign > _FOREIGN) & (down + across < _EVEN))[0]
    areas, panels = np.bincount(labels.ravel()), np.zeros_like(lit)
    for label, box in enumerate(ndimage.find_objects(labels), 1):
        if areas[label] >= _LEAST_PANEL and labels[box].size < min(2 * areas[label], lit.size / 4):
            own = labels[box] == label
            side = min(own.shape) // 8 + 1  # a round object leaves every such corner empty
            corners = (own[::y, ::x][:side, :side] for y in (1, -1) for x in (1, -1))
            if any(corner.mean() > 0.6 for corner in corners):
                panels[tuple(slice(max(s.start - 1, 0), s.stop + 2) for s in box)] = True
    return panels

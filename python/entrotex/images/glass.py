"""Tell a slide's tissue from its bare glass."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from entrotex.images.image import Mask
from entrotex.images.slide import Slide
from entrotex.measures.inputs import Array, white_of

#: A window is measured if this share of it is not glass.
LEAST_TISSUE = 0.25

# Levels out of 255.
_BRIGHT, _DARK, _TINT, _LEEWAY, _GRAIN = 190, 32, 24, 12, 6
_PROBES, _PROBE_SIDE = 9, 16


def find_tissue(slide: Slide) -> Mask | None:
    """Mark what is not glass on a slide's thumbnail; None if it shows no glass.

    Glass is bright, nearly colourless, and even at full resolution. On a ground that is mostly
    dark, as in fluorescence, nothing is glass.
    """
    overview = slide.overview()
    if overview.pixels.dtype not in (np.uint8, np.uint16):
        return None
    unit = white_of(overview.pixels) / 255
    planes = list(np.moveaxis(np.atleast_3d(overview.pixels), -1, 0))
    darkest, lightest = np.minimum.reduce(planes), np.maximum.reduce(planes)
    pale = (darkest >= _BRIGHT * unit) & (lightest - darkest <= _TINT * unit)
    is_dark = (lightest < _DARK * unit) & (True if overview.region is None else overview.region)
    if pale.sum() <= is_dark.sum():
        return None
    # Pale tissue may outweigh the glass, which is the brighter, so take an upper quantile; but
    # pure white may be the scanner's filling of what it did not scan.
    scanned = darkest[pale & (darkest < 254 * unit)]
    level = np.quantile(scanned if 4 * len(scanned) > pale.sum() else darkest[pale], 0.75)
    glass = pale & (darkest >= level - _LEEWAY * unit)
    # Gaps within tissue, such as fat cells, belong to it.
    glass = ndimage.maximum_filter(open_ground := ndimage.minimum_filter(glass, 5), 5)
    if not open_ground.any() or _grain(Slide(slide.levels), open_ground) > _GRAIN * unit:
        return None
    return np.asarray(~glass)


def tissue_shares(tissue: Mask, shape: Sequence[int], starts: Sequence[Array], side: int) -> Array:
    """Give the share of tissue in each window of a grid over an image of this shape."""
    spans = []
    for first, length, cells in zip(starts, shape, tissue.shape, strict=True):
        low = np.minimum(np.rint(first * cells / length).astype(int), cells - 1)
        spans.append((low, np.maximum(np.rint((first + side) * cells / length), low + 1)))
    (top, bottom), (left, right) = ((low - low[0], (up - low[0]).astype(int)) for low, up in spans)
    near = tissue[spans[0][0][0] :, spans[1][0][0] :][: bottom[-1], : right[-1]]
    sums = np.pad(near.cumsum(0).cumsum(1), (1, 0))
    bands = sums[bottom] - sums[top]
    return np.asarray((bands[:, right] - bands[:, left]) / np.outer(bottom - top, right - left))


def _grain(slide: Slide, ground: Mask) -> float:
    """A pale, fine texture is even in a thumbnail, so look at a few places in full."""
    places, size = np.flatnonzero(ground), np.minimum(_PROBE_SIDE, slide.shape)
    chosen = places[np.linspace(0, len(places) - 1, _PROBES + 2).astype(int)[1:-1]]
    centres = (np.transpose(np.unravel_index(chosen, ground.shape)) + 0.5) / ground.shape
    origins = np.clip(centres * slide.shape - size / 2, 0, slide.shape - size).astype(int)
    probes = (slide.read(origin, size.tolist())[0].pixels for origin in origins.tolist())
    return float(np.median([probe.std(axis=(0, 1)).max() for probe in probes]))

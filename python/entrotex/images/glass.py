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
_BRIGHT, _DARK, _TINT, _LEEWAY, _GRAIN, _PURE = 190, 32, 24, 12, 6, 1
#: Ground is at least this wide, in pixels of the thumbnail.
_GAP = 5
_PROBES, _PROBE_SIDE = 9, 16


def find_tissue(slide: Slide) -> Mask | None:
    """Mark what is neither glass nor unscanned on a slide's thumbnail; None if all is tissue.

    Glass is bright, nearly colourless, and even at full resolution. On a ground that is mostly
    dark, as in fluorescence, nothing is glass.
    """
    overview = slide.overview()
    nothing = np.zeros(overview.shape, bool)
    unscanned = slide.unscanned()
    bare = nothing if unscanned is None else unscanned
    if overview.pixels.dtype in (np.uint8, np.uint16):
        transparent = nothing if overview.region is None else ~overview.region
        bare = bare | _glass(Slide(slide.levels), overview.pixels, transparent)
    return ~bare if bare.any() else None


def _glass(slide: Slide, thumbnail: Array, transparent: Mask) -> Mask:
    """Mark the glass, and the black or white with which a scanner fills what it left out."""
    unit = white_of(thumbnail) / 255
    planes = list(np.moveaxis(np.atleast_3d(thumbnail), -1, 0))
    darkest, lightest = np.minimum.reduce(planes), np.maximum.reduce(planes)
    pale = (darkest >= _BRIGHT * unit) & (lightest - darkest <= _TINT * unit)
    pure_black = (lightest <= _PURE * unit) & ~transparent
    pure_white = darkest >= (255 - _PURE) * unit
    black = _filling(pure_black, pale, transparent)
    white = _filling(pure_white, pale, transparent)
    if (pure_black | pure_white).all():  # a drawing, in which the black is the ground
        black[:] = False
    dark = (lightest < _DARK * unit) & ~transparent & ~black
    if pale.sum() <= dark.sum():
        return black
    # White that is no filling is the glass itself, and then what is merely pale is tissue.
    for candidates in [pale & ~white, pale] if white.any() else [pale]:
        # Pale tissue may outweigh the glass, which is the brighter, so take an upper quantile.
        level = np.quantile(darkest[candidates], 0.75)
        glass = pale & (darkest >= level - _LEEWAY * unit)
        # Gaps within tissue, such as fat cells, belong to it.
        probed = ndimage.minimum_filter(glass & candidates, _GAP)
        if probed.any() and _grain(slide, probed) <= _GRAIN * unit:
            if black.any():
                glass |= ndimage.maximum_filter(black, _GAP)  # with the blurred edge between
            cores = ndimage.minimum_filter(glass, _GAP) if black.any() or white.any() else probed
            return np.asarray(ndimage.maximum_filter(cores, _GAP))
    return black


def _filling(pure: Mask, pale: Mask, transparent: Mask) -> Mask:
    """Keep the wide areas of a pure colour if they border on glass, as unscanned ground does."""
    cores = ndimage.minimum_filter(pure, _GAP) if pure.any() else pure
    if not cores.any():
        return np.asarray(cores)
    wide = ndimage.maximum_filter(cores, _GAP)
    # The thumbnail blurs the edge itself, so look just beyond it.
    near = ndimage.maximum_filter(wide, _GAP)
    border = ndimage.maximum_filter(near, _GAP) & ~near & ~transparent
    return np.asarray(wide & (2 * np.count_nonzero(pale & border) > np.count_nonzero(border)))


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

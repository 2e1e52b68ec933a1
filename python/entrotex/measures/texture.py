"""The kernel of the default features, the names of its columns, and the room that it needs."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from entrotex import _kernels
from entrotex.measures.inputs import Array, Floats, Stack
from entrotex.measures.packing import bounding_box, pack_regions

SCALES = (1, 2, 4, 8)
#: The side of a window, in units of its scale.
WINDOW = 4

_BANDS = ("gradient", "pit", "peak", "saddle")
#: The least of each set of eight-bit rings that are turns or mirror images of each other.
_RINGS = sorted(
    {
        min((bits * 2)[turn : turn + 8] for bits in (ring, ring[::-1]) for turn in range(8))
        for ring in map("{:08b}".format, range(256))
    }
)


def describe_texture(
    stacks: Sequence[Stack], scales: Sequence[int], colour: bool, planar: bool, threads: int
) -> Floats:
    """Return a row for each image, with the columns of `column_names` at each scale in turn.

    A stack in colour is `joint`, and with `colour` all must be.
    """
    packed = [part for stack in stacks for part in pack_regions(stack, 0)]
    values = _kernels.describe_texture(packed, scales, colour, planar, threads)
    return values.reshape(sum(len(part.pixels) for part in packed), -1)


def widest_squares(shape: Sequence[int], region: Array | None) -> tuple[int, int]:
    """Give the side of the largest square in a region: within slices, and in all three planes.

    The two are equal for a picture. Sides above 255 count as 255.

    >>> widest_squares((6, 30, 40), None)
    (30, 6)
    """
    if region is None:
        return min(*shape[-2:], 255), min(*shape, 255)
    box = np.not_equal(region[bounding_box(region) or ...], 0, order="C")
    in_slices, in_planes = _kernels.widest_squares(box.reshape(-1, *box.shape[-2:]))
    return in_slices, in_planes if len(shape) == 3 else in_slices


def column_names(scale: int, colour: bool) -> Iterator[str]:
    """Name what the kernel gives at one scale, in its order."""
    yield from (f"ring_{bits}" for bits in _RINGS)
    yield from (f"contrast-weighted_{form}" for form in ("spot", "edge", "line", "bend", "skew"))
    yield from (f"skew-share_bin{place}" for place in range(1, 6))
    for kind in ("permutation", "dispersion", "fuzzy", "structural", "renyi2"):
        yield f"{kind}-entropy_blocks"
    yield "contrast"
    yield from (f"contrast-share_bin{place}" for place in range(1, 7))
    yield from ("skew", "log-kurtosis")

    rings = [f"frequency{ring + 1}" for ring in range({1: 1, 2: 3}.get(scale, 5))]
    spectral = ("spectral-entropy", "log-power", "alignment2", "alignment4", "alignment6")
    yield from (f"{kind}_{ring}" for ring in rings for kind in (*spectral, "axis2", "axis4"))
    for inner, outer in combinations(rings, 2):
        yield from (f"agreement{harmonic}_{inner}_{outer}" for harmonic in (2, 4))

    levels = [level for level in SCALES if scale // 4 <= level <= scale]
    bands = [(f"{band}{level}", level) for level in levels for band in _BANDS]
    yield "gaussian-entropy_brightness"
    for band, _ in bands:
        yield from (f"{kind}_{band}" for kind in ("gaussian-entropy", "renyi-entropy", "contrast"))
    yield from (f"correlation_brightness_{band}" for band, _ in bands)
    for (first, fine), (second, coarse) in combinations(bands, 2):
        if coarse <= 2 * fine:
            yield f"correlation_{first}_{second}"

    if colour:
        own = ("share", "smooth-share", "deviation-share", "contrast", "conditional-entropy")
        paired = ("tint", "weighted-tint", "contrast-gap", "mutual-information")
        for channel, following in ("RG", "GB", "BR"):
            yield from (f"{kind}_{channel}" for kind in own)
            yield from (f"{kind}_{channel}_{following}" for kind in paired)
        yield from ("saturation_hsv", "hue-cosine_hsv", "hue-sine_hsv")

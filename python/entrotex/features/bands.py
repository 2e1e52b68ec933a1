"""Filtered bands of a stack of images, at one scale, and plain statistics of them.

Pixels outside a region are NaN, and so is whatever a filter makes from one. Filters never pad.
"""

from functools import cached_property

import numpy as np

from entrotex import _kernels
from entrotex.measures.inputs import Array, Floats

#: A ring of eight neighbours, in order round the centre.
_RING = [(0, 0), (0, 1), (0, 2), (1, 2), (2, 2), (2, 1), (2, 0), (1, 0)]


class Bands:
    """An (n, H, W) stack summed over all `scale`×`scale` blocks, and its derivatives.

    Nothing is subsampled, so a measure with ``delay=scale`` pools all shifts of the blocks. Sums
    and differences of whole levels are exact.
    """

    def __init__(self, stack: Floats, scale: int) -> None:
        self.scale = scale
        height, width = (max(side - scale + 1, 0) for side in stack.shape[1:])
        rows = _total([stack[:, down : down + height] for down in range(scale)])
        self.smooth = _total([rows[:, :, across : across + width] for across in range(scale)])

    @cached_property
    def slopes(self) -> tuple[Floats, Floats]:
        return self._at(1, 2) - self._at(1, 0), self._at(2, 1) - self._at(0, 1)

    @cached_property
    def gradient(self) -> Floats:
        return _length(*self.slopes)

    @cached_property
    def laplacian(self) -> Floats:
        return _total([self._at(*place) for place in _RING[1::2]]) - 4 * self._at(1, 1)

    @cached_property
    def saddle(self) -> Floats:
        """The difference between the two principal curvatures."""
        corners, sides = ([self._at(*place) for place in _RING[start::2]] for start in (0, 1))
        twist = (corners[0] - corners[1] + corners[2] - corners[3]) / 2
        return _length(sides[0] - sides[1] + sides[2] - sides[3], twist)

    def alignments(self) -> tuple[Floats, Floats]:
        """How far gradients keep to one axis, and to two at right angles; each from 0 to 1."""
        across, down = self.slopes
        # Squaring the gradient as a complex number doubles its angle.
        cosine, sine = across * across - down * down, 2 * across * down
        squares = self.gradient * self.gradient
        one = ratio(_length(mean(cosine), mean(sine)), mean(squares))
        cubes = np.maximum(squares * self.gradient, 1e-300)
        two = _length(
            mean((cosine * cosine - sine * sine) / cubes), mean(2 * cosine * sine / cubes)
        )
        return one, ratio(two, mean(self.gradient))

    def ring_shares(self) -> Floats:
        """The share of pixels with each kind of ring of neighbours that are at least as bright."""
        ring = [((row - 1) * self.scale, (column - 1) * self.scale) for row, column in _RING]
        inside = ~np.isnan(self.saddle + self._at(1, 1), order="C")
        kinds = _kernels.lbp_counts(self.smooth, ring, self.scale, inside)
        with np.errstate(invalid="ignore"):
            return kinds / kinds.sum(axis=1, keepdims=True)

    def _at(self, row: int, column: int) -> Floats:
        height, width = (max(side - 2 * self.scale, 0) for side in self.smooth.shape[1:])
        top, left = row * self.scale, column * self.scale
        return self.smooth[:, top : top + height, left : left + width]


def mean(stack: Array) -> Floats:
    """The mean of each image inside its region; NaN if nothing is inside."""
    totals, counts = stack.sum(axis=(1, 2)), np.full(len(stack), stack.shape[1] * stack.shape[2])
    if np.isnan(totals).any():
        totals, counts = np.nansum(stack, axis=(1, 2)), (~np.isnan(stack)).sum(axis=(1, 2))
    with np.errstate(invalid="ignore"):
        return totals / counts


def centred(stack: Floats) -> Floats:
    return stack - mean(stack)[:, None, None]


def ratio(part: Floats, whole: Floats) -> Floats:
    """`part / whole`, where a flat image's 0 / 0 is 0."""
    return part / np.where(whole == 0, np.inf, whole)


def _total(parts: list[Floats]) -> Floats:
    total = parts[0].copy()
    for part in parts[1:]:
        total += part
    return total


def _length(first: Floats, second: Floats) -> Floats:
    # Not np.hypot, which is many times slower.
    return np.sqrt(first * first + second * second)

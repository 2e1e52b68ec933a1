"""A value for each window, spread over the pixels that lie nearest to the window's centre."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from entrotex.measures.inputs import Array, Floats


@dataclass(frozen=True, eq=False)
class Cells:
    """A grid of windows that shares out an image, edges included.

    Attributes
    ----------
    starts : sequence of ndarray
        Where the windows start along each axis, in the pixels that were measured.
    window : int
    measured, shape : tuple of int
        The image's shape as it was measured, and as it is stored.

    Examples
    --------
    >>> cells = Cells([np.array([0]), np.array([0, 2, 4])], 4, (4, 8), (4, 8))
    >>> cells.paint(np.array([[7, 8, 9]]), (1, 8))
    array([[7, 7, 7, 8, 8, 9, 9, 9]])
    """

    starts: Sequence[Array]
    window: int
    measured: tuple[int, ...]
    shape: tuple[int, ...]

    @cached_property
    def edges(self) -> list[Array]:
        """The bounds of the cells along each axis, in whole stored pixels."""
        edges = []
        for starts, own, full in zip(self.starts, self.measured, self.shape, strict=True):
            between = (starts[1:] + starts[:-1] + self.window) / 2 * (full / own)
            edges.append(np.r_[0, np.floor(between + 0.5), full].astype(np.int64))
        return edges

    @property
    def grid(self) -> tuple[int, ...]:
        """The number of windows along each axis."""
        return tuple(map(len, self.starts))

    def places(self, origins: Array) -> tuple[Array, ...]:
        """Give the cells of the windows whose first pixels these are."""
        return tuple(map(np.searchsorted, self.starts, origins.T[-len(self.starts) :]))

    def areas(self, codes: Array, count: int) -> Array:
        """Count the stored pixels under each of the codes from 0 to `count`."""
        first, *others = map(np.diff, self.edges)
        sizes = reduce(np.multiply.outer, others).ravel()
        rows = (np.bincount(row.ravel(), sizes, count + 1) for row in codes)
        total: Floats = reduce(np.add, map(np.multiply, rows, first))
        return total.astype(np.int64)

    def paint(self, values: Array, shape: Sequence[int]) -> Array:
        """Give an image of any shape that covers the same ground, each pixel from its cell."""
        for axis in reversed(range(len(shape))):
            centres = (np.arange(shape[axis]) + 0.5) * (self.shape[axis] / shape[axis])
            values = values.take(np.searchsorted(self.edges[axis], centres, "right") - 1, axis)
        return values

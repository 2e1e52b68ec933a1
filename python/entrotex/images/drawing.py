"""A region as it was drawn on its own grid, and as it lies on an image's."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from entrotex.images.geometry import (
    Affine,
)
from entrotex.measures.packing import bounding_box

Box = tuple[slice, ...]


class Cutout(NamedTuple):
    """A region of an image, as a box round it and the pixels of that box which are inside."""

    box: Box
    inside: NDArray[np.bool_]

    @classmethod
    def of(cls, mask: NDArray[np.bool_]) -> "Cutout":
        """Cut a whole mask down."""
        box = bounding_box(mask) or whole_box((0,) * mask.ndim)
        return cls(box, mask[box])

    def over(self, box: Box) -> NDArray[np.bool_]:
        """Give the mask of a box that holds this one."""
        mask = np.zeros([side.stop - side.start for side in box], bool)
        mask[moved_box(self.box, [-side.start for side in box])] = self.inside
        return mask


class Drawing:
    """A region on its own grid, kept at one bit a voxel.

    Parameters
    ----------
    planes : iterable of ndarray of bool
        The region, slice by slice, over the box `held` or else over the whole grid.
    shape : tuple of int
        Slices, rows and columns.
    affine : ndarray of shape (4, 4), optional
        Where the grid lies. Without it, the grid is taken to be the image's.
    spacing : tuple of float, optional
        Millimetres for each of the image's axes, if there is no affine.
    offset : tuple of int, optional
        The voxel of its image at which the grid starts, if it states that it was cropped.
    is_flat : bool
        Whether the affine's slice axis is made up.
    in_file_order : bool
        Whether the voxels are ordered as some file stores them, not as an `Image` holds them.
    """

    def __init__(
        self,
        planes: Iterable[NDArray[np.bool_]],
        shape: tuple[int, ...],
        affine: Affine | None = None,
        spacing: tuple[float, ...] | None = None,
        *,
        held: Box | None = None,
        offset: tuple[int, ...] | None = None,
        is_flat: bool = False,
        in_file_order: bool = False,
    ) -> None:
        self.shape, self.affine, self.spacing = shape, affine, spacing
        self.offset, self.is_flat, self.in_file_order = offset, is_flat, in_file_order
        self.start = [side.start for side in held or whole_box(shape)]
        self.sides = tuple(side.stop - side.start for side in held or whole_box(shape))
        self.bits = np.zeros((*self.sides[:2], -(-self.sides[2] // 8)), np.uint8)
        for k, plane in zip(range(len(self.bits)), planes, strict=True):
            if plane.any():
                self.bits[k] = np.packbits(plane, axis=1, bitorder="little")
        self.box: Box | None = None
        if box := bounding_box(self.bits):
            columns = np.bitwise_or.reduce(self.bits[box[:2]], axis=(0, 1))
            used = np.flatnonzero(np.unpackbits(columns, bitorder="little"))
            self.box = moved_box((*box[:2], slice(int(used[0]), int(used[-1]) + 1)), self.start)

    def unpacked(self, box: Box) -> NDArray[np.bool_]:
        """Give a box of what it holds."""
        *lines, columns = moved_box(box, [-start for start in self.start])
        bits = np.unpackbits(self.bits[*lines], axis=2, count=columns.stop, bitorder="little")
        return bits[..., columns].view(bool)


def whole_box(shape: tuple[int, ...]) -> Box:
    """Give the box that is all of a grid."""
    return tuple(slice(0, size) for size in shape)


def moved_box(box: Box, steps: Sequence[int]) -> Box:
    """Move a box by so many voxels along each axis."""
    return tuple(slice(s.start + by, s.stop + by) for s, by in zip(box, steps, strict=True))

"""Where voxels lie in the scanner's space, and the one orientation that scans are measured in.

An *affine* is a 4×4 matrix from (slice, row, column, 1) to millimetres in DICOM's frame, whose
axes point to the patient's left, back and head. A picture counts as a volume of one slice.
"""

import math
from dataclasses import dataclass, replace
from itertools import permutations, product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from entrotex.errors import ImageError
from entrotex.images.image import dimensions

Affine = NDArray[np.floating[Any]]

MAX_VOXELS = 2048**3
MAX_SIDE = 65536

_LEFT, _BACK, _HEAD = range(3)
# Ratios of spacings. Neither is a round number, so no real scan sits on the boundary.
_EQUAL, _THICK = 1.0123, 1.49


@dataclass(frozen=True, eq=False)
class Placement:
    """Where an image lies in the scanner's space.

    Attributes
    ----------
    affine : ndarray of shape (4, 4)
        From (slice, row, column, 1) to millimetres towards the left, the back and the head.
    as_stored : bool
        Whether the voxels are in their file's order, so that a mask with no geometry can be
        laid on them in only one way.
    links : frozenset of int
        Digests of the DICOM frame of reference and series, by which structures name their scan.
    to_qform : ndarray of shape (4, 4), optional
        From these millimetres to those of a NIfTI file's qform, if it has an sform as well.
    """

    affine: Affine
    as_stored: bool = True
    links: frozenset[int] = frozenset()
    to_qform: Affine | None = None

    def regridded(self, start: ArrayLike, step: ArrayLike = 1) -> "Placement":
        """Place the grid whose voxel i lies at this grid's ``start + i * step``.

        Each is one number, or one for each spatial axis. A crop has a step of 1.

        >>> Placement(np.eye(4)).regridded((2, 0, 1), 3).affine[0]
        array([3., 0., 0., 2.])
        """
        change = np.diag([*_for_three_axes(step, 1), 1.0])
        change[:3, 3] = _for_three_axes(start, 0)
        return replace(self, affine=self.affine @ change)


@dataclass(frozen=True)
class Turn:
    """A change of axes: new axis k is old axis ``order[k]``, reversed if ``flips[k]``."""

    order: tuple[int, ...] = (0, 1, 2)
    flips: tuple[bool, ...] = (False, False, False)

    def apply(self, stored: NDArray[Any]) -> NDArray[Any]:
        """View an array of three axes in the new order."""
        return np.flip(stored.transpose(self.order), tuple(np.flatnonzero(self.flips)))

    def undo(self, turned: NDArray[Any]) -> NDArray[Any]:
        """View a turned array in the old order. A colour axis stays last."""
        unflipped = turned[tuple(slice(None, None, -1 if flip else 1) for flip in self.flips)]
        return unflipped.transpose(*np.argsort(self.order), *range(3, turned.ndim))

    def inverse(self) -> "Turn":
        """Give the turn back."""
        order = tuple(np.argsort(self.order).tolist())
        return Turn(order, tuple(self.flips[axis] for axis in order))

    def of_affine(self, affine: Affine, shape: tuple[int, ...]) -> Affine:
        """Give the affine of the turned array, from the old affine and shape."""
        change = np.diag([0.0, 0, 0, 1])
        for new, (old, flip) in enumerate(zip(self.order, self.flips, strict=True)):
            change[old, new], change[old, 3] = (-1, shape[old] - 1) if flip else (1, 0)
        return affine @ change


def standard_turn(affine: Affine, shape: tuple[int, ...]) -> Turn:
    """Find the turn to the standard orientation, from the geometry alone.

    A volume's axes all run towards the head, the back or the left, in that order but with the
    slice axis first. So the choice of that axis flips nothing, and changes no 3D template.
    A single slice has the head at the top, as radiologists view it.
    """
    spacing = spacing_of(affine)
    cosines = affine[:3, :3] / spacing
    lines = [max(tuple(line), tuple(-line)) for line in cosines.T.round(4)]
    by_place = sorted(range(3), key=lines.__getitem__)
    # along[w] is the array's axis nearest to the world's axis w; sorting settles ties at 45°.
    along = max(
        permutations(by_place), key=lambda axes: np.abs(cosines[range(3), axes]).sum().round(4)
    )
    is_picture = 1 in shape
    first = along.index(shape.index(1)) if is_picture else _across([spacing[a] for a in along])
    world = [first, *(w for w in (_HEAD, _BACK, _LEFT) if w != first)]
    flips = [(cosines[w, along[w]] < 0) != (is_picture and w == _HEAD) for w in world]
    return Turn(
        tuple(along[w] for w in world),
        tuple(bool(flip) and shape[along[w]] > 1 for w, flip in zip(world, flips, strict=True)),
    )


def _across(spacing: list[float]) -> int:
    """Tell the axis across the acquired planes: their pixels are square, or their slices thick."""
    thin, middle, thick = sorted(spacing)
    if thick / middle > (_EQUAL if middle / thin < _EQUAL else _THICK):
        return spacing.index(thick)
    if middle / thin > _EQUAL > thick / middle:
        return spacing.index(thin)
    return _HEAD


def make_affine(steps: ArrayLike, origin: ArrayLike = (0, 0, 0)) -> Affine:
    """Build an affine from the step to the next slice, row and column, and the first voxel."""
    affine = np.eye(4)
    affine[:3, :3], affine[:3, 3] = np.transpose(steps), origin
    lengths = np.linalg.norm(affine[:3, :3], axis=0)
    is_sane = (np.abs(affine) < 1e12).all() and lengths.min() > 1e-12
    if not is_sane or abs(np.linalg.det(affine[:3, :3] / lengths)) < 1e-3:
        raise ImageError("its geometry is damaged: its axes do not span a volume")
    return affine


def plain_affine(spacing: tuple[float, ...] | None) -> Affine:
    """Give the place that viewers assume for an image that states none."""
    return make_affine(np.diag(_for_three_axes(spacing or 1, 1))[:, ::-1])


def spacing_of(affine: Affine) -> tuple[float, ...]:
    """Give the millimetres between slices, rows and columns."""
    return rounded(np.linalg.norm(affine[:3, :3], axis=0))


def rounded(spacing: ArrayLike) -> tuple[float, ...]:
    """Keep the six digits on which decimal text and 32-bit floats agree."""
    return tuple(float(f"{length:.6g}") for length in np.asarray(spacing, dtype=float))


def tilt_of(affine: Affine) -> float:
    """Give the most degrees by which two axes miss a right angle."""
    unit = affine[:3, :3] / np.linalg.norm(affine[:3, :3], axis=0)
    return math.degrees(math.asin(min(1, np.abs(unit.T @ unit - np.eye(3)).max())))


def corners(affine: Affine, box: tuple[slice, ...]) -> NDArray[np.float64]:
    """Map the eight outer corners of a box of voxels; the shape is (8, 3)."""
    points = np.array(list(product(*((side.start - 0.5, side.stop - 0.5) for side in box))))
    return np.asarray(points @ affine[:3, :3].T + affine[:3, 3])


def describe_extent(affine: Affine, box: tuple[slice, ...]) -> str:
    """Say where a box of voxels lies, for a message."""
    points = corners(affine, box)
    spans = zip("xyz", points.min(axis=0), points.max(axis=0), strict=True)
    return ", ".join(f"{name} {low:.5g} to {high:.5g}" for name, low, high in spans) + " mm"


def check_voxels(shape: tuple[int, ...]) -> None:
    """Refuse a volume's size before any memory is taken for it."""
    if min(shape) < 1:
        raise ImageError("it has no voxels")
    if math.prod(shape) > MAX_VOXELS or max(shape) > MAX_SIDE:
        raise ImageError(
            f"{dimensions(shape)} voxels are over the limit of {MAX_VOXELS:,} in all "
            f"and {MAX_SIDE:,} a side"
        )


def _for_three_axes(values: ArrayLike, across_picture: float) -> NDArray[np.float64]:
    array = np.asarray(values, dtype=float)
    return np.broadcast_to([across_picture, *array] if array.size == 2 else array, 3)

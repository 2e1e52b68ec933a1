"""Lay a region that was drawn on one grid on the grid of an image."""

from collections.abc import Iterable, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from entrotex.errors import ImageError
from entrotex.images.geometry import (
    Affine,
    corners,
    describe_extent,
)
from entrotex.images.image import Image, dimensions
from entrotex.measures.packing import bounding_box

Box = tuple[slice, ...]

#: From the image's millimetres to the numbers of a mask that took micrometres or metres for them.
_UNIT_FACTORS = (1, 1e3, 1e-3)
#: No mask is drawn on voxels this many times wider or narrower than its image's pixels.
_OTHER_UNIT = 200
_NEAR = 0.1  # of a voxel
_ROUNDING = 0.01  # of a spacing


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
        mask[_moved(self.box, [-side.start for side in box])] = self.inside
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
            self.box = _moved((*box[:2], slice(int(used[0]), int(used[-1]) + 1)), self.start)

    def unpacked(self, box: Box) -> NDArray[np.bool_]:
        """Give a box of what it holds."""
        *lines, columns = _moved(box, [-start for start in self.start])
        bits = np.unpackbits(self.bits[*lines], axis=2, count=columns.stop, bitorder="little")
        return bits[..., columns].view(bool)


def lay(drawings: Sequence[Drawing], image: Image) -> tuple[Cutout, float]:
    """Give the union of regions on an image's grid, and the share of them that lies outside it.

    Each voxel of the image takes the nearest of the drawing. A picture is a section through
    the region, so other slices do not count as outside.
    """
    shape, parts, total, outside = (1, *image.shape)[-3:], list[Cutout](), 0, 0
    for drawing in drawings:
        to_drawing = _index_map(drawing, image, shape)
        drift = np.abs(to_drawing - np.eye(4)) @ (*shape, 1)
        if drawing.box and drawing.shape == shape and drift.max() < _NEAR:  # voxel on voxel
            parts.append(Cutout(drawing.box, drawing.unpacked(drawing.box)))
            total += int(np.count_nonzero(parts[-1].inside))
        elif drawing.box:
            parts.append(_painted(drawing, drawing.box, to_drawing, shape))
            counts = _count_outside(drawing, drawing.box, np.linalg.inv(to_drawing), shape)
            total, outside = total + counts[0], outside + counts[1]
    box, inside = _union([part for part in parts if part.inside.any()])
    drawn = next((drawing for drawing in drawings if drawing.box), None)
    if drawn and drawn.box and not inside.size:
        if drawn.affine is None or image.placement is None or (total and not outside):
            raise ImageError("the region is so small that it holds no voxel of the image")
        raise ImageError(f"the mask misses the image: {_extents(drawn, drawn.box, image)}")
    region = Cutout(box, inside) if image.is_volume else Cutout(box[1:], inside[0])
    return region, outside / max(total, 1)


def _union(parts: Sequence[Cutout]) -> Cutout:
    if len(parts) == 1:
        return parts[0]
    boxes = [part.box for part in parts] or [whole_box((1, 0, 0))]
    box = tuple(
        slice(min(side.start for side in sides), max(side.stop for side in sides))
        for sides in zip(*boxes, strict=True)
    )
    inside = np.zeros([side.stop - side.start for side in box], bool)
    for part in parts:
        inside[_moved(part.box, [-side.start for side in box])] |= part.inside
    return Cutout(box, inside)


def _index_map(drawing: Drawing, image: Image, shape: tuple[int, ...]) -> Affine:
    """Give the map from the image's indices to the drawing's."""
    if drawing.affine is None or image.placement is None:
        return _by_index(drawing, image, shape)
    if drawing.is_flat and image.is_volume:
        raise ImageError(f"the mask is a picture, but the image is {dimensions(shape)}")

    def mapping_from(affine: Affine) -> Affine:
        assert drawing.affine is not None
        mapping = np.linalg.inv(drawing.affine) @ affine
        if drawing.is_flat:
            mapping[0] = (1, 0, 0, 0)
        return mapping

    # ITK's programs may place a scan by its qform, and a writer may drop the name of the unit.
    affine = image.placement.affine
    affines = (
        [affine]
        if image.placement.to_qform is None
        else [affine, image.placement.to_qform @ affine]
    )
    for unit, each in product(_UNIT_FACTORS, affines):
        mapping = mapping_from(np.diag([unit, unit, unit, 1]) @ each)
        if _is_same_grid(mapping, shape, drawing):
            return mapping
    mapping = mapping_from(affine)
    _check_units(mapping, drawing, image)
    if sorted(drawing.shape) != sorted(shape):
        return mapping
    return _of_equal_size(mapping, drawing, image, shape)


def _check_units(mapping: Affine, drawing: Drawing, image: Image) -> None:
    """Refuse a mask whose voxels are as far from the image's as micrometres from millimetres."""
    steps = np.linalg.norm(mapping[:3, 1:3], axis=0)
    if steps.min() > _OTHER_UNIT or steps.max() < 1 / _OTHER_UNIT:
        raise ImageError(
            "the mask seems to be in other units than the image: "
            f"{_extents(drawing, whole_box(drawing.shape), image)}; save it with the image's header"
        )


def _of_equal_size(
    mapping: Affine, drawing: Drawing, image: Image, shape: tuple[int, ...]
) -> Affine:
    """Judge a mask with as many voxels as its image, on another grid.

    If it shares the image's origin, or has the origin of zero that writers fall back on, it was
    most likely drawn on the image and then lost some of its header.
    """
    assert drawing.affine is not None
    corner_voxels = np.array(list(product(*((0, side - 1) for side in shape), [1])))
    mapped = (corner_voxels @ mapping.T)[:, :3]
    shares_origin = (np.abs(mapped).max(axis=1) < _NEAR).any()
    if not shares_origin and drawing.affine[:3, 3].any():
        return mapping
    # A header that was only rounded, as 0.977 to 0.98, still means the image's own grid.
    whole = np.rint(mapping)
    long_axes = [axis for axis, side in enumerate(shape) if side > 1]
    is_rounded = np.allclose(mapping[:3, long_axes], whole[:3, long_axes], rtol=0, atol=_ROUNDING)
    if shares_origin and is_rounded:
        steps = np.where(np.array(shape) > 1, whole[:3, :3], mapping[:3, :3])
        origin = corner_voxels[np.abs(mapped).max(axis=1).argmin(), :3]
        reached = (corner_voxels[:, :3] - origin) @ steps.T
        if np.allclose(reached.max(axis=0), np.subtract(drawing.shape, 1)):
            whole[:3, :3], whole[:3, 3] = steps, -steps @ origin
            return whole
    lost = "has another spacing or direction" if shares_origin else "was saved without its geometry"
    raise ImageError(
        f"the mask has the image's size, but {lost}: "
        f"{_extents(drawing, whole_box(drawing.shape), image)}; save it with the image's"
    )


def _by_index(drawing: Drawing, image: Image, shape: tuple[int, ...]) -> Affine:
    """Give that map where the mask or the image has no geometry."""
    mapping = np.eye(4)
    if drawing.offset is not None and drawing.shape != shape and _fits_at_offset(drawing, shape):
        mapping[:3, 3] = np.negative(drawing.offset)
        return mapping
    if drawing.shape != shape and not _has_same_extent(drawing, image):
        own = drawing.shape[drawing.shape[0] == 1 :]
        which = "the image" if drawing.affine is not None else "it"
        raise ImageError(
            f"the mask is {dimensions(own)} but the image is {dimensions(image.shape)}, "
            f"and {which} has no geometry to place it by"
        )
    if drawing.in_file_order and image.placement is not None and not image.placement.as_stored:
        raise ImageError(
            "the mask has no geometry, and the scan is not stored in the standard orientation, so "
            "it could lie either way round; save it as NIfTI or NRRD with the scan's geometry"
        )
    scale = np.divide(drawing.shape, shape)
    mapping[:3, :3], mapping[:3, 3] = np.diag(scale), (scale - 1) / 2
    return mapping


def _fits_at_offset(drawing: Drawing, shape: tuple[int, ...]) -> bool:
    assert drawing.offset is not None
    ends = np.add(drawing.offset, drawing.shape)
    return min(drawing.offset) >= 0 and bool((ends <= shape).all())


def _is_same_grid(mapping: Affine, shape: tuple[int, ...], drawing: Drawing) -> bool:
    return np.allclose(
        np.sort(corners(mapping, whole_box(shape)), axis=0),
        np.sort(corners(np.eye(4), whole_box(drawing.shape)), axis=0),
        atol=_NEAR,
    )


def _has_same_extent(drawing: Drawing, image: Image) -> bool:
    if not drawing.spacing or not image.spacing or len(drawing.spacing) != len(image.spacing):
        return False
    extent = np.multiply(drawing.shape[-len(image.shape) :], drawing.spacing)
    return np.allclose(extent, np.multiply(image.shape, image.spacing), rtol=1e-4, atol=0)


def _painted(drawing: Drawing, box: Box, mapping: Affine, shape: tuple[int, ...]) -> Cutout:
    reach = corners(np.linalg.inv(mapping), box)
    low = np.floor(reach.min(axis=0)).clip(0, shape).astype(int)
    high = (np.ceil(reach.max(axis=0)) + 1).clip(0, shape).astype(int)
    rows, columns = np.arange(low[1], high[1])[:, None], np.arange(low[2], high[2])
    grid = np.zeros(high - low, bool)
    for k, plane in enumerate(grid, low[0]):
        index, inside = _nearest(mapping, (k, rows, columns), drawing)
        bits = drawing.bits[index[0], index[1], index[2] >> 3] >> (index[2] & 7).astype(np.uint8)
        plane |= (bits & 1).view(bool) & inside
    return Cutout(tuple(map(slice, low.tolist(), high.tolist())), grid)


def _count_outside(
    drawing: Drawing, box: Box, to_image: Affine, shape: tuple[int, ...]
) -> tuple[int, int]:
    """Count the drawing's voxels, and those that touch no part of the image."""
    margins = np.abs(to_image[:3, :3]).sum(axis=1) / 2 - 0.01
    rows, columns = (np.arange(side.start, side.stop) for side in box[1:])
    total = outside = 0
    for k in range(box[0].start, box[0].stop):
        [plane] = drawing.unpacked((slice(k, k + 1), *box[1:]))
        places = _mapped(to_image, (k, rows[:, None], columns))
        beyond = [
            np.abs(place - (size - 1) / 2) > size / 2 + margin
            for place, size, margin in zip(places, shape, margins, strict=True)
        ]
        if shape[0] == 1:
            plane = plane & ~beyond[0]
        total += int(np.count_nonzero(plane))
        outside += int(np.count_nonzero(plane & (beyond[0] | beyond[1] | beyond[2])))
    return total, outside


def _mapped(mapping: Affine, index: tuple[Any, ...]) -> list[Any]:
    """Map indices that broadcast. Grids with parallel axes never need a plane of coordinates."""
    return [
        row[3] + sum(step * i for step, i in zip(row, index, strict=False) if abs(step) > 1e-7)
        for row in mapping[:3]
    ]


def _nearest(mapping: Affine, index: tuple[Any, ...], drawing: Drawing) -> tuple[list[Any], Any]:
    """Give places within what the drawing holds, and whether they lie there."""
    indices, inside, places = [], np.True_, _mapped(mapping, index)
    axes = zip(mapping[:3, :3], places, drawing.start, drawing.sides, strict=True)
    for row, place, start, size in axes:
        # Ties go the way of the image's axis, so that flipping the drawing changes nothing.
        nearest = np.floor(place + 0.5 + 1e-3 * np.sign(row[np.abs(row).argmax()])) - start
        inside = inside & (nearest >= 0) & (nearest < size)
        indices.append(np.clip(nearest, 0, size - 1).astype(np.intp))
    return indices, inside


def whole_box(shape: tuple[int, ...]) -> Box:
    """Give the box that is all of a grid."""
    return tuple(slice(0, size) for size in shape)


def _moved(box: Box, steps: Sequence[int]) -> Box:
    return tuple(slice(s.start + by, s.stop + by) for s, by in zip(box, steps, strict=True))


def _extents(drawing: Drawing, box: Box, image: Image) -> str:
    assert drawing.affine is not None
    whole = whole_box((1, *image.shape)[-3:])
    return (
        f"the mask spans {describe_extent(drawing.affine, box)}, "
        f"and the image {describe_extent(image.placement.affine, whole)}"
    )

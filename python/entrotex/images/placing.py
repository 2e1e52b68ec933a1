"""Lay a region that was drawn on one grid on the grid of an image."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from entrotex.errors import ImageError
from entrotex.images.drawing import Box, Cutout, Drawing, moved_box, whole_box
from entrotex.images.geometry import (
    Affine,
    corners,
)
from entrotex.images.image import Image
from entrotex.images.matching import NEAR, describe_extents, index_map


def lay(drawings: Sequence[Drawing], image: Image) -> tuple[Cutout, float]:
    """Give the union of regions on an image's grid, and the share of them that lies outside it.

    Each voxel of the image takes the nearest of the drawing. A picture is a section through
    the region, so other slices do not count as outside.
    """
    shape, parts, total, outside = (1, *image.shape)[-3:], list[Cutout](), 0, 0
    for drawing in drawings:
        to_drawing = index_map(drawing, image, shape)
        drift = np.abs(to_drawing - np.eye(4)) @ (*shape, 1)
        if drawing.box and drawing.shape == shape and drift.max() < NEAR:  # voxel on voxel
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
        raise ImageError(f"the mask misses the image: {describe_extents(drawn, drawn.box, image)}")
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
        inside[moved_box(part.box, [-side.start for side in box])] |= part.inside
    return Cutout(box, inside)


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

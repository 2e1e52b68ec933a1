"""Find how a mask's grid lies on its image's, or refuse a header that cannot be right."""

from itertools import product

import numpy as np

from entrotex.errors import ImageError
from entrotex.images.drawing import Box, Drawing, whole_box
from entrotex.images.geometry import (
    Affine,
    corners,
    describe_extent,
    make_affine,
)
from entrotex.images.image import Image, dimensions

#: From the image's millimetres to the numbers of a mask that took micrometres or metres for them.
_UNIT_FACTORS = (1, 1e3, 1e-3)
#: No mask is drawn on voxels this many times wider or narrower than its image's pixels.
_OTHER_UNIT = 200
NEAR = 0.1  # of a voxel
_ROUNDING = 0.01  # of a spacing


def index_map(drawing: Drawing, image: Image, shape: tuple[int, ...]) -> Affine:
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

    affine, to_qform = image.placement.affine, image.placement.to_qform
    # ITK's programs may place a scan by its qform, and a writer may drop the name of the unit.
    affines = [affine] if to_qform is None else [affine, to_qform @ affine]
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
            f"{describe_extents(drawing, whole_box(drawing.shape), image)}; save it with the "
            "image's header"
        )


def _of_equal_size(
    mapping: Affine, drawing: Drawing, image: Image, shape: tuple[int, ...]
) -> Affine:
    """Judge a mask with as many voxels as its image, on another grid.

    If it shares the image's origin, or has the origin of zero that writers fall back on, it was
    most likely drawn on the image and then lost some of its header.
    """
    assert drawing.affine is not None
    corner_voxels = np.array(list(product(*((0, side - 1) for side in shape))))
    from_origin = np.abs(corner_voxels @ mapping[:3, :3].T + mapping[:3, 3]).max(axis=1)
    shares_origin = from_origin.min() < NEAR
    if not shares_origin and drawing.affine[:3, 3].any():
        return mapping

    # A header that was only rounded, as 0.977 to 0.98, still means the image's own grid.
    # An axis of one voxel takes no step, so its spacing may be anything.
    steps = np.where(np.array(shape) > 1, np.rint(mapping[:3, :3]), mapping[:3, :3])
    if shares_origin and np.allclose(steps, mapping[:3, :3], rtol=0, atol=_ROUNDING):
        origin = corner_voxels[from_origin.argmin()]
        last = ((corner_voxels - origin) @ steps.T).max(axis=0)
        if np.allclose(last + 1, drawing.shape):
            return make_affine(steps.T, -steps @ origin)
    lost = "has another spacing or direction" if shares_origin else "was saved without its geometry"
    raise ImageError(
        f"the mask has the image's size, but {lost}: "
        f"{describe_extents(drawing, whole_box(drawing.shape), image)}; save it with the image's"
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
        atol=NEAR,
    )


def _has_same_extent(drawing: Drawing, image: Image) -> bool:
    if not drawing.spacing or not image.spacing or len(drawing.spacing) != len(image.spacing):
        return False
    extent = np.multiply(drawing.shape[-len(image.shape) :], drawing.spacing)
    return np.allclose(extent, np.multiply(image.shape, image.spacing), rtol=1e-4, atol=0)


def describe_extents(drawing: Drawing, box: Box, image: Image) -> str:
    """Say where a box of a mask and its image lie, for a message."""
    assert drawing.affine is not None
    whole = whole_box((1, *image.shape)[-3:])
    return (
        f"the mask spans {describe_extent(drawing.affine, box)}, "
        f"and the image {describe_extent(image.placement.affine, whole)}"
    )

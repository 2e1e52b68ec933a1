"""From a stack to the contiguous arrays that the kernels read."""

from typing import Any, NamedTuple

import numpy as np

from entrotex.errors import ImageError
from entrotex.measures.inputs import (
    MAX_PIXELS,
    Array,
    Stack,
    check_size,
    exact_floats,
    exceeds_floats,
    name_place,
)

_KERNEL_TYPES = {np.dtype(code) for code in ("u1", "u2", "i2", "f4", "f8")}
#: Finding the box round a region costs more than it saves in a smaller image.
_WORTH_CUTTING = 1 << 16


class Packed(NamedTuple):
    """Images of one shape, as the kernels take them."""

    #: C-contiguous (n, channels, H, W) or (n, channels, D, H, W), of one of the kernels' types.
    pixels: Array
    #: Of the same shape.
    inside: Array | None
    white: float
    #: For integers too large for a float, what was taken from each image's pixels.
    offsets: list[float]
    #: The slice, row and column at which the pixels were cut from their image.
    corner: tuple[int, ...]


def pack(stack: Stack) -> Packed:
    """Convert a whole stack."""
    pixels, inside, white, joint, corner = stack
    pixels = np.moveaxis(pixels, -1, 1) if joint else pixels[:, None]
    if not 0 < pixels.size <= MAX_PIXELS:
        check_size(*pixels.shape[2:])
    if inside is not None:
        # Pillow's booleans are bytes of 255, which Rust must not see.
        inside = np.not_equal(inside[:, None].view(np.uint8), 0, out=np.empty(pixels.shape, bool))
    offsets = []
    if exceeds_floats(pixels):
        whole, pixels = pixels, np.zeros(pixels.shape)
        for index, image in enumerate(whole):
            where: Any = ... if inside is None else inside[index]
            pixels[index][where], offset = exact_floats(image[where])
            offsets.append(offset)
    return Packed(for_kernels(pixels), inside, white, offsets, corner)


def for_kernels(values: Array) -> Array:
    """Give the values in C order and in one of the kernels' types, copied only if need be."""
    kind = values.dtype if values.dtype.isnative else values.dtype.newbyteorder("=")
    values = np.ascontiguousarray(values, kind if kind in _KERNEL_TYPES else np.float64)
    return values if values.flags.aligned else values.copy()


def pack_regions(stack: Stack, margin: int) -> list[Packed]:
    """Convert only the box round each large image's region, and `margin` pixels beyond it."""
    if stack.inside is None or stack.inside[:1].size <= _WORTH_CUTTING:
        return [pack(stack)]
    parts = []
    for pixels, inside in zip(stack.pixels, stack.inside, strict=True):
        box = bounding_box(inside, margin) or (slice(0, 1 + margin),) * inside.ndim
        corner = moved(stack.corner, box)
        parts.append(
            pack(stack._replace(pixels=pixels[box][None], inside=inside[box][None], corner=corner))
        )
    return parts


def moved(corner: tuple[int, ...], box: tuple[slice, ...]) -> tuple[int, ...]:
    """Give the corner of a box within an image that has this corner."""
    return tuple(np.add(corner, (0, *(side.start for side in box))[-3:]).tolist())


def bounding_box(region: Array, margin: int = 0) -> tuple[slice, ...] | None:
    """Give the smallest box round the non-zero pixels and `margin` more, or None if none is."""
    box: tuple[slice, ...] = ()
    for axis in range(region.ndim):
        others = tuple(other for other in range(region.ndim) if other != axis)
        if not (used := np.flatnonzero(region[box].any(axis=others)).tolist()):
            return None
        box += (slice(used[0], used[-1] + 1),)
    return widened(box, margin, region.shape)


def widened(box: tuple[slice, ...], margin: int, shape: tuple[int, ...]) -> tuple[slice, ...]:
    """Add a margin to a box, as far as an image of this shape goes."""
    unit = 2 if margin else 1  # wavelets take every second pixel, counting from the first
    return tuple(
        slice(max(side.start - margin, 0) // unit * unit, min(side.stop + margin, size))
        for side, size in zip(box, shape, strict=True)
    )


def check_unit_range(part: Packed, first_index: int) -> None:
    """Refuse images that ``normalize="unit"`` has no scale for."""
    allowed = 'normalize="unit" needs uint8, uint16, or floats in 0..1'
    if np.isnan(part.white):
        raise ImageError(f"{allowed}, and this image has another integer type", first_index)
    if part.pixels.dtype.kind == "f":
        # The slack is for rounding, as in a resized or converted image.
        stray = (part.pixels < -1e-6) | (part.pixels > part.white * (1 + 1e-6))
        if part.inside is not None:
            stray &= part.inside
        if stray.any():
            found = np.unravel_index(stray.argmax(), stray.shape)
            place = name_place(np.add(found[2:], part.corner[2 - len(found) :]))
            reason = f"{allowed}, and the pixel at {place} is {part.pixels[found]:g}"
            raise ImageError(reason, first_index + int(found[0]))

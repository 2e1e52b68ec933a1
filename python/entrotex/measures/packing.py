"""From a stack to the contiguous arrays that the kernels read."""

from typing import Any, NamedTuple

import numpy as np

from entrotex.errors import ImageError
from entrotex.measures.inputs import (
    Array,
    Stack,
    check_size,
    exact_floats,
    exceeds_floats,
    name_place,
)

_KERNEL_TYPES = {code: np.dtype(code) for code in ("u1", "u2", "i2", "f4", "f8")}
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


def pack(stack: Stack, corner: tuple[int, ...] = (0, 0, 0)) -> Packed:
    """Convert a whole stack."""
    pixels, inside, white, joint = stack
    pixels = np.moveaxis(pixels, -1, 1) if joint else pixels[:, None]
    check_size(*pixels.shape[2 - joint :])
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
    kind = _KERNEL_TYPES.get(pixels.dtype.str[1:], _KERNEL_TYPES["f8"])
    pixels = np.ascontiguousarray(pixels, kind)
    return Packed(pixels if pixels.flags.aligned else pixels.copy(), inside, white, offsets, corner)


def pack_regions(stack: Stack, margin: int) -> list[Packed]:
    """Convert only the box round each large image's region, and `margin` pixels beyond it."""
    if stack.inside is None or stack.inside[:1].size <= _WORTH_CUTTING:
        return [pack(stack)]
    parts = []
    for pixels, inside in zip(stack.pixels, stack.inside, strict=True):
        box = _box(inside, margin)
        part = stack._replace(pixels=pixels[box][None], inside=inside[box][None])
        parts.append(pack(part, (0, *(side.start for side in box))[-3:]))
    return parts


def _box(inside: Array, margin: int) -> tuple[slice, ...]:
    box: tuple[slice, ...] = ()
    for axis in range(inside.ndim):
        others = tuple(other for other in range(inside.ndim) if other != axis)
        filled = np.flatnonzero(inside[box].any(axis=others)).tolist() or [0]
        box += (slice(max(filled[0] - margin, 0), filled[-1] + 1 + margin),)
    return box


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

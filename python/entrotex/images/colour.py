"""Splitting images into the grey channels that are measured."""

import numpy as np

from entrotex import _kernels
from entrotex.measures.inputs import Array, Floats, white_of
from entrotex.measures.parameters import choice

CHANNEL_NAMES = {"grey": ("grey",), "rgb": ("R", "G", "B"), "hsv": ("H", "S", "V")}

#: BT.601 in thousandths, so that the luma of whole numbers is exact.
_LUMA = (299, 587, 114)


def is_colour(image: Array) -> bool:
    """Tell whether an (H, W) or (H, W, 3) image has a pixel that is not grey."""
    return image.ndim == 3 and not _is_grey(np.ma.getdata(image))


def to_unit(image: Array) -> Floats:
    """Return uint8 and uint16 scaled to 0..1, and other types as they are, in float64."""
    return np.true_divide(image, _unit_divisor(image), dtype=np.float64)


def stack_channels(stack: Array, color: str, *, unit: bool = False) -> list[Array]:
    """Split an (n, H, W) or (n, H, W, 3) stack into one (n, H, W) stack a channel.

    Luma, red, green and blue stay on the scale of the stored values unless `unit` asks for that of
    :func:`to_unit`. Hue, saturation and value are always on that scale. Masks carry over.
    """
    color = choice("color", color, CHANNEL_NAMES)
    pixels = np.ma.filled(stack, 0)
    if color == "hsv":
        planes = _hsv(pixels)
    else:
        planes = [_luma(pixels)] if color == "grey" else _rgb(pixels)
        if unit:
            planes = [np.true_divide(p, _unit_divisor(pixels), dtype=np.float64) for p in planes]
    outside = np.ma.getmask(stack)
    if outside is np.ma.nomask:
        return planes
    return [np.ma.array(p, mask=outside.any(-1) if stack.ndim == 4 else outside) for p in planes]


def _unit_divisor(image: Array) -> float:
    white = white_of(image)
    return 1.0 if np.isnan(white) else white


def _is_grey(pixels: Array) -> bool:
    # One row settles it for nearly every colour image.
    parts = (pixels[..., pixels.shape[-3] // 2, :, :], pixels)
    return all((p[..., 0] == p[..., 1]).all() and (p[..., 1] == p[..., 2]).all() for p in parts)


def _rgb(pixels: Array) -> list[Array]:
    return [pixels] * 3 if pixels.ndim == 3 else list(np.moveaxis(pixels, -1, 0))


def _levels(pixels: Array) -> tuple[Array, Array | float]:
    """Return a colour stack as whole numbers where it can be, with each image's step.

    Arithmetic on them gives equal results for equal colours, however those were stored.
    """
    if pixels.dtype.kind != "f":
        return pixels, 1.0
    levels, steps = pixels.astype(np.float64, order="C"), np.ones((len(pixels), 1, 1))
    for image, step in zip(levels, steps, strict=True):
        finite = np.isfinite(image)
        if found := _kernels.whole_levels(image[finite]):
            image[finite], step[...] = found
    return levels, steps


def _luma(pixels: Array) -> Array:
    if pixels.ndim == 3:
        return pixels
    if _is_grey(pixels):
        return pixels[..., 0]
    levels, steps = _levels(pixels)
    red, green, blue = (
        np.multiply(plane, weight, dtype=np.float64)
        for plane, weight in zip(_rgb(levels), _LUMA, strict=True)
    )
    with np.errstate(invalid="ignore"):  # Infinite pixels are reported by whatever measures them.
        return (red + green + blue) / 1000 * steps


def _hsv(pixels: Array) -> list[Array]:
    if pixels.ndim == 3:
        return [np.zeros(pixels.shape), np.zeros(pixels.shape), to_unit(pixels)]
    levels, steps = _levels(pixels)
    red, green, blue = (plane.astype(np.float64) for plane in _rgb(levels))
    value = np.maximum(np.maximum(red, green), blue)
    with np.errstate(invalid="ignore"):
        chroma = value - np.minimum(np.minimum(red, green), blue)
        # Each is one division of whole numbers, so equal ratios give equal floats.
        sixths = np.where(
            value == red,
            green - blue + 6 * chroma * (green < blue),
            np.where(value == green, blue - red + 2 * chroma, red - green + 4 * chroma),
        )
        hue = sixths / (6 * chroma + (chroma == 0))
        saturation = chroma / (value + (value == 0))
    return [hue, saturation, value * steps / _unit_divisor(pixels)]

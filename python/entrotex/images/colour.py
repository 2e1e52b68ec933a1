"""Splitting images into the grey channels that are measured."""

from dataclasses import replace
from typing import Any

import numpy as np

from entrotex import _kernels
from entrotex._checks import choice
from entrotex._threads import default_threads
from entrotex.errors import ImageError
from entrotex.images.image import Batch, Image
from entrotex.measures.inputs import Array
from entrotex.measures.packing import for_kernels

CHANNEL_NAMES = {"grey": ("grey",), "rgb": ("R", "G", "B"), "hsv": ("H", "S", "V")}

#: The sum of luma's whole weights.
_LUMA_TOTAL = 1000


def is_colour(image: Image) -> bool:
    """Tell whether an image has a pixel that is not grey."""
    return image.channel_axis is not None and not is_grey(image.pixels)


def split_channels(batch: Batch, color: str) -> list[Batch]:
    """Give one grey batch for each channel of `color`. Regions carry over.

    Luma, red, green and blue stay on the scale of the stored values. Hue, saturation and value
    are in 0..1 for uint8 and uint16. A negative channel counts as zero in hue and saturation.
    """
    pixels, white = np.ma.filled(batch.pixels, 0), batch.white
    planes: list[Array]
    if batch.channel_axis and color != "rgb" and pixels.dtype in (np.int64, np.uint64):
        _check_precision(batch)
    if choice("color", color, CHANNEL_NAMES) == "hsv":
        full_scale, white = 1.0 if np.isnan(white) else white, 1.0
        flat = [np.zeros(pixels.shape)] * 2 + [pixels] if batch.channel_axis is None else None
        *planes, value = flat or _hsv(pixels)
        planes.append(np.true_divide(value, full_scale, dtype=np.float64))
    elif batch.channel_axis is None:
        return [batch] * len(CHANNEL_NAMES[color])
    else:
        planes = [_luma(pixels)] if color == "grey" else list(np.moveaxis(pixels, -1, 0))
    if np.ma.getmask(batch.pixels) is not np.ma.nomask:
        hidden = np.ma.getmaskarray(batch.pixels)
        outside = hidden.any(-1) if batch.channel_axis else hidden
        planes = [np.ma.array(plane, mask=outside) for plane in planes]
    return [replace(batch, pixels=plane, channel_axis=None, white=white) for plane in planes]


def is_grey(pixels: Array) -> bool:
    """Tell whether a picture has no channels, or three equal ones along its last axis."""
    return pixels.ndim == 2 or all(
        np.array_equal(rows[..., 0], rows[..., channel], equal_nan=pixels.dtype.kind == "f")
        for rows in (pixels[..., ::16, :, :], pixels)  # a few rows settle it for most pictures
        for channel in (1, 2)
    )


def _check_precision(batch: Batch) -> None:
    """Refuse colours whose detail lies in the bits that mixing them as floats would drop."""
    for index, pixels in enumerate(batch):
        if (values := np.ma.compressed(pixels)).size and not is_grey(np.ma.filled(pixels, 0)):
            low, high = np.quantile(values, [0.25, 0.75], method="lower").tolist()
            if abs(high) > 2**53 // _LUMA_TOTAL and 0 < high - low < abs(high) >> 32:
                raise ImageError(
                    f"its colours lie too close together, near {high:.3g}, to be mixed exactly; "
                    'subtract their offset, or measure each channel with color="rgb"',
                    index if len(batch) > 1 else None,
                )


def _levels(pixels: Array) -> tuple[Array, Array | None]:
    """Return a colour stack as whole numbers where it can be, with each image's step.

    Arithmetic on them gives equal results for equal colours, however those were stored.
    """
    if pixels.dtype.kind != "f":
        return pixels, None
    levels, steps = pixels.astype(np.float64, order="C"), np.ones(len(pixels))
    for place, image in enumerate(levels):
        values = image.ravel()
        finite: Any = ... if (known := np.isfinite(values)).all() else known
        if found := _kernels.whole_levels(values[finite]):
            values[finite], steps[place] = found
    return levels, steps.reshape(-1, *[1] * (pixels.ndim - 2))


def _luma(pixels: Array) -> Array:
    if is_grey(pixels):
        return pixels[..., 0]
    levels, steps = _levels(pixels)
    luma = _kernels.luma(for_kernels(levels), default_threads()).reshape(pixels.shape[:-1])
    return _scaled(luma, steps)


def _hsv(pixels: Array) -> list[Array]:
    levels, steps = _levels(pixels)
    hue, saturation, value = _kernels.hsv(for_kernels(levels)).reshape(3, *pixels.shape[:-1])
    return [hue, saturation, _scaled(value, steps)]


def _scaled(levels: Array, steps: Array | None) -> Array:
    return levels if steps is None else np.multiply(levels, steps, out=levels)

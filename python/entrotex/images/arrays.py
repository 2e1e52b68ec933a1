"""An array to the grey or RGB `Image` that the same pixels would give from a file."""

from dataclasses import replace
from typing import Any

import numpy as np

from entrotex.errors import ImageError
from entrotex.images.image import Image, is_opacity
from entrotex.images.layout import check_choice, choose_plane
from entrotex.measures.axes import SPATIAL, axes_of
from entrotex.measures.inputs import numeric

_OPACITY = 3  # its place, after red, green and blue


def open_array(source: Any, channel: int | None = None, time: int | None = None) -> Image:
    """Take one channel and time point of an array, an xarray or an `Image`.

    Red, green and blue stay together unless one is chosen.

    Examples
    --------
    >>> import numpy as np
    >>> open_array(np.zeros((20, 30, 5), np.uint8), channel=4)
    <Image 20x30, uint8>
    """
    if isinstance(source, Image):
        return _from_image(source, channel, time)
    array = source if hasattr(source, "dims") else numeric(source)
    if array.ndim == 2 and isinstance(array, np.ndarray):  # the usual case, with no axis to name
        return _from_image(Image(array), channel, time)
    axes = axes_of(array, has_channel=channel is not None)
    sizes = dict(zip(axes, array.shape, strict=True))
    if sizes.get("S") not in (None, 1, 3) and not _is_rgba(array, axes, channel):
        axes = axes.replace("S", "C")
        sizes["C"] = sizes.pop("S")
    if "C" in axes and sizes["C"] > 1 and channel is None and not hasattr(source, "dims"):
        raise ImageError(
            f"an array of shape {array.shape} looks like {sizes['C']} channels; choose one with "
            "--channel (channel= in Python) or, if it is a volume, pass et.Image(array)"
        )
    layout = choose_plane(tuple(sizes.get(axis, 1) for axis in "TCZYX"), channel, time)

    # Indexed first, so that an array on the disk is read only where it is needed.
    chosen = {"T": layout.time, "C": layout.channel}
    if hasattr(source, "dims") and sizes.get("Z") == 1:
        chosen["Z"] = 0  # as in a file, one slice is a picture
    pixels = numeric(array[tuple(chosen.get(axis, slice(None)) for axis in axes)])
    kept = [axis for axis in axes if axis not in chosen]
    pixels = pixels.transpose([kept.index(axis) for axis in SPATIAL + "S" if axis in kept])
    image = Image(pixels, -1 if "S" in kept else None, layout=layout)
    return image if layout.channels > 1 else _from_image(image, channel, None)


def _is_rgba(array: Any, axes: str, channel: int | None) -> bool:
    axis = axes.index("S")
    if array.shape[axis] != _OPACITY + 1 or channel == _OPACITY:
        return False
    return is_opacity(numeric(array).take(_OPACITY, axis))


def _from_image(image: Image, channel: int | None, time: int | None) -> Image:
    count = image.channel_count
    if channel is None and time is None and count in (1, 3):
        return image
    separate = 1 if count == 3 else count
    layout = choose_plane((1, separate, *(1, *image.shape)[-3:]), channel, time)
    if channel is None:
        return image
    check_choice("channel", channel, count)
    if count == 1:
        return image
    whole = image.whole()
    layout = whole.layout if count == 3 else layout
    return replace(whole, pixels=whole.pixels[..., channel], channel_axis=None, layout=layout)

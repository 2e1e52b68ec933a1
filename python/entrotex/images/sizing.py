"""Bring a picture to another number of pixels."""

from dataclasses import replace

import numpy as np
import PIL.Image

from entrotex.errors import ImageError
from entrotex.images.geometry import check_voxels
from entrotex.images.image import Image
from entrotex.measures.inputs import Array


def resize(image: Image, shorter: int) -> Image:
    """Scale a picture so that its shorter side has `shorter` pixels, with its region and spacing.

    The filter is linear, and as wide as it must be against aliasing. Integers are rounded.

    Examples
    --------
    >>> resize(Image(np.zeros((576, 720), np.uint8)), 288).shape
    (288, 360)
    """
    if image.is_volume:
        raise ImageError("it is a volume, and resize is for pictures; give a spacing instead")
    shape = resized_shape(image.shape, shorter)
    if shape == image.shape:
        return image
    check_voxels(shape)
    spacing = image.spacing and tuple(np.multiply(image.spacing, image.shape) / shape)
    # A pixel that takes anything from outside the region is outside too.
    region = (
        None if image.region is None else scaled((~image.region).astype(np.float32), shape) == 0
    )
    pixels = scaled(np.ma.filled(image.masked(), 0), shape)
    return replace(image, pixels=pixels, region=region, spacing=spacing, placement=None)


def resized_shape(shape: tuple[int, ...], shorter: int) -> tuple[int, ...]:
    """Give the shape that `resize` gives."""
    return tuple(round(side * shorter / min(shape)) for side in shape)


def scaled(values: Array, shape: tuple[int, ...]) -> Array:
    """Bring the first two axes to this shape, and keep the type. A mask is cut at half."""
    if values.shape[:2] == shape:
        return values
    if values.dtype == bool:
        return scaled(values * np.uint8(255), shape) > 127
    if values.dtype == np.uint8 or (values.dtype == np.float32 and values.ndim == 2):
        picture = PIL.Image.fromarray(values)
        return np.asarray(picture.resize((shape[1], shape[0]), PIL.Image.Resampling.BILINEAR))
    if values.ndim == 3:
        return np.dstack([scaled(plane, shape) for plane in np.moveaxis(values, -1, 0)])
    found = scaled(values.astype(np.float32), shape)
    return (found if values.dtype.kind == "f" else np.rint(found)).astype(values.dtype)

"""NumPy's own files, which hold one array and say nothing of its axes."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from entrotex.errors import ImageError
from entrotex.images.arrays import open_array
from entrotex.images.colour import is_grey
from entrotex.images.geometry import check_voxels
from entrotex.images.image import Image
from entrotex.io.stored import Pixels, check_size

NPY_START = b"\x93NUMPY"


def map_npy(path: Path) -> Pixels:
    """Give a file's array without reading it. Pickled objects are never loaded."""
    try:
        array = np.load(path, mmap_mode="r", allow_pickle=False)
    except ValueError:
        raise ImageError("it is cut short, or holds Python objects and not numbers") from None
    if array.dtype.kind not in "buif" or not 2 <= array.ndim <= 4:
        raise ImageError(f"it holds {array.dtype} of shape {array.shape}, which is no image")
    check_voxels(array.shape)
    if array.ndim == 2:
        check_size(*array.shape)
    return np.asarray(array)


def open_npy(path: Path, channel: int | None, time: int | None) -> Image:
    """Read a file's array into memory, as the array itself would be taken."""
    image = open_array(map_npy(path), channel, time)
    pixels = image.pixels.astype(image.pixels.dtype.newbyteorder("="), order="C")
    if image.channel_axis and is_grey(pixels):
        return replace(image, pixels=pixels[..., 0].copy(), channel_axis=None)
    return replace(image, pixels=pixels)

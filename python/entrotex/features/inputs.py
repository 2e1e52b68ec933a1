"""The door of a transformer: stacks, lists and paths to batches that fit in memory."""

import itertools
import os
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from entrotex.errors import ImageError
from entrotex.images.arrays import open_array
from entrotex.images.image import Batch, Image
from entrotex.measures.axes import ends_in_channels, is_one_image, letter_of
from entrotex.measures.inputs import Array, numeric, white_of

_MOST_VALUES = 1 << 24
_MOST_STACKED = 1 << 10
_FORMS = "a stack of shape (n, H, W) or (n, H, W, 3), or a list of images or paths"


def as_collection(images: Any) -> Array | list[Any]:
    """Return a numeric stack as it is, and any other collection of images as a list."""
    if hasattr(images, "dims"):  # xarray, whose images keep the names of their axes
        if is_one_image(images) and letter_of(images.dims[0]) != "T":
            raise ImageError(
                f"an array of dimensions {images.dims} is one image, and a feature takes "
                f"{_FORMS}; pass [image]"
            )
        return list(images)
    if hasattr(images, "to_numpy"):
        images = images.to_numpy()
    elif hasattr(images, "__array__") and not isinstance(images, np.ndarray | Image):
        images = np.asarray(images)
    if isinstance(images, np.ndarray) and images.ndim > 0:
        if images.dtype.kind not in "OUS":
            return images
        return list(images[:, 0] if images.shape[1:] == (1,) else images)
    if is_path(images) or not isinstance(images, Iterable) or isinstance(images, np.ndarray | dict):
        raise ImageError(f"a feature takes {_FORMS}, not one {type(images).__name__}")
    return list(images)


def is_path(image: object) -> bool:
    return isinstance(image, str | os.PathLike)


def in_batches(images: Array | list[Any]) -> Iterator[tuple[int, list[Batch]]]:
    """Yield a few batches at a time, with the place of their first image."""
    batches: list[Batch] = []
    first = count = values = 0
    for batch in _of_list(images) if isinstance(images, list) else _of_stack(images):
        batches.append(batch)
        count += len(batch)
        values += batch.pixels.size
        if values >= _MOST_VALUES:
            yield first, batches
            batches, first, values = [], count, 0
    if batches:
        yield first, batches


def _of_list(images: list[Any]) -> Iterator[Batch]:
    for kind, run in itertools.groupby(enumerate(images), _kind):
        if kind:  # handling each alone would cost more than measuring it
            stack = np.array([image for _, image in run])
            yield Batch(stack, -1 if stack.shape[3:] == (3,) else None, white_of(stack))
            continue
        for index, image in run:
            if is_path(image):
                from entrotex.io import open_image

                image = open_image(image)
            try:
                yield Batch.of(open_array(image))
            except ImageError as error:
                raise ImageError(error.reason, index) from None


def _kind(numbered: tuple[int, Any]) -> object:
    """Give what small images share if they can be stacked, and None for others."""
    index, image = numbered
    if type(image) is not np.ndarray or image.dtype.kind not in "buif":
        return None
    if _is_plain(image.shape) and 0 < image.size <= _MOST_VALUES // _MOST_STACKED:
        return image.shape, image.dtype, index // _MOST_STACKED
    return None


def _is_plain(shape: tuple[int, ...]) -> bool:
    """Tell whether an array of this shape is grey or RGB, with no channel to look into."""
    if ends_in_channels(shape):
        return shape[2:] == (3,)
    return len(shape) in (2, 3)


def _of_stack(stack: Array) -> Iterator[Batch]:
    is_narrow = ends_in_channels(stack.shape) and (stack.shape[-1] == 1 or stack.shape[-2] <= 4)
    if stack.ndim < 2 or (is_one_image(stack) and not is_narrow):
        raise ImageError(
            f"an array of shape {stack.shape} looks like one image, and a feature takes "
            f"{_FORMS}; pass [image], or list(stack) for images that are a few pixels wide"
        )
    if not len(stack):
        return
    channel_axis = -1 if ends_in_channels(stack.shape[1:]) else None
    if not _is_plain(stack.shape[1:]) or (channel_axis and np.ma.is_masked(stack)):
        yield from _of_list(list(stack))  # each has its own opacity or mask to fold in
        return
    step = max(1, _MOST_VALUES // open_array(stack[0]).pixels.size)
    stack = numeric(stack)
    for start in range(0, len(stack), step):
        yield Batch(stack[start : start + step], channel_axis, white_of(stack))

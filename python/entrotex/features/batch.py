"""What a feature is given, as batches of stacks that are small enough to hold at once."""

import os
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from entrotex.errors import ImageError
from entrotex.measures.inputs import Array, check_size, numeric

#: Stacks of shape (n, H, W) or (n, H, W, 3), which may be masked arrays.
Batch = list[Array]

_BATCH_PIXELS = 1 << 24
_FORMS = "a stack of shape (n, H, W) or (n, H, W, 3), or a list of images or paths"


def batches(images: Any) -> Iterator[tuple[int, Batch]]:
    """Yield batches in order, each with the place of its first image."""
    batch: Batch = []
    first = count = pixels = 0
    for stack in _stacks(images):
        batch.append(stack)
        count += len(stack)
        pixels += stack.size
        if pixels >= _BATCH_PIXELS:
            yield first, batch
            batch, first, pixels = [], count, 0
    if batch:
        yield first, batch


def each_image(batch: Batch) -> Iterator[Array]:
    """Yield the images of a batch one at a time."""
    return (image for stack in batch for image in stack)


def as_collection(images: Any) -> Array | list[Any]:
    """Return a numeric stack as it is, and any other collection of images as a list."""
    if hasattr(images, "to_numpy"):
        images = images.to_numpy()
    elif hasattr(images, "__array__") and not isinstance(images, np.ndarray):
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


def _stacks(images: Any) -> Iterator[Array]:
    if isinstance(images, np.ndarray):
        if images.ndim < 3 or (images.ndim == 3 and images.shape[2] == 3 < images.shape[1]):
            raise ImageError(
                f"an array of shape {images.shape} looks like one image, and a feature takes "
                f"{_FORMS}; pass [image], or list(stack) for images that are 3 pixels wide"
            )
        stack = _checked(numeric(images))
        step = max(1, _BATCH_PIXELS // int(np.prod(stack.shape[1:])))
        yield from (stack[start : start + step] for start in range(0, len(stack), step))
        return
    for index, image in enumerate(images):
        if is_path(image):
            from entrotex.io.reader import read_image

            image = read_image(image)
        try:
            yield _checked(numeric(image)[None])
        except ImageError as error:
            raise ImageError(error.reason, index) from None


def _checked(stack: Array) -> Array:
    if stack.ndim not in (3, 4) or (stack.ndim == 4 and stack.shape[3] not in (1, 3, 4)):
        raise ImageError(f"an image must have shape (H, W) or (H, W, 3), not {stack.shape[1:]}")
    check_size(*stack.shape[1:3])
    if stack.ndim == 3:
        return stack
    if stack.shape[3] == 1:
        return stack[..., 0]
    # A fourth channel is opacity, which is no part of the texture.
    stack = stack[..., :3]
    if np.ma.is_masked(stack):
        outside = np.ma.getmaskarray(stack).any(axis=3, keepdims=True)
        return np.ma.array(np.ma.getdata(stack), mask=outside.repeat(3, axis=3))
    return stack

"""From whatever array-like the user has to the arrays that the kernels take."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from entrotex.errors import ImageError

MAX_PIXELS = 1 << 28

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]

_KERNEL_TYPES = {code: np.dtype(code) for code in ("u1", "u2", "f4", "f8")}


class Stack(NamedTuple):
    """Grey images of one shape, as the kernels take them."""

    #: C-contiguous (n, H, W), of uint8, uint16, float32 or float64.
    pixels: Array
    #: True inside the region to measure.
    inside: NDArray[np.bool_] | None
    #: The value of white, or NaN if the type does not say.
    white: float
    #: For integers too large for a float, what was taken from each image's pixels.
    offsets: tuple[float, ...] = ()

    @classmethod
    def of(cls, images: Array, white: float | None = None, inside: Array | None = None) -> "Stack":
        """Convert a stack of numbers, which may be a masked array."""
        if isinstance(images, np.ma.MaskedArray):
            if images.mask is not np.ma.nomask:
                unmasked = np.logical_not(images.mask, order="C")
                inside = unmasked if inside is None else inside & unmasked
            images = images.data
        if white is None:
            white = white_of(images)
        if _exceeds_floats(images):
            pixels, offsets = np.zeros(images.shape), []
            for index, image in enumerate(images):
                where: Any = ... if inside is None else inside[index]
                pixels[index][where], offset = exact_floats(image[where])
                offsets.append(offset)
            return cls(pixels, inside, white, tuple(offsets))
        kind = _KERNEL_TYPES.get(images.dtype.str[1:], _KERNEL_TYPES["f8"])
        pixels = np.ascontiguousarray(images, kind)
        return cls(pixels if pixels.flags.aligned else pixels.copy(), inside, white)


def _exceeds_floats(values: Array) -> bool:
    wide = values.dtype.kind in "iu" and values.dtype.itemsize == 8 and values.size > 0
    return wide and max(-int(values.min()), int(values.max())) > 2**53


def exact_floats(values: Array) -> tuple[Floats, float]:
    """Return `values` less an offset, in floats that keep them apart, and that offset.

    The offset is zero unless they are integers beyond 2⁵³, which a float cannot hold.
    """
    if not _exceeds_floats(values):
        return values.astype(np.float64), 0.0
    distinct = np.unique(values)
    middle = distinct[len(distinct) // 2]

    def centred(numbers: Array) -> Floats:
        gaps = (np.maximum(numbers, middle) - np.minimum(numbers, middle)).astype(np.uint64)
        return np.where(numbers < middle, -1.0, 1.0) * gaps

    # A few chance ties among values spread over the whole range do no harm.
    if np.mean(np.diff(centred(distinct), prepend=-np.inf) == 0) > 1e-6:
        raise ImageError(
            f"the integers span {int(distinct[0])} to {int(distinct[-1])}, too wide a range to "
            "keep their finest differences; mask the outlying pixels"
        )
    return centred(values), float(middle)


def white_of(image: Array) -> float:
    """Return the value that stands for white in this type: NaN for wide or signed integers."""
    kind, size = image.dtype.kind, image.dtype.itemsize
    if kind == "u" and size <= 2:
        return 256.0**size - 1
    return 1.0 if kind in "fb" else np.nan


def numeric(image: object, what: str = "image") -> Array:
    """Return an array of real numbers, masked if `image` is."""
    if isinstance(image, str) or hasattr(image, "__fspath__"):
        raise ImageError(f"the {what} is a path, not an array; read it with entrotex.read_image")
    try:
        array = image if isinstance(image, np.ma.MaskedArray) else np.asarray(image)
        if array.dtype.kind == "O" and array.ndim > 0:
            array = array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise ImageError(f"the {what} is not a rectangular array of numbers: {error}") from None
    if array.dtype.kind not in "buif":
        raise ImageError(f"the {what} must hold real numbers, not {array.dtype}")
    return array


def check_size(height: int, width: int) -> None:
    if not 0 < height * width <= MAX_PIXELS:
        raise ImageError(f"a {height}×{width} image must have 1 to {MAX_PIXELS:,} pixels")


def single(image: ArrayLike, mask: ArrayLike | None) -> Stack:
    """Convert one grey image and its mask."""
    array = numeric(image)
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if array.ndim == 3 and array.shape[2] in (3, 4):
        raise ImageError(
            f"the image has shape {array.shape}, so it is in colour, and this function measures "
            "grey images; pass one channel, or use entrotex.make_feature, which converts colour"
        )
    if array.ndim != 2:
        raise ImageError(
            f"the image must have two dimensions, not shape {array.shape}; "
            "entrotex.make_feature measures many images at once"
        )
    check_size(*array.shape)
    if mask is None:
        return Stack.of(array[None])
    region = np.ma.filled(numeric(mask, "mask"), 0)
    if region.shape != array.shape:
        raise ImageError(f"the mask has shape {region.shape}, but the image has {array.shape}")
    if region.dtype.kind == "f" and np.isnan(region).any():
        raise ImageError("the mask holds NaN; it must be non-zero inside and zero outside")
    return Stack.of(array[None], inside=np.not_equal(region, 0, order="C")[None])


def check_unit_range(stack: Stack, first_index: int) -> None:
    """Refuse images that ``normalize="unit"`` has no scale for."""
    allowed = 'normalize="unit" needs uint8, uint16, or floats in 0..1'
    if np.isnan(stack.white):
        raise ImageError(f"{allowed}, and this image has another integer type", first_index)
    if stack.pixels.dtype.kind == "f":
        # The slack is for rounding, as in a resized or converted image.
        stray = (stack.pixels < -1e-6) | (stack.pixels > stack.white * (1 + 1e-6))
        if stack.inside is not None:
            stray &= stack.inside
        if stray.any():
            index, row, column = (int(place) for place in np.argwhere(stray)[0])
            value = stack.pixels[index, row, column]
            reason = f"{allowed}, and the pixel at row {row}, column {column} is {value:g}"
            raise ImageError(reason, first_index + index)


def check_measurable(image: Array) -> None:
    """Refuse what the kernels refuse, for an image that does not go through them."""
    if np.ma.getmask(image).all():
        raise ImageError("the mask is empty: no pixel is inside it")
    check_finite(image)


def check_finite(pixels: Array, inside: Array | None = None, origin: Any = (0, 0)) -> None:
    """Refuse NaN and infinity in pixels that are `inside` and not masked.

    The message counts the place from `origin`, which has a number for each spatial axis.
    """
    if pixels.dtype.kind != "f":
        return
    bad = ~(np.isfinite(np.ma.getdata(pixels)) | np.ma.getmask(pixels))
    if (bad := bad if inside is None else (bad.T & inside.T).T).any():
        place = np.unravel_index(bad.argmax(), bad.shape)
        axes = zip(("slice", "row", "column")[-len(origin) :], place, origin, strict=False)
        raise ImageError(
            f"the pixel at {', '.join(f'{axis} {at + start}' for axis, at, start in axes)} is "
            f"{'NaN' if np.isnan(pixels[place]) else 'infinite'}; replace it, or leave it outside "
            "a mask"
        )

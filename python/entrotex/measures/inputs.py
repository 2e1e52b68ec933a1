"""From whatever array-like the user has to checked stacks of images."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeGuard

import numpy as np
from numpy.typing import ArrayLike, NDArray

from entrotex.errors import ImageError
from entrotex.measures.axes import SPATIAL, axes_of

#: The most pixels or voxels in an image or in the box round its region.
MAX_PIXELS = 1 << 28

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]


class Described(Protocol):
    """An image that says what its axes mean, as ``entrotex.Image`` does."""

    @property
    def pixels(self) -> Any: ...
    @property
    def channel_axis(self) -> int | None: ...
    @property
    def region(self) -> Any: ...


ImageLike: TypeAlias = ArrayLike | Described


class Stack(NamedTuple):
    """Pictures or volumes of one shape. Nothing is copied until they are measured."""

    #: (n, H, W) or (n, D, H, W), then an axis of channels if `joint`; any real type and layout.
    pixels: Array
    #: Without the channels' axis. True inside the region to measure.
    inside: NDArray[np.bool_] | None
    #: The value of white, or NaN if the type does not say.
    white: float
    #: Whether a template runs through all the channels of the last axis.
    joint: bool = False
    #: The slice, row and column at which the pixels were cut out, which keeps blocks in place.
    corner: tuple[int, ...] = (0, 0, 0)

    @classmethod
    def of(
        cls,
        images: Array,
        white: float | None = None,
        inside: Array | None = None,
        joint: bool = False,
    ) -> "Stack":
        """Wrap a stack of numbers, which may be a masked array."""
        if isinstance(images, np.ma.MaskedArray):
            if np.ma.getmask(images) is not np.ma.nomask:
                outside = np.ma.getmaskarray(images)
                unmasked: Array = np.logical_not(outside.any(axis=-1) if joint else outside)
                inside = unmasked if inside is None else inside & unmasked
            images = images.data
        return cls(images, inside, white_of(images) if white is None else white, joint)


def exceeds_floats(values: Array) -> bool:
    """Tell whether any value is an integer that a float may not hold."""
    wide = values.dtype.kind in "iu" and values.dtype.itemsize == 8 and values.size > 0
    return wide and max(-int(values.min()), int(values.max())) > 2**53


def exact_floats(values: Array) -> tuple[Floats, float]:
    """Return `values` less an offset, in floats that keep them apart, and that offset.

    The offset is zero unless they are integers beyond 2⁵³, which a float cannot hold.
    """
    if not exceeds_floats(values):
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


def check_size(*sides: int) -> None:
    if not 0 < math.prod(sides) <= MAX_PIXELS:
        size = "×".join(map(str, sides))
        raise ImageError(f"a {size} image must have 1 to {MAX_PIXELS:,} pixels")


def single(image: ImageLike, mask: ArrayLike | None) -> Stack:
    """Check one grey picture or volume, and its mask."""
    if _is_described(image):
        if image.channel_axis is not None:
            raise ImageError(f"the image is in colour, {_ONLY_GREY}")
        array, masks = numeric(image.pixels), [image.region, mask]
    else:
        array, masks = _grey(image), [_in_order(mask)]
    inside = None
    for region in (_region(each, array.shape) for each in masks if each is not None):
        inside = region[None] if inside is None else inside & region
    return Stack.of(array[None], inside=inside)


def _grey(image: Any) -> Array:
    """Give the pixels of a bare or named array, unless it may hold channels or time points."""
    array = numeric(image)
    if not hasattr(image, "dims") and array.ndim not in (2, 3):
        raise ImageError(
            f"the image must have two or three dimensions, not shape {array.shape}; "
            "entrotex.make_feature measures many images at once"
        )
    if array.ndim == 2 and not hasattr(image, "dims"):
        return array
    axes = axes_of(image if hasattr(image, "dims") else array)
    others = [place for place, axis in enumerate(axes) if axis not in SPATIAL]
    if all(array.shape[place] == 1 for place in others):
        kept = [axis for axis in axes if axis in SPATIAL]
        order = [kept.index(axis) for axis in SPATIAL if axis in kept]
        return array.squeeze(tuple(others)).transpose(order)
    if hasattr(image, "dims"):
        names = " and ".join(repr(image.dims[place]) for place in others)
        raise ImageError(f"this function measures one grey image; select one value of {names}")
    raise ImageError(
        f"an array of shape {array.shape} could be a volume or a picture in colour. If it "
        "is a volume, pass et.Image(array). If it is colour, it is "
        f"et.Image(array, channel_axis=-1), {_ONLY_GREY}"
    )


def _in_order(mask: Any) -> Any:
    """Put a mask's named axes in the order that `_grey` gives to its image's."""
    return _grey(mask) if hasattr(mask, "dims") else mask


_ONLY_GREY = (
    "and this function measures grey images; pass one channel, or use entrotex.make_feature, "
    'which converts colour or, with color="joint", measures all channels together'
)


def _is_described(image: object) -> TypeGuard[Described]:
    return hasattr(image, "channel_axis")


def _region(mask: ArrayLike, shape: tuple[int, ...]) -> NDArray[np.bool_]:
    region = np.ma.filled(numeric(mask, "mask"), 0)
    if region.shape != shape:
        raise ImageError(f"the mask has shape {region.shape}, but the image has {shape}")
    if region.dtype.kind == "f" and np.isnan(region).any():
        raise ImageError("the mask holds NaN; it must be non-zero inside and zero outside")
    return region.astype(bool, copy=False)


def name_place(place: Iterable[Any]) -> str:
    """Spell a pixel's (row, column) or (slice, row, column)."""
    indices = list(place)
    names = ("slice", "row", "column")[-len(indices) :]
    return ", ".join(f"{name} {index}" for name, index in zip(names, indices, strict=True))


def check_measurable(image: Array, axes: int = 2) -> None:
    """Refuse what the kernels refuse, for an image with `axes` spatial axes that avoids them."""
    if np.ma.getmask(image).all():
        raise ImageError("the mask is empty: no pixel is inside it")
    check_finite(image, origin=(0,) * axes)


def check_finite(pixels: Array, inside: Array | None = None, origin: Any = (0, 0)) -> None:
    """Refuse NaN and infinity in pixels that are `inside` and not masked.

    The message counts the place from `origin`, which has a number for each spatial axis.
    """
    if pixels.dtype.kind != "f":
        return
    bad = ~(np.isfinite(np.ma.getdata(pixels)) | np.ma.getmask(pixels))
    if (bad := bad if inside is None else (bad.T & inside.T).T).any():
        place = np.unravel_index(bad.argmax(), bad.shape)
        raise ImageError(
            f"the pixel at {name_place(np.add(place[: len(origin)], origin))} is "
            f"{'NaN' if np.isnan(pixels[place]) else 'infinite'}; replace it, or leave it outside "
            "a mask"
        )

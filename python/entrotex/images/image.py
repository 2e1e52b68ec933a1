"""The one place that knows what an array's axes mean."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from entrotex.errors import ImageError
from entrotex.measures.inputs import Array, Stack, numeric, white_of
from entrotex.measures.packing import bounding_box, moved

Mask = NDArray[np.bool_]

_CHANNEL_COUNTS = (1, 3, 4)


@dataclass(frozen=True, eq=False, repr=False)
class Image:
    """A picture or a volume, with what is known about it. ``np.asarray(image)`` gives its pixels.

    Parameters
    ----------
    pixels : array-like of shape (H, W) or (D, H, W), and a channel axis if in colour
        The spatial axes are in the order (slice, row, column). A masked array gives its region.
    channel_axis : int, optional
        The axis of red, green and blue, which is moved to the end. A fourth channel is opacity,
        and wholly transparent pixels are outside the region. By default the image is grey.
    spacing : sequence of float, optional
        The millimetres between pixels along each spatial axis.
    region : array-like of the spatial shape, optional
        Non-zero where the image is to be measured. By default, everywhere.
    placement : optional
        Where the pixels lie in a scanner's space.
    corner : (slice, row, column)
        Where it was cut from a larger image, whose blocks its coarse scales then keep to.

    Examples
    --------
    >>> Image(np.zeros((20, 30, 3)), channel_axis=-1)
    <Image 20x30, colour, float64>
    >>> Image(np.zeros((20, 30, 3), np.int16), spacing=(2, 0.5, 0.5))
    <Image 20x30x3 of 2x0.5x0.5 mm, int16>
    """

    pixels: Array
    channel_axis: int | None = None
    spacing: tuple[float, ...] | None = None
    region: Mask | None = None
    placement: Any = None
    corner: tuple[int, ...] = (0, 0, 0)

    def __post_init__(self) -> None:
        pixels, axis, hidden = _channels_last(numeric(self.pixels), self.channel_axis)
        shape = pixels.shape[:axis]
        if len(shape) not in (2, 3) or not pixels.size:
            raise ImageError(
                "an image must have shape (H, W), (H, W, 3) or, for a volume, (D, H, W), "
                f"not {np.shape(self.pixels)}"
            )
        region = None if self.region is None else np.asarray(self.region, dtype=bool)
        if region is not None and region.shape != shape:
            raise ImageError(f"the region has shape {region.shape}, but the image has {shape}")
        if hidden is not None:
            region = ~hidden if region is None else region & ~hidden
        spacing = None if self.spacing is None else tuple(map(float, np.ravel(self.spacing)))
        if spacing and (len(spacing) != len(shape) or not all(0 < s < np.inf for s in spacing)):
            raise ImageError(f"spacing must be {len(shape)} positive numbers, not {spacing}")
        vars(self).update(pixels=pixels, channel_axis=axis, spacing=spacing, region=region)

    @classmethod
    def of(cls, image: Any) -> "Image":
        """Interpret a bare array: a short last axis holds channels, and any other is spatial."""
        if isinstance(image, Image):
            return image
        pixels = numeric(image)
        return cls(pixels, -1 if has_channels(pixels.shape) else None)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.pixels, dtype=dtype, copy=copy)

    def __repr__(self) -> str:
        spacing = f" of {dimensions(self.spacing)} mm" if self.spacing else ""
        colour = ", colour" if self.channel_axis else ""
        region = "" if self.region is None else f", {self.region_size:,} inside"
        return f"<Image {dimensions(self.shape)}{spacing}{colour}, {self.pixels.dtype}{region}>"

    @property
    def shape(self) -> tuple[int, ...]:
        """The lengths of the spatial axes."""
        return self.pixels.shape[: self.channel_axis]

    @property
    def is_volume(self) -> bool:
        """Whether there are three spatial axes."""
        return len(self.shape) == 3

    @property
    def region_size(self) -> int:
        """The number of pixels that are measured."""
        if self.region is None:
            return self.pixels.size // (3 if self.channel_axis else 1)
        return int(np.count_nonzero(self.region))

    def whole(self) -> "Image":
        """Give the image in memory. Only a slide is not there already."""
        return self

    def overview(self) -> "Image":
        """Give what can be looked at whole: the image itself, or a slide's thumbnail."""
        return self

    def within(self, region: Mask | None) -> Self:
        """Narrow the region to its part inside another."""
        if region is None:
            return self
        return replace(self, region=region if self.region is None else self.region & region)

    def part(self, origin: Sequence[int], shape: Sequence[int]) -> Self:
        """Cut out the box of this shape whose first pixel is `origin`, as a copy."""
        if tuple(shape) == self.shape:
            return self
        box = tuple(slice(start, start + side) for start, side in zip(origin, shape, strict=True))
        placement = self.placement and self.placement.regridded(origin)
        region = None if self.region is None else self.region[box].copy()
        return replace(self, pixels=self.pixels[box].copy(), region=region, placement=placement)

    def around_region(self, margin: int) -> Self:
        """Keep only the box round the region and `margin` pixels more, which measures the same."""
        if self.region is None or not (box := bounding_box(self.region, margin)):
            return self
        return self.cut(box)

    def cut(self, box: tuple[slice, ...]) -> Self:
        """Give a `part` that remembers where it lay."""
        part = self.part([side.start for side in box], [side.stop - side.start for side in box])
        return self if part is self else replace(part, corner=moved(self.corner, box))

    def masked(self) -> Array:
        """Give the pixels, as a masked array if there is a region."""
        if self.region is None:
            return self.pixels
        outside = ~self.region[..., None].repeat(3, -1) if self.channel_axis else ~self.region
        return np.ma.MaskedArray(self.pixels, outside)


@dataclass(frozen=True, eq=False)
class Batch:
    """Samples of one shape and type along a first axis, which features measure in one call.

    Attributes
    ----------
    pixels : ndarray of shape (n, *shape), and a last axis of 3 if in colour
        A masked array if the samples are regions.
    channel_axis, spacing, corner
        As in `Image`.
    white : float
        The full scale of the type that the image was stored in; NaN if the type does not say.
    """

    pixels: Array
    channel_axis: int | None
    white: float
    spacing: tuple[float, ...] | None = None
    corner: tuple[int, ...] = (0, 0, 0)

    @classmethod
    def of(cls, image: Image, windows: Array | None = None) -> "Batch":
        """Give the batch of one image, or of windows that were cut from it."""
        pixels = image.masked()[None] if windows is None else windows
        return cls(pixels, image.channel_axis, white_of(pixels), image.spacing, image.corner)

    def stack(self) -> Stack:
        """Give the samples as the kernels take them. Any channels are measured jointly."""
        stack = Stack.of(self.pixels, self.white, joint=self.channel_axis is not None)
        return stack._replace(corner=self.corner)

    def __len__(self) -> int:
        return len(self.pixels)

    def __iter__(self) -> Iterator[Array]:
        return iter(self.pixels)

    @property
    def shape(self) -> tuple[int, ...]:
        """The lengths of each sample's spatial axes."""
        return self.pixels.shape[1 : self.channel_axis]


def has_channels(shape: Sequence[int]) -> bool:
    """Tell whether a bare array of this shape is taken to end in a channel axis."""
    return len(shape) > 2 and shape[-1] in _CHANNEL_COUNTS


def is_one_picture(shape: Sequence[int]) -> bool:
    """Tell one bare picture from a stack of them."""
    return len(shape) - has_channels(shape) == 2


def dimensions(sides: Sequence[float]) -> str:
    """Write a shape or a spacing as people do: 20x30."""
    return "x".join(f"{side:g}" if isinstance(side, float) else str(side) for side in sides)


def _channels_last(array: Array, axis: int | None) -> tuple[Array, int | None, Mask | None]:
    """Give plain grey or RGB pixels, their channel axis, and which are masked or transparent."""
    hidden: Any = np.ma.getmaskarray(array) if np.ma.isMaskedArray(array) else None
    pixels = np.ma.getdata(array)
    if axis is None:
        return pixels, None, hidden
    if axis not in range(-array.ndim, array.ndim) or array.shape[axis] not in _CHANNEL_COUNTS:
        raise ImageError(f"axis {axis} of shape {array.shape} does not hold 1, 3 or 4 channels")
    pixels = pixels if axis == -1 else np.moveaxis(pixels, axis, -1)
    hidden = None if hidden is None else hidden.any(axis)
    if pixels.shape[-1] == 4 and (clear := pixels[..., 3] == 0).any():
        hidden = clear if hidden is None else hidden | clear
        pixels = pixels * ~clear[..., None]  # as from a file, so that nothing can read them
    return (
        (pixels[..., 0], None, hidden) if pixels.shape[-1] == 1 else (pixels[..., :3], -1, hidden)
    )

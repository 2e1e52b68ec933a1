"""An image with what is known about it, and a batch of samples."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from entrotex.errors import ImageError
from entrotex.measures.inputs import Array, Stack, numeric, white_of
from entrotex.measures.packing import bounding_box, moved

Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False, repr=False)
class Image:
    """A picture or a volume, with what is known about it. ``np.asarray(image)`` gives its pixels.

    Parameters
    ----------
    pixels : array-like of shape (H, W) or (D, H, W), and a channel axis if in colour
        The spatial axes are in the order (slice, row, column). A masked array gives its region.
    channel_axis : int, optional
        The axis of the channels, which is moved to the end. By default the image is grey. Three
        channels are red, green and blue. If they come last and a fourth is mostly opaque or clear,
        that is opacity, and clear pixels are outside the region. Of any other channels, a command
        measures the one that its ``channel`` names.
    spacing : sequence of float, optional
        The millimetres between pixels along each spatial axis.
    region : array-like of the spatial shape, optional
        Non-zero where the image is to be measured. By default, everywhere.
    placement : optional
        Where the pixels lie in a scanner's space.
    corner : (slice, row, column)
        Where it was cut from a larger image, whose blocks its coarse scales then keep to.
    layout : optional
        Which channel and time point of its file it is, and how it was turned.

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
    layout: Any = None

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

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.pixels, dtype=dtype, copy=copy)

    def __repr__(self) -> str:
        spacing = f" of {dimensions(self.spacing)} mm" if self.spacing else ""
        count = self.channel_count
        colour = {1: "", 3: ", colour"}.get(count, f", {count} channels")
        region = "" if self.region is None else f", {self.region_size:,} inside"
        return f"<Image {dimensions(self.shape)}{spacing}{colour}, {self.pixels.dtype}{region}>"

    @property
    def shape(self) -> tuple[int, ...]:
        """The lengths of the spatial axes."""
        return self.pixels.shape[: self.channel_axis]

    @property
    def channel_count(self) -> int:
        """1 for grey, 3 for colour, or the number of other channels."""
        return self.pixels.shape[-1] if self.channel_axis else 1

    @property
    def is_volume(self) -> bool:
        """Whether there are three spatial axes."""
        return len(self.shape) == 3

    @property
    def region_size(self) -> int:
        """The number of pixels that are measured."""
        if self.region is None:
            return self.pixels.size // self.channel_count
        return int(np.count_nonzero(self.region))

    def is_constant(self) -> bool:
        """Tell whether every pixel that is measured has one value, or one colour."""
        middle = self.shape[0] // 2
        for rows in (slice(middle, middle + 1), slice(None)):  # one row settles it for nearly all
            pixels = (
                self.pixels[rows] if self.region is None else self.pixels[rows][self.region[rows]]
            )
            values = pixels.reshape(-1, self.channel_count)
            if (values != values[:1]).any():
                return False
        return True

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
        outside = ~self.region
        if self.channel_axis:
            outside = outside[..., None].repeat(self.channel_count, -1)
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


def is_opacity(channel: Array) -> bool:
    """Tell opacity, which is mostly full wherever it is not zero, from a measured channel."""
    values = np.ma.getdata(channel)
    visible = np.count_nonzero(values)
    return bool(visible and 2 * np.count_nonzero(values == values.max()) > visible)


def dimensions(sides: Sequence[float]) -> str:
    """Write a shape or a spacing as people do: 20x30."""
    return "x".join(f"{side:g}" if isinstance(side, float) else str(side) for side in sides)


def _channels_last(array: Array, axis: int | None) -> tuple[Array, int | None, Mask | None]:
    """Give plain pixels, their channel axis, and which are masked or transparent."""
    hidden: Any = np.ma.getmaskarray(array) if np.ma.isMaskedArray(array) else None
    pixels = np.ma.getdata(array)
    if axis is None:
        return pixels, None, hidden
    if axis not in range(-array.ndim, array.ndim):
        raise ImageError(f"an array of shape {array.shape} has no axis {axis} to hold channels")
    is_last = axis in (-1, array.ndim - 1)
    pixels = pixels if is_last else np.moveaxis(pixels, axis, -1)
    hidden = None if hidden is None else hidden.any(axis)
    if pixels.shape[-1] == 1:
        return pixels[..., 0], None, hidden
    if is_last and pixels.shape[-1] == 4 and is_opacity(pixels[..., 3]):
        clear = pixels[..., 3] == 0
        pixels = pixels[..., :3]
        if clear.any():
            hidden = clear if hidden is None else hidden | clear
            pixels = pixels * ~clear[..., None]  # as from a file, so that nothing can read them
    return pixels, -1, hidden

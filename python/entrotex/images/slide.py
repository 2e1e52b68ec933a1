"""An image that is too large to hold, and so reads its parts on demand."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import product
from typing import Any, Protocol

import numpy as np
from PIL.Image import Resampling, fromarray

from entrotex.errors import ImageError
from entrotex.images.geometry import rounded
from entrotex.images.image import Image, Mask, dimensions
from entrotex.measures.inputs import Array

MAX_SLIDE_SIDE = 2**20
MAX_WHOLE_PIXELS = 16384 * 16384
#: A level serves as it is for a spacing within this share of its own: scanners differ so much.
SAME_LEVEL = 0.03

_OVERVIEW_SIDE = 2048
_BLOCK_SIDE = 2048

#: Pixels, which of them hold a measurement (None if all do), and the names of the damaged tiles.
Read = tuple[Array, Mask | None, list[str]]


class Level(Protocol):
    """One resolution of a slide. It is hashable, and equal only while its file is unchanged."""

    @property
    def shape(self) -> tuple[int, ...]:
        """Rows and columns, and 3 if it is in colour."""

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of its pixels."""

    def __hash__(self) -> int: ...

    def read(self, origin: Sequence[int], shape: Sequence[int]) -> Read:
        """Decode a box."""


class Slide(Image):
    """A picture that stays in its file. `part` reads a box of it, and ``pixels`` reads it all.

    Attributes
    ----------
    levels : tuple
        The file's resolutions, the full one first.
    zoom : (float, float)
        How many pixels of the full resolution lie between two of its own rows, and columns.
    """

    levels: tuple[Level, ...]
    zoom: tuple[float, ...]

    def __init__(
        self,
        levels: Sequence[Level],
        spacing: Any = None,
        zoom: Sequence[float] = (1.0, 1.0),
        layout: Any = None,
    ) -> None:
        axis = -1 if len(levels[0].shape) == 3 else None
        vars(self).update(
            levels=tuple(levels),
            spacing=spacing,
            zoom=tuple(zoom),
            channel_axis=axis,
            layout=layout,
        )

    def __repr__(self) -> str:
        spacing = f" of {dimensions(self.spacing)} mm" if self.spacing else ""
        colour = ", colour" if self.channel_axis else ""
        return f"<Slide {dimensions(self.shape)}{spacing}{colour}, {self.levels[0].dtype}>"

    @property
    def pixels(self) -> Array:
        """All its pixels, if they are within the limit of what is read whole."""
        return self.whole().pixels

    @property
    def region(self) -> Mask | None:
        """What the file does not mark as transparent. This too reads it whole."""
        return self.whole().region

    @cached_property
    def shape(self) -> tuple[int, ...]:
        """Rows and columns."""
        level, steps = self._source
        return tuple(max(1, int(n / s + 1e-6)) for n, s in zip(level.shape, steps, strict=False))

    @property
    def channel_count(self) -> int:
        """1 for grey, or 3 for colour."""
        return 3 if self.channel_axis else 1

    def whole(self) -> Image:
        """Read it into memory."""
        return self._whole

    def overview(self) -> Image:
        """Give a thumbnail, of at most 2048 pixels a side."""
        return _overview(self.levels)[0]

    def unscanned(self) -> Mask | None:
        """Mark on the thumbnail what the file leaves out; None if it could be damage instead."""
        overview, damaged = _overview(self.levels)
        return None if damaged or overview.region is None else ~overview.region

    def within(self, region: Mask | None) -> Any:
        """Narrow the region to its part inside another, which reads it whole."""
        return self if region is None else self.whole().within(region)

    def part(self, origin: Sequence[int], shape: Sequence[int]) -> Any:
        """Read the box of this shape whose first pixel is `origin`, or name its damaged tiles."""
        image, damaged = self.read(origin, shape)
        if damaged:
            raise ImageError(describe_damage(damaged))
        return image

    def at(self, spacing: float | Sequence[float]) -> "Slide":
        """Give the slide at another spacing: a level of the file, or the next finer one reduced."""
        if self.spacing is None:
            raise ImageError(
                "it states no spacing, so it cannot be brought to "
                f"{dimensions(np.ravel(spacing).tolist())} mm; give its own with --pixel-size MM "
                "(pixel_size= in Python)"
            )
        if np.size(spacing) > 2:
            raise ImageError("it is a slide, but the spacing to measure at is a volume's")
        full = np.divide(self.spacing, self.zoom)
        zoom = np.divide(spacing, full)
        if zoom.min() < 1 / 8:
            raise ImageError(
                f"its spacing is {dimensions(full.tolist())} mm, far coarser than the one asked for"
            )
        for own in map(self._zoom_of, self.levels):
            zoom = np.array(own) if np.allclose(own, zoom, rtol=SAME_LEVEL, atol=0) else zoom
        return Slide(self.levels, rounded(full * zoom), zoom.tolist(), self.layout)

    def read(self, origin: Sequence[int], shape: Sequence[int]) -> tuple[Image, list[str]]:
        """Read a box, and name its damaged tiles, which are left black and outside its region."""
        if min(origin) < 0 or min(shape) < 1 or (np.add(origin, shape) > self.shape).any():
            raise ImageError(f"the box of {dimensions(shape)} at {tuple(origin)} is not inside it")
        if math.prod(shape) > MAX_WHOLE_PIXELS:
            raise ImageError(
                f"it has {dimensions(shape)} pixels, over the limit of {MAX_WHOLE_PIXELS:,} for "
                "what is read whole; give --tile or a coarser --spacing, or predict with --map"
            )
        level, steps = self._source
        if steps == (1, 1):
            pixels, region, damaged = level.read(origin, shape)
            return Image(pixels, self.channel_axis, self.spacing, region), damaged
        pixels = np.empty((*shape, *level.shape[2:]), level.dtype)
        region, damaged = np.ones(shape, bool), []
        for start, size, box in blocks(shape, max(1, int(_BLOCK_SIDE / max(1, *steps)))):
            pixels[box], sound, lost = _reduced(level, np.add(origin, start), size, steps)
            region[box], damaged = True if sound is None else sound, damaged + lost
        image = Image(pixels, self.channel_axis, self.spacing, None if region.all() else region)
        return image, list(dict.fromkeys(damaged))

    @cached_property
    def _whole(self) -> Image:
        image: Image = self.part((0, 0), self.shape)
        return image

    @cached_property
    def _source(self) -> tuple[Level, tuple[float, ...]]:
        """The coarsest level that is fine enough, and the steps between pixels within it."""
        steps = [(level, np.divide(self.zoom, self._zoom_of(level))) for level in self.levels]
        level, step = [steps[0], *(each for each in steps if each[1].min() > 1 - 1e-3)][-1]
        return level, tuple(step.round(9).tolist())

    def _zoom_of(self, level: Level) -> tuple[float, ...]:
        """A level's sides are rounded, so a factor that is whole but for that is taken as whole."""
        sides = zip(self.levels[0].shape[:2], level.shape, strict=False)
        return tuple(
            float(round(full / own)) if abs(full / round(full / own) - own) <= 1 else full / own
            for full, own in sides
        )


def check_sides(sides: Sequence[int]) -> None:
    """Refuse a slide's size from its header."""
    if max(sides) > MAX_SLIDE_SIDE:
        raise ImageError(f"a side of it is over the limit of {MAX_SLIDE_SIDE:,} pixels")


def describe_damage(tiles: Sequence[str]) -> str:
    """Name damaged tiles, for a message."""
    more = f" and {len(tiles) - 100:,} more" * (len(tiles) > 100)
    return f"{len(tiles):,} tile(s) are damaged or truncated: {', '.join(tiles[:100])}{more}"


def blocks(shape: Sequence[int], side: int) -> Iterator[tuple[Any, Any, tuple[slice, ...]]]:
    """Cover a shape with squares, each as its first pixel, its shape and its slices."""
    for start in product(*(range(0, length, side) for length in shape)):
        size = [min(side, length - first) for first, length in zip(start, shape, strict=True)]
        yield start, size, tuple(slice(a, a + n) for a, n in zip(start, size, strict=True))


@lru_cache(maxsize=4)  # without a pyramid it costs a reading of the whole file
def _overview(levels: tuple[Level, ...]) -> tuple[Image, list[str]]:
    zoom = 2.0 ** max(0, math.ceil(math.log2(max(levels[0].shape) / _OVERVIEW_SIDE)))
    small = Slide(levels, zoom=[min(zoom, side) for side in levels[0].shape[:2]])
    return small.read((0, 0), small.shape)


def _reduced(level: Level, origin: Array, shape: Sequence[int], steps: Sequence[float]) -> Read:
    """Average whole blocks where the step is whole, and else interpolate without aliasing."""
    is_whole = all(step % 1 == 0 for step in steps)
    start = origin * steps
    stop = np.minimum((origin + shape) * steps, level.shape[:2])
    margin = 0 if is_whole else max(1, *steps) + 1
    first = np.maximum(start - margin, 0).astype(int)
    last = np.minimum(np.ceil(stop + margin), level.shape[:2]).astype(int)
    pixels, region, damaged = level.read(first.tolist(), (last - first).tolist())
    box: Any = (*(start - first)[::-1], *(stop - first)[::-1])

    def resized(values: Array) -> Array:
        picture = fromarray(values)
        if is_whole:
            return np.asarray(picture.reduce((int(steps[1]), int(steps[0]))))
        return np.asarray(picture.resize((shape[1], shape[0]), Resampling.BILINEAR, box))

    if pixels.dtype == np.uint8:
        small = resized(pixels)
    else:
        planes = np.moveaxis(np.atleast_3d(pixels), -1, 0).astype(np.float32, order="C")
        small = np.dstack(list(map(resized, planes))).reshape(*shape, *pixels.shape[2:])
        small = small if pixels.dtype.kind == "f" else np.rint(small)
    return small, None if region is None else resized((~region).astype(np.float32)) == 0, damaged

"""The one sampler: whole images, centre crops, tiles and sliding windows."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypedDict

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from entrotex import _checks as check
from entrotex.errors import ImageError, ParameterError
from entrotex.images.image import Batch, Image, Mask, dimensions
from entrotex.measures.inputs import Array, Floats

#: The first pixel of each sample, of shape (samples, spatial axes).
Origins = NDArray[np.int64]

MAX_WINDOWS = 2**25
#: Spacings that differ by less than this share are not worth an interpolation.
SAME_SPACING = 1e-3
_BATCH_PIXELS = 2**22
_LEAST = {"crop": 1, "tile": 1, "step": 1, "resize": 1, "mask_label": 0, "channel": 0, "time": 0}


class SamplingOptions(TypedDict, total=False):
    """The fields of `Sampling`, as the keyword arguments that the commands share."""

    crop: int | None
    tile: int | None
    step: int | None
    min_mask_share: float
    mask_label: int | str | None
    spacing: float | Sequence[float] | None
    range: Sequence[float] | None
    channel: int | None
    time: int | None
    pixel_size: float | Sequence[float] | None
    keep_glass: bool
    resize: int | None


@dataclass(frozen=True)
class Sampling:
    """How images are cut into samples. By default each image, or its region, is one sample.

    Parameters
    ----------
    crop : int, optional
        Side of the centre crop.
    tile : int, optional
        Side of the tiles, taken from the top-left, row by row.
    step : int, optional
        Distance between tiles. By default they touch; a smaller step makes them overlap.
    resize : int, optional
        First scale each picture so that its shorter side has this many pixels. Places, maps and
        masks are still given in its own pixels.
    min_mask_share : float, default=0
        Share of a tile that its mask must cover for the label 1. At 0, any pixel does.
    mask_label : int or str, optional
        In masks of several regions, the number or the name of the one that is inside; ``"any"``
        for their union; or ``"all"`` for one sample a region or, with `tile`, one class a region.
    spacing : float or sequence of float, optional
        Resample to this many millimetres, along all axes or along each (slice, row, column).
    range : (low, high), optional
        Measure only the pixels whose values lie within it.
    channel, time : int, optional
        The channel and the time point, counted from 0, in files that have several.
    pixel_size : float or sequence of float, optional
        The spacing, in millimetres, of the images that state none.
    keep_glass : bool, default=False
        Also measure the tiles of a slide that lie on bare glass.
    """

    crop: int | None = None
    tile: int | None = None
    step: int | None = None
    min_mask_share: float = 0.0
    mask_label: int | str | None = None
    spacing: Any = None
    range: Any = None
    channel: int | None = None
    time: int | None = None
    keep_glass: bool = False
    resize: int | None = None
    pixel_size: Any = None
    #: No option, but what a model's training images stated. See `extraction.scaling.sampling_for`.
    trained_spacing: Any = None

    def __post_init__(self) -> None:
        fields = vars(self)
        if isinstance(self.mask_label, str) and self.mask_label.isdecimal():
            fields["mask_label"] = int(self.mask_label)
        for name, least in _LEAST.items():
            if fields[name] is not None and not (
                name == "mask_label" and isinstance(fields[name], str)
            ):
                fields[name] = check.integer(name, fields[name], least)
        for name in ("spacing", "pixel_size", "trained_spacing"):
            if fields[name] is not None:
                fields[name] = _lengths(name, fields[name])
        if self.range is not None:
            ends = tuple(
                check.number("range", end, -np.inf, np.inf) for end in _numbers(self.range)
            )
            if len(ends) != 2 or not ends[0] <= ends[1]:
                raise check.refuse("range", self.range, "a low and a high value")
            fields["range"] = ends
        fields["min_mask_share"] = check.number("min_mask_share", self.min_mask_share, 0, 1)
        fields["keep_glass"] = check.flag("keep_glass", self.keep_glass)
        if self.crop and self.tile:
            raise ParameterError("crop and tile are two ways to sample an image; give one of them")
        if self.resize and self.spacing:
            raise ParameterError("resize and spacing are two ways to scale an image; give one")
        if self.resize and self.resize < (side := self.tile or self.crop or 0):
            raise check.refuse("resize", self.resize, f"at least a sample's side, {side}")
        if not self.tile and (self.step or self.min_mask_share):
            name = "step" if self.step else "min_mask_share"
            raise ParameterError(f"{name} applies to tiles; give tile as well")

    def options(self) -> dict[str, Any]:
        """Give the options that were set."""
        options = {name: getattr(self, name) for name in SamplingOptions.__annotations__}
        return {name: value for name, value in options.items() if value != getattr(Sampling, name)}

    @property
    def stride(self) -> int:
        """Distance between tiles, in pixels."""
        return self.step or self.tile or 1

    @property
    def is_detector(self) -> bool:
        """Whether the samples are tiles that are inside a mask or outside, not of named classes."""
        return bool(self.tile) and self.mask_label != "all"

    def size(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        """Give the shape of each sample of an image of this shape."""
        side = self.tile or self.crop
        if side is not None and side > min(shape):
            raise ImageError(
                f"the image is {dimensions(shape)} pixels, too small for a "
                f"{'window' if self.tile else 'crop'} of {side}; at most {min(shape)} would fit"
            )
        return shape if side is None else (side,) * len(shape)

    def origins(self, shape: tuple[int, ...], *, cover_edges: bool = False) -> Origins:
        """Give the first pixel of each sample, row by row.

        With `cover_edges`, tiles aligned to the far edges take in the remainder.
        """
        if not self.tile:
            return np.subtract(shape, self.size(shape), dtype=np.int64)[None] // 2
        return grid_of(self.starts(shape, cover_edges=cover_edges))

    def starts(
        self, shape: tuple[int, ...], *, cover_edges: bool = False, limit: float = MAX_WINDOWS
    ) -> list[Array]:
        """Give the places along each axis at which tiles start."""
        spare = np.subtract(shape, self.size(shape)).tolist()
        starts = [np.arange(0, last + 1, min(self.stride, last + 1)) for last in spare]
        if cover_edges:
            starts = [np.union1d(axis, [last]) for axis, last in zip(starts, spare, strict=True)]
        if (count := math.prod(map(len, starts))) > limit:
            raise ImageError(
                f"a step of {self.stride} gives {count:,} windows, over the limit of "
                f"{limit:,} an image; take a larger step"
            )
        return starts

    def batches(self, image: Image, origins: Origins) -> Iterator[Batch]:
        """Cut the samples at `origins`, in batches of a bounded size. Windows have no region."""
        size = self.size(image.shape)
        if size == image.shape:
            yield Batch.of(image)
            return
        count = max(1, _BATCH_PIXELS // math.prod(size))
        for start in range(0, len(origins), count):
            yield Batch.of(image, _windows(image.pixels, origins[start : start + count], size))

    def counts(self, mask: Mask, origins: Origins) -> NDArray[np.int64]:
        """Count the pixels of each sample that lie inside the mask."""
        flat = (each.pixels.reshape(len(each), -1) for each in self.batches(Image(mask), origins))
        return np.concatenate([np.count_nonzero(windows, axis=1) for windows in flat])

    def whole_windows(self, image: Image, origins: Origins) -> NDArray[np.intp]:
        """Number the windows wholly inside the region: a part of one would measure its shape."""
        if image.region is None:
            return np.arange(len(origins))
        return np.flatnonzero(self.counts(~image.region, origins) == 0)

    def constant_windows(self, image: Image, origins: Origins) -> Mask:
        """Mark the windows that hold one value, or one colour."""
        size = np.array(self.size(image.shape))
        constant = np.ones(len(origins), bool)
        first = image.pixels[*origins.T].reshape(len(origins), -1)
        for offset in (size // 2, size - 1):  # these settle it for nearly all
            other = image.pixels[*(origins + offset).T].reshape(first.shape)
            constant &= (other == first).all(axis=1)
        if constant.any():
            found = []
            for batch in self.batches(image, origins[constant]):
                pixels = np.ma.getdata(batch.pixels).reshape(len(batch), -1, first.shape[1])
                found.append((pixels == pixels[:, :1]).all(axis=(1, 2)))
            constant[constant] = np.concatenate(found)
        return constant

    def tile_labels(self, codes: Array, origins: Origins) -> NDArray[np.int64]:
        """Give each tile the code that covers most of it, if that is enough, else 0.

        One class of several must cover over half of it, unless `min_mask_share` says otherwise.
        """
        labels, most = np.zeros((2, len(origins)), np.int64)
        for code in range(1, int(codes.max()) + 1):
            if (inside := codes if codes.dtype == bool else codes == code).any():
                counts = self.counts(inside, origins)
                labels[counts > most], most = code, np.maximum(most, counts)
        shares = most / math.prod(self.size(codes.shape))
        if self.min_mask_share or self.is_detector:
            return labels * (shares >= self.min_mask_share)
        return labels * (shares > 0.5)


def grid_of(starts: Sequence[Array]) -> Origins:
    """Give every combination of the starts along each axis, row by row."""
    grid = np.stack(np.meshgrid(*starts, indexing="ij"), axis=-1)
    return grid.reshape(-1, len(starts)).astype(np.int64, copy=False)


def _lengths(name: str, given: Any) -> float | tuple[float, ...]:
    lengths = tuple(check.positive(name, each) for each in _numbers(given))
    if len(lengths) not in (1, 2, 3):
        raise check.refuse(name, given, "one number, or one for each axis")
    return lengths if len(lengths) > 1 else lengths[0]


def _numbers(given: Any) -> Any:
    """Take a number, a sequence, or text as typed: 1, 3,1,1 or 3x1x1."""
    try:
        return np.ravel(re.split("[,x ]+", given) if isinstance(given, str) else given).astype(
            float
        )
    except (TypeError, ValueError):
        return [given]


def are_thick(spacing: Any) -> bool:
    """Tell whether slices lie at least twice as far apart as the pixels within one."""
    lengths = np.ravel(spacing or ())
    return len(lengths) == 3 and bool(lengths[0] >= 2 * lengths[1:].max())


def paint_tiles(
    values: Floats, origins: Origins, tile: int | Origins, shape: tuple[int, ...]
) -> NDArray[np.float32]:
    """Give each pixel the mean value of the tiles that cover it, or NaN if none does."""
    total, count = np.zeros((2, *shape), dtype=np.float32)
    starts, ends = origins.clip(0).tolist(), (origins + tile).tolist()
    for value, start, end in zip(values.tolist(), starts, ends, strict=True):
        box = tuple(map(slice, start, end))
        total[box] += value
        count[box] += 1
    with np.errstate(invalid="ignore"):
        return np.divide(total, count, out=total)


def _windows(pixels: Array, origins: Origins, size: tuple[int, ...]) -> Array:
    window = (*size, *pixels.shape[len(size) :])
    return np.asarray(sliding_window_view(pixels, window)[tuple(origins.T)]).reshape(-1, *window)

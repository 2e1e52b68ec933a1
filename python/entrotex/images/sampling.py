"""The one sampler: whole images, centre crops, tiles and sliding windows."""

from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from entrotex.errors import ImageError, ParameterError
from entrotex.io.masks import Mask
from entrotex.io.stored import Pixels

Origins = NDArray[np.int64]

MAX_WINDOWS = 2**25
_STACK_PIXELS = 2**22


@dataclass(frozen=True)
class Sampling:
    """How images are cut into samples. By default each image is one sample.

    Parameters
    ----------
    crop : int, optional
        Side of the centre crop.
    tile : int, optional
        Side of the tiles, taken from the top-left, row by row.
    step : int, optional
        Distance between tiles. By default they touch; a smaller step makes them overlap.
    min_mask_share : float, default=0
        Share of a tile that its mask must cover for the label 1. At 0, any pixel does.
    mask_label : int, optional
        The value that is inside, in masks of several labels.
    """

    crop: int | None = None
    tile: int | None = None
    step: int | None = None
    min_mask_share: float = 0.0
    mask_label: int | None = None

    def __post_init__(self) -> None:
        for name, least in (("crop", 1), ("tile", 1), ("step", 1), ("mask_label", 0)):
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, whole_number(name, value, least))
        share: object = self.min_mask_share
        if not isinstance(share, Real) or not 0 <= float(share) <= 1:
            raise ParameterError(f"min_mask_share must be a number from 0 to 1; got {share!r}")
        object.__setattr__(self, "min_mask_share", float(share))
        if self.crop and self.tile:
            raise ParameterError("crop and tile are two ways to sample an image; give one of them")
        if not self.tile and (self.step or self.min_mask_share):
            name = "step" if self.step else "min_mask_share"
            raise ParameterError(f"{name} applies to tiles; give tile as well")

    @property
    def stride(self) -> int:
        """Distance between tiles, in pixels."""
        return self.step or self.tile or 1

    def size(self, shape: tuple[int, ...]) -> tuple[int, int]:
        """Give the height and width of each sample of an image of this shape."""
        side = self.tile or self.crop
        if side is None:
            return shape[0], shape[1]
        if side > min(shape[:2]):
            raise ImageError(
                f"the image is {shape[0]}x{shape[1]} pixels, too small for a "
                f"{'window' if self.tile else 'crop'} of {side}; at most {min(shape[:2])} would fit"
            )
        return side, side

    def origins(self, shape: tuple[int, ...], *, cover_edges: bool = False) -> Origins:
        """Give the top-left pixel of each sample, row by row, as an (n, 2) array.

        With `cover_edges`, tiles aligned to the right and bottom edges take in the remainder.
        """
        height, width = self.size(shape)
        spare = shape[0] - height, shape[1] - width
        if not self.tile:
            return np.array([[spare[0] // 2, spare[1] // 2]], dtype=np.int64)
        starts = [np.arange(0, last + 1, min(self.stride, last + 1)) for last in spare]
        if cover_edges:
            starts = [np.union1d(axis, [last]) for axis, last in zip(starts, spare, strict=True)]
        if (count := len(starts[0]) * len(starts[1])) > MAX_WINDOWS:
            raise ImageError(
                f"a step of {self.stride} gives {count:,} windows, over the limit of "
                f"{MAX_WINDOWS:,} an image; take a larger step"
            )
        grid = np.stack(np.meshgrid(*starts, indexing="ij"), axis=-1)
        return grid.reshape(-1, 2).astype(np.int64)

    def stacks(self, image: Pixels, origins: Origins) -> Iterator[Pixels]:
        """Cut the samples at `origins`, as stacks of a bounded size. Masked arrays stay masked."""
        size = self.size(image.shape)
        count = max(1, _STACK_PIXELS // (size[0] * size[1]))
        for start in range(0, len(origins), count):
            part = origins[start : start + count]
            stack = _windows(np.ma.getdata(image), part, size)
            if np.ma.is_masked(image):
                stack = np.ma.MaskedArray(stack, _windows(np.ma.getmaskarray(image), part, size))
            yield stack

    def mask_shares(self, mask: Mask, origins: Origins) -> NDArray[np.float64]:
        """Give the share of each sample that lies inside the mask."""
        return np.concatenate([stack.mean(axis=(1, 2)) for stack in self.stacks(mask, origins)])

    def tile_labels(self, mask: Mask, origins: Origins) -> NDArray[np.int64]:
        """Label each tile 1 if the mask covers enough of it, else 0."""
        shares = self.mask_shares(mask, origins)
        return np.asarray((shares > 0) & (shares >= self.min_mask_share), dtype=np.int64)


def whole_number(name: str, value: object, least: int = 1) -> int:
    """Check a parameter that counts pixels."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ParameterError(f"{name} must be a whole number of at least {least}; got {value!r}")
    return int(value)


def paint_tiles(
    values: NDArray[np.float64], origins: Origins, tile: int, shape: tuple[int, ...]
) -> NDArray[np.float32]:
    """Give each pixel the mean value of the tiles that cover it, or NaN if none does."""
    total, count = np.zeros((2, *shape[:2]), dtype=np.float32)
    for value, (row, col) in zip(values.tolist(), origins.tolist(), strict=True):
        total[row : row + tile, col : col + tile] += value
        count[row : row + tile, col : col + tile] += 1
    with np.errstate(invalid="ignore"):
        return np.asarray(total / count)


def _windows(image: Pixels, origins: Origins, size: tuple[int, int]) -> Pixels:
    if len(origins) == 1 and size == image.shape[:2]:
        return image[None]  # no copy of a whole image
    views = sliding_window_view(image, (*size, *image.shape[2:]))
    return np.asarray(views[origins[:, 0], origins[:, 1]]).reshape(-1, *size, *image.shape[2:])

"""What every decoder returns, and the steps that they share."""

import struct
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from entrotex.errors import ImageError

Pixels = NDArray[Any]

MAX_PIXELS = 16384 * 16384
JPEG2K_START = b"\xffO\xffQ"

# EXIF and TIFF orientation -> (transpose, then flip rows, then flip columns)
_ORIENTATIONS = {
    2: (False, False, True),
    3: (False, True, True),
    4: (False, True, False),
    5: (True, False, False),
    6: (True, False, True),
    7: (True, True, True),
    8: (True, True, False),
}


@dataclass(frozen=True)
class StoredImage:
    """A file's pixels as they were decoded.

    Attributes
    ----------
    pixels : ndarray of shape (H, W) or (H, W, 3)
        Grey or RGB values, black being zero.
    alpha : ndarray of shape (H, W), optional
        Opacity, if the file has any.
    numbers : ndarray of shape (H, W), optional
        The stored numbers, where `pixels` shows something else: a palette's indices, or
        samples that were stretched to 8 bits.
    palette : ndarray of shape (n, 3), optional
        The colour of each number.
    missing : ndarray of bool, shape (H, W), optional
        Pixels that hold no measurement, whatever their opacity.
    orientation : int
        The EXIF orientation, not yet applied.
    lossy : bool
        Whether compression may have added noise.
    negative : bool
        Whether the writer shows the region of a mask in black.
    """

    pixels: Pixels
    alpha: Pixels | None = None
    numbers: Pixels | None = None
    palette: Pixels | None = None
    missing: Pixels | None = None
    orientation: int = 1
    lossy: bool = False
    negative: bool = False

    @property
    def outside(self) -> Pixels:
        """Mark the pixels that are wholly transparent or missing."""
        outside = np.zeros(self.pixels.shape[:2], bool) if self.alpha is None else self.alpha == 0
        return np.asarray(outside if self.missing is None else outside | self.missing)


def upright(plane: Pixels, orientation: int) -> Pixels:
    """Turn a stored array the way that a viewer shows it."""
    transpose, flip_rows, flip_columns = _ORIENTATIONS.get(orientation, (False,) * 3)
    plane = plane.swapaxes(0, 1) if transpose else plane
    return plane[:: -1 if flip_rows else 1, :: -1 if flip_columns else 1]


def cut_out(pixels: Pixels, outside: Pixels) -> Pixels:
    """Mask the pixels that are no part of a picture, and zero them so that nothing reads them."""
    if not outside.any():
        return pixels
    if outside.all():
        raise ImageError("every pixel is transparent or marked as no data")
    hidden = outside if pixels.ndim == 2 else outside[..., None].repeat(3, axis=2)
    values = np.where(hidden, pixels.dtype.type(0), np.ma.getdata(pixels))
    return np.ma.MaskedArray(values, hidden | np.ma.getmask(pixels))


def check_size(height: int, width: int) -> None:
    """Refuse a size from a file's header before any memory is taken for it."""
    if height * width > MAX_PIXELS:
        raise ImageError(
            f"it has {height}x{width} pixels, over the limit of {MAX_PIXELS:,}; cut it into parts"
        )
    if height < 1 or width < 1:
        raise ImageError("it has no pixels")


def jpeg2k_size(data: bytes) -> tuple[int, int]:
    """Give the rows and columns that a JPEG 2000 stream claims, which its decoder allocates."""
    width, height, left, top = struct.unpack_from(">4I", data, data.index(JPEG2K_START) + 8)
    return height - top, width - left


def check_one_picture(count: int, unit: str) -> None:
    """Refuse a stack or an animation, since its first picture would pass for all of it."""
    if count > 1:
        raise ImageError(f"it holds {count} {unit}, not one 2D image; open_image reads TIFF stacks")


def split_alpha(samples: Pixels) -> tuple[Pixels, Pixels | None]:
    """Split grey, grey + alpha, RGB or RGBA samples into colour and opacity."""
    count = 1 if samples.ndim == 2 else samples.shape[2]
    if count == 2:
        return samples[..., 0], samples[..., 1]
    if count == 4:
        return samples[..., :3], samples[..., 3]
    return (samples.reshape(samples.shape[:2]) if count == 1 else samples), None

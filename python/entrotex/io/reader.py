"""The one reader: an image file in, grey or RGB pixels at the file's own depth out."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from entrotex._output import FilePath as FilePath
from entrotex.errors import ImageError
from entrotex.images.colour import is_grey
from entrotex.io.pictures import decoder_for
from entrotex.io.stored import Pixels, StoredImage, cut_out, upright
from entrotex.measures.inputs import check_finite


def read_image(path: FilePath, *, allow_nan: bool = False) -> Pixels:
    """Read an image file as a viewer would show it, at the file's own depth.

    Palettes, white-is-zero, CMYK and EXIF orientation are applied; ImageJ's display tables are
    not. A picture whose three channels are equal is returned as grey.

    Parameters
    ----------
    path : str or path-like
        A PNG, JPEG, TIFF, BMP, GIF, WebP, PGM or PPM file. The content decides, not the suffix.
    allow_nan : bool, default=False
        Return NaN and infinite pixels instead of refusing them, to hide them under a mask.

    Returns
    -------
    ndarray of shape (H, W) or (H, W, 3)
        Usually uint8, uint16 or float32. Values are never clipped or rescaled. If some pixels
        are wholly transparent or hold the file's no-data value, it is a masked array, of which
        every measure and feature reads the rest.

    Raises
    ------
    ImageError
        If the file is missing, damaged, a stack, wholly transparent or too large. The message
        names it.
    """
    with naming(path):
        stored = decode(path)
        is_whole = stored.alpha is None and stored.missing is None
        pixels = stored.pixels if is_whole else cut_out(stored.pixels, stored.outside)
        pixels = upright(pixels, stored.orientation)
        if pixels.ndim == 3 and is_grey(np.ma.getdata(pixels)):
            pixels = pixels[..., 0]
        dtype = np.float32 if pixels.dtype == np.float16 else pixels.dtype.newbyteorder("=")
        pixels = pixels.astype(dtype, order="C", copy=False)
        if not allow_nan:
            check_finite(pixels)
    return pixels


def decode(path: FilePath) -> StoredImage:
    """Decode a file, with its alpha and palette. Errors give the cause but not the name."""
    try:
        with Path(path).open("rb") as file:
            name, decoder = decoder_for(file.read(16))
            file.seek(0)
            try:
                return decoder(file)
            except ImageError:
                raise
            except MemoryError as error:
                raise ImageError("there is not enough memory to read it") from error
            except Exception as error:  # decoders raise almost anything on damaged bytes
                raise ImageError(f"the {name} file is damaged or truncated ({error})") from error
    except FileNotFoundError as error:
        raise ImageError("no such file") from error
    except OSError as error:
        raise ImageError(f"the file cannot be read ({error.strerror})") from error


@contextmanager
def naming(name: FilePath) -> Iterator[None]:
    """Put a file's name before the message of any ImageError raised in the block."""
    try:
        yield
    except ImageError as error:
        raise ImageError(f"{os.fspath(name)}: {error.reason}") from error.__cause__

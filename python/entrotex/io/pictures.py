"""Decode PNG, JPEG, BMP, GIF, WebP and Netpbm files.

Pillow does it, except where it would cut or rescale the samples.
"""

import re
import struct
from collections.abc import Callable
from typing import BinaryIO

import numpy as np
from PIL import ExifTags
from PIL.BmpImagePlugin import BmpImageFile
from PIL.GifImagePlugin import GifImageFile
from PIL.ImageFile import ImageFile
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile
from PIL.PpmImagePlugin import PpmImageFile
from PIL.WebPImagePlugin import WebPImageFile

from entrotex.errors import ImageError
from entrotex.io.stored import (
    StoredImage,
    check_one_picture,
    check_size,
    cmyk_to_rgb,
    split_alpha,
)

_JPEG_FRAME_MARKERS = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}


def decoder_for(start: bytes) -> tuple[str, Callable[[BinaryIO], StoredImage]]:
    """Name the format that a file's first bytes announce, and give its decoder."""
    for name, signature, decoder in _FORMATS:
        if re.match(signature, start, re.DOTALL):
            return name, decoder
    if not start:
        raise ImageError("the file is empty")
    raise ImageError("not an image in a known format (PNG, JPEG, TIFF, BMP, GIF, WebP, PGM, PPM)")


def _from_pillow(image: ImageFile) -> StoredImage:
    _check_header(image)
    indices = np.array(image) if image.mode == "P" else None
    if image.mode in ("P", "PA"):
        samples = np.array(image.convert("RGBA" if image.has_transparency_data else "RGB"))
    elif image.mode == "CMYK":
        samples = cmyk_to_rgb(np.array(image))
    else:
        samples = np.array(image.convert("L") if image.mode == "1" else image)
    return StoredImage(*split_alpha(samples), indices, _orientation(image), image.format == "JPEG")


def _check_header(image: ImageFile) -> None:
    check_size(image.height, image.width)
    check_one_picture(getattr(image, "n_frames", 1), "frames")


def _orientation(image: ImageFile) -> int:
    orientation = image.getexif().get(ExifTags.Base.Orientation)
    return orientation if isinstance(orientation, int) else 1


def _png(file: BinaryIO) -> StoredImage:
    bit_depth = file.read(25)[24:]
    file.seek(0)
    image = PngImageFile(file)
    if bit_depth != b"\x10" or image.mode == "I;16":
        return _from_pillow(image)
    import imagecodecs

    _check_header(image)
    orientation = _orientation(image)
    file.seek(0)
    return StoredImage(*split_alpha(imagecodecs.png_decode(file.read())), orientation=orientation)


def _jpeg(file: BinaryIO) -> StoredImage:
    bits, height, width = _jpeg_frame_header(file)
    file.seek(0)
    if bits == 8:
        return _from_pillow(JpegImageFile(file))
    import imagecodecs

    check_size(height, width)
    return StoredImage(imagecodecs.jpeg8_decode(file.read()), lossy=True)


def _jpeg_frame_header(file: BinaryIO) -> tuple[int, int, int]:
    """Find the depth and size, which Pillow gives for 8-bit files only."""
    file.seek(2)
    while (segment := file.read(9))[:1] == b"\xff" and len(segment) == 9:
        marker, length, bits, height, width = struct.unpack(">xBHBHH", segment)
        if marker in _JPEG_FRAME_MARKERS:
            return bits, height, width
        file.seek(length - 7, 1)
    return 8, 0, 0  # Pillow reads past padding, or says what is wrong


def _netpbm(file: BinaryIO) -> StoredImage:
    image = PpmImageFile(file)
    codec, _, offset, arguments = image.tile[0]
    if image.mode in ("1", "F") or (codec == "raw" and image.mode != "I"):
        return _from_pillow(image)
    # Pillow would stretch these samples to 8 or 16 bits and round them.
    _check_header(image)
    largest = arguments[1] if isinstance(arguments, tuple) else 65535
    dtype = np.dtype(">u2" if largest > 255 else "u1")
    count = image.height * image.width * len(image.getbands())
    file.seek(offset)
    if codec == "ppm_plain":
        samples = np.array(re.sub(rb"#[^\r\n]*", b" ", file.read()).split()[:count], dtype=dtype)
    else:
        data = file.read()
        samples = np.frombuffer(data, dtype, min(count, len(data) // dtype.itemsize)).copy()
    if samples.size < count:
        raise ImageError(f"the file is truncated: it has {samples.size} of its {count} samples")
    return StoredImage(*split_alpha(samples.reshape(image.height, image.width, -1)))


def _tiff(file: BinaryIO) -> StoredImage:
    from entrotex.io.tiff import decode_tiff

    return decode_tiff(file)


_FORMATS: list[tuple[str, bytes, Callable[[BinaryIO], StoredImage]]] = [
    ("PNG", rb"\x89PNG", _png),
    ("JPEG", rb"\xff\xd8\xff", _jpeg),
    ("TIFF", rb"II[*+]\x00|MM\x00[*+]", _tiff),
    ("BMP", rb"BM.{12}[\x0c-\x7c]\x00", lambda file: _from_pillow(BmpImageFile(file))),
    ("GIF", rb"GIF8[79]a", lambda file: _from_pillow(GifImageFile(file))),
    ("WebP", rb"RIFF.{4}WEBP", lambda file: _from_pillow(WebPImageFile(file))),
    ("Netpbm", rb"P[1-6f]\s", _netpbm),
]

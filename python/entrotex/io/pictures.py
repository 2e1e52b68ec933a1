"""Decode PNG, JPEG, BMP, GIF, WebP and Netpbm files.

Pillow does it, except where it is slower, or would cut or rescale the samples.
"""

import re
import struct
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from io import BytesIO
from typing import Any, BinaryIO

import numpy as np
from PIL import ExifTags, Image
from PIL.BmpImagePlugin import BmpImageFile
from PIL.GifImagePlugin import GifImageFile
from PIL.ImageFile import ImageFile
from PIL.JpegImagePlugin import JpegImageFile
from PIL.PngImagePlugin import PngImageFile, PngStream
from PIL.PpmImagePlugin import PpmImageFile
from PIL.WebPImagePlugin import WebPImageFile

from entrotex.errors import ImageError
from entrotex.io.stored import StoredImage, check_one_picture, check_size, split_alpha

_JPEG_FRAME_MARKERS = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_JPEG_METADATA_MARKERS = range(0xE1, 0xEE)  # APP0 and APP14 give the colour space
_PNG_PIXEL_CHUNKS = (b"IHDR", b"PLTE", b"tRNS", b"acTL", b"fcTL", b"IDAT", b"IEND")
_PNG_PALETTE = 3
_INVERTING_TABLE = np.arange(255, -1, -1).repeat(3).reshape(-1, 3)


def decoder_for(start: bytes) -> tuple[str, Callable[[BinaryIO], StoredImage]]:
    """Name the format that a file's first bytes announce, and give its decoder."""
    for name, signature, decoder in _FORMATS:
        if re.match(signature, start, re.DOTALL):
            return name, decoder
    if not start:
        raise ImageError("the file is empty")
    raise ImageError(
        "not an image in a known format (PNG, JPEG, TIFF, BMP, GIF, WebP, PGM, PPM); "
        "open_image reads scans"
    )


def _from_pillow(image: ImageFile) -> StoredImage:
    _check_header(image)
    numbers = np.array(image) if image.mode in ("1", "P") else None
    palette = np.reshape(image.getpalette() or [], (-1, 3)) if image.mode == "P" else None
    mode = {"1": "L", "P": "RGB", "CMYK": "RGB"}.get(image.mode, image.mode)
    mode = "RGBA" if "transparency" in image.info else mode
    return StoredImage(
        *split_alpha(np.array(image if mode == image.mode else image.convert(mode))),
        numbers,
        palette,
        orientation=_orientation(image.info),
        negative=palette is not None and np.array_equal(palette, _INVERTING_TABLE),  # ImageJ's
    )


def _check_header(image: ImageFile) -> None:
    check_size(image.height, image.width)
    check_one_picture(getattr(image, "n_frames", 1), "frames")


def _orientation(metadata: dict[Any, Any]) -> int:
    """Find the orientation in EXIF or XMP. Like a viewer, ignore a block that cannot be read."""
    if not metadata:
        return 1
    holder = Image.Image()
    holder.info = metadata
    with suppress(Exception):
        return int(holder.getexif()[ExifTags.Base.Orientation])
    return 1


def _png(file: BinaryIO) -> StoredImage:
    """Decode the pixels apart from the metadata, which Pillow refuses if damaged or large."""
    data = file.read()
    kept, metadata, place = [data[:8]], {}, 8
    while place + 8 <= len(data) and kept[-1][4:8] != b"IEND":
        length, kind = struct.unpack_from(">I4s", data, place)
        chunk = data[place : (place := place + length + 12)]
        if kind in _PNG_PIXEL_CHUNKS:
            kept.append(chunk)
        elif kind in (b"eXIf", b"tEXt", b"zTXt", b"iTXt"):
            with suppress(Exception), PngStream(BytesIO(chunk[8:])) as stream:
                stream.call(kind, 0, length)
                metadata.update(stream.im_info)
    stored = _png_pixels(b"".join(kept), any(chunk[4:8] == b"acTL" for chunk in kept))
    return replace(stored, orientation=_orientation(metadata)) if metadata else stored


def _png_pixels(data: bytes, is_animated: bool) -> StoredImage:
    """Decode with libpng, which is quicker than Pillow but gives no palette's numbers."""
    import imagecodecs

    width, height, bits, colour_type = struct.unpack_from(">IIBB", data, 16)
    if colour_type == _PNG_PALETTE:
        return _from_pillow(PngImageFile(BytesIO(data)))
    if is_animated:
        _check_header(PngImageFile(BytesIO(data)))
    check_size(height, width)
    pixels, alpha = split_alpha(imagecodecs.png_decode(data))
    return StoredImage(pixels, alpha, pixels // (255 // (2**bits - 1)) if bits < 8 else None)


def _jpeg(file: BinaryIO) -> StoredImage:
    """Decode the pixels apart from the metadata."""
    data = file.read()
    kept, metadata, place = [data[:2]], dict[str, bytes](), 2
    height = width = channels = 0
    while header := re.match(rb"\xff([\xc0-\xcf\xdb-\xfe])(..)", data[place : place + 4], re.S):
        marker = ord(header[1])
        segment = data[place : (place := place + 2 + int.from_bytes(header[2]))]
        if marker in _JPEG_FRAME_MARKERS:
            height, width, channels = struct.unpack_from(">HHB", segment, 5)
        if marker not in _JPEG_METADATA_MARKERS:
            kept.append(segment)
        elif marker == 0xE1:
            metadata.setdefault("exif" if segment[4:8] == b"Exif" else "xmp", segment[4:])
    has_end = data.rfind(b"\xff\xd9", place) >= 0
    data = b"".join([*kept, memoryview(data)[place:]])
    if has_end and channels in (1, 3):
        import imagecodecs

        check_size(height, width)
        pixels = imagecodecs.jpeg8_decode(data)
    else:  # libjpeg alone converts no CMYK, and fills in what a cut stream lacks
        pixels = _from_pillow(JpegImageFile(BytesIO(data))).pixels
    return StoredImage(pixels, orientation=_orientation(metadata), lossy=True)


def _webp(file: BinaryIO) -> StoredImage:
    data = file.read()
    lossy = re.match(rb"RIFF.{4}WEBP(VP8 |VP8X.*?VP8 .{7}\x9d\x01\x2a)", data, re.DOTALL)
    return replace(_from_pillow(WebPImageFile(BytesIO(data))), lossy=bool(lossy))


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
    ("WebP", rb"RIFF.{4}WEBP", _webp),
    ("Netpbm", rb"P[1-6f]\s", _netpbm),
]

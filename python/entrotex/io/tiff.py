"""Decode TIFF files with tifffile, which keeps every depth."""

from typing import Any, BinaryIO

import numpy as np
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from entrotex.errors import ImageError
from entrotex.io.stored import (
    Pixels,
    StoredImage,
    check_one_picture,
    check_size,
    cmyk_to_rgb,
    split_alpha,
)

_JPEG = (COMPRESSION.JPEG, COMPRESSION.OJPEG)
_MOST_SAMPLES = 5  # CMYK and alpha


def decode_tiff(file: BinaryIO) -> StoredImage:
    """Decode the one full-size page of a TIFF file."""
    with tifffile.TiffFile(file) as tiff:
        page = _only_page(tiff)
        _check_header(page, tiff.filehandle.size)
        planes = page.asarray(squeeze=False)[:, 0]
        # Only one of the first (planar) and last (interleaved) axes is longer than 1.
        samples = np.moveaxis(planes, 0, -1).reshape(page.imagelength, page.imagewidth, -1)
        pixels, alpha = _grey_or_rgb(samples, page)
        return StoredImage(
            pixels,
            alpha,
            indices=samples[..., 0] if page.photometric == PHOTOMETRIC.PALETTE else None,
            orientation=int(page.tags.valueof("Orientation", 1)),
            lossy=page.compression in _JPEG,
        )


def _only_page(tiff: tifffile.TiffFile) -> Any:
    pages = [page.aspage() for page in tiff.pages]
    if not pages:
        raise ImageError("the TIFF file is damaged or cut short: it has no page")
    # Thumbnails and the levels of a pyramid are copies of the picture, not other pictures.
    pictures = [page for page in pages if not (page.is_reduced or page.is_mask)] or pages
    check_one_picture(len(pictures), "pages")
    check_one_picture(pictures[0].imagedepth, "slices")
    # ImageJ writes a large stack as one page followed by raw slices.
    check_one_picture(int((tiff.imagej_metadata or {}).get("images", 1)), "slices")
    return pictures[0]


def _check_header(page: Any, file_size: int) -> None:
    check_size(page.imagelength, page.imagewidth)
    if page.is_tiled:
        check_size(page.tilelength, page.tilewidth)
    if page.samplesperpixel > _MOST_SAMPLES:
        raise _too_many_channels(page.samplesperpixel)
    if page.dtype is None or page.dtype.kind not in "buif":
        raise ImageError(f"its samples ({page.dtype or 'of an unknown type'}) are not real numbers")
    ends = (start + size for start, size in zip(page.dataoffsets, page.databytecounts, strict=True))
    if max(ends, default=file_size + 1) > file_size:
        raise ImageError("the TIFF file is truncated: its pixels run past its end")


def _too_many_channels(count: int) -> ImageError:
    return ImageError(f"it has {count} channels, not grey or RGB; save each as its own file")


def _grey_or_rgb(samples: Pixels, page: Any) -> tuple[Pixels, Pixels | None]:
    kind, count = page.photometric, samples.shape[2]
    if kind == PHOTOMETRIC.PALETTE:
        return _palette(page.colormap)[samples[..., 0].astype(np.uint16)], None
    if kind == PHOTOMETRIC.SEPARATED and count >= 4:
        return cmyk_to_rgb(samples), samples[..., 4] if count == 5 else None
    if kind == PHOTOMETRIC.CIELAB and count >= 3:
        return _lab_to_rgb(samples[..., :3]), None
    if kind == PHOTOMETRIC.YCBCR and count == 3:
        return samples if page.compression in _JPEG else _ycbcr_to_rgb(samples), None
    if kind not in (PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB):
        raise ImageError(f"its colour mode, {getattr(kind, 'name', kind)}, is not supported")

    # Three samples tagged as grey are RGB. Two or four are channels, unless one is alpha.
    has_alpha = kind == PHOTOMETRIC.RGB or any(
        extra != EXTRASAMPLE.UNSPECIFIED for extra in page.extrasamples
    )
    if count not in ((1, 2, 3, 4) if has_alpha else (1, 3)):
        raise _too_many_channels(count)
    pixels, alpha = split_alpha(samples)
    bits = int(np.max(page.bitspersample))
    if bits < 8:
        pixels, bits = pixels.astype(np.uint8) * np.uint8(255 // (2**bits - 1)), 8
    return _inverted(pixels, bits) if kind == PHOTOMETRIC.MINISWHITE else pixels, alpha


def _inverted(pixels: Pixels, bits: int) -> Pixels:
    if pixels.dtype.kind == "f":
        return np.asarray(np.max(pixels, where=np.isfinite(pixels), initial=1) - pixels)
    return np.asarray(2**bits - 1 - pixels if pixels.dtype.kind == "u" else ~pixels)


def _palette(colormap: Pixels) -> Pixels:
    """Give the palette at 8 bits if that is all it holds: writers pad it in three ways."""
    colours = colormap.T
    for padding in (1, 257, 256):
        if not (colours % padding).any() and colours.max() // padding <= 255:
            return (colours // padding).astype(np.uint8)
    return colours


def _ycbcr_to_rgb(samples: Pixels) -> Pixels:
    full = np.iinfo(samples.dtype).max
    centred = samples - np.array([0, 1, 1], dtype=np.float32) * ((full + 1) // 2)
    bt601 = np.array([[1, 1, 1], [0, -0.344136, 1.772], [1.402, -0.714136, 0]], dtype=np.float32)
    return np.asarray(np.rint(centred @ bt601).clip(0, full), dtype=samples.dtype)


def _lab_to_rgb(samples: Pixels) -> Pixels:
    from skimage.color import lab2rgb

    full = np.iinfo(samples.dtype).max
    lab = samples.astype(f"i{samples.itemsize}") * (256 / (full + 1))  # a and b are signed
    lab[..., 0] = samples[..., 0] * (100 / full)
    return np.asarray(np.rint(lab2rgb(lab) * full), dtype=samples.dtype)

"""Decode TIFF files with tifffile, which keeps every depth."""

import math
from typing import Any, BinaryIO

import imagecodecs
import numpy as np
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, PLANARCONFIG

from entrotex.errors import ImageError
from entrotex.io.imagej import calibrated
from entrotex.io.stored import Pixels, StoredImage, check_one_picture, check_size, upright

_JPEG = (COMPRESSION.JPEG, COMPRESSION.OJPEG)
_FAX = (COMPRESSION.CCITTRLE, COMPRESSION.CCITTFAX3, COMPRESSION.CCITTFAX4)
_MOST_SAMPLES = 5  # CMYK and alpha
# Three samples tagged as grey are RGB.
_CHANNELS = {
    PHOTOMETRIC.MINISWHITE: (1, 3),
    PHOTOMETRIC.MINISBLACK: (1, 3),
    PHOTOMETRIC.PALETTE: (1,),
    PHOTOMETRIC.RGB: (3,),
    PHOTOMETRIC.YCBCR: (3,),
    PHOTOMETRIC.CIELAB: (3,),
    PHOTOMETRIC.SEPARATED: (4,),
}


def decode_tiff(file: BinaryIO) -> StoredImage:
    """Decode the one full-size page of a TIFF file."""
    with tifffile.TiffFile(file) as tiff:
        return decode_page(file, *_only_page(tiff))


def decode_page(file: BinaryIO, page: Any, stencil: Any = None) -> StoredImage:
    """Decode a page of an open file, with the page of its transparency if it has one."""
    check_page(page)
    kind = _colour_mode(page)
    orientation = page.tags.valueof("Orientation")
    orientation = int(orientation) if orientation in range(1, 9) else 1
    samples, alpha = _split_extra(_samples(page, file, orientation), page, kind)
    missing = _no_data(samples, page)
    samples[missing] = 0
    if stencil:
        missing |= stencil.asarray() == 0
    if alpha is not None and page.extrasamples[-1] == EXTRASAMPLE.ASSOCALPHA:
        missing |= alpha < alpha.max()  # these colours were darkened by their opacity
    samples = samples[..., 0] if samples.shape[2] == 1 else samples
    # tifffile, and so imageio and scikit-image, tag every boolean array as white-is-zero.
    from_array = page.is_shaped or page.parent.pages.first.software.startswith("tifffile")
    negative = kind == PHOTOMETRIC.MINISWHITE and from_array and page.bitspersample == 1
    palette = _palette(page.colormap) if kind == PHOTOMETRIC.PALETTE else None
    pixels, numbers = _shown(samples, page, kind)
    numbers = samples if negative else numbers
    pixels = as_imagej_measures(pixels, page)
    lossy = page.compression in _JPEG
    return StoredImage(pixels, alpha, numbers, palette, missing, orientation, lossy, negative)


def as_imagej_measures(plane: Pixels, page: Any) -> Pixels:
    """Apply the density calibration of a page's file, if it is ImageJ's and has one."""
    notes = page.parent.imagej_metadata or {}
    return calibrated(plane, notes, page.photometric == PHOTOMETRIC.MINISWHITE)


def _only_page(tiff: tifffile.TiffFile) -> tuple[Any, Any]:
    """Give the page of the picture, and that of its transparency if it has one."""
    pages = [page.aspage() for page in tiff.pages]
    if not pages:
        raise ImageError("the TIFF file is damaged or cut short: it has no page")
    # Thumbnails and the levels of a pyramid are copies of the picture, not other pictures.
    page, *others = [page for page in pages if not (page.is_reduced or page.is_mask)] or pages
    if page.is_reduced and page.subifds:  # as in a camera's raw file
        raise ImageError("only its preview can be read; export the picture itself as TIFF or PNG")
    check_one_picture(1 + len(others), "pages")
    check_one_picture(page.imagedepth, "slices")
    # ImageJ, MetaMorph and tifffile can write a stack as one page followed by raw slices.
    check_one_picture(int((tiff.imagej_metadata or {}).get("images", 1)), "slices")
    if page.is_shaped or page.is_stk:
        check_one_picture(
            max(math.prod(s.shape) for s in tiff.series) // max(page.size, 1), "slices"
        )
    size = page.imagelength, page.imagewidth
    return page, next((p for p in pages if p.is_mask and p is not page and p.shape == size), None)


def check_page(page: Any) -> None:
    """Refuse a page that is too large, cut short, or not of real numbers."""
    file_size = page.parent.filehandle.size
    check_size(page.imagelength, page.imagewidth)
    if page.is_tiled:
        check_size(page.tilelength, page.tilewidth)
    if page.samplesperpixel > _MOST_SAMPLES:
        raise _too_many_channels(page.samplesperpixel)
    if page.dtype is None or page.dtype.kind not in "buif":
        raise ImageError(f"its samples ({page.dtype or 'of an unknown type'}) are not real numbers")
    if isinstance(page.bitspersample, tuple) and page.parent.byteorder == ">":
        raise ImageError("big-endian RGB565 is not supported; save it as 8-bit RGB")
    ends = (start + size for start, size in zip(page.dataoffsets, page.databytecounts, strict=True))
    if max(ends, default=file_size + 1) > file_size:
        raise ImageError("the TIFF file is truncated: its pixels run past its end")


def _too_many_channels(count: int) -> ImageError:
    return ImageError(f"it has {count} channels, not grey or RGB; save each as its own file")


def _colour_mode(page: Any) -> PHOTOMETRIC:
    kind = page.photometric
    if kind == PHOTOMETRIC.MINISWHITE and "PhotometricInterpretation" not in page.tags:
        return PHOTOMETRIC.MINISWHITE if page.compression in _FAX else PHOTOMETRIC.MINISBLACK
    if page.is_imagej and kind in (PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.PALETTE):
        return PHOTOMETRIC.MINISBLACK  # ImageJ's tables only colour the display of its numbers
    if kind not in _CHANNELS or page.tags.valueof("InkSet", 1) != 1:
        raise ImageError(f"its colour mode, {getattr(kind, 'name', kind)}, is not supported")
    return PHOTOMETRIC(kind)


def _samples(page: Any, file: BinaryIO, orientation: int) -> Pixels:
    """Give the samples as (H, W, n), with YCbCr already converted."""
    is_plain_jpeg = page.compression in _JPEG and page.planarconfig == PLANARCONFIG.CONTIG
    if page.photometric != PHOTOMETRIC.YCBCR or is_plain_jpeg:
        planes = page.asarray(squeeze=False)[:, 0]
        # Only one of the first (planar) and last (interleaved) axes is longer than 1.
        return np.moveaxis(planes, 0, -1).reshape(page.imagelength, page.imagewidth, -1)
    file.seek(0)
    try:
        rgba = imagecodecs.tiff_decode(file.read(), page.index, asrgb=True)
    except imagecodecs.TiffError as error:
        raise ImageError(
            f"its kind of YCbCr cannot be converted ({error}); save it as RGB"
        ) from error
    # libtiff applies an orientation's flips but not its transposition, so undo them.
    return upright(rgba[..., : page.samplesperpixel], (orientation - 1) % 4 + 1)


def _split_extra(samples: Pixels, page: Any, kind: PHOTOMETRIC) -> tuple[Pixels, Pixels | None]:
    """Take off a last sample that is alpha or padding. Any other is a channel, and is refused."""
    count, last = samples.shape[2], samples[..., -1]
    if count in _CHANNELS[kind]:
        return samples, None
    if count - 1 in _CHANNELS[kind]:
        if page.extrasamples and page.extrasamples[-1] != EXTRASAMPLE.UNSPECIFIED:
            return samples[..., :-1], last
        if kind == PHOTOMETRIC.RGB and last.min() == last.max():
            return samples[..., :-1], None
    raise _too_many_channels(count)


def _no_data(samples: Pixels, page: Any) -> Pixels:
    """Mark the pixels that hold the value which GDAL's tag declares to be no measurement."""
    if not (text := page.tags.valueof("GDAL_NODATA", "").strip()):
        return np.zeros(samples.shape[:2], dtype=bool)
    value = float(text.replace(",", "."))
    if samples.dtype.kind == "f" and math.isclose(abs(value), np.finfo("f").max, rel_tol=1e-5):
        found = samples * np.sign(value) >= 3.4028e38  # writers round this one to a few digits
    else:
        with np.errstate(over="ignore"):
            found = np.isnan(samples) if math.isnan(value) else samples == value
    # In an ordinary colour picture, one channel at 0 or 255 is only a pure colour.
    return np.asarray(found.all(axis=2) if samples.dtype.kind == "u" else found.any(axis=2))


def _shown(samples: Pixels, page: Any, kind: PHOTOMETRIC) -> tuple[Pixels, Pixels | None]:
    """Give grey or RGB pixels, and the numbers behind them if they are indices or stretched."""
    bits = 8 if isinstance(page.bitspersample, tuple) else page.bitspersample  # RGB565 comes as 8
    if kind == PHOTOMETRIC.PALETTE:
        return _palette(page.colormap)[samples.astype(np.uint16)], samples
    if kind == PHOTOMETRIC.SEPARATED:
        return _cmyk_to_rgb(samples), None
    if kind == PHOTOMETRIC.CIELAB:
        return _lab_to_rgb(samples), None
    samples = samples.astype(np.uint8) if bits < 8 else samples
    samples = _inverted(samples, bits) if kind == PHOTOMETRIC.MINISWHITE else samples
    if bits >= 8:
        return samples, None
    return samples * np.uint8(255 // (2**bits - 1)), samples if samples.ndim == 2 else None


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


def _cmyk_to_rgb(inks: Pixels) -> Pixels:
    """Convert with no colour profile. Pillow and libtiff would do so only at 8 bits."""
    if inks.dtype.kind == "f":
        return np.asarray((1 - inks[..., :3]) * (1 - inks[..., 3:]))
    full = int(np.iinfo(inks.dtype).max)
    light: Pixels = full - inks.astype(np.uint64 if full > 65535 else np.uint32)
    return np.asarray((light[..., :3] * light[..., 3:] + full // 2) // full, dtype=inks.dtype)


def _lab_to_rgb(samples: Pixels) -> Pixels:
    from skimage.color import lab2rgb

    full = np.iinfo(samples.dtype).max
    lab = samples.astype(f"i{samples.itemsize}") * (256 / (full + 1))  # a and b are signed
    lab[..., 0] = samples[..., 0] * (100 / full)
    return np.asarray(np.rint(lab2rgb(lab) * full), dtype=samples.dtype)

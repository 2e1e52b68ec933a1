"""The one door for files: open a path of any format as an `Image`."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from entrotex.errors import ImageError
from entrotex.images.image import Image
from entrotex.images.layout import check_choice
from entrotex.images.slide import Slide
from entrotex.io import volumes
from entrotex.io.formats import (
    ONE_PICTURE,
    PICTURE_SUFFIXES,
    dicom_files,
    files_in,
    format_of,
    header_file,
    slide_in,
)
from entrotex.io.libraries import reading
from entrotex.io.npy import open_npy
from entrotex.io.reader import FilePath, naming, read_image
from entrotex.io.scans import StoredScan, to_image
from entrotex.io.vendor_slides import open_vendor_slide

_VOLUMES = {
    "NIfTI": volumes.read_nifti,
    "NRRD": volumes.read_nrrd,
    "MetaImage": volumes.read_metaimage,
}


def open_image(path: FilePath, *, channel: int | None = None, time: int | None = None) -> Image:
    """Open a picture, slide, scan or stack, with its spacing and its place in the scanner.

    A scan comes in one orientation and in the modality's units, however it is stored.

    Parameters
    ----------
    path : str or path-like
        Any picture that `read_image` reads; a DICOM, NIfTI, NRRD or MetaImage file; a TIFF
        stack; a slide; a NumPy ``.npy`` file; or a folder of DICOM or numbered slices.
    channel, time : int, optional
        The channel and the time point, counted from 0. A file with several needs the choice,
        except that red, green and blue stay together unless one is chosen.

    Returns
    -------
    Image
        Of shape (H, W), or (D, H, W) if there are several slices. Its region is what a picture
        does not mark as transparent. NaN is kept, since a mask may leave it outside. A
        slide stays in its file: ``image.part(origin, shape)`` reads a box of it.

    Raises
    ------
    ImageError
        If the file is missing, damaged or too large, or its slices are no even, upright stack.
        The message names it and the cause.
    """
    with naming(path):
        kind, spacing = format_of(Path(path)), None
    if kind in ONE_PICTURE:  # looking for a header would cost a small file more than decoding it
        pixels = read_image(path, allow_nan=True)
    elif kind == "NumPy":
        with naming(path), reading(kind):
            return open_npy(Path(path), channel, time)
    elif slide := as_slide(path, channel, time):
        return slide
    else:
        with opened(path) as (kind, scan):
            if scan:
                return to_image(scan, channel, time)
            spacing = _picture_spacing(path, kind)
        with reading(kind):
            pixels = read_image(path, allow_nan=True)
    if channel is not None or time is not None:
        with naming(path):
            check_choice("time point", time, 1)
            check_choice("channel", channel, 3 if pixels.ndim == 3 else 1)
    if channel is not None and pixels.ndim == 3:
        pixels = pixels[..., channel].copy()
    region = None
    if np.ma.is_masked(pixels):
        region = ~np.atleast_3d(np.ma.getmaskarray(pixels))[..., 0]
    return Image(np.ma.getdata(pixels), -1 if pixels.ndim == 3 else None, spacing, region)


def as_slide(path: FilePath, channel: int | None = 0, time: int | None = 0) -> Slide | None:
    """Open a file if it can be read by region, from its header alone."""
    with naming(path):
        file = slide_in(Path(path)) if Path(path).is_dir() else Path(path)
        kind = format_of(file) if file and file.is_file() else None
        if file and kind == "slide":
            return open_vendor_slide(file, channel, time)
        if kind != "TIFF":
            return None
        with reading("TIFF"):
            from entrotex.io.slides import open_slide

            return open_slide(Path(path), channel, time)


def is_slide(source: object) -> bool:
    """Tell whether an image or a file is read by region."""
    if isinstance(source, str):
        with suppress(ImageError):  # reported when it is read
            return as_slide(source) is not None
    return isinstance(source, Slide)


def read_spacing(path: FilePath) -> tuple[float, ...] | None:
    """Give the spacing of the image that `open_image` would give, from headers alone.

    Returns
    -------
    tuple of float, or None
        Millimetres along each spatial axis, or None if the file does not state them all.
    """
    if slide := as_slide(path):
        return slide.spacing
    with opened(path) as (kind, scan):
        return scan.image_spacing if scan else _picture_spacing(path, kind)


@contextmanager
def opened(path: FilePath, labels: bool = False) -> Iterator[tuple[str, StoredScan | None]]:
    """Give a path's format, and its header unless it is a single picture.

    Within the block, errors name the path and libraries are silent.
    """
    with naming(path):
        kind = format_of(path := Path(path))
        with reading(kind.removesuffix(" folder")):
            yield kind, _header(path, kind, labels)


def _header(path: Path, kind: str, labels: bool) -> StoredScan | None:
    if kind in _VOLUMES:
        return _VOLUMES[kind](header_file(path))
    if kind.startswith("DICOM"):
        from entrotex.io import dicom

        if kind == "DICOM":
            return dicom.read_file(path)
        return dicom.read_series(dicom_files(path))
    if kind not in ("TIFF", "slice folder"):
        return None
    from entrotex.io import stacks

    if kind == "TIFF":
        return stacks.read_stack(path, labels)
    pictures = [file for file in files_in(path) if file.name.lower().endswith(PICTURE_SUFFIXES)]
    if not pictures:
        raise ImageError("the folder itself holds no DICOM files and no numbered pictures")
    return stacks.read_slices(pictures, labels)


def _picture_spacing(path: FilePath, kind: str) -> tuple[float, ...] | None:
    if kind != "TIFF":
        return None
    from entrotex.io.stacks import picture_spacing

    return picture_spacing(Path(path))

"""The one door for files: tell a path's format from its content, and open it as an `Image`."""

import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

import numpy as np

from entrotex.errors import ImageError
from entrotex.images.image import Image
from entrotex.images.layout import check_choice
from entrotex.images.slide import Slide
from entrotex.io import volumes
from entrotex.io.libraries import reading
from entrotex.io.npy import NPY_START, map_npy, open_npy
from entrotex.io.pictures import decoder_for
from entrotex.io.reader import FilePath, naming, read_image
from entrotex.io.scans import StoredScan, to_image
from entrotex.io.vendor_slides import open_vendor_slide

PICTURE_SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".tif", ".tiff", ".bmp", ".gif", ".webp"),
    *(".pbm", ".pgm", ".ppm", ".pnm", ".svs", ".btf"),
)
VOLUME_SUFFIXES = (".nii", ".nii.gz", ".nrrd", ".nhdr", ".mha", ".mhd")
#: Slides that OpenSlide reads. The content cannot tell them all: an .mrxs file is a JPEG preview.
SLIDE_SUFFIXES = (".ndpi", ".vms", ".vmu", ".mrxs", ".scn", ".bif", ".svslide", ".czi", ".avs")
IMAGE_SUFFIXES = PICTURE_SUFFIXES + VOLUME_SUFFIXES + SLIDE_SUFFIXES

_DICOM_SUFFIXES = (".dcm", ".dicom", ".ima")
# A data set with no preamble begins with one of the first tags of group 2 or 8.
_DICOM = re.compile(rb".{128}DICM|[\x02\x08]\x00[\x00-\x18]\x00(UL|UI|CS|OB|.\0\0\0)", re.DOTALL)
_DICOM_SLIDE = b"1.2.840.10008.5.1.4.1.1.77.1.6"  # its SOP class
_OLYMPUS_VSI = re.compile(rb"II\*\0.{4}\x18\0IS", re.DOTALL)
_VOLUMES = {
    "NIfTI": volumes.read_nifti,
    "NRRD": volumes.read_nrrd,
    "MetaImage": volumes.read_metaimage,
}
ONE_PICTURE = ("PNG", "JPEG", "BMP", "GIF", "WebP", "Netpbm")
_FILES_TO_JUDGE = 24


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
        file = _slide_in(Path(path)) if Path(path).is_dir() else Path(path)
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


def is_image_file(path: FilePath) -> bool:
    """Tell whether a search of a folder should count a file as an image.

    Pictures, volumes and slides go by their suffix. Other files count if they hold an array of an
    image's shape, or a DICOM image: not a dose, a structure set, a segmentation or a report.
    """
    return _content(Path(path)) in ("image", "slide")


def is_dose_file(path: FilePath) -> bool:
    """Tell whether a file is a DICOM RT Dose."""
    return _content(Path(path)) == "dose"


def is_mask_file(path: FilePath) -> bool:
    """Tell whether a file is an image, an RTSTRUCT, a DICOM SEG, or other annotations."""
    return _content(Path(path)) in ("image", "slide", "dose", "SEG", "RTSTRUCT")


def slide_series(path: FilePath) -> str | None:
    """Name the slide of which a DICOM file holds one level or picture; None for any other file."""
    with suppress(ImageError):  # opening it will name the fault
        if _is_dicom_slide(Path(path)):
            with reading("DICOM"):
                from entrotex.io.dicom_frames import read_header

                return str(read_header(Path(path)).get("SeriesInstanceUID", path))
    return None


def is_dicom_series(folder: FilePath) -> bool:
    """Tell whether a folder's own DICOM files are slices of a scan, and so one image.

    Radiographs, multi-frame files, and single slices of many series are separate images.
    Only the first few headers are read; `open_image` refuses a folder of several series.
    """
    if not Path(folder).is_dir():
        return False
    files = (f for f in _files_in(Path(folder)) if not f.name.lower().endswith(IMAGE_SUFFIXES))
    paths = list(islice(filter(_is_dicom, files), _FILES_TO_JUDGE))
    if len(paths) < 2:
        return False
    with reading("DICOM"):
        from entrotex.io.dicom import are_slices

        return are_slices(paths)


@contextmanager
def opened(path: FilePath, labels: bool = False) -> Iterator[tuple[str, StoredScan | None]]:
    """Give a path's format, and its header unless it is a single picture.

    Within the block, errors name the path and libraries are silent.
    """
    with naming(path):
        kind = format_of(path := Path(path))
        with reading(kind.removesuffix(" folder")):
            yield kind, _header(path, kind, labels)


def format_of(path: Path) -> str:
    """Name the format of a file or a folder. Errors give the cause but not the name."""
    try:
        if not (path := _header_file(path)).is_file():
            if path.is_dir():
                return "DICOM folder" if any(map(_is_dicom, _files_in(path))) else "slice folder"
            raise ImageError("it is not a file" if path.exists() else "no such file")
        start = _start(path)
    except OSError as error:
        raise ImageError(f"the file cannot be read ({error.strerror})") from error
    if path.suffix.lower() in SLIDE_SUFFIXES and start:
        return "slide"
    if _DICOM.match(start):
        return "slide" if _has_slide_class(start) else "DICOM"
    if _OLYMPUS_VSI.match(start):
        raise ImageError(
            "an Olympus VSI file holds only a preview, and its data lie in a folder beside it; "
            "export the image as OME-TIFF, as QuPath and Bio-Formats can"
        )
    if start.startswith(NPY_START):
        return "NumPy"
    with suppress(ImageError):
        return decoder_for(start)[0]
    if start.startswith(b"NRRD"):
        return "NRRD"
    if volumes.nifti_version(start):
        return "NIfTI"
    if re.match(rb"(\s*\w+\s*=.*\n)*?\s*NDims\s*=", start):
        return "MetaImage"
    raise ImageError(
        "not an image in a known format (PNG, JPEG, TIFF, BMP, GIF, WebP, PGM, PPM, DICOM, NIfTI, "
        "NRRD, MetaImage, NumPy)"
        if start
        else "the file is empty"
    )


def dicom_files(folder: Path) -> list[Path]:
    """List a folder's own DICOM files."""
    return list(filter(_is_dicom, _files_in(folder)))


def _header(path: Path, kind: str, labels: bool) -> StoredScan | None:
    if kind in _VOLUMES:
        return _VOLUMES[kind](_header_file(path))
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
    pictures = [file for file in _files_in(path) if file.name.lower().endswith(PICTURE_SUFFIXES)]
    if not pictures:
        raise ImageError("the folder itself holds no DICOM files and no numbered pictures")
    return stacks.read_slices(pictures, labels)


def _header_file(path: Path) -> Path:
    """Either file of a NIfTI pair stands for both."""
    is_paired = path.suffix == ".img" and path.with_suffix(".hdr").is_file()
    return path.with_suffix(".hdr") if is_paired else path


def _picture_spacing(path: FilePath, kind: str) -> tuple[float, ...] | None:
    if kind != "TIFF":
        return None
    from entrotex.io.stacks import picture_spacing

    return picture_spacing(Path(path))


def _content(path: Path) -> str | None:
    name = path.name.lower()
    if name.endswith((".seg.nrrd", ".seg.nhdr", ".geojson")):
        return "SEG"
    if name.endswith(IMAGE_SUFFIXES):
        return "image"
    if name.endswith((".raw", ".zraw", ".img")) and any(
        path.with_suffix(header).exists() for header in (".mhd", ".nhdr", ".hdr")
    ):
        return None
    if name.endswith(".npy"):
        with suppress(ImageError), reading("NumPy"):
            map_npy(path)
            return "image"
        return None
    if name.endswith(".hdr"):
        with suppress(ImageError):
            return "image" if format_of(path) == "NIfTI" else None
    if not _is_dicom(path):
        return None
    with suppress(ImageError), reading("DICOM"):
        from entrotex.io.dicom_frames import content_of, read_header

        return content_of(read_header(path))
    return "image"  # damaged: opening it will say so


def _slide_in(folder: Path) -> Path | None:
    """Give a file of the one DICOM slide in a folder. OpenSlide finds the others from it."""
    try:
        files = _files_in(folder)
    except OSError:  # opening it will name the fault
        return None
    if not any(map(_is_dicom_slide, islice(filter(_is_dicom, files), _FILES_TO_JUDGE))):
        return None
    slides = list(filter(_is_dicom_slide, files))
    count = len(set(map(slide_series, slides)))
    if count > 1:
        raise ImageError(f"it holds {count} series; give a file of the slide that is meant")
    return slides[0]


def _is_dicom_slide(path: Path) -> bool:
    with suppress(OSError):
        start = _start(path, unpack=False)
        return bool(_DICOM.match(start)) and _has_slide_class(start)
    return False


def _has_slide_class(start: bytes) -> bool:
    """Tell whether the first SOP class that a DICOM file names, its own, is that of slides."""
    named = re.search(rb"1\.2\.840\.10008\.5\.1\.4\.[0-9.]+", start)
    return named is not None and named[0] == _DICOM_SLIDE


def _files_in(folder: Path) -> list[Path]:
    return sorted(f for f in folder.iterdir() if not f.name.startswith(".") and f.is_file())


def _is_dicom(path: Path) -> bool:
    """Trust a DICOM suffix, so that a damaged slice is reported and not passed over."""
    if path.suffix.lower() in _DICOM_SUFFIXES:
        return True
    with suppress(OSError):
        return path.is_file() and bool(_DICOM.match(_start(path, unpack=False)))
    return False


def _start(path: Path, unpack: bool = True) -> bytes:
    with path.open("rb", buffering=0) as file:
        start = file.read(4096)
    if unpack and start.startswith(b"\x1f\x8b"):
        with suppress(zlib.error):
            if volumes.nifti_version(inner := zlib.decompressobj(31).decompress(start, 540)):
                return inner
    return start

"""Tell the format of a file or a folder, and what it holds, without reading its pixels."""

import re
import zlib
from contextlib import suppress
from itertools import islice
from pathlib import Path

from entrotex.errors import ImageError
from entrotex.io import volumes
from entrotex.io.libraries import reading
from entrotex.io.npy import NPY_START, map_npy
from entrotex.io.pictures import decoder_for
from entrotex.io.reader import FilePath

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
ONE_PICTURE = ("PNG", "JPEG", "BMP", "GIF", "WebP", "Netpbm")
_FILES_TO_JUDGE = 24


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
    files = (f for f in files_in(Path(folder)) if not f.name.lower().endswith(IMAGE_SUFFIXES))
    paths = list(islice(filter(_is_dicom, files), _FILES_TO_JUDGE))
    if len(paths) < 2:
        return False
    with reading("DICOM"):
        from entrotex.io.dicom import are_slices

        return are_slices(paths)


def format_of(path: Path) -> str:
    """Name the format of a file or a folder. Errors give the cause but not the name."""
    try:
        if not (path := header_file(path)).is_file():
            if path.is_dir():
                return "DICOM folder" if any(map(_is_dicom, files_in(path))) else "slice folder"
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
    return list(filter(_is_dicom, files_in(folder)))


def header_file(path: Path) -> Path:
    """Either file of a NIfTI pair stands for both."""
    is_paired = path.suffix == ".img" and path.with_suffix(".hdr").is_file()
    return path.with_suffix(".hdr") if is_paired else path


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


def slide_in(folder: Path) -> Path | None:
    """Give a file of the one DICOM slide in a folder. OpenSlide finds the others from it."""
    try:
        files = files_in(folder)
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


def files_in(folder: Path) -> list[Path]:
    """List a folder's own files, without the hidden ones."""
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

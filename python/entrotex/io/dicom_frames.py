"""One DICOM file: its header, and its frames in real units.

pydicom parses and unpacks; this module is also its plugin for the codecs of imagecodecs, which
cover every common compression under permissive licences.
"""

import io
import os
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom import uid
from pydicom.datadict import dictionary_VR
from pydicom.pixels.decoders.base import Decoder
from pydicom.pixels.processing import apply_color_lut, apply_modality_lut
from pydicom.pixels.utils import as_pixel_options

from entrotex.errors import ImageError
from entrotex.io.scans import rescaled
from entrotex.io.stored import Pixels, check_size, jpeg2k_size

_PIXEL_KEYWORDS = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")
_PIXEL_DATA, _UNDEFINED = 0x7FE00010, 0xFFFFFFFF
_MOST_FRAMES = 1_000_000
_SLICE_VECTOR = 0x00540080
_CENTIMETRES = 3
_CODECS = {
    **dict.fromkeys(uid.JPEGTransferSyntaxes, "jpeg"),
    **dict.fromkeys(uid.JPEGLSTransferSyntaxes, "jpegls"),
    **dict.fromkeys(uid.JPEG2000TransferSyntaxes, "jpeg2k"),
    uid.RLELossless: "dicomrle",
}


@dataclass(frozen=True, eq=False)
class Frame:
    """One picture in a DICOM file."""

    path: Path
    header: Any
    index: int

    def get(self, group: str, keyword: str) -> Any:
        """Find a value in the frame's functional group, the shared one, or the file's header."""
        return self._holder(group, keyword).get(keyword)

    def numbers(self, group: str, keyword: str) -> Any:
        """Find a value as an array of floats, or None if it is absent or empty."""
        holder = self._holder(group, keyword)
        stored = getattr(holder.get_item(keyword), "value", None) if keyword in holder else None
        try:
            if isinstance(stored, bytes) and b"," in stored and dictionary_VR(keyword) == "DS":
                return parse_decimals(stored).squeeze()
            value = holder.get(keyword)
            return None if value is None or value == "" else np.array(value, float)
        except ValueError:
            raise ImageError(f"its {keyword} is damaged: it does not hold numbers") from None

    def _holder(self, group: str, keyword: str) -> Any:
        own = self.header.get("PerFrameFunctionalGroupsSequence")
        shared = self.header.get("SharedFunctionalGroupsSequence")
        for groups in (own and own[self.index], shared and shared[0]):
            if groups and (items := groups.get(group)) and keyword in items[0]:
                return items[0]
        return self.header

    @cached_property
    def position(self) -> Any:
        if detector := self._detector:
            normal = np.cross(*self.cosines.reshape(2, 3))
            height = self.index * float(self.header.SpacingBetweenSlices)  # it may be negative
            return np.array(detector.ImagePositionPatient, float) + height * normal
        offsets = self.numbers("", "GridFrameOffsetVector")
        if offsets is not None and self.cosines is not None:  # RT Dose
            first = self.numbers("", "ImagePositionPatient")
            heights = np.atleast_1d(offsets)  # from the first frame, or else absolute
            return first + (heights[self.index] - heights[0]) * np.cross(
                *self.cosines.reshape(2, 3)
            )
        if self.index and "PerFrameFunctionalGroupsSequence" not in self.header:
            return None  # an old multi-frame file states that of its first frame only
        return self.numbers("PlanePositionSequence", "ImagePositionPatient")

    @cached_property
    def cosines(self) -> Any:
        if detector := self._detector:
            return np.array(detector.ImageOrientationPatient, float)
        return self.numbers("PlaneOrientationSequence", "ImageOrientationPatient")

    @cached_property
    def _detector(self) -> Any:
        """The item in which a SPECT volume keeps its geometry."""
        header = self.header
        if header.get("FrameIncrementPointer") == _SLICE_VECTOR and self.length(
            "SpacingBetweenSlices"
        ):
            for item in header.get("DetectorInformationSequence") or ():
                if item.get("ImagePositionPatient") and item.get("ImageOrientationPatient"):
                    return item
        return None

    @cached_property
    def pixel_spacing(self) -> Any:
        spacing = self.numbers("PixelMeasuresSequence", "PixelSpacing")
        if spacing is None:
            spacing = self.numbers("FramePixelDataPropertiesSequence", "ImagerPixelSpacing")
        if spacing is None:
            spacing = _ultrasound_spacing(self.header)
        return spacing if spacing is not None and spacing.size == 2 and spacing.all() else None

    def length(self, keyword: str) -> float | None:
        """Give SliceThickness or SpacingBetweenSlices, if it is stated."""
        value = self.numbers("PixelMeasuresSequence", keyword)
        return None if value is None else abs(float(value)) or None


def parse_decimals(text: bytes) -> Pixels:
    """Read a Decimal String. Some writers follow their locale, and give it decimal commas."""
    return np.array(text.strip(b"\0 ").replace(b",", b".").split(b"\\"), float)


def _ultrasound_spacing(header: Any) -> Any:
    """Give the scale of the tissue, unless its views differ or the picture has been shrunk."""
    views = [
        view
        for view in header.get("SequenceOfUltrasoundRegions") or ()
        if view.get("RegionSpatialFormat") == 1
        and view.get("PhysicalUnitsXDirection")
        == view.get("PhysicalUnitsYDirection")
        == _CENTIMETRES
    ]
    scales = {(view.get("PhysicalDeltaY") or 0, view.get("PhysicalDeltaX") or 0) for view in views}
    if len(scales) != 1 or any((v.get("RegionLocationMaxX1") or 0) > header.Columns for v in views):
        return None
    return 10 * np.abs(scales.pop())


def links_of(frame_of_reference: str | None, series: Iterable[Any]) -> frozenset[int]:
    """Digest the names of a frame of reference and of series in it, which may identify someone."""
    names = [frame_of_reference, *(item.get("SeriesInstanceUID") for item in series)]
    return frozenset(zlib.crc32(name.encode()) for name in names if name and frame_of_reference)


class _File(io.BufferedReader):
    """A file as pydicom uses one, with `read`, `seek` and `tell`."""

    def __init__(self, path: Path) -> None:
        super().__init__(io.FileIO(os.fspath(path)), 2**15)
        self.size, self.place = os.fstat(self.fileno()).st_size, 0

    def read(self, count: int | None = -1, /) -> bytes:
        """pydicom asks for as many bytes as a length claims, and Python would allocate them all."""
        data = super().read(count and min(count, self.size))
        self.place += len(data)
        return data

    def seek(self, offset: int, whence: int = 0, /) -> int:
        self.place = super().seek(offset, whence)
        return self.place

    def tell(self) -> int:
        """pydicom asks at every element, and each system call would hand over the GIL."""
        return self.place


def read_header(path: Path) -> Any:
    """Parse a file, but leave its long values on the disk."""
    with _File(path) as file:
        header: Any = pydicom.dcmread(file, defer_size=1024, force=True)
    if "TransferSyntaxUID" not in header.file_meta:  # a bare data set, as old archives hold
        is_implicit = header.original_encoding[0]
        syntax = uid.ImplicitVRLittleEndian if is_implicit else uid.ExplicitVRLittleEndian
        header.file_meta.TransferSyntaxUID = syntax
    if header.file_meta.TransferSyntaxUID != uid.DeflatedExplicitVRLittleEndian:
        _check_whole(header, file.size)
    header.buffer = None  # a deflated file's whole content
    return header


def _check_whole(header: Any, size: int) -> None:
    """pydicom takes what there is of a value that is cut short, such as half the contours."""
    last = next((e for e in reversed(header.values()) if int(e.tag) <= _PIXEL_DATA), None)
    length = getattr(last, "length", _UNDEFINED)
    if last is not None and length != _UNDEFINED and last.value_tell + length > size:
        raise ImageError("the DICOM file is damaged or truncated: a value runs past its end")


def content_of(header: Any) -> str:
    """Say what a file holds: "image", "slide", "dose", "SEG", "RTSTRUCT" or its class's name."""
    kind = uid.UID(header.get("SOPClassUID") or header.file_meta.get("MediaStorageSOPClassUID", ""))
    name = kind.name if kind.keyword else ""
    if "SegmentSequence" in header or name == "Segmentation Storage":
        return "SEG"
    if "StructureSetROISequence" in header or name == "RT Structure Set Storage":
        return "RTSTRUCT"
    if kind == uid.VLWholeSlideMicroscopyImageStorage:
        return "slide"
    # Files with no pixels may state rows too. An image that has lost its pixels is reported.
    has_pixels = any(keyword in header for keyword in _PIXEL_KEYWORDS)
    if kind == uid.RTDoseStorage and has_pixels:
        return "dose"
    is_private = kind.is_valid and kind.is_private
    if has_pixels or "Image Storage" in name or not (name or is_private):
        return "image"
    return name.removesuffix(" Storage") or "private object"


def frames_of(path: Path, header: Any) -> list[Frame]:
    """List a file's frames, once its header is known to be whole and within the limits."""
    if not any(keyword in header for keyword in _PIXEL_KEYWORDS):
        raise ImageError("the DICOM file is damaged or truncated: it has no pixels")
    check_size(header.Rows, header.Columns)
    count, size = int(header.get("NumberOfFrames") or 1), path.stat().st_size
    if not 0 < count <= min(_MOST_FRAMES, 1000 * size):
        raise ImageError(f"it claims {count:,} frames; the limit is {_MOST_FRAMES:,}")
    syntax = header.file_meta.TransferSyntaxUID
    if syntax in uid.UncompressedTransferSyntaxes and not syntax.is_deflated:
        bits = count * header.Rows * header.Columns * header.BitsAllocated
        if bits > 8 * size:
            raise ImageError(
                "the DICOM file is damaged or truncated: it claims more pixels than it holds"
            )
    return [Frame(path, header, index) for index in range(count)]


def stored_values(frames: Sequence[Frame]) -> Iterator[Pixels]:
    """Decode frames of one file to their stored numbers, or to RGB."""
    path, header = frames[0].path, frames[0].header
    syntax = header.file_meta.TransferSyntaxUID
    if syntax not in _CODECS and syntax not in uid.UncompressedTransferSyntaxes:
        name = syntax.name if syntax.keyword else "a private one"
        raise ImageError(f"its compression ({name}) is not supported")
    keyword = next(keyword for keyword in _PIXEL_KEYWORDS if keyword in header)
    element = header.get_item(keyword, keep_deferred=True)
    options = as_pixel_options(header, pixel_keyword=keyword, pixel_vr=element.VR)
    with _File(path) as file:
        source: Any = pydicom.dcmread(file, defer_size=0).buffer if syntax.is_deflated else file
        if header.BitsAllocated == 1 and not syntax.is_encapsulated:
            yield from (_bits(source, element.value_tell, frame) for frame in frames)
            return
        source.seek(element.value_tell)
        indices = [frame.index for frame in frames]
        for plane, _ in _decoder(syntax).iter_array(source, indices=indices, **options):
            yield plane


def real_values(stored: Pixels, frame: Frame) -> Pixels:
    """Apply the palette, or white-is-zero and the modality's rescale. Never a display window."""
    header = frame.header
    colours = header.PhotometricInterpretation
    if colours == "PALETTE COLOR":
        return apply_color_lut(stored, _whole(frame))[..., :3]
    if stored.ndim == 3:
        return stored
    whole = _whole(frame) if "ModalityLUTSequence" in header else None
    if whole is not None and _has_table(whole):
        values = apply_modality_lut(stored, whole)
        top = 2 ** whole.ModalityLUTSequence[0].LUTDescriptor[2] - 1
        return top - values if colours == "MONOCHROME1" else values
    if colours == "MONOCHROME1":
        stored = (2**header.BitsStored - 1 if stored.dtype.kind == "u" else -1) - stored
    dose_unit = frame.numbers("", "DoseGridScaling")
    if dose_unit is not None:
        return rescaled(stored, float(dose_unit), 0)
    slope = frame.numbers("PixelValueTransformationSequence", "RescaleSlope")
    intercept = frame.numbers("PixelValueTransformationSequence", "RescaleIntercept")
    return rescaled(stored, 1 if slope is None else float(slope), float(intercept or 0))


def _has_table(header: Any) -> bool:
    """Tell whether a modality LUT has entries. Some writers leave an empty one in every file."""
    tables = header.ModalityLUTSequence
    return bool(tables) and tables[0].get("LUTData") not in (None, b"")


def padding_of(frame: Frame) -> tuple[float, float] | None:
    """Give the least and the greatest real value that fill in for what was not scanned."""
    header = frame.header
    stated = [header.get(key) for key in ("PixelPaddingValue", "PixelPaddingRangeLimit")]
    ends = [value for value in stated if isinstance(value, int)]
    if not ends or "MONOCHROME" not in header.PhotometricInterpretation:
        return None
    # Writers confuse the signed and the unsigned form of these tags.
    values = real_values(
        np.array([ends]).astype("i2" if header.PixelRepresentation else "u2"), frame
    )
    return values.min(), values.max()


def _whole(frame: Frame) -> Any:
    return pydicom.dcmread(frame.path, stop_before_pixels=True, force=True)


def _bits(source: Any, start: int, frame: Frame) -> Pixels:
    """Unpack a frame of one bit a pixel, which may begin in the middle of a byte."""
    shape = frame.header.Rows, frame.header.Columns
    count = shape[0] * shape[1]
    byte, bit = divmod(frame.index * count, 8)
    source.seek(start + byte)
    packed = np.frombuffer(source.read((bit + count + 7) // 8), np.uint8)
    return np.unpackbits(packed, bitorder="little")[bit : bit + count].reshape(shape)


@cache
def _decoder(syntax: uid.UID) -> Decoder:
    decoder = Decoder(syntax)  # our own, so that pydicom's stay as its other users expect
    if syntax in _CODECS:
        decoder.add_plugin("imagecodecs", (__name__, "decode_frame"))
    return decoder


def is_available(syntax: str) -> bool:
    """Tell pydicom which compressions `decode_frame` takes."""
    return syntax in _CODECS


def decode_frame(data: bytes, runner: Any) -> bytes:
    """Decompress one frame for pydicom, which then corrects its sign and its colours."""
    import imagecodecs

    codec, dtype = _CODECS[runner.transfer_syntax], runner.pixel_dtype
    # A buffer of the header's size stops a stream that claims to be larger.
    out = bytearray(runner.rows * runner.columns * runner.samples_per_pixel * dtype.itemsize)
    runner.set_option("planar_configuration", int(codec == "dicomrle"))
    if codec == "dicomrle":
        return bytes(imagecodecs.dicomrle_decode(data, dtype, out=out))
    options = {}
    if codec == "jpeg2k":
        if jpeg2k_size(data) != (runner.rows, runner.columns):
            raise ImageError("the frame's size is not the header's")
        if runner.photometric_interpretation in ("YBR_ICT", "YBR_RCT"):
            runner.set_option("photometric_interpretation", "RGB")
    elif codec == "jpeg" and runner.samples_per_pixel == 3:
        options = {"colorspace": "RGB", "outcolorspace": "RGB"}  # that is, convert nothing
    decode = getattr(imagecodecs, "jpeg8_decode" if codec == "jpeg" else f"{codec}_decode")
    plane = decode(data, out=out, **options)
    if plane.shape[:2] != (runner.rows, runner.columns):
        raise ImageError("the frame's size is not the header's")
    return bytes(plane.astype(dtype, copy=False).tobytes())

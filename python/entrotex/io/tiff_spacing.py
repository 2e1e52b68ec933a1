"""The spacing that a TIFF file states, in the metadata of its writer or in its resolution tags."""

import io
import re
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree

import numpy as np
from tifffile import RESUNIT

from entrotex.images.geometry import rounded
from entrotex.io.scans import MILLIMETRES

#: Millimetres between slices, rows and columns, with NaN for those unknown.
Lengths = tuple[float, ...]

#: Millimetres. Inches and resolution tags are a printer's setting unless they are this fine.
_FINEST, _COARSEST = 1e-8, 0.02
_INCH = 25.4
_TAG_UNITS = {
    RESUNIT.INCH: _INCH,
    RESUNIT.CENTIMETER: 10,
    RESUNIT.MILLIMETER: 1,
    RESUNIT.MICROMETER: 1e-3,
}


def tiff_spacing(tiff: Any) -> Lengths | None:
    """Give the first spacing that is stated for both rows and columns."""
    for lengths in _stated(tiff):
        if all(0 < length < np.inf for length in lengths[1:]):
            return lengths
    return None


def plane_spacing(tiff: Any) -> Lengths | None:
    """Give the spacing of a picture or a slide."""
    lengths = tiff_spacing(tiff) if tiff.pages else None
    return rounded(lengths[1:]) if lengths else None


def _stated(tiff: Any) -> Iterator[Lengths]:
    page = tiff.pages.first
    if tiff.is_ome:
        yield _of_ome(tiff.ome_metadata)
    if tiff.is_imagej:
        yield _of_imagej(tiff.imagej_metadata or {}, page)
    if page.is_svs:
        yield _of_aperio(page.description)
    if page.is_philips:
        yield _of_philips(page.description)
    yield _of_tags(page)


def _of_ome(xml: str) -> Lengths:
    for _, element in ElementTree.iterparse(io.StringIO(xml), ["start"]):
        if element.tag.endswith("Pixels"):
            return tuple(
                _in_millimetres(
                    float(element.get(f"PhysicalSize{axis}", "nan")),
                    element.get(f"PhysicalSize{axis}Unit", "µm"),
                )
                for axis in "ZYX"
            )
    return (np.nan,) * 3


def _of_imagej(notes: dict[str, Any], page: Any) -> Lengths:
    across, down = page.resolution
    if "unit" not in notes or not across or not down:
        return (np.nan,) * 3
    lengths = {"zunit": abs(notes.get("spacing", 1)), "yunit": 1 / down, "unit": 1 / across}
    return tuple(
        _in_millimetres(length, notes.get(key, notes["unit"])) for key, length in lengths.items()
    )


def _of_aperio(description: str) -> Lengths:
    stated = re.search(r"\|\s*MPP\s*=\s*(\d*[.,]?\d+)", description)
    length = float(stated[1].replace(",", ".")) / 1000 if stated else np.nan
    return np.nan, length, length


def _of_philips(xml: str) -> Lengths:
    """Give the spacing of the first level. That of the scan itself may be the sensor's."""
    spacing = "Attribute[@Name='DICOM_PIXEL_SPACING']"
    root = ElementTree.fromstring(xml)
    for slide in root.iterfind(".//DataObject[@ObjectType='DPScannedImage']"):
        if slide.findtext("Attribute[@Name='PIM_DP_IMAGE_TYPE']", "WSI") == "WSI":
            text = slide.findtext(f".//DataObject[@ObjectType='PixelDataRepresentation']/{spacing}")
            lengths = (text or slide.findtext(spacing, "")).replace('"', " ").split()
            if len(lengths) == 2:
                return np.nan, *map(float, lengths)
    return (np.nan,) * 3


def _of_tags(page: Any) -> Lengths:
    unit = _TAG_UNITS.get(page.resolutionunit, np.nan)
    across, down = page.resolution
    return np.nan, *(_if_microscopic(unit / count) if count else np.nan for count in (down, across))


def _in_millimetres(length: float, unit: str) -> float:
    if unit in ("in", "inch", "inches"):
        return _if_microscopic(length * _INCH)
    return length * MILLIMETRES.get(unit, np.nan)


def _if_microscopic(length: float) -> float:
    return length if _FINEST < length < _COARSEST else np.nan

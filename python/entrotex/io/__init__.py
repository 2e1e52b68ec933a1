"""Files to images and masks, one module for each family of formats."""

from entrotex.io.formats import is_dicom_series, is_image_file, is_mask_file
from entrotex.io.opening import open_image, read_spacing
from entrotex.io.regions import list_regions, open_mask
from entrotex.io.writing import write_scan

__all__ = [
    "is_dicom_series",
    "is_image_file",
    "is_mask_file",
    "list_regions",
    "open_image",
    "open_mask",
    "read_spacing",
    "write_scan",
]

"""What a TIFF file says of its pixels: their spacing, and ImageJ's calibration of their values."""

import numpy as np
import pytest
import tifffile
from openslide import OpenSlide

import entrotex as et
from entrotex.errors import ImageError
from entrotex.io import read_spacing
from slide_files import section

LEVELS = np.arange(1, 241, dtype=np.uint8).reshape(12, 20)


@pytest.mark.parametrize(
    ("notes", "expected"),
    [
        ({"cf": 0, "c0": -1024.0, "c1": 1.0}, lambda x: x - 1024),
        ({"cf": 0, "c0": -9.0, "c1": 0.5, "zeroclip": "true"}, lambda x: (x / 2 - 9).clip(0)),
        ({"cf": 1, "c0": 1.0, "c1": 2.0, "c2": 3.0}, lambda x: 1 + 2 * x + 3 * x**2),
        ({"cf": 5, "c0": 2.0, "c1": 0.5}, lambda x: 2 * np.sqrt(x)),
        ({"cf": 7, "c0": 3.0, "c1": 1.0, "c2": 50.0, "c3": 1.0}, lambda x: 1 + 100 / (50 + x)),
        ({"cf": 21}, lambda x: np.log10(255 / x)),
    ],
)
@pytest.mark.parametrize("pixels", [LEVELS, np.stack([LEVELS, LEVELS[::-1]])], ids=["2D", "3D"])
def test_imagej_values_are_calibrated(tmp_path, notes, expected, pixels):
    axes = "ZYX"[-pixels.ndim :]
    tifffile.imwrite(
        path := tmp_path / "a.tif", pixels, imagej=True, metadata=notes | {"axes": axes}
    )
    np.testing.assert_allclose(et.open_image(path).pixels, expected(pixels * 1.0), rtol=1e-12)


def test_a_calibration_that_is_not_in_the_file_is_refused(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", LEVELS, imagej=True, metadata={"cf": 22})
    with pytest.raises(ImageError, match="calibration"):
        et.read_image(tmp_path / "a.tif")


@pytest.mark.parametrize("tile", [None, (16, 16)])
@pytest.mark.parametrize(
    ("resolution", "unit", "spacing"),
    [
        ((50800, 101600), "inch", (0.00025, 0.0005)),
        ((20000, 20000), "centimeter", (0.0005, 0.0005)),
        ((600, 600), "inch", None),
        ((20000, 20000), "none", None),
    ],
)
def test_a_resolution_counts_if_it_is_a_microscopes(tmp_path, tile, resolution, unit, spacing):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, LEVELS, tile=tile, resolution=resolution, resolutionunit=unit)
    assert et.open_image(path).spacing == read_spacing(path) == spacing


def test_imagej_inches(tmp_path):
    for dots, spacing in (50800, (0.0005, 0.0005)), (72, None):
        options = {"resolution": (dots, dots), "metadata": {"unit": "inch"}}
        tifffile.imwrite(tmp_path / "a.tif", LEVELS, imagej=True, **options)
        assert read_spacing(tmp_path / "a.tif") == spacing


def test_a_philips_slide_has_the_spacing_that_openslide_reads(tmp_path):
    def attribute(name, content):
        return f'<Attribute Name="{name}">{content}</Attribute>'

    def spacing(rows, columns):
        return attribute("DICOM_PIXEL_SPACING", f'"{rows}" "{columns}"')

    levels = "".join(
        f'<DataObject ObjectType="PixelDataRepresentation">{spacing(0.00025 * n, 0.0002 * n)}'
        "</DataObject>"
        for n in (1, 2)
    )
    scanned = attribute("PIM_DP_IMAGE_TYPE", "WSI") + spacing(0.00025, 0.0002)
    scanned += attribute("PIIM_PIXEL_DATA_REPRESENTATION_SEQUENCE", f"<Array>{levels}</Array>")
    images = f'<Array><DataObject ObjectType="DPScannedImage">{scanned}</DataObject></Array>'
    xml = f'<DataObject ObjectType="DPUfsImport">{attribute("PIM_DP_SCANNED_IMAGES", images)}'
    common = {"tile": (64, 64), "software": "Philips DP v1.0", "metadata": None}
    with tifffile.TiffWriter(path := tmp_path / "a.tif") as tiff:
        tiff.write(section(), description=f"{xml}</DataObject>", **common)
        tiff.write(section()[::2, ::2], subfiletype=1, **common)
    with OpenSlide(path) as peer:
        microns = [float(peer.properties[f"openslide.mpp-{axis}"]) for axis in "yx"]
    assert et.open_image(path).spacing == pytest.approx(np.divide(microns, 1000))


def test_a_preview_does_not_pass_for_its_picture(tmp_path):
    with tifffile.TiffWriter(tmp_path / "raw.tif") as tiff:
        tiff.write(LEVELS[::4, ::4], subfiletype=1, subifds=1, metadata=None)
        tiff.write(LEVELS, metadata=None)
    (tmp_path / "a.vsi").write_bytes(b"II*\0\xa0\xbf\0\0\x18\0IS" + bytes(99))
    for name in ("raw.tif", "a.vsi"):
        with pytest.raises(ImageError, match="preview"):
            et.open_image(tmp_path / name)

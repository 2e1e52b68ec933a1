import numpy as np
import pytest
import tifffile
from PIL import Image

from entrotex.io.reader import read_image
from picture_files import GREY, GREY16, HOLE, RGB, RGB16, TABLE, assert_reads
from pictures import save


@pytest.mark.parametrize(
    ("stored", "options", "expected"),
    [
        (GREY16, {"byteorder": ">"}, GREY16),
        (RGB16, {"compression": "lzw", "tile": (16, 16)}, RGB16),
        (RGB.transpose(2, 0, 1), {"photometric": "rgb", "planarconfig": "separate"}, RGB),
        (RGB, {"photometric": "minisblack", "planarconfig": "contig"}, RGB),
        (np.dstack([RGB, GREY | 1]), {"photometric": "rgb"}, RGB),
        (255 - GREY, {"photometric": "miniswhite"}, GREY),
        (4095 - (GREY16 >> 4), {"photometric": "miniswhite", "bitspersample": 12}, GREY16 >> 4),
        (GREY > 9, {"photometric": "miniswhite"}, (GREY <= 9) * np.uint8(255)),
        (np.dstack([~RGB16, 0 * GREY16]), {"photometric": "separated"}, RGB16),
        (GREY16.view(np.int16), {}, GREY16.view(np.int16)),
        (np.dstack([RGB, 0 * GREY]), {"photometric": "rgb", "extrasamples": [0]}, RGB),
        (GREY, {"imagej": True, "colormap": TABLE}, GREY),
        (GREY16, {"photometric": "miniswhite", "description": "ImageJ=1.54f"}, GREY16),
        (GREY, {"extratags": [(274, "H", 2, (6, 6))]}, GREY),
        (GREY, {"extratags": [(42113, "s", 0, "-9999")]}, GREY),
        (GREY * -1e9, {}, GREY * -1e9),
        (GREY.astype(np.float16), {}, GREY.astype(np.float32)),
        (GREY[::-1].T[::-1, ::-1], {"extratags": [(274, "H", 1, 6)]}, GREY),
    ],
)
def test_tiff_layouts(tmp_path, stored, options, expected):
    tifffile.imwrite(tmp_path / "a.tif", stored, **options)
    assert_reads(tmp_path / "a.tif", expected)


def test_a_thumbnail_is_not_a_second_page(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        tiff.write(GREY[::2, ::2], subfiletype=1)
        tiff.write(GREY)
    assert_reads(tmp_path / "a.tif", GREY)


@pytest.mark.parametrize("compression", ["tiff_ccitt", "group3", "group4"])
def test_fax_compression(tmp_path, compression):
    assert_reads(save(tmp_path / "a.tif", HOLE, compression=compression), HOLE * np.uint8(255))


def retag(path, **values):
    with tifffile.TiffFile(path, mode="r+") as tiff:
        for name, value in values.items():
            tiff.pages[0].tags[name].overwrite(value)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("planar", [False, True])
def test_ycbcr_in_either_layout_and_any_orientation(tmp_path, planar, orientation):
    ycbcr = np.array(Image.fromarray(RGB).convert("YCbCr"))
    tags = {"extratags": [(274, "H", 1, orientation)]}
    stored, layout = (ycbcr.transpose(2, 0, 1), "separate") if planar else (ycbcr, "contig")
    tifffile.imwrite(tmp_path / "a.tif", stored, photometric="ycbcr", planarconfig=layout, **tags)
    tifffile.imwrite(tmp_path / "rgb.tif", RGB, **tags)
    expected = read_image(tmp_path / "rgb.tif").astype(int)
    np.testing.assert_allclose(read_image(tmp_path / "a.tif"), expected, atol=4)


def test_subsampled_ycbcr_in_the_video_range(tmp_path):
    path = tmp_path / "a.tif"
    # Four lumas share one Cb and one Cr. These are white, black and pure red in BT.601.
    units = np.uint8([[235, 16, 16, 235, 128, 128], [81, 81, 81, 81, 90, 240]])
    tifffile.imwrite(path, units.reshape(2, 2, 3), photometric="ycbcr", metadata=None)
    limits = (16, 1, 235, 1, 128, 1, 240, 1, 128, 1, 240, 1)
    retag(path, ImageWidth=4, YCbCrSubSampling=(2, 2), ReferenceBlackWhite=limits)
    white, black, red = [255] * 3, [0] * 3, [255, 0, 0]
    expected = [[white, black, red, red], [black, white, red, red]]
    np.testing.assert_allclose(read_image(path), expected, atol=2)


def test_rgb565(tmp_path):
    path = tmp_path / "a.tif"
    words = np.array([0xF800, 0x07E0, 0x0821], dtype="<u2")
    tifffile.imwrite(path, words.view(np.uint8).reshape(1, 2, 3), photometric="rgb", metadata=None)
    retag(path, ImageWidth=3, BitsPerSample=(5, 6, 5))
    assert_reads(path, np.uint8([[[255, 0, 0], [0, 255, 0], [8, 4, 8]]]))


@pytest.mark.parametrize("pixels", [GREY, RGB], ids=["grey", "rgb"])
def test_without_a_photometric_tag_zero_is_black(tmp_path, pixels):
    path = save(tmp_path / "a.tif", pixels)
    path.write_bytes(path.read_bytes().replace(b"\x06\x01\x03\0", b"\x07\x01\x03\0", 1))
    assert_reads(path, pixels)

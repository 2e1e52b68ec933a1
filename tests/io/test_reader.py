import shutil
import struct
import zlib

import imagecodecs
import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageOps, PngImagePlugin

import entrotex as et
from entrotex.errors import ImageError
from entrotex.io.reader import read_image
from picture_files import ALPHA, GREY, GREY16, HOLE, RGB, RGB16, RNG, assert_reads
from pictures import save


@pytest.mark.parametrize("suffix", ["png", "tif", "bmp", "webp", "ppm"])
@pytest.mark.parametrize("pixels", [GREY, RGB], ids=["grey", "rgb"])
def test_lossless_formats(tmp_path, suffix, pixels):
    assert_reads(save(tmp_path / f"a.{suffix}", pixels, lossless=True), pixels)


def test_content_decides_the_format(tmp_path):
    assert_reads(save(tmp_path / "a.jpg", RGB, format="PNG"), RGB)


@pytest.mark.parametrize("suffix", ["png", "gif", "bmp", "tif"])
def test_palettes_are_applied(tmp_path, suffix):
    palette = RNG.integers(0, 256, (256, 3), dtype=np.uint8)
    image = Image.fromarray(GREY)
    image.putpalette(palette.tobytes())
    image.save(tmp_path / f"a.{suffix}")
    assert_reads(tmp_path / f"a.{suffix}", palette[GREY])


@pytest.mark.parametrize("suffix", ["png", "bmp", "tif", "pbm"])
def test_one_bit_files(tmp_path, suffix):
    assert_reads(save(tmp_path / f"a.{suffix}", GREY > 99), (GREY > 99) * np.uint8(255))


@pytest.mark.parametrize("colour", [GREY16, RGB16], ids=["grey", "rgb"])
@pytest.mark.parametrize("alpha", [False, True])
def test_16_bit_png_keeps_every_bit(tmp_path, colour, alpha):
    stored = np.dstack([colour, GREY16[::-1] | 1]) if alpha else colour
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(stored))
    assert_reads(tmp_path / "a.png", colour)


@pytest.mark.parametrize("plain", [False, True])
@pytest.mark.parametrize("largest", [100, 255, 4095, 65535])
@pytest.mark.parametrize("full", [GREY16, RGB16], ids=["grey", "rgb"])
def test_netpbm_is_never_rescaled(tmp_path, full, largest, plain):
    pixels = (full.astype(int) % (largest + 1)).astype(np.uint16 if largest > 255 else np.uint8)
    header = f"P{pixels.ndim + (0 if plain else 3)}\n# a comment\n15 12\n{largest}\n".encode()
    raw = pixels.astype(pixels.dtype.newbyteorder(">")).tobytes()
    body = " ".join(map(str, pixels.flat)).encode() if plain else raw
    (tmp_path / "a.ppm").write_bytes(header + body)
    assert_reads(tmp_path / "a.ppm", pixels)


def test_12_bit_jpeg(tmp_path):
    pixels = GREY16 >> 4
    encoded = imagecodecs.jpeg8_encode(pixels, lossless=True, bitspersample=12)
    (tmp_path / "a.jpg").write_bytes(encoded)
    assert_reads(tmp_path / "a.jpg", pixels)
    (tmp_path / "a.jpg").write_bytes(encoded[: len(encoded) * 3 // 4])
    with pytest.raises(ImageError, match="truncated"):
        read_image(tmp_path / "a.jpg")


@pytest.mark.parametrize(
    "options",
    [{"subsampling": 0}, {"subsampling": 1}, {}, {"progressive": True}, {"keep_rgb": True}],
)
@pytest.mark.parametrize("pixels", [GREY, RGB, RGB[:1, :3]])
def test_jpeg_has_pillows_pixels_whatever_follows_its_end(tmp_path, pixels, options):
    with Image.open(path := save(tmp_path / "a.jpg", pixels, **options)) as image:
        expected = np.asarray(image)
    assert_reads(path, expected)
    path.write_bytes(path.read_bytes() + bytes(range(256)) * 9)
    assert_reads(path, expected)


@pytest.mark.parametrize(
    ("mode", "name", "options"),
    [
        ("CMYK", "a.jpg", {"quality": 100}),
        ("CMYK", "a.tif", {}),
        ("YCbCr", "a.tif", {}),
        ("YCbCr", "a.tif", {"compression": "jpeg", "quality": 100}),
        ("LAB", "a.tif", {}),
        ("RGB", "a.jpg", {"quality": 100, "progressive": True}),
    ],
)
def test_other_colour_modes_give_rgb(tmp_path, mode, name, options):
    pixels = np.broadcast_to(np.uint8([180, 90, 60]), (16, 16, 3))
    Image.fromarray(pixels).convert(mode).save(tmp_path / name, **options)
    np.testing.assert_allclose(read_image(tmp_path / name).astype(int), pixels, atol=4)


@pytest.mark.parametrize("suffix", ["png", "jpg", "webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation(tmp_path, suffix, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    path = save(tmp_path / f"a.{suffix}", RGB, exif=exif)
    with Image.open(path) as image:
        assert_reads(path, np.array(ImageOps.exif_transpose(image)))


def test_stacks_and_channels_are_refused(tmp_path):
    tifffile.imwrite(tmp_path / "stack.tif", RGB.transpose(2, 0, 1), photometric="minisblack")
    two = {"photometric": "minisblack", "planarconfig": "contig"}
    tifffile.imwrite(tmp_path / "two.tif", RGB[..., :2], **two)
    save(tmp_path / "film.gif", GREY, save_all=True, append_images=[Image.fromarray(~GREY)])
    tifffile.imwrite(tmp_path / "short.tif", np.stack([GREY] * 5), truncate=True)
    tifffile.imwrite(tmp_path / "ij.tif", np.stack([GREY] * 5), truncate=True, imagej=True)
    tifffile.imwrite(tmp_path / "nir.tif", np.dstack([RGB, GREY]), photometric=2, extrasamples=[0])
    tifffile.imwrite(tmp_path / "deep.tif", RGB16, photometric="ycbcr")
    save(tmp_path / "film.png", GREY, save_all=True, append_images=[Image.fromarray(~GREY)])
    for name, cause in [
        ("stack.tif", "3 pages"),
        ("two.tif", "2 channels"),
        ("film.gif", "2 frames"),
        ("film.png", "2 frames"),
        ("short.tif", "5 slices"),
        ("ij.tif", "5 slices"),
        ("nir.tif", "4 channels"),
        ("deep.tif", "YCbCr"),
    ]:
        with pytest.raises(ImageError, match=f"{name}: .*{cause}"):
            read_image(tmp_path / name)


def test_nan_is_refused_with_its_place(tmp_path):
    pixels = GREY.astype(np.float32)
    pixels[3, 7] = np.nan
    tifffile.imwrite(tmp_path / "a.tif", pixels)
    with pytest.raises(ImageError, match=r"a\.tif: the pixel at row 3, column 7 is NaN"):
        read_image(tmp_path / "a.tif")
    assert np.isnan(read_image(tmp_path / "a.tif", allow_nan=True)[3, 7])


def test_the_pixel_limit_is_judged_from_the_header(tmp_path):
    png = bytearray(save(tmp_path / "a.png", GREY).read_bytes())
    png[16:24] = struct.pack(">II", 90_000, 90_000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    (tmp_path / "a.png").write_bytes(png)
    (tmp_path / "a.pgm").write_bytes(b"P5 90000 90000 4095 ")
    tifffile.imwrite(tmp_path / "a.tif", GREY)
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+") as tiff:
        tiff.pages[0].tags["ImageWidth"].overwrite(2**31)
    for name in ("a.png", "a.pgm", "a.tif"):
        with pytest.raises(ImageError, match="over the limit of 268,435,456"):
            read_image(tmp_path / name)


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif", "bmp", "gif", "webp", "ppm"])
def test_truncated_files_are_refused(tmp_path, suffix):
    path = save(tmp_path / f"a.{suffix}", np.tile(RGB, (4, 4, 1)))
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(ImageError, match=f"a.{suffix}: .*truncated"):
        read_image(path)


def test_missing_files_and_folders(tmp_path):
    with pytest.raises(ImageError, match=r"a\.png: no such file"):
        read_image(tmp_path / "a.png")
    with pytest.raises(ImageError, match="cannot be read"):
        read_image(tmp_path)


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif", "bmp", "gif", "webp", "ppm"])
@pytest.mark.filterwarnings("ignore")
def test_damaged_bytes_give_pixels_or_an_image_error(tmp_path, suffix):
    path = save(tmp_path / f"a.{suffix}", RGB)
    clean = path.read_bytes()

    @settings(max_examples=30, deadline=None, derandomize=True)
    @given(st.integers(0, 160), st.integers(0, 255))
    def check(place, byte):
        path.write_bytes(clean[:place] + bytes([byte]) + clean[place + 1 :])
        try:
            shape = read_image(path).shape
        except ImageError:
            return
        assert shape[2:] in ((), (3,))

    check()


@pytest.mark.parametrize("folder", ["grey", "colour", "clinicdb", "metadata"])
def test_awkward_files_hold_the_clean_picture(data_dir, folder):
    clean = read_image(data_dir / "awkward" / folder / "clean.png")
    for path in (data_dir / "awkward" / folder).iterdir():
        pixels = read_image(path)
        np.testing.assert_allclose(pixels / pixels.max(), clean / clean.max(), rtol=1e-6)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("empty.png", "empty"),
        ("five-pages.tif", "5 pages"),
        ("one-nan.tif", "NaN"),
        ("text.png", "not an image"),
        ("truncated.png", "truncated"),
    ],
)
def test_broken_files_name_the_cause(data_dir, name, cause):
    with pytest.raises(ImageError, match=f"{name}: .*{cause}"):
        read_image(data_dir / "awkward" / "broken" / name)


def assert_cut_out(path, expected):
    pixels = read_image(path)
    hidden = HOLE if expected.ndim == 2 else np.dstack([HOLE] * 3)
    np.testing.assert_array_equal(pixels.mask, hidden, strict=True)
    np.testing.assert_array_equal(pixels.data, np.where(hidden, 0, expected), strict=True)


@pytest.mark.parametrize("suffix", ["png", "tif", "webp"])
@pytest.mark.parametrize("pixels", [GREY, RGB], ids=["grey", "rgb"])
def test_transparent_pixels_are_masked(tmp_path, suffix, pixels):
    path = tmp_path / f"a.{suffix}"
    assert_cut_out(save(path, np.dstack([pixels, ALPHA]), lossless=True), pixels)
    with pytest.raises(ImageError, match="every pixel is transparent"):
        read_image(save(path, np.dstack([pixels, 0 * ALPHA]), lossless=True))


@pytest.mark.parametrize(
    ("name", "pixels", "key"),
    [
        ("a.png", np.where(HOLE, 2, GREY | 1), 2),
        ("a.gif", np.where(HOLE, 2, GREY | 1), 2),
        ("a.png", np.where(HOLE, 300, GREY16 | 1), 300),
        ("a.png", np.where(HOLE[..., None], np.uint8([2, 4, 6]), RGB | 1), (2, 4, 6)),
    ],
)
def test_a_transparent_colour_is_masked(tmp_path, name, pixels, key):
    assert_cut_out(save(tmp_path / name, pixels, transparency=key, optimize=False), pixels)


@pytest.mark.parametrize(
    ("pixels", "value", "text"),
    [
        (GREY | 1, 0, "0"),
        (RGB & 254 | np.uint8([255, 0, 0]), 255, "255"),
        (GREY.astype(np.int16), -32768, "-32768"),
        (GREY / np.float32(7), np.nan, "nan"),
        (GREY / np.float32(7), -99.9, "-99.9"),
        (RGB / np.float32(7), np.finfo("f").min, "-3.40282e+38"),
    ],
)
def test_declared_no_data_is_masked(tmp_path, pixels, value, text):
    stored = pixels.copy()
    stored[HOLE] = value
    kind = "rgb" if pixels.ndim == 3 else None
    tifffile.imwrite(tmp_path / "a.tif", stored, photometric=kind, extratags=[(42113, 2, 0, text)])
    assert_cut_out(tmp_path / "a.tif", pixels)


def test_other_ways_that_a_tiff_hides_pixels(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        tiff.write(GREY, metadata=None)
        tiff.write(~HOLE, subfiletype=4, photometric="mask", metadata=None)
    assert_cut_out(tmp_path / "a.tif", GREY)
    darkened = np.dstack([RGB, np.where(HOLE, 99, 255).astype(np.uint8)])
    tifffile.imwrite(tmp_path / "a.tif", darkened, extrasamples=["assocalpha"])
    assert_cut_out(tmp_path / "a.tif", RGB)


def test_awkward_regions_are_measured_alone(data_dir, tmp_path):
    folder = data_dir / "awkward"
    clean, mask = read_image(folder / "grey/clean.png"), et.read_mask(folder / "masks/clean.png")
    expected = pytest.approx(et.fuzzy_entropy(clean, mask=mask), rel=1e-6)
    # This file declares -9999 but holds 241 outside, which is -9999 wrapped to 8 bits.
    mended = shutil.copyfile(folder / "regions/no-data.tif", tmp_path / "no-data.tif")
    tifffile.memmap(mended)[~mask] = -9999
    for path in (folder / "regions/cut-out.png", mended):
        assert et.fuzzy_entropy(read_image(path)) == expected
        assert et.make_feature("fuzzy_entropy").transform([path])[0, 0] == expected


@pytest.mark.parametrize("suffix", ["png", "jpg", "webp"])
@pytest.mark.parametrize("exif", [b"\0" * 20, b"II*\0", b"MM\0*\xff\xff\xff\xff"])
def test_unreadable_exif_is_ignored(tmp_path, suffix, exif):
    clean = read_image(save(tmp_path / f"clean.{suffix}", RGB))
    assert_reads(save(tmp_path / f"a.{suffix}", RGB, exif=b"Exif\0\0" + exif), clean)


def test_large_or_damaged_metadata_keeps_the_pixels_and_their_orientation(tmp_path):
    exif, text = Image.Exif(), PngImagePlugin.PngInfo()
    exif[274] = 3
    text.add_itxt("XML:com.adobe.xmp", " " * 2**21, zip=True)
    text.add_text("Comment", "sound")
    png = save(tmp_path / "a.png", RGB, exif=exif, pnginfo=text, icc_profile=bytes(2**21))
    png.write_bytes(png.read_bytes().replace(b"sound", b"wrong"))
    assert_reads(png, RGB[::-1, ::-1])
    jpeg = save(tmp_path / "a.jpg", RGB, exif=exif)
    clean, data = read_image(jpeg), jpeg.read_bytes()
    jpeg.write_bytes(data[:2] + b"\xff\xe2\0\x0eICC_PROFILE\0" + data[2:])
    assert_reads(jpeg, clean)


def test_a_png_that_fails_its_checksum_is_damaged(tmp_path):
    Image.fromarray(np.eye(9, dtype=np.uint8)).save(path := tmp_path / "a.png")
    data = bytearray(path.read_bytes())
    data[-14] ^= 1
    path.write_bytes(data)
    with pytest.raises(ImageError, match=r"a\.png: the PNG file is damaged"):
        read_image(path)

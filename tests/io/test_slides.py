import pickle
import tracemalloc
from functools import wraps

import imagecodecs
import numpy as np
import PIL.Image
import pytest
import tifffile

import entrotex as et
from entrotex.errors import ImageError
from entrotex.images import slide as slides
from entrotex.images.glass import find_tissue
from entrotex.io import read_spacing
from slide_files import damage, section, write_slide

PIXELS = section()[:501, :703]


@pytest.mark.parametrize("kind", ["plain", "ome", "svs"])
def test_a_part_is_the_files_own_pixels(tmp_path, kind):
    slide = et.open_image(path := write_slide(tmp_path / "a.tif", PIXELS, kind))
    assert (slide.shape, len(slide.levels)) == ((501, 703), 1 if kind == "plain" else 2)
    assert slide.spacing == read_spacing(path) == (None if kind == "plain" else (0.0005, 0.0005))
    np.testing.assert_array_equal(slide.part((60, 130), (441, 99)), PIXELS[60:, 130:229])
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(slide)), PIXELS)
    np.testing.assert_array_equal(et.open_image(path, channel=1), PIXELS[..., 1])


def test_a_spacing_takes_its_level_or_reduces_a_finer_one(tmp_path, monkeypatch):
    slide = et.open_image(path := write_slide(tmp_path / "a.ome.tif", PIXELS, "ome", 0.499))
    np.testing.assert_array_equal(slide.at(0.002), tifffile.imread(path, level=1))
    assert slide.at(0.002).spacing == (0.001996, 0.001996)
    halved = PIXELS[:500, :702].reshape(250, 2, 351, 2, 3).mean(axis=(1, 3))
    np.testing.assert_allclose(slide.at(0.000998), halved, atol=0.5)
    at_once = slide.at(0.0007).pixels
    monkeypatch.setattr(slides, "_BLOCK_SIDE", 90)
    np.testing.assert_allclose(slide.at(0.0007), at_once, atol=1)


@pytest.mark.parametrize("options", [{"metadata": {"axes": "CYX"}}, {"planarconfig": "separate"}])
def test_a_channel_of_several_must_be_chosen(tmp_path, options):
    stack = np.random.default_rng(0).integers(0, 4096, (5, 70, 90), np.uint16)
    path = tmp_path / "a.ome.tif"
    tifffile.imwrite(path, stack, tile=(32, 32), photometric="minisblack", **options)
    with pytest.raises(ImageError, match="choose with --channel"):
        et.open_image(path)
    np.testing.assert_array_equal(
        et.open_image(path, channel=3).part((5, 9), (60, 60)), stack[3, 5:65, 9:69]
    )


def test_the_limit_holds_only_for_what_is_read_whole(tmp_path):
    tiles = (np.full((512, 512), 7, np.uint8) if k in (0, 41) else None for k in range(40 * 40))
    tifffile.imwrite(
        path := tmp_path / "a.tif", tiles, shape=(20480, 20480), dtype="u1", tile=(512, 512)
    )
    part = et.open_image(path).part((510, 520), (4, 1))
    assert (part.pixels.ravel().tolist(), part.region_size) == ([0, 0, 7, 7], 2)
    with pytest.raises(ImageError, match=r"over the limit .* read whole; give --tile"):
        et.extract(path, "intensity")


@pytest.mark.parametrize("compression", ["zlib", "jpeg"])
def test_a_damaged_tile_is_named(tmp_path, compression):
    damage(path := write_slide(tmp_path / "a.tif", PIXELS, compression=compression), 13)
    image, damaged = et.open_image(path).read((0, 0), (256, 256))
    assert (damaged, image.region_size) == (["row 64 col 128 of level 0"], 256**2 - 64**2)
    with pytest.raises(ImageError, match="row 64 col 128"):
        et.extract(path, "intensity")


def test_only_bright_even_ground_is_glass(tmp_path):
    def tissue(pixels):
        return find_tissue(et.open_image(write_slide(tmp_path / "a.tif", pixels)))

    found = tissue(section())
    assert found[64:320, 64:576].all()
    assert found.sum() == 256 * 512
    glowing = np.zeros((512, 768), np.uint8)
    glowing[100:300, 100:300] = 255
    assert tissue(glowing) is None
    assert tissue(np.random.default_rng(0).integers(200, 256, (64, 9000), np.uint8)) is None


def aperio(path, stream, compression, photometric):
    """Write one JPEG 2000 stream as a slide, with the tags that tifffile would not give it."""
    shape, text = imagecodecs.jpeg2k_decode(stream).shape, "Aperio Image Library v1\n|MPP = 0.25"
    options = {"description": text, "metadata": None, "extratags": [(531, "H", 2, (2, 2))]}
    tifffile.imwrite(
        path, iter([stream]), shape=shape, dtype="u1", tile=shape[:2], compression=33005, **options
    )
    with tifffile.TiffFile(path, mode="r+") as tiff:
        tags = tiff.pages[0].tags
        tags["Compression"].overwrite(compression)
        tags["PhotometricInterpretation"].overwrite(photometric)
        tiff.filehandle.seek(tags[531].offset)
        tiff.filehandle.write((530).to_bytes(2, "little"))  # YCbCrSubSampling
    return path


@pytest.mark.parametrize("photometric", [2, 6])
def test_jpeg_2000_tiles_come_in_rgb(tmp_path, photometric):
    rgb = PIXELS[64:128, 64:128]
    ycbcr = np.asarray(PIL.Image.fromarray(rgb).convert("YCbCr"))
    halved = bytes.fromhex(  # one colour in 4:2:2, by OpenJPEG's opj_compress
        "ff4fff51002f00000000001000000010000000000000000000000010000000100000000000000000000307"
        "0101070201070201ff52000c00000001000004040001ff5c00044040ff640005000178ff90000a00000000"
        "00310001ff93c0746014005caff47fc3e70c14005caf2e6fc7d41c14005cadd67736e00000000c2425ffd9"
    )
    for compression, stream, expected in [
        (33005, imagecodecs.jpeg2k_encode(rgb, codecformat="j2k"), rgb),
        (33003, imagecodecs.jpeg2k_encode(ycbcr, codecformat="j2k", mct=False), rgb),
        (33003, halved, np.full((16, 16, 3), (200, 90, 160))),
    ]:
        slide = et.open_image(aperio(tmp_path / "a.svs", stream, compression, photometric))
        np.testing.assert_allclose(slide.pixels.astype(int), expected, atol=3)


def test_bio_formats_means_rgb_by_33003_and_keeps_the_label_as_a_series(tmp_path):
    options = {"tile": (64, 64), "compression": 33003}
    with tifffile.TiffWriter(path := tmp_path / "a.ome.tif") as tiff:
        plain = {"mct": False, "codecformat": "j2k"}
        tiff.write(PIXELS[:99, :99], compressionargs=plain, **options)
        tiff.write(PIXELS[:70, :80], metadata={"Name": "label image"}, **options)
    slide = et.open_image(path)
    assert len(slide.levels) == 1
    np.testing.assert_array_equal(slide, PIXELS[:99, :99])


@pytest.mark.parametrize(
    ("compression", "marker", "offset"), [("jpeg", b"\xff\xc0", 5), ("jpeg2000", b"\xffO\xffQ", 9)]
)
def test_a_tile_that_claims_a_vast_size_is_not_decoded(
    tmp_path, monkeypatch, compression, marker, offset
):
    path = write_slide(tmp_path / "a.tif", PIXELS[:64, :64], compression=compression)
    data = bytearray(path.read_bytes())
    data[data.index(marker) + offset] = 200
    path.write_bytes(data)
    for name in ("jpeg_decode", "jpeg2k_decode"):
        spy = wraps(getattr(imagecodecs, name))(lambda *_, **__: pytest.fail("it was decoded"))
        monkeypatch.setattr(imagecodecs, name, spy)
    assert et.open_image(path).read((0, 0), (9, 9))[1] == ["row 0 col 0 of level 0"]


def test_a_tile_that_its_decoder_calls_unsupported_costs_only_itself(tmp_path):
    path = write_slide(tmp_path / "a.tif", PIXELS[:64, :128], compression="jpeg2000")
    data = bytearray(path.read_bytes())
    data[data.index(b"\xffO\xffQ") + 45] = 6  # the second component's depth
    path.write_bytes(data)
    assert et.open_image(path).read((0, 0), (64, 128))[1] == ["row 0 col 0 of level 0"]


def test_a_level_whose_factor_is_not_whole(tmp_path):
    ramp = np.add.outer(np.arange(500), np.arange(700)).astype(np.uint16)
    small = np.add.outer(np.arange(200), np.arange(280)) * 2.5 + 1.5
    options = {"description": "Aperio Image Library v1\n|MPP = 1", "metadata": None}
    with tifffile.TiffWriter(path := tmp_path / "a.svs") as tiff:
        for level, tile in [(ramp, (64, 64)), (ramp[::9, ::9], None), (small, (64, 64))]:
            tiff.write(level.round().astype(np.uint16), tile=tile, **options)
    slide = et.open_image(path)
    assert (slide.at(0.0025).shape, slide.at(0.0025).zoom) == ((200, 280), (2.5, 2.5))
    expected = np.add.outer(np.arange(125), np.arange(175)) * 4 + 3
    np.testing.assert_allclose(slide.at(0.004).pixels, expected, atol=1)


def test_the_overview_of_a_slide_with_no_pyramid_is_read_in_parts(tmp_path):
    tiles = (np.full((512, 512), k, np.uint8) for k in range(12 * 18))
    options = {"shape": (6144, 9216), "dtype": "u1", "tile": (512, 512), "compression": "zstd"}
    tifffile.imwrite(path := tmp_path / "a.tif", tiles, **options)
    tracemalloc.start()
    overview = et.open_image(path).overview()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    expected = np.arange(12 * 18).reshape(12, 18).repeat(64, axis=0).repeat(64, axis=1)
    np.testing.assert_array_equal(overview, expected)
    assert peak < 6144 * 9216 / 3


def test_the_aperio_sample(data_dir):
    slide = et.open_image(path := data_dir / "scans/slides/cmu-1-small-region.svs")
    assert (slide.shape, slide.spacing) == ((2967, 2220), (0.000499, 0.000499))
    np.testing.assert_array_equal(
        slide.part((900, 700), (500, 500)), tifffile.imread(path)[900:1400, 700:1200]
    )
    assert 0.25 < find_tissue(slide).mean() < 0.5


@pytest.mark.parametrize("filling", [0, 255])
@pytest.mark.parametrize("compression", ["zlib", "jpeg"])
def test_what_the_scanner_filled_in_is_no_tissue_and_hides_no_glass(tmp_path, filling, compression):
    pixels = np.pad(section() - 8, [(640, 640), (512, 768), (0, 0)], constant_values=filling)
    path = write_slide(tmp_path / "a.tif", pixels, compression=compression)
    tiles = et.extract(path, "intensity", tile=64)
    assert len(tiles) == 32
    assert (tiles.row.min(), tiles.col.min()) == (640 + 64, 512 + 64)


def test_a_damaged_tile_is_named_and_not_taken_for_unscanned_ground(tmp_path):
    damage(path := write_slide(tmp_path / "a.tif", section()), tile=14)
    assert find_tissue(et.open_image(path))[64:128, 128:192].all()

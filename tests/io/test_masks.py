import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy import ndimage

from entrotex.errors import ImageError
from entrotex.images.sampling import Sampling
from entrotex.io.masks import as_mask, read_mask
from pictures import save

DISTANCE = np.hypot(*(np.indices((64, 80)) - 30.2))
DISC = DISTANCE < 18
SOFT = np.rint(np.clip((18 - DISTANCE) / 3 + 0.5, 0, 1) * 255).astype(np.uint8)
BARS = np.repeat(np.arange(4, dtype=np.uint8), 20)[None].repeat(64, axis=0)
BLACK = np.zeros(DISC.shape, dtype=np.uint8)
WHITE = DISC * np.uint8(255)


@pytest.mark.parametrize(
    "pixels",
    [
        DISC,
        DISC.astype(np.uint8),
        WHITE,
        DISC * np.uint8(38),
        DISC * np.uint16(255),
        DISC * np.uint16(65535),
        np.dstack([WHITE, BLACK, BLACK]),
        np.dstack([BLACK, BLACK, BLACK, WHITE]),
        np.dstack([~BLACK, ~BLACK, ~BLACK, WHITE]),
        np.dstack([WHITE, WHITE, WHITE, ~BLACK]),
    ],
)
def test_ways_of_painting_a_region(tmp_path, pixels):
    np.testing.assert_array_equal(read_mask(save(tmp_path / "m.png", pixels)), DISC, strict=True)


@pytest.mark.parametrize("pixels", [SOFT, SOFT * np.uint16(257), SOFT / np.float32(255)])
def test_soft_edges_are_cut_at_half(tmp_path, pixels):
    np.testing.assert_array_equal(read_mask(save(tmp_path / "m.tif", pixels)), SOFT > 127)


@pytest.mark.parametrize("quality", [30, 75, 95])
def test_jpeg_noise_is_no_region(tmp_path, quality):
    jpeg = save(tmp_path / "m.jpg", WHITE, quality=quality)
    with Image.open(jpeg) as image:
        image.save(tmp_path / "converted.png")
    for path in (jpeg, tmp_path / "converted.png"):
        assert (read_mask(path) != DISC).sum() <= 3
    assert not read_mask(save(tmp_path / "black.jpg", BLACK, quality=quality)).any()


@pytest.mark.parametrize("values", [(0, 1, 2, 3), (0, 85, 170, 255), (0, 1, 2, 255), (1, 1, 2, 2)])
def test_several_labels_need_one_named(tmp_path, values):
    pixels = np.uint8(values)[BARS]
    path = save(tmp_path / "m.png", pixels)
    with pytest.raises(ImageError, match=r"m\.png: .*several labels .*--mask-label"):
        read_mask(path)
    np.testing.assert_array_equal(read_mask(path, values[2]), pixels == values[2])


def test_palette_labels_are_indices(tmp_path):
    image = Image.fromarray(BARS)
    image.putpalette([0, 0, 0, 128, 0, 0, 0, 128, 0, 128, 128, 0])
    image.save(tmp_path / "m.png")
    with pytest.raises(ImageError, match=r"several labels \(0, 1, 2, 3\)"):
        read_mask(tmp_path / "m.png")
    np.testing.assert_array_equal(read_mask(tmp_path / "m.png", 2), BARS == 2)
    image.convert("RGB").save(tmp_path / "rgb.png")
    with pytest.raises(ImageError, match="several colours"):
        read_mask(tmp_path / "rgb.png")


def test_a_scrap_of_near_black_is_no_label(tmp_path):
    pixels = WHITE.copy()
    pixels[-4:, :30] = 11
    np.testing.assert_array_equal(read_mask(save(tmp_path / "m.png", pixels)), DISC)


def test_clinicdb_has_the_published_tiles(data_dir):
    sampling = Sampling(tile=50)
    masks = map(read_mask, (data_dir / "cvc-clinicdb" / "masks").iterdir())
    labels = np.concatenate([sampling.tile_labels(m, sampling.origins(m.shape)) for m in masks])
    assert (len(labels), labels.sum()) == (21_420, 5_191)


def test_empty_and_full_masks(tmp_path):
    assert not read_mask(save(tmp_path / "m.png", BLACK)).any()
    assert not read_mask(save(tmp_path / "m.png", np.dstack([~BLACK, BLACK]))).any()
    assert read_mask(save(tmp_path / "m.png", ~BLACK)).all()


def paletted(path, numbers, colours, **options):
    image = Image.fromarray(numbers.astype(np.uint8))
    image.putpalette(np.uint8(colours).tobytes())
    image.save(path, **options)
    return path


def test_awkward_masks_hold_the_clean_one(data_dir):
    clean = read_mask(data_dir / "awkward" / "masks" / "clean.png")
    rim = ndimage.binary_dilation(clean) & ~ndimage.binary_erosion(clean)
    for path in (data_dir / "awkward" / "masks").iterdir():
        wrong = read_mask(path) != clean
        assert not (wrong & ~rim if path.suffix == ".jpg" else wrong).any(), path


@pytest.mark.parametrize("region", [DISC, ~DISC, BLACK > 0], ids=["disc", "surround", "blank"])
@pytest.mark.parametrize(
    ("value", "options", "labels"),
    [
        (True, {}, (1, 255)),
        (True, {"metadata": None}, (1, 255)),
        (True, {"photometric": "minisblack"}, (1, 255)),
        (np.uint8(255), {"photometric": "miniswhite", "description": "ImageJ=1.54f"}, (255,)),
        (np.uint16(9), {"photometric": "miniswhite", "description": "ImageJ=1.54f"}, (9,)),
        (np.uint8(1), {"imagej": True, "colormap": np.full((3, 256), 999, np.uint16)}, (1,)),
    ],
)
def test_tiffs_of_arrays_and_of_imagej_mean_their_numbers(tmp_path, region, value, options, labels):
    tifffile.imwrite(tmp_path / "m.tif", region * value, **options)
    for label in (None, *labels):
        np.testing.assert_array_equal(read_mask(tmp_path / "m.tif", label), region)


@pytest.mark.parametrize("white", [True, np.uint8(255), np.uint16(65535)])
def test_other_white_is_zero_tiffs_mean_what_they_show(tmp_path, white):
    options = {"photometric": "miniswhite", "software": "MATLAB", "metadata": None}
    tifffile.imwrite(tmp_path / "m.tif", ~DISC * white, **options)
    for label in (None, int(white)):
        np.testing.assert_array_equal(read_mask(tmp_path / "m.tif", label), DISC)


@pytest.mark.parametrize("suffix", ["png", "gif", "bmp"])
def test_an_exported_inverting_table(tmp_path, suffix):
    table = np.arange(255, -1, -1).repeat(3)
    for pixels in (WHITE, BLACK):
        path = paletted(tmp_path / f"m.{suffix}", pixels, table, optimize=False)
        np.testing.assert_array_equal(read_mask(path), pixels > 0)


@pytest.mark.parametrize("suffix", ["png", "tif", "bmp", "pbm"])
@pytest.mark.parametrize("label", [1, 255])
def test_the_label_of_a_one_bit_file(tmp_path, suffix, label):
    np.testing.assert_array_equal(read_mask(save(tmp_path / f"m.{suffix}", DISC), label), DISC)


@pytest.mark.parametrize(
    ("name", "pixels", "key"),
    [
        ("m.png", ~DISC, 1),
        ("m.png", ~WHITE, 255),
        ("m.gif", ~WHITE, 255),
        ("m.png", ~DISC * np.uint16(700), 700),
        ("m.png", np.dstack([~WHITE, BLACK, ~WHITE]), (255, 0, 255)),
    ],
)
def test_a_transparent_colour_is_outside(tmp_path, name, pixels, key):
    path = save(tmp_path / name, pixels, transparency=key, optimize=False)
    np.testing.assert_array_equal(read_mask(path), DISC)


@pytest.mark.parametrize("region", [DISC, BLACK > 0], ids=["disc", "blank"])
def test_no_data_is_outside(tmp_path, region):
    pixels = np.where(DISTANCE > 30, 255, region).astype(np.uint8)
    tifffile.imwrite(tmp_path / "m.tif", pixels, extratags=[(42113, "s", 0, "255")])
    np.testing.assert_array_equal(read_mask(tmp_path / "m.tif"), region)


VIRIDIS = np.uint8([[68, 1, 84], [253, 231, 36]])
RED_ON_WHITE = np.uint8([[255, 255, 255], [200, 0, 0]])


@pytest.mark.parametrize("region", [DISC, BLACK > 0], ids=["disc", "blank"])
def test_a_coloured_ground_is_outside(tmp_path, region):
    paths = [save(tmp_path / "rgb.png", VIRIDIS[region * 1])]
    for number, colours in enumerate([VIRIDIS, RED_ON_WHITE, [[0, 0, 255], [255, 255, 255]]]):
        paths += [paletted(tmp_path / f"{number}.{s}", region, colours) for s in ("png", "tif")]
    for path in paths:
        np.testing.assert_array_equal(read_mask(path), region, err_msg=path.name)


def test_an_unclear_ground_is_refused(tmp_path):
    for region in (DISC * 1, BLACK):
        with pytest.raises(ImageError, match="region from the ground"):
            read_mask(save(tmp_path / "m.png", np.uint8([[0, 200, 0], [200, 0, 0]])[region]))
    with pytest.raises(ImageError, match=r"several labels \(0, 1\)"):
        read_mask(paletted(tmp_path / "m.png", DISC, [[255] * 3, [0] * 3]))
    path = paletted(tmp_path / "m.png", ~DISC, [[255] * 3, [0] * 3])
    np.testing.assert_array_equal(read_mask(path), DISC)


@pytest.mark.parametrize("suffix", ["jpg", "webp"])
@pytest.mark.parametrize("quality", [50, 75, 95])
@pytest.mark.parametrize(
    "colours",
    [[(0, 0, 0), paint] for paint in [(128, 0, 0), (0, 100, 0), (0, 0, 128), (255, 128, 0)]]
    + [[(0,) * 3, (64,) * 3], [(0,) * 3, (255,) * 3]]
    + [VIRIDIS, RED_ON_WHITE],
)
def test_lossy_colours_are_right_but_for_the_rim(tmp_path, suffix, quality, colours):
    path = save(tmp_path / f"m.{suffix}", np.uint8(colours)[DISC * 1], quality=quality)
    assert (abs(DISTANCE[read_mask(path) != DISC] - 18) < 2.5).all()


@pytest.mark.parametrize(
    ("pixels", "cause"),
    [
        (DISC.astype(np.uint8), "not blank"),
        (BARS, "not blank"),
        (np.uint8([0, 128, 255, 0])[BARS], "several labels"),
        (np.uint8([[0, 0, 0], [128, 0, 0], [0, 128, 0], [0, 0, 0]])[BARS], "several colours"),
    ],
)
def test_labels_in_a_jpeg_are_refused(tmp_path, pixels, cause):
    with pytest.raises(ImageError, match=cause):
        read_mask(save(tmp_path / "m.jpg", pixels))


@pytest.mark.parametrize(("side", "gap"), [(1, 1), (2, 2), (3, 1), (2, 0), (3, 0)])
@pytest.mark.parametrize(("count", "dtype"), [(12, np.uint8), (15, np.uint8), (200, np.uint16)])
def test_small_numbered_objects_are_labels(tmp_path, side, gap, count, dtype):
    numbers = np.arange(1, count**2 + 1).reshape(count, count)
    pixels = np.kron(numbers, np.pad(np.ones((side, side)), (0, gap))).astype(dtype)
    with pytest.raises(ImageError, match=r"several labels .*, \.\.\."):
        read_mask(save(tmp_path / "m.tif", pixels))


@pytest.mark.parametrize("sigma", [0.5, 1, 3])
def test_many_small_soft_objects_are_one_region(tmp_path, sigma):
    noise = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(128, 128)), 2)
    pixels = ndimage.gaussian_filter((noise > 0.05) * np.uint8(255), sigma)
    np.testing.assert_array_equal(read_mask(save(tmp_path / "m.png", pixels)), pixels > 127)


def test_only_a_blank_mask_may_lack_the_label(tmp_path):
    for read in (as_mask, lambda pixels, label: read_mask(save(tmp_path / "m.png", pixels), label)):
        assert not read(BLACK, 2).any()
        for pixels, held in [(WHITE, "0, 255"), (DISC, "0, 1"), (BARS // 2, "0, 1")]:
            with pytest.raises(ImageError, match=f"no label 2, only {held}"):
                read(pixels, 2)


def test_a_mask_that_shows_nothing_is_not_blank(tmp_path):
    np.testing.assert_array_equal(read_mask(paletted(tmp_path / "m.png", DISC, [0] * 6)), DISC)
    with pytest.raises(ImageError, match="wholly transparent"):
        read_mask(save(tmp_path / "m.png", np.dstack([WHITE, BLACK])))
    with pytest.raises(ImageError, match=r"several labels \(-1, 0\)"):
        read_mask(save(tmp_path / "m.tif", DISC * np.int32(-1)))


def test_colours_of_one_brightness_are_not_merged(tmp_path):
    colours = np.uint8([[0, 0, 0], [255, 0, 0], [255, 100, 0], [0, 0, 0]])
    with pytest.raises(ImageError, match="several colours"):
        read_mask(save(tmp_path / "m.png", colours[BARS]))

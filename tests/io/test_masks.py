import numpy as np
import pytest
from PIL import Image

from entrotex.errors import ImageError
from entrotex.images.sampling import Sampling
from entrotex.io.masks import read_mask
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
    assert not read_mask(save(tmp_path / "black.jpg", BARS, quality=quality)).any()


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

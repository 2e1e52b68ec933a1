import numpy as np
import pytest
from PIL import Image

import entrotex as et
from entrotex.errors import ImageError
from entrotex.extraction.loading import load_samples
from entrotex.images.sampling import Sampling
from entrotex.workflows.predict import predict
from pictures import patches, save

RNG = np.random.default_rng(0)
RGB = RNG.integers(0, 200, (48, 64, 3), dtype=np.uint8)
OPAQUE = np.indices((48, 64))[1] < 40


def cut_out(pixels, hidden=0):
    colours = np.where(OPAQUE[..., None], np.atleast_3d(pixels), hidden).astype(np.uint8)
    return np.dstack([np.broadcast_to(colours, (48, 64, 3)), OPAQUE * np.uint8(255)])


def load(image, mask=None, **sampling):
    dataset = et.Dataset([image], masks=None if mask is None else [mask])
    return load_samples(dataset, 0, Sampling(**sampling), digest=True)


def digest(image, mask=None):
    return load(image, mask)[1]["digest"][0]


@pytest.mark.parametrize("dead_and_hot_pixels", [False, True])
def test_pictures_of_a_narrow_range_are_no_copies(dead_and_hot_pixels):
    images = RNG.integers(30000, 30020, (20, 32, 32), dtype=np.uint16)
    if dead_and_hot_pixels:
        images[:, 0, :2] = 0, 65535
    assert len(set(map(digest, images))) == 20


def test_copies_at_any_depth_share_a_digest():
    for image in [RGB, *patches("gravel", 20)]:
        copies = [image * np.uint16(16), image * np.uint16(257), image / np.float32(255)]
        assert set(map(digest, copies)) == {digest(image)}
    assert len({digest(RGB), digest(RGB + 50), digest(RGB[..., ::-1])}) == 3


def test_the_digest_is_of_the_visible_picture():
    assert digest(RGB, OPAQUE) == digest(RGB, ~OPAQUE) == digest(RGB)
    assert digest(cut_out(RGB)) == digest(cut_out(RGB, hidden=RGB))


def test_an_rgba_array_is_read_like_its_file(tmp_path):
    rgba = cut_out(RGB, hidden=99)
    for image in (rgba, str(save(tmp_path / "a.png", rgba))):
        pixels = load(image, None)[0].masked()
        np.testing.assert_array_equal(pixels.compressed(), RGB[OPAQUE].ravel())
        with pytest.raises(ImageError, match="empty where the image is not transparent"):
            load(image, ~OPAQUE)
    assert type(load(rgba[:, :40], None)[0].masked()) is np.ndarray
    with pytest.raises(ImageError, match="looks like 4 channels"):  # its fourth is blank
        load(rgba[:, 40:], None)


def test_no_tile_holds_a_transparent_pixel():
    _, tiles = load(cut_out(RGB), OPAQUE, tile=16)
    assert tiles["origin"][:, 1:].tolist() == [[row, col] for row in (0, 16, 32) for col in (0, 16)]
    assert tiles["label"].tolist() == [1] * 6
    with pytest.raises(ImageError, match="no 48-pixel window lies wholly inside"):
        load(cut_out(RGB), None, tile=48)


def test_a_detector_and_a_map_never_see_what_is_transparent(tmp_path):
    lesion = np.indices((48, 64))[0] < 16
    pairs = zip(patches("gravel", 6, 64), patches("brick", 6, 64), strict=True)
    frames = [np.where(lesion, first[:48], second[:48]) for first, second in pairs]
    for number, frame in enumerate(frames):
        save(tmp_path / "set" / "images" / f"{number}.png", cut_out(frame))
        save(tmp_path / "set" / "masks" / f"{number}.png", lesion)
    model = et.train(tmp_path / "set", tile=16)
    paths = [save(tmp_path / f"{value}.png", cut_out(frames[0], value)) for value in (0, 255)]
    black, white = (model.predict_table([path]).drop(columns="path") for path in paths)
    assert black["col"].max() == 16
    assert black.equals(white)
    assert np.isnan(model.score_map(paths[1])[:, 32:]).all()
    drawn = next(predict(model, paths[1], out=tmp_path / "out").overlays.iterdir())
    assert not et.read_image(drawn)[:, 40:].any()
    values = et.entropy_map(paths[1], "dispersion_entropy", window=16, step=16)
    assert np.isnan(values).tolist() == [[False, False, True, True]] * 3


@pytest.mark.parametrize("turned", ["image", "mask"])
def test_a_mismatch_names_the_rotation_that_caused_it(tmp_path, turned):
    exif = Image.Exif()
    exif[274] = 6
    image, mask = (
        str(save(tmp_path / f"{name}.png", OPAQUE, exif=exif if name == turned else None))
        for name in ("image", "mask")
    )
    with pytest.raises(ImageError, match=f"EXIF orientation rotates the {turned} alone"):
        load(image, mask)


IMAGE = np.arange(7 * 10).reshape(7, 10)


@pytest.mark.parametrize(
    ("mask", "sampling", "message"),
    [
        (None, Sampling(crop=8), "7x10 pixels, too small for a crop of 8; at most 7"),
        (IMAGE.T > 0, Sampling(), "the mask is 10x7 but the image is 7x10"),
        (IMAGE < 0, Sampling(), "its mask is empty"),
        (IMAGE == 0, Sampling(crop=3), "empty within the crop"),
    ],
)
def test_errors_name_the_image(mask, sampling, message):
    with pytest.raises(ImageError, match=rf"^image 0: .*{message}"):
        et.extract(
            [IMAGE], "intensity", masks=None if mask is None else [mask], **sampling.options()
        )


def test_nan_counts_only_where_it_is_measured():
    image = np.where(IMAGE == 24, np.nan, IMAGE)
    assert load(image, IMAGE != 24)[0].masked().count() == 69
    with pytest.raises(ImageError, match="row 2, column 4 is NaN"):
        load(image, None, crop=4)

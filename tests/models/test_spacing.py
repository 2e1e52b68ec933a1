"""A model keeps the spacing that its training images state."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile
from PIL import Image
from scipy import ndimage

import entrotex as et
from entrotex.errors import DatasetError, ImageError
from entrotex.io import write_scan
from slide_files import write_slide

FEATURE = "dispersion_entropy(c=3)"
BLURS = {"fine": 1.0, "coarse": 2.0}  # in micrometres


def field(name, microns, shape=(64, 64), seed=0):
    """Give so many micrometres of one texture, in pixels of this size."""
    noise = np.random.default_rng(seed).normal(size=[round(side / microns) for side in shape])
    smooth = ndimage.gaussian_filter(noise, BLURS[name] / microns)
    return (128 + 30 * smooth / smooth.std()).clip(0, 255).astype(np.uint8)


def calibrated(path, pixels, microns):
    path.parent.mkdir(parents=True, exist_ok=True)
    options = {"resolution": (1 / microns, 1 / microns), "metadata": {"unit": "um"}}
    tifffile.imwrite(path, pixels, imagej=True, **options)
    return path


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    root = tmp_path_factory.mktemp("microns")
    for seed, name in enumerate(list(BLURS) * 5):
        calibrated(root / name / f"{seed}.tif", field(name, 1, seed=seed), 1)
    et.train(root, FEATURE, "logistic", out=root / "model")
    return et.load_model(root / "model")


def test_a_picture_of_another_spacing_is_brought_to_the_models(model, tmp_path):
    paths = [calibrated(tmp_path / f"{name}.tif", field(name, 0.5), 0.5) for name in BLURS]
    assert model.predict(paths).tolist() == list(BLURS)
    tested = [
        *paths,
        *(calibrated(p.with_stem("_" + p.stem), field(p.stem, 0.25), 0.25) for p in paths),
    ]
    assert et.evaluate((tested, list(BLURS) * 2), model=model).metrics.accuracy.iloc[0] == 1


def test_a_picture_of_nearly_that_spacing_or_of_none_is_taken_as_it_is(model, tmp_path):
    pixels = field("fine", 1, seed=99)
    forms = [
        pixels,
        calibrated(tmp_path / "a.tif", pixels, 1.02),
        calibrated(tmp_path / "b.tif", pixels, 1),
    ]
    assert np.ptp(model.predict_proba(forms), axis=0).max() == 0


def test_a_slide_that_states_none_is_refused_until_it_is_given(model, tmp_path):
    slide = write_slide(tmp_path / "a.tif", field("fine", 0.5, (128, 128)))
    for options in ({"map": True}, {}):
        with pytest.raises(ImageError, match=r"states no spacing.*--pixel-size"):
            et.predict(model, slide, out=tmp_path / "out", **options)
        done = et.predict(model, slide, out=tmp_path / "out", pixel_size=0.0005, **options)
        assert set(pd.read_csv(done.path).label) == {"fine"}


def test_patches_can_be_given_their_spacing_which_no_later_slide_inherits(tmp_path):
    paths = [tmp_path / f"{seed}.png" for seed in range(10)]
    for seed, name in enumerate(list(BLURS) * 5):
        Image.fromarray(field(name, 1, seed=seed)).save(paths[seed])
    model = et.train((paths, list(BLURS) * 5), FEATURE, "logistic", pixel_size=0.001)
    finer = calibrated(tmp_path / "a.tif", field("fine", 0.5), 0.5)
    assert model.predict([finer, paths[1]]).tolist() == ["fine", "coarse"]
    with pytest.raises(ImageError, match="states no spacing"):
        model.predict(write_slide(tmp_path / "b.tif", field("fine", 0.5)))


def halves(microns, shape, seed=0):
    """Give a fine half and a coarse one, and the mask of the coarse."""
    fine, coarse = (field(name, microns, shape, seed) for name in BLURS)
    mask = np.indices(fine.shape)[-1] >= fine.shape[-1] // 2
    return np.where(mask, coarse, fine), mask


def test_a_model_of_tiled_volumes_keeps_its_spacing(tmp_path):
    def scan(microns, seed):
        pixels, mask = halves(microns, (16, 32, 64), seed)
        image = et.Image(pixels, spacing=[microns / 1000] * 3)
        write_scan(tmp_path / f"{seed}.nii", pixels, image)
        return tmp_path / f"{seed}.nii", mask

    paths, masks = zip(*(scan(1, seed) for seed in range(4)), strict=True)
    model = et.train(et.Dataset(paths, masks=masks), FEATURE, "logistic", tile=16)
    path, mask = scan(0.5, 9)
    np.testing.assert_array_equal(model.mask(path), mask)
    assert set(model.predict_table(path).col) == {0, 32, 64, 96}


def test_a_detector_answers_in_the_pixels_of_a_frame_of_another_spacing(tmp_path):
    def frame(microns, seed):
        pixels, mask = halves(microns, (64, 128), seed)
        return calibrated(tmp_path / f"{seed}.tif", pixels, microns), mask

    paths, masks = zip(
        *(frame(microns, seed) for seed, microns in enumerate([1, 1, 1, 0.5])), strict=True
    )
    model = et.train(et.Dataset(paths, masks=masks), FEATURE, "logistic", tile=32)
    path, mask = frame(0.5, 9)
    np.testing.assert_array_equal(model.score_map(path) > 0.5, mask)
    done = et.predict(model, path, out=tmp_path / "out")
    assert et.read_image(done.overlays / "9.png").shape[:2] == mask.shape
    assert (et.read_mask(done.masks / "9.png") == mask).mean() > 0.9
    with pytest.raises(DatasetError, match="states none"):
        et.train(et.Dataset([*paths, masks[0] * 1], masks=[*masks, masks[0]]), FEATURE, tile=32)


def test_resampled_tiles_keep_their_places_beside_a_transparent_margin():
    pixels, mask = halves(0.5, (64, 128))
    image = et.Image(pixels, spacing=(0.5, 0.5), region=np.indices(mask.shape)[1] >= 64)
    table = et.extract(image, FEATURE, masks=[mask], tile=32, spacing=1)
    assert table[["col", "label"]].values.tolist() == [[64, 0], [128, 1], [192, 1]] * 2


@pytest.mark.filterwarnings("ignore:.*refitted")
def test_a_released_model_of_pictures_has_its_spacing_too(tmp_path):
    model = et.load_model(Path(__file__).parent / "released" / "version-2-microns.model")
    paths = [calibrated(tmp_path / f"{name}.tif", field(name, 0.5), 0.5) for name in BLURS]
    assert model.predict(paths).tolist() == list(BLURS)

"""Masks of many regions: each is measured as if alone, at the cost of its box."""

import numpy as np
import pandas as pd
import pytest
from skimage import data

import entrotex as et
from entrotex.errors import ImageError
from entrotex.extraction import loading
from entrotex.images.arrays import open_array
from entrotex.images.resampling import keep_range, resample
from entrotex.io import regions, write_scan
from entrotex.plugins.function import feature_class
from pictures import save

pytestmark = pytest.mark.filterwarnings("ignore::entrotex.EntrotexWarning")

PICTURE = data.immunohistochemistry()[:230, :250]
VOLUME = (np.random.default_rng(0).normal(size=(61, 70, 83)).cumsum(1) * 30).astype(np.int16)


def balls(shape, numbers=(3, 700, 2, -5)):
    """Regions in the first corner, the middle, the last corner, and at an edge."""
    labels, places = np.zeros(shape, np.int16), np.indices(shape).T
    centres = np.outer([0.12, 0.53, 0.9], shape).tolist()
    centres.append([*centres[0][:-1], centres[2][-1]])
    for number, centre in zip(numbers, centres, strict=True):
        labels[(np.linalg.norm(places - centre, axis=-1) < min(shape) / 5.5).T] = number
    return labels


def each_alone(feature, image, labels, prepare=lambda image: image):
    numbers = np.unique(labels[labels != 0])
    return feature.transform([prepare(image.within(labels == number)) for number in numbers])


def all_at_once(feature, image, labels, **options):
    table = et.extract([image], feature, masks=[labels], mask_label="all", **options)
    return table[feature.get_feature_names_out()].to_numpy()


@pytest.mark.parametrize(
    ("pixels", "name"),
    [(PICTURE, name) for name in et.list_features()]
    + [(VOLUME, name) for name in ("dispersion_entropy", "intensity", "lbp", "glcm", "texture")],
)
def test_a_region_measures_as_it_does_in_the_whole_image(pixels, name):
    image, feature = open_array(pixels), et.make_feature(name)
    if name != "tile_descriptor":
        feature.set_params(scales=[1, 2] if name == "texture" else [1, 2, 3, 5])
    labels = balls(image.shape)
    np.testing.assert_array_equal(
        all_at_once(feature, image, labels), each_alone(feature, image, labels)
    )


def test_a_plugins_blocks_and_shifted_blocks_are_those_of_the_whole_image():
    mean = feature_class(lambda image: np.ma.mean(image), "mean", __name__)(scales=3)
    shifted = et.make_feature("dispersion_entropy", scales=[3], composite="refined")
    for image in (et.Image(VOLUME), open_array(PICTURE)):
        for feature in (mean, shifted):
            labels = balls(image.shape)
            np.testing.assert_allclose(
                all_at_once(feature, image, labels), each_alone(feature, image, labels), 1e-12
            )


@pytest.mark.parametrize("spacing", [0.7, 1, 2.3, 9])
@pytest.mark.parametrize("pixels", [VOLUME, PICTURE[..., 0] / 3])
def test_a_region_is_resampled_on_the_grid_of_the_whole_image(pixels, spacing):
    image = et.Image(pixels, spacing=(2, 0.8, 0.8)[-pixels.ndim :], corner=(0, 7, 3))
    feature, labels = et.make_feature("intensity", scales=1), balls(pixels.shape)
    expected = each_alone(
        feature, image, labels, lambda region: keep_range(resample(region, spacing), -90, 80)
    )
    got = all_at_once(feature, image, labels, spacing=spacing, range=(-90, 80))
    np.testing.assert_array_equal(got, expected)


@pytest.mark.parametrize("flip", [1, -1])
def test_an_indexed_mask_lies_as_a_streamed_one(tmp_path, flip):
    image = et.Image(VOLUME, spacing=(2, 1, 1))
    write_scan(tmp_path / "a.nii", VOLUME, image)
    scan = et.open_image(tmp_path / "a.nii")
    coarse = resample(scan, (3, 1.7, 0.6))
    write_scan(path := tmp_path / "m.nrrd", balls(coarse.shape)[::flip], coarse)
    opened = regions.OpenedMask(path)
    for label in (3, 700, -5, 2, 3):
        box, inside = opened.region(scan, label)
        expected = et.open_mask(path, scan, label)
        assert inside.sum() == expected.sum() > 0
        np.testing.assert_array_equal(inside, expected[box])
    with pytest.raises(ImageError, match=r"m\.nrrd: the mask has no label 4, only -5, 2, 3, 700"):
        opened.region(scan, 4)


def test_the_work_for_a_region_is_that_of_its_box(tmp_path, monkeypatch):
    labels = np.arange(1, 401, dtype=np.uint16).reshape(20, 20).repeat(25, 0).repeat(25, 1)
    files = save(tmp_path / "a.png", data.gravel()[:500, :500]), save(tmp_path / "m.png", labels)
    opened, digested, open_file, digest = [], [], regions._open, loading._digest
    monkeypatch.setattr(regions, "_open", lambda mask: opened.append(mask) or open_file(mask))
    monkeypatch.setattr(loading, "_digest", lambda i: digested.append(i.pixels.size) or digest(i))
    rows = {"path": str(files[0]), "mask": str(files[1]), "region": range(1, 401)}
    listed = pd.DataFrame(rows | {"label": ["a", "b"] * 200})
    assert len(et.train(listed, "dispersion_entropy", "logistic").table) == 400
    assert len(opened) == 1
    assert sorted(digested)[-2:] == [(25 + 2 * 32 + 1) ** 2, 500**2]


@pytest.mark.parametrize("broken", ["images/0.png", "masks/0_mask_1.png"])
def test_a_bad_frame_with_two_masks_is_skipped_like_any_other(tmp_path, broken):
    for number in range(5):
        save(tmp_path / "images" / f"{number}.png", np.roll(PICTURE, number, axis=1))
        for name in (f"{number}_mask.png", f"{number}_mask_1.png"):
            save(tmp_path / "masks" / name, np.indices(PICTURE.shape[:2])[0] < 16)
    (tmp_path / broken).write_bytes(b"\x89PNG cut short")
    model = et.train(tmp_path, "intensity", "logistic", tile=16, skip_bad=True)
    [(path, cause)] = model.skipped
    assert path.endswith("0.png")
    assert "damaged" in cause

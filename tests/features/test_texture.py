import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from scipy.ndimage import gaussian_filter
from skimage import data
from sklearn.model_selection import cross_val_score

import entrotex as et
import texture_twin
from crops import crop
from entrotex import _kernels
from entrotex.errors import ImageError, ParameterError
from entrotex.features.texture import Texture
from entrotex.measures.texture import widest_squares
from entrotex.testing import check_feature, images, size_drift
from pictures import labelled

STAIN = data.immunohistochemistry()[200:240, 100:148]


def row(image, **params):
    feature = Texture(**params)
    names = [name.removesuffix("_planar=True") for name in feature.get_feature_names_out()]
    return pd.Series(feature.transform([image])[0], names)


def field(shape, blur=0.8, seed=0):
    """Continuous values, so that no tie is left for rounding to break."""
    return 5 + 3 * gaussian_filter(np.random.default_rng(seed).normal(size=shape), blur)


def assert_is_twin(got, twin):
    assert set(got.index) == set(twin)
    pd.testing.assert_series_equal(got, pd.Series(twin)[got.index], rtol=0, atol=3e-4)


@pytest.mark.parametrize("scale", [1, 2, 4, 8])
def test_every_column_against_the_twin(scale):
    image = field((4 * scale + 3, 4 * scale + 5, 3))
    inside = np.ones(image.shape[:2], bool)
    inside[0, :2] = inside[-1, -1] = False
    twin = texture_twin.texture(image, scale, inside)
    try:
        for instructions in ("portable", "avx2", "best"):
            _kernels.set_instruction_set(instructions)
            got = row(et.Image(image, -1, region=inside), scales=[scale], color="hsv")
            assert_is_twin(got, twin)
    finally:
        _kernels.set_instruction_set("best")


def test_ties_fall_as_in_the_twin():
    image = crop("brick", 9)
    for scale in (1, 2):
        assert_is_twin(row(image, scales=[scale]), texture_twin.texture(image[..., None], scale))


@pytest.mark.parametrize("planar", [False, True])
def test_a_volume_against_the_twin(planar):
    volume = field((5, 6, 7, 3))
    inside = np.random.default_rng(0).random(volume.shape[:3]) > 0.06
    got = row(et.Image(volume, -1, region=inside), scales=1, planar=planar, color="hsv")
    assert_is_twin(got, texture_twin.texture(volume, 1, inside, planar))


def test_the_contract_and_the_invariants():
    check_feature(Texture(color="rgb"), invariants=["storage", "gain"], min_side=32, rtol=0, atol=0)


def test_a_constant_picture_has_one_value_however_it_is_stored():
    grey = np.full((32, 32), 162, np.uint8)
    table = Texture(color="rgb").transform([grey, grey * np.uint16(257), grey / 255])
    np.testing.assert_array_equal(table, table[[0, 0, 0]])


@pytest.mark.parametrize("color", ["grey", "hsv"])
def test_a_colour_picture_has_one_value_however_it_is_stored(color):
    wide = STAIN.astype(np.uint16)
    forms = [STAIN, wide * 257, wide * 16, STAIN / 255, STAIN / np.float32(255), STAIN * 0.37]
    table = Texture(color=color).transform(forms)
    np.testing.assert_array_equal(table, table[[0] * len(forms)])


def test_grey_stored_as_colour_is_grey():
    grey = crop(height=40)
    assert row(np.dstack([grey] * 3)).equals(row(grey))
    assert row(grey, color="rgb")[row(grey).index].equals(row(grey))


def test_only_contrasts_depend_on_the_offset():
    image = crop(height=40)
    moved = row(image.astype(np.int16) - 1000) != row(image)
    assert moved.filter(like="contrast").any()
    assert not moved.filter(regex="^(?!.*contrast)").any()


def test_a_rectangular_region_is_a_crop():
    image, inside = data.grass()[:200, :200], np.zeros((200, 200), bool)
    inside[7:157, 30:161] = True
    assert row(et.Image(image, region=inside)).equals(row(image[7:157, 30:161]))


def test_threads_change_no_bit():
    batch = [data.gravel()[:300, :300], et.Image(field((33, 40, 36))), STAIN]
    one, three = (Texture(n_threads=threads).transform(batch) for threads in (1, 3))
    np.testing.assert_array_equal(one, three)


@settings(max_examples=40)
@given(images(8, 12, colour=True, extremes=True))
def test_any_image_gives_finite_values(image):
    assert np.isfinite(row(image, scales=2, color="hsv")).all()


@pytest.mark.parametrize("value", [0, 200])
def test_a_flat_image_has_no_pattern_entropy(value):
    got = row(np.full((32, 32, 3), value, np.uint8), color="hsv")
    assert np.isfinite(got).all()
    np.testing.assert_allclose(got.filter(like="entropy_blocks"), 0, atol=1e-5)


def test_no_column_drifts_with_size():
    assert size_drift(Texture()).max() < 0.25
    assert size_drift(Texture(scales=1), small=8, large=64, textures=64).max() < 0.25


def test_the_shape_of_a_volume_leaves_the_values_alone():
    # A texture with a grain, in a slab and in a rod, which hold the three planes in other shares.
    shapes, blur = [(5, 40, 40), (200, 8, 5)], (2, 0.5, 0.5)
    slabs, rods = (
        Texture(scales=1).transform(
            et.Image(field(np.add(shape, 16), blur, seed)[8:-8, 8:-8, 8:-8]) for seed in range(20)
        )
        for shape in shapes
    )
    error = np.sqrt((slabs.var(axis=0) + rods.var(axis=0)) / 20)
    assert np.all(np.abs(slabs.mean(axis=0) - rods.mean(axis=0)) <= 4.5 * error + 1e-4)


def test_a_linear_model_cannot_tell_two_sizes_of_one_texture():
    labels = np.arange(200) % 2
    crops = [
        field((96, 96), seed=n)[8 : 72 + 16 * k, 8 : 72 + 16 * k] for n, k in enumerate(labels)
    ]
    assert (
        cross_val_score(et.make_classifier("logistic"), Texture().transform(crops), labels).mean()
        < 0.6
    )


def test_subsets_of_the_columns():
    whole = row(STAIN, color="hsv")
    for params, count in [
        ({}, 642),
        ({"color": "rgb"}, 750),
        ({"entropy_only": True}, 110),
        ({"scales": 3}, 226),
        ({"scales": [8, 2]}, 350),
    ]:
        part = row(STAIN, **params)
        assert len(part) == count
        assert part.equals(whole[part.index])


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (crop(height=20), "32×32 pixels at scale 8.*is 20×20; it holds the scales up to 4"),
        (et.Image(crop(height=40), region=np.eye(40)), "1×1; it is too thin"),
        (et.Image(np.ones((3, 40, 40))), "each of the three planes.*planar=True"),
        (STAIN * np.nan, "the pixel at row 0, column 0"),
        (np.ma.masked_all((40, 40)), "empty"),
    ],
)
def test_what_holds_no_window_is_refused(image, message):
    with pytest.raises(ImageError, match=f"image 1: .*{message}"):
        Texture().transform([STAIN, image])


@pytest.mark.parametrize("params", [{"edition": 3}, {"scales": [3]}, {"scales": 0}, {"planar": 2}])
def test_bad_parameters(params):
    with pytest.raises(ParameterError, match=next(iter(params))):
        Texture(**params).fit([])


def test_the_widest_squares():
    region = np.zeros((9, 20, 20), bool)
    region[2:7, 3:15, 4:13] = True
    assert widest_squares(region.shape, region) == (9, 5)
    assert widest_squares((20, 20), region[3]) == (9, 9)
    assert widest_squares((20, 20), np.tri(20, dtype=bool)) == (10, 10)


def test_the_defaults_tell_the_bundled_textures_apart():
    (train, labels), (test, truth) = labelled(8, 48), labelled(8, 48, seed=1)
    model = et.make_classifier("auto").fit(Texture().transform(train), labels)
    assert model.score(Texture().transform(test), truth) > 0.9

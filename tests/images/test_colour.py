import numpy as np
import pytest
from hypothesis import given
from skimage import data
from skimage.color import rgb2hsv

import entrotex as et
from entrotex.errors import ImageError
from entrotex.images.arrays import open_array
from entrotex.images.colour import is_colour, split_channels
from entrotex.images.image import Batch
from entrotex.testing import images

STAIN = data.immunohistochemistry()[200:240, 100:148]


def channels(image, color):
    return [batch.pixels[0] for batch in split_channels(Batch.of(open_array(image)), color)]


@given(images(colour=True))
def test_hsv_is_scikit_images(image):
    hue, *rest = channels(image, "hsv")
    expected = rgb2hsv(image.astype(float) if image.dtype.kind == "f" else image)
    np.testing.assert_allclose(np.dstack(rest), expected[..., 1:], atol=1e-5)
    np.testing.assert_allclose(np.sin(np.pi * (hue - expected[..., 0])), 0, atol=1e-3)


@pytest.mark.parametrize("kind", ["u1", "u2", "i2", ">u2", "i4", "f4", "f8"])
@pytest.mark.parametrize("step", [1, -3])
def test_luma_is_exact(kind, step):
    picture = data.immunohistochemistry().astype(kind)[::step, ::step]
    np.testing.assert_array_equal(
        channels(picture, "grey")[0], picture @ np.array([299, 587, 114]) / 1000
    )


@pytest.mark.parametrize("color", ["grey", "rgb", "hsv"])
@pytest.mark.parametrize("name", ["permutation_entropy", "fuzzy_entropy", "dispersion_entropy"])
def test_a_colour_picture_gives_one_value_however_it_is_stored(color, name):
    wide = STAIN.astype(np.uint16)
    forms = [STAIN, wide * 257, wide * 16, STAIN / 255, STAIN / np.float32(255), STAIN * 1.0]
    forms.append(np.dstack([STAIN, np.full_like(STAIN[..., 0], 255)]))
    table = et.make_feature(name, color=color, scales=3).transform(forms)
    np.testing.assert_allclose(table, table[[0] * len(forms)], rtol=1e-9)


def test_pixels_outside_a_region_do_not_hide_its_levels():
    outside = np.zeros(STAIN.shape, bool)
    outside[:, 40:] = True
    spoilt = np.where(outside, np.random.default_rng(0).random(STAIN.shape), STAIN / 255)
    forms = [np.ma.array(form, mask=outside) for form in (STAIN, spoilt.astype(np.float32))]
    np.testing.assert_array_equal(
        *et.make_feature("permutation_entropy", scales=3).transform(forms)
    )


def test_unit_range_follows_the_stored_type():
    feature = et.make_feature("fuzzy_entropy", normalize="unit", color=["grey", "rgb", "hsv"])
    np.testing.assert_allclose(*feature.transform([STAIN, STAIN / 255]), rtol=1e-9)


def test_grey_stored_as_colour_is_grey():
    grey = np.dstack([STAIN[..., 0]] * 3)
    assert is_colour(open_array(STAIN))
    assert not is_colour(open_array(grey))
    assert channels(grey, "grey")[0].dtype == np.uint8


def test_hue_is_the_nearest_float_to_its_fraction():
    pixels = np.uint8([[[9, 2, 0], [1, 8, 3], [4, 0, 7], [7, 0, 1], [5, 5, 5]]])
    assert channels(pixels, "hsv")[0].tolist() == [[2 / 54, 16 / 42, 32 / 42, 41 / 42, 0]]


def test_negative_light_counts_as_none_for_every_feature():
    signed = STAIN / 255 - 0.5
    hue, saturation, value = channels(signed, "hsv")
    expected = rgb2hsv(signed.clip(0))
    np.testing.assert_allclose(np.dstack([hue, saturation]), expected[..., :2], atol=1e-12)
    np.testing.assert_allclose(value, signed.max(axis=2), atol=1e-12)
    means = et.make_feature("tile_descriptor", subset=[1, 3, 5]).transform([signed])[0]
    np.testing.assert_allclose(means, [hue.mean(), saturation.mean(), value.mean()])


@pytest.mark.parametrize("flaw", [np.nan, np.inf, -np.inf])
def test_hsv_hides_no_flawed_pixel(flaw):
    image = STAIN / 255
    image[3, 4, 1] = flaw
    with pytest.raises(ImageError, match="row 3, column 4"):
        et.make_feature("intensity", color="hsv").transform([image])


@pytest.mark.parametrize("color", ["grey", "hsv"])
def test_colours_too_close_to_mix_as_floats_are_refused(color):
    picture = np.random.default_rng(0).integers(0, 256, (20, 20, 3))
    feature = et.make_feature("permutation_entropy", color=color)
    assert np.allclose(feature.transform([picture << 50]), feature.transform([picture]))
    with pytest.raises(et.EntrotexError, match="subtract their offset"):
        feature.transform([picture + 2**60])

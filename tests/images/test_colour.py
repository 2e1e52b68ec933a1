import numpy as np
import pytest
from hypothesis import given
from skimage import data
from skimage.color import rgb2hsv

import entrotex as et
from entrotex.images.colour import is_colour, stack_channels
from entrotex.testing import images

STAIN = data.immunohistochemistry()[200:240, 100:148]


def channels(image, color, **options):
    return [stack[0] for stack in stack_channels(image[None], color, **options)]


@given(images(colour=True))
def test_hsv_is_scikit_images(image):
    hue, *rest = channels(image, "hsv")
    expected = rgb2hsv(image.astype(float) if image.dtype.kind == "f" else image)
    np.testing.assert_allclose(np.dstack(rest), expected[..., 1:], atol=1e-5)
    np.testing.assert_allclose(np.sin(np.pi * (hue - expected[..., 0])), 0, atol=1e-3)


def test_luma_is_exact():
    np.testing.assert_array_equal(
        channels(STAIN, "grey")[0], STAIN @ np.array([299, 587, 114]) / 1000
    )
    np.testing.assert_allclose(
        channels(STAIN, "grey", unit=True)[0] * 255, channels(STAIN, "grey")[0]
    )


@pytest.mark.parametrize("color", ["grey", "rgb", "hsv"])
@pytest.mark.parametrize("name", ["permutation_entropy", "fuzzy_entropy", "dispersion_entropy"])
def test_a_colour_picture_gives_one_value_however_it_is_stored(color, name):
    wide = STAIN.astype(np.uint16)
    forms = [STAIN, wide * 257, wide * 16, STAIN / 255, STAIN / np.float32(255), STAIN * 1.0]
    forms.append(np.dstack([STAIN, STAIN[..., 0]]))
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
    assert is_colour(STAIN)
    assert not is_colour(grey)
    assert channels(grey, "grey")[0].dtype == np.uint8

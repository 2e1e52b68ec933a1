import numpy as np
import pytest

import entrotex as et
from entrotex.errors import ImageError
from entrotex.images.arrays import open_array

RGB = np.random.default_rng(0).integers(1, 255, (12, 14, 3), dtype=np.uint8)


@pytest.mark.parametrize(
    ("shape", "spatial", "channel_axis"),
    [
        ((12, 14), (12, 14), None),
        ((12, 14, 1), (12, 14), None),
        ((12, 14, 3), (12, 14), -1),
        ((12, 14, 4), (12, 14), -1),
        ((12, 14, 5), (12, 14, 5), None),
        ((5, 12, 14, 3), (5, 12, 14), -1),
    ],
)
def test_a_bare_array_is_interpreted_by_its_last_axis(shape, spatial, channel_axis):
    image = open_array(np.ones(shape))
    assert (image.shape, image.channel_axis) == (spatial, channel_axis)


def test_stated_axes_overrule_the_guess():
    assert et.Image(RGB).shape == (12, 14, 3)
    np.testing.assert_array_equal(et.Image(np.moveaxis(RGB, 2, 0), channel_axis=0), RGB)


def test_masks_opacity_and_a_region_all_narrow_the_region():
    rows, columns = np.indices((12, 14))
    rgba = np.ma.array(np.dstack([RGB, rows > 1]), mask=np.dstack([columns == 0] * 4))
    image = et.Image(rgba, channel_axis=-1, region=rows < 9)
    np.testing.assert_array_equal(image.region, (rows > 1) & (rows < 9) & (columns > 0))
    assert image.masked().count() == 3 * image.region_size == 3 * 7 * 13


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.ones(5),), "must have shape"),
        ((np.ones((0, 5)),), "must have shape"),
        ((RGB, 3), "has no axis 3 to hold channels"),
        ((RGB, -1, (1, 1, 1)), "spacing must be 2 positive numbers"),
        ((RGB, -1, None, np.ones((3, 3))), "the region has shape"),
    ],
)
def test_what_is_no_image_is_refused(arguments, message):
    with pytest.raises(ImageError, match=message):
        et.Image(*arguments)


def test_an_image_serves_wherever_an_array_does():
    feature, image = et.make_feature("dispersion_entropy"), et.Image(RGB, channel_axis=-1)
    np.testing.assert_array_equal(feature.transform([image]), feature.transform([RGB]))
    assert et.extract(image, feature).equals(et.extract(RGB, feature))


@pytest.mark.parametrize("channels", [3, 4])
def test_one_colour_picture_is_no_stack(channels):
    with pytest.raises(ImageError, match="looks like one image"):
        et.make_feature("intensity").transform(np.ones((12, 14, channels)))

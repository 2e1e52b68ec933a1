from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import map_coordinates

from entrotex.errors import ImageError, ParameterError
from entrotex.images.geometry import Placement, plain_affine
from entrotex.images.image import Image
from entrotex.images.resampling import keep_range, resample
from entrotex.measures.packing import bounding_box

VALUES = np.random.default_rng(0).integers(-1000, 1000, (7, 12, 10)).astype(np.int16)
SCAN = Image(VALUES, spacing=(3.0, 1.0, 1.0), placement=Placement(plain_affine((3, 1, 1))))
TARGETS = st.tuples(*[st.sampled_from([None, 0.4, 0.977, 1.5, 2])] * 3)


def by_scipy(values, target):
    axes = []
    for size, old, new in zip(values.shape, SCAN.spacing, target, strict=True):
        step = (new or old) / old
        count = int(np.ceil(round(size / step, 9)))
        axes.append((size - 1) / 2 + (np.arange(count) - (count - 1) / 2) * step)
    return map_coordinates(values * 1.0, np.meshgrid(*axes, indexing="ij"), order=1, mode="nearest")


@given(TARGETS)
def test_grids_share_their_centre(target):
    expected = by_scipy(VALUES, target)
    floats = resample(replace(SCAN, pixels=VALUES * 1.0), target)
    np.testing.assert_allclose(floats.pixels, expected, atol=1e-9)
    whole = resample(SCAN, target)
    assert whole.pixels.dtype == np.int16
    assert np.abs(whole.pixels - expected).max() <= 0.5 + 1e-9
    centres = [i.placement.affine @ [*np.subtract(i.shape, 1) / 2, 1] for i in (SCAN, whole)]
    np.testing.assert_allclose(*centres)


@given(TARGETS, st.integers(0, 4))
def test_a_region_is_cut_from_the_grid_of_the_whole(target, start):
    region = np.zeros(VALUES.shape, bool)
    region[start : start + 3, 4:9, start : start + 6] = True
    region[start, 4:6] = False
    expected = by_scipy(region, target) >= 0.5 - 1e-9
    box = bounding_box(expected)
    part, whole = resample(SCAN.within(region), target), resample(SCAN, target)
    if whole is not SCAN:
        np.testing.assert_array_equal(part.region, expected[box])
        np.testing.assert_array_equal(part.pixels, whole.pixels[box])
        corner = whole.placement.regridded([side.start for side in box])
        np.testing.assert_allclose(part.placement.affine, corner.affine, atol=1e-12)


def test_colour_pictures():
    values = np.moveaxis(VALUES[:3], 0, -1).astype(np.uint8)
    found = resample(Image(values, -1, (1.0, 1.0)), 0.7).pixels
    for k in range(3):
        grey = resample(Image(values[..., k], None, (1.0, 1.0)), 0.7)
        np.testing.assert_array_equal(found[..., k], grey.pixels, strict=True)


def test_nan_outside_the_region_stays_outside():
    region = np.zeros(VALUES.shape, bool)
    region[1:6, 2:9, 2:8] = True
    found = resample(replace(SCAN, pixels=np.where(region, VALUES, np.nan), region=region), 0.7)
    assert found.region.sum() > 1000
    assert np.isfinite(found.pixels[found.region]).all()


def test_refusals():
    with pytest.raises(ImageError, match="spacing is unknown"):
        resample(Image(VALUES), 1)
    with pytest.raises(ImageError, match="over the limit"):
        resample(SCAN, 1e-6)
    with pytest.raises(ImageError, match="too small"):
        resample(SCAN.within(VALUES[0, 0, 0] == VALUES), 5)
    for spacing in (0, -1, np.nan, (1, 1, np.inf)):
        with pytest.raises(ParameterError, match="positive"):
            resample(SCAN, spacing)


def test_keep_range():
    found = keep_range(SCAN.within(VALUES % 2 == 0), -500, VALUES[0, 0, 0])
    expected = (VALUES % 2 == 0) & (VALUES >= -500) & (VALUES[0, 0, 0] >= VALUES)
    np.testing.assert_array_equal(found.region, expected)
    with pytest.raises(ImageError, match="no value"):
        keep_range(SCAN, 5000, None)
    with pytest.raises(ParameterError, match="low to high"):
        keep_range(SCAN, 1, 0)

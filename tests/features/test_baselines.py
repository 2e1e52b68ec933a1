import numpy as np
import pytest
from skimage.feature import graycomatrix, graycoprops, local_binary_pattern

import entrotex as et
from crops import crop
from entrotex.errors import ImageError

IMAGE = crop()


def row(name, image, **params):
    feature = et.make_feature(name, **params).set_output(transform="pandas")
    return feature.transform([image]).iloc[0]


def test_intensity_scales_eight_and_sixteen_bits_only():
    expected = np.array([IMAGE.mean(), IMAGE.std()])
    np.testing.assert_allclose(row("intensity", IMAGE), expected / 255)
    np.testing.assert_allclose(row("intensity", IMAGE.astype(np.int32)), expected)


def test_lbp_is_scikit_images_away_from_the_border():
    codes = local_binary_pattern(IMAGE - IMAGE.min(), 16, 2, "uniform")[2:-2, 2:-2]
    expected = np.bincount(codes.astype(int).ravel(), minlength=18) / codes.size
    np.testing.assert_allclose(row("lbp", IMAGE, points=16, radius=2), expected)


def test_glcm_is_scikit_images():
    levels = ((IMAGE - IMAGE.min()) / np.ptp(IMAGE) * 8).astype(np.uint8).clip(0, 7)
    counts = graycomatrix(levels, [1], np.arange(4) * np.pi / 4, 8, symmetric=True)
    got = row("glcm", IMAGE, levels=8)
    assert got["glcm_contrast_levels=8"] == pytest.approx(graycoprops(counts, "contrast").mean())
    assert got["glcm_energy_range_levels=8"] == pytest.approx(np.ptp(graycoprops(counts, "energy")))


@pytest.mark.parametrize("name", ["intensity", "lbp", "glcm"])
def test_a_rectangular_region_is_a_crop(name):
    outside = np.ones(IMAGE.shape, bool)
    outside[:25, :30] = False
    got = row(name, np.ma.array(np.where(outside, np.nan, IMAGE), mask=outside))
    np.testing.assert_allclose(got, row(name, IMAGE[:25, :30].astype(float)))


@pytest.mark.parametrize("name", ["intensity", "lbp", "glcm"])
def test_bad_images_are_named(name):
    feature = et.make_feature(name)
    with pytest.raises(ImageError, match="image 1: the pixel at row 0, column 0 is nan"):
        feature.transform([IMAGE, IMAGE * np.nan])
    with pytest.raises(ImageError, match="image 0: the mask is empty"):
        feature.transform([np.ma.array(IMAGE, mask=True)])

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import minimum_filter
from skimage.feature import graycomatrix, graycoprops, local_binary_pattern

import entrotex as et
from crops import crop
from entrotex import _kernels
from entrotex.errors import ImageError
from entrotex.features.bands import Bands
from entrotex.testing import images, masks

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


@given(
    st.lists(st.integers(1, 14), min_size=2, max_size=3),
    st.integers(1, 5),
    st.sampled_from([2, 3, 8, 32, 255]),
    st.sampled_from([0, 1, 9, 255, 4000]),
    st.sampled_from([1, 0.9, 0.4]),
    st.integers(0, 2**32),
)
def test_glcm_is_scikit_images(shape, distance, levels, top, share, seed):
    rng = np.random.default_rng(seed)
    pixels, inside = rng.integers(0, top + 1, shape), rng.random(shape) < share
    inside.flat[0] = True
    lifted = pixels - pixels[inside].min()
    tones = np.minimum(lifted * levels // max(lifted[inside].max(), 1), levels - 1)
    counts = sum(
        graycomatrix(part, [distance], np.arange(4) * np.pi / 4, levels + 1, symmetric=True)
        for part in np.where(inside, tones, levels).reshape(-1, *shape[-2:])
    )[:-1, :-1]
    image = et.Image(np.asfortranarray(pixels), region=np.asfortranarray(inside))
    if not counts.any(axis=(0, 1)).all():
        with pytest.raises(ImageError, match="no two pixels"):
            row("glcm", image, distance=distance, levels=levels)
        return
    names = "contrast", "dissimilarity", "homogeneity", "energy", "correlation", "entropy"
    expected = [
        summary(graycoprops(counts, name)) for name in names for summary in (np.mean, np.ptp)
    ]
    got = row("glcm", image, distance=distance, levels=levels)
    np.testing.assert_allclose(got, expected, rtol=1e-10, atol=1e-10)


@pytest.mark.parametrize("name", ["intensity", "lbp", "glcm"])
def test_a_rectangular_region_is_a_crop(name):
    outside = np.ones(IMAGE.shape, bool)
    outside[:25, :30] = False
    got = row(name, np.ma.array(np.where(outside, np.nan, IMAGE), mask=outside))
    np.testing.assert_allclose(got, row(name, IMAGE[:25, :30].astype(float)))


@pytest.mark.parametrize("name", ["intensity", "lbp", "glcm"])
def test_bad_images_are_named(name):
    feature = et.make_feature(name)
    with pytest.raises(ImageError, match="image 1: the pixel at row 0, column 0 is NaN"):
        feature.transform([IMAGE, IMAGE * np.nan])
    with pytest.raises(ImageError, match="image 0: the mask is empty"):
        feature.transform([np.ma.array(IMAGE, mask=True)])


def lbp_oracle(image, inside, points, radius):
    levels = np.zeros(image.shape, np.int64)
    levels[inside] = _kernels.levels(image[inside].astype(float))
    counted = minimum_filter(inside, 2 * math.ceil(radius) + 1, mode="constant")
    codes = local_binary_pattern(levels, points, radius, "uniform")[counted]
    return np.bincount(codes.astype(int), minlength=points + 2)


@given(images(12), st.data(), st.sampled_from([2, 3, 8, 24, 64]), st.floats(0.5, 3))
def test_lbp_breaks_every_tie_as_scikit_image_does(image, data, points, radius):
    inside = data.draw(st.just(np.ones(image.shape, bool)) | masks(image.shape, solid=7))
    counts = lbp_oracle(image, inside, points, radius)
    got = row("lbp", np.ma.array(image, mask=~inside), points=points, radius=radius)
    np.testing.assert_array_equal(got, counts / counts.sum())


def test_ring_shares_are_the_patterns_of_a_square_ring():
    stack = np.array([[[0, 9, 9], [1, 5, 9], [0, 1, 0]], [[9, 0, 9], [0, 5, 0], [5, 0, 0.0]]])
    np.testing.assert_array_equal(Bands(stack, 1).ring_shares(), np.eye(10)[[3, 9]])
    stack[0, 0, 0] = np.nan
    assert np.isnan(Bands(stack, 1).ring_shares()[0]).all()


def test_a_volume_pools_its_slices():
    # Three columns, which a bare array would have as channels; and one slice wholly outside.
    volume = np.stack([crop(name)[:, :3] for name in ("brick", "grass", "gravel")])
    inside = np.ones(volume.shape, bool)
    inside[0, 20:], inside[2] = False, False
    # Side by side with a gap, the slices are one picture with the same pairs and rings.
    gap = ((0, 0), (0, 1), (0, 0))
    sheet = np.ma.array(np.vstack(np.pad(volume, gap)), mask=~np.vstack(np.pad(inside, gap)))
    for name in ("intensity", "glcm"):
        np.testing.assert_allclose(row(name, et.Image(volume, region=inside)), row(name, sheet))
    square = {"points": 4}  # other rings' ties are rounded by their place in the image
    pooled = row("lbp", et.Image(volume, region=inside), **square)
    np.testing.assert_array_equal(pooled, row("lbp", sheet, **square))


def test_a_volumes_scales_average_within_slices():
    volume = np.stack([crop(name)[:21] for name in ("brick", "grass")])
    coarse = np.stack([et.coarse_grain(part, 2) for part in volume])
    for name in ("lbp", "glcm"):
        np.testing.assert_allclose(
            row(name, et.Image(volume), scales=[2]), row(name, et.Image(coarse))
        )


@pytest.mark.parametrize("name", ["lbp", "glcm"])
def test_an_image_of_one_row_is_refused(name):
    with pytest.raises(ImageError, match="inside"):
        row(name, IMAGE[:1])


@pytest.mark.parametrize("outlier", [1e12, -3e38])
def test_a_far_outlier_changes_only_the_patterns_round_it(outlier):
    image = np.random.default_rng(0).normal(size=(40, 40)).astype(np.float32)
    image[20, 20] = np.sign(outlier) * 100
    expected = row("lbp", image)
    image[20, 20] = outlier
    np.testing.assert_allclose(row("lbp", image), expected, atol=9 / 38**2)

"""Far outliers and large offsets, and scales that do not fit."""

import math

import numpy as np
import pytest
from hypothesis import given

import entropy_twins as twin
import entrotex as et
from crops import continuous, crop, disc
from entrotex.errors import ImageError
from entrotex.measures import requests
from entrotex.measures.inputs import Stack
from entrotex.measures.job import MISFIT, Job, Options
from entrotex.testing import images, volumes

ENTROPIES = ["fuzzy", "sample", "espinosa", "distribution", "dispersion", "permutation"]
TYPES = [np.int16, np.int64, np.uint64, np.float32, np.float64]


@given(images(dtypes=TYPES, extremes=True) | volumes(dtypes=TYPES, extremes=True))
def test_the_order_of_pixels_survives(image):
    ranks = np.unique(image, return_inverse=True)[1].reshape(image.shape)
    assert et.permutation_entropy(image) == et.permutation_entropy(ranks)


@pytest.mark.filterwarnings("ignore:.* is NaN")
@given(images(dtypes=TYPES[3:], extremes=True))
def test_differences_between_pixels_survive(image):
    views, raw = [image.astype(float)], {"normalize": None, "r": 0.1037}
    for measure, naive in [(et.fuzzy_entropy, twin.fuzzy), (et.sample_entropy, twin.sample)]:
        expected = naive(views, 1, r=raw["r"])
        assert measure(image, **raw) == pytest.approx(expected, rel=1e-5, nan_ok=True)


@pytest.mark.parametrize("outliers", [[1e7], [1e7, -1e7], [1e7, 2e7, 5e6], [-3e38]])
@pytest.mark.parametrize("picture", [crop() / 255e3, continuous(crop()) / 1e3])
def test_hot_pixels_in_float32(picture, outliers):
    image = picture.astype(np.float32)
    image[5, : len(outliers)] = outliers
    expected = twin.shannon(twin.order_counts([image.astype(float)]))
    assert et.permutation_entropy(image, normalized=False) == pytest.approx(expected, rel=1e-12)


def test_a_filtered_picture_keeps_its_ties():
    whole = crop().astype(int)
    bands = [np.diff(image, 2) for image in (whole, whole / 255)]
    assert et.permutation_entropy(bands[0]) == et.permutation_entropy(bands[1])


@pytest.mark.parametrize("name", ENTROPIES)
def test_a_large_offset_changes_nothing(name):
    measure, image, mask = getattr(et, f"{name}_entropy"), crop("brick"), disc((40, 40))
    shifted = [image + np.int64(2**60), image + np.int64(-(2**63)), image + np.uint64(2**64 - 256)]
    shifted += [image * 256.0 + 2.0**60, image / 8 + 1e15]
    for each in shifted:
        assert measure(each) == pytest.approx(measure(image), rel=1e-6)
        cut_out = np.where(mask, each, each.dtype.type(0))
        assert measure(cut_out, mask=mask) == pytest.approx(measure(image, mask=mask), rel=1e-6)
    table = et.make_feature(f"{name}_entropy").transform(np.stack([image, *shifted[:2]]))
    assert table.ravel().tolist() == [measure(image)] * 3


@pytest.mark.parametrize("name", ["lbp", "glcm"])
def test_a_large_offset_changes_no_baseline(name):
    plain, shifted = et.make_feature(name).transform([crop(), crop() + np.int64(2**60)])
    np.testing.assert_array_equal(shifted, plain)


def test_brightness_keeps_its_offset():
    image = crop() + np.int64(2**60)
    assert et.renyi_entropy(image) == pytest.approx(math.log(image.size), rel=1e-14)
    np.testing.assert_allclose(et.coarse_grain(image, 2), 2.0**60, rtol=1e-15)


def test_detail_at_both_ends_of_a_huge_range_is_refused():
    with pytest.raises(ImageError, match="too wide a range"):
        et.permutation_entropy(np.hstack([crop(), crop() + np.int64(2**62)]))


@pytest.mark.parametrize("m", [2, 3, 5])
@pytest.mark.parametrize("levels", [256, 65536])
def test_the_closest_pair_is_found_across_cuts(m, levels):
    image = np.random.default_rng(m).integers(0, levels, (36, 40))
    expected = twin.distribution([image.astype(float)], (m, m), bins=97)
    assert et.distribution_entropy(image, m=m, bins=97) == pytest.approx(expected, rel=1e-12)


def test_a_long_search_for_the_closest_pair_says_so():
    image = np.random.default_rng(0).integers(0, 256, (2000, 2000), np.uint8)
    with pytest.raises(et.EntrotexWarning, match=r"closest pair .* \d+ min"):
        et.distribution_entropy(image, m=12, precision=0.01, n_threads=2)


def lenient(image, mask, r=1.0):
    request = requests.sample((2, 2, 1), Options(), r=r, normalize="zscore")
    return Job([request], [1, 30], lenient=True).run([Stack.of(image[None], inside=mask[None])], 1)


def test_a_lenient_job_forgives_only_a_scale_that_does_not_fit():
    image, mask = continuous(crop()), disc((40, 40))
    fitting, misfit = lenient(image, mask)[0, :, 0]
    assert fitting[0] == et.sample_entropy(image, mask=mask, r=1)
    np.testing.assert_array_equal(misfit, [np.nan, MISFIT])
    with pytest.warns(et.EntrotexWarning, match="NaN at scale 1: no two"):
        lenient(image, mask, r=1e-6)
    with pytest.raises(ImageError, match="mask is empty"):
        lenient(image, mask & False)
    with pytest.raises(ImageError, match="is NaN"):
        lenient(image * np.nan, mask)

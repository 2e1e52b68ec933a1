import numpy as np
import pytest
from skimage import data

import entrotex as et
from crops import continuous, crop
from entrotex.errors import ImageError, ParameterError
from entrotex.features.bands import Bands

STAIN = data.immunohistochemistry()[200:240, 100:148]


def row(image, **params):
    return (
        et.make_feature("texture", edition=1, **params)
        .set_output(transform="pandas")
        .transform([image])
        .iloc[0]
    )


def test_columns_are_the_measures_that_they_name():
    image = crop("brick", 48)
    got = row(image)
    assert got["texture_dispersion6_smooth_scale=1"] == et.dispersion_entropy(
        image, c=6, normalized=True
    )
    assert np.exp(got["texture_log-structural_smooth_scale=1"]) == pytest.approx(
        et.structural_entropy(image) + 1e-6
    )
    assert np.exp(got["texture_log-fuzzy_m=2_r=0.5_scale=2"]) == pytest.approx(
        et.fuzzy_entropy(image, r=0.5, scales=[2])[0] + 1e-3
    )
    # Block sums with a delay are a refined composite scale whose shifts are all equal in size.
    refined = et.permutation_entropy(image[:47, :47], scales=[3], composite="refined")[0]
    assert 1.001 - np.exp(
        row(image[:47, :47])["texture_log-permutation-deficit_smooth_scale=3"]
    ) == pytest.approx(refined)


def test_bands_of_a_known_surface():
    rows, columns = np.indices((20, 20), dtype=float)
    bowl, ridge = (Bands(surface[None], 2) for surface in (rows**2 + columns**2, rows**2))
    assert np.all(bowl.laplacian == 64)
    assert np.all(bowl.saddle == 0)
    assert np.all(ridge.saddle == 32)
    assert np.ravel(ridge.alignments()) == pytest.approx([1, 1])
    assert np.ravel(Bands(np.hypot(rows - 9.5, columns - 9.5)[None], 1).alignments())[0] < 1e-9


def test_rings_against_a_loop():
    image, counts = crop(height=20), np.zeros(10)
    for top, left in np.ndindex(18, 18):
        window = image[top : top + 3, left : left + 3].ravel()
        ring = window[[0, 1, 2, 5, 8, 7, 6, 3]] >= window[4]
        counts[ring.sum() if (ring != np.roll(ring, 1)).sum() <= 2 else 9] += 1
    np.testing.assert_allclose(Bands(image[None] * 1.0, 1).ring_shares()[0], counts / 18**2)


@pytest.mark.parametrize("color", ["grey", "rgb", "hsv"])
def test_storage_changes_nothing(color):
    wide = STAIN.astype(np.uint16)
    forms = [STAIN, wide * 257, wide * 16, STAIN / 255, STAIN / np.float32(255)]
    table = et.make_feature("texture", edition=1, color=color).transform(forms)
    np.testing.assert_array_equal(table, table[[0] * len(forms)])


@pytest.mark.parametrize("color", ["grey", "rgb", "hsv"])
def test_a_rectangular_region_is_a_crop(color):
    outside = np.ones(STAIN.shape, bool)
    outside[:36, :40] = False
    got = row(np.ma.array(STAIN, mask=outside), color=color)
    np.testing.assert_allclose(got, row(STAIN[:36, :40], color=color), rtol=1e-9, atol=1e-12)


def test_a_large_image_gets_the_mean_of_its_parts():
    image = np.hstack([data.brick()[:40, :300], data.grass()[:40, :300], data.gravel()[:40, :300]])
    outside = np.zeros(image.shape, bool)
    outside[:, 300:752] = True
    expected = (300 * row(image[:, :300]) + 148 * row(image[:, 752:])) / 448
    np.testing.assert_allclose(row(np.ma.array(image, mask=outside)), expected)


def test_a_quarter_turn_changes_only_fuzzy_entropy():
    # Its small template sits in a corner of the large one.
    image = continuous(crop("brick", 60))
    turned, upright = (row(each).filter(regex="^(?!.*fuzzy)") for each in (np.rot90(image), image))
    np.testing.assert_allclose(turned, upright, rtol=1e-9)


@pytest.mark.parametrize("value", [0, 200])
def test_flat_images_are_finite(value):
    assert np.isfinite(row(np.full((32, 32, 3), value, np.uint8), color="rgb")).all()


def test_a_small_image_has_only_its_fine_scales():
    with pytest.warns(et.EntrotexWarning, match="under 32 pixels"):
        got = row(crop(height=16))
    assert got.filter(like="gradient_scale=8").isna().all()
    assert got.filter(like="scale=2").notna().all()
    with pytest.raises(ImageError, match="too small or too thin"):
        row(crop(height=1))


def test_entropies_alone_are_a_subset():
    alone, whole = row(crop(), entropy_only=True), row(crop())
    assert (len(alone), len(whole)) == (152, 252)
    assert alone.equals(whole[alone.index])


def test_bad_input():
    with pytest.raises(ImageError, match="image 1: the pixel at row 0, column 0 is NaN"):
        et.make_feature("texture", edition=1).transform([STAIN, STAIN * np.nan])
    with pytest.raises(ImageError, match="is a volume"):
        row(et.Image(np.ones((40, 40, 40))))
    with pytest.raises(ParameterError, match="fixed scales"):
        row(STAIN, scales=2)

import math
import pickle

import numpy as np
import pandas as pd
import pytest

import entrotex as et
from crops import crop
from entrotex.errors import ImageError, ParameterError

IMAGE = crop(height=20, width=24)


def with_pixel(value):
    image = IMAGE / 255
    image[3, 17] = value
    return image


@pytest.mark.parametrize(
    ("image", "params", "message"),
    [
        (with_pixel(np.nan), {}, "row 3, column 17 is NaN"),
        (with_pixel(-np.inf), {}, "row 3, column 17 is -inf"),
        (IMAGE, {"scales": 10}, "20×24 image is too small .* scale 10; the largest .* fits is 6"),
        (IMAGE, {"m": 20}, "21×21 pixels at scale 1; no scale fits"),
        (IMAGE[:3, :3], {}, "too small for two windows of 3×3"),
        (IMAGE, {"delay": 15}, "31×31"),
        (IMAGE, {"scales": 4, "mask": np.arange(24) * np.ones((20, 1)) < 7}, "region .* fits is 2"),
        (IMAGE, {"mask": np.zeros((20, 24))}, "mask is empty"),
        (IMAGE, {"mask": np.ones((24, 20))}, r"mask has shape \(24, 20\)"),
        (IMAGE, {"mask": np.full((20, 24), np.nan)}, "mask holds NaN"),
        (np.dstack([IMAGE] * 3), {}, r"et.Image\(array\).*et.Image\(array, channel_axis=-1\)"),
        (IMAGE[0], {}, r"two or three dimensions, not shape \(24,\)"),
        (np.empty((0, 5)), {}, "0×5"),
        (np.broadcast_to(np.uint8(0), (20_000, 20_000)), {}, "1 to 268,435,456 pixels"),
        ([[1, 2], [3]], {}, "not a rectangular array"),
        ([["a", "b"]], {}, "real numbers"),
        (IMAGE + 0j, {}, "real numbers, not complex128"),
        (None, {}, "real numbers"),
        ("gravel.png", {}, "read_image"),
        (IMAGE.astype(int), {"normalize": "unit"}, "needs uint8, uint16, or floats in 0..1"),
        (with_pixel(7), {"normalize": "unit"}, "row 3, column 17 is 7"),
    ],
)
def test_bad_images(image, params, message):
    with pytest.raises(ImageError, match=message) as caught:
        et.fuzzy_entropy(image, **params)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


@pytest.mark.parametrize(
    ("measure", "params", "message"),
    [
        (et.fuzzy_entropy, {"m": 0}, "m must be a whole number from 1 to 32, not 0"),
        (et.fuzzy_entropy, {"m": 2.5}, "m must be .* not 2.5"),
        (et.fuzzy_entropy, {"m": True}, "m must be .* not True"),
        (et.fuzzy_entropy, {"m": (2, 3)}, "shape="),
        (et.fuzzy_entropy, {"shape": 3}, r"shape must be \(rows, columns\)"),
        (et.fuzzy_entropy, {"r": 0}, "r must be a positive"),
        (et.fuzzy_entropy, {"r": math.nan}, "r must be a positive"),
        (et.fuzzy_entropy, {"r": "0.2"}, "not '0.2'"),
        (et.fuzzy_entropy, {"n": -1}, "n must be"),
        (et.fuzzy_entropy, {"normalize": "z"}, "one of 'zscore', 'unit', None, not 'z'"),
        (et.fuzzy_entropy, {"membership": "cone"}, "'triangular'"),
        (et.fuzzy_entropy, {"remove_mean": "no"}, "True or False"),
        (et.fuzzy_entropy, {"scales": 10**9}, "scales must be .* to 1024"),
        (et.fuzzy_entropy, {"scales": range(1, 10**12)}, "scales must be .* to 1024"),
        (et.fuzzy_entropy, {"scales": []}, "one or more"),
        (et.fuzzy_entropy, {"precision": 0}, "precision must be"),
        (et.fuzzy_entropy, {"n_threads": 0}, "n_threads must be"),
        (et.espinosa_entropy, {"ps": 70}, "ps must be a number from 0 to 1"),
        (et.distribution_entropy, {"bins": 1}, "bins must be"),
        (et.dispersion_entropy, {"c": 1}, "c must be a whole number from 2"),
        (et.permutation_entropy, {"m": 1}, "at least 2"),
        (et.renyi_entropy, {"order": -1}, "order must be"),
        (et.structural_entropy, {"composite": "refined"}, "one of None, 'mean'"),
    ],
)
def test_bad_parameters(measure, params, message):
    with pytest.raises(ParameterError, match=message):
        measure(IMAGE, **params)


def test_any_form_of_array_works():
    frozen = IMAGE.copy()
    frozen.flags.writeable = False
    unaligned = np.frombuffer(b"\0" + IMAGE.astype("f8").tobytes(), "f8", offset=1).reshape(20, 24)
    forms = [
        frozen,
        unaligned,
        pd.DataFrame(IMAGE),
        pd.DataFrame(IMAGE, dtype="Int64"),
        IMAGE[..., None],
    ]
    forms += [IMAGE.astype(np.float16), IMAGE.astype(np.longdouble), IMAGE[::-1].copy()[::-1]]
    assert {et.fuzzy_entropy(form) for form in forms} == {et.fuzzy_entropy(IMAGE)}
    assert et.fuzzy_entropy(IMAGE > 128) == et.fuzzy_entropy((IMAGE > 128) * 255)


def test_numpy_scalars_as_parameters():
    given = {
        "m": np.int64(1),
        "r": np.float32(0.25),
        "remove_mean": np.True_,
        "scales": np.arange(1, 3),
    }
    expected = et.fuzzy_entropy(IMAGE, m=1, r=0.25, remove_mean=True, scales=2)
    np.testing.assert_array_equal(et.fuzzy_entropy(IMAGE, **given), expected)


@pytest.mark.parametrize(
    ("measure", "params", "cause"),
    [
        (et.sample_entropy, {}, "no two 3×3 templates match within r=0.001"),
        (et.espinosa_entropy, {"ps": 1}, "no two templates match"),
        (et.fuzzy_entropy, {"membership": "triangular"}, "triangular membership"),
    ],
)
def test_an_undefined_value_is_nan_with_its_cause(measure, params, cause):
    with pytest.warns(et.EntrotexWarning, match=cause) as caught:
        assert math.isnan(measure(np.random.default_rng(0).random((12, 12)), r=0.001, **params))
    assert caught[0].filename == __file__

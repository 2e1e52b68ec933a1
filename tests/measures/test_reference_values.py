import math

import numpy as np
import pytest

import entrotex as et
from crops import REFERENCE

FUZZY, DISPERSION = et.fuzzy_entropy, et.dispersion_entropy


@pytest.mark.parametrize(
    ("measure", "params", "expected"),
    [
        (FUZZY, {}, 1.7477467581259498),
        (FUZZY, {"m": 1}, 3.0020936898746307),
        (FUZZY, {"n": 5, "r": 0.48}, 1.80016493801062),
        (FUZZY, {"scales": [2, 3]}, [1.5798594624028555, 1.010005905305532]),
        (FUZZY, {"normalize": "unit"}, 0.7198200775516028),
        (FUZZY, {"normalize": "unit", "m": 1, "n": 5, "r": 0.48}, 0.1625867394605649),
        (FUZZY, {"normalize": "unit", "remove_mean": True}, 0.8459579277278735),
        (FUZZY, {"normalize": None, "r": 0.12}, 1465.9735194861069),
        (DISPERSION, {}, 4.959079536364765),
        (DISPERSION, {"c": 4}, 4.581569048000349),
        (DISPERSION, {"m": 3, "c": 3}, 5.258442654737154),
        (DISPERSION, {"scales": [2]}, [3.7437001529479463]),
        (et.structural_entropy, {}, 0.09716467636177839),
        (et.log_filling_factor, {}, -0.2799658913865839),
    ],
)
def test_values_from_direct_summation(measure, params, expected):
    assert measure(REFERENCE, **params) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("value", [0, 7, 0.3, -2.5])
def test_constant_image(value):
    image = np.full((9, 12), value)
    for measure in (
        *(FUZZY, et.sample_entropy, et.espinosa_entropy, et.distribution_entropy),
        *(DISPERSION, et.permutation_entropy, et.statistical_complexity),
        *(et.structural_entropy, et.log_filling_factor),
    ):
        assert repr(measure(image)) == "0.0"
    for mapping in ("linear", "equal", "kmeans"):
        assert DISPERSION(image, mapping=mapping) == 0
    for order in (0, 0.5, 1, 2, math.inf):
        assert et.renyi_entropy(image, order) == pytest.approx(math.log(108))


def test_equal_pixels_fill_their_share():
    image = np.zeros((20, 30))
    image[3:8, 4:16] = 0.7
    assert et.structural_entropy(image) == pytest.approx(0, abs=1e-14)
    assert et.log_filling_factor(image) == pytest.approx(math.log(60 / 600))


@pytest.mark.parametrize("alpha", [1, 2, 4])
def test_structural_entropy_tells_the_profile(alpha):
    radius = np.hypot(*np.mgrid[-300:301, -300:301]) / 15
    expected = 2 / alpha * (1 - math.log(2))
    assert et.structural_entropy(np.exp(-(radius**alpha))) == pytest.approx(expected, rel=2e-3)


def test_filling_factor_of_a_gaussian():
    image = np.exp(-(np.hypot(*np.mgrid[-60:61, -60:61]) ** 2) / (2 * 6**2))
    assert et.log_filling_factor(image) == pytest.approx(math.log(4 * math.pi * 36 / image.size))

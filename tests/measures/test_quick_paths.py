"""The paths that only images of some size take, against the portable ones and the twins."""

import numpy as np
import pytest

import entropy_twins as twin
import entrotex as et
from crops import crop, deepened, disc
from entrotex import _kernels


def stretched(deviation, side=60):
    """A picture of about this contrast, which decides how many distances have weight."""
    image = crop(height=side).astype(float)
    return np.clip(128 + (image - image.mean()) / image.std() * deviation, 0, 255).astype(np.uint8)


IMAGES = {
    **{f"deviation {deviation}": stretched(deviation) for deviation in (8, 40, 60, 75, 200)},
    "noise": np.random.default_rng(0).integers(0, 256, (60, 60), np.uint8),
    "two levels": crop(height=60) > 128,
    "10 bits": deepened(crop(height=60)) >> 6,
    "12 bits": deepened(crop(height=60)) >> 4,
    "a hot pixel": np.where(np.arange(3600).reshape(60, 60) == 99, np.uint16(2000), stretched(20)),
    "volume": np.stack([stretched(50, 30)[k : k + 16, :17] for k in range(14)]),
}


def portably(measure, *arguments, **options):
    _kernels.set_instruction_set("portable")
    try:
        return measure(*arguments, **options)
    finally:
        _kernels.set_instruction_set("best")


@pytest.mark.parametrize("name", IMAGES)
@pytest.mark.parametrize(
    "params",
    [
        {},
        {"m": 1},
        {"m": 3, "r": 0.05},
        {"r": 30, "n": 1},
        {"r": 1e7, "n": 5},
        {"r": 1e-4},
        {"remove_mean": True},
        {"membership": "triangular", "r": 2},
        {"membership": "sigmoid", "n": 0.5},
    ],
    ids=str,
)
def test_a_single_fuzzy_setting_keeps_nine_digits(name, params):
    image = IMAGES[name]
    # A second setting makes a grid, which takes histograms.
    grid = et.make_feature("fuzzy_entropy", **params | {"r": [params.get("r", 0.2), 3]})
    expected = pytest.approx(grid.transform([et.Image(image)])[0, 0], rel=1e-9, abs=0)
    alone, together = (et.fuzzy_entropy(image, n_threads=n, **params) for n in (1, 3))
    assert alone == together == expected
    assert portably(et.fuzzy_entropy, image, **params) == expected


@pytest.mark.parametrize("delay", [1, 2])
@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("name", ["deviation 40", "10 bits", "volume"])
def test_m_1_is_the_same_beside_m_2(name, masked, delay):
    image = IMAGES[name]
    inside = disc(image.shape[-2:]) & np.ones(image.shape, bool) if masked else None
    options, images = (
        {"r": [0.1, 0.5], "scales": 2, "delay": delay},
        [et.Image(image, region=inside)],
    )
    both, alone = (et.make_feature("fuzzy_entropy", m=m, **options) for m in ([1, 2], 1))
    np.testing.assert_array_equal(both.transform(images)[:, :4], alone.transform(images))


@pytest.mark.parametrize("name", ["deviation 60", "10 bits"])
@pytest.mark.parametrize(("m", "ps"), [(1, 1), (2, 0.7), (3, 0.7), (2, 1)])
def test_matches_in_several_groups_of_columns(name, m, ps):
    image = IMAGES[name][:37, :38]
    views, unit = [image.astype(float)], image.std()
    for measure, naive, params in [
        (et.sample_entropy, twin.sample, {"r": 1.37}),
        (et.espinosa_entropy, twin.espinosa, {"r": 0.471, "ps": ps}),
    ]:
        expected = pytest.approx(naive(views, unit, (m, m), **params), rel=1e-12)
        assert measure(image, m=m, **params) == expected
        assert portably(measure, image, m=m, **params) == expected

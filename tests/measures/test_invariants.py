import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import entrotex as et
from crops import continuous, crop, deepened, disc
from entrotex import _kernels
from entrotex.testing import images, masks, volumes

pytestmark = pytest.mark.filterwarnings("ignore:.* is NaN")

PAIRWISE = [et.fuzzy_entropy, et.sample_entropy, et.espinosa_entropy, et.distribution_entropy]
CLASSES = [et.dispersion_entropy, et.reverse_dispersion_entropy]
ORDINAL = [et.permutation_entropy, et.statistical_complexity]
RENYI = [et.renyi_entropy, et.structural_entropy, et.log_filling_factor]
ALL = PAIRWISE + CLASSES + ORDINAL + RENYI

bytes_ = images(min_side=9, dtypes=[np.uint8]) | volumes(8, 10, [np.uint8])


def each(measures):
    return pytest.mark.parametrize("measure", measures, ids=lambda measure: measure.__name__)


def assert_same(got, expected, rtol=1e-12):
    np.testing.assert_allclose(got, expected, rtol=rtol, atol=1e-15)


@each(ALL)
@settings(max_examples=25)
@given(bytes_)
def test_storage_and_gain_change_nothing(measure, image):
    expected = measure(image, scales=2)
    for stored in (
        image.astype(np.uint16) * 257,
        image.astype(np.uint16) * 16,
        image.astype(np.int64),
        image.astype(">u2"),
        image.astype(np.float32),
        image / 255,
        (image / 255).astype(np.float32),
        (image / 255).astype(np.float32).astype(">f8"),
        image * 3.7e-200,
        image * 1.3e200,
        np.asfortranarray(image),
        np.repeat(image, 2, axis=-1)[..., ::2],
        image.tolist(),
    ):
        assert_same(measure(stored, scales=2), expected)


@each(ALL)
def test_sixteen_bits_survive_float32(measure):
    image = deepened(crop())
    assert_same(measure((image / 65535).astype(np.float32), scales=3), measure(image, scales=3))


@each(PAIRWISE + CLASSES + ORDINAL)
@settings(max_examples=25)
@given(bytes_, st.floats(-1000, 1000))
def test_offset_changes_nothing(measure, image, offset):
    assert_same(measure(image + offset, scales=2), measure(image, scales=2))


@each(PAIRWISE + CLASSES + RENYI)
@settings(max_examples=25)
@given(images(min_side=9) | volumes(8))
def test_transposition_changes_nothing(measure, image):
    rtol = 1e-5 if image.dtype.kind == "f" else 1e-9
    assert_same(measure(image.T, scales=2), measure(image, scales=2), rtol)


@each(ALL)
@settings(max_examples=25)
@given(images(min_side=10) | volumes(10, 12), st.data())
def test_pixels_outside_the_mask_change_nothing(measure, image, data):
    mask = data.draw(masks(image.shape, 10, image.ndim))
    expected = measure(image, mask=mask, scales=2)
    spoilt = np.where(mask, image, np.nan if image.dtype.kind == "f" else 3).astype(image.dtype)
    np.testing.assert_array_equal(measure(spoilt, mask=mask * 255, scales=2), expected)
    np.testing.assert_array_equal(measure(np.ma.array(spoilt, mask=~mask), scales=2), expected)
    np.testing.assert_array_equal(measure(image, mask=np.ones(image.shape)), measure(image))


@each(ALL)
def test_a_rectangular_mask_is_a_crop(measure):
    mask = np.zeros((40, 40), bool)
    mask[4:30, 8:] = True
    assert_same(measure(crop(), mask=mask, scales=2), measure(crop()[4:30, 8:], scales=2))


STORED = {"uint8": lambda image: image, "uint16": deepened, "float": continuous}


@each(ALL)
@pytest.mark.parametrize("store", STORED)
def test_threads_change_no_bit(measure, store):
    image = STORED[store](crop("grass", 60 if measure in PAIRWISE else 300))
    options = {"scales": 2, "mask": disc(image.shape)} | ({} if measure in RENYI else {"m": 3})
    alone, *together = (measure(image, n_threads=n, **options).tobytes() for n in (1, 2, 5))
    assert together == [alone, alone]


@each(ALL)
@pytest.mark.parametrize("store", STORED)
@pytest.mark.parametrize("instructions", ["portable", "avx2"])
def test_instruction_sets_agree(measure, store, instructions):
    image = STORED[store](crop())
    expected = measure(image, scales=2)
    _kernels.set_instruction_set(instructions)
    try:
        assert _kernels.instruction_set() != "avx512"
        got = measure(image, scales=2)
    finally:
        _kernels.set_instruction_set("best")
    assert_same(got, expected, 1e-6 if store == "float" else 1e-12)


@given(images(), st.integers(1, 4), st.integers(2, 9))
def test_bounds(image, m, c):
    assert 0 <= et.dispersion_entropy(image, m=m, c=c) <= m * m * math.log(c)
    assert 0 <= et.structural_entropy(image) <= -et.log_filling_factor(image)
    assert 0 <= et.fuzzy_entropy(image, m=m) < math.inf
    for measure in (et.permutation_entropy, et.statistical_complexity, et.distribution_entropy):
        assert 0 <= measure(image, m=m + 1) <= 1
    for measure in (et.sample_entropy, et.espinosa_entropy):
        assert not measure(image, m=m) < 0
    entropies = [et.renyi_entropy(image, order) for order in (0, 0.5, 1, 2, 7, math.inf)]
    assert np.all(np.diff(entropies) <= 1e-12)


@pytest.mark.filterwarnings("ignore::entrotex.EntrotexWarning")
@settings(max_examples=150)
@given(
    st.sampled_from(ALL),
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=5),
    st.integers(0, 2**32 - 1),
    st.sampled_from([1, 2, 5, 24]),
    st.sampled_from([1e-300, 1e-3, 1e300]),
)
def test_extreme_values_give_a_number_or_a_clean_error(measure, palette, seed, height, r):
    image = np.random.default_rng(seed).choice(palette, (height, 20))
    params = {"r": r, "normalize": None} if measure in PAIRWISE[:3] and seed % 2 else {}
    try:
        value = measure(image, **params)
    except et.EntrotexError as error:
        assert "too small" in str(error)  # noqa: PT017
    else:
        assert math.isfinite(value) or measure in PAIRWISE[1:3] or params

"""Each measure against its naive twin, on drawn images and on each of the kernels' paths."""

import math

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import entropy_twins as twin
import entrotex as et
from crops import continuous, crop, deepened
from entrotex.testing import images, masks, volumes

pytestmark = pytest.mark.filterwarnings("ignore:.* is NaN")


class Case:
    """An image with a template, a mask and a scale, as entrotex and as the twins take them."""

    def __init__(self, image, mask, shape, delay, scale, renormalize, refined):
        self.image, self.template = image, {"shape": shape, "delay": delay}
        self.options = {
            "mask": mask,
            "scales": [scale],
            "composite": "refined" if refined else None,
            "planar": len(shape) < image.ndim,
        }
        self.renormalize = renormalize
        original = twin.with_nan_outside(image, mask)
        block = np.array([1] * (image.ndim - len(shape)) + [scale] * len(shape))
        shifts = block if refined else np.ones_like(block)
        size = (image.shape - shifts + 1) // block
        self.views = [twin.block_sums(original, block, c, size) for c in np.ndindex(*shifts)]
        basis, gain = (np.array(self.views), 1) if renormalize else (original, block.prod())
        self.mean, self.deviation = np.nanmean(basis * gain), np.nanstd(basis * gain)
        self.is_constant = np.nanmin(self.views) == np.nanmax(self.views)

    def check(self, measure, expected, **params):
        (got,) = measure(self.image, **self.template, **self.options, **params)
        tolerance = 1e-9 if self.image.dtype.kind != "f" else 1e-5
        assert got == pytest.approx(expected, rel=tolerance, abs=1e-15, nan_ok=True)

    def __repr__(self):
        return f"Case({self.image.tolist()}, {self.image.dtype}, {self.template}, {self.options})"


@st.composite
def cases(draw):
    scale, delay = draw(st.sampled_from([(1, 1), (1, 1), (1, 2), (2, 1), (3, 1)]))
    sides = draw(st.sampled_from(["picture", "picture", "volume", "planar"]))
    if sides == "picture":
        shape = draw(st.tuples(st.integers(1, 3), st.integers(1, 3)))
        solid = (max(shape) * delay + 4) * scale
        image = draw(images(solid, solid + 12))
    else:
        shape = draw(st.tuples(*[st.integers(1, 2)] * (2 + (sides == "volume"))))
        solid = max((max(shape) * delay + 3) * scale, 5)
        image = draw(volumes(solid, solid + 3))
    mask = draw(st.none() | masks(image.shape, solid, image.ndim))
    case = Case(image, mask, shape, delay, scale, draw(st.booleans()), draw(st.booleans()))
    assume(not case.is_constant)
    return case


@given(cases(), st.floats(0.01, 3), st.sampled_from([0.5, 1, 2, 2.5, 3, 5]), st.booleans())
def test_fuzzy(case, r, n, remove_mean):
    params = {"r": r, "n": n, "remove_mean": remove_mean}
    # Rounding in the twin's means leaves distances of 1e-16, which a low power magnifies.
    assume(n >= 1 or not remove_mean)
    expected = twin.fuzzy(case.views, case.deviation, **case.template, **params)
    case.check(et.fuzzy_entropy, expected, renormalize=case.renormalize, **params)


@given(cases(), st.sampled_from(sorted(twin.MEMBERSHIPS)), st.sampled_from([0.313, 0.871]))
def test_fuzzy_memberships(case, membership, r):
    params = {"r": r, "n": 1.5, "membership": membership}
    expected = twin.fuzzy(case.views, case.deviation, **case.template, **params)
    case.check(et.fuzzy_entropy, expected, renormalize=case.renormalize, **params)


@given(cases(), st.sampled_from([0.113, 0.471, 1.37]))
def test_sample(case, r):
    expected = twin.sample(case.views, case.deviation, **case.template, r=r)
    case.check(et.sample_entropy, expected, r=r, renormalize=case.renormalize)


@given(cases(), st.sampled_from([0.113, 0.471, 1.37]), st.sampled_from([0, 0.5, 0.7, 1]))
def test_espinosa(case, r, ps):
    expected = twin.espinosa(case.views, case.deviation, **case.template, r=r, ps=ps)
    case.check(et.espinosa_entropy, expected, r=r, ps=ps, renormalize=case.renormalize)


@given(cases(), st.sampled_from([None, 2, 31, 200, 1000]))
def test_distribution(case, bins):
    # float32 rounding moves distances off the edges that their levels lie on.
    assume(case.image.dtype.kind != "f" or len(np.unique(case.image)) > 2)
    expected = twin.distribution(case.views, **case.template, bins=bins)
    case.check(et.distribution_entropy, expected, bins=bins or "sturges")


@given(cases(), st.integers(2, 12))
def test_dispersion(case, c):
    counts = twin.dispersion_counts(case.views, case.mean, case.deviation, **case.template, c=c)
    params = {"c": c, "renormalize": case.renormalize}
    case.check(et.dispersion_entropy, twin.shannon(counts), **params)
    reverse = np.sum((np.array(counts) / sum(counts)) ** 2) - c ** -math.prod(
        case.template["shape"]
    )
    case.check(et.reverse_dispersion_entropy, reverse, **params)


@given(cases())
def test_permutation_and_complexity(case):
    orders = math.factorial(math.prod(case.template["shape"]))
    assume(orders > 1)
    counts = twin.order_counts(case.views, **case.template)
    case.check(et.permutation_entropy, twin.shannon(counts), normalized=False)

    def divergence(seen):
        shares = np.zeros(orders)
        shares[: len(seen)] = np.divide(seen, sum(seen))
        mixture = (shares + 1 / orders) / 2
        return -(mixture * np.log(mixture)).sum() - (twin.shannon(seen) + math.log(orders)) / 2

    expected = twin.shannon(counts) / math.log(orders) * divergence(counts) / divergence([1])
    case.check(et.statistical_complexity, expected)


@given(
    images() | volumes(), st.data(), st.sampled_from([0, 0.3, 1, 1 + 1e-6, 2, 3.5, 400, math.inf])
)
def test_renyi_quantities(image, data, order):
    mask = data.draw(st.none() | masks(image.shape, axes=image.ndim))
    scale = data.draw(st.integers(1, 3))
    coarse = twin.block_sums(twin.with_nan_outside(image, mask), scale)
    s0, s1, s2 = (twin.renyi(coarse, each) for each in (0, 1, 2))
    options = {"mask": mask, "scales": [scale]}
    # A few float32 values often lie within their rounding of evenly spaced levels. The kernel
    # then measures those levels, and the twin the stored values.
    snaps = image.dtype == np.float32 and len(np.unique(image[... if mask is None else mask])) <= 4
    close = {"rel": 1e-5 if snaps else 1e-9, "abs": 1e-12}
    expected = float(twin.renyi(coarse, order))
    assert et.renyi_entropy(image, order, **options)[0] == pytest.approx(expected, **close)
    assert et.structural_entropy(image, **options)[0] == pytest.approx(float(s1 - s2), **close)
    assert et.log_filling_factor(image, **options)[0] == pytest.approx(float(s2 - s0), **close)


def _with_hot_pixel(image):
    image[7, 9] = 1e6
    return image


PATHS = {
    "joint table": crop(),
    "few levels": crop() // 32,
    "flat background": crop() * (crop() > 170),
    "two tables": deepened(crop()),
    "wide lattice": deepened(crop()).astype(np.int64) * 4099 + crop("grass"),
    "single precision": continuous(crop()),
    "float32": continuous(crop("brick")).astype(np.float32),
    "nearly a ramp": np.indices((40, 40)).sum(0) / 80 + 1e-7 * continuous(crop()),
    "hot pixel": _with_hot_pixel(continuous(crop())),
}


@pytest.mark.parametrize("name", PATHS)
@pytest.mark.parametrize(
    "params",
    [
        {},
        {"r": 1e-5},
        {"r": 1e7, "n": 5},
        {"n": 2.7, "remove_mean": True},
        {"n": 40},
        {"membership": "bell"},
        {"normalize": None, "r": 0.01},
    ],
    ids=str,
)
def test_fuzzy_on_every_path(name, params):
    image, params = PATHS[name][:30], dict(params)
    got = et.fuzzy_entropy(image, **params)
    unit = np.std(image.astype(float)) if params.pop("normalize", "zscore") else 1
    expected = twin.fuzzy([image.astype(float)], unit, **params)
    assert got == pytest.approx(expected, rel=1e-5 if image.dtype.kind == "f" else 1e-9, abs=0)


@pytest.mark.parametrize(
    "template", [{"shape": (1, 1)}, {"shape": (3, 1), "delay": 2}, {"shape": (2, 4)}], ids=str
)
@pytest.mark.parametrize("share", [1, 0.995, 0.97])
@pytest.mark.parametrize("r", [0.2, 300])
def test_floats_by_displacement_and_where_the_mask_rules_that_out(template, share, r):
    image = continuous(crop("grass", 24, 45))
    mask = np.random.default_rng(1).random(image.shape) < share
    view = twin.with_nan_outside(image, mask)
    expected = twin.fuzzy([view], np.nanstd(view), r=r, **template)
    assert et.fuzzy_entropy(image, mask=mask, r=r, **template) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("name", PATHS)
def test_counting_measures_on_every_path(name):
    image = PATHS[name][:30]
    views, unit = [image.astype(float)], np.std(image.astype(float))
    assert et.sample_entropy(image, r=0.7) == pytest.approx(twin.sample(views, unit, r=0.7))
    assert et.espinosa_entropy(image) == pytest.approx(twin.espinosa(views, unit))
    assert et.distribution_entropy(image) == pytest.approx(twin.distribution(views), rel=1e-5)


@pytest.mark.parametrize(("m", "c"), [(3, 6), (4, 7), (5, 9), (9, 3)])
def test_more_patterns_than_any_table_could_hold(m, c):
    image = np.tile(crop("brick", 30), (2, 2))
    views = [image.astype(float)]
    counts = twin.dispersion_counts(views, image.mean(), image.std(), (m, m), c=c)
    assert et.dispersion_entropy(image, m=m, c=c) == pytest.approx(twin.shannon(counts))
    expected = twin.shannon(twin.order_counts(views, (m, m)))
    assert et.permutation_entropy(image, m=m, normalized=False) == pytest.approx(expected)


def test_templates_with_more_taps_than_a_byte_can_count():
    image = crop("brick", 28)
    views, unit = [image.astype(float)], image.std()
    expected = twin.espinosa(views, unit, (17, 17), ps=0.4)
    assert et.espinosa_entropy(image, m=17, ps=0.4) == pytest.approx(expected)


@pytest.mark.parametrize(
    "measure", [et.fuzzy_entropy, et.dispersion_entropy, et.structural_entropy]
)
def test_composite_is_the_mean_over_shifts(measure):
    image, own = (
        crop(height=41, width=36),
        {} if measure is et.structural_entropy else {"renormalize": True},
    )
    shifted = [
        measure(image[i : i + 39, j : j + 33], scales=[3], **own) for i, j in np.ndindex(3, 3)
    ]
    assert measure(image, scales=[3], composite="mean", **own) == pytest.approx(np.mean(shifted))


@given(images() | volumes(), st.integers(1, 4), st.booleans(), st.data())
def test_coarse_graining(image, scale, planar, data):
    mask = data.draw(st.none() | masks(image.shape, axes=image.ndim))
    block = [1 if planar else scale, scale, scale][-image.ndim :]
    expected = twin.block_sums(twin.with_nan_outside(image, mask), block) / math.prod(block)
    got = np.ma.filled(et.coarse_grain(image, scale, planar=planar, mask=mask), np.nan)
    np.testing.assert_allclose(got, expected, rtol=1e-6, atol=1e-12)

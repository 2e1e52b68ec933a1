"""Volumes, joint colour, and regions of large scans. The twins and invariants draw volumes too."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import entropy_twins as twin
import entrotex as et
from crops import continuous, crop, deepened
from entrotex.errors import ImageError, ParameterError
from entrotex.measures import packing, requests
from entrotex.measures.inputs import Stack
from entrotex.measures.job import Job, Options
from entrotex.testing import images, masks

pytestmark = pytest.mark.filterwarnings("ignore:.* is NaN")

K, I, J = np.indices((8, 10, 12))  # noqa: E741
VOLUME = ((11 * K * K + 7 * I * I + 13 * J * J + 5 * I * J + 3 * I * K) % 251).astype(np.uint8)
MEASURES = [
    *(et.fuzzy_entropy, et.sample_entropy, et.espinosa_entropy, et.distribution_entropy),
    *(et.dispersion_entropy, et.reverse_dispersion_entropy),
    *(et.permutation_entropy, et.statistical_complexity),
    *(et.renyi_entropy, et.structural_entropy, et.log_filling_factor),
]
each_measure = pytest.mark.parametrize("measure", MEASURES, ids=lambda measure: measure.__name__)


def scan(*shape):
    """A volume whose neighbouring slices are alike."""
    return np.stack([crop("brick", 300)[k:, k:][: shape[1], : shape[2]] for k in range(shape[0])])


@pytest.mark.parametrize(
    ("measure", "params", "expected"),
    [
        (et.fuzzy_entropy, {}, 3.4945669004232425),
        (et.fuzzy_entropy, {"shape": (2, 2, 2)}, 3.4945669004232425),
        (et.fuzzy_entropy, {"m": 1, "scales": 2}, [4.319397743980698, 1.326809005100557]),
        (et.fuzzy_entropy, {"planar": True}, 1.6423217327201718),
        (et.sample_entropy, {"m": 1, "r": 0.5}, 4.3956798861899),
        (et.dispersion_entropy, {"c": 3}, 5.695912829592344),
        (et.dispersion_entropy, {"c": 3, "planar": True}, 3.7914902188816386),
    ],
)
def test_values_from_direct_summation(measure, params, expected):
    assert measure(VOLUME, **params) == pytest.approx(expected, rel=1e-11)


@each_measure
@pytest.mark.parametrize("composite", [None, "mean"])
def test_one_planar_slice_is_the_picture(measure, composite):
    options = {"scales": 3, "composite": composite}
    for image in (crop(), continuous(crop())):
        got = measure(image[None], planar=True, **options)
        np.testing.assert_array_equal(got, measure(image, **options))


@pytest.mark.parametrize("store", [deepened, continuous])
@pytest.mark.parametrize("shape", [(1, 1, 1), (2, 2, 2), (1, 2, 1), (2, 2)], ids=str)
def test_quick_paths(store, shape):
    volume = store(scan(12, 13, 14))
    expected = twin.fuzzy([volume.astype(float)], volume.std(), shape)
    got = et.fuzzy_entropy(volume, shape=shape, planar=len(shape) == 2)
    assert got == pytest.approx(expected, rel=1e-5 if store is continuous else 1e-9)


@pytest.mark.parametrize("measure", MEASURES[:4])
def test_estimates(measure):
    volume = scan(30, 30, 30)
    value, error = measure(volume, m=1, precision=0.02, return_error=True)
    assert 0 < error < 0.02
    assert abs(value - measure(volume, m=1)) < 4 * error


@each_measure
@settings(max_examples=12)
@given(st.data(), st.booleans(), st.sampled_from([None, "mean", "refined"]))
def test_cutting_a_region_out_changes_no_bit(measure, data, planar, composite):
    volume, mask = scan(26, 27, 29), np.zeros((26, 27, 29), bool)
    corner = [data.draw(st.integers(0, side - 14)) for side in mask.shape]
    mask[tuple(slice(start, start + 14) for start in corner)] = True
    composite = composite and ("mean" if measure in MEASURES[8:] else composite)
    options = {"mask": mask, "scales": 3, "planar": planar, "composite": composite}
    whole = measure(volume, **options), et.coarse_grain(volume, 3, mask=mask, planar=planar)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(packing, "_WORTH_CUTTING", 0)
        np.testing.assert_array_equal(measure(volume, **options), whole[0])
        np.testing.assert_array_equal(
            et.coarse_grain(volume, 3, mask=mask, planar=planar).data, whole[1].data
        )


def test_a_region_costs_its_box_and_not_the_scan():
    # Over the limit of voxels, and of a type that must be converted, but only the region is read.
    huge = np.broadcast_to(scan(1, 300, 300).astype(np.int32), (3000, 300, 300))
    mask = np.zeros(huge.shape, bool)
    mask[1500:1512, 120:132, 60:72] = True
    tracemalloc.start()
    value = et.fuzzy_entropy(huge, mask=mask, scales=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1e6
    np.testing.assert_array_equal(value, et.fuzzy_entropy(huge[:12, 120:132, 60:72], scales=2))
    with pytest.raises(ImageError, match="3000×300×300 image must have 1 to 268,435,456"):
        et.fuzzy_entropy(huge)


def test_a_flaw_is_placed_in_the_whole_scan():
    volume, mask = scan(40, 50, 60) / 255, np.zeros((40, 50, 60), bool)
    mask[20:30, 25:35, 30:40] = True
    for flaw in (np.nan, 7):
        volume[22, 31, 33] = flaw
        with pytest.raises(ImageError, match="slice 22, row 31, column 33 is"):
            et.fuzzy_entropy(volume, mask=mask, normalize="unit")
    with pytest.raises(ImageError, match="mask is empty"):
        et.fuzzy_entropy(volume, mask=mask & False)


def test_an_image_says_what_its_axes_are():
    narrow = VOLUME[..., :4]
    expected = twin.fuzzy([narrow.astype(float)], narrow.std(), (2, 2, 2))
    assert et.fuzzy_entropy(et.Image(narrow)) == pytest.approx(expected, rel=1e-9)
    both = et.fuzzy_entropy(et.Image(VOLUME, region=K < 6), mask=J > 2)
    assert both == et.fuzzy_entropy(VOLUME[:6, :, 3:])


@pytest.mark.parametrize(
    ("image", "params", "message"),
    [
        (et.Image(VOLUME[..., :3], -1), {}, "in colour.*make_feature"),
        (VOLUME[:2], {}, "2×10×12 volume is too small for two windows of 3×3×3.*planar=True"),
        (VOLUME, {"scales": 3}, "largest scale that fits is 2"),
        (VOLUME, {"shape": (2, 2)}, "needs three sides, or planar=True"),
        (VOLUME, {"shape": (2, 2, 2), "planar": True}, "three sides needs a volume"),
        (VOLUME[0], {"shape": (2, 2, 2)}, "three sides needs a volume"),
        (VOLUME, {"m": 11}, "limit of 1,024 voxels"),
        (VOLUME[None], {}, "two or three dimensions"),
    ],
)
def test_refusals(image, params, message):
    with pytest.raises(ImageError, match=message):
        et.fuzzy_entropy(image, **params)


def joint(image, inside=None, scale=1):
    """Fuzzy, sample, Espinosa and distribution entropy through all channels."""
    start, tolerance = ((2, 1), Options()), {"normalize": "zscore", "r": 0.871}
    each = [
        requests.fuzzy(
            *start, r=0.2, n=2, normalize="zscore", remove_mean=False, membership="exponential"
        ),
        requests.sample(*start, **tolerance),
        requests.espinosa(*start, **tolerance, ps=0.7),
        requests.distribution(*start, bins=31, normalized=True),
    ]
    stack = Stack.of(image[None], inside=None if inside is None else inside[None], joint=True)
    return Job(each, [scale]).run([stack], 2)[0, 0, :, 0]


def test_joint_colour_from_direct_summation():
    assert joint(np.moveaxis(VOLUME[:3], 0, -1))[0] == pytest.approx(3.024436509445032, rel=1e-11)


@given(images(10, 22, [np.uint8, np.uint16, np.float64], colour=True), st.integers(1, 2), st.data())
def test_joint_colour_against_the_twins(image, scale, data):
    mask = data.draw(st.none() | masks(image.shape, 10))
    channels = [twin.with_nan_outside(channel, mask) for channel in np.moveaxis(image, -1, 0)]
    unit = np.sqrt(np.nanvar(channels, axis=(1, 2)).mean()) * scale**2
    views = [[twin.block_sums(channel, scale) for channel in channels]]
    expected = [0, 0, 0]
    if np.nanmin(views) < np.nanmax(views):
        counting = [naive(views, unit, r=0.871) for naive in (twin.sample, twin.espinosa)]
        expected = [twin.fuzzy(views, unit), *counting]
    got, rtol = joint(image, mask, scale), 1e-5 if image.dtype.kind == "f" else 1e-9
    np.testing.assert_allclose(got, [*expected, twin.distribution(views, bins=31)], rtol, 1e-15)


@pytest.mark.parametrize("grey", [crop(), VOLUME])
def test_grey_stored_as_colour_keeps_its_joint_values(grey):
    np.testing.assert_allclose(joint(np.stack([grey] * 3, -1)), joint(grey[..., None]), rtol=1e-12)


def test_one_flat_colour_has_no_joint_entropy():
    assert joint(np.full((9, 9, 3), [10, 200, 30])).tolist() == [0, 0, 0, 0]


def test_patterns_have_no_joint_colour():
    job = Job([requests.complexity((2, 1), Options())], [1])
    with pytest.raises(ParameterError, match="only pairwise"):
        job.run([Stack.of(VOLUME[None], joint=True)], 1)


@each_measure
def test_a_docstring_describes_every_parameter(measure):
    assert all(f"    {name} : " in measure.__doc__ for name in measure.__kwdefaults__)

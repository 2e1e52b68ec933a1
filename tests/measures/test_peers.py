"""Agreement with EntropyHub and ordpy, option by option, as docs/entropyhub.md states it."""

import math

import EntropyHub as hub
import numpy as np
import ordpy
import pytest

import entrotex as et
from crops import continuous, crop

TEMPLATES = [
    ({"m": 2}, {"m": 2}),
    ({"shape": (2, 3)}, {"m": (2, 3)}),
    ({"m": 2, "delay": 2}, {"m": 2, "tau": 2}),
]
templates = pytest.mark.parametrize(("ours", "theirs"), TEMPLATES, ids=str)


@pytest.fixture(params=["brick", "gravel", "kth-tips/sponge", "epistroma/stroma"])
def image(request):
    if "/" not in request.param:
        return crop(request.param, 22, 25)
    folder = request.getfixturevalue("data_dir") / request.param
    return et.read_image(min(folder.iterdir()))[60:82, 60:85]


@pytest.fixture
def floats(image):
    """EntropyHub subtracts uint8 pixels with wrap-around in places, so it is given floats."""
    return image.astype(float)


def close(value):
    return pytest.approx(value, rel=1e-9)


@templates
def test_fuzzy(image, floats, ours, theirs):
    got = et.fuzzy_entropy(image, r=0.2 * image.std(), normalize=None, remove_mean=True, **ours)
    assert got == close(hub.FuzzEn2D(floats, **theirs))


@pytest.mark.parametrize(
    ("name", "r"),
    [
        *[(name, 9.5) for name in ("gaussian", "constgaussian", "triangular", "trapezoidal1")],
        ("z_shaped", 9.5),
        ("sigmoid", (3.0, 8.0)),
        ("bell", (9.5, 2.0)),
        ("trapezoidal2", (4.0, 15.0)),
    ],
)
def test_memberships(image, floats, name, r):
    params = dict(zip("rn", np.atleast_1d(r), strict=False))
    got = et.fuzzy_entropy(image, membership=name, normalize=None, remove_mean=True, **params)
    assert got == close(hub.FuzzEn2D(floats, m=2, Fx=name, r=r))


@pytest.mark.filterwarnings("ignore:divide by zero")
def test_gudermannian_differs_only_by_entropyhubs_row_maxima(image, floats):
    params = {"membership": "gudermannian", "normalize": None, "remove_mean": True}
    theirs = hub.FuzzEn2D(floats, m=2, Fx="gudermannian", r=60.0)
    assert et.fuzzy_entropy(image, r=60, **params) == pytest.approx(theirs, abs=5e-3)


@templates
@pytest.mark.filterwarnings("ignore:divide by zero", "ignore:sample entropy is NaN")
def test_sample(image, floats, ours, theirs):
    for got, r in [
        (et.sample_entropy(image, **ours), None),
        (et.sample_entropy(image, r=20, normalize=None, **ours), 20),
    ]:
        expected = hub.SampEn2D(floats, r=r, **theirs)[0]
        assert got == close(expected) if math.isfinite(expected) else math.isnan(got)


@templates
def test_espinosa(image, floats, ours, theirs):
    got = et.espinosa_entropy(image, r=20, normalize=None, **ours)
    assert got == close(hub.EspEn2D(floats, **theirs))
    got = et.espinosa_entropy(image, ps=0.5, **ours)
    assert got == close(hub.EspEn2D(floats, r=0.5 * floats.std(), ps=0.5, **theirs))


@templates
@pytest.mark.parametrize("bins", ["sturges", "rice", "sqrt", "doane", 13])
def test_distribution(image, ours, theirs, bins):
    # On whole numbers a distance can lie on a bin's edge, where EntropyHub's rounding decides.
    image, rule = continuous(image), "doanes" if bins == "doane" else bins
    got = et.distribution_entropy(image, bins=bins, **ours)
    assert got == pytest.approx(hub.DistEn2D(image, Bins=rule, **theirs), rel=1e-5)


def test_distribution_of_whole_numbers(image, floats):
    assert et.distribution_entropy(image) == pytest.approx(hub.DistEn2D(floats, m=2), rel=0.01)
    # With 256 bins every edge is exact in binary.
    got = et.distribution_entropy(image, bins=256, normalized=False)
    assert got == close(hub.DistEn2D(floats, m=2, Bins=256, Norm=0, Logx=0))


@templates
@pytest.mark.parametrize("normalized", [False, True])
@pytest.mark.parametrize("mapping", ["ncdf", "linear", "equal"])
def test_dispersion(image, ours, theirs, normalized, mapping):
    # EntropyHub's "equal" splits equal pixels between classes by their position.
    image = continuous(image) if mapping == "equal" else image.astype(float)
    expected, _ = hub.DispEn2D(image, c=4, Typex=mapping, Norm=normalized, **theirs)
    got = et.dispersion_entropy(image, c=4, mapping=mapping, normalized=normalized, **ours)
    assert got == close(expected)


def test_kmeans_classes_where_the_clusters_are_plain(image, monkeypatch):
    from scipy.cluster.vq import kmeans2

    clustered = np.digitize(image, np.quantile(image, [0.25, 0.6])) * 50 + continuous(image) * 9
    start = np.array([0.0, 50.0, 100.0])
    module = hub.DispEn2D.__globals__
    monkeypatch.setitem(module, "kmeans2", lambda data, c, iter: kmeans2(data, start, iter))
    expected, _ = hub.DispEn2D(clustered, m=2, c=3, Typex="kmeans")
    assert et.dispersion_entropy(clustered, c=3, mapping="kmeans") == close(expected)


def test_reverse_dispersion_also_counts_the_patterns_that_are_missing(image, floats):
    assert et.reverse_dispersion_entropy(crop(height=60), c=2) == close(
        hub.DispEn2D(crop(height=60).astype(float), m=2, c=2)[1]
    )
    gap = et.reverse_dispersion_entropy(image, c=3) - hub.DispEn2D(floats, m=2, c=3)[1]
    missing = gap * 81**2
    assert 0 < missing < 81
    assert missing == pytest.approx(round(missing))


@templates
def test_ordinal_measures(image, ours, theirs):
    rows, columns = ours.get("shape", (2, 2))
    delay = ours.get("delay", 1)
    entropy, complexity = ordpy.complexity_entropy(image, columns, rows, delay, delay)
    assert et.permutation_entropy(image, **ours) == close(entropy)
    assert et.statistical_complexity(image, **ours) == close(complexity)
    untied = continuous(image)
    got = et.permutation_entropy(untied, normalized=False, **ours)
    assert got == close(hub.PermEn2D(untied, Norm=False, **theirs))

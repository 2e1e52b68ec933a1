import numpy as np
import pytest

import entrotex as et
from crops import continuous, crop, deepened, disc

LARGE = crop("brick", 160)
PAIRWISE = [et.fuzzy_entropy, et.sample_entropy, et.espinosa_entropy, et.distribution_entropy]


@pytest.mark.parametrize("measure", PAIRWISE)
@pytest.mark.parametrize("masked", [False, True])
def test_standard_errors_are_honest(measure, masked):
    mask = disc(LARGE.shape) if masked else None
    exact = measure(LARGE, mask=mask)
    runs = [measure(LARGE, mask=mask, precision=0.02, seed=s, return_error=True) for s in range(60)]
    values, errors = np.transpose(runs)
    assert np.all((errors > 0) & (errors < 0.02))
    scores = (values - exact) / errors
    assert np.mean(np.abs(scores) < 2) >= 0.85
    assert abs(scores.mean()) < 0.5
    assert 0.7 < scores.std() < 1.35


@pytest.mark.parametrize("composite", [None, "refined"])
def test_standard_errors_are_honest_where_matches_are_rare(composite):
    image = crop("gravel", 300)
    options = {"r": 0.4, "scales": [1 + bool(composite)], "composite": composite}
    runs = [
        et.sample_entropy(image, precision=0.05, seed=seed, return_error=True, **options)
        for seed in range(60)
    ]
    values, errors = np.transpose(runs)[0]
    assert np.all((errors > 0) & (errors < 0.05))
    scores = (values - et.sample_entropy(image, **options)) / errors
    assert abs(scores.mean()) < 0.5
    assert 0.7 < scores.std() < 1.35


@pytest.mark.parametrize("store", [deepened, continuous])
@pytest.mark.parametrize("composite", [None, "mean", "refined"])
def test_estimates_of_other_types_and_scales(store, composite):
    options = {"scales": [2], "composite": composite, "remove_mean": True}
    image = store(crop("brick", 170))
    value, error = et.fuzzy_entropy(image, precision=0.01, return_error=True, **options)
    assert 0 < error < 0.01
    assert abs(value - et.fuzzy_entropy(image, **options)) < 4 * error


@pytest.mark.parametrize("measure", PAIRWISE[:2])
def test_an_estimate_depends_on_the_seed_alone(measure):
    first, again, other = (
        measure(crop(height=300), precision=0.02, seed=seed, n_threads=threads)
        for seed, threads in [(1, 1), (1, 3), (2, 1)]
    )
    assert first == again != other


def test_an_estimate_in_a_grid_is_that_of_the_single_call():
    grid = et.make_feature("fuzzy_entropy", r=[0.01, 0.2, 3], precision=3e-3).transform([LARGE])
    singles = [et.fuzzy_entropy(LARGE, r=r, precision=3e-3) for r in (0.01, 0.2, 3)]
    np.testing.assert_allclose(grid[0], singles, rtol=1e-12)


@pytest.mark.parametrize("measure", PAIRWISE)
def test_exact_where_exact_is_cheaper(measure):
    small = LARGE[:40, :40]
    assert measure(small, precision=0.1, return_error=True) == (measure(small), 0)
    assert measure(LARGE[:90], precision=1e-7, return_error=True) == (measure(LARGE[:90]), 0)


def test_a_long_exact_call_says_so_before_it_starts():
    # Warnings are errors here, so the call ends at the notice.
    with pytest.raises(et.EntrotexWarning, match=r"will take about \d+ min.*precision="):
        et.fuzzy_entropy(np.tile(LARGE, (12, 12)), n_threads=2)


def test_past_the_limit_only_an_estimate_is_given():
    image = np.tile(LARGE, (26, 26))
    with pytest.raises(et.EntrotexError, match=r"limit is 16,777,216 \(4096×4096.*precision="):
        et.sample_entropy(image)
    assert et.fuzzy_entropy(image, precision=0.01) == pytest.approx(
        et.fuzzy_entropy(LARGE), abs=0.05
    )

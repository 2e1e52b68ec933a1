import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from entrotex.errors import DatasetError, ParameterError
from entrotex.evaluation.splits import Split

LABELS = np.repeat(["a", "b", "c"], [81, 40, 9])
SINGLES = np.arange(len(LABELS))


def test_holdout_takes_the_nearest_share_of_each_class():
    (fold,) = Split("holdout").draw(LABELS, SINGLES)
    assert np.unique(LABELS[fold.test], return_counts=True)[1].tolist() == [20, 10, 2]


def test_kfold_spreads_each_class_evenly():
    folds = Split().draw(LABELS, SINGLES)
    counts = np.array([[np.sum(LABELS[fold.test] == c) for c in "abc"] for fold in folds])
    assert counts.shape == (5, 3)
    assert np.ptp(counts, axis=0).max() == 1


@settings(max_examples=60, deadline=None)
@given(
    sizes=st.lists(st.lists(st.integers(1, 30), min_size=2, max_size=8), min_size=2, max_size=4),
    method=st.sampled_from(["kfold", "holdout"]),
    test_size=st.floats(0.01, 0.99),
    seed=st.integers(0, 2**32 - 1),
)
def test_units_stay_whole_and_every_class_is_learned_and_tested(sizes, method, test_size, seed):
    flat = np.concatenate(sizes)
    units = np.repeat(np.arange(len(flat)), flat)
    labels = np.repeat(np.arange(len(sizes)), [sum(own) for own in sizes])
    folds = Split(method, test_size=test_size, seed=seed).draw(labels, units)
    for train, test in folds:
        assert not set(units[train]) & set(units[test])
        assert sorted([*train, *test]) == list(range(len(labels)))
        assert set(labels[train]) == set(labels)
    tested = np.concatenate([fold.test for fold in folds])
    assert set(labels[tested]) == set(labels)
    assert method == "holdout" or sorted(tested) == list(range(len(labels)))


def test_uneven_groups_of_mixed_classes_are_balanced():
    rng = np.random.default_rng(0)
    units = np.repeat(np.arange(29), rng.integers(100, 900, 29))
    labels = rng.random(len(units)) < rng.uniform(0.05, 0.5, 29)[units]
    for _, test in Split().draw(labels, units):
        assert len(test) / len(units) == pytest.approx(0.2, abs=0.04)
        assert labels[test].mean() == pytest.approx(labels.mean(), abs=0.05)


def test_the_seed_fixes_the_split_and_repeats_differ():
    def tests(**options):
        return [fold.test.tolist() for fold in Split("holdout", **options).draw(LABELS, SINGLES)]

    assert tests(seed=1) == tests(seed=1) != tests(seed=2)
    first, second = tests(seed=1, repeats=2)
    assert tests(seed=1) == [first] != [second]


def test_ordered_tests_on_the_last_of_each_class_and_keeps_units_whole():
    units = SINGLES[::-1].copy()
    units[70] = units[0]
    (fold,) = Split("ordered").draw(LABELS, units)
    assert fold.test.tolist() == [*range(60, 70), *range(71, 81), *range(111, 121), 128, 129]


def test_alternate_trains_on_even_rows():
    (fold,) = Split("alternate").draw([0, 0, 1, 1, 0], np.zeros(5, int))
    assert (fold.train.tolist(), fold.test.tolist()) == ([0, 2, 4], [1, 3])


def test_a_class_within_one_group_is_refused():
    with pytest.raises(DatasetError, match="class 'b' lies wholly in one group"):
        Split().draw(["a", "a", "b", "b"], np.array([0, 1, 2, 2]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("random", None, None, 1, 0), "split must be one of kfold, holdout, ordered, alternate"),
        ((None, 1, None, 1, 0), "folds must be a whole number of at least 2"),
        ((None, None, 25, 1, 0), "test_size must be a share between 0 and 1; got 25"),
        (("holdout", 3, None, 1, 0), "folds does not apply to the holdout split"),
        (("kfold", None, 0.2, 1, 0), "test_size does not apply to the kfold split"),
        (("alternate", None, None, 2, 0), "repeats must be 1"),
        ((None, None, None, 10**9, 0), "repeats must be at most"),
        ((None, None, None, 1, -1), "seed must be a whole number"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ParameterError, match=message):
        Split.from_options(*options)

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from entrotex.errors import DatasetError
from entrotex.evaluation.covariates import Covariate
from entrotex.evaluation.group_tests import check_groups, class_means, group_tests
from null_studies import TABLES, false_findings, grouped, run_tests, shifted, table_of


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def cell_means(table, label):
    own = table.take(table.target == label)
    return np.array([own.values[own.unit == unit].mean(axis=0) for unit in np.unique(own.unit)])


def test_two_classes_get_welchs_statistic_of_the_groups_means(rng):
    table = grouped(rng, "a" * 9 + "b" * 14, spread=2)
    a, b = cell_means(table, "a"), cell_means(table, "b")
    found, welch = run_tests(table), stats.ttest_ind(b, a, equal_var=False)
    np.testing.assert_allclose(found["effect"], b.mean(axis=0) - a.mean(axis=0))
    np.testing.assert_allclose(stats.t.isf(found["p"] / 2, found["df"]), abs(welch.statistic), 1e-5)
    assert ((found["df"] >= 8 - 1e-9) & (found["df"] <= welch.df + 1e-3)).all()
    np.testing.assert_allclose(found["q"], stats.false_discovery_control(found["p"]))
    pooled = np.sqrt((8 * a.var(axis=0, ddof=1) + 13 * b.var(axis=0, ddof=1)) / 21)
    np.testing.assert_allclose(found["standardized"], found["effect"] / pooled)


def test_pairs_get_the_paired_t_test(rng):
    table = grouped(rng, ["ab"] * 7)
    found, paired = run_tests(table), stats.ttest_rel(*(cell_means(table, c) for c in "ba"))
    np.testing.assert_allclose(found["p"], paired.pvalue)
    np.testing.assert_allclose(found[["low", "high"]].T, paired.confidence_interval())


def test_a_few_single_groups_do_not_cost_the_pairing(rng):
    table = grouped(rng, ["ab"] * 20 + ["a", "a", "b"])
    widths = [run_tests(own).eval("high - low") for own in (table, table.take(table.unit < 20))]
    assert np.median(widths[0] / widths[1]) < 1.1


def test_repeating_a_groups_images_changes_nothing(rng):
    table = grouped(rng, "ab" * 6)
    again = table.take(np.r_[np.arange(len(table)), np.tile(np.flatnonzero(table.unit == 0), 9)])
    np.testing.assert_allclose(run_tests(again)["p"], run_tests(table)["p"])


def test_several_classes_give_their_clearest_pair_and_pay_for_it(rng):
    target = np.repeat(list("abc"), 15)
    values = rng.normal(size=45) + np.repeat([0, 1.5, 0.7], 15)
    found, pairs = group_tests(table_of(values, target))
    assert list(pairs["contrast"]) == ["b − a", "c − a", "c − b"]
    assert found["contrast"][0] == "b − a"
    assert found["p"][0] == pytest.approx(1 - (1 - pairs["p"][0]) ** 3)
    assert found["low"][0] < pairs["low"][0] < pairs["high"][0] < found["high"][0]


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_a_target_gives_the_slope_in_any_unit(rng, unit):
    x = rng.normal(100, 1, 40)
    y = 0.5 * x + rng.normal(size=40)
    found, line = run_tests(table_of(y, x * unit)).iloc[0], stats.linregress(x, y)
    assert found["effect"] == pytest.approx(line.slope / unit)
    assert found["standardized"] == pytest.approx(line.rvalue)
    assert found["p"] == pytest.approx(run_tests(table_of(y, x))["p"][0])


@pytest.mark.parametrize("name", TABLES)
def test_studies_with_no_difference_rarely_find_one(name):
    # Over 4 of 25 has a chance under 1% at a rate of 5%. The benchmark runs 500.
    assert false_findings(name, 25)[0] <= 4 / 25


def test_a_true_difference_survives_the_adjustment_for_size(rng):
    table = shifted(rng, 0.7, (60, 60))
    found = run_tests(replace(table, values=table.values - 0.05 * table.target[:, None]))
    assert (found["q"] < 0.01).all()
    assert found.eval("low < -0.05 < high").mean() > 0.8
    assert found["effect_unadjusted"].iloc[-1] > 0


@pytest.mark.parametrize("kind", ["curve", "category"])
def test_a_covariate_explains_a_difference(rng, kind):
    age = rng.uniform(20, 80, 200)
    target = (rng.random(200) < 0.15 + 0.7 * ((age - 50) / 30) ** 2).astype(int)
    cause = age if kind == "curve" else (abs(age - 50) > 18).astype(int)
    values = (((age - 50) / 30) ** 2 if kind == "curve" else cause) + rng.normal(0, 0.1, 200)
    found = group_tests(table_of(values, target), [Covariate("age", cause)]).columns.iloc[0]
    assert found["q_unadjusted"] < 1e-4
    assert found["low"] < 0 < found["high"] < 0.06


@pytest.mark.parametrize("pixels", [[400] * 8 + [900] * 8, np.r_[400:480:10, 900:980:10]])
def test_classes_that_share_no_size_are_not_tested(rng, pixels):
    table = table_of(np.log(pixels) + rng.normal(0, 0.01, 16), [0] * 8 + [1] * 8, pixels=pixels)
    found = run_tests(table).iloc[0]
    assert (found["note"], found["note_unadjusted"]) == ("confounded", "")
    assert found[["effect", "p", "q"]].isna().all()


def test_columns_that_cannot_be_tested_say_why_and_do_not_count(rng):
    target, values = np.repeat([0, 1], 6), rng.normal(size=(12, 6))
    values[:, 0], values[:, 1], values[1:6, 2], values[:, 3] = 0.1, target, np.nan, np.nan
    values[0, 4] = np.inf
    found = run_tests(table_of(values, target))
    notes = ["constant", "no scatter", "too few groups", "too few groups", "", ""]
    assert list(found["note"]) == notes
    assert list(found["groups"]) == [12, 12, 7, 0, 11, 12]
    np.testing.assert_allclose(found["q"][4:], stats.false_discovery_control(found["p"][4:]))


def test_one_group_never_decides_a_test(rng):
    table = table_of(rng.normal(size=40), np.repeat([0.0, 0, 0, 1], 10), np.repeat(range(4), 10))
    assert run_tests(table)["note"][0] == "too few groups"
    with pytest.raises(DatasetError, match="class 1 has only one group"):
        check_groups(replace(table, target=table.target.astype(int)), "group")


def test_class_means_are_over_groups(rng):
    table = grouped(rng, "ab" * 5)
    found, means = class_means(table, table.target).iloc[1], cell_means(table, "b")[:, 0]
    expected = means.mean(), *stats.ttest_1samp(means, 0).confidence_interval(), 5
    assert list(found[["mean", "low", "high", "groups"]]) == pytest.approx(expected)

import numpy as np
import pytest

from entrotex.classifiers.fuzzy import Mamdani


def triangles(values, labels, fitting):
    rules = Mamdani(fitting=fitting).fit(np.c_[values], labels).rule_base_.rules
    return [rule.when[0].triangle for rule in rules]


@pytest.mark.parametrize(("fitting", "core"), [("mean", 3), ("median", 2)])
def test_feet_lie_at_the_extremes(fitting, core):
    assert triangles([0, 2, 7, 9, 9], [0, 0, 0, 1, 1], fitting) == [(0, core, 7), (9, 9, 9)]


def test_histogram_feet_leave_out_bins_at_or_below_a_hundredth_of_the_peak():
    values = np.repeat([0, 10.5, 20.5, 40.5, 60.5, 100], [2, 3, 200, 3, 2, 5])
    fitted = triangles(values, values == 100, "histogram")
    np.testing.assert_allclose(fitted, [(10, 20.5, 41), (99, 99.5, 100)])


def test_of_equally_high_bins_the_middle_one_is_the_core():
    fitted = triangles([0, 30.5, 50.5, 100], [0, 0, 0, 1], "histogram")
    assert fitted[0][1] == pytest.approx(30.5)


def test_a_constant_feature_is_in_no_rule():
    model = Mamdani().fit([[5, 0], [5, 1], [5, 8], [5, 9]], [0, 0, 1, 1])
    assert [c.feature for c in model.rule_base_.rules[0].when] == ["x1"]
    assert model.predict([[1e6, 8.5]]).tolist() == [1]

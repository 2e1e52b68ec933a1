import numpy as np
import pandas as pd
import pytest

from entrotex.classifiers.fuzzy import Condition, KoczyHirota, Mamdani, Rule, RuleBase
from entrotex.errors import EntrotexWarning
from fuzzy_cases import blobs, simulate, surface_rules


@pytest.mark.parametrize("conjunction", ["min", "product"])
@pytest.mark.parametrize(
    ("support", "tolerance"),
    [("triangle", 1e-9), ("wide", 1e-9), ("gaussian", 1e-4), ("cauchy", 1e-4)],
)
def test_outputs_equal_scikit_fuzzys(support, tolerance, conjunction):
    X, y = blobs(size=15, spread=2)
    model = Mamdani(support=support, conjunction=conjunction).fit(X, y)
    X = X[model.rule_base_.firing(X).max(axis=1) > 1e-9]
    assert len(X) > 20
    expected = simulate(model.to_control_system(), model, X)
    np.testing.assert_allclose(model.outputs(X), expected, atol=tolerance)


def test_rules_of_99_antecedents_equal_scikit_fuzzys():
    X, y = blobs(2, 99, size=4)
    model = Mamdani(support="wide", conjunction="min").fit(X, y)
    expected = simulate(model.to_control_system(), model, X)
    np.testing.assert_allclose(model.outputs(X), expected, atol=1e-9)


def test_written_rules_with_weights_shoulders_and_sheer_sides_equal_scikit_fuzzys():
    sheer = Rule([Condition("roughness", trapezoid=(0.35, 0.35, 0.3500001, 0.7))], "brick", 0.2)
    model = Mamdani.from_rules(RuleBase([*surface_rules().rules, sheer]))
    roughness = [-3, 0.2, 0.3499, 0.35, 0.45, 0.65, 7]
    X = pd.DataFrame({"roughness": roughness, "brightness": 0.4})
    expected = simulate(model.to_control_system(), model, X)
    np.testing.assert_allclose(model.outputs(X), expected, atol=1e-9)


def test_the_papers_scores_are_its_defuzzified_outputs():
    X, y = blobs(2, spread=3)
    model = Mamdani(preset="paper", fitting="mean").fit(X, y)
    X = X[~model.falls_back(X)]
    assert (model.rule_base_.support, model.rule_base_.conjunction) == ("triangle", "min")
    np.testing.assert_allclose(model.predict_proba(X), model.outputs(X), atol=1e-12)


def test_interpolation_decides_where_no_rule_fires():
    rules = surface_rules()
    model = Mamdani.from_rules(rules)
    X = [[0.7, 0.6], [0.51, 0.7], [0.95, 0.1]]
    assert model.falls_back(X).tolist() == [False, True, True]
    assert np.isnan(model.outputs(X)[1:]).all()
    with pytest.warns(EntrotexWarning, match="for 2 of 3 samples"):
        assert model.predict(X).tolist() == ["gravel", "grass", "gravel"]
    with pytest.warns(EntrotexWarning):
        scores, why = model.predict_proba(X), model.explain(X[1])
    np.testing.assert_allclose(scores[1:], KoczyHirota.from_rules(rules).predict_proba(X[1:]))
    assert why.interpolated
    assert why.rule_number == 3


def test_interpolation_decides_between_rules_that_fire_equally():
    rules = RuleBase(
        [
            Rule([Condition("x", trapezoid=(0, 0, 6, 6))], "a"),
            Rule([Condition("x", trapezoid=(4, 4, 7, 7))], "b"),
            Rule([Condition("x", triangle=(3.9, 4, 4.1))], "c"),
        ]
    )
    with pytest.warns(EntrotexWarning, match="fire equally"):
        assert Mamdani.from_rules(rules).predict([[4.2]]).tolist() == ["b"]


def test_the_share_of_fallbacks_in_training_is_kept():
    X = np.arange(10.0)[:, None]
    model = Mamdani(support="triangle").fit(X, X[:, 0] > 4)
    assert model.fallback_share_ == 0.4  # each class's least and greatest value are its feet


@pytest.mark.parametrize(
    ("support", "at_foot"), [("triangle", 0), ("gaussian", 1 / 16), ("cauchy", 1 / 5)]
)
def test_supports_meet_half_way_to_the_foot(support, at_foot):
    rules = RuleBase([Rule([Condition("x", triangle=(0, 2, 6))], "a")], support=support)
    firing = rules.firing([[0], [1], [2], [4], [6]])[:, 0]
    np.testing.assert_allclose(firing, [at_foot, 0.5, 1, 0.5, at_foot])

import numpy as np
import pandas as pd
import pytest
import skfuzzy
from skfuzzy import control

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


def own_curve(support, x, left, core, right):
    if support == "triangle":
        return skfuzzy.trimf(x, [left, core, right])
    half = np.where(x < core, core - left, right - core) / 2
    if support == "cauchy":
        return skfuzzy.gbellmf(x, half, 1, core)
    return skfuzzy.gaussmf(x, core, half / np.sqrt(2 * np.log(2)))


@pytest.mark.parametrize("conjunction", ["min", "product"])
@pytest.mark.parametrize("support", ["triangle", "gaussian", "cauchy"])
def test_the_whole_classifier_equals_one_built_in_scikit_fuzzy_alone(support, conjunction):
    """The export shares our memberships, so this system is made from the data without it."""
    X, y = blobs(size=15, spread=3)
    model = Mamdani(support=support, conjunction=conjunction, threshold="equal").fit(X, y)
    inputs = [control.Antecedent(np.unique(X[name]), name) for name in X]  # exact at the samples
    outputs = {c: control.Consequent(np.linspace(-0.5, 1.5, 41), f"is {c}") for c in np.unique(y)}
    for output in outputs.values():
        output["no"] = skfuzzy.trimf(output.universe, [-0.5, 0, 0.5])
        output["yes"] = skfuzzy.trimf(output.universe, [0.5, 1, 1.5])
    rules = []
    for label in outputs:
        for each in inputs:
            corners = X[each.label][y == label].agg(["min", "mean", "max"])
            each[label] = own_curve(support, each.universe, *corners)
        a, b, c, d = (each[label] for each in inputs)
        then = [output["yes" if own == label else "no"] for own, output in outputs.items()]
        and_func = np.fmin if conjunction == "min" else np.multiply
        rules.append(control.Rule(a & b & c & d, then, and_func=and_func))
    X = X[~model.falls_back(X)]
    assert len(X) > 20
    expected = simulate(control.ControlSystem(rules), model, X)
    np.testing.assert_allclose(model.outputs(X), expected, atol=1e-9)
    np.testing.assert_array_equal(model.predict(X), model.classes_[expected.argmax(axis=1)])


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

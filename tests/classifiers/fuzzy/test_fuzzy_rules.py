import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits

from entrotex.classifiers.fuzzy import FuzzyRules
from fuzzy_cases import blobs


def test_it_finds_a_planted_rule_among_noise():
    X = pd.DataFrame(np.random.default_rng(0).random((1500, 12))).add_prefix("f")
    y = np.where((X["f3"] > 0.73) & (X["f7"] < 0.5), "yes", "no")
    rule = FuzzyRules(max_rules=1, max_antecedents=2).fit(X, y).rule_base_.rules[0]
    assert rule.then == "yes"
    assert {c.feature: c.shape for c in rule.when} == {"f3": "rises", "f7": "falls"}
    assert "f3 is " in str(rule)
    assert FuzzyRules().fit(X[:1000], y[:1000]).score(X[1000:], y[1000:]) > 0.97


@pytest.mark.parametrize(
    ("limits", "rules", "antecedents"),
    [({}, 32, 4), ({"max_rules": 5, "max_antecedents": 1}, 5, 1)],
)
def test_the_rule_base_is_short(limits, rules, antecedents):
    base = FuzzyRules(**limits).fit(*blobs(4, 20, size=100, spread=6)).rule_base_
    assert len(base.rules) == rules
    assert max(len(rule.when) for rule in base.rules) == antecedents


def test_a_word_has_one_meaning_for_each_feature():
    base = FuzzyRules().fit(*blobs(3, 2, size=200, spread=2)).rule_base_
    conditions = {condition for rule in base.rules for condition in rule.when}
    assert len({(c.feature, c.word) for c in conditions}) == len(conditions)


def test_ten_classes():
    X, y = load_digits(return_X_y=True)
    assert FuzzyRules().fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.88


def test_a_rare_binary_feature_can_be_used():
    X = np.random.default_rng(0).random((2000, 3))
    X[:, 1] = y = np.arange(2000) < 6
    assert FuzzyRules().fit(X, y).score(X, y) == 1


def test_with_nothing_to_learn_the_larger_class_wins():
    model = FuzzyRules().fit(np.ones((9, 2)), list("aabbbbbbb"))
    assert model.predict([[1, 5]]).tolist() == ["b"]
    assert "bias decided" in str(model.explain([1, 5]))


def test_no_rule_is_stated_twice():
    X, y = blobs(3, 2, size=200)
    rules = FuzzyRules(penalty=500).fit(X, y).rule_base_.rules
    assert len({(frozenset(rule.when), rule.then) for rule in rules}) == len(rules) < 32

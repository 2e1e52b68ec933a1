"""What all three fuzzy classifiers promise."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.datasets import load_wine
from sklearn.metrics import matthews_corrcoef
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from entrotex.classifiers.fuzzy import FuzzyRules, KoczyHirota, Mamdani, RuleBase
from entrotex.errors import EntrotexWarning, ModelError, ParameterError
from fuzzy_cases import OPEN_CASES, blobs, surface_rules

KINDS = [Mamdani, KoczyHirota, FuzzyRules]
VARIANTS = [
    Mamdani(),
    Mamdani(preset="paper"),
    Mamdani(support="cauchy", conjunction="min", fitting="median"),
    Mamdani(support="wide"),
    KoczyHirota(),
    KoczyHirota(preset="paper"),
    FuzzyRules(max_rules=6),
]
each_kind = pytest.mark.parametrize("kind", KINDS)
each_variant = pytest.mark.parametrize("model", VARIANTS, ids=repr)
few_examples = settings(max_examples=8, deadline=None, derandomize=True)
seeds = st.integers(0, 2**32 - 1)


@pytest.mark.filterwarnings(OPEN_CASES)
@parametrize_with_checks([Mamdani(), KoczyHirota(), FuzzyRules(max_rules=8)])
def test_estimator_checks(estimator, check):
    check(estimator)


@each_kind
def test_defaults_classify_real_measurements(kind):
    assert cross_val_score(kind(), *load_wine(return_X_y=True), cv=3).mean() > 0.9


@each_variant
@pytest.mark.filterwarnings(OPEN_CASES)
@few_examples
@given(seed=seeds, classes=st.integers(2, 4))
def test_renaming_the_classes_renames_the_predictions(model, seed, classes):
    X, y = blobs(classes, size=15, seed=seed, spread=2)
    names = np.unique(y)
    shuffle = np.roll(np.arange(classes), 1)
    renamed = names[shuffle][np.searchsorted(names, y)]
    scores = clone(model).fit(X, y).predict_proba(X)
    again = clone(model).fit(X, renamed).predict_proba(X)
    np.testing.assert_allclose(again[:, shuffle], scores, atol=1e-6)


@each_variant
@pytest.mark.filterwarnings(OPEN_CASES)
@few_examples
@given(seed=seeds)
def test_the_order_of_rules_and_classes_is_irrelevant(model, seed):
    X, y = blobs(4, size=10, seed=seed)
    fitted = clone(model).fit(X, y)
    base = fitted.rule_base_
    backwards = replace(base, rules=base.rules[::-1], classes=base.classes[::-1])
    reordered = type(model).from_rules(backwards, **_inference_settings(model))
    np.testing.assert_allclose(
        reordered.predict_proba(X + 1), fitted.predict_proba(X + 1), atol=1e-9
    )


def _inference_settings(model):
    return {"preset": model.preset} if isinstance(model, KoczyHirota) else {}


@pytest.mark.parametrize("model", VARIANTS[:-1], ids=repr)
@pytest.mark.parametrize("features", [99, 1000])
@pytest.mark.filterwarnings(OPEN_CASES)
@settings(max_examples=2, deadline=None, derandomize=True)
@given(seed=seeds, far=st.sampled_from([1e3, -1e100, 1e308]))
def test_nothing_overflows_with_many_antecedents(model, features, seed, far):
    X, y = blobs(3, features, size=12, seed=seed)
    fitted = clone(model).fit(X[:24], y[:24])
    if "'min'" in repr(model):
        # The least typical feature alone decides, so right labels are not due; exact strengths are.
        sets = fitted.rule_base_.sets
        each = np.array([sets.memberships(row) for row in X[24:].to_numpy()]).reshape(12, 3, -1)
        np.testing.assert_allclose(fitted.rule_base_.firing(X[24:]), each.min(axis=2))
    else:
        assert fitted.score(X[24:], y[24:]) == 1
    scores = fitted.predict_proba(X[:3] * 0 + far)
    np.testing.assert_allclose(scores.sum(axis=1), 1)


@each_kind
@pytest.mark.parametrize("unit", [1e-12, 1e9])
def test_the_features_units_do_not_matter(kind, unit):
    X, y = blobs()
    scores = kind().fit(X, y).predict_proba(X)
    np.testing.assert_allclose(kind().fit(X * unit, y).predict_proba(X * unit), scores, atol=1e-3)


@each_kind
def test_a_saved_rule_base_predicts_as_the_model_did(kind, tmp_path):
    X, y = blobs()
    model = kind().fit(X, y)
    model.rule_base_.save(tmp_path / "rules.json")
    expected = model.predict_proba(X)
    shuffled = X.iloc[:, ::-1].assign(other=0.0)
    np.testing.assert_array_equal(
        kind.from_rules(tmp_path / "rules.json").predict_proba(shuffled), expected
    )
    refitted = kind(rules=str(tmp_path / "rules.json")).fit(shuffled, y)
    np.testing.assert_array_equal(refitted.predict_proba(shuffled), expected)


@pytest.mark.parametrize("fitter", KINDS)
@each_kind
@pytest.mark.filterwarnings(OPEN_CASES)
def test_any_classifier_runs_any_rule_base(fitter, kind):
    X, y = blobs(spread=0.3)
    assert kind(rules=fitter().fit(X, y).rule_base_, threshold="fitted").fit(X, y).score(X, y) > 0.6


@each_kind
def test_a_files_labels_match_the_datas_however_they_are_typed(kind):
    X, y = blobs(2)
    numbers = (y == "c1").astype(int)
    base = kind().fit(X, numbers.astype(str)).rule_base_
    assert kind(rules=base).fit(X, numbers).score(X, numbers) > 0.9
    with pytest.raises(ParameterError, match=r"classes \['0', '1'\] and the data has \['c0'"):
        kind(rules=base).fit(X, y)


def test_given_rules_name_a_missing_column():
    X, _ = blobs()
    model = Mamdani.from_rules(surface_rules())
    with pytest.raises(ParameterError, match="'roughness', which is not among the table's columns"):
        model.predict(X)
    with pytest.raises(ParameterError, match="2 features"):
        model.rule_base_.firing(X.to_numpy())


@each_kind
def test_the_fitted_threshold_is_the_best_on_the_training_set(kind):
    X, y = blobs(2, size=150, spread=4)
    model = kind().fit(X, y)
    scores = model.predict_proba(X)[:, 1]
    best = max(matthews_corrcoef(y == "c1", scores > cut) for cut in np.linspace(0.1, 0.9, 17))
    assert matthews_corrcoef(y, model.predict(X)) >= best - 1e-12


@each_variant
@pytest.mark.filterwarnings(OPEN_CASES)
def test_an_explanation_names_the_winning_rule_and_the_deciding_feature(model):
    X = blobs(1, features=3, size=100)[0].iloc[np.arange(200) // 2].reset_index(drop=True)
    y = np.resize(["c0", "c1"], 200)
    X["f1"] += 10 * (y == "c1")
    fitted = clone(model).fit(X, y)
    for row in range(4):
        why = fitted.explain(X.iloc[row])
        assert why.label == y[row] != why.runner_up
        assert why.score == pytest.approx(fitted.predict_proba(X[row : row + 1]).max())
        assert why.rule is fitted.rule_base_.rules[why.rule_number - 1]
        assert why.rule.then == why.label
        assert why.antecedents[0].feature == "f1"
        assert why.antecedents[0].influence > 0
        assert why == fitted.explain(X.to_numpy()[row]) == fitted.explain(X[row : row + 1])
        assert f"f1 = {X['f1'][row]:.4g}" in str(why)


@pytest.mark.parametrize("kind", [KoczyHirota, FuzzyRules])
def test_influences_and_bias_add_up_to_the_log_odds(kind):
    X, y = blobs(2, spread=3)
    why = kind().fit(X, y).explain(X.iloc[0])
    total = why.bias + sum(part.influence for part in why.antecedents)
    assert total == pytest.approx(np.log(why.score / (1 - why.score)))


@each_kind
def test_an_exact_tie_is_never_silent(kind):
    model = kind().fit(np.ones((4, 2)), [0, 1, 0, 1])
    with pytest.warns(EntrotexWarning) as caught:
        model.predict(np.ones((3, 2)))
    assert "apart for 3 of 3 samples" in str(caught[-1].message)


@pytest.mark.parametrize(
    "model",
    [
        Mamdani(fitting="mode"),
        Mamdani(support="bell"),
        Mamdani(conjunction="max"),
        Mamdani(preset="Paper"),
        Mamdani(threshold=0.5),
        Mamdani(rules=3),
        KoczyHirota(exponent=-1),
        KoczyHirota(defuzzify="mom", threshold="equal"),
        FuzzyRules(max_rules=0),
        FuzzyRules(max_antecedents=2.5),
        FuzzyRules(penalty=0),
    ],
    ids=repr,
)
def test_a_bad_parameter_is_named(model):
    defaults = type(model)().get_params()
    name = next(key for key, value in model.get_params().items() if value != defaults[key])
    with pytest.raises(ParameterError, match=f"^{name} must"):
        model.fit(*blobs())


def test_stored_state_is_checked():
    model = Mamdani().fit(*blobs())
    assert pickle.loads(pickle.dumps(model)).rule_base_ == model.rule_base_
    model.classes_ = model.classes_[:2]
    with pytest.raises(ModelError, match="does not match its rule base"):
        pickle.loads(pickle.dumps(model))
    with pytest.raises(ModelError, match="text of a rule file"):
        RuleBase.__new__(RuleBase).__setstate__({"rules": []})

import numpy as np
from sklearn.utils.estimator_checks import parametrize_with_checks

from entrotex.classifiers.default import Auto
from fuzzy_cases import inexact_weights


@parametrize_with_checks([Auto()], expected_failed_checks=inexact_weights)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_learns_from_one_sample_a_class():
    table = np.eye(3, 40)
    assert list(Auto().fit(table, list("abc")).predict(table)) == list("abc")


def test_sees_through_correlated_columns():
    random = np.random.default_rng(0)
    labels = np.arange(200) % 2
    table = 20 * random.normal(size=(200, 1)) + 0.5 * random.normal(size=(200, 30))
    table[:, :15] += 4 * labels[:, None]
    models = (Auto(linear_weight=weight).fit(table[:40], labels[:40]) for weight in (0, 0.1, 1))
    alone, default, most = (model.score(table[40:], labels[40:]) for model in models)
    assert alone < default < most
    assert most > 0.9


def test_one_wild_column_does_not_decide():
    random = np.random.default_rng(0)
    labels = np.arange(100) % 2
    table = random.normal(size=(100, 30)) + 2 * labels[:, None]
    model = Auto().fit(table, labels)
    table[:, 0] = 1e9
    assert model.score(table, labels) > 0.95

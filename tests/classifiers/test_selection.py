import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from entrotex.classifiers.fuzzy import Mamdani
from entrotex.classifiers.selection import AntecedentSelector
from entrotex.errors import ParameterError

# Each class is a foot, a core and a foot, on a range of 10.
TABLE = pd.DataFrame(
    {
        "same": [0, 5, 10, 0, 5, 10],
        "shifted": [0, 3, 7, 2, 6, 10],
        "wider": [3, 5, 7, 0, 5, 10],
        "narrow": [0, 0.1, 0.2, 0, 9, 10],
        "constant": [1] * 6,
    }
)
LABELS = list("aaabbb")


def fit(*method, **params):
    return AntecedentSelector(*method, fitting="median", **params).fit(TABLE, LABELS)


@parametrize_with_checks([AntecedentSelector()])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("method", "scores", "kept"),
    [
        ("centre_distance", [0, 0.3, 0, 0.89, 0], ["shifted", "narrow"]),
        ("vertex_distance", [0, 0.8, 0.6, 1.87, 0], ["shifted", "wider", "narrow"]),
        ("drop_narrow", [1, 0.7, 0.4, 0.02, 0], ["same", "shifted", "wider"]),
    ],
)
def test_scores_and_choice(method, scores, kept):
    selector = fit(method)
    np.testing.assert_allclose(selector.scores_, scores, atol=1e-12)
    assert selector.get_feature_names_out().tolist() == kept


def test_narrow_rules_go_before_the_best_are_counted():
    assert fit(k=1).get_feature_names_out().tolist() == ["narrow"]
    assert fit(k=1, min_width=0.1).get_feature_names_out().tolist() == ["shifted"]


def test_the_pair_of_classes_that_differs_most_counts():
    X = np.c_[[0, 0, 0, 0, 1, 1], [0, 1, 0, 1, 0, 1]]
    selector = AntecedentSelector(fitting="mean").fit(X, [0, 0, 1, 1, 2, 2])
    assert selector.scores_.tolist() == [1, 0]


def test_rules_keep_the_names_of_the_selected_features():
    pipeline = make_pipeline(AntecedentSelector(k=2, fitting="mean"), Mamdani())
    pipeline.set_output(transform="pandas").fit(TABLE, LABELS)
    assert pipeline[-1].rule_base_.feature_names == ["shifted", "narrow"]


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"threshold": 0.95}, "no feature passes threshold=0.95.* best score is 0.89"),
        ({"method": "best"}, "method must be one of 'vertex_distance'"),
        ({"k": 0}, "k must"),
        ({"min_width": "a"}, "min_width must"),
    ],
)
def test_bad_parameters(params, message):
    with pytest.raises(ParameterError, match=message):
        fit(**params)

import numpy as np
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from entrotex.classifiers.blend import Blend
from entrotex.errors import ParameterError
from fuzzy_cases import blobs, inexact_weights


@parametrize_with_checks([Blend(max_iter=10)], expected_failed_checks=inexact_weights)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_the_share_moves_the_scores_from_the_trees_to_the_linear_model():
    X, y = blobs(spread=3)
    model = Blend(max_iter=5, random_state=0).fit(X, y)
    trees, linear, mixed = (model.set_params(linear_share=s).predict_proba(X) for s in (0, 1, 0.25))
    np.testing.assert_array_equal(trees, model.trees_.predict_proba(X.to_numpy()))
    np.testing.assert_allclose(mixed, 0.75 * trees + 0.25 * linear)
    with pytest.raises(ParameterError, match="linear_share must be"):
        Blend(linear_share=2).fit(X, y)


def test_one_wild_column_has_a_bounded_say():
    X, y = blobs(2)
    model = Blend(max_iter=5, random_state=0).fit(X, y)
    far, farther = (model.predict_proba(X.assign(f0=value)) for value in (1e3, 1e9))
    np.testing.assert_array_equal(far, farther)

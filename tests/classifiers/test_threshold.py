import numpy as np
import pytest
from sklearn.metrics import matthews_corrcoef

from entrotex.classifiers.threshold import best_threshold


@pytest.mark.parametrize("seed", range(5))
def test_no_threshold_is_better(seed):
    rng = np.random.default_rng(seed)
    positive = rng.random(80) < 0.3
    scores = (positive + rng.normal(size=80)).round(1)
    threshold = best_threshold(scores, positive)
    best = max(matthews_corrcoef(positive, scores > cut) for cut in np.unique(scores)[:-1])
    assert matthews_corrcoef(positive, scores > threshold) == pytest.approx(best)
    assert best_threshold(-scores, ~positive) == -threshold


def test_separate_classes_are_cut_half_way():
    assert best_threshold(np.array([0.0, 1, 5, 9]), np.array([False, False, True, True])) == 3


def test_equal_scores_give_no_positive():
    assert best_threshold(np.full(3, 0.2), np.array([True, False, False])) == 0.2

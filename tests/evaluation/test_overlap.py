import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import arrays
from sklearn.metrics import f1_score, jaccard_score

from entrotex.evaluation.metrics import Bootstrap
from entrotex.evaluation.overlap import agreement


@given(arrays(bool, (2, 5, 6)).filter(lambda masks: masks[0].any()))
def test_dice_and_iou_are_those_of_scikit_learn(masks):
    found, flat = agreement(*masks), masks.reshape(2, -1)
    assert (found.dice, found.iou) == pytest.approx((f1_score(*flat), jaccard_score(*flat)))


def test_an_object_is_found_when_half_is_marked_and_a_speck_is_none():
    truth, predicted = np.zeros((2, 40, 60), bool)
    truth[:20, :20] = truth[:10, 30:40] = truth[35, 55] = True
    predicted[:10, :20] = predicted[:4, 30:40] = True
    assert agreement(truth, predicted)[2:] == (2, 1, 0.1)


def test_a_clear_frame_has_no_dice():
    found = agreement(np.zeros((2, 2), bool), np.eye(2, dtype=bool))
    assert np.isnan(found[:2]).all()
    assert found[2:] == (0, 0, 0.5)


def test_intervals_of_shares_count_units_and_are_never_certain():
    def interval(hits, units):
        shares = {"share": (hits, np.ones(len(hits)))}
        return Bootstrap.of_shares(shares, units, seed=0).intervals()["share"]

    low, high = interval(np.zeros(20), np.arange(20))
    assert low == 0
    assert 0.08 < high < 0.2
    hits = np.arange(200) < 100
    assert np.ptp(interval(hits, np.arange(200))) == pytest.approx(0.14, abs=0.02)
    assert np.ptp(interval(hits, np.arange(200) // 20)) > 0.5

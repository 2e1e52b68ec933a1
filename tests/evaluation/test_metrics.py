import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn import metrics as oracle

from entrotex.evaluation.metrics import Bootstrap, HeldOut, paper_intervals, point_metrics


def intervals(*arguments):
    return Bootstrap.of(*arguments).intervals()


def noisy(size, classes, seed=0, positive=1):
    rng = np.random.default_rng(seed)
    truth = rng.choice(classes, size, p=np.arange(1, classes + 1) / sum(range(classes + 1)))
    predicted = np.where(rng.random(size) < 0.6, truth, rng.integers(classes, size=size))
    scores = ((predicted == positive) + rng.random(size)).round(1)  # with ties
    return HeldOut(truth, predicted, scores, classes, positive)


def judged(truth, right):
    predicted = np.where(right, truth, 1 - truth)
    return HeldOut(truth, predicted, predicted.astype(float), 2)


@pytest.mark.parametrize(("classes", "positive"), [(2, 0), (2, 1), (5, 1)])
def test_metrics_equal_scikit_learns(classes, positive):
    held = noisy(300, classes, positive=positive)
    pair = held.truth, held.predicted
    expected = {
        "accuracy": oracle.accuracy_score(*pair),
        "balanced_accuracy": oracle.balanced_accuracy_score(*pair),
        "mcc": oracle.matthews_corrcoef(*pair),
        "kappa": oracle.cohen_kappa_score(*pair),
    }
    if classes == 2:
        expected |= {
            "tpr": oracle.recall_score(*pair, pos_label=positive),
            "tnr": oracle.recall_score(*pair, pos_label=1 - positive),
            "ppv": oracle.precision_score(*pair, pos_label=positive),
            "npv": oracle.precision_score(*pair, pos_label=1 - positive),
            "roc_auc": oracle.roc_auc_score(held.truth == positive, held.scores),
        }
    assert point_metrics(held) == pytest.approx(expected, abs=1e-12)
    assert np.array_equal(held.confusion(), oracle.confusion_matrix(*pair))


def test_a_constant_prediction_has_no_correlation_and_no_ppv():
    held = HeldOut(np.array([0, 0, 1]), np.zeros(3, int), np.zeros(3), 2)
    found = point_metrics(held)
    assert (found["mcc"], found["kappa"], found["roc_auc"]) == (0, 0, 0.5)
    assert intervals(held, np.arange(3), 0)["tpr"] == (0, 0)
    assert np.isnan([found["ppv"], *intervals(held, np.arange(3), 0)["ppv"]]).all()


@pytest.mark.parametrize(("right", "size"), [(160, 200), (20, 20), (200, 200)])
def test_independent_samples_get_about_wilsons_interval(right, size):
    held = judged(np.arange(size) % 2, np.arange(size) < right)
    wilson = binomtest(right, size).proportion_ci(method="wilson")
    found = intervals(held, np.arange(size), 0)["accuracy"]
    assert found == pytest.approx(tuple(wilson), abs=0.35 * (wilson.high - wilson.low))


def test_intervals_cover_the_truth_when_errors_come_in_groups():
    rng, units, covered = np.random.default_rng(0), np.repeat(np.arange(12), 30), [0, 0]
    for _ in range(60):
        held = judged(np.arange(360) % 2, rng.random(360) < rng.beta(3, 1, 12)[units])
        for place, resampled in enumerate([units, np.arange(360)]):
            low, high = intervals(held, resampled, 0)["accuracy"]
            covered[place] += low < 0.75 < high
    assert covered[0] >= 53
    assert covered[1] < 45


def test_testing_the_same_samples_again_does_not_narrow_the_interval():
    once = noisy(100, 2)
    thrice = HeldOut(*(np.tile(part, 3) for part in (once.truth, once.predicted, once.scores)), 2)
    expected = intervals(once, np.arange(100), 0)["mcc"]
    assert intervals(thrice, np.tile(np.arange(100), 3), 0, 3)["mcc"] == pytest.approx(expected)


def test_one_unit_gives_no_interval():
    assert np.isnan(intervals(noisy(50, 3), np.zeros(50, int), 0)["accuracy"]).all()


def test_the_papers_interval_has_the_width_that_its_formula_implies():
    held = judged(np.arange(4000) % 2, np.arange(4000) < 3000)
    low, high = paper_intervals(held, 0)["accuracy"]
    deviation = np.sqrt(0.75 * 0.25 / 3200 * 0.2)  # of an 80% subset, drawn without replacement
    assert (high - low) / 2 == pytest.approx(1.96 * deviation / 10, rel=0.25)
    assert (high + low) / 2 == pytest.approx(0.75, abs=1e-3)


def test_a_gain_is_paired_and_covers_no_difference():
    rng, truth, units = np.random.default_rng(0), np.arange(200) % 2, np.arange(200)

    def gain(first, second):
        ours, theirs = (
            Bootstrap.of(judged(truth, r), units, 0, stream=s)
            for s, r in enumerate([first, second])
        )
        return ours.gain(theirs, "other", "balanced_accuracy")

    # Each alone is uncertain by six points, but they err on the same samples.
    right = rng.random(200) < 0.7
    better = gain(right | (units < 40), right)
    assert better.value == pytest.approx(np.mean(~right & (units < 40)))
    assert better.is_clear
    assert not gain(right, right).is_clear
    assert sum(gain(*(rng.random((2, 200)) < 0.7)).is_clear for _ in range(60)) <= 4

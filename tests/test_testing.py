import itertools

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression

import entrotex as et
from entrotex.testing import check_classifier, check_feature

ENTROPY = ["storage", "gain", "offset", "transposition"]
BRIGHTNESS_SHARES = ["storage", "gain", "rotation", "transposition"]
INVARIANTS = {
    "dispersion_entropy": [*ENTROPY, "rotation"],
    "distribution_entropy": [*ENTROPY, "rotation"],
    "espinosa_entropy": [*ENTROPY, "rotation"],
    "fuzzy_entropy": ENTROPY,
    "glcm": [*ENTROPY, "rotation"],
    "intensity": ["storage", "rotation"],
    "lbp": ["storage", "gain", "offset"],
    "log_filling_factor": BRIGHTNESS_SHARES,
    "permutation_entropy": ["storage", "gain", "offset"],
    "renyi_entropy": BRIGHTNESS_SHARES,
    "reverse_dispersion_entropy": ENTROPY,
    "sample_entropy": ENTROPY,
    "statistical_complexity": ["storage", "gain", "offset"],
    "structural_entropy": BRIGHTNESS_SHARES,
    "texture": ["storage", "gain"],
    "tile_descriptor": ["storage"],
}


@pytest.mark.parametrize("name", INVARIANTS)
def test_built_in_features_keep_the_contract(name):
    check_feature(name, invariants=INVARIANTS[name])


@pytest.mark.parametrize("name", et.list_classifiers())
def test_built_in_classifiers_keep_the_contract(name):
    check_classifier(name)


def test_a_false_claim_is_caught():
    def brightness(image):
        return image.mean()

    check_feature(brightness, invariants=["rotation"], max_examples=3)
    with pytest.raises(AssertionError, match=r"storage \(uint16\) changed the values"):
        check_feature(brightness, invariants=["storage"], max_examples=1)


def test_a_feature_with_a_memory_is_caught():
    calls = itertools.count()
    with pytest.raises(AssertionError, match="another image in the batch changed"):
        check_feature(lambda image: np.sqrt(next(calls)), max_examples=1)


@pytest.mark.parametrize(
    ("estimator", "message"),
    [(DummyClassifier, "did not learn"), (LinearRegression(), "ClassifierMixin")],
)
def test_what_cannot_classify_is_caught(estimator, message):
    with pytest.raises(AssertionError, match=message):
        check_classifier(estimator)

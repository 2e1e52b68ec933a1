import itertools

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import FunctionTransformer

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


@pytest.mark.parametrize("name", ["dispersion_entropy", "glcm", "intensity"])
def test_built_in_features_keep_it_in_colour_and_in_volumes(name):
    takes = ["colour", "volumes", "masks"]
    check_feature(name, invariants=["storage"], takes=takes, min_side=8, max_examples=3)


def test_volumes_and_their_masks_are_tried_where_they_are_claimed():
    def unmasked(image):
        return np.asarray(image).mean() if image.ndim == 3 else image.mean()

    check_feature(unmasked, takes=["volumes"], min_side=6, max_examples=3)
    check_feature(unmasked, takes=["grey", "masks"], min_side=6, max_examples=3)
    with pytest.raises(et.EntrotexError, match="reads pixels outside the mask"):
        check_feature(unmasked, takes=["volumes", "masks"], min_side=6, max_examples=3)


def test_a_transformer_of_colour_alone_can_be_checked():
    def channel_means(images):
        return np.array([[image[:, :, c].mean() for c in range(3)] for image in images])

    transformer = FunctionTransformer(channel_means)
    check_feature(transformer, invariants=["transposition"], takes=["colour"], max_examples=3)

import numpy as np
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import entrotex as et
from pictures import labelled

FEATURE = "dispersion_entropy(c=[3, 5], scales=2)"
IMAGES, LABELS = labelled(8)


class Watched(GroupKFold):
    seen = None

    def split(self, X, y=None, groups=None):
        Watched.seen = groups
        return super().split(X, y, groups)


def search():
    return GridSearchCV(SVC(), {"C": [1, 10]}, cv=Watched(2))


@pytest.mark.parametrize(
    "classifier",
    [
        search(),
        make_pipeline(StandardScaler(), search()),
        CalibratedClassifierCV(SVC(), cv=Watched(2)),
    ],
    ids=["search", "pipeline", "calibration"],
)
def test_groups_reach_a_splitter_at_any_depth(classifier):
    Watched.seen, groups = None, np.arange(24) % 4
    et.train(et.Dataset(IMAGES, LABELS, groups=groups), FEATURE, classifier)
    np.testing.assert_array_equal(Watched.seen, groups)


@pytest.mark.parametrize(
    "wrap", [lambda svm: svm, make_pipeline, lambda svm: GridSearchCV(svm, {"C": [9]}, cv=2)]
)
def test_one_against_one_margins_are_not_class_scores(wrap):
    pairs, classes = (
        et.train((IMAGES, LABELS), FEATURE, wrap(SVC(decision_function_shape=shape)))
        for shape in ("ovo", "ovr")
    )
    np.testing.assert_array_equal(pairs.predict_proba(IMAGES), classes.predict_proba(IMAGES))

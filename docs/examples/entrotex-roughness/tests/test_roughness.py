from entrotex.testing import check_classifier, check_feature


def test_feature():
    check_feature("roughness", invariants=["storage", "gain", "offset"])


def test_classifier():
    check_classifier("nearest_median", sklearn_checks=True)

from entrotex.testing import check_classifier, check_feature


def test_feature():
    takes = ["grey", "colour", "volumes", "masks"]
    check_feature("roughness", invariants=["storage", "gain", "offset"], takes=takes)


def test_classifier():
    check_classifier("nearest_median", sklearn_checks=True)

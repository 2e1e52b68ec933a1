import copy
import io
import json
import zipfile

import numpy as np
import pytest
import skops.io
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.svm import SVC

import entrotex as et
from entrotex.classifiers import SVM
from entrotex.errors import EntrotexError, ModelError
from entrotex.models.file import refit
from model_files import (
    NEW,
    assert_same,
    members,
    rewrite,
    trained,
    zipped,
)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.model"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"version": 3}, "format version 3, newer .* upgrade"),
        ({"format": "other"}, "not an entrotex model"),
        ({"kept": [99], "fill": [0]}, "damaged"),
        ({"columns": ["other"]}, "no longer give the columns"),
        ({"classifier": {"class": "os.system", "params": {}}}, "--trust os.system"),
        (
            {"classifier": {"class": "sklearn.pipeline.Pipeline", "params": {"memory": "."}}},
            "cache",
        ),
    ],
)
def test_wrong_settings_are_named(changes, message, path):
    trained("svm").save(path)
    rewrite(path, **changes)
    with pytest.raises(ModelError, match=rf"a\.model: .*{message}"):
        et.load_model(path)


def test_a_file_that_unpacks_to_too_much_is_refused(path):
    path.write_bytes(zipped({"model.json": bytes(2**26 + 1)}, zipfile.ZIP_DEFLATED))
    with pytest.raises(ModelError, match="over the limit"):
        et.load_model(path)


def set_node(field, value):
    def damage(estimator):
        state = estimator.tree_.__getstate__()
        state["nodes"] = state["nodes"].copy()
        state["nodes"][field][0] = value
        estimator.tree_.__setstate__(state)

    return damage


def damaged(name, damage, path):
    model = trained(name)
    model.save(path)
    classifier = copy.deepcopy(model.classifier)
    damage(classifier)
    rewrite(path, {"classifier.skops": skops.io.dumps(classifier)})
    return path


def inner(damage):
    return lambda classifier: damage(classifier.estimator_)


def shorten(name):
    return inner(lambda machine: setattr(machine, name, getattr(machine, name)[..., :-1]))


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("decision_tree", inner(set_node("left_child", 10**6)), "node index"),
        ("decision_tree", inner(set_node("right_child", 0)), "node index"),
        ("decision_tree", inner(set_node("feature", 4)), "feature index"),
        ("decision_tree", inner(lambda t: delattr(t, "n_features_in_")), "number of features"),
        ("decision_tree", inner(lambda t: setattr(t, "predict_proba", 0)), "method"),
        (
            "decision_tree",
            lambda ours: setattr(ours, "hook", [ours.estimator_.tree_, SVM]),
            "class",
        ),
        ("decision_tree", lambda ours: setattr(ours, "estimator_", ours.estimator_.tree_), "stray"),
        ("random_forest", inner(lambda f: set_node("feature", -9)(f[2])), "feature index"),
        ("gradient_boosting", inner(lambda trees: trees.columns.put(0, 4)), "out of bounds"),
        *(("svm", shorten(name), "damaged") for name in ("dual_coef_", "support_vectors_")),
    ],
)
def test_inconsistent_arrays_never_reach_compiled_code(name, damage, message, path):
    with pytest.raises(ModelError, match=message):
        et.load_model(damaged(name, damage, path))


@pytest.mark.parametrize("part", [SVC(), HistGradientBoostingClassifier(max_iter=1), np.exp])
def test_a_classifier_with_parts_that_cannot_be_checked_is_fitted_again(part, path):
    part = part if part is np.exp else part.fit([[0], [1]], [0, 1])
    damaged("svm", lambda ours: setattr(ours, "estimator_", part), path)
    assert_same(et.load_model(path), trained("svm"))


def loads_cleanly(path):
    try:
        return len(et.load_model(path).predict(NEW[:2])) >= 2
    except EntrotexError:
        return True


def test_fuzzed_bytes_give_the_same_model_or_a_model_error(path):
    trained("svm").save(path)
    clean = path.read_bytes()

    @settings(max_examples=120)
    @given(st.integers(0, len(clean) - 1), st.binary(max_size=3), st.booleans())
    def check(place, noise, cut):
        path.write_bytes(clean[:place] + (b"" if cut else noise + clean[place + len(noise) :]))
        try:
            loaded = et.load_model(path)
        except ModelError:
            return
        assert_same(loaded, trained("svm"))

    check()


def slots(node):
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from slots(node[key])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["svm", "gradient_boosting", "decision_tree"])
def test_fuzzed_values_give_only_clean_errors(name, path):
    trained(name).save(path)
    clean = members(path)
    within = members(io.BytesIO(clean["classifier.skops"]))
    odd = st.sampled_from([None, -1, 0, 7, 2**70, 0.5, np.nan, "", "x", "0", "null", [], [[1]], {}])

    @settings(max_examples=80)
    @given(st.booleans(), st.randoms(use_true_random=False), odd)
    def check(in_manifest, random, value):
        document = json.loads(clean["model.json"] if in_manifest else within["schema.json"])
        node, key = random.choice(list(slots(document)))
        node[key] = value
        text = json.dumps(document)
        state = {"classifier.skops": zipped(within | {"schema.json": text})}
        path.write_bytes(zipped(clean | ({"model.json": text} if in_manifest else state)))
        assert loads_cleanly(path)

    check()


def test_settings_cannot_make_loading_take_for_ever(path, monkeypatch):
    monkeypatch.setattr(refit, "_SECONDS", 3)
    trained("random_forest").save(path)
    manifest = json.loads(members(path)["model.json"])
    manifest["classifier"]["params"]["n_estimators"] = 10**7
    manifest["made_with"]["scikit-learn"] = "0.1"
    rewrite(path, **manifest)
    with pytest.raises(ModelError, match=r"took over 3 s.*--trust long-fits"):
        et.load_model(path)

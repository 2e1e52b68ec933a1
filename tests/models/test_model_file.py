import io
import json
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    PredefinedSplit,
    RepeatedStratifiedKFold,
    StratifiedShuffleSplit,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC

import entrotex as et
from entrotex.classifiers import SVM, AntecedentSelector
from entrotex.errors import EntrotexWarning, ModelError, PluginError
from entrotex.models.file import archive
from entrotex.models.file.settings import from_settings, to_settings
from entrotex.models.file.state import load_states
from entrotex.plugins import registry
from model_files import FEATURE, NEW, TRAINING, assert_same, members, rewrite, trained
from pictures import class_folders, frames, labelled

KEPT = Path(__file__).parent / "released"
BUILT_IN = [
    *("auto", "blend", "decision_tree", "fuzzy_rules", "gradient_boosting", "knn", "koczy_hirota"),
    *("logistic", "mamdani", "mlp", "naive_bayes", "random_forest", "svm"),
]


class NearestMean(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.classes_ = np.unique(y)
        self.means_ = np.array([X[y == label].mean(axis=0) for label in self.classes_])
        return self

    def predict(self, X):
        return self.classes_[np.abs(X[:, None] - self.means_).sum(axis=2).argmin(axis=1)]


class AboveMedian(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        self.median_ = np.median(X)
        return self

    def transform(self, X):
        return np.array([[np.mean(image > self.median_)] for image in X])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.model"


@pytest.fixture(autouse=True)
def own_registry(monkeypatch):
    for kind in (registry._FEATURES, registry._CLASSIFIERS):
        monkeypatch.setattr(kind, "claims", dict(kind.claims))


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_built_in_loads_with_no_trust(name, path):
    trained(name).save(path)
    assert ("classifier.skops" in members(path)) == (name != "knn")
    assert_same(et.load_model(path), trained(name))


@pytest.mark.parametrize("library", ["scikit-learn", "entrotex"])
@pytest.mark.parametrize("name", ["mlp", "random_forest"])
def test_another_version_refits_with_a_message(name, library, path):
    trained(name).save(path)
    made_with = json.loads(members(path)["model.json"])["made_with"] | {library: "0.0.1"}
    rewrite(path, {"classifier.skops": b"of no use to this version"}, made_with=made_with)
    with pytest.warns(EntrotexWarning, match=rf"{library} 0\.0\.1 .* refitted"):
        assert_same(et.load_model(path), trained(name))


def test_a_tile_model_keeps_its_context_selection_and_threshold(path):
    images, masks = frames(6)
    options = {"features": FEATURE, "context": True, "select": "centre_distance(k=9)"}
    detector = et.TileDetector(16, step=12, classifier="gradient_boosting(max_iter=5)", **options)
    detector.fit(images, masks).save(path)
    assert detector.model_.fitted.threshold is not None
    assert "classifier.skops" in members(path)
    assert_same(et.load_model(path), detector.model_, images[:2])


def test_a_new_process_predicts_exactly_the_same(path, tmp_path):
    folder = class_folders(tmp_path / "patient-x")
    model = et.train(folder, FEATURE, "svm", out=path)
    command = [sys.executable, "-c", "from entrotex.cli.app import main; main()"]
    subprocess.run([*command, "predict", path, folder, "--out", tmp_path], check=True)
    rows = [line.split(",") for line in (tmp_path / "predictions.csv").read_text().splitlines()]
    expected = model.predict_table(folder).to_numpy().tolist()
    assert [[name, label, *map(float, scores)] for name, label, *scores in rows[1:]] == expected
    assert not any(b"patient-x" in content for content in members(path).values())


def new_images(name):
    if "tiles" in name:
        return frames(1, seed=1)[0]
    if "colour" in name:
        return [np.dstack([image, image.T, image[::-1]]) for image in NEW]
    if "regions" in name:
        return [np.ma.array(image, mask=np.tri(32, k=-12, dtype=bool)) for image in NEW]
    return NEW


@pytest.mark.parametrize("kept", sorted(KEPT.glob("*.model")), ids=lambda path: path.stem)
def test_released_models_open_for_good(kept, path):
    """Never make these files again: they stand for the ones that users keep."""
    path.write_bytes(kept.read_bytes())
    rewrite(path, made_with=dict.fromkeys(("entrotex", "scikit-learn", "skops"), "0"))
    made_with, now = json.loads(members(kept)["model.json"])["made_with"], archive.versions()
    for file in (kept, path):  # as it is, and as every later release will see it
        with warnings.catch_warnings():
            if file is path or made_with != now:
                warnings.filterwarnings("ignore", ".*refitted")
            model = et.load_model(file)
        scores = model.predict_proba(new_images(kept.stem))
        # The oldest scores are kept to four places. Another scikit-learn's solvers stop elsewhere.
        error = 6e-5 if made_with["scikit-learn"] == now["scikit-learn"] else 0.02
        np.testing.assert_allclose(scores, np.loadtxt(kept.with_suffix(".txt")), 0, error)


def test_a_new_default_or_parameter_changes_no_saved_model(path):
    def before(image, power=1, shift=0.5, kind="a_b"):
        return (image.std() + shift) ** power

    def after(image, power=2, shift=1.0, kind="c", gain=1):
        return gain * before(image, power, shift)

    et.register_feature("spread", before)
    model = et.train(TRAINING, ["spread", "spread(power=2, scales=2)"], "mamdani", out=path)
    et.register_feature("spread", after, replace=True)
    assert_same(et.load_model(path), model)


@pytest.mark.filterwarnings("ignore:.*refitted")
def test_an_added_parameter_takes_the_value_that_keeps_old_models():
    for name in ("images", "images-default"):
        assert et.load_model(KEPT / f"version-1-{name}.model").classifier.exact_rows is None
    assert from_settings({"plugin": "svm", "params": {}}, ()).params == {"exact_rows": None}


def test_a_learned_feature_that_now_reads_differently_is_refused(path, monkeypatch):
    et.register_feature("above_median", AboveMedian)
    et.train(TRAINING, "above_median", "svm", out=path)
    rewrite(path, made_with=archive.versions() | {"scikit-learn": "0.1"})
    transform = AboveMedian.transform
    monkeypatch.setattr(AboveMedian, "transform", lambda self, X: 1 - transform(self, X))
    with pytest.raises(ModelError, match=r"'above_median' .* other values .* scikit-learn 0\.1"):
        et.load_model(path, trust=AboveMedian)


def test_only_chosen_parameters_of_scikit_learn_are_stored():
    assert to_settings(None, LogisticRegression(C=2))["params"] == {"C": 2}


@pytest.mark.parametrize("named", [{"class": "sklearn.svm.SVC"}, {"plugin": "svm"}])
def test_parameters_that_scikit_learn_removed_are_not_replayed(named):
    params = {"C": 2, "a": "deprecated", "b": None, "c": False}
    assert "deprecated" not in repr(from_settings(named | {"params": params}, ()))
    with pytest.warns(EntrotexWarning, match="SVC no longer takes d=3; left out"):
        assert "d=3" not in str(from_settings(named | {"params": params | {"d": 3}}, ()))


@pytest.mark.parametrize(
    "splitter",
    [
        GroupKFold(2),
        PredefinedSplit(np.arange(24) % 2),
        RepeatedStratifiedKFold(n_splits=2, n_repeats=1, random_state=0),
        StratifiedShuffleSplit(2, test_size=0.5, random_state=0),
    ],
)
def test_a_splitter_is_stored(splitter):
    search = GridSearchCV(SVC(), {"C": [1, 2]}, cv=splitter)
    stored = json.loads(json.dumps(to_settings(search, search)))
    assert repr(from_settings(stored, ()).cv) == repr(splitter)


def test_the_first_edition_of_the_preset_keeps_its_values():
    stored = members(KEPT / "version-1-images-default.model")["table/values.npy"]
    measured = et.make_feature("texture", edition=1).transform(labelled(3)[0])
    np.testing.assert_allclose(measured, np.load(io.BytesIO(stored)), rtol=1e-6, atol=1e-9)


def test_scikit_learn_estimators_are_stored_by_their_settings(path):
    feature = et.make_feature("dispersion_entropy", c=(3, 4), scales=range(1, 3))
    model = et.train(TRAINING, feature, make_pipeline(PCA(2), SVC(C=3)), out=path)
    assert_same(et.load_model(path), model)
    with pytest.raises(ModelError, match="cannot hold the parameter func"):
        et.train(TRAINING, feature, make_pipeline(FunctionTransformer(abs), SVC()), out=path)


def test_our_own_classes_need_no_trust_inside_a_pipeline(path):
    feature = make_pipeline(et.make_feature("dispersion_entropy", c=[3, 5]), PCA(2))
    classifier = make_pipeline(AntecedentSelector(k=1), SVM(kernel="linear"))
    model = et.train(TRAINING, feature, classifier, out=path)
    assert "classifier.skops" in members(path)
    assert_same(et.load_model(path), model)


@pytest.mark.parametrize("name", ["standard.SVC", "standard.np.ndarray", "__init__.lazy_loader"])
def test_what_our_modules_import_is_not_ours(name):
    with pytest.raises(ModelError, match="--trust"):
        from_settings({"class": f"entrotex.classifiers.{name}", "params": {}}, ())


def test_a_released_classifier_keeps_its_parameters():
    state = members(KEPT / "version-1-penalty-sklearn-1.6.model")["classifier.skops"]
    assert load_states({"it": state}, ())["it"].get_params()["solver"] == "saga"


@pytest.mark.parametrize("most_rows", [0, 1000])
def test_the_machines_of_large_tables_are_stored(most_rows, path, monkeypatch):
    monkeypatch.setattr("entrotex.classifiers.svm_fitting._MOST_ROWS", most_rows)
    model = et.train(TRAINING, FEATURE, "auto(exact_rows=0)", out=path)
    assert "classifier.skops" in members(path)
    assert_same(et.load_model(path), model)


def test_a_rule_file_goes_into_the_model(path, tmp_path):
    rules = tmp_path / "rules.json"
    trained("mamdani").classifier.rule_base_.save(rules)
    model = et.train(TRAINING, FEATURE, et.make_classifier("mamdani", rules=rules), out=path)
    rules.unlink()
    assert_same(et.load_model(path), model)


def test_a_plugins_types_need_explicit_trust(path):
    et.register_classifier("nearest_mean", NearestMean)
    et.register_feature("above_median", AboveMedian)
    model = et.train(TRAINING, [FEATURE, "above_median"], "nearest_mean", out=path)
    with pytest.raises(ModelError, match=r"--trust \S+AboveMedian --trust \S+NearestMean"):
        et.load_model(path)
    assert_same(et.load_model(path, trust=[NearestMean, AboveMedian]), model)
    with pytest.raises(PluginError, match=r"'above_median' .* does not work unfitted"):
        et.extract(NEW, "above_median")


def test_a_notebooks_plugins_load_once_registered_again(path):
    class Local(NearestMean):
        pass

    def register():
        et.register_feature("spread", lambda image, power=1: image.std() ** power)
        et.register_classifier("local", Local)

    register()
    model = et.train(TRAINING, "spread(power=[1, 2])", "local", out=path)
    del registry._FEATURES.claims["spread"], registry._CLASSIFIERS.claims["local"]
    with pytest.raises(ModelError, match="needs the plugin 'spread'"):
        et.load_model(path)
    register()
    assert_same(et.load_model(path), model)

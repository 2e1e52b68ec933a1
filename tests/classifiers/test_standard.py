import signal
import threading
import tracemalloc

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import make_blobs, make_circles
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from sklearn.metrics.pairwise import laplacian_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks
from sklearn.utils.validation import has_fit_parameter

from entrotex.classifiers import Auto, Blend, svm_fitting
from entrotex.classifiers.boosted_trees import BoostedTrees
from entrotex.classifiers.landmarks import LandmarkMachines
from entrotex.classifiers.standard import (
    KNN,
    MLP,
    SVM,
    DecisionTree,
    GradientBoosting,
    Logistic,
    NaiveBayes,
    RandomForest,
)
from entrotex.classifiers.svm_fitting import WorkingSetMachines
from entrotex.errors import ParameterError
from fuzzy_cases import inexact_weights

QUICK = [
    NaiveBayes(),
    DecisionTree(random_state=0),
    SVM(),
    MLP(hidden_layer_sizes=(10,), max_iter=30, random_state=0),
    KNN(),
    Logistic(),
    RandomForest(n_estimators=5, random_state=0),
    GradientBoosting(max_iter=5, random_state=0),
]
each_classifier = pytest.mark.parametrize("classifier", QUICK, ids=lambda c: type(c).__name__)


def blobs(n=120, classes=3, spread=1.0):
    return make_blobs(n, 4, centers=classes, cluster_std=spread, random_state=0)


@parametrize_with_checks(QUICK, expected_failed_checks=inexact_weights)
def test_estimator_checks(estimator, check):
    check(estimator)


@each_classifier
def test_a_tiny_informative_feature_is_not_drowned_by_a_large_noisy_one(classifier):
    rng = np.random.default_rng(0)
    y = np.arange(200) % 2
    X = np.column_stack([(y + rng.normal(0, 0.1, 200)) * 1e-4, rng.normal(0, 1e3, 200)])
    fitted = clone(classifier).fit(X[:100], y[:100])
    assert fitted.score(X[100:], y[100:]) > 0.95
    assert roc_auc_score(y[100:], fitted.predict_proba(X[100:])[:, 1]) > 0.95


@each_classifier
def test_two_rows_a_class_are_enough(classifier):
    X, y = [[0.0], [0.1], [5.0], [5.1]], ["a", "a", "b", "b"]
    assert list(clone(classifier).fit(X, y).predict([[0.05], [5.05]])) == ["a", "b"]


@each_classifier
def test_constant_features_give_finite_scores(classifier):
    fitted = clone(classifier).fit(np.ones((6, 2)), [0, 1] * 3)
    assert np.allclose(fitted.predict_proba(np.ones((1, 2))).sum(), 1)


@pytest.mark.parametrize(
    "kernel", ["rbf", "linear", "poly", "sigmoid", "precomputed", laplacian_kernel]
)
@pytest.mark.parametrize("classes", [2, 4])
def test_unscaled_svm_has_the_librarys_margins(kernel, classes):
    X, y = blobs(classes=classes, spread=4)
    X = laplacian_kernel(X) if kernel == "precomputed" else X
    duels = SVC(kernel=kernel, decision_function_shape="ovo").fit(X, y).decision_function(X)
    if classes > 2:
        table, (first, second) = (
            np.full((len(X), classes, classes), np.inf),
            np.triu_indices(classes, 1),
        )
        table[:, first, second], table[:, second, first] = duels, -duels
        duels = table.min(axis=2)
    ours = SVM(C=1, scale=False, kernel=kernel).fit(X, y)
    # The sums run in another order.
    np.testing.assert_allclose(ours.decision_function(X), duels, rtol=0, atol=1e-10)


@pytest.mark.parametrize("leaves", [2, 8, 15, 31, 64, None])
@pytest.mark.parametrize("classes", [2, 3])
def test_boosting_has_the_librarys_scores(leaves, classes):
    X, y = blobs(900, classes, spread=20)
    params = {"max_iter": 3, "max_leaf_nodes": leaves, "min_samples_leaf": 1}
    ours = GradientBoosting(**params).fit(X[:600], y[:600])
    theirs = HistGradientBoostingClassifier(**params).fit(X[:600], y[:600])
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), rtol=1e-12)
    # If this fails, scikit-learn stores its trees in a new way, and tile models load slowly.
    assert isinstance(ours.estimator_, BoostedTrees) == (leaves is not None)


def test_every_parameter_is_an_attribute():
    model = SVM(kernel="linear")
    assert (model.kernel, model.degree, model.C) == ("linear", 3, 30)
    model.kernel, model.degree = "poly", 2
    assert repr(clone(model)) == "SVM(degree=2, kernel='poly')"


@pytest.mark.parametrize(
    "classifier", [*QUICK, Auto(), Blend(max_iter=5), SVM(exact_rows=0)], ids=repr
)
def test_sample_weights_count_where_the_library_takes_them(classifier):
    takes = has_fit_parameter(classifier, "sample_weight")
    assert takes == has_fit_parameter(getattr(classifier, "library", SVC)(), "sample_weight")
    if takes:  # every row comes twice, under both labels, and the heavier must win
        X, y = blobs(classes=2)
        twice, weights = (np.r_[X, X], np.r_[y, 1 - y]), np.repeat([1, 0.05], len(y))
        assert clone(classifier).fit(*twice, sample_weight=weights).score(X, y) > 0.9


def test_svm_agrees_with_the_vote_where_one_class_wins_every_duel():
    X, y = blobs(300, classes=5, spread=4)
    ours = SVM(C=1, scale=False).fit(X, y)
    clear = ours.decision_function(X).max(axis=1) > 0
    assert clear.mean() > 0.9
    assert np.array_equal(ours.predict(X)[clear], SVC().fit(X, y).predict(X)[clear])


def test_asking_for_duels_changes_no_score():
    X, y = blobs(spread=4)  # three classes have three duels, which could pass for scores
    asked, plain = SVM(decision_function_shape="ovo").fit(X, y), SVM().fit(X, y)
    assert np.array_equal(asked.decision_function(X), plain.decision_function(X))


def test_the_duels_of_many_classes_are_never_all_in_memory():
    X = np.random.default_rng(0).normal(size=(300, 5))
    model = SVM().fit(np.tile(X, (2, 1)), np.tile(np.arange(300), 2))
    tracemalloc.start()
    labels = model.predict(np.tile(X, (2, 1)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.array_equal(labels[:300], np.arange(300))
    assert peak < 8 * 600 * 300 * 299 / 2 / 2


@pytest.mark.parametrize("kernel", ["rbf", "poly", "linear"])
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("method", [WorkingSetMachines, LandmarkMachines])
def test_large_tables_are_fitted_as_accurately(kernel, classes, method, monkeypatch):
    if method is LandmarkMachines:
        monkeypatch.setattr(svm_fitting, "_MOST_ROWS", 0)
    X, y = blobs(2000, classes, spread=4)
    exact, quick = (
        SVM(C=3, kernel=kernel, exact_rows=n).fit(X[:1000], y[:1000]) for n in (None, 9)
    )
    assert type(quick.estimator_) is method
    assert quick.score(X[1000:], y[1000:]) > exact.score(X[1000:], y[1000:]) - 0.02
    if method is WorkingSetMachines:  # nearly the same machine, not just as good a one
        assert np.mean(quick.predict(X) == exact.predict(X)) > 0.97


@pytest.mark.parametrize("most_rows", [0, 1000])
def test_large_tables_heed_class_weights_and_an_offset(most_rows, monkeypatch):
    monkeypatch.setattr(svm_fitting, "_MOST_ROWS", most_rows)
    X, y = make_circles(300, noise=0.2, factor=0.3, random_state=0)
    assert SVM(C=1e-3, exact_rows=0, class_weight={1: 1e3}).fit(X, y).predict(X).mean() > 0.8
    assert SVM(exact_rows=0, scale=False, gamma=1).fit(X + 1e4, y).score(X + 1e4, y) > 0.9


def test_a_large_table_is_refused_for_a_kernel_with_no_quick_way():
    with pytest.raises(ParameterError, match=r"too many for kernel='sigmoid'.*exact_rows=None"):
        SVM(kernel="sigmoid").fit(*blobs(20_001))


def test_ctrl_c_does_not_wait_for_the_exact_svm(monkeypatch, request):
    # A shell starts background jobs with SIGINT ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    released, finished = threading.Event(), threading.Event()

    def deaf_fit(*_):
        assert threading.current_thread() is not threading.main_thread()
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        released.wait(10)
        finished.set()

    monkeypatch.setattr(SVC, "fit", deaf_fit)
    with pytest.raises(KeyboardInterrupt):
        SVM().fit(*blobs(2000))
    assert not finished.is_set()
    released.set()


@pytest.mark.parametrize("given", [{"penalty": "l1"}, {"l1_ratio": 1}])
def test_either_spelling_of_a_penalty_works_under_any_scikit_learn(given):
    model = Logistic(C=0.02, solver="saga", random_state=0, **given).fit(*blobs())
    assert (model.estimator_.coef_ == 0).any()


def test_unscaled_adam_mlp_is_the_librarys():
    X, y = blobs(classes=2)
    params = {"solver": "adam", "alpha": 1e-4, "max_iter": 10000, "random_state": 1}
    ours, theirs = MLP(scale=False, **params).fit(X, y), MLPClassifier(**params).fit(X, y)
    assert np.allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-9)


def test_ctrl_c_stops_an_mlp_fit():
    class Interrupting(np.random.RandomState):
        def shuffle(self, x):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        MLP(solver="adam", shuffle=True, random_state=Interrupting(0)).fit(*blobs())


def test_library_parameters_survive_cloning_and_grid_search():
    X, y = blobs()
    assert clone(SVM(kernel="linear")).fit(X, y).estimator_.kernel == "linear"
    search = GridSearchCV(SVM(), {"gamma": [1e4, 0.5]}, cv=2).fit(X, y)
    assert search.best_estimator_.estimator_.gamma == 0.5


def test_class_weights_are_keyed_by_label():
    X, y = blobs(classes=2, spread=8)
    labels = np.array(["no", "yes"])[y]
    assert set(Logistic(class_weight={"yes": 1e4}).fit(X, labels).predict(X)) == {"yes"}


@pytest.mark.parametrize(
    ("classifier", "message"),
    [
        (SVM(kernal="rbf"), "no parameter 'kernal'.*kernel"),
        (SVM(scale="no"), "scale must be True or False, got 'no'"),
        (SVM(class_weight={"x": 2}), "class_weight names 'x'"),
    ],
)
def test_bad_parameters_are_named(classifier, message):
    with pytest.raises(ParameterError, match=message):
        classifier.fit(*blobs())

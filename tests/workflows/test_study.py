import shlex
from dataclasses import replace

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import entrotex as et
from entrotex.cli.app import main
from entrotex.errors import DatasetError, EntrotexWarning, ParameterError
from entrotex.evaluation.splits import Fold, Split
from entrotex.evaluation.study.cells import predictions
from entrotex.evaluation.study.grid import classifier_grids
from entrotex.evaluation.study.presets import PRESETS
from entrotex.extraction.table import SAMPLE, SampleTable
from textures import as_folders, texture, textures

GRID = "dispersion_entropy(m=2, c=[3, 4], scales=3)"
HARD = textures(gap=0.08, each=16)


def variants(classifiers, preset="default"):
    families = classifier_grids(classifiers, PRESETS[preset], 0)
    return [estimator for family in families for estimator in family.estimators]


@pytest.fixture(scope="module")
def paper():
    names = ["decision_tree", "naive_bayes", "svm", "knn"]
    return et.study(HARD, GRID, names, preset="paper", pairwise=True, n_jobs=1)


def test_there_is_one_row_a_cell(paper):
    assert list(paper.results.columns) == [
        *("feature", "m", "c", "scales", "classifier", "class_a", "class_b", "accuracy"),
        *("feature_spec", "classifier_spec"),
    ]
    assert len(paper.results.drop(columns="accuracy").drop_duplicates()) == 2 * 3 * 3 * (3 + 9)


def test_each_cell_of_the_paper_preset_equals_plain_scikit_learn(paper):
    labels = np.array(HARD.labels)
    train, test = (np.flatnonzero((np.arange(48) % 16 >= 12) == side) for side in (False, True))
    plain = {"decision_tree": DecisionTreeClassifier(random_state=0), "svm": SVC()}
    for cell in paper.results.itertuples():
        X = np.array([et.dispersion_entropy(i, c=cell.c, scales=cell.scales) for i in HARD.images])
        if cell.classifier == "knn":
            model = KNeighborsClassifier(variants(cell.classifier_spec)[0].n_neighbors)
        else:
            model = clone(plain.get(cell.classifier, GaussianNB()))
        fit, check = (r[np.isin(labels[r], [cell.class_a, cell.class_b])] for r in (train, test))
        assert cell.accuracy == model.fit(X[fit], labels[fit]).score(X[check], labels[check])


@pytest.mark.parametrize("levels", [3, 10**9], ids=["tied distances", "no ties"])
def test_one_neighbour_search_equals_nine(levels):
    rng = np.random.default_rng(0)
    X, y = rng.integers(levels, size=(200, 2)).astype(float), rng.integers(3, size=200)
    (family,) = classifier_grids("knn", PRESETS["paper"], 0)
    found = predictions(
        SampleTable(X, [], np.zeros(200, SAMPLE), y, y),
        family,
        Fold(np.arange(100), np.arange(100, 200)),
    )
    apart = [KNeighborsClassifier(k).fit(X[:100], y[:100]).predict(X[100:]) for k in range(1, 10)]
    assert np.array_equal(found, apart)


def test_summaries_follow_from_the_cells(paper):
    cells = paper.results.query("classifier == 'svm'")
    row = paper.summary().loc["dispersion_entropy", "svm"]
    assert row["average"] == pytest.approx(cells["accuracy"].mean())
    best = cells.groupby(["class_a", "class_b"])["accuracy"].max().mean()
    assert row["chosen_on_training"] <= row["max_accuracy"] == pytest.approx(best)
    easiest = cells.groupby("c")["accuracy"].max().mean()
    assert paper.max_average()["dispersion_entropy", "svm"] == pytest.approx(easiest)
    by_scale = cells.groupby("scales")["accuracy"].mean()
    assert paper.best_scales().at["svm", "dispersion_entropy"] == by_scale.idxmax()
    assert paper.by_parameters(classifier="svm").to_numpy().mean() == pytest.approx(row["average"])
    pairs = paper.by_pairs(classifier="svm")
    assert pairs.equals(pairs.T)
    assert np.nanmean(pairs) == pytest.approx(row["average"])


def test_test_images_have_no_part_in_the_choice():
    ((_, test),) = Split("holdout").draw(HARD.labels, np.arange(len(HARD)))
    rng = np.random.default_rng(1)
    other = [texture(2, rng) if i in test else image for i, image in enumerate(HARD.images)]
    first, second = (
        et.study(data, GRID, ["svm(C=[1, 30])", "naive_bayes"])
        for data in (HARD, replace(HARD, images=other))
    )
    tested = ["accuracy", "balanced_accuracy"]
    assert first.choices.drop(columns=tested).equals(second.choices.drop(columns=tested))
    assert first.recommendation.command == second.recommendation.command
    assert not first.results.equals(second.results)


@pytest.mark.filterwarnings("ignore::entrotex.errors.EntrotexWarning")
@pytest.mark.parametrize("grid", [GRID, "sample_entropy(r=[0.45, 0.5], scales=2)"])
def test_evaluate_confirms_the_recommendation(grid):
    best = et.study(HARD, grid, "svm", seed=3).recommendation
    checked = et.evaluate(HARD, best.feature, best.classifier, split="holdout", seed=3)
    assert checked.score().metrics["accuracy"] == best.accuracy
    assert checked.confusion().to_numpy().tolist() == best.confusion
    assert checked.metrics["balanced_accuracy"].iloc[1:].to_dict() == pytest.approx(best.baselines)


def test_the_recommended_command_runs_as_pasted(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    as_folders(textures(each=4), tmp_path / "-it's $(a) `b`; c")
    best = et.study("-it's $(a) `b`; c", GRID, "knn", preset="paper", crop=20).recommendation
    with pytest.raises(SystemExit, match="0"):
        main(shlex.split(best.command)[1:])
    settings = et.load_model("model.entrotex").recipe.describe()
    assert settings["crop"] == 20
    assert "scale=False" in settings["classifier"]


def test_any_feature_and_classifier_can_be_studied():
    features = ["intensity", et.make_feature("permutation_entropy", m=2, scales=[1, 3])]
    found = et.study(textures(), features, [GaussianNB(), "mamdani"])
    assert found.results["feature_spec"].unique().tolist() == [
        "intensity",
        "permutation_entropy(scales=1)",
        "permutation_entropy(scales=[1, 3])",
    ]
    assert found.recommendation.feature.startswith("permutation_entropy")
    assert "GaussianNB" in found.to_html()


def test_undefined_values_are_counted():
    with pytest.warns(EntrotexWarning):
        found = et.study(textures(), "sample_entropy(r=0.1)", "naive_bayes")
    assert found.timing["undefined"].item() > 0
    assert found.results["accuracy"].notna().all()


def test_the_preset_fills_in_named_classifiers():
    svm, logistic, scaled = variants(["svm", "logistic", "naive_bayes(scale=True)"], "paper")
    assert (svm.C, svm.scale, logistic.scale, scaled.scale) == (1, False, False, True)
    assert len(variants(None, "paper")) == 13


def test_a_list_is_a_grid_unless_the_parameter_is_a_sequence():
    assert [v.max_depth for v in variants("decision_tree(max_depth=[2, None])")] == [2, None]
    assert len(variants("mlp(hidden_layer_sizes=[8, 4])")) == 1
    assert len(variants("mlp(hidden_layer_sizes=[[8], [8, 4]])")) == 2


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"split": "kfold"}, ParameterError, "split must be holdout or ordered"),
        ({"preset": "papers"}, ParameterError, "preset must be one of 'default', 'paper'"),
        ({"classifiers": "svm(C=[])"}, ParameterError, "C must be a value or a list of 1 to"),
        ({"classifiers": "svm(C=-1)"}, ParameterError, "'svm' .*'C' parameter"),
        (
            {"classifiers": f"svm(C={[*range(1, 99)]}, tol={[*range(1, 99)]})"},
            ParameterError,
            "9,604 settings",
        ),
        (
            {
                "dataset": textures([str(name) for name in range(55)], 3),
                "features": None,
                "classifiers": "knn",
                "preset": "paper",
                "pairwise": True,
            },
            ParameterError,
            "5,346,000 cells, over the limit",
        ),
        ({"dataset": textures(each=2)}, DatasetError, "only one independent image"),
    ],
)
def test_what_cannot_work_is_refused(options, error, message):
    with pytest.raises(error, match=message):
        et.study(**{"dataset": HARD, "features": GRID, **options})

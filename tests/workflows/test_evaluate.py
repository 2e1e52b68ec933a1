import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.metrics import matthews_corrcoef

import entrotex as et
from entrotex._overwriting import MANIFEST
from entrotex.datasets.dataset import Dataset
from entrotex.errors import DatasetError, EntrotexWarning, ParameterError
from entrotex.evaluation.importance import MAX_FAMILIES, families
from textures import as_folders, frames, texture, textures

ENTROPY = "dispersion_entropy(c=3, scales=2)"


@pytest.fixture(scope="module")
def result():
    return et.evaluate(textures(), [ENTROPY, "intensity"], ["logistic", "knn"])


def test_entropy_tells_textures_apart_and_the_baselines_do_not(result):
    accuracy = result.metrics["accuracy"]
    assert list(accuracy.index) == ["logistic", "knn", "majority", "intensity"]
    assert accuracy["logistic"] > 0.9
    assert accuracy["majority"] == pytest.approx(1 / 3)
    assert accuracy["intensity"] < 0.6


def test_tables_agree_with_each_other(result):
    predictions = result.predictions("knn")
    assert sorted(predictions["path"]) == sorted(f"image {place}" for place in range(36))
    counted = pd.crosstab(predictions["label"], predictions["predicted"])
    assert np.array_equal(result.confusion("knn"), counted)
    value, low, high = result.intervals("knn").loc["mcc"]
    assert value == pytest.approx(matthews_corrcoef(predictions["label"], predictions["predicted"]))
    assert low < value <= high


def test_the_feature_that_carried_the_result_comes_first(result):
    losses = result.importance()["loss"]
    assert losses.index[0] == "dispersion entropy c=3"
    assert losses.iloc[0] > 3 * losses.filter(like="intensity").max()
    assert result.separation.index[0].startswith("dispersion_entropy")


def test_families_follow_the_terms_of_the_names():
    names = ["mean of H", "mean of S", "edge density of H", "edge density of S"]
    assert families(names) == {"mean": [0, 1], "H": [0, 2], "S": [1, 3], "edge density": [2, 3]}
    assert families(["f_scale=1", "f_scale=2"]) == {"f_scale=1": [0], "f_scale=2": [1]}


def test_families_hold_every_column_and_are_few():
    names = [f"measure{i}({j})" for i in range(100) for j in range(3)]
    found = families(names)
    assert set().union(*found.values()) == set(range(300))
    assert len(found) <= MAX_FAMILIES


def test_a_fold_is_what_train_then_predict_give():
    data = textures(gap=0.1)
    held = et.evaluate(data, ENTROPY, "random_forest(n_estimators=9)", test_size=0.3, seed=4)
    rows = [int(path.split()[1]) for path in held.tested["path"]]
    rest = data.take(sorted(set(range(len(data))) - set(rows)))
    model = et.train(rest, ENTROPY, "random_forest(n_estimators=9)", seed=4)
    assert list(model.predict([data.images[row] for row in rows])) == list(
        held.predictions()["predicted"]
    )


@pytest.mark.parametrize("link", ["groups", "copies"])
def test_labels_that_only_a_leak_could_predict_stay_at_chance(link):
    rng = np.random.default_rng(0)
    originals = [texture(rng.uniform(0.3, 2), rng) for _ in range(40)]
    images = [np.rot90(one, k if link == "groups" else 0) for one in originals for k in range(3)]
    owners = np.repeat(np.arange(40), 3)
    data = Dataset(images, owners % 2, groups=owners if link == "groups" else None)
    options = {"features": ENTROPY, "classifiers": "knn(n_neighbors=1)"}
    assert et.evaluate(data, **options).metrics["accuracy"].iloc[0] < 0.7
    if link == "groups":
        assert et.evaluate(replace(data, groups=None), **options).metrics["accuracy"].iloc[0] > 0.85


class Memory(TransformerMixin, BaseEstimator):
    """Gives away the label of any image that it was fitted on."""

    def fit(self, X, y):
        self.labels_ = {image.tobytes(): y[i] == "fine" for i, image in enumerate(X)}
        return self

    def transform(self, X):
        return np.array([[self.labels_.get(image.tobytes(), 0.5)] for image in X], dtype=float)

    def get_feature_names_out(self, input_features=None):
        return np.array(["memory"], dtype=object)


def test_a_feature_that_learns_never_sees_test_images():
    found = et.evaluate(textures(("fine", "rough"), 10), Memory(), "decision_tree")
    assert found.metrics["accuracy"].iloc[0] == 0.5


def test_positive_turns_the_rates_round():
    data = textures(("a", "b"), 20, gap=0.05)
    usual, turned = (et.evaluate(data, ENTROPY, "logistic", positive=p) for p in (None, "a"))
    assert (usual.positive, turned.positive) == ("b", "a")
    assert usual.score().metrics["tpr"] == turned.score().metrics["tnr"]
    assert usual.score().metrics["roc_auc"] == pytest.approx(turned.score().metrics["roc_auc"])


def test_tiles_of_a_frame_stay_together_and_position_is_a_baseline():
    found = et.evaluate(frames(), ENTROPY, "logistic", tile=16, folds=3)
    assert (found.tested.groupby("path")["fold"].nunique() == 1).all()
    assert list(found.metrics.index[1:]) == ["majority", "intensity", "position"]
    assert found.metrics["mcc"]["logistic"] > 0.9 > found.metrics["mcc"]["position"]
    assert found.score().paper_intervals is None


def test_the_alternate_split_is_unsmoothed_and_has_the_papers_interval():
    found = et.evaluate(frames(), ENTROPY, "logistic", tile=16, split="alternate", context=True)
    assert set(found.tested["col"]) == {16, 48}
    assert found.run.settings["smooth"] is False
    assert set(found.to_dict()["results"][0]["paper_intervals"]) == set(found.metrics.columns)


def test_undefined_values_are_counted_and_filled():
    with pytest.warns(EntrotexWarning):
        found = et.evaluate(textures(), [ENTROPY, "sample_entropy(r=0.1)"], "logistic")
    assert found.undefined > 0
    assert found.metrics["accuracy"].iloc[0] > 0.8
    assert "were undefined" in found.to_html()


def test_files_are_strict_json_and_repeatable(tmp_path):
    folder = as_folders(textures(("a", "b"), 6), tmp_path / "data")
    pages = []
    for _ in range(2):
        et.evaluate(folder, ENTROPY, "decision_tree", out=tmp_path / "out")
        pages.append({file.name: file.read_text("utf-8") for file in (tmp_path / "out").iterdir()})
    assert pages[0] == pages[1]
    assert set(pages[0]) == {MANIFEST, "metrics.json", "held_out.csv", "methods.md", "report.html"}
    content = json.loads(pages[0]["metrics.json"], parse_constant=pytest.fail)
    assert np.sum(content["results"][0]["confusion_matrix"]) == 12
    assert set(content["baselines"]) == {"majority", "intensity"}


def test_a_data_set_named_like_an_output_is_not_overwritten(tmp_path):
    paths = sorted(as_folders(textures(("a", "b"), 3), tmp_path).glob("*/*.png"))
    listing = tmp_path / "held_out.csv"
    pd.DataFrame({"path": paths, "label": [p.parent.name for p in paths]}).to_csv(listing)
    with pytest.raises(ParameterError, match="would overwrite the input"):
        et.evaluate(listing, ENTROPY, out=tmp_path)


@pytest.mark.parametrize(
    ("data", "options", "error", "message"),
    [
        (textures(), {"split": "alternate"}, ParameterError, "give tile as well"),
        (frames(), {"split": "alternate", "tile": 16, "smooth": True}, ParameterError, "smooth"),
        (textures(), {"positive": "fine"}, ParameterError, "two classes; there are 3"),
        (textures(("a", "b")), {"positive": "c"}, ParameterError, "must be 'a' or 'b'"),
        (textures().take(range(25)), {}, DatasetError, "'rough' has only one image"),
        (textures(), {"n_jobs": 0}, ParameterError, "n_jobs must be"),
    ],
)
def test_what_cannot_work_is_refused(data, options, error, message):
    with pytest.raises(error, match=message):
        et.evaluate(data, ENTROPY, "logistic", **options)

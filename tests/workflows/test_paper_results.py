"""What a paper needs from evaluate: external tests, rivals, groups, published splits, methods."""

import json
import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import precision_score, recall_score

import entrotex as et
from entrotex.cli.app import main
from entrotex.errors import DatasetError, ParameterError
from pictures import labelled
from textures import as_folders, frames, textures

ENTROPY = "dispersion_entropy(c=3, scales=2)"
OLD, NEW = (textures(gap=0.15, seed=seed) for seed in (0, 1))


def joined(first, second, groups=None):
    return et.Dataset(first.images + second.images, first.labels + second.labels, groups=groups)


def listed(dataset, root, **columns):
    as_folders(dataset, root)
    paths = [root / label / f"{place}.png" for place, label in enumerate(dataset.labels)]
    return pd.DataFrame({"path": paths, "label": dataset.labels, **columns})


@pytest.fixture(scope="module")
def model():
    return et.train(OLD, ENTROPY)


def test_a_saved_model_is_scored_by_its_own_predictions(model, tmp_path):
    model.save(tmp_path / "a.model")
    folder = as_folders(NEW, tmp_path / "new")
    result = et.evaluate(folder, model=tmp_path / "a.model", out=tmp_path / "out")
    found = result.predictions().set_index("path")
    expected = model.predict_table(folder).set_index("path").loc[found.index]
    pd.testing.assert_frame_equal(found.filter(like="p_"), expected.filter(like="p_"))
    assert result.score().metrics["accuracy"] == np.mean(expected["label"] == found["label"])
    assert result.gain().is_clear
    first = (tmp_path / "out" / "metrics.json").read_text()
    with pytest.raises(SystemExit, match="0"):
        main(shlex.split(result.run.command)[1:])
    assert (tmp_path / "out" / "metrics.json").read_text() == first


def test_training_images_and_their_groups_are_left_out(model):
    deeper = replace(few := OLD.take([0, 12]), images=[i * np.uint16(257) for i in few.images])
    result = et.evaluate(joined(deeper, NEW, groups=[0, 1, *range(1, 37)]), model=model)
    assert (result.data.trained_on, result.data.images) == (2, 35)
    assert "2 image(s) were in the model&#39;s training set" in result.to_html()
    with pytest.raises(DatasetError, match="was trained on these images"):
        et.evaluate(OLD, model=model)


def test_a_model_without_digests_knows_its_training_images_by_their_features(model):
    samples = model.table.samples.copy()
    samples["digest"] = b""
    released = replace(model, table=replace(model.table, samples=samples))
    assert et.evaluate(joined(OLD.take([0, 12, 13]), NEW), model=released).data.trained_on == 3


def test_an_external_set_may_lack_classes_but_not_add_any(model):
    one_class = et.evaluate(NEW.take(range(12)), model=model)
    assert one_class.confusion().sum(axis=1).tolist() == [12, 0, 0]
    assert "fine" in one_class.to_html()
    with pytest.raises(DatasetError, match="but not 'smooth'"):
        et.evaluate(textures(("fine", "smooth")), model=model)
    with pytest.raises(ParameterError, match="brings its own"):
        et.evaluate(NEW, model=model, crop=20)


def test_a_saved_detector_is_scored_on_tiles():
    detector = et.train(frames(), ENTROPY, "logistic", tile=16)
    result = et.evaluate(frames(seed=1), model=detector)
    assert result.score().metrics["mcc"] > 0.8
    assert (result.data.samples, result.gain().metric) == (96, "mcc")


def test_versus_is_the_paired_difference_on_the_same_folds(tmp_path):
    result = et.evaluate(textures(), ENTROPY, "logistic", versus=["intensity"], out=tmp_path)
    alone = et.evaluate(textures(), "intensity", "logistic").score().metrics["balanced_accuracy"]
    found = json.loads((tmp_path / "metrics.json").read_text())["results"][0]
    assert found["versus"]["value"] == pytest.approx(found["balanced_accuracy"] - alone)
    assert found["versus"]["interval"][0] > 0
    assert "do better than intensity" in result.to_html()
    same = et.evaluate(OLD, ENTROPY, "logistic", versus=ENTROPY).versus().loc["accuracy"]
    assert same["low"] < same["value"] == 0 < same["high"]


def test_groups_are_scored_by_their_mean_and_classes_on_their_own():
    result = et.evaluate(
        replace(textures(gap=0.08), groups=np.arange(36) // 3), ENTROPY, "logistic"
    )
    rows = result.predictions()
    means = rows.groupby(["group", "label"])[["p_fine", "p_medium", "p_rough"]].mean()
    right = means.idxmax(axis=1).str[2:].to_numpy() == means.index.get_level_values("label")
    assert result.by_group().at["accuracy", "value"] == pytest.approx(right.mean())
    for key, oracle in {"tpr": recall_score, "ppv": precision_score}.items():
        expected = oracle(rows["label"], rows["predicted"], average=None)
        np.testing.assert_allclose(result.by_class()[key], expected)


def test_a_published_split_is_followed(tmp_path):
    data = listed(OLD, tmp_path, part=list("abc") * 12, side=["Train", "val", "Test"] * 12)
    result = et.evaluate(data, ENTROPY, "logistic", fold="part")
    parts = data.set_index(data["path"].map(str))["part"][result.tested["path"]]
    assert result.tested["fold"].tolist() == [ord(part) - ord("a") for part in parts]
    assert "The column 'side' is ignored." in result.data.notes
    held = et.evaluate(data, ENTROPY, "logistic", fold="side")
    assert held.tested["path"].tolist() == list(map(str, data["path"][2::3]))


def test_a_published_split_never_parts_a_patient(tmp_path):
    data = listed(OLD, tmp_path, side=["train", "train", "test"] * 12, patient=[2, *range(1, 36)])
    assert (
        "1 training sample(s) shared a group"
        in et.evaluate(data, ENTROPY, "knn", fold="side").design
    )
    with pytest.raises(DatasetError, match="none is left to train on"):
        et.evaluate(data.assign(patient=np.arange(36) // 3), ENTROPY, "knn", fold="side")


def test_pictures_can_be_left_out():
    regions = replace(textures(gap=0.05), masks=[np.tri(24, dtype=bool)] * 36)
    page = et.evaluate(regions, ENTROPY, "logistic").to_html()
    assert page.count("data:image/jpeg") == 3 * 4 + 8
    bare = et.evaluate(regions, ENTROPY, "logistic", pictures=False)
    assert "image/jpeg" not in bare.to_html()
    assert "--no-pictures" in bare.run.command


def test_methods_spell_out_every_default_and_are_kept_once_edited(tmp_path):
    data = replace(OLD, labels=[f"*{label}* <b>[@lbp]" for label in OLD.labels])
    for _ in range(2):
        et.evaluate(data, ENTROPY, out=tmp_path)
    text = Path(tmp_path, "methods.md").read_text()
    for expected in (
        'mapping="ncdf"',
        "C=10.0",
        "5-fold",
        "temperature",
        "1. Azami",
        r" of class \*fine\* \<b\>",
    ):
        assert expected in text
    assert "Ojala" not in text
    Path(tmp_path, "methods.md").write_text(text.replace("The data were", "We had"))
    with pytest.raises(ParameterError, match="changed since"):
        et.evaluate(data, ENTROPY, out=tmp_path)


def test_the_default_classifiers_scores_are_probabilities(tmp_path):
    features = "dispersion_entropy(c=[3, 4, 5, 6], m=[1, 2], scales=3)"
    trained = et.train(labelled(40, 10), features, out=tmp_path / "a.model")
    images, labels = labelled(400, 10, seed=1)
    table = et.load_model(tmp_path / "a.model").predict_table(images)
    assert table["score"].mean() == pytest.approx(np.mean(table["label"] == labels), abs=0.05)
    raw = replace(trained, fitted=replace(trained.fitted, temperature=None)).predict_table(images)
    assert raw["label"].equals(table["label"])
    assert not np.allclose(raw["score"], table["score"], atol=0.02)
    np.testing.assert_array_equal(table["score"], table.filter(like="p_").max(axis=1))

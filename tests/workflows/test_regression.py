import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr
from sklearn.linear_model import LinearRegression
from sklearn.metrics import mean_absolute_error, r2_score
from sklearn.utils.estimator_checks import check_estimator

import entrotex as et
from entrotex.cli.app import main
from entrotex.errors import DatasetError, ModelError, ParameterError
from pictures import save
from textures import texture, textures

ENTROPY = "dispersion_entropy(c=3, scales=2)"
BLURS = np.linspace(0.4, 1.2, 30).round(3)


def listing(root, cells=BLURS, header="blur", separator=","):
    rng = np.random.default_rng(0)
    for place, blur in enumerate(BLURS):
        save(root / f"{place}.png", texture(blur, rng, 32))
    rows = [("path", header), *((f"{place}.png", str(cell)) for place, cell in enumerate(cells))]
    (root / "list.csv").write_text("\n".join(map(separator.join, rows)))
    return root / "list.csv"


def run(*words):
    with pytest.raises(SystemExit, match="0"):
        main([str(word) for word in words])


def test_evaluate_gives_scikit_learns_metrics_and_the_gain(tmp_path):
    for _ in range(2):
        run(
            "evaluate",
            listing(tmp_path),
            "--target",
            "Blur",
            "--feature",
            ENTROPY,
            "--out",
            tmp_path / "out",
        )
    found = json.loads((tmp_path / "out" / "metrics.json").read_text())
    own, rows = found["results"][0], pd.read_csv(tmp_path / "out" / "held_out.csv")
    oracles = {"r2": r2_score, "mae": mean_absolute_error, "spearman": lambda *p: spearmanr(*p)[0]}
    for key, oracle in oracles.items():
        assert own[key] == pytest.approx(oracle(rows["value"], rows["predicted"]))
        assert own["intervals"][key][0] < own[key] < own["intervals"][key][1]
    assert own["r2"] > 0.8
    assert (own["gain"]["metric"], list(found["baselines"])) == ("r2", ["mean", "intensity"])
    assert own["gain"]["interval"][0] > 0
    assert "Predicted against true" in (tmp_path / "out" / "report.html").read_text()


@pytest.mark.parametrize("regressor", [None, "ridge", "a_plugin", LinearRegression()], ids=str)
def test_a_saved_model_predicts_the_same_values(tmp_path, regressor):
    et.register_regressor("a_plugin", LinearRegression)
    data, path = listing(tmp_path), tmp_path / "a.model"
    model = et.train(data, ENTROPY, regressor, target="blur", out=path)
    for _ in range(2):
        run("predict", path, data, "--out", tmp_path / "out")
    table = pd.read_csv(tmp_path / "out" / "predictions.csv")
    assert list(table) == ["path", "value"]
    np.testing.assert_allclose(table["value"], model.predict(data), rtol=1e-12)
    assert r2_score(BLURS, table["value"]) > 0.8
    with pytest.raises(ModelError, match="predicts the number 'blur'"):
        model.predict_proba(data)


def test_a_saved_model_of_a_number_is_tested_on_new_images(tmp_path):
    rows = pd.read_csv(listing(tmp_path)).assign(path=lambda t: [tmp_path / p for p in t["path"]])
    model = et.train(rows[::2], ENTROPY, target="blur")
    result = et.evaluate(rows.assign(patient=np.arange(30)), model=model)
    assert (result.data.trained_on, result.data.samples) == (15, 15)
    assert result.by_group().at["r2", "value"] == pytest.approx(result.score().metrics["r2"])


def test_a_decimal_comma_is_a_number(tmp_path):
    commas = listing(tmp_path, [str(blur).replace(".", ",") for blur in BLURS], separator=";")
    np.testing.assert_array_equal(et.train(commas, ENTROPY, target="blur").table.target, BLURS)


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("", "is empty"),
        ("n/a", "'n/a', not a number"),
        ("nan", "not a number"),
        ('"1,234"', "thousands"),
    ],
)
def test_a_bad_cell_names_its_line(tmp_path, cell, message):
    with pytest.raises(DatasetError, match=f"line 5: .*{message}"):
        et.train(listing(tmp_path, [*BLURS[:3], cell, *BLURS[4:]]), ENTROPY, target="blur")


@pytest.mark.parametrize("header", ["label", "blur"])
def test_continuous_labels_point_to_target(tmp_path, header):
    with pytest.raises(DatasetError, match=f"--target {header}"):
        et.evaluate(listing(tmp_path, header=header), ENTROPY)


def test_a_classifier_is_no_regressor(tmp_path):
    with pytest.raises(ParameterError, match="no regressor 'svm'"):
        et.train(listing(tmp_path), ENTROPY, "svm", target="blur")
    with pytest.raises(ParameterError, match="needs a regressor"):
        et.train(listing(tmp_path), ENTROPY, et.make_classifier("svm"), target="blur")


def test_the_default_regressor_is_a_scikit_learn_estimator():
    check_estimator(et.make_regressor("auto_regressor"), on_skip=None)


def test_its_penalty_is_chosen_on_whole_groups():
    """Each group repeats one row and one number that is pure noise, which tempts to memorise."""
    rng, groups, fits = np.random.default_rng(0), np.repeat(np.arange(20), 5), []
    for _ in range(5):
        table, noise = rng.normal(size=(20, 30))[groups], rng.normal(size=20)[groups]
        regressors = (
            et.make_regressor("auto_regressor").fit(table, noise, g) for g in (None, groups)
        )
        fits.append([regressor.score(table, noise) for regressor in regressors])
    apart, together = np.median(fits, axis=0)
    assert together < 0.5 < 0.99 < apart


def test_a_model_of_classes_is_not_tested_against_a_number(tmp_path):
    model = et.train(textures(), ENTROPY, "logistic")
    with pytest.raises(et.EntrotexError, match="predicts classes, not a number such as 'blur'"):
        et.evaluate(textures(), model=model, target="blur")

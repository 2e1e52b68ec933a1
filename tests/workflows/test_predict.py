import os
import shutil
import sys

import pandas as pd
import pytest
from PIL import Image

import entrotex as et
from entrotex.errors import ParameterError
from entrotex.workflows.predict import predict
from pictures import frames
from textures import as_folders, textures

IMAGES, MASKS = frames(4)


@pytest.fixture(scope="module")
def model():
    return et.train(et.Dataset(IMAGES, masks=MASKS), "dispersion_entropy", "logistic", tile=16)


@pytest.fixture
def files(tmp_path):
    paths = [tmp_path / name for name in ("a.png", "b.png", "more/c.png")]
    (tmp_path / "more").mkdir()
    for path, image in zip(paths, IMAGES, strict=False):
        Image.fromarray(image).save(path)
    return paths


def names(folder):
    return sorted(path.name for path in folder.rglob("*"))


def test_stale_overlays_go_and_the_users_files_stay(model, files, tmp_path):
    overlays = predict(model, files, out=tmp_path / "out").overlays
    shutil.copy(overlays / "b.png", overlays / "best.png")
    shutil.copy(files[0], overlays / "mine.png")
    predict(model, files[0], out=tmp_path / "out")
    assert names(overlays) == ["a.png", "best.png", "mine.png"]
    predict(model, files[0], out=tmp_path / "out", overlays=False)
    assert names(overlays) == ["best.png", "mine.png"]


def test_an_overlay_that_is_an_input_stays(model, files, tmp_path):
    overlays = predict(model, files[:2], out=tmp_path / "out").overlays
    predict(model, overlays / "a.png", out=tmp_path / "out", overlays=False)
    assert names(overlays) == ["a.png"]


def test_an_overlay_that_was_drawn_on_is_neither_removed_nor_replaced(model, files, tmp_path):
    overlays = predict(model, files[:2], out=tmp_path / "out").overlays
    Image.new("RGB", (9, 9)).save(overlays / "b.png")
    with pytest.raises(ParameterError, match="changed since"):
        predict(model, files[:2], out=tmp_path / "out")
    predict(model, files[0], out=tmp_path / "out")
    assert names(overlays) == ["a.png", "b.png"]


@pytest.mark.parametrize("name", ["predictions.csv", "failures.csv", "overlays/a.png"])
def test_a_users_file_in_the_way_stops_the_run_before_the_work(model, files, tmp_path, name):
    (tmp_path / "overlays").mkdir()
    (tmp_path / name).write_text("path,label\na.png,x\n")
    with pytest.raises(ParameterError, match="did not write"):
        predict(model, files[0], out=tmp_path, progress=pytest.fail)
    assert predict(model, files[0], out=tmp_path, force=True).counts


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_names_that_are_not_utf8_reach_every_table(tmp_path):
    odd, feature = os.fsdecode(b"caf\xe9"), "dispersion_entropy"
    data = as_folders(textures((odd, "plain"), each=5), tmp_path / odd)
    (data / r"caf\udce9").rename(data / odd)
    model, out = et.train(data, feature, "logistic"), tmp_path / f"{odd}-out"
    tables = [
        et.extract(data, feature),
        model.predict_table(data),
        pd.read_csv(predict(model, data, out=out).path),
        pd.read_csv(et.extract(data, feature, out=out / "t.csv").path),
    ]
    with et.extract(data, feature, out=out / "t.parquet").path.open("rb") as file:
        tables.append(pd.read_parquet(file))
    assert all(table.path[0].endswith(r"caf\udce9/0.png") for table in tables)
    et.study(data, feature, "logistic", out=out)
    assert r"caf\udce9" in (out / "report.html").read_text()

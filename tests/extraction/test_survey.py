import json
import os
import sys

import numpy as np
import pytest

import entrotex as et
from entrotex.errors import DatasetError, EntrotexWarning, ImageError
from pictures import class_folders, labelled, save

ENTROPY = "dispersion_entropy(c=3)"
COMMANDS = [et.evaluate, et.study, et.train]


@pytest.fixture
def spoilt(tmp_path):
    folder = class_folders(tmp_path / "set")
    (folder / "brick" / "empty.png").touch()
    (folder / "gravel" / "text.png").write_text("no picture")
    save(folder / "gravel" / "tiny.png", np.uint8([[0, 9]]))
    return folder


@pytest.mark.parametrize("command", COMMANDS)
def test_all_bad_images_are_listed_before_any_is_measured(spoilt, command):
    stages = set()
    with pytest.raises(ImageError, match=r"(?s)3 of the 21 .*empty.*text.*tiny.*--skip-bad"):
        command(spoilt, ENTROPY, "knn", progress=lambda stage, *_: stages.add(stage))
    assert stages == {"Reading"}


def test_skipped_images_are_counted_by_class(spoilt, tmp_path):
    result = et.evaluate(spoilt, ENTROPY, "knn", skip_bad=True, out=tmp_path / "out")
    data = json.loads((tmp_path / "out" / "metrics.json").read_text())["data"]
    assert (data["images"], data["skipped_by_class"]) == (18, {"brick": 1, "gravel": 2})
    assert "1 of class brick, 2 of class gravel" in result.to_html()
    assert "--skip-bad" in result.run.command
    assert len(et.train(spoilt, ENTROPY, "knn", skip_bad=True).skipped) == 3


@pytest.mark.parametrize("command", COMMANDS)
def test_an_image_that_fails_only_in_measuring_is_skipped_too(command):
    images, labels = labelled(6)
    images[0] = images[0].reshape(1, -1)
    with pytest.raises(ImageError, match="image 0"):
        command((images, labels), ENTROPY, "knn")
    result = command((images, labels), ENTROPY, "knn", skip_bad=True)
    assert [failed.path for failed in getattr(result, "data", result).skipped] == ["image 0"]


def test_classes_keeps_some(spoilt):
    (spoilt / "brick" / "empty.png").unlink()
    result = et.evaluate(spoilt, ENTROPY, "knn", classes="brick,grass")
    assert result.data.classes == {"brick": 6, "grass": 6}


def test_the_same_pixels_under_two_labels_are_refused_by_both_names(tmp_path):
    folder = class_folders(tmp_path)
    save(folder / "grass" / "copy.tif", et.read_image(folder / "brick" / "0.png") * np.uint16(257))
    with pytest.raises(DatasetError, match=r"0\.png: .*'brick'.* same pixels as .*copy\.tif"):
        et.train(folder, ENTROPY)


def test_two_regions_of_one_picture_may_differ_and_stay_together():
    images, upper = labelled(3)[0], np.indices((32, 32))[0] < 16
    data = et.Dataset(images * 2, ["up"] * 9 + ["down"] * 9, [upper] * 9 + [~upper] * 9)
    folds = et.evaluate(data, ENTROPY, "knn").tested.set_index("path")["fold"]
    assert all(folds[f"image {n}"] == folds[f"image {n + 9}"] for n in range(9))
    with pytest.raises(DatasetError, match="same pixels"):
        et.train(et.Dataset(data.images, data.labels, [upper] * 18), ENTROPY)


@pytest.mark.parametrize("name", ["dispersion_entropy", "fuzzy_entropy", "lbp"])
def test_a_scale_that_does_not_fit_a_region_is_nan(name):
    images, corner = labelled(1)[0], np.pad(np.ones((7, 7), bool), (0, 25))
    with pytest.warns(EntrotexWarning, match="too small for scale"):
        table = et.extract(images, f"{name}(scales=[1, 6])", masks=[corner, ~corner, ~corner])
    assert table.filter(like="scale=1").notna().all(axis=None)
    assert table.filter(like="scale=6").isna().all(axis=1).tolist() == [True, False, False]


def test_a_region_too_thin_for_the_default_features_is_refused():
    with pytest.raises(ImageError, match="thin"):
        et.extract(labelled(1)[0][:1], masks=[np.eye(32, dtype=bool)])


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_name_that_is_not_utf8_is_escaped(tmp_path):
    folder = class_folders(tmp_path / "set")
    (folder / "brick" / "0.png").rename(folder / "brick" / os.fsdecode(b"caf\xe9.png"))
    et.evaluate(folder, ENTROPY, "knn", out=tmp_path / "out")
    assert r"caf\udce9.png" in (tmp_path / "out" / "held_out.csv").read_text()

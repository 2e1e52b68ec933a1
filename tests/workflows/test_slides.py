from dataclasses import replace

import joblib
import numpy as np
import pandas as pd
import PIL.Image
import pytest
import tifffile

import entrotex as et
from entrotex._overwriting import MANIFEST
from entrotex.errors import EntrotexWarning, ImageError, ModelError, ParameterError
from entrotex.extraction import cache, parts
from entrotex.io import open_mask
from entrotex.plots import maps
from pictures import patches, save, texture
from slide_files import BOXES, annotate, damage, section, stained, write_slide

FEATURES = ["intensity", "dispersion_entropy(c=[3, 5])"]
NAMES = {"brick": "=brick", "gravel": "gravel $x$"}


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(parts, "_PART_SIDE", 192)


@pytest.fixture(scope="module")
def model():
    images = [stained(patch) for name in NAMES for patch in patches(name, 12, 64)]
    return et.train((images, np.repeat([*NAMES.values()], 12)), FEATURES, "logistic")


@pytest.fixture
def slide(tmp_path):
    return write_slide(tmp_path / "a.svs", section(), "svs")


def codes(path):
    return np.array(PIL.Image.open(path))


class Killed(Exception):
    pass


def kill(stage, done, total):
    if stage in ("Measuring", "Predicting") and done:
        raise Killed


def test_a_slides_tiles_are_those_of_its_picture(slide):
    options = {"tile": 48, "step": 40}
    expected = et.extract([section()], FEATURES, **options).drop(columns="path")
    table = et.extract(slide, FEATURES, keep_glass=True, **options)
    table = table.sort_values(["row", "col"], ignore_index=True)
    pd.testing.assert_frame_equal(table[expected.columns], expected)
    assert len(et.extract(slide, FEATURES, tile=64)) == 32
    coarse = et.extract(slide, FEATURES, tile=16, spacing=0.002)
    assert (len(coarse), coarse["row"].min(), coarse["col"].max()) == (32, 64, 512)
    values = et.entropy_map(slide, "dispersion_entropy", window=64, step=64)
    assert np.isfinite(values).sum() == np.isfinite(values[1:5, 1:9]).sum() == 32


def test_a_slide_of_glass_says_so(tmp_path):
    path = write_slide(tmp_path / "a.tif", section()[330:])
    with pytest.raises(ImageError, match=r"only bare glass.*--keep-glass"):
        et.extract(path, FEATURES, tile=64)


def test_a_slides_map(model, slide, tmp_path):
    done = et.predict(model, slide, map=True, out=(out := tmp_path / "out"))
    assert done.counts == dict.fromkeys(NAMES.values(), 16)
    expected = np.zeros((512, 768), np.uint8)
    expected[64:320, 64:320], expected[64:320, 320:576] = 1, 2
    np.testing.assert_array_equal(codes(done.maps / "a.png"), expected)
    outlined = open_mask(done.maps / "a.geojson", et.open_image(slide), "=brick")
    np.testing.assert_array_equal(outlined, expected == 1)
    areas = pd.read_csv(done.areas)
    assert areas["class"].tolist() == ["'=brick", "gravel $x$", "(skipped)"]
    assert areas["pixels"].tolist() == [256**2, 256**2, 512**2]
    assert areas["mm2"][0] == pytest.approx(0.128**2)
    assert codes(done.overlays / "a.png").shape[1] > 768

    et.predict(model, save(tmp_path / "b.png", section()[:64, :64]), out=out)
    assert {path.name for path in out.iterdir()} == {MANIFEST, "predictions.csv"}


def test_each_window_gets_the_scores_of_its_crop(model, tmp_path, monkeypatch):
    monkeypatch.setattr(parts, "_PART_WINDOWS", 20)
    picture = section()[70:220, 200:450]
    table = pd.read_csv(et.predict(model, [picture], map=True, out=tmp_path).path)
    assert table["row"].unique().tolist() == [0, 32, 64, 86]
    crops = [picture[r : r + 64, c : c + 64] for r, c in zip(table.row, table.col, strict=True)]
    np.testing.assert_allclose(table.iloc[:, -2:], model.predict_proba(crops), atol=1e-12)
    assert codes(tmp_path / "maps" / "image 0.png").min() == 1


def test_a_damaged_tile_costs_only_its_windows(model, slide, tmp_path):
    damage(slide, 14)
    done = et.predict(model, slide, map=True, out=tmp_path / "out")
    assert sum(done.counts.values()) == 31
    assert "row 64 col 128 of level 0" in done.failures_path.read_text()
    written = et.extract(slide, FEATURES, tile=64, out=tmp_path / "t.csv")
    assert (written.images, written.rows, len(written.failures)) == (1, 31, 1)
    with pytest.warns(EntrotexWarning, match="row 64 col 128.*the rest is kept"):
        assert len(et.extract(slide, FEATURES, tile=64)) == 31


def test_a_killed_map_resumes_and_workers_share_one_slide(model, slide, tmp_path):
    damage(slide, 14)

    def run(name, progress=None):
        done = et.predict(model, slide, map=True, step=32, out=tmp_path / name, progress=progress)
        return done.path.read_bytes(), done.failures

    with pytest.raises(Killed):
        run("a", kill)
    calls = []
    resumed = run("a", lambda *call: calls.append(call))
    _, done, total = next(call for call in calls if call[0] == "Predicting")
    assert 0 < done < total
    with joblib.parallel_config("threading", n_jobs=2):
        assert resumed == run("b")
    assert [path.name for path in (tmp_path / "a").glob(".*")] == [MANIFEST]


def test_tiles_learn_the_classes_of_annotations(tmp_path):
    for shift in range(3):
        write_slide(tmp_path / "set" / f"{shift}.svs", section(40 * shift), "svs")
        annotate(tmp_path / "set" / f"{shift}.geojson")
    options = {"tile": 64, "keep_glass": True}
    et.train(tmp_path / "set", FEATURES, out=tmp_path / "m.entrotex", **options)
    model = et.load_model(tmp_path / "m.entrotex")
    assert (model.classes_.tolist(), len(model.table)) == ([*BOXES], 96)
    tested = et.evaluate(tmp_path / "set", FEATURES, "logistic", folds=3, out=tmp_path, **options)
    assert tested.scores[0].metrics["accuracy"] > 0.9

    # Scanned twice as finely, it is read at the spacing of the training slides.
    finer = write_slide(tmp_path / "b.svs", section(9).repeat(2, 0).repeat(2, 1), "svs", 0.25)
    labels = codes(et.predict(model, finer, out=tmp_path / "out").maps / "b.png")
    assert (labels[128:640, 128:640] == 1).mean() > 0.9 < (labels[128:640, 640:1152] == 2).mean()
    detector = et.train(tmp_path / "set", FEATURES, "logistic", tile=64, mask_label="gravel")
    assert et.predict(detector, finer, out=tmp_path / "out").counts == {0: 16, 1: 16}


def test_tiles_learn_the_labels_of_masks(slide, tmp_path):
    mask = np.zeros((512, 768), np.uint8)
    mask[64:320, 64:320], mask[64:320, 320:576], mask[400:, :300] = 1, 2, 5
    listed = et.Dataset([section()], masks=[save(tmp_path / "mask.png", mask)])
    assert et.train(listed, FEATURES, "logistic", tile=64).classes_.tolist() == [1, 2, 5]
    assert len(et.train(listed, FEATURES, "logistic", tile=64, classes="1,2").table) == 32
    for small in (
        save(tmp_path / "s.png", mask[::4, ::4]),
        write_slide(tmp_path / "m.tif", mask, "ome"),
    ):
        table = et.extract(slide, FEATURES, masks=[small], tile=64)
        assert table["label"].tolist() == np.where(table["col"] < 320, 1, 2).tolist()
    with pytest.raises(ImageError, match="proportions"):
        et.extract(slide, FEATURES, masks=[mask[:, :512]], tile=64)


def test_a_volumes_map_lies_over_it(tmp_path):
    rng = np.random.default_rng(0)
    cubes = [rng.normal(0, spread, (8, 8, 8)) for spread in (1, 3) for _ in range(6)]
    model = et.train((cubes, [0] * 6 + [1] * 6), "intensity", "logistic")
    pixels = rng.normal(size=(8, 16, 32)) * np.repeat([1, 3], 16)
    done = et.predict(model, et.Image(pixels, spacing=(2, 1, 1)), map=True, step=8, out=tmp_path)
    labels = et.open_image(done.maps / "image 0.nii.gz")
    assert (labels.shape, labels.spacing) == ((8, 16, 32), (2, 1, 1))
    assert (labels.pixels == np.repeat([1, 2], 16)).all()
    assert pd.read_csv(done.areas)["mm3"].tolist() == [4096, 4096, 0]
    assert codes(done.overlays / "image 0.png").shape[1] > 512


@pytest.mark.parametrize(("feature", "side"), [("texture", 16), ("sample_entropy(scales=4)", 12)])
@pytest.mark.filterwarnings("ignore::entrotex.EntrotexWarning")
def test_a_model_of_flat_regions_gets_a_window_that_holds_its_scales(feature, side, tmp_path):
    rng = np.random.default_rng(0)
    scans = [
        et.Image(rng.normal(size=(3, 20, 20)).cumsum(k % 2 + 1), None, (4, 1, 1)) for k in range(12)
    ]
    model = et.train((scans, [0, 1] * 6), feature, "logistic")
    assert (model.scope.window, model.sliding().recipe.sampling.tile) == (11, side)
    scan = et.Image(rng.normal(size=(side,) * 3).cumsum(1), spacing=(4, 1, 1))
    assert sum(et.predict(model, scan, map=True, out=tmp_path).counts.values()) == 1


def test_a_regressor_maps_its_value(tmp_path):
    images = [np.uint8(patch // 4 + 10 * k) for k, patch in enumerate(patches("gravel", 12, 32))]
    listed = et.Dataset(images, targets=[float(image.mean()) for image in images])
    picture = np.hstack([images[2], images[9]])
    model = et.train(listed, "intensity")
    done = et.predict(model, [picture], map=True, step=32, out=tmp_path)
    values = tifffile.imread(done.maps / "image 0.tif")
    np.testing.assert_allclose(values[0, [0, -1]], model.predict([images[2], images[9]]), rtol=1e-6)


def test_options_that_cannot_work(model, tmp_path):
    with pytest.raises(ParameterError, match="give map as well"):
        et.predict(model, [section()], step=8, out=tmp_path)
    with pytest.raises(ParameterError, match="from 1 to 64"):
        et.predict(model, [section()], map=True, step=65, out=tmp_path)
    with pytest.raises(ModelError, match="--window"):
        replace(model, scope=replace(model.scope, window=0)).sliding()
    with pytest.raises(ImageError, match="it is a volume"):
        et.predict(model, [np.ones((64, 64, 64))], map=True, out=tmp_path)


def test_a_vector_of_any_length_fits_the_cache(monkeypatch):
    monkeypatch.setattr(cache, "_BLOB_BYTES", 80)
    with cache.open_cache(None) as opened:
        for length in (35, 20, 10, 3, 0):
            opened.put(b"key", np.arange(length))
            assert opened.get(b"key").tolist() == [*range(length)]


def test_an_overlay_is_the_same_in_bands(monkeypatch):
    frame, scores = texture("brick")[:60] * 3.5, texture("gravel")[:60] / 255
    whole = maps.overlay(frame, scores)
    monkeypatch.setattr(maps, "_BAND_PIXELS", 7 * 512)
    np.testing.assert_array_equal(maps.overlay(frame, scores), whole)

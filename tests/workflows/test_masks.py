import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import entrotex as et
from entrotex.errors import EntrotexWarning, ModelError, ParameterError

OPTIONS = {"tile": 16, "classifier": "logistic"}


def scene(seed, zoom=1, radius=20):
    """Return a wall with a redder, rougher disc, and its mask. Tiles leave a remainder."""
    rng = np.random.default_rng(seed)
    offsets = (np.indices((80, 100)) - rng.uniform(25, (55, 80))[:, None, None]) / radius
    mask = np.hypot(*offsets) < 1 if radius > 1 else np.zeros((80, 100), bool)
    noise = rng.normal(0, 3, (80, 100, 3)) * (1 + mask[..., None])
    frame = np.uint8(np.where(mask[..., None], (200, 90, 80), (140, 95, 85)) + noise)
    return tuple(each.repeat(zoom, 0).repeat(zoom, 1) for each in (frame, mask))


def save(folder, scenes):
    for kind, pictures in zip(("images", "masks"), zip(*scenes, strict=True), strict=True):
        (folder / kind).mkdir(parents=True)
        for place, picture in enumerate(pictures):
            Image.fromarray(picture).save(folder / kind / f"{place}.png")
    return folder


def read(path):
    return np.asarray(Image.open(path))


def dice(first, second):
    return 2 * (first & second).sum() / (first.sum() + second.sum())


@pytest.fixture(scope="module")
def known(tmp_path_factory):
    return save(tmp_path_factory.mktemp("known"), [scene(seed) for seed in range(9)])


@pytest.fixture(scope="module")
def other(tmp_path_factory):
    scenes = [scene(20, 3), scene(21, 2), scene(22, 3), scene(23, 3, radius=1)]
    return save(tmp_path_factory.mktemp("other"), scenes)


@pytest.fixture(scope="module")
def model(known):
    et.train(known, resize=80, out=known / "polyps.model", **OPTIONS)
    return et.load_model(known / "polyps.model")


def test_results_are_in_each_frames_own_pixels(model, other, tmp_path):
    done = et.predict(model, other / "images", out=tmp_path)
    mask, truth = read(done.masks / "0.png"), read(other / "masks/0.png")
    assert np.unique(mask).tolist() == [0, 255]
    assert dice(mask > 0, truth) > 0.9
    assert not read(done.masks / "3.png").any()
    assert read(done.overlays / "1.png").shape == (160, 200, 3)
    table = pd.read_csv(done.path)
    first = table[table["path"].str.endswith("0.png")]
    assert first["col"].unique().tolist() == [0, 48, 96, 144, 192, 240, 252]
    scores = model.score_map(other / "images/0.png")
    assert scores.shape == (240, 300)
    np.testing.assert_allclose(
        scores[48:96, 96:144], first.query("row == 48 and col == 96")["score"].item(), 1e-6
    )


def test_the_detector_gives_the_masks_of_its_saved_model(model, known, other, tmp_path):
    detector = et.TileDetector(resize=80, **OPTIONS).fit(known / "images", known / "masks")
    done = et.predict(model, other / "images", out=tmp_path, overlays=False)
    assert done.overlays is None
    for place, mask in enumerate(detector.predict(other / "images")):
        np.testing.assert_array_equal(mask, read(done.masks / f"{place}.png") > 0)


def test_earlier_masks_are_cleaned_and_true_ones_are_never_replaced(model, other, tmp_path):
    et.predict(model, other / "images", out=tmp_path)
    (tmp_path / "masks/kept.png").write_bytes((tmp_path / "masks/0.png").read_bytes())
    et.predict(model, other / "images/1.png", out=tmp_path)
    assert sorted(path.name for path in (tmp_path / "masks").iterdir()) == ["1.png", "kept.png"]
    with pytest.raises(ParameterError, match="would overwrite"):
        et.predict(model, other / "images", out=other)


def test_evaluate_scores_the_masks_that_predict_writes(model, other, tmp_path):
    result = et.evaluate(other, model=model, out=tmp_path)
    frames = result.by_frame().sort_values("path")
    masks = ((model.mask(other / f"images/{n}.png"), read(other / f"masks/{n}.png")) for n in "012")
    expected = [dice(*pair) for pair in masks]
    np.testing.assert_allclose(frames["dice"], [*expected, np.nan])
    stored = json.loads((tmp_path / "metrics.json").read_text())["results"][0]["masks"]
    assert stored["dice"] == pytest.approx(np.mean(expected))
    assert (stored["objects_found"], stored["false_alarms"], stored["clear_frames"]) == (1, 0, 1)
    assert "The worst frames" in (tmp_path / "report.html").read_text()


def test_cross_validation_tests_each_frames_mask_once(known):
    result = et.evaluate(known, None, "logistic", tile=16, folds=3, pictures=False, n_jobs=1)
    assert result.by_frame()["path"].nunique() == len(result.by_frame()) == 9
    value, low, high = result.mask_intervals().loc["dice"]
    assert low < value <= high
    assert value > 0.9
    assert "Mean Dice" in (page := result.to_html())
    assert "image/jpeg" not in page


def test_without_resize_a_frame_of_another_size_is_remarked_on(known):
    model = et.train(known, **OPTIONS)
    assert model.mask(scene(20)[0]).any()
    with pytest.warns(EntrotexWarning, match="far larger.*--resize 80"):
        model.mask(scene(20, 2)[0])


def test_whole_images_and_their_regions_are_resized_too():
    frames, masks = zip(scene(0), scene(0, 4), strict=True)
    table = et.extract(frames, "intensity", masks=masks, resize=40)
    assert table["pixels"].tolist() == pytest.approx([np.pi * 100] * 2, rel=0.03)
    images = [scene(seed)[0] for seed in range(4)]
    model = et.train((images, list("aabb")), "intensity", "logistic", resize=20)
    with pytest.raises(ModelError, match="no window to slide"):
        model.sliding()


@pytest.mark.parametrize("options", [{"resize": 8}, {"resize": 0}, {"resize": 64, "spacing": 1}])
def test_a_size_that_cannot_work_is_refused(known, options):
    with pytest.raises(ParameterError, match="resize"):
        et.train(known, tile=16, **options)


def test_rules_on_columns_of_the_first_edition_are_given_those_columns(known):
    name = "mean redness contrast at 0.3 tiles"
    rules = et.make_classifier("fuzzy_rules").fit(
        pd.DataFrame({name: [0, 0.01, 0.1, 0.2] * 9}), [0, 0, 1, 1] * 9
    )
    given = et.make_classifier("fuzzy_rules", rules=rules.rule_base_)
    assert name in et.train(known, classifier=given, tile=16).table.names

"""Function plugins on volumes, with spacing, and inside models."""

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import entrotex as et
from entrotex.errors import ImageError, PluginError
from entrotex.plugins import registry
from entrotex.plugins.function import feature_class
from textures import textures

VOLUME = np.random.default_rng(0).random((8, 10, 12))


@pytest.fixture
def made(monkeypatch):
    monkeypatch.setattr(registry, "_FEATURES", registry._Registry("feature"))

    def make(function, **params):
        et.register_feature("mine", function, replace=True)
        return et.make_feature("mine", **params)

    return make


def test_it_gets_the_spacing_of_each_scale_or_none(made):
    def first_step(image, spacing):
        return -1 if spacing is None else spacing[0]

    scan = et.Image(VOLUME, spacing=(3, 1, 1), region=VOLUME > 0.01)
    feature = made(first_step, scales=2)
    assert feature.transform([scan, VOLUME]).tolist() == [[3, 6], [-1, -1]]
    assert feature.get_feature_names_out().tolist() == ["mine_scale=1", "mine_scale=2"]
    assert (
        et.entropy_map(et.Image(VOLUME, spacing=(3, 1, 1)), "mine", window=4, step=4) == 3
    ).all()
    assert made(first_step, spacing=[[7, 7]]).transform([scan]).tolist() == [[7]]


def test_it_may_take_only_scans(made):
    def extent(image, spacing):
        slices, _, _ = image.shape
        return slices * spacing[0]

    assert made(extent).transform([et.Image(VOLUME, spacing=(3, 1, 1))]).tolist() == [[24]]


def test_one_that_cannot_take_a_volume_is_named(made):
    with pytest.raises(PluginError, match=r"'mine' .* cannot take this volume: it raised"):
        made(lambda image: np.cov(image).mean()).transform([VOLUME])


def test_a_nan_in_a_volume_is_placed_on_all_three_axes(made):
    volume = VOLUME.copy()
    volume[1, 2, 3] = np.nan
    with pytest.raises(ImageError, match="slice 1, row 2, column 3"):
        made(lambda image: image.mean()).transform([volume])


def test_it_is_saved_inside_a_pipeline_that_learns_and_needs_no_trust(made, tmp_path):
    inner = made(lambda image, lag=1: np.diff(image / 1.0, lag).std(), lag=[1, 2])
    data, path = textures(), tmp_path / "model"
    model = et.train(data, make_pipeline(inner, StandardScaler()), "logistic", out=path)
    images = list(data.images)
    assert np.array_equal(et.load_model(path).predict_proba(images), model.predict_proba(images))


@pytest.mark.filterwarnings("ignore:Warning. 'partition' will ignore")
@pytest.mark.parametrize(
    "function",
    [
        lambda image: np.median(image),
        lambda image: np.percentile(np.asarray(image), 40),
        lambda image: np.median(np.abs(np.asarray(image) - np.median(np.asarray(image)))),
    ],
)
def test_a_rank_statistic_that_ignores_a_small_mask_is_refused(function):
    pixels = np.random.default_rng(0).integers(0, 5, (40, 40), np.uint8)
    constant, region = (np.ma.array(each, mask=np.eye(40)) for each in (pixels * 0, pixels))
    with pytest.raises(PluginError, match="reads pixels outside the mask"):
        feature_class(function, "ranked", "a test")().transform([constant, region])
    heeding = feature_class(lambda image: np.ma.median(image), "ranked", "a test")()
    assert heeding.transform([region]).item() == 2

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_score

import entrotex as et
from entrotex.datasets.dataset import Dataset
from entrotex.errors import DatasetError
from entrotex.extraction.extractor import Extractor
from entrotex.images.sampling import Sampling
from entrotex.models.recipe import resolve_recipe
from entrotex.workflows.detector import TileDetector
from entrotex.workflows.predict import predict
from entrotex.workflows.train import train
from pictures import frame_folders, frames, save

IMAGES, MASKS = frames(9)
QUICK = {"features": ["dispersion_entropy", "intensity"], "classifier": "logistic"}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, (True, True)),
        ({"smooth": False}, (True, False)),
        ({"context": False}, (False, False)),
        ({"features": "intensity"}, (False, False)),
        ({"features": "intensity", "context": True}, (True, True)),
    ],
)
def test_context_is_on_unless_features_are_named(options, expected):
    recipe = resolve_recipe(Dataset(IMAGES, masks=MASKS), Sampling(tile=16), **options)
    assert (recipe.context, recipe.smoothing) == expected


@pytest.mark.parametrize("step", [None, 12])
def test_edge_tiles_do_not_change_the_features_of_the_others(step):
    dataset, sampling = Dataset(IMAGES[:1], masks=MASKS[:1]), Sampling(tile=16, step=step)
    features = [et.make_feature("intensity")]
    training = Extractor(sampling, features, context=True).table(dataset)
    covered = Extractor(sampling, features, True, cover_edges=True).table(dataset)
    regular = (covered.samples["origin"] % sampling.stride == 0).all(axis=1)
    assert not regular.all()
    np.testing.assert_allclose(covered.values[regular], training.values, rtol=1e-12, atol=1e-15)


def test_the_detector_maps_a_new_frame():
    [image], [mask] = frames(1, seed=3)
    detector = TileDetector(16, classifier="logistic").fit(IMAGES, MASKS)
    scores = detector.score_map(image)
    assert scores.shape == image.shape
    assert ((scores >= 0) & (scores <= 1)).all()
    assert np.mean(detector.predict([image])[0] == mask) > 0.9


def test_the_detector_works_in_cross_validation():
    assert cross_val_score(TileDetector(16, **QUICK), IMAGES, MASKS, cv=3).mean() > 0.6


def test_empty_masks_are_named_as_the_cause():
    with pytest.raises(DatasetError, match="label 0; check the masks"):
        TileDetector(16, **QUICK).fit(IMAGES, [0 * mask for mask in MASKS])


def test_predict_covers_the_edges_and_draws_each_frame(tmp_path):
    model = train(frame_folders(tmp_path / "set"), tile=16, **QUICK)
    for name in ("a/1.png", "a/1.tif", "b/1.png"):
        save(tmp_path / "new" / name, IMAGES[0])
    for _ in range(2):  # the second run must not take the first one's overlays for frames
        done = predict(model, tmp_path / "new", out=tmp_path / "new" / "out")
    table = pd.read_csv(done.path)
    assert list(table) == ["path", "label", "score", "row", "col", "p_0", "p_1"]
    assert (len(table), table.row.max(), table.col.max()) == (3 * 5 * 6, 70 - 16, 90 - 16)
    assert (table.label == (table.score > 0.5)).all()
    drawn = sorted(done.overlays.rglob("*.png"))
    names = [path.relative_to(done.overlays).as_posix() for path in drawn]
    assert names == ["a/1 (2).png", "a/1.png", "b/1.png"]
    picture = et.read_image(drawn[0]).astype(int)
    tint = picture[..., 2] - picture[..., 0]
    assert tint[MASKS[0]].mean() > 2 * tint[~MASKS[0]].mean()

"""Labels that carry no texture must not be credited to texture."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.base import BaseEstimator, TransformerMixin

import entrotex as et
from entrotex.cli.results import show_evaluation
from entrotex.extraction.loading import scrambled
from entrotex.features.geometry import Geometry
from textures import frames, texture, textures

ENTROPY = "dispersion_entropy(m=3, c=4)"
NO_GAIN = "adds nothing that can be told from zero"


def discs(radii, seed=0, blurs=(0, 0)):
    """Two classes of 20 textures inside discs."""
    rng, distance = np.random.default_rng(seed), np.hypot(*(np.indices((40, 40)) - 19.5))
    images = [texture(blur, rng, 40) for blur in blurs for _ in range(20)]
    masks = [distance < radius + rng.normal() for radius in radii for _ in range(20)]
    return et.Dataset(images, ["a"] * 20 + ["b"] * 20, masks)


def test_noise_in_masks_of_two_sizes_scores_well_and_gains_nothing(tmp_path, capsys):
    result = et.evaluate(discs((9, 15)), ENTROPY, ["logistic", "knn"], out=tmp_path)
    found = json.loads((tmp_path / "metrics.json").read_text())
    assert list(found["baselines"]) == [
        *("majority", "intensity", "geometry", "scrambled", "scrambled (knn)")
    ]
    for own in found["results"]:
        assert own["balanced_accuracy"] > 0.9
        assert set(own["gain"]) == {"over", "metric", "value", "interval"}
        assert own["gain"]["interval"][0] <= 0
    assert min(found["baselines"][name]["accuracy"] for name in ("geometry", "scrambled")) > 0.9
    show_evaluation(result)
    for text in (capsys.readouterr().out, (tmp_path / "report.html").read_text()):
        assert NO_GAIN in text
        assert "Masks were used" in text


def test_real_texture_in_masks_gains():
    data = discs((12, 12), blurs=(0.3, 1.5))
    result = et.evaluate(replace(data, masks=data.masks[:1] * 40), ENTROPY, "logistic")
    assert result.gain().value > 0.3
    assert result.gain().is_clear
    assert NO_GAIN not in result.to_html()


def test_whole_images_of_unequal_size_get_the_same_controls():
    small, large = (textures(["a"], 15, seed, side=side) for seed, side in [(0, 20), (1, 28)])
    data = ([*small.images, *large.images], ["a"] * 15 + ["b"] * 15)
    result = et.evaluate(data, ENTROPY, "logistic")
    assert result.metrics["accuracy"]["geometry"] == 1
    assert not result.gain().is_clear
    assert "geometry" not in et.evaluate(data, ENTROPY, "logistic", crop=20).metrics.index


def test_scrambling_keeps_the_region_and_its_colours():
    pixels = np.random.default_rng(0).integers(0, 255, (9, 9, 3))
    region = np.tri(9, dtype=bool)
    shuffled = scrambled(et.Image(pixels, -1, region=region)).pixels
    assert sorted(map(tuple, shuffled[region])) == sorted(map(tuple, pixels[region]))
    assert (shuffled[region] != pixels[region]).mean() > 0.8
    np.testing.assert_array_equal(shuffled[~region], pixels[~region])


@pytest.mark.parametrize("shape", [(5, 9), (6, 5, 9)])
def test_the_geometry_of_a_box_is_that_of_an_image_of_its_size(shape):
    framed = np.ma.array(
        np.ones(np.add(shape, 4)), mask=np.pad(np.zeros(shape), 2, constant_values=1)
    )
    np.testing.assert_allclose(*Geometry().transform([np.ones(shape), framed]), atol=1e-7)


def test_a_study_has_the_same_baselines_and_gain():
    best = et.study(discs((9, 15)), ENTROPY, "logistic").recommendation
    assert set(best.baselines) == {"majority", "intensity", "geometry", "scrambled"}
    assert not best.gain.is_clear


def test_a_study_does_not_recommend_ignoring_the_rare_class():
    data = textures(("common", "rare"), 100, gap=0.04).take(range(120))
    variants = ["logistic(C=1e-6)", "logistic(class_weight='balanced')"]
    found = et.study(data, "dispersion_entropy(c=3)", variants)
    assert "balanced" in found.recommendation.classifier
    ignoring = found.results.iloc[0]
    assert (ignoring["accuracy"], ignoring["balanced_accuracy"]) == (25 / 30, 0.5)
    assert (
        "balanced"
        not in et.study(
            data, "dispersion_entropy(c=3)", variants, preset="paper"
        ).recommendation.classifier
    )


class Memory(TransformerMixin, BaseEstimator):
    """Gives away the label of any sample that it was fitted on, and noise for others."""

    def fit(self, X, y):
        self.known_ = {image.tobytes(): float(y[i] == max(y)) for i, image in enumerate(X)}
        return self

    def transform(self, X):
        return [[self.known_.get(image.tobytes(), image[0, 0] % 16 / 80)] for image in X]


def test_a_study_fits_a_feature_that_learns_within_each_inner_fold():
    found = et.study(textures(("a", "b"), 20, gap=0), Memory(), "decision_tree")
    assert found.recommendation.validation_accuracy < 0.7


def test_a_tile_threshold_is_set_on_tiles_that_no_feature_has_learned():
    # On seen tiles the scores are near 0 and 1, and on unseen ones all are low.
    assert et.train(frames(), Memory(), "logistic", tile=16).fitted.threshold < 0.25


@pytest.mark.parametrize("column", ["group", "patient", "group_id", "Subject ID", None])
def test_arbitrary_labels_by_patient_stay_at_chance(tmp_path, column):
    rng, rows = np.random.default_rng(0), []
    for patient in range(40):
        picture = texture(rng.uniform(0.3, 2), rng)
        for turn in range(3):
            path = tmp_path / "ab"[patient % 2] / f"patient{patient}" / f"{turn}.png"
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(np.rot90(picture, turn)).save(path)
            rows.append((str(path), "ab"[patient % 2], patient))
    data = pd.DataFrame(rows, columns=["path", "label", column]) if column else tmp_path
    options = {"features": "dispersion_entropy(c=3, scales=2)", "classifiers": "knn(n_neighbors=1)"}
    result = et.evaluate(data, **options)
    assert (result.data.unit, result.data.units) == ("group", 40)
    assert result.metrics["accuracy"].iloc[0] < 0.7
    assert et.evaluate(data, group="none", **options).metrics["accuracy"].iloc[0] > 0.85

import numpy as np
import pandas as pd
import pytest
from sklearn.svm import LinearSVC

from entrotex.datasets.dataset import Dataset
from entrotex.errors import DatasetError, EntrotexWarning, ImageError, ModelError, ParameterError
from entrotex.images.sampling import Sampling
from entrotex.models.recipe import resolve_recipe
from entrotex.workflows.predict import predict
from entrotex.workflows.train import train
from pictures import class_folders, labelled, save

FEATURE = "dispersion_entropy(c=[3, 5], scales=2)"
IMAGES, LABELS = labelled(8, 48)


def test_the_defaults_classify_new_images():
    images, labels = labelled(5, 48, seed=1)
    assert np.mean(train((IMAGES, LABELS)).predict(images) == labels) > 0.9


def test_the_model_remembers_its_crop():
    model = train((IMAGES, LABELS), FEATURE, "logistic", crop=40)
    padded = [np.pad(image, 9) for image in IMAGES]
    np.testing.assert_array_equal(model.predict_proba(padded), model.predict_proba(IMAGES))


def test_a_classifier_without_probabilities_still_has_scores():
    table = train((IMAGES, LABELS), FEATURE, LinearSVC()).predict_table(IMAGES)
    assert list(table) == ["path", "label", "score", "p_brick", "p_grass", "p_gravel"]
    assert table.score.between(1 / 3, 1).all()


def test_selection_keeps_names_for_the_rules():
    model = train((IMAGES, LABELS), FEATURE, "mamdani", select="centre_distance(k=2)")
    kept = [model.table.names[place] for place in model.fitted.kept]
    assert len(kept) == 2
    assert model.classifier.rule_base_.feature_names == kept


def test_undefined_values_warn_and_do_not_stop_training():
    with pytest.warns(EntrotexWarning):
        model = train((IMAGES, LABELS), [FEATURE, "sample_entropy(m=3, r=0.01)"], "svm", crop=20)
    assert np.isnan(model.table.values).any()
    assert np.isfinite(model.fitted.predict(model.table).values).all()


def test_brightness_features_refuse_another_range():
    model = train((IMAGES, LABELS), "intensity", "logistic")
    image = IMAGES[0]
    for same in (image * np.uint16(257), image / 255):
        np.testing.assert_allclose(model.predict_proba(same), model.predict_proba(image))
    assert len(model.predict([image // 40])) == 1
    for other in (image * np.uint16(16), image.astype(float)):
        with pytest.raises(ImageError, match="not the one that the model was trained on"):
            model.predict(other)
    with pytest.raises(DatasetError, match="different ranges"):
        train(([image.astype(float), *IMAGES[1:]], LABELS), "intensity", "logistic")


def test_entropy_features_take_any_range():
    model = train((IMAGES, LABELS), FEATURE, "logistic")
    deep = [image * np.uint16(16) for image in IMAGES]
    np.testing.assert_allclose(model.predict_proba(deep), model.predict_proba(IMAGES))


def test_a_model_of_regions_insists_on_masks():
    masks = [np.tri(48, dtype=bool)] * len(IMAGES)
    model = train(Dataset(IMAGES, LABELS, masks), FEATURE, "logistic")
    with pytest.raises(ModelError, match="--masks"):
        model.predict(IMAGES)
    masked = [np.ma.MaskedArray(image * masks[0], ~masks[0]) for image in IMAGES]
    np.testing.assert_array_equal(model.predict_proba(masked), model.predict_proba(IMAGES, masks))


def test_a_colour_model_refuses_grey_images():
    colour = [np.dstack([image, image.T, image[::-1]]) for image in IMAGES]
    model = train((colour, LABELS), "dispersion_entropy(color='rgb')", "logistic")
    with pytest.raises(ImageError, match="it is grey, and the model was trained in colour"):
        model.predict(IMAGES[0])


def test_colour_is_chosen_only_for_colour_sets():
    colour = [np.dstack([image, image.T, image[::-1]]) for image in IMAGES]
    for images, is_colour in [(colour, True), (IMAGES, False), (colour[:8] + IMAGES[8:], False)]:
        [feature] = resolve_recipe(Dataset(images, LABELS), Sampling()).features
        assert ("color" in feature.params) == is_colour


@pytest.mark.parametrize(
    ("labels", "options", "error", "message"),
    [
        (["a"] * 24, {}, DatasetError, "one class"),
        (["lone", *LABELS[1:]], {}, DatasetError, "'lone' has only one image"),
        (LABELS, {"tile": 16}, DatasetError, "has no masks"),
        (LABELS, {"context": True}, ParameterError, "context applies to tiles"),
        (LABELS, {"classifier": "svn"}, ParameterError, "svm"),
        (LABELS, {"classifier": "svm(C=-1)"}, ParameterError, "'C' parameter"),
        (LABELS, {"select": "centre_distance(n=1)"}, ParameterError, "no parameter 'n'"),
        (LABELS, {"select": "best"}, ParameterError, "centre_distance"),
    ],
)
def test_what_cannot_work_is_named(labels, options, error, message):
    with pytest.raises(error, match=message):
        train((IMAGES, labels), FEATURE, **options)


def test_predict_writes_what_it_can_and_lists_the_rest(tmp_path):
    folder = class_folders(tmp_path / "set", 3)
    model = train(folder, "intensity", "logistic")
    expected = model.predict_table(folder)
    save(folder / "deep.png", IMAGES[0].astype(np.uint16))
    done = predict(model, folder, out=tmp_path / "out")
    pd.testing.assert_frame_equal(pd.read_csv(done.path), expected)
    assert pd.read_csv(done.failures_path).path.tolist() == [str(folder / "deep.png")]
    with pytest.raises(ImageError, match="range"):
        predict(model, folder / "deep.png", out=tmp_path / "other")
    assert not (tmp_path / "other").exists()

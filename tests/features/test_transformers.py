import inspect
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import entrotex as et
from crops import continuous, crop, disc
from entrotex import features
from entrotex.errors import ImageError, ParameterError
from entrotex.features._grids import expand
from entrotex.features.base import columns_of
from entrotex.images.arrays import open_array
from entrotex.plugins.components import learns
from entrotex.testing import images
from pictures import labelled, save

MEASURES = [name for name in et.list_features() if name in et.__all__]
COLOUR = np.dstack([crop("brick"), crop("grass"), crop("gravel")])


@pytest.mark.parametrize("name", MEASURES)
def test_a_transformer_has_its_functions_parameters_and_values(name):
    function, feature = getattr(et, name), et.make_feature(name)
    own = {key: p.default for key, p in inspect.signature(function).parameters.items()}
    shared = {key: own[key] for key in own.keys() - {"image", "mask", "return_error"}}
    assert feature.get_params() == shared | {"color": "grey"}
    image = crop("brick")
    row = feature.set_params(scales=2).transform([image])[0]
    np.testing.assert_array_equal(row, function(image, scales=2))


@settings(max_examples=15)
@given(images(min_side=12, max_side=30))
def test_a_grid_equals_its_single_calls(image):
    grids = {
        "fuzzy_entropy": {
            "m": [1, 2],
            "r": [0.1, 0.5],
            "n": [2, 3.5],
            "normalize": ["zscore", "unit"],
        },
        "dispersion_entropy": {
            "shape": [(1, 3), (2, 2)],
            "c": [3, 6],
            "renormalize": [False, True],
        },
        "renyi_entropy": {"order": [0.5, 2], "composite": [None, "mean"]},
    }
    for name, grid in grids.items():
        feature = et.make_feature(name, scales=[1, 3], **grid)
        singles = [
            getattr(et, name)(image, scales=[c.scale], **c.setting)[0] for c in feature.columns()
        ]
        np.testing.assert_allclose(
            feature.transform([image])[0], singles, rtol=1e-5 if image.dtype.kind == "f" else 1e-12
        )


# A noisy ramp's distances come in clusters that are narrower than a bin.
@pytest.mark.parametrize("picture", [crop("grass", 50), 3 * np.indices((60, 60))[0]])
def test_a_grid_of_a_float_image_keeps_its_accuracy(picture):
    image = continuous(picture)
    feature = et.make_feature("fuzzy_entropy", m=[1, 2, 4], r=[0.05, 3, 50], n=[2, 5])
    singles = [et.fuzzy_entropy(image, **column.setting) for column in feature.columns()]
    np.testing.assert_allclose(feature.transform([image])[0], singles, rtol=1e-5)


def test_names_tell_setting_scale_and_channel():
    feature = et.make_feature("fuzzy_entropy", m=[1, 2], r=np.float64(0.5), scales=2, color="hsv")
    table = feature.set_output(transform="pandas").transform([COLOUR, crop()])
    assert table.shape == (2, 12)
    hue = table.loc[0, "fuzzy_entropy_m=2_r=0.5_scale=2_V"]
    assert hue == pytest.approx(et.fuzzy_entropy(COLOUR.max(axis=2), r=0.5, scales=2)[1])


def test_every_form_of_batch(tmp_path):
    feature, stack = et.make_feature("dispersion_entropy"), np.moveaxis(COLOUR, 2, 0)
    paths = [save(tmp_path / f"{i}.png", image) for i, image in enumerate(stack)]
    expected = [[et.dispersion_entropy(image)] for image in stack]
    frame = pd.DataFrame({"path": map(str, paths)})
    for batch in (
        stack,
        list(stack),
        iter(stack),
        paths,
        frame,
        frame.path,
        np.array(frame.path, str),
    ):
        np.testing.assert_array_equal(feature.transform(batch), expected)
    assert feature.transform([]).shape == (0, 1)


def test_masked_arrays_carry_their_regions():
    inside = disc((40, 40))
    masked = np.ma.array(COLOUR, mask=np.dstack([~inside] * 3))
    row = et.make_feature("fuzzy_entropy", color="rgb").transform([masked])[0]
    assert list(row) == [et.fuzzy_entropy(COLOUR[..., c], mask=inside) for c in range(3)]


def test_errors_name_the_image(tmp_path):
    feature = et.make_feature("fuzzy_entropy", scales=5)
    with pytest.raises(ImageError, match=r"image 1: the 9×9 image is too small"):
        feature.transform([crop(), crop(height=9)])
    with pytest.raises(ImageError, match=r"small\.png: the 9×9"):
        feature.transform([crop(), save(tmp_path / "small.png", crop(height=9))])
    for one in (crop(), COLOUR):
        with pytest.raises(ImageError, match="looks like one image"):
            feature.transform(one)
    with pytest.raises(ImageError, match="not one str"):
        feature.transform("small.png")


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"m": []}, "list of 1 to"),
        ({"r": [0.1, 0.1]}, "different values"),
        ({"m": [1, 0]}, "m must be"),
        ({"color": "gray"}, "one of 'grey', 'rgb', 'hsv'"),
        ({"r": range(1, 10**12)}, "list of 1 to 4,096"),
        ({"r": range(1, 100), "n": range(1, 100)}, "9,801 settings; the limit is 4,096"),
        ({"r": range(1, 2000), "scales": 100}, "199,900 columns; the limit is 100,000"),
    ],
)
def test_bad_grids_are_refused_at_fit(params, message):
    with pytest.raises(ParameterError, match=message):
        et.make_feature("fuzzy_entropy", **params).fit([])


def test_in_a_pipeline_under_grid_search():
    samples, labels = labelled(8)
    pipeline = make_pipeline(et.make_feature("fuzzy_entropy", scales=2), et.make_classifier("knn"))
    grid = {"fuzzyentropy__m": [1, [1, 2]]}
    search = GridSearchCV(clone(pipeline), grid, cv=2).fit(samples, labels)
    assert search.best_score_ > 0.6
    assert list(pickle.loads(pickle.dumps(search)).predict(samples)) == list(
        search.predict(samples)
    )


@pytest.mark.parametrize("name", sorted(set(features.__all__) - {"Texture"}))
def test_a_docstring_stands_alone(name):
    kind = getattr(features, name)
    listed = re.findall(r"^(\w+) : ", inspect.getdoc(kind), re.MULTILINE)
    assert sorted(listed) == sorted(kind().get_params())
    assert ">>> " in kind.__doc__
    assert ":func:" not in kind.__doc__


def test_a_subclass_keeps_its_own_constructor():
    class Coarse(features.FuzzyEntropy):
        def __init__(self, r=0.5):
            super().__init__(r=r)

    class Coarser(Coarse):
        pass

    assert Coarser().get_params() == {"r": 0.5}


@pytest.mark.parametrize("shape", [(9, 11), (9, 11, 1), (9, 11, 3), (9, 11, 4), (7, 9, 11)])
def test_small_images_in_a_list_measure_as_each_does_alone(shape):
    images = list(np.random.default_rng(0).integers(0, 99, (5, *shape), np.uint8))
    for image in images if shape[-1] == 4 else ():
        image[..., 3] = 255 * (image[..., 3] > 0)
    feature = et.make_feature("dispersion_entropy", color=["grey", "rgb"])
    alone = [feature.transform([open_array(image)])[0] for image in images]
    np.testing.assert_array_equal(feature.transform(images), alone)


def test_a_list_is_a_grid_unless_it_is_what_the_default_is():
    defaults = {"layers": (100,), "kernel": [[1, 1]]}
    single = {"layers": [5, 5], "kernel": [[1], [2]]}
    assert expand(single | {"k": range(2)}, defaults) == [single | {"k": k} for k in (0, 1)]
    assert expand({"layers": [[5], [5, 5]]}, defaults) == [{"layers": [5]}, {"layers": [5, 5]}]


class MeanColour(TransformerMixin, BaseEstimator):
    """Gives no table for grey images."""

    def fit(self, X, y=None):
        return self

    def transform(self, X):
        return np.array([image.mean(axis=(0, 1)) for image in X])


class StrictMeanColour(MeanColour):
    def transform(self, X):
        return super().transform([image[:, :, :3] for image in X])


@pytest.mark.parametrize("transformer", [MeanColour(), StrictMeanColour()])
def test_a_colour_only_transformer_is_accepted(transformer):
    assert len(columns_of(transformer)) == 3
    assert not learns(transformer)

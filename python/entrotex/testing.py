"""Checks and Hypothesis strategies for plugin authors. They need the ``testing`` extra.

One line tests a plugin's contract, and the invariants that it claims::

    def test_roughness():
        check_feature("roughness", invariants=["storage", "offset"])
"""

import tempfile
import warnings
from collections.abc import Callable, Iterable
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter
from sklearn.base import clone, is_classifier
from sklearn.utils import get_tags

from entrotex._checks import choice, integer
from entrotex.errors import EntrotexWarning
from entrotex.features.base import ImageFeature, columns_of, trial_image
from entrotex.images.image import Image
from entrotex.measures.inputs import Array
from entrotex.plugins import registry
from entrotex.plugins.function import feature_class

__all__ = [
    "INVARIANTS",
    "check_classifier",
    "check_feature",
    "images",
    "masks",
    "size_drift",
    "volumes",
]

#: For each invariant, other forms of an 8-bit image that must give the same values.
INVARIANTS: dict[str, Callable[[Array], list[Array]]] = {
    "storage": lambda image: [image.astype(np.uint16) * 257, image / 255, image / np.float32(255)],
    "gain": lambda image: [image.astype(np.uint16) * 16, image.astype(np.int64), image * 0.37],
    "offset": lambda image: [image.astype(np.int64) - 300, image + 0.25],
    "transposition": lambda image: [image.swapaxes(0, 1)],
    "rotation": lambda image: [np.rot90(image, turns) for turns in (1, 2, 3)],
}


@st.composite
def images(
    draw: st.DrawFn,
    min_side: int = 8,
    max_side: int = 24,
    dtypes: Iterable[Any] = (np.uint8, np.uint16, np.float32, np.float64),
    colour: bool = False,
    extremes: bool = False,
) -> Array:
    """Draw images: noisy, smooth, two-level, sparse or constant, with floats in 0..1.

    With `extremes`, some have a few far outliers, and some a large offset, as their type allows.
    """
    sides = st.integers(min_side, max_side)
    return _pixels(draw, (draw(sides), draw(sides), *([3] if colour else [])), dtypes, extremes)


@st.composite
def volumes(
    draw: st.DrawFn,
    min_side: int = 5,
    max_side: int = 10,
    dtypes: Iterable[Any] = (np.uint8, np.int16, np.float32, np.float64),
    extremes: bool = False,
) -> Array:
    """Draw grey volumes of the kinds that `images` draws, as (slices, rows, columns)."""
    sides = st.integers(min_side, max_side)
    return _pixels(draw, (draw(sides), draw(sides), draw(sides)), dtypes, extremes)


def _pixels(
    draw: st.DrawFn, shape: tuple[int, ...], dtypes: Iterable[Any], extremes: bool
) -> Array:
    dtype = np.dtype(draw(st.sampled_from(list(dtypes))))
    kind = draw(st.sampled_from(["noisy", "smooth", "faint", "two-level", "sparse", "constant"]))
    random = np.random.default_rng(draw(st.integers(0, 2**32 - 1)))
    noise = random.random(shape)
    walk = random.normal(size=shape).cumsum(axis=0).cumsum(axis=1)
    values = {
        "noisy": noise,
        "smooth": (walk - walk.min()) / (np.ptp(walk) or 1),
        "faint": 0.5 + 0.03 * noise,
        "two-level": (noise > 0.5) * 0.75,
        "sparse": noise * (random.random(shape) < 0.15),
        "constant": np.full(shape, noise.flat[0]),
    }[kind]
    extreme = draw(st.sampled_from([None, "outliers", "offset"])) if extremes else None
    if dtype.kind == "f":
        values = values + (extreme == "offset") * 1e-3 / np.finfo(dtype).eps
        outliers = [1e7, -1e7, 1e20, -3e38] if dtype.itemsize > 2 else [6e4]
    else:
        lowest, highest = np.iinfo(dtype).min, np.iinfo(dtype).max
        top = min(highest // (16 if extreme else 1), 65535)
        values = np.round(values * top).astype(dtype) + (extreme == "offset") * (highest // 8)
        outliers = [lowest, highest]
    image: Array = values.astype(dtype)
    if extreme == "outliers":
        for outlier in draw(st.lists(st.sampled_from(outliers), min_size=1, max_size=3)):
            image.flat[random.integers(image.size)] = outlier
    return image


@st.composite
def masks(draw: st.DrawFn, shape: tuple[int, ...], solid: int = 6, axes: int = 2) -> Array:
    """Draw boolean masks with ragged edges and holes, and one whole square of side `solid`.

    A mask spans the first `axes` of `shape`: give 3 for a volume, which gets a whole cube.
    """
    shape = shape[:axes]
    random = np.random.default_rng(draw(st.integers(0, 2**32 - 1)))
    gaps = np.moveaxis(np.indices(shape), 0, -1) / shape - random.random(axes)
    inside: Array = np.linalg.norm(gaps, axis=-1) < draw(st.floats(0.2, 1.5))
    inside &= random.random(shape) >= draw(st.sampled_from([0, 0.02, 0.1]))
    corner = [draw(st.integers(0, max(0, side - solid))) for side in shape]
    inside[tuple(slice(start, start + solid) for start in corner)] = True
    return inside


_KINDS: dict[str, Callable[[int], st.SearchStrategy[Array]]] = {
    "grey": lambda side: images(side, side + 16, [np.uint8]),
    "colour": lambda side: images(side, side + 16, [np.uint8], colour=True),
    "volumes": lambda side: volumes(side, side + 4, [np.uint8]),
}


def check_feature(
    feature: Any,
    *,
    invariants: Iterable[str] = (),
    takes: Iterable[str] = ("grey", "masks"),
    min_side: int = 32,
    rtol: float = 1e-6,
    atol: float = 1e-9,
    max_examples: int = 10,
) -> None:
    """Raise AssertionError if a feature breaks its contract or one of `invariants`.

    The contract: one row an image and one named column a value, whatever else is in the batch;
    the same values from a clone, a pickled copy, a stack, a file and any memory layout; the image
    left as it was; and no regard for pixels outside a mask.

    Parameters
    ----------
    feature : str, function, class or transformer
    invariants : names from `INVARIANTS`
        "storage", "gain", "offset", "transposition" and "rotation".
    takes : some of "grey", "colour", "volumes" and "masks"
        The kinds of image to try and, with "masks", regions of each. Volumes have a spacing.
    min_side : int
        The smallest image that the feature can measure.
    rtol, atol : float
        How far values may differ and still be the same.
    max_examples : int
        How many images to draw. They are the same in every run.
    """
    claimed = [choice("each of invariants", name, INVARIANTS) for name in invariants]
    takes = [choice("each of takes", name, (*_KINDS, "masks")) for name in takes]
    kinds = [kind for kind in _KINDS if kind in takes] or ["grey"]
    transformer = _transformer(feature)
    if get_tags(transformer).requires_fit:
        transformer.fit([_trial(kinds[0], min_side + extra) for extra in range(8)], [0, 1] * 4)
    names = [column.name for column in columns_of(transformer)]
    assert len(set(names)) == len(names), f"the names of the columns repeat: {names}"

    def table(inputs: Any, measure: Any = transformer) -> Array:
        if isinstance(measure, ImageFeature) and isinstance(inputs, list) and kind == "volumes":
            inputs = [Image(volume, spacing=(2.0, 0.5, 0.5)) for volume in inputs]
        return np.asarray(measure.transform(inputs), dtype=np.float64)

    def expect(values: Array, inputs: Any, change: str, measure: Any = transformer) -> None:
        got = table(inputs, measure)
        assert got.shape == values.shape, f"{change}: got shape {got.shape}, not {values.shape}"
        np.testing.assert_allclose(got, values, rtol, atol, err_msg=f"{change} changed the values")

    @settings(
        max_examples=max_examples,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
        report_multiple_bugs=False,
    )
    @given(st.data())
    def check(data: st.DataObject) -> None:
        image = data.draw(_KINDS[kind](min_side))
        given = image.copy()
        row = table([given])
        assert row.shape == (1, len(names)), f"{len(names)} columns, but a table of {row.shape}"
        assert np.array_equal(given, image), "the feature wrote to its image"
        other = _trial(kind, min_side + 3)
        both = np.vstack([table([other]), row])
        expect(both, [other, image], "another image in the batch")
        if kind != "volumes":
            expect(row, image[None], "passing a stack")
        expect(row, [np.asfortranarray(image)], "the memory layout")
        expect(row, [image], "pickling", cloudpickle.loads(cloudpickle.dumps(transformer)))
        if not get_tags(transformer).requires_fit:
            expect(row, [image], "cloning", clone(transformer))
        if get_tags(transformer).input_tags.string and kind != "volumes":
            with tempfile.TemporaryDirectory() as folder:
                expect(row, [_saved(image, Path(folder))], "reading it from a file")
        if "masks" in takes:
            outside = ~data.draw(masks(image.shape, min_side, 3 if kind == "volumes" else 2))
            outside = np.broadcast_to(outside.T, image.shape[::-1]).T
            region = table([np.ma.array(image, mask=outside)])
            repainted = np.ma.array(np.where(outside, 255 - image, image), mask=outside)
            expect(region, [repainted], "repainting outside the mask")
            expect(row, [np.ma.array(image, mask=False)], "a mask that hides nothing")
        for name in claimed:
            for variant in INVARIANTS[name](image):
                expect(row, [variant], f"{name} ({variant.dtype})")

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", EntrotexWarning)  # Undefined values are allowed.
        for kind in kinds:  # noqa: B007
            check()


def size_drift(feature: Any, *, small: int = 48, large: int = 192, textures: int = 128) -> Array:
    """Give how far each column moves between small and large samples of the same textures.

    A column that measures texture stays near 0, and one that measures size does not: an entropy
    of counted patterns, for one, grows with their number. The textures are built-in random
    fields, whose statistics are the same everywhere. The small samples tile the large ones.

    Parameters
    ----------
    feature : str, function, class or transformer
    small, large : int
        The sides of the samples, in pixels.
    textures : int
        How many to draw. They are the same in every run, and with more, less is left to chance.

    Returns
    -------
    (columns,) array of float64
        The distance between the column's mean over the small samples and over the large, divided
        by its deviation across the textures. It is NaN for a column that has undefined values.

    Examples
    --------
    >>> def levels(image):
    ...     return {"mean": image.mean(), "distinct": len(np.unique(image))}
    >>> (size_drift(levels, textures=16) > 0.25).tolist()
    [False, True]
    """
    small = integer("small", small, 1, 512)
    large = integer("large", large, small, 512)
    fields, across = _random_fields(large, integer("textures", textures, 2, 1000)), large // small
    tiles = fields[:, : across * small, : across * small].reshape(-1, across, small, across, small)
    transformer = _transformer(feature)
    if get_tags(transformer).requires_fit:
        transformer.fit(list(fields), np.arange(len(fields)) % 2)
    of_small, of_large = (
        np.asarray(transformer.transform(list(samples)), dtype=np.float64)
        for samples in (tiles.swapaxes(2, 3).reshape(-1, small, small), fields)
    )
    # The floors are for a column that shows something rare, and one that only rounding moves.
    floor = of_small.std(axis=0) / across + 1e-6 * np.abs(of_small).mean(axis=0) + 1e-300
    deviation = np.maximum(of_large.std(axis=0), floor)
    return np.asarray(np.abs(of_small.mean(axis=0) - of_large.mean(axis=0)) / deviation)


def _random_fields(side: int, count: int) -> Array:
    """Give 8-bit textures of any grain and contrast: cloudy, veined, spotted and patchy in turn."""
    random, fields = np.random.default_rng(0), []
    forms: list[Any] = [
        np.positive,
        np.abs,
        lambda z: np.maximum(z - 1, 0),
        lambda z: np.tanh(4 * z),
    ]
    for form in islice(cycle(forms), count):
        blur, contrast = 0.5 * 2 ** random.uniform(0, 3, 2), 2 ** random.uniform(1, 5)
        field = gaussian_filter(random.normal(size=(side, side)), blur, mode="wrap")
        field = form(field / field.std())
        field = (field - field.mean()) / field.std() + random.normal(0, 0.1, field.shape)
        fields.append(random.uniform(60, 160) + contrast * field)
    return np.round(fields).clip(0, 255).astype(np.uint8)


def check_classifier(classifier: Any, *, sklearn_checks: bool = False) -> None:
    """Raise AssertionError if a classifier cannot serve in entrotex's workflows.

    It must be a scikit-learn classifier that learns well-separated classes, two or more, with text
    labels; gives finite scores of the right shape; predicts each sample on its own; and predicts
    the same after pickling, and after refitting with the same ``random_state``.

    Parameters
    ----------
    classifier : str, class, factory or estimator
    sklearn_checks : bool
        Also run scikit-learn's own, slower, ``check_estimator``.
    """
    if isinstance(classifier, str):
        classifier = registry.make_classifier(classifier)
    elif isinstance(classifier, type) or not hasattr(classifier, "fit"):
        classifier = classifier()
    assert is_classifier(classifier), "it must inherit from sklearn.base.ClassifierMixin"
    seeds = {key: 0 for key in classifier.get_params() if key.endswith("random_state")}
    model = clone(classifier).set_params(**seeds)
    for names in (["stroma", "epithelium"], ["NA", "01", "=x"]):
        _check_learning(model, names)
    if sklearn_checks:
        from sklearn.utils.estimator_checks import check_estimator

        # A weight acts like repetition only roughly in scikit-learn's own SVMs and forests.
        inexact = {"check_sample_weight_equivalence_on_dense_data": "holds only roughly"}
        check_estimator(model, expected_failed_checks=inexact, on_skip=None)


def _check_learning(model: Any, names: list[str]) -> None:
    classes = np.arange(150) % len(names)
    table = np.random.default_rng(0).normal(size=(150, 4)) + 6 * np.eye(4)[classes]
    labels, train, test = np.array(names)[classes], slice(120), slice(120, None)
    given = table.copy()
    fitted = clone(model).fit(given[train], labels[train])
    predicted = fitted.predict(given[test])
    assert np.array_equal(given, table), "the classifier wrote to its table"
    assert list(fitted.classes_) == sorted(names), "classes_ must list the labels in order"
    assert np.mean(predicted == labels[test]) >= 0.8, "it did not learn well-separated classes"
    for change, again in {
        "predicting one by one": [fitted.predict(row[None])[0] for row in table[test]],
        "pickling": cloudpickle.loads(cloudpickle.dumps(fitted)).predict(table[test]),
        "refitting": clone(model).fit(table[train], labels[train]).predict(table[test]),
    }.items():
        assert np.array_equal(again, predicted), f"{change} changed the predictions"
    if hasattr(fitted, "predict_proba"):
        shares = fitted.predict_proba(table[test])
        assert shares.shape == (len(predicted), len(names)), "predict_proba needs a column a class"
        assert np.allclose(shares.sum(axis=1), 1), "each row of predict_proba must sum to 1"


def _transformer(feature: Any) -> Any:
    if isinstance(feature, str):
        return registry.make_feature(feature)
    if isinstance(feature, type):
        return feature()
    if hasattr(feature, "transform"):
        return clone(feature)
    return feature_class(feature, getattr(feature, "__name__", "feature"), "under test")()


def _trial(kind: str, side: int) -> Array:
    grey = trial_image(side)
    if kind == "volumes":
        return np.stack([np.roll(grey, shift) for shift in range(side)])
    return np.dstack([grey, grey.T, grey[::-1]]) if kind == "colour" else grey


def _saved(image: Array, folder: Path) -> Path:
    import PIL.Image

    PIL.Image.fromarray(image).save(folder / "image.png")
    return folder / "image.png"

"""Every choice between a data set and a model, settled once for evaluate and train alike."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from entrotex.datasets.dataset import Dataset
from entrotex.errors import DatasetError, ImageError, ParameterError
from entrotex.extraction.extractor import Extractor
from entrotex.extraction.loading import load_image
from entrotex.features.base import ImageFeature
from entrotex.images.colour import is_colour
from entrotex.images.sampling import Sampling
from entrotex.measures.parameters import integer
from entrotex.plugins.components import (
    Component,
    as_classifier,
    as_component,
    as_components,
    as_features,
    as_selector,
    describe,
    learns,
)
from entrotex.plugins.spec import Spec

_COLOUR_SAMPLE = 48
COLOUR_SHARE = 0.9  # with more grey images than the rest, colour would tell where they came from


@dataclass(frozen=True)
class Recipe:
    """How a model is made. Features, classifier and selector are each a `Spec` or an estimator.

    Attributes
    ----------
    sampling : Sampling
    features : tuple
    classifier : Spec or estimator
    selector : Spec or estimator, optional
    context : bool
        Whether tiles get context columns.
    smoothing : bool
        Whether each tile's score is averaged with its neighbours'.
    seed : int
        For every random state that was left open.
    """

    sampling: Sampling
    features: tuple[Component, ...]
    classifier: Component
    selector: Component | None = None
    context: bool = False
    smoothing: bool = False
    seed: int = 0

    @property
    def smoothing_grid(self) -> tuple[int, int] | None:
        """The tiles' side and step, if their scores are smoothed."""
        tile = self.sampling.tile
        return (tile, self.sampling.stride) if tile and self.smoothing else None

    def extractor(self) -> Extractor:
        """Give what measures the samples. Features that learn are yet to be fitted."""
        return Extractor(self.sampling, as_features(self.features), self.context)

    def describe(self) -> dict[str, Any]:
        """Give the settings as plain values, for a person to read."""
        return {
            **vars(self.sampling),
            "features": [describe(feature) for feature in self.features],
            "classifier": describe(self.classifier),
            "select": None if self.selector is None else describe(self.selector),
            "context": self.context,
            "smooth": self.smoothing,
            "seed": self.seed,
        }


def resolve_recipe(
    dataset: Dataset,
    sampling: Sampling,
    features: Any = None,
    classifier: Any = None,
    select: Any = None,
    context: bool | None = None,
    smooth: bool | None = None,
    seed: int = 0,
) -> Recipe:
    """Fill in the defaults, and refuse what cannot work before anything is measured.

    Context is on for tiles if no feature is named, and smoothing follows context.
    """
    check_labels(dataset, sampling)
    named = as_components(features)
    context = resolve_context(sampling, context, features_named=bool(named))
    if smooth and not sampling.tile:
        raise ParameterError("smooth applies to tiles; give tile as well")
    if sampling.tile and sampling.stride > sampling.tile:
        raise ParameterError(
            f"step must be at most the tile's {sampling.tile}, or predictions would leave gaps; "
            f"got {sampling.step}"
        )
    if classifier is None:
        classifier = "blend" if sampling.tile else "auto"
    recipe = Recipe(
        sampling,
        named or default_features(dataset, sampling),
        as_component(classifier),
        as_component(select),
        context,
        smoothing=context if smooth is None else bool(smooth),
        seed=integer("seed", seed, 0, 2**32 - 1),
    )
    for feature in as_features(recipe.features):
        if isinstance(feature, ImageFeature) and not learns(feature):
            feature.columns()
    as_classifier(recipe.classifier)
    if recipe.selector is not None:
        as_selector(recipe.selector)
    return recipe


def resolve_context(sampling: Sampling, context: bool | None, *, features_named: bool) -> bool:
    """Settle whether tiles get context columns."""
    if context and not sampling.tile:
        raise ParameterError("context applies to tiles; give tile as well")
    return bool(sampling.tile and not features_named if context is None else context)


def default_features(dataset: Dataset, sampling: Sampling) -> tuple[Component, ...]:
    """Give the default features, in colour if the data set is."""
    colour = is_colour_set(dataset)
    if sampling.tile:
        return (Spec("tile_descriptor", {} if colour else {"color": "grey"}),)
    return (Spec("texture", {"color": "rgb"} if colour else {}),)


def is_colour_set(dataset: Dataset) -> bool:
    """Tell from images spread through a data set whether nearly all are in colour."""
    votes = []
    for index in np.unique(np.linspace(0, len(dataset) - 1, _COLOUR_SAMPLE).astype(int)):
        try:
            image = load_image(dataset.images[index])
        except ImageError:
            continue  # reported when it is measured
        if image.pixels.min() != image.pixels.max():  # a blank frame is neither
            votes.append(is_colour(image))
        if votes.count(False) > (1 - COLOUR_SHARE) * _COLOUR_SAMPLE:
            break
    return bool(votes) and bool(np.mean(votes) >= COLOUR_SHARE)


def check_labels(dataset: Dataset, sampling: Sampling) -> None:
    """Refuse a data set that cannot teach a classifier under this sampling."""
    name = dataset.source or "the data set"
    if sampling.tile:
        if dataset.masks is None:
            raise DatasetError(
                f"{name} has no masks, and tiles take their labels from masks; give a folder with "
                "images/ and masks/, or a CSV file with a mask column"
            )
        return
    if dataset.labels is None:
        hint = "; to label tiles from its masks, give --tile" if dataset.masks else ""
        raise DatasetError(f"{name} has no class folders and no label column{hint}")
    counts = Counter(dataset.labels)
    if len(counts) < 2:
        raise DatasetError(f"{name} has one class, {dataset.labels[0]!r}; at least two are needed")
    for label, count in counts.items():
        if count == 1:
            raise DatasetError(
                f"the class {label!r} has only one image, "
                f"{dataset.name(dataset.labels.index(label))}; each class needs at least two"
            )

"""Every choice between a data set and a model, settled once for evaluate and train alike."""

import math
import os
import shlex
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from entrotex._checks import integer
from entrotex.datasets.columns import label_column
from entrotex.datasets.dataset import Dataset, load_dataset
from entrotex.datasets.numbers import is_number
from entrotex.errors import DatasetError, ImageError, ParameterError
from entrotex.extraction.extractor import Extractor
from entrotex.extraction.loading import load_image
from entrotex.extraction.parts import FRAME_SIDE
from entrotex.extraction.regions import arrange_regions, keep_tile_classes, settle_tile_classes
from entrotex.extraction.survey import Survey
from entrotex.features.base import CONTEXT_EDITION, ImageFeature
from entrotex.images.colour import is_colour
from entrotex.images.sampling import Sampling, are_thick
from entrotex.io.opening import as_slide, is_slide
from entrotex.models.spacing import settle_spacing, within_slices
from entrotex.plugins.components import (
    Component,
    as_classifier,
    as_component,
    as_components,
    as_features,
    as_regressor,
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
    target : str, optional
        The name of the number that is predicted. `classifier` is then a regressor.
    calibrated : bool
        Whether the scores are made probabilities on held-out training groups.
    context_edition : int
    """

    sampling: Sampling
    features: tuple[Component, ...]
    classifier: Component
    selector: Component | None = None
    context: bool = False
    smoothing: bool = False
    seed: int = 0
    target: str | None = None
    calibrated: bool = False
    context_edition: int = CONTEXT_EDITION

    @property
    def smoothing_grid(self) -> tuple[int, int] | None:
        """The tiles' side and step, if their scores are smoothed."""
        tile = self.sampling.tile
        return (tile, self.sampling.stride) if tile and self.smoothing else None

    def estimator(self) -> Any:
        """Give a new, unfitted classifier or regressor."""
        return (as_regressor if self.target else as_classifier)(self.classifier, self.seed)

    def extractor(self, features: Sequence[Any] | None = None) -> Extractor:
        """Give what measures the samples, with new features unless fitted ones are given."""
        made = as_features(self.features) if features is None else features
        return Extractor(self.sampling, made, self.context, context_edition=self.context_edition)

    def for_regions(self, survey: Survey) -> "Recipe":
        """Settle the scales that were left open, from a survey's `room`."""
        return replace(self, features=survey.settled(self.features))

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
            "target": self.target,
        }


def load_training_set(
    dataset: Any, group: str | None, classes: Any, sampling: Sampling, target: str | None = None
) -> tuple[Dataset, Sampling]:
    """Load a data set to learn from, and settle the spacing of its scans."""
    sampling = settle_tile_classes(dataset := load_dataset(dataset, group=group), sampling)
    data, sampling = settle_spacing(
        load_labelled(dataset, None, classes, sampling, target), sampling
    )
    if are_thick(sampling.spacing):
        note = "The slices are thick, so templates lie within them unless a SPEC sets planar."
        data = replace(data, notes=(*data.notes, note))
    return data, sampling


def load_labelled(
    dataset: Any, group: str | None, classes: Any, sampling: Sampling, target: str | None
) -> Dataset:
    """Load a data set, with a row for each region and the number to predict, if there is one."""
    data = arrange_regions(load_dataset(dataset, group=group), sampling, as_classes=not target)
    if classes is not None:
        data = (
            keep_tile_classes(data, classes)
            if data.tile_classes
            else load_dataset(data, classes=classes)
        )
    if target is not None:
        if sampling.tile:
            raise ParameterError("tiles take their labels from masks, and so have no target")
        data = replace(data.using(target, "gives the target"), targets=data.numbers(target))
    return data


def suited(features: tuple[Component, ...], sampling: Sampling) -> tuple[Component, ...]:
    """Give features whose templates lie within the slices, if those are thick."""
    return tuple(map(within_slices, features)) if are_thick(sampling.spacing) else features


def resolve_recipe(
    dataset: Dataset,
    sampling: Sampling,
    features: Any = None,
    classifier: Any = None,
    select: Any = None,
    context: bool | None = None,
    smooth: bool | None = None,
    seed: int = 0,
    target: str | None = None,
) -> Recipe:
    """Fill in the defaults, and refuse what cannot work before anything is measured.

    Context is on for tiles if no feature is named, and smoothing follows context.
    """
    check_labels(dataset, sampling)
    named = as_components(features)
    context = resolve_context(dataset, sampling, context, features_named=bool(named))
    if smooth and not sampling.tile:
        raise ParameterError("smooth applies to tiles; give tile as well")
    if sampling.tile and sampling.stride > sampling.tile:
        raise ParameterError(
            f"step must be at most the tile's {sampling.tile}, or predictions would leave gaps; "
            f"got {sampling.step}"
        )
    target = target or ("target" if dataset.targets else None)
    if classifier is None:
        classifier = "auto_regressor" if target else "blend" if sampling.is_detector else "auto"
    classifier = as_component(classifier)
    if target and select is not None and isinstance(as_component(select), Spec):
        raise ParameterError("the selectors that a SPEC names need classes, not a numeric target")
    recipe = Recipe(
        sampling,
        suited(named or default_features(dataset, sampling), sampling),
        classifier,
        as_component(select),
        context,
        smoothing=context if smooth is None else bool(smooth),
        seed=integer("seed", seed, 0, 2**32 - 1),
        target=target,
        calibrated=not sampling.is_detector
        and isinstance(classifier, Spec)
        and classifier.name == "auto",
    )
    for feature in as_features(recipe.features):
        if isinstance(feature, ImageFeature) and not learns(feature):
            feature.columns()
    rules = recipe.estimator().get_params().get("rules")
    if recipe.selector is not None:
        as_selector(recipe.selector)
    return replace(recipe, context_edition=_edition_of(rules)) if context else recipe


def _edition_of(rules: Any) -> int:
    """Give the latest edition of the context that has the columns which given rules read."""
    from entrotex.classifiers.fuzzy.rule_base import RuleBase
    from entrotex.features.context import context_names

    base = RuleBase.load(rules) if isinstance(rules, str | os.PathLike) else rules
    read = set(getattr(base, "feature_names", ()))
    editions = range(CONTEXT_EDITION, 0, -1) if read else [CONTEXT_EDITION]
    return max(editions, key=lambda edition: len(read.intersection(context_names([], edition))))


def resolve_context(
    dataset: Dataset, sampling: Sampling, context: bool | None, *, features_named: bool
) -> bool:
    """Settle whether tiles get context columns."""
    if context and not sampling.tile:
        raise ParameterError("context applies to tiles; give tile as well")
    if context is not None or features_named or not sampling.is_detector:
        return bool(context)
    # A whole slide is no frame to set a tile against.
    slides = (as_slide(s) if isinstance(s, str) else s for s in filter(is_slide, dataset.images))
    return all(math.prod(slide.shape) <= FRAME_SIDE**2 for slide in slides if slide)


def default_features(dataset: Dataset, sampling: Sampling) -> tuple[Component, ...]:
    """Give the default features, in colour if the data set is."""
    colour = is_colour_set(dataset, sampling)
    if sampling.is_detector:
        return (Spec("tile_descriptor", {} if colour else {"color": "grey"}),)
    return (Spec("texture", {"color": "rgb"} if colour else {}),)


def has_volumes(dataset: Dataset, sampling: Sampling) -> bool:
    """Tell whether a data set's first sound image is a volume."""
    for source in dataset.images:
        with suppress(ImageError):  # reported when it is measured
            return load_image(source, sampling).is_volume
    return False


def is_colour_set(dataset: Dataset, sampling: Sampling) -> bool:
    """Tell from images spread through a data set whether nearly all are in colour."""
    votes = []
    sources = list({s if isinstance(s, str) else id(s): s for s in dataset.images}.values())
    for index in np.unique(np.linspace(0, len(sources) - 1, _COLOUR_SAMPLE).astype(int)):
        try:
            image = load_image(sources[index], sampling).overview()
        except ImageError:
            continue  # reported when it is measured
        if image.pixels.min() != image.pixels.max():  # a blank frame is neither
            votes.append(is_colour(image))
        if image.is_volume and votes == [False]:  # each takes long to read, and few are in colour
            break
        if votes.count(False) > (1 - COLOUR_SHARE) * _COLOUR_SAMPLE:
            break
    return bool(votes) and bool(np.mean(votes) >= COLOUR_SHARE)


def check_labels(dataset: Dataset, sampling: Sampling, *, to_learn: bool = True) -> None:
    """Refuse a data set that cannot teach a model under this sampling, or even test one."""
    name = dataset.source or "the data set"
    if sampling.tile:
        if dataset.masks is None:
            raise DatasetError(
                f"{name} has no masks, and tiles take their labels from masks; give a folder with "
                "images/ and masks/, or a CSV file with a mask column"
            )
        if to_learn and len(dataset.tile_classes) == 1:
            raise DatasetError(
                f"the masks of {name} have one class, {dataset.tile_classes[0]!r}, and unannotated "
                "ground is none; to tell it from the ground, leave out --mask-label all"
            )
        return
    if dataset.targets:
        if len(set(dataset.targets)) < 2:
            raise DatasetError(f"every target in {name} is {dataset.targets[0]:g}")
        return
    if dataset.labels is None:
        hint = "; to label tiles from its masks, give --tile" if dataset.masks else ""
        if numeric := [column for column, cells in dataset.columns.items() if is_number(cells[0])]:
            hint += f"; to predict a number, give --target {shlex.quote(numeric[0])}"
        raise DatasetError(f"{name} has no class folders and no label column{hint}")
    if not to_learn:
        return
    counts = Counter(dataset.labels)
    if len(counts) < 2:
        raise DatasetError(f"{name} has one class, {dataset.labels[0]!r}; at least two are needed")
    if all(is_number(str(label)) for label in counts) and _look_continuous(counts):
        column = label_column(dataset.columns) or "label"
        raise DatasetError(
            f"the {len(counts):,} labels of {name} look like measurements, not classes; to predict "
            f"the number, give --target {shlex.quote(column)} (target= in Python)"
        )
    for label, count in counts.items():
        if count == 1:
            raise DatasetError(
                f"the class {label!r} has only one image, "
                f"{dataset.name(dataset.labels.index(label))}; each class needs at least two"
            )


def _look_continuous(counts: Counter[Any]) -> bool:
    """Tell measurements from classes that are named by numbers, such as doses or grades."""
    has_fractions = any(not str(label).lstrip("+-").isdecimal() for label in counts)
    singles = sum(count == 1 for count in counts.values())
    return (has_fractions and len(counts) > 20) or singles >= max(3, len(counts) / 4)

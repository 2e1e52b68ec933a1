"""The two axes of a study: settings of features, and variants of classifiers."""

import itertools
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from entrotex.errors import ParameterError
from entrotex.evaluation.study.presets import Preset
from entrotex.extraction.measuring import Extractor
from entrotex.plugins.components import as_classifier, as_components
from entrotex.plugins.naming import as_spec
from entrotex.plugins.spec import Spec

MAX_VARIANTS = 1000


@dataclass(frozen=True, eq=False)
class Candidate:
    """One setting of a feature, with the vector of its scales up to one.

    Attributes
    ----------
    spec : Spec
        What gives just these columns.
    grid : int
        The place of its feature among those that were measured.
    columns : list of int
        Its places among that feature's columns.
    scales : int
        The largest scale; 1 for a feature without scales.
    """

    spec: Spec
    grid: int
    columns: list[int]
    scales: int

    @property
    def setting(self) -> dict[str, Any]:
        """The parameters, without the scales."""
        return {key: value for key, value in self.spec.params.items() if key != "scales"}


Ladder = list[Candidate]
"""The candidates of one setting, from the fewest scales to the most."""


@dataclass(frozen=True, eq=False)
class Family:
    """A classifier and its variants, such as kNN for k = 1 to 9."""

    name: str
    specs: list[Spec]
    estimators: list[Any]

    def only(self, variant: int) -> "Family":
        """Give the family of one variant."""
        return Family(self.name, [self.specs[variant]], [self.estimators[variant]])


def feature_ladders(
    specs: Sequence[Spec], extractors: Sequence[Extractor]
) -> dict[str, list[Ladder]]:
    """Give the settings of each feature by its name. Grids of one name are joined."""
    ladders: dict[str, dict[str, Ladder]] = defaultdict(dict)
    for grid, (spec, extractor) in enumerate(zip(specs, extractors, strict=True)):
        own, places = extractor.columns, defaultdict(list)
        has_scales = "scales" in extractor.features[0].get_params()
        for place, column in enumerate(own):
            places[repr(column.setting)].append(place)
        for chosen in places.values():
            setting = Spec(spec.name, spec.params | own[chosen[0]].setting)
            scale_of = {place: own[place].scale if has_scales else None for place in chosen}
            ladder = _ladder(setting, grid, scale_of)
            ladders[spec.name].setdefault(str(ladder[-1].spec), ladder)
    return {name: list(settings.values()) for name, settings in ladders.items()}


def classifier_families(classifiers: Any, preset: Preset, seed: int) -> list[Family]:
    """Expand classifiers into variants. A SPEC starts from the preset's classifier of its name."""
    known = {spec.name: spec.params for spec in as_components(preset.classifiers)}
    variants: dict[str, dict[Spec, Any]] = defaultdict(dict)
    for component in as_components(classifiers) or map(Spec, known):
        if not isinstance(component, Spec):
            estimator, spec = as_classifier(component, seed), as_spec(component)
            variants[spec.name][spec] = estimator
            continue
        params = known.get(component.name, {}) | component.params
        for spec in _expanded(Spec(component.name, params), scale=preset.scale):
            variants[spec.name][spec] = as_classifier(spec, seed)
    return [Family(name, list(made), list(made.values())) for name, made in variants.items()]


def _ladder(setting: Spec, grid: int, scale_of: dict[int, int | None]) -> Ladder:
    scales = sorted({scale for scale in scale_of.values() if scale is not None})
    if not scales:
        return [Candidate(setting, grid, list(scale_of), 1)]
    ladder = []
    for count, last in enumerate(scales, 1):
        params = setting.params | {"scales": count if last == count else scales[:count]}
        places = [place for place, scale in scale_of.items() if (scale or 0) <= last]
        ladder.append(Candidate(Spec(setting.name, params), grid, places, last))
    return ladder


def _expanded(spec: Spec, *, scale: bool) -> list[Spec]:
    """Make a grid of each list, unless the parameter's default is itself a sequence."""
    first = {k: v[0] if isinstance(v, list) and v else v for k, v in spec.params.items()}
    lists = [key for key, value in spec.params.items() if isinstance(value, list)]
    defaults = as_classifier(Spec(spec.name, {k: first[k] for k in first if k not in lists}))
    defaults = defaults.get_params()
    axes = {key: [value] for key, value in spec.params.items()}
    for key in lists:
        if isinstance(first[key], list | tuple) or not isinstance(defaults.get(key), list | tuple):
            axes[key] = spec.params[key]
    if not scale and isinstance(defaults.get("scale"), bool):
        axes.setdefault("scale", [False])
    if not 0 < (count := math.prod(map(len, axes.values()))) <= MAX_VARIANTS:
        raise ParameterError(
            f"the grid of {spec.name} has {count:,} variants; it may have 1 to {MAX_VARIANTS:,}"
        )
    return [
        Spec(spec.name, dict(zip(axes, values, strict=True)))
        for values in itertools.product(*axes.values())
    ]

"""The two axes of a study: settings of features, and variants of classifiers."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from entrotex._checks import is_sequence
from entrotex.evaluation.study.presets import StudyPreset
from entrotex.extraction.extractor import Extractor
from entrotex.features._grids import expand
from entrotex.plugins.components import as_classifier, as_components, as_spec
from entrotex.plugins.spec import Spec

MAX_VARIANTS = 1000


@dataclass(frozen=True, eq=False)
class FeatureVector:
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


ScaleSeries = list[FeatureVector]
"""The vectors of one setting, from the fewest scales to the most."""


@dataclass(frozen=True, eq=False)
class ClassifierGrid:
    """A classifier and its variants, such as kNN for k = 1 to 9."""

    name: str
    specs: list[Spec]
    estimators: list[Any]


def feature_series(
    specs: Sequence[Spec], extractors: Sequence[Extractor]
) -> dict[str, list[ScaleSeries]]:
    """Give the settings of each feature by its name. Grids of one name are joined."""
    settings: dict[str, dict[str, ScaleSeries]] = defaultdict(dict)
    for grid, (spec, extractor) in enumerate(zip(specs, extractors, strict=True)):
        own, places = extractor.columns, defaultdict(list)
        has_scales = "scales" in extractor.features[0].get_params()
        for place, column in enumerate(own):
            places[repr(column.setting)].append(place)
        for chosen in places.values():
            setting = Spec(spec.name, spec.params | own[chosen[0]].setting)
            scale_of = {place: own[place].scale if has_scales else None for place in chosen}
            series = _series(setting, grid, scale_of)
            settings[spec.name].setdefault(str(series[-1].spec), series)
    return {name: list(settings.values()) for name, settings in settings.items()}


def classifier_grids(classifiers: Any, preset: StudyPreset, seed: int) -> list[ClassifierGrid]:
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
    return [
        ClassifierGrid(name, list(made), list(made.values())) for name, made in variants.items()
    ]


def _series(setting: Spec, grid: int, scale_of: dict[int, int | None]) -> ScaleSeries:
    scales = sorted({scale for scale in scale_of.values() if scale is not None})
    if not scales:
        return [FeatureVector(setting, grid, list(scale_of), 1)]
    series = []
    for count, last in enumerate(scales, 1):
        params = setting.params | {"scales": count if last == count else scales[:count]}
        places = [place for place, scale in scale_of.items() if (scale or 0) <= last]
        series.append(FeatureVector(Spec(setting.name, params), grid, places, last))
    return series


def _expanded(spec: Spec, *, scale: bool) -> list[Spec]:
    """Make a grid of each list, unless the parameter's default is itself a sequence."""
    single = {key: value for key, value in spec.params.items() if not is_sequence(value)}
    defaults = as_classifier(Spec(spec.name, single)).get_params()
    unscaled = {"scale": False} if not scale and isinstance(defaults.get("scale"), bool) else {}
    params = spec.params | {k: v for k, v in unscaled.items() if k not in spec.params}
    return [Spec(spec.name, each) for each in expand(params, defaults, MAX_VARIANTS)]

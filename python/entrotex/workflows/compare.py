"""Do the classes differ in texture, and at which scales?"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import pandas as pd

from entrotex._output import FilePath
from entrotex._overwriting import OutputFolder
from entrotex._progress import Progress, silent
from entrotex._warnings import restores_filters
from entrotex.evaluation.covariates import listed_covariate, size_covariate
from entrotex.evaluation.group_tests import check_groups, group_tests
from entrotex.evaluation.provenance import DataSummary, Run, reading_options
from entrotex.extraction.extractor import Extractor
from entrotex.extraction.survey import Survey
from entrotex.extraction.table import SampleTable
from entrotex.extraction.table_file import sample_columns
from entrotex.images.sampling import Sampling, SamplingOptions, are_thick
from entrotex.models.recipe import COLOUR_SHARE, check_labels, load_training_set, suited
from entrotex.models.scope import Scope
from entrotex.plugins.components import as_components, as_features, as_spec
from entrotex.plugins.spec import Spec
from entrotex.reports.comparison import OUTPUTS, Comparison
from entrotex.workflows._parameters import documented

_MOST_SCALES = 10
#: At the coarsest scale, nine samples in ten keep 25 blocks, half keep 100, and all 3 a side.
_PERCENTILES, _LEAST_BLOCKS, _LEAST_SIDE = (10, 50), (25, 100), 3
#: Fuzzy entropy of more pixels is estimated, with an error far below the scatter of samples.
_MOST_EXACT_PIXELS, _PRECISION = 10_000, 0.003


@restores_filters
@documented
def compare(
    dataset: Any,
    features: Any = None,
    *,
    target: str | None = None,
    adjust: str | Sequence[str] | None = None,
    adjust_size: bool = True,
    group: str | None = None,
    classes: Any = None,
    skip_bad: bool = False,
    out: FilePath | None = None,
    force: bool = False,
    progress: Progress | None = None,
    **sampling: Unpack[SamplingOptions],
) -> Comparison:
    """Test which features differ between classes, or change with a number.

    The unit is the group, or without groups the picture. Where one lies in several classes, the
    test is paired.

    Parameters
    ----------
    dataset : path, DataFrame, (images, labels) or Dataset
    features : SPEC, transformer, or a sequence of these, optional
        By default fuzzy and dispersion entropy, at as many scales as the samples can hold.
    target : str, optional
        The column of a number to test against, in place of the classes.
    adjust : str or sequence of str, optional
        Columns to allow for, such as age or scanner.
    adjust_size : bool, default=True
        Allow for the samples' number of pixels, if it varies.
    out : path, optional
        A folder for ``tests.csv``, ``pairs.csv``, ``curves.csv``, ``methods.md`` and
        ``report.html``.
    {force}
    {dataset}
    {progress}
    {sampling}

    Returns
    -------
    Comparison

    Examples
    --------
    >>> noise = np.random.default_rng(0).normal(size=(12, 32, 32))
    >>> images = [*noise[:6], *noise[6:].cumsum(axis=2)]
    >>> found = compare((images, ["noise"] * 6 + ["streaks"] * 6), "dispersion_entropy")
    >>> found.tests[["contrast", "effect"]].round(1).values.tolist()
    [['streaks − noise', -1.6]]
    """
    data, cut = load_training_set(dataset, group, classes, Sampling(**sampling), target)
    check_labels(data, cut)
    adjust = list(dict.fromkeys([adjust] if isinstance(adjust, str) else adjust or ()))
    listed = [listed_covariate(data, name) for name in adjust]
    for name in adjust:
        data = data.using(name, "is adjusted for")
    if out is not None:
        OutputFolder(out, "compare", force).check(OUTPUTS, data.files)

    named = suited(as_components(features), cut)
    extractor = Extractor(cut, as_features(named) if named else [])
    survey = Survey(data, extractor, [], progress or silent, skip_bad)
    chosen = named or suited(_default_features(survey, cut), cut)
    chosen = survey.settled(chosen)
    extractor = Extractor(cut, as_features(chosen))
    Scope.of(survey.table, extractor, data)  # refuses images that are stored in unlike ways
    check_groups(survey.table, DataSummary.of(survey).unit)
    table, summary = _measured(survey, extractor), DataSummary.of(survey)
    check_groups(table, summary.unit)

    covariates = size_covariate(table.samples["pixels"]) if adjust_size else []
    covariates += [each.take(table.image) for each in listed]
    settings = {
        **cut.options(),
        "feature": [str(as_spec(feature)) for feature in chosen],
        "target": target,
        "adjust": adjust or None,
        "adjust_size": None if adjust_size else False,
        **reading_options(group, classes, skip_bad),
    }
    named_by = sample_columns(table.samples, data, cut)
    if data.groups:
        named_by["group"] = np.array(data.groups, dtype=str)[table.image]
    result = Comparison(
        *group_tests(table, covariates),
        table=table,
        named_by=pd.DataFrame(named_by),
        covariates=covariates,
        extractor=extractor,
        data=summary,
        run=Run.of("compare", data, settings, {"out": out or "out"}),
    )
    if out is not None:
        result.save(out, force=force)
    return result


def _measured(survey: Survey, extractor: Extractor) -> SampleTable:
    """Measure. A feature that learns sees shuffled labels, or it would find its own difference."""
    training = survey.measure(extractor)
    table = training.table
    blind = replace(table, target=np.random.default_rng(0).permutation(table.target))
    return table.measured(replace(training, table=blind).learned_from(np.arange(len(table))))


def _default_features(survey: Survey, sampling: Sampling) -> tuple[Spec, ...]:
    """Choose from the samples' sizes alone, never from their classes."""
    samples, is_flat = survey.table.samples, survey.has_flat_regions(_LEAST_SIDE)
    axes = 3 if samples["is_volume"].any() else 2
    sides = samples["shape"][:, -2 if is_flat or are_thick(sampling.spacing) else -axes :]
    side = sampling.tile or sampling.crop or int(sides.min())
    blocks = min(np.percentile(samples["pixels"], _PERCENTILES) / _LEAST_BLOCKS)
    scales = min(int(blocks ** (1 / axes) + 1e-9), side // _LEAST_SIDE, _MOST_SCALES)
    shared: dict[str, Any] = {"scales": max(scales, 1)}
    if is_flat:  # as regions that were drawn on one slice are
        shared["planar"] = True
    if samples["in_colour"].mean() >= COLOUR_SHARE:
        shared["color"] = "rgb"
    # A cube has twice a square's pixels, and so far more patterns than a region could show.
    fuzzy, dispersion = ({"m": 1}, {"c": 2}) if axes == 3 else ({}, {})
    precision = {"precision": _PRECISION} if samples["pixels"].max() > _MOST_EXACT_PIXELS else {}
    return (
        Spec("fuzzy_entropy", fuzzy | shared | precision),
        Spec("dispersion_entropy", dispersion | shared),
    )

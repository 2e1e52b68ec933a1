"""Measure a feature's whole grid once, image by image into the cache."""

import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from entrotex.evaluation.splits import Split
from entrotex.evaluation.study.problems import Problem, whole_problem
from entrotex.extraction.cache import Cache, store
from entrotex.extraction.extractor import Extractor
from entrotex.extraction.keys import content_keys
from entrotex.extraction.survey import Survey, fit_features
from entrotex.extraction.table import SampleTable
from entrotex.measures.inputs import Floats
from entrotex.plugins.components import learns
from entrotex.plugins.spec import Spec


def measure_grids(
    specs: Sequence[Spec],
    extractors: Sequence[Extractor],
    survey: Survey,
    plan: Split,
    cache: Cache,
) -> tuple[Problem, list[list[SampleTable]], list[float]]:
    """Give the split, each feature's tables as `Scorer` takes them, and the seconds of each.

    A feature that learns is fitted and measured anew for each inner fold, so that none of the
    images that choose a setting has been seen. If an image is left out, the split is drawn again.
    """
    whole, count = whole_problem(survey.table, plan), len(survey.table)
    grids, times = [], []
    for spec, extractor in zip(specs, extractors, strict=True):
        folds, tables = [whole.outer, *whole.inner], []
        for fold in folds if any(map(learns, extractor.features)) else folds[:1]:
            fitted = fit_features(extractor, survey.dataset, survey.table.take(fold.train))
            table, seconds = _measure(spec.name, fitted, survey, cache)
            if len(table) < count:
                return measure_grids(specs, extractors, survey, plan, cache)
            tables.append(table)
        grids.append(tables * (len(folds) // len(tables)))
        times.append(seconds)
    return whole, grids, times


def _measure(
    name: str, extractor: Extractor, survey: Survey, cache: Cache
) -> tuple[SampleTable, float]:
    """Give the grid's table, and the wall-clock seconds that it took, reading included."""
    keys = content_keys(extractor, survey.dataset, survey.table.image)
    clock, skip = time.perf_counter(), {failure.image for failure in survey.skipped}

    def with_seconds(table: SampleTable) -> Floats:
        nonlocal clock
        before, clock = clock, time.perf_counter()
        return np.column_stack([table.values, np.full(len(table), (clock - before) / len(table))])

    stream = extractor.stream(
        survey.dataset, skip | cache.places_of(keys), survey.progress, f"Measuring {name}"
    )
    survey.reject(store(stream, cache, lambda image, _: keys[image], with_seconds))
    rows = np.array([cache.get(keys[index]) for index in survey.table.image])
    table = replace(survey.table, values=rows[:, :-1], columns=extractor.columns)
    return table, float(rows[:, -1].sum())

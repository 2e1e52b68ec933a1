"""Measure a feature's whole grid once, image by image into the cache."""

import time
from dataclasses import replace

import numpy as np

from entrotex.extraction.cache import Cache, measure_missing
from entrotex.extraction.extractor import Extractor
from entrotex.extraction.failures import raise_failures
from entrotex.extraction.keys import content_keys
from entrotex.extraction.survey import Survey
from entrotex.extraction.table import SampleTable
from entrotex.measures.inputs import Floats


def measure_grid(
    name: str, extractor: Extractor, survey: Survey, cache: Cache
) -> tuple[SampleTable, float]:
    """Give the grid's table, and the wall-clock seconds that it took, reading included."""
    keys = content_keys(extractor, survey.dataset, survey.table.image[0])
    clock = time.perf_counter()

    def with_seconds(table: SampleTable) -> Floats:
        nonlocal clock
        before, clock = clock, time.perf_counter()
        return np.column_stack([table.values, np.full(len(table), (clock - before) / len(table))])

    stage = f"Measuring {name}"
    failures = measure_missing(
        extractor, survey.dataset, cache, keys, with_seconds, survey.progress, stage
    )
    raise_failures(failures, survey.dataset)
    rows = np.array([cache.get(keys[index]) for index in survey.table.image])
    table = replace(survey.table, values=rows[:, :-1], columns=extractor.columns)
    return table, float(rows[:, -1].sum())

"""Extract a feature table: into memory, or streamed to a file and resumable."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from entrotex._output import FilePath
from entrotex._overwriting import check_file
from entrotex._progress import Progress, silent
from entrotex._warnings import restores_filters
from entrotex.datasets.dataset import Dataset, gather_images
from entrotex.extraction.cache import open_cache
from entrotex.extraction.extractor import Extractor
from entrotex.extraction.failures import FailedImage, is_failure_list, lost_images, record_failures
from entrotex.extraction.keys import file_keys
from entrotex.extraction.regions import arrange_regions, settle_tile_classes
from entrotex.extraction.resuming import run_cached
from entrotex.extraction.room import with_room
from entrotex.extraction.table import SAMPLE, SampleTable
from entrotex.extraction.table_file import (
    AXES,
    LIST_PREFIX,
    Block,
    carried_columns,
    check_format,
    is_feature_table,
    sample_columns,
    write_table,
)
from entrotex.images.sampling import Sampling, SamplingOptions
from entrotex.measures.inputs import Array
from entrotex.models.recipe import default_features, resolve_context
from entrotex.plugins.components import as_components, ready_features
from entrotex.workflows._parameters import documented


@dataclass(frozen=True)
class Extraction:
    """What `extract` wrote.

    Attributes
    ----------
    path : Path
        The table.
    images, rows, columns : int
        How many images, rows and feature columns it holds.
    resumed : int
        How many of the images an earlier, interrupted run had measured.
    failures : list of FailedImage
        The images that it lacks, each with ``path`` and ``cause``.
    failures_path : Path
        Where they are listed, if there are any.
    notes : tuple of str
        How the list or the folder was read.
    """

    path: Path
    images: int
    rows: int
    columns: int
    resumed: int
    failures: list[FailedImage]
    failures_path: Path
    notes: tuple[str, ...]


@restores_filters
@documented
def extract(
    images: Any,
    features: Any = None,
    *,
    out: FilePath | None = None,
    force: bool = False,
    masks: Any = None,
    context: bool | None = None,
    progress: Progress | None = None,
    **sampling: Unpack[SamplingOptions],
) -> Any:
    """Measure features of images: one row an image, or a tile.

    Parameters
    ----------
    images : path, array, sequence of these, DataFrame or Dataset
        Files, folders, a data set's CSV file, or arrays.
    features : SPEC, transformer, or a sequence of these, optional
        By default the ``texture`` preset, or for tiles their descriptor.
    out : path, optional
        A ``.csv`` or ``.parquet`` file to stream to. An interrupted run then resumes, and an
        image that fails is listed and left out, where otherwise it raises.
    {force}
    masks : path or sequence, optional
        A folder of masks named like the images, or one mask an image. They give the regions to
        measure or, with `tile`, a ``label`` column.
    context : bool, optional
        Add the tiles' context columns. By default, if no feature is named.
    {progress}
    {sampling}

    Returns
    -------
    DataFrame or Extraction
        The table, or with `out` a summary of it. Its columns are ``path``; for tiles ``row``,
        ``col`` and perhaps ``label``, or for regions ``mask`` and ``pixels``. The
        spacing, if it is known, and a list's other columns follow, and then the features.
    """
    cut, named = Sampling(**sampling), as_components(features)
    cut = settle_tile_classes(dataset := gather_images(images, masks), cut)
    dataset = arrange_regions(dataset, cut)
    context = resolve_context(dataset, cut, context, features_named=bool(named))
    extractor = Extractor(cut, ready_features(named or default_features(dataset, cut)), context)
    if out is not None:
        return _to_file(dataset, extractor, Path(out), force, progress or silent)
    import pandas as pd

    extractor, dataset = with_room(extractor, dataset, progress or silent)
    table = extractor.table(dataset, progress or silent)
    keys, values = _block(table, dataset, cut, table.samples)
    named_by = pd.DataFrame(keys)
    # Cells of the list become numbers, unless that changes them.
    for name in keys.keys() & {*carried_columns(dataset), "region"}:
        with suppress(ValueError):
            if ((numbers := pd.to_numeric(named_by[name])).astype(str) == named_by[name]).all():
                named_by[name] = numbers
    return pd.concat([named_by, pd.DataFrame(values, columns=extractor.names, copy=False)], axis=1)


def _to_file(
    dataset: Dataset, extractor: Extractor, out: Path, force: bool, progress: Progress
) -> Extraction:
    check_format(out)
    extractor, dataset = with_room(extractor, dataset, progress)
    is_table = partial(is_feature_table, names=extractor.names, carried=carried_columns(dataset))
    check_file(out, dataset.files, is_table, force)
    failures_path = check_file(
        out.with_suffix(".failures.csv"), dataset.files, is_failure_list, force
    )
    # Taken before the files are read: a file that changes later never matches again.
    keys = file_keys(extractor, dataset)

    with open_cache(out.with_name(f".{out.name}.resume"), keep=False) as cache:
        run = run_cached(extractor, dataset, cache, keys, progress)
        rows, kinds = 0, np.zeros(1, SAMPLE)
        for table in run.tables():
            rows += len(table)
            for name in ("is_volume", "spacing"):
                kinds[name] = np.maximum(kinds[name], table.samples[name].max(axis=0))
        blocks = (_block(table, dataset, extractor.sampling, kinds) for table in run.tables())
        write_table(out, extractor.names, blocks)
        failed = record_failures(failures_path, run.failures, dataset)
    columns = len(extractor.names)
    paths, lost = dataset.paths, lost_images(run.failures)
    notes = (re.sub(r"^(The columns? .*) ignored\.$", r"\1 copied.", n) for n in dataset.notes)
    return Extraction(
        out,
        len({path for index, path in enumerate(paths) if index not in lost}),
        rows,
        columns,
        len({paths[index] for index in run.resumed}),
        failed,
        failures_path,
        tuple(notes),
    )


def _block(table: SampleTable, dataset: Dataset, sampling: Sampling, every: Array) -> Block:
    """Lay out some rows. Which columns there are depends on `every` kind of sample in the table."""
    columns = sample_columns(table.samples, dataset, sampling, bool(every["is_volume"].any()))
    if sampling.tile and dataset.masks:
        columns["label"] = table.target
    spacings = np.where(table.samples["spacing"], table.samples["spacing"], np.nan)
    for axis in np.flatnonzero(every["spacing"].any(axis=0)):
        columns[f"spacing_{AXES[axis]}"] = spacings[:, axis]
    taken = {*columns, *table.names}
    for name, cells in dataset.columns.items():
        if name == "region" and dataset.mask_labels and name in taken:
            continue  # it is that very column
        heading = LIST_PREFIX + name if name in taken else name
        columns[heading] = np.array([cells[index] for index in table.image], dtype=object)
    return columns, table.values

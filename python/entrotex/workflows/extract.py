"""Extract a feature table: into memory, or streamed to a file and resumable."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

import numpy as np

import entrotex
from entrotex._output import FilePath, check_output
from entrotex._progress import Progress, silent
from entrotex.datasets.dataset import Dataset, gather_images
from entrotex.evaluation.study.checkpoint import named_files
from entrotex.extraction.failures import FailedImage, all_failed, failed_images, record_failures
from entrotex.extraction.journal import Journal, open_journal
from entrotex.extraction.measuring import Extractor, Failure, Measured, Values
from entrotex.extraction.tables import Block, check_format, is_feature_table, write_table
from entrotex.images.sampling import Sampling
from entrotex.models.recipe import default_features, resolve_context
from entrotex.plugins.components import as_components, learns, ready_features

if TYPE_CHECKING:
    import pandas as pd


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
    """

    path: Path
    images: int
    rows: int
    columns: int
    resumed: int
    failures: list[FailedImage]
    failures_path: Path


@overload
def extract(
    images: Any, features: Any = None, *, out: None = None, **options: Any
) -> "pd.DataFrame": ...
@overload
def extract(images: Any, features: Any = None, *, out: FilePath, **options: Any) -> Extraction: ...
def extract(  # type: ignore[misc]
    images: Any,
    features: Any = None,
    *,
    out: FilePath | None = None,
    masks: Any = None,
    crop: int | None = None,
    tile: int | None = None,
    step: int | None = None,
    min_mask_share: float = 0.0,
    mask_label: int | None = None,
    context: bool | None = None,
    progress: Progress | None = None,
) -> "pd.DataFrame | Extraction":
    """Measure features of images: one row an image, or a tile.

    Parameters
    ----------
    images : path, array, sequence of these, DataFrame or Dataset
        Files, folders, a data set's CSV file, or arrays.
    features : SPEC, transformer, or a sequence of these, optional
        By default, those that `train` would use.
    out : path, optional
        A ``.csv`` or ``.parquet`` file to stream to. An interrupted run then resumes, and an
        image that fails is listed and left out, where otherwise it raises.
    masks : path or sequence, optional
        A folder of masks named like the images, or one mask an image. They give the regions to
        measure or, with `tile`, a ``label`` column.
    crop, tile, step, min_mask_share, mask_label
        How images are sampled; see `Sampling`.
    context : bool, optional
        Add the tiles' context columns. By default, if no feature is named.
    progress : callable, optional
        Called as ``progress(stage, done, total)``.

    Returns
    -------
    DataFrame or Extraction
        The table, or with `out` a summary of it. Its columns are ``path``; for tiles ``row``,
        ``col`` and perhaps ``label``; then the features.
    """
    sampling = Sampling(crop, tile, step, min_mask_share, mask_label)
    dataset = gather_images(images, masks)
    named = as_components(features)
    extractor = Extractor(
        sampling,
        ready_features(named or default_features(dataset, sampling)),
        resolve_context(sampling, context, features_named=bool(named)),
    )
    if out is None:
        return _to_frame(dataset, extractor, progress or silent)
    return _to_file(dataset, extractor, Path(out), progress or silent)


def _to_frame(dataset: Dataset, extractor: Extractor, progress: Progress) -> "pd.DataFrame":
    import pandas as pd

    blocks = [_rows(each, extractor) for each in extractor.measure_all(dataset, progress)]
    whole = _whole_columns(dataset, extractor)
    numbers, paths = np.concatenate(blocks), np.array(dataset.names, dtype=object)
    places = pd.DataFrame(numbers[:, : len(whole)].astype(np.int64), columns=whole)
    places.insert(0, "path", paths.repeat([len(block) for block in blocks]).tolist())
    values = pd.DataFrame(numbers[:, len(whole) :], columns=extractor.names, copy=False)
    return pd.concat([places, values], axis=1)


def _to_file(dataset: Dataset, extractor: Extractor, out: Path, progress: Progress) -> Extraction:
    check_format(out)
    is_earlier = out.is_file() and is_feature_table(out, extractor.names)
    check_output(out, dataset.files, earlier=[out] * is_earlier)
    failures_path = check_output(out.with_suffix(".failures.csv"), dataset.files)
    with open_journal(out, dataset, _settings(extractor)) as journal:
        finished = _still_valid(journal, dataset, extractor)
        failures = _measure_rest(journal, dataset, extractor, finished, progress)
        if len(failures) == len(dataset):
            raise all_failed(failures)
        counts: list[int] = []
        whole = _whole_columns(dataset, extractor)
        write_table(out, whole, extractor.names, _blocks(journal, dataset, counts))
        failed = failed_images(failures, dataset)
        record_failures(failures_path, failed)
    columns = len(extractor.names)
    return Extraction(out, len(counts), sum(counts), columns, len(finished), failed, failures_path)


def _settings(extractor: Extractor) -> str:
    features = [_fingerprint(feature) for feature in extractor.features]
    return json.dumps([entrotex.__version__, vars(extractor.sampling), features, extractor.names])


def _fingerprint(feature: Any) -> str:
    import joblib

    params = sorted(feature.get_params().items())
    learned = joblib.hash(feature) if learns(feature) else ""
    text = f"{type(feature).__module__}.{type(feature).__name__} {params} {learned}"
    text += "".join(content.hex() for content in named_files(dict(params)))
    return re.sub(r" at 0x[0-9a-fA-F]+", "", text)  # a function's address differs in each run


def _still_valid(journal: Journal, dataset: Dataset, extractor: Extractor) -> list[int]:
    """List the finished images, after measuring one again in case a plugin's code has changed."""
    finished = journal.finished()
    if not finished:
        return []
    [[again]] = extractor.batches(dataset.take(finished[:1]))
    stored = journal.get(finished[0])
    if isinstance(again, Measured) and stored is not None:
        rows = _rows(again, extractor)
        if rows.shape == stored.shape and np.allclose(rows, stored, 1e-9, 0, equal_nan=True):
            return finished
    journal.clear()
    return []


def _measure_rest(
    journal: Journal,
    dataset: Dataset,
    extractor: Extractor,
    finished: list[int],
    progress: Progress,
) -> list[Failure]:
    failures = []
    done = len(finished)
    progress("Measuring", done, len(dataset))
    for batch in extractor.batches(dataset, skip=finished):
        for outcome in batch:
            if isinstance(outcome, Failure):
                failures.append(outcome)
            else:
                journal.add(outcome.index, _rows(outcome, extractor))
        journal.commit()
        done += len(batch)
        progress("Measuring", done, len(dataset))
    return failures


def _blocks(journal: Journal, dataset: Dataset, counts: list[int]) -> Iterator[Block]:
    for index in range(len(dataset)):
        if (rows := journal.get(index)) is not None:
            counts.append(len(rows))
            yield dataset.name(index), rows


def _whole_columns(dataset: Dataset, extractor: Extractor) -> list[str]:
    if not extractor.sampling.tile:
        return []
    return ["row", "col", "label"] if dataset.masks else ["row", "col"]


def _rows(measured: Measured, extractor: Extractor) -> Values:
    if not extractor.sampling.tile:
        return measured.values
    labels = [] if measured.tile_labels is None else [measured.tile_labels]
    return np.column_stack([measured.origins, *labels, measured.values])

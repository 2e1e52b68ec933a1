"""Slide a model over large images, and write where each class lies."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from entrotex._output import FilePath, write_csv
from entrotex._progress import Progress
from entrotex.datasets.dataset import Dataset
from entrotex.extraction.cache import Cache
from entrotex.extraction.failures import Failure
from entrotex.extraction.keeping import keeping
from entrotex.extraction.keys import digest, file_keys
from entrotex.extraction.loading import load_frame
from entrotex.extraction.resuming import CachedRun, run_cached
from entrotex.extraction.table import SampleTable
from entrotex.features.base import Column
from entrotex.images.cells import Cells
from entrotex.images.image import Image
from entrotex.images.slide import Slide
from entrotex.measures.inputs import Array
from entrotex.models.model import Model
from entrotex.workflows.map_files import MAP_SUFFIXES, MAPS, write_map
from entrotex.workflows.overlays import named_like, overlay_names

PREDICTIONS, AREAS = "predictions.csv", "areas.csv"
_AREA_COLUMNS = ("path", "class", "code", "windows", "pixels", "share", "mm2", "mm3", "mean", "map")


def map_outputs(dataset: Dataset, overlays: bool) -> list[FilePath]:
    """Name every file that `write_class_maps` may write."""
    names = overlay_names(dataset)
    maps = [named_like(name, MAPS).with_suffix(suffix) for name in names for suffix in MAP_SUFFIXES]
    return [PREDICTIONS, AREAS, *maps, *(names if overlays else [])]


def write_class_maps(
    model: Model, run: CachedRun, folder: Path, overlays: bool, progress: Progress
) -> Counter[Any]:
    """Write what `score_windows` found: the predictions, the areas and each image's maps.

    Give the number of windows with each label.
    """
    dataset, names = run.dataset, overlay_names(run.dataset)
    counts, areas = Counter[Any](), list[tuple[Any, ...]]()

    def rows() -> Iterator[tuple[Any, ...]]:
        """Give the header and each row, and draw each image once its rows are through."""
        extractor, total = run.extractor, len({part.image for part in run.parts})
        for done, (index, parts) in enumerate(groupby(run.parts, lambda part: part.image)):
            progress("Writing", done, total)
            frame = load_frame(dataset, index, extractor.sampling)
            cells = _cells(model, frame.stored, frame.image)
            grid = np.full(cells.grid, np.nan, np.float32)
            for packed in run.tables(parts):
                predicted = _unpacked(packed, model.classes_)
                grid[cells.places(packed.samples["origin"])] = packed.values[:, 0]
                columns = model.columns(predicted, dataset)
                yield from [] if counts else [tuple(columns)]
                counts.update(
                    [None] * len(packed) if model.recipe.target else predicted.target.tolist()
                )
                yield from zip(*(column.tolist() for column in columns.values()), strict=True)
            classes = list(map(str, model.classes_)) or [str(model.recipe.target)]
            numbers = grid if model.recipe.target else None
            codes = np.nan_to_num(grid if numbers is None else grid * 0 + 1)
            codes = codes.astype(np.min_scalar_type(len(classes)))
            file = write_map(
                folder, names[index], frame.stored, cells, codes, classes, numbers, overlays
            )
            for area in _areas(frame.stored, cells, codes, classes, numbers):
                areas.append((dataset.name(index), *area, file.as_posix()))
        progress("Writing", total, total)

    lines = rows()
    write_csv(folder / PREDICTIONS, next(lines), lines)
    write_csv(folder / AREAS, _AREA_COLUMNS, areas)
    return counts


def score_windows(model: Model, dataset: Dataset, cache: Cache, progress: Progress) -> CachedRun:
    """Cache a `sliding` model's scores behind each window's code or value, but no features."""
    dataset = keeping(dataset)
    extractor = replace(model.extractor(), cover_edges=True, in_parts=True)
    columns = [Column(str(name), {}, None) for name in ("", *model.classes_)]

    def packed(table: SampleTable) -> Iterator[SampleTable | Failure]:
        # Part by part, so that no last digit depends on which were measured together.
        for each in (scored for rows in table.parts() for scored in model.score(table.take(rows))):
            if isinstance(each, SampleTable):
                # A detector scores its blank tiles, which its others need as neighbours.
                each = each.take(~each.samples["is_constant"])
                if not len(each):
                    continue
                first = each.target
                first = first if model.recipe.target else np.searchsorted(model.classes_, first) + 1
                each = replace(each, values=np.column_stack([first, each.values]), columns=columns)
            yield each

    learned = digest(repr(model.recipe.describe()), model.table.values, model.table.target)
    keys = [digest(learned, key)[:16] for key in file_keys(extractor, dataset)]
    return run_cached(extractor, dataset, cache, keys, progress, packed, columns)


def _unpacked(table: SampleTable, classes: Array) -> SampleTable:
    first = table.values[:, 0]
    target = classes[first.astype(int) - 1] if len(classes) else first
    return replace(table.select(range(1, len(table.columns))), target=target)


def _cells(model: Model, stored: Image, measured: Image) -> Cells:
    sampling = model.recipe.sampling
    starts = sampling.starts(measured.shape, cover_edges=True, limit=math.inf)
    shape = stored.levels[0].shape[:2] if isinstance(stored, Slide) else stored.shape
    return Cells(starts, sampling.tile or 1, measured.shape, shape)


def _areas(
    image: Image, cells: Cells, codes: Array, classes: Sequence[str], numbers: Array | None
) -> Iterator[tuple[Any, ...]]:
    """Give a row for each class, and last one for what was skipped."""
    pixels = cells.areas(codes, len(classes))
    windows = np.bincount(codes.ravel(), minlength=len(pixels))
    unit = math.prod(image.spacing or [np.nan]) / math.prod(getattr(image, "zoom", ()))
    for code, name in (*enumerate(classes, 1), (0, "(skipped)")):
        size = float(f"{pixels[code] * unit:.8g}")
        share = pixels[code] / max(pixels[1:].sum(), 1) if code else None
        mean = float(np.nanmean(numbers, dtype=float)) if code and numbers is not None else None
        sizes = (None, size) if image.is_volume else (size, None)
        yield name, code, windows[code], pixels[code], share, *sizes, mean

"""Apply a model to files, and write the predictions, the masks and the overlays."""

from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from entrotex._output import FilePath, write_csv
from entrotex._overwriting import OutputFolder
from entrotex._progress import Progress, silent
from entrotex._threads import default_threads
from entrotex._warnings import restores_filters
from entrotex.datasets.dataset import Dataset
from entrotex.errors import ParameterError
from entrotex.extraction.cache import open_cache
from entrotex.extraction.failures import FailedImage, Failure, raise_failures, record_failures
from entrotex.extraction.loading import load_frame
from entrotex.extraction.table import SampleTable
from entrotex.images.sizing import scaled
from entrotex.io.opening import is_slide
from entrotex.models.model import Model, load_model
from entrotex.plots.maps import overlay
from entrotex.workflows.class_maps import (
    AREAS,
    PREDICTIONS,
    map_outputs,
    score_windows,
    write_class_maps,
)
from entrotex.workflows.map_files import MAPS
from entrotex.workflows.overlays import MASKS, OVERLAYS, named_like, overlay_names, write_picture

_FAILURES = "failures.csv"


@dataclass(frozen=True)
class Predictions:
    """What `predict` wrote.

    Attributes
    ----------
    path : Path
        The table of predictions.
    counts : dict
        How many images, tiles or windows got each label.
    overlays : Path, optional
        For tiles, the folder of frames with their score maps laid over them.
    failures : list of FailedImage
        The images that were left out, each with ``path`` and ``cause``.
    failures_path : Path
        Where they are listed, if there are any.
    notes : tuple of str
        How the list or the folder was read.
    maps, areas : Path, optional
        For class maps, the folder of label images and outlines, and the table of areas.
    masks : Path, optional
        For a detector of pictures, the folder of masks.
    """

    path: Path
    counts: dict[Any, int]
    overlays: Path | None
    failures: list[FailedImage]
    failures_path: Path
    notes: tuple[str, ...]
    maps: Path | None = None
    areas: Path | None = None
    masks: Path | None = None


@restores_filters
def predict(
    model: Model | FilePath,
    images: Any,
    *,
    out: FilePath,
    force: bool = False,
    masks: Any = None,
    mask_label: int | str | None = None,
    channel: int | None = None,
    time: int | None = None,
    pixel_size: Any = None,
    map: bool = False,
    window: int | None = None,
    step: int | None = None,
    spacing: Any = None,
    keep_glass: bool = False,
    trust: Any = (),
    overlays: bool = True,
    progress: Progress | None = None,
) -> Predictions:
    """Write ``predictions.csv`` and, for tiles, each frame's mask and its overlay.

    An image that fails is listed and left out. For results in memory, see `Model`.

    Parameters
    ----------
    model : Model or path
    images : path, array, sequence of these, DataFrame or Dataset
    out : path
        The folder to write to. An earlier run's outputs there are replaced or removed.
    force : bool, default=False
        Replace any file in an output's place, except an input.
    masks : path or sequence, optional
        The regions to measure: a folder of masks named like the images, or one mask an image.
    mask_label : int or str, optional
        The region to measure, if these masks do not call it what the training masks did.
    channel, time : int, optional
        Likewise, the channel and the time point.
    pixel_size : float or sequence of float, optional
        The spacing, in millimetres, of the images that state none.
    map : bool, default=False
        Slide the model over each image, and also write its label image, its outlines as GeoJSON,
        its overlay and ``areas.csv``. An interrupted run then resumes. A model of tiles always
        does so for slides, and if it has several classes.
    window : int, optional
        Side of a map's windows. By default the model's tile, its crop, or the typical side of its
        training samples.
    step : int, optional
        Distance between the windows. By default that of the model's tiles; for other models half
        a window or, if there are slides, a whole one.
    spacing : float or sequence of float, optional
        Map at this many millimetres a pixel. By default, at the model's own if it has one.
    keep_glass : bool, default=False
        Also map a slide's bare glass.
    trust : sequence of str or types
        Types from plugins that the model file may hold.
    overlays : bool, default=True
    progress : callable, optional
        Called as ``progress(stage, done, total)``.
    """
    output = OutputFolder(out, "predict", force)
    folder, progress = output.path, progress or silent
    model_file = [] if isinstance(model, Model) else [model]
    model = model if isinstance(model, Model) else load_model(model, trust=trust)
    reading = _given({"spacing": spacing, "keep_glass": keep_glass or None})
    if mask_label is not None and (map or (masks is None and not model.scope.needs_masks)):
        raise ParameterError("mask_label chooses among the regions of masks, and none are used")
    stored = {"mask_label": mask_label, "channel": channel, "time": time, "pixel_size": pixel_size}
    sampling = replace(model.recipe.sampling, **_given(stored))
    model = replace(model, recipe=replace(model.recipe, sampling=sampling))
    if map and masks is not None:
        raise ParameterError("a map covers the whole image, and takes no masks")
    dataset = (model.sliding(window, step) if map else model).gather(
        images, masks, skip=folder / OVERLAYS
    )
    dataset = _without(dataset, output.earlier())
    may_slide = bool(map or sampling.tile) and not sampling.resize
    has_slides = may_slide and any(is_slide(image) for image in dataset.images)
    map = map or has_slides or bool(sampling.tile and not sampling.is_detector)
    if not map and (reading or window is not None or step is not None):
        raise ParameterError("window, step, spacing and keep_glass apply to maps; give map as well")
    inputs = [*dataset.files, *model_file]
    outlines = not map and _outlines(model)
    overlays = overlays and (map or outlines)
    if map:
        model = model.sliding(window, step, touch=has_slides, **reading)
        output.check([_FAILURES, *map_outputs(dataset, overlays)], inputs)
        with open_cache(folder / f".{PREDICTIONS}.resume", keep=False) as cache:
            run = score_windows(model, dataset, cache, progress)
            with output.writing(inputs) as staging:
                counts = write_class_maps(model, run, staging, overlays, progress)
                failed = record_failures(staging / _FAILURES, run.failures, dataset)
    else:
        names = overlay_names(dataset) if outlines else []
        pictures = [named_like(name, MASKS) for name in names] + (names if overlays else [])
        output.check([_FAILURES, PREDICTIONS, *pictures], inputs)
        with output.writing(inputs) as staging:
            counts, failures = _write_labels(model, dataset, staging, names, overlays, progress)
            failed = record_failures(staging / _FAILURES, failures, dataset)
    return Predictions(
        folder / PREDICTIONS,
        {label: counts[label] for label in model.classes_.tolist()},
        folder / OVERLAYS if overlays else None,
        failed,
        folder / _FAILURES,
        dataset.notes,
        folder / MAPS if map else None,
        folder / AREAS if map else None,
        folder / MASKS if outlines else None,
    )


def _given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _outlines(model: Model) -> bool:
    return model.recipe.sampling.is_detector and not model.scope.of_volumes


def _without(dataset: Dataset, outputs: set[Path]) -> Dataset:
    """Leave out an earlier run's maps, which a search of a folder may have found."""
    own = {file.absolute() for file in outputs}
    paths = dataset.paths if own else []
    kept = [index for index, path in enumerate(paths) if Path(path).absolute() not in own]
    return dataset.take(kept) if 0 < len(kept) < len(dataset) else dataset


def _write_labels(
    model: Model,
    dataset: Dataset,
    folder: Path,
    names: list[Path],
    overlays: bool,
    progress: Progress,
) -> tuple[Counter[Any], list[Failure]]:
    """Write each image's or tile's label and, if its overlays have `names`, a detector's masks."""
    sampling = model.recipe.sampling
    counts, failures = Counter[Any](), list[Failure]()

    def draw(tiles: SampleTable) -> None:
        frame = load_frame(dataset, index := tiles.image[0], sampling)
        mask = model.fitted.outliner.mask(frame, tiles, sampling)
        write_picture(folder / named_like(names[index], MASKS), mask * np.uint8(255))
        if overlays:
            ground = frame.image if frame.image.shape == frame.stored.shape else frame.stored
            pixels, outline = np.ma.filled(ground.masked(), 0), scaled(mask, ground.shape)
            picture = overlay(pixels, partial(model.paint, tiles), outline)
            del frame, ground, pixels
            write_picture(folder / names[index], picture)

    def rows() -> Iterator[tuple[Any, ...]]:
        """Give the header, and then each row."""
        drawing: list[Future[None]] = []
        with ThreadPoolExecutor(threads := default_threads()) as painters:
            for part in model.stream(dataset, progress):
                if isinstance(part, Failure):
                    failures.append(part)
                    continue
                columns = model.columns(part, dataset)
                yield from [] if counts else [tuple(columns)]
                counts.update([None] * len(part) if part.is_numeric else part.target.tolist())
                yield from zip(*(column.tolist() for column in columns.values()), strict=True)
                for frame in part.frames() if names else ():
                    drawing.append(painters.submit(draw, part.take(frame)))
                while len(drawing) > 4 * threads:
                    drawing.pop(0).result()
            for picture in drawing:
                picture.result()
        if len(failures) == len(dataset):
            raise_failures(failures, dataset)

    lines = rows()
    write_csv(folder / PREDICTIONS, next(lines), lines)
    return counts, failures

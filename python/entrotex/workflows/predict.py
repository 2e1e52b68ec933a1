"""Apply a model to files, and write the predictions and the overlays."""

import itertools
import os
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from PIL import Image

from entrotex._output import (
    FilePath,
    atomic_folder,
    check_output,
    protect_inputs,
    write_csv,
)
from entrotex._progress import Progress, silent
from entrotex._threads import default_threads
from entrotex.datasets.dataset import Dataset
from entrotex.extraction.failures import FailedImage, all_failed, failed_images, record_failures
from entrotex.extraction.frames import load_pixels
from entrotex.extraction.measuring import Failure
from entrotex.models.file import load_model
from entrotex.models.model import Model, Scored
from entrotex.plots.maps import overlay

_TABLE, _FAILURES, _OVERLAYS = "predictions.csv", "failures.csv", "overlays"


@dataclass(frozen=True)
class Predictions:
    """What `predict` wrote.

    Attributes
    ----------
    path : Path
        The table of predictions.
    counts : dict
        How many images, or tiles, got each label.
    overlays : Path, optional
        For tiles, the folder of frames with their score maps laid over them.
    failures : list of FailedImage
        The images that were left out, each with ``path`` and ``cause``.
    failures_path : Path
        Where they are listed, if there are any.
    """

    path: Path
    counts: dict[Any, int]
    overlays: Path | None
    failures: list[FailedImage]
    failures_path: Path


def predict(
    model: Model | FilePath,
    images: Any,
    *,
    out: FilePath,
    masks: Any = None,
    trust: Any = (),
    overlays: bool = True,
    progress: Progress | None = None,
) -> Predictions:
    """Write ``predictions.csv`` and, for tiles, each frame with its score map laid over it.

    An image that fails is listed and left out. For results in memory, see `Model`.

    Parameters
    ----------
    model : Model or path
    images : path, array, sequence of these, or Dataset
    out : path
        The folder to write to.
    masks : path or sequence, optional
        The regions to measure: a folder of masks named like the images, or one mask an image.
    trust : sequence of str or types
        For `load_model`.
    overlays : bool, default=True
    progress : callable, optional
        Called as ``progress(stage, done, total)``.
    """
    folder = check_output(out, folder=True)
    model_file = [] if isinstance(model, Model) else [model]
    model = model if isinstance(model, Model) else load_model(model, trust=trust)
    dataset = model.gather(images, masks, skip=folder / _OVERLAYS)
    inputs = [*dataset.files, *model_file]
    names = _overlay_names(dataset) if overlays and model.recipe.sampling.tile else []
    protect_inputs(
        [folder / _TABLE, folder / _FAILURES, *(folder / name for name in names)], inputs
    )

    with atomic_folder(folder) as staging:
        run = _Run(model, dataset, [staging / name for name in names])
        write_csv(staging / _TABLE, model.header, run.rows(progress or silent))
    failed = failed_images(run.failures, dataset)
    record_failures(folder / _FAILURES, failed)
    counts = {label: run.counts[label] for label in model.classes_.tolist()}
    pictures = folder / _OVERLAYS if names else None
    return Predictions(folder / _TABLE, counts, pictures, failed, folder / _FAILURES)


@dataclass
class _Run:
    model: Model
    dataset: Dataset
    overlay_paths: list[Path]
    counts: Counter[Any] = field(default_factory=Counter)
    failures: list[Failure] = field(default_factory=list)

    def rows(self, progress: Progress) -> Iterator[tuple[Any, ...]]:
        threads = default_threads()
        drawing: list[Future[None]] = []
        progress("Predicting", 0, len(self.dataset))
        with ThreadPoolExecutor(threads) as painters:
            for done, outcome in enumerate(self.model.stream(self.dataset), 1):
                if isinstance(outcome, Failure):
                    self.failures.append(outcome)
                else:
                    self.counts.update(outcome.labels.tolist())
                    yield from self.model.rows(outcome, self.dataset)
                    if self.overlay_paths:
                        drawing.append(painters.submit(self._draw, outcome))
                if len(drawing) > 4 * threads:
                    drawing.pop(0).result()
                progress("Predicting", done, len(self.dataset))
            for picture in drawing:
                picture.result()
        if len(self.failures) == len(self.dataset):
            raise all_failed(self.failures)

    def _draw(self, scored: Scored) -> None:
        frame = load_pixels(self.dataset.name(scored.place), self.dataset.images[scored.place])
        path = self.overlay_paths[scored.place]
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(overlay(frame, self.model.paint(scored))).save(path, compress_level=1)


def _overlay_names(dataset: Dataset) -> list[Path]:
    """Mirror the images' own folders, and keep apart a.png and a.tif."""
    paths = [Path(os.path.normpath(Path(name).absolute())) for name in dataset.paths]
    levels = zip(*(path.parent.parts for path in paths), strict=False)
    shared = len(list(itertools.takewhile(lambda level: len(set(level)) == 1, levels)))
    seen = Counter[str]()
    names = []
    for path in paths:
        name = Path(_OVERLAYS, *path.parts[max(shared, 1) :]).with_suffix(".png")
        stem = name.stem
        while seen[key := str(name).casefold()]:
            seen[key] += 1
            name = name.with_stem(f"{stem} ({seen[key]})")
        seen[key] += 1
        names.append(name)
    return names

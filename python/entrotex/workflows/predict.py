"""Apply a model to files, and write the predictions and the overlays."""

from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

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
from entrotex.workflows.overlays import OVERLAYS, earlier_overlays, overlay_names, write_overlay

_TABLE, _FAILURES = "predictions.csv", "failures.csv"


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
    images : path, array, sequence of these, DataFrame or Dataset
    out : path
        The folder to write to. An earlier run's outputs there are replaced or removed.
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
    dataset = model.gather(images, masks, skip=folder / OVERLAYS)
    inputs = [*dataset.files, *model_file]
    names = overlay_names(dataset) if overlays and model.recipe.sampling.tile else []
    earlier = earlier_overlays(folder, folder / _TABLE)
    outputs = [folder / _TABLE, folder / _FAILURES, *(folder / name for name in names)]
    protect_inputs(outputs, inputs, earlier=earlier)

    with atomic_folder(folder, inputs, earlier=earlier) as staging:
        run = _Run(model, dataset, staging, names)
        write_csv(staging / _TABLE, model.header, run.rows(progress or silent))
    failed = failed_images(run.failures, dataset)
    record_failures(folder / _FAILURES, failed)
    counts = {label: run.counts[label] for label in model.classes_.tolist()}
    pictures = folder / OVERLAYS if names else None
    return Predictions(folder / _TABLE, counts, pictures, failed, folder / _FAILURES)


@dataclass
class _Run:
    model: Model
    dataset: Dataset
    folder: Path
    overlay_names: list[Path]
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
                    if self.overlay_names:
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
        picture = overlay(frame, self.model.paint(scored))
        write_overlay(self.folder, self.overlay_names[scored.place], picture)

"""Apply a model to files, and write the predictions and the overlays."""

from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from entrotex._output import FilePath, atomic_folder, check_output, protect_inputs, write_csv
from entrotex._progress import Progress, silent
from entrotex._threads import default_threads
from entrotex.extraction.failures import FailedImage, Failure, raise_failures, record_failures
from entrotex.extraction.loading import load_samples
from entrotex.extraction.table import SampleTable
from entrotex.models.model import Model, load_model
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
    notes : tuple of str
        How the list or the folder was read.
    """

    path: Path
    counts: dict[Any, int]
    overlays: Path | None
    failures: list[FailedImage]
    failures_path: Path
    notes: tuple[str, ...]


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
        Types from plugins that the model file may hold.
    overlays : bool, default=True
    progress : callable, optional
        Called as ``progress(stage, done, total)``.
    """
    folder = check_output(out, folder=True)
    model_file = [] if isinstance(model, Model) else [model]
    model = model if isinstance(model, Model) else load_model(model, trust=trust)
    dataset = model.gather(images, masks, skip=folder / OVERLAYS)
    inputs = [*dataset.files, *model_file]
    sampling = model.recipe.sampling
    names = (
        overlay_names(dataset) if overlays and sampling.tile and not model.scope.of_volumes else []
    )
    earlier = earlier_overlays(folder, folder / _TABLE)
    outputs = [folder / _TABLE, folder / _FAILURES, *(folder / name for name in names)]
    protect_inputs(outputs, inputs, earlier=earlier)

    counts, failures = Counter[Any](), list[Failure]()

    def draw(frame: SampleTable, staging: Path) -> None:
        picture = overlay(
            load_samples(dataset, frame.image[0], sampling)[0].pixels, model.paint(frame)
        )
        write_overlay(staging, names[frame.image[0]], picture)

    def rows(staging: Path) -> Iterator[tuple[Any, ...]]:
        """Give the header, and then each row."""
        drawing: list[Future[None]] = []
        with ThreadPoolExecutor(threads := default_threads()) as painters:
            for part in model.stream(dataset, progress or silent):
                if isinstance(part, Failure):
                    failures.append(part)
                    continue
                columns = model.columns(part, dataset)
                yield from [] if counts else [tuple(columns)]
                counts.update([None] * len(part) if part.is_numeric else part.target.tolist())
                yield from zip(*(column.tolist() for column in columns.values()), strict=True)
                for frame in part.frames() if names else ():
                    drawing.append(painters.submit(draw, part.take(frame), staging))
                while len(drawing) > 4 * threads:
                    drawing.pop(0).result()
            for picture in drawing:
                picture.result()
        if len(failures) == len(dataset):
            raise_failures(failures, dataset)

    with atomic_folder(folder, inputs, earlier=earlier) as staging:
        write_csv(staging / _TABLE, next(lines := rows(staging)), lines)
    failed = record_failures(folder / _FAILURES, failures, dataset)
    by_label = {label: counts[label] for label in model.classes_.tolist()}
    pictures = folder / OVERLAYS if names else None
    return Predictions(
        folder / _TABLE, by_label, pictures, failed, folder / _FAILURES, dataset.notes
    )

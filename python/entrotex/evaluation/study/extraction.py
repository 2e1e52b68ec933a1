"""Measure a feature's whole grid once, image by image into the checkpoint."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from entrotex._progress import Progress
from entrotex.datasets.dataset import Dataset, Source
from entrotex.evaluation.study.checkpoint import Checkpoint, digest, estimator_digest, file_digest
from entrotex.extraction.measuring import Extractor, Failure, Values
from entrotex.plugins.spec import Spec


@dataclass(frozen=True, eq=False)
class Extraction:
    """A row for each image, and the wall-clock time that they took, reading included."""

    values: Values
    seconds: float


def extract_grids(
    specs: Sequence[Spec],
    extractors: Sequence[Extractor],
    dataset: Dataset,
    checkpoint: Checkpoint,
    progress: Progress,
) -> list[Extraction]:
    """Measure each feature in turn, so that each has its own time."""
    masks = dataset.masks or [None] * len(dataset)
    pairs = zip(dataset.images, masks, strict=True)
    images = [digest(_content(image), _content(mask)) for image, mask in pairs]
    return [
        _extract(extractor, dataset, images, checkpoint, progress, f"Measuring {spec.name}")
        for spec, extractor in zip(specs, extractors, strict=True)
    ]


def _extract(
    extractor: Extractor,
    dataset: Dataset,
    images: list[bytes],
    checkpoint: Checkpoint,
    progress: Progress,
    stage: str,
) -> Extraction:
    """Measure the images, given by their digests, that the checkpoint does not hold yet."""
    method = digest(
        repr(extractor.sampling),
        repr(extractor.names),
        *map(estimator_digest, extractor.features),
        # One image's values tell of changed code that no version or source shows.
        extractor.measure_all(dataset.take([0]))[0].values,
    )
    keys = [digest(method, image) for image in images]
    # The last column holds the seconds.
    rows = np.empty((len(dataset), len(extractor.columns) + 1))
    done = []
    for index, key in enumerate(keys):
        if (stored := checkpoint.get(key)) is not None:
            rows[index] = stored
            done.append(index)
    count, clock = len(done), time.perf_counter()
    progress(stage, count, len(dataset))
    for batch in extractor.batches(dataset, skip=done):
        before, clock = clock, time.perf_counter()
        for outcome in batch:
            if isinstance(outcome, Failure):
                raise outcome.error
            rows[outcome.index] = np.append(outcome.values, (clock - before) / len(batch))
            checkpoint.put(keys[outcome.index], rows[outcome.index])
        checkpoint.save()
        count += len(batch)
        progress(stage, count, len(dataset))
    return Extraction(rows[:, :-1], float(rows[:, -1].sum()))


def _content(source: Source | None) -> bytes:
    if source is None:
        return b""
    return file_digest(source) if isinstance(source, str) else digest(np.asanyarray(source))

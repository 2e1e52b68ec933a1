"""A cheap first pass over a data set: labels, groups, copies and the intensity baseline.

It lets an unreadable file or an impossible split be refused before the costly measuring.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from entrotex._progress import Progress
from entrotex.datasets.dataset import Dataset
from entrotex.evaluation.splits import Fold
from entrotex.extraction.samples import SampleTable, measure_dataset
from entrotex.images.brightness import BrightnessRange
from entrotex.images.sampling import Sampling
from entrotex.plugins.components import uses_brightness
from entrotex.plugins.spec import Spec

_MOST_SVM_ROWS = 3000  # its cost grows with their square


@dataclass(frozen=True)
class DataSummary:
    """The size of a data set, as it was sampled and split.

    Attributes
    ----------
    images, samples : int
    classes : dict
        The number of samples of each label.
    units : int
        The number of independent parts, which are never divided.
    unit : {"group", "frame", "image"}
        What those parts are.
    copies : int
        Images that repeat another.
    tested : int
        Samples that were tested at least once.
    """

    images: int
    samples: int
    classes: dict[Any, int]
    units: int
    unit: str
    copies: int
    tested: int


def survey(dataset: Dataset, sampling: Sampling, progress: Progress) -> SampleTable:
    """Give the table of `intensity` alone."""
    return measure_dataset(
        dataset, sampling, "intensity", progress=lambda _, *count: progress("Reading", *count)
    )


def check_brightness(
    features: Sequence[Any], table: SampleTable, dataset: Dataset, *, context: bool = False
) -> None:
    """Refuse, as training does, images of mixed ranges for features that measure brightness."""
    if context or uses_brightness(features):
        BrightnessRange.of(table.levels, dataset.paths)


def baseline_classifier(table: SampleTable) -> Spec:
    """Give the classifier for a baseline's few columns."""
    return Spec("svm" if len(table) <= _MOST_SVM_ROWS else "gradient_boosting")


def summarise(table: SampleTable, dataset: Dataset, folds: Sequence[Fold]) -> DataSummary:
    """Count what was sampled and tested."""
    labels, counts = np.unique(table.labels, return_counts=True)
    single = "frame" if len(table) > len(dataset) else "image"
    return DataSummary(
        images=len(dataset),
        samples=len(table),
        classes=dict(zip(labels.tolist(), counts.tolist(), strict=True)),
        units=len(np.unique(table.units())),
        unit=single if table.group is None else "group",
        copies=len(dataset) - len(np.unique(table.digest)),
        tested=len(np.unique(np.concatenate([fold.test for fold in folds]))),
    )

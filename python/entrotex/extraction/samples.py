"""The feature table of a labelled data set."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.base import clone

from entrotex._progress import Progress, silent
from entrotex.datasets.dataset import Dataset
from entrotex.extraction.frames import load_frame
from entrotex.extraction.measuring import Extractor, Measured, Values
from entrotex.features.base import Column
from entrotex.images.brightness import Level
from entrotex.images.sampling import Sampling
from entrotex.plugins.components import as_features, blaming_plugin, learns


@dataclass(frozen=True, eq=False)
class SampleTable:
    """One row a sample: a whole image, a crop or a tile.

    Attributes
    ----------
    values : ndarray of shape (n, columns)
        NaN where a feature is undefined.
    columns : list of Column
    labels : ndarray of shape (n,)
        The image's class; for tiles, 0 or 1 from the mask.
    image : ndarray of shape (n,)
        The image's place in the data set.
    group : ndarray of shape (n,), optional
        The image's group, as text.
    digest : ndarray of shape (n,)
        Equal for the samples of identical pictures.
    row, col : ndarray of shape (n,)
        The sample's top-left pixel.
    shape : ndarray of shape (n, 2)
        The whole image's height and width.
    levels : tuple of Level
        The range of each image of the data set, not of each row.
    """

    values: Values
    columns: list[Column]
    labels: NDArray[Any]
    image: NDArray[np.int64]
    group: NDArray[Any] | None
    digest: NDArray[Any]
    row: NDArray[np.int64]
    col: NDArray[np.int64]
    shape: NDArray[np.int64]
    levels: tuple[Level, ...] = ()

    def __len__(self) -> int:
        return len(self.values)

    @property
    def names(self) -> list[str]:
        """The names of the columns."""
        return [column.name for column in self.columns]

    def take(self, rows: ArrayLike) -> "SampleTable":
        """Give the table of some rows, chosen by index or by a boolean array."""
        parts = {field.name: getattr(self, field.name) for field in fields(self)}
        arrays: dict[str, Any] = {
            name: part[np.asarray(rows)]
            for name, part in parts.items()
            if isinstance(part, np.ndarray)
        }
        return replace(self, **arrays)

    def frames(self) -> Iterator[NDArray[np.intp]]:
        """Give the rows of each image in turn."""
        order = np.argsort(self.image, kind="stable")
        return iter(np.split(order, np.flatnonzero(np.diff(self.image[order])) + 1))

    def units(self) -> NDArray[np.intp]:
        """Number the sets of rows that must stay together: a group, with copies of its images."""
        owner = self.image if self.group is None else self.group
        left, right = (np.unique(key, return_inverse=True)[1] for key in (owner, self.digest))
        size = left.max() + right.max() + 2
        links = coo_array((np.ones(len(self)), (left, left.max() + 1 + right)), (size, size))
        return np.asarray(connected_components(links, directed=False)[1][left], dtype=np.intp)


def measure_dataset(
    dataset: Dataset,
    sampling: Sampling,
    features: Any,
    *,
    context: bool = False,
    progress: Progress | None = None,
) -> SampleTable:
    """Measure every sample of a data set, stopping at the first image that fails.

    Parameters
    ----------
    dataset : Dataset
    sampling : Sampling
    features : SPEC, transformer, or a sequence of these
        Those that learn must have been through `fit_features`.
    context : bool, default=False
        Add each tile's context columns.
    progress : callable, optional
        Called as ``progress(stage, done, total)``.
    """
    extractor = Extractor(sampling, as_features(features), context, digests=True)
    return table_of(extractor.measure_all(dataset, progress or silent), extractor.columns, dataset)


def table_of(measured: Sequence[Measured], columns: list[Column], dataset: Dataset) -> SampleTable:
    """Join the rows of measured images. Labels are 0 where the data set gives none."""
    counts = [len(each.values) for each in measured]

    def repeated(values: Sequence[Any]) -> NDArray[Any]:
        return np.repeat(np.array(values), counts, axis=0)

    indices = [each.index for each in measured]
    if tile_labels := [each.tile_labels for each in measured if each.tile_labels is not None]:
        labels = np.concatenate(tile_labels)
    else:
        labels = repeated([dataset.labels[i] if dataset.labels else 0 for i in indices])
    origins = np.concatenate([each.origins for each in measured])
    return SampleTable(
        values=np.concatenate([each.values for each in measured]),
        columns=columns,
        labels=labels,
        image=repeated(indices),
        group=repeated([str(dataset.groups[i]) for i in indices]) if dataset.groups else None,
        digest=repeated([each.digest.encode() for each in measured]),
        row=origins[:, 0],
        col=origins[:, 1],
        shape=repeated([each.shape for each in measured]),
        levels=tuple(each.level for each in measured),
    )


def fit_features(
    features: Any, dataset: Dataset, sampling: Sampling, rows: ArrayLike | None = None
) -> list[Any]:
    """Give ready transformers: copies of those that learn are fitted on the data set's samples.

    `rows` limits that to the training samples, numbered as in the data set's `SampleTable`.
    """
    features = as_features(features)
    if not any(map(learns, features)):
        return list(features)
    samples, labels = sample_images(dataset, sampling)
    chosen = np.arange(len(samples)) if rows is None else np.arange(len(samples))[np.asarray(rows)]
    training = [samples[row] for row in chosen], np.array(labels)[chosen]
    return [_fitted(feature, *training) if learns(feature) else feature for feature in features]


def _fitted(feature: Any, samples: list[Any], labels: NDArray[Any]) -> Any:
    copy = clone(feature)
    with blaming_plugin(feature):
        copy.fit(samples, labels)
    return copy


def sample_images(dataset: Dataset, sampling: Sampling) -> tuple[list[Any], list[Any]]:
    """Load every sample's pixels and label. Only features that learn need them all at once."""
    samples: list[Any] = []
    labels: list[Any] = []
    for index, image in enumerate(dataset.images):
        mask = dataset.masks[index] if dataset.masks else None
        frame = load_frame(dataset.name(index), image, mask, sampling)
        samples.extend(sample for stack in frame.stacks(sampling) for sample in stack)
        own = [dataset.labels[index] if dataset.labels else 0] * len(frame.origins)
        labels.extend(own if frame.tile_labels is None else frame.tile_labels.tolist())
    return samples, labels

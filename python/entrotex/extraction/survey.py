"""A labelled data set on its way to a model: read and checked first, and then measured."""

import itertools
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.base import clone

from entrotex._progress import Progress
from entrotex.datasets.dataset import Dataset
from entrotex.extraction.extractor import Extractor, cut
from entrotex.extraction.loading import load_samples, portable
from entrotex.extraction.table import Indices, SampleTable
from entrotex.measures.inputs import Array
from entrotex.plugins.components import blaming_plugin, learns


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """A labelled table, which for features that learn depends on the rows that they learn from.

    Attributes
    ----------
    table : SampleTable
        Its values are the features' only if none of them learns.
    extractor : Extractor
    dataset : Dataset, optional
        What to fit on and to measure again, if a feature learns.
    """

    table: SampleTable
    extractor: Extractor
    dataset: Dataset | None = None
    _known: dict[bytes, tuple[Extractor, SampleTable]] = field(default_factory=dict)

    def learned_from(self, rows: Indices) -> SampleTable:
        """Give the whole table, as measured by features that have seen only these rows."""
        return self.fit(rows)[1]

    def fit(self, rows: Indices) -> tuple[Extractor, SampleTable]:
        """Fit the features that learn, and give all features with their table."""
        if self.dataset is None:
            return self.extractor, self.table
        if (key := rows.tobytes()) not in self._known:
            extractor = fit_features(self.extractor, self.dataset, self.table.take(rows))
            found = extractor.table(self.dataset.take(np.unique(self.table.image)))
            self._known[key] = extractor, self.table.measured(found)
        return self._known[key]


@dataclass(eq=False)
class Survey:
    """A first pass over a data set, so that what cannot work is refused before the costly part.

    Attributes
    ----------
    dataset : Dataset
    table : SampleTable
        Each sample's target and unit, with the values of the first pass.
    """

    dataset: Dataset
    table: SampleTable
    progress: Progress

    @classmethod
    def of(cls, dataset: Dataset, extractor: Extractor, progress: Progress) -> "Survey":
        """Read every image, and measure it with an extractor of cheap features."""
        table = replace(extractor, digests=True).table(
            dataset, lambda _, *count: progress("Reading", *count)
        )
        if not extractor.sampling.tile:
            table = replace(table, target=np.array(dataset.labels)[table.image])
        return cls(dataset, replace(table, unit=_units(table, dataset)), progress)

    def measure(self, extractor: Extractor) -> TrainingSet:
        """Measure the samples: now, or for features that learn, once it is known from which."""
        if any(map(learns, extractor.features)):
            return TrainingSet(self.table, extractor, portable(self.dataset))
        found = extractor.table(self.dataset, self.progress)
        return TrainingSet(self.table.measured(found), extractor)


def fit_features(extractor: Extractor, dataset: Dataset, training: SampleTable) -> Extractor:
    """Fit copies of the features that learn on some samples, which they need all at once."""
    if not any(map(learns, extractor.features)):
        return extractor
    pixels: list[Array] = []
    for rows in training.frames():
        image, _ = load_samples(dataset, training.image[rows[0]], extractor.sampling)
        pixels += itertools.chain(*cut(extractor.sampling, image, training.samples[rows]))
    features = list(extractor.features)
    for place, feature in enumerate(features):
        if learns(feature):
            features[place] = clone(feature)
            with blaming_plugin(feature):
                features[place].fit(pixels, training.target)
    return replace(extractor, features=features)


def _units(table: SampleTable, dataset: Dataset) -> Indices:
    """Number the sets of rows that must stay together: a group, with copies of its images."""
    owners = np.array(dataset.groups, dtype=str)[table.image] if dataset.groups else table.image
    left, right = (
        np.unique(key, return_inverse=True)[1] for key in (owners, table.samples["digest"])
    )
    size = left.max() + right.max() + 2
    links = coo_array((np.ones(len(table)), (left, left.max() + 1 + right)), (size, size))
    return np.asarray(connected_components(links, directed=False)[1][left], dtype=np.intp)

"""A labelled data set on its way to a model: read and checked first, and then measured."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.base import clone

from entrotex._progress import Progress
from entrotex.datasets.dataset import Dataset
from entrotex.errors import DatasetError
from entrotex.extraction.extractor import Extractor, whole_table
from entrotex.extraction.failures import Failure, raise_failures, warn_of_damage
from entrotex.extraction.keeping import keeping
from entrotex.extraction.loading import portable
from entrotex.extraction.measuring import cut
from entrotex.extraction.room import Room, fit_to_room, needs_room
from entrotex.extraction.table import Indices, SampleTable
from entrotex.features.base import samples_for
from entrotex.images import Batch
from entrotex.measures.texture import WINDOW
from entrotex.plugins.components import Component, as_spec, blaming_plugin, learns

_SKIP = "To leave out what fails, give --skip-bad (skip_bad=True in Python)"


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """A labelled table, which for features that learn depends on the rows that they learn from."""

    #: Its values are the features' only if none of them learns.
    table: SampleTable
    extractor: Extractor
    #: What to fit on and to measure again, if a feature learns.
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
            left_out = np.setdiff1d(np.arange(len(self.dataset)), self.table.image)
            found = whole_table(extractor.stream(self.dataset, left_out), self.dataset)
            self._known[key] = extractor, self.table.measured(found)
        return self._known[key]


class Survey:
    """A first pass over a data set, so that what cannot work is refused before the costly part.

    Attributes
    ----------
    table : SampleTable
        The sound samples with their targets and units, and the values of the cheap `features`.
    skipped : list of Failure
        The images that `skip_bad` has left out so far.
    trained_on, related : int
        In the test of a saved model, the images left out as its own, and as of their groups.
    """

    def __init__(
        self,
        dataset: Dataset,
        extractor: Extractor,
        features: Sequence[Any],
        progress: Progress,
        skip_bad: bool = False,
    ) -> None:
        """Read every image as `extractor` will, and measure only the cheap `features`."""
        self.dataset = dataset = keeping(dataset, samples=True)
        self.progress, self.skip_bad = progress, skip_bad
        self.skipped: list[Failure] = []
        self.trained_on = self.related = 0
        reader = extractor.reader([*features, Room()])
        tables, failures = _parted(reader.stream(dataset, (), progress, "Reading"))
        failures = warn_of_damage(failures, dataset)
        if not tables:
            raise_failures(failures, dataset)
        table = SampleTable.joined(tables)
        count = len(table.columns) - len(Room().columns())
        self.table, self._room = (
            table.select(range(count)),
            table.select(range(count, len(table.columns))),
        )
        self._room_note: list[str] = []
        if not extractor.sampling.tile:
            target = (
                np.array(dataset.targets, float) if dataset.targets else np.array(dataset.labels)
            )
            self.table = replace(self.table, target=target[self.table.image])
            failures += self._contradictions()
        self.table = replace(self.table, unit=_units(self.table, dataset))
        # The samples likeliest to be too small for the features are also the quickest to try.
        sizes = self.table.samples["pixels"]
        if (small := sizes < np.median(sizes) / 4).any() and not extractor.must_learn:
            others = np.setdiff1d(np.arange(len(dataset)), self.table.image[small])
            settled = replace(extractor, features=self.settled(extractor.features))
            failures += _parted(settled.stream(dataset, others))[1]
        self.reject(failures)

    def settled(self, features: Sequence[Component]) -> tuple[Component, ...]:
        """Give each `texture` that names no scales those that all the regions can hold."""
        fitted, widths = fit_to_room(features, self._room.values), self._room.values[:, 0]
        lowered = [
            new
            for old, new in zip(features, fitted, strict=True)
            if needs_room(old) and not needs_room(new)
        ]
        if lowered and np.ptp(widths):
            narrowest = np.where(widths < WINDOW, np.inf, widths).argmin()
            self._room_note = [
                f"The scales of {as_spec(lowered[0])} are those that the narrowest regions hold, "
                f"such as {self.dataset.name(self._room.image[narrowest])}, with a square of "
                f"{widths[narrowest]:.0f} pixels a side."
            ]
        return fitted

    def has_flat_regions(self, side: int) -> bool:
        """Tell whether some region holds a square of this side within slices, but not across."""
        in_slices, in_planes, _ = self._room.values.T
        return bool(((in_slices >= side) & (in_planes < side)).any())

    def measure(self, extractor: Extractor, stage: str = "Measuring") -> TrainingSet:
        """Measure the samples: now, or for features that learn, once it is known from which."""
        if extractor.must_learn:
            return TrainingSet(self.table, extractor, portable(self.dataset))
        left_out = np.setdiff1d(np.arange(len(self.dataset)), self.table.image)
        tables, failures = _parted(extractor.stream(self.dataset, left_out, self.progress, stage))
        self.reject(failures)
        if sum(map(len, tables)) != len(self.table):  # a part failed that could be read
            self.reject([failure._replace(part=0) for failure in failures])
            tables = [table.take(np.isin(table.image, self.table.image)) for table in tables]
        return TrainingSet(self.table.measured(SampleTable.joined(tables)), extractor)

    def reject(self, failures: Sequence[Failure]) -> None:
        """Leave these images out if bad ones may be skipped, and else refuse them all at once."""
        failures = list(
            {failure.image: failure for failure in failures if not failure.part}.values()
        )
        sound = ~np.isin(self.table.image, [failure.image for failure in failures])
        if not (self.skip_bad and sound.any()):
            raise_failures(failures, self.dataset, _SKIP if sound.any() else "")
        self.table, self.skipped = self.table.take(sound), sorted([*self.skipped, *failures])

    def skipped_by_class(self) -> dict[Any, int]:
        """Count the images that were left out, by their label if they have one."""
        labels = None if self.dataset.targets else self.dataset.labels
        return dict(Counter(labels[each.image] for each in self.skipped)) if labels else {}

    def notes(self) -> list[str]:
        """Say how the data set was read, whether masks were used, and what was left out."""
        notes = [*self.dataset.notes, *self._room_note]
        if (regions := self.table.samples["is_region"]).any():
            sizes = np.percentile(self.table.samples["pixels"][regions], [0, 100]).astype(int)
            notes.append(
                f"Masks were used: only the pixels inside {regions.sum():,} regions were measured, "
                f"{sizes[0]:,} to {sizes[1]:,} of them in each."
            )
        if self.skipped:
            counts = self.skipped_by_class()
            by_class = ", ".join(f"{count:,} of class {name}" for name, count in counts.items())
            notes.append(
                f"{len(self.skipped):,} bad image(s) were left out{by_class and ': '}{by_class}."
            )
        if self.trained_on:
            others = f", as were {self.related:,} more of their groups" if self.related else ""
            notes.append(
                f"{self.trained_on:,} image(s) were in the model's training set, and were left "
                f"out{others}."
            )
        return notes

    def _contradictions(self) -> list[Failure]:
        """Find the samples whose very pixels, in the same region, have another label too."""
        table, found = self.table, []
        keys = np.char.add(table.samples["digest"], table.samples["region_digest"])
        copy_of = np.unique(keys, return_inverse=True)[1]
        for key in np.flatnonzero(np.bincount(copy_of) > 1):
            images, labels = table.image[copy_of == key], table.target[copy_of == key].tolist()
            for image, label in zip(images.tolist(), labels, strict=True):
                if (
                    other := next((i for i, x in enumerate(labels) if x != label), None)
                ) is not None:
                    twin = (
                        f"{self.dataset.name(images[other])}, which is labelled {labels[other]!r}"
                    )
                    cause = f"it is labelled {label!r}, but has the same pixels as {twin}"
                    found.append(Failure(image, cause, DatasetError))
        return found


def fit_features(extractor: Extractor, dataset: Dataset, training: SampleTable) -> Extractor:
    """Fit copies of the features that learn on some samples, which they need all at once."""
    if not extractor.must_learn:
        return extractor
    batches: list[Batch] = []
    for rows in training.frames():
        image = extractor.load(dataset, training.image[rows[0]])
        batches += cut(extractor.sampling, image, training.samples[rows])
    features = list(extractor.features)
    for place, feature in enumerate(features):
        if learns(feature):
            features[place] = clone(feature)
            with blaming_plugin(feature):
                features[place].fit(samples_for(feature, batches), training.target)
    return replace(extractor, features=features, fitted=True)


def _parted(stream: Iterable[SampleTable | Failure]) -> tuple[list[SampleTable], list[Failure]]:
    parts = list(stream)
    tables = [part for part in parts if isinstance(part, SampleTable)]
    return tables, [part for part in parts if isinstance(part, Failure)]


def _units(table: SampleTable, dataset: Dataset) -> Indices:
    """Number the sets of rows that must stay together: a group, with copies of its images."""
    owners = np.array(dataset.groups, dtype=str)[table.image] if dataset.groups else table.image
    keys = owners, table.samples["digest"]
    left, right = (np.unique(key, return_inverse=True)[1] for key in keys)
    size = left.max() + right.max() + 2
    links = coo_array((np.ones(len(table)), (left, left.max() + 1 + right)), (size, size))
    return np.asarray(connected_components(links, directed=False)[1][left], dtype=np.intp)

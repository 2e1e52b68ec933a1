"""Stream a data set through features, so that one bad image spoils no other."""

import itertools
import math
import warnings
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from entrotex._progress import Progress, silent
from entrotex._threads import default_threads
from entrotex.datasets.dataset import Dataset
from entrotex.errors import EntrotexWarning, ImageError, PluginError
from entrotex.extraction.failures import Failure, raise_failures
from entrotex.extraction.loading import load_samples, portable, scrambled
from entrotex.extraction.parallel import configured_workers, run_tasks
from entrotex.extraction.read_ahead import read_ahead
from entrotex.extraction.table import SAMPLE, SampleTable
from entrotex.features.base import Column, ImageFeature, columns_of
from entrotex.images import Batch, Image, Sampling
from entrotex.measures.inputs import Array, Floats
from entrotex.plugins.components import blaming_plugin, learns, plugin_name

MAX_VALUES = 10**8

_BATCH_VALUES = 2**22
_TASK_IMAGES = 32
_RESERVED_NAMES = ("path", "mask", "region", "pixels", "slice", "row", "col", "label")

#: An image and its samples, as `load_samples` gives them.
_Sampled = tuple[Image, Array]


@dataclass(frozen=True)
class Extractor:
    """What to measure in each image.

    Attributes
    ----------
    sampling : Sampling
    features : sequence of transformers
    context : bool
        Add each tile's context columns.
    cover_edges : bool
        Add the tiles along the far edges.
    digests : bool
        Fingerprint each picture.
    scramble : bool
        Shuffle each sample's pixels first.
    fitted : bool
        Whether the features that learn have done so.
    """

    sampling: Sampling
    features: Sequence[Any]
    context: bool = False
    cover_edges: bool = False
    digests: bool = False
    scramble: bool = False
    fitted: bool = False

    @cached_property
    def columns(self) -> list[Column]:
        """The table's columns: those of each feature, then those of the context."""
        own = self._own_columns
        if not self.context:
            return own
        from entrotex.features.context import context_names

        added = context_names([column.name for column in own])[len(own) :]
        return [*own, *(Column(name, {}, None) for name in added)]

    @property
    def names(self) -> list[str]:
        """The names of the columns."""
        return [column.name for column in self.columns]

    @property
    def must_learn(self) -> bool:
        """Whether a feature has yet to be fitted."""
        return not self.fitted and any(map(learns, self.features))

    def table(self, dataset: Dataset, progress: Progress = silent) -> SampleTable:
        """Measure every image. If any fails, raise an error that lists all that do."""
        return whole_table(self.stream(dataset, progress=progress), dataset)

    def stream(
        self,
        dataset: Dataset,
        skip: Collection[int] = (),
        progress: Progress = silent,
        stage: str = "Measuring",
    ) -> Iterator[SampleTable | Failure]:
        """Measure each image but those in `skip`, in order, holding only a few at a time.

        Under ``joblib.parallel_config`` the work goes to its workers, which read the files.
        """
        _ = self.columns  # bad parameters are refused before any file is read
        indices = np.setdiff1d(np.arange(len(dataset)), list(skip)).tolist()
        progress(stage, done := len(dataset) - len(indices), len(dataset))
        rounds = self._here if configured_workers() == 1 else self._on_workers
        for count, parts in rounds(dataset, indices):
            yield from parts
            progress(stage, done := done + count, len(dataset))

    def load(self, dataset: Dataset, index: int) -> _Sampled:
        """Read one image as it is to be measured, with its samples."""
        image, samples = load_samples(
            dataset, index, self.sampling, cover_edges=self.cover_edges, digest=self.digests
        )
        return scrambled(image) if self.scramble else image, samples

    def check_rows(self, count: int) -> None:
        """Refuse more samples of one image than memory should hold the features of."""
        if (values := count * len(self.columns)) > MAX_VALUES:
            raise ImageError(
                f"its {count:,} windows would give {values:,} values, over the limit of "
                f"{MAX_VALUES:,} an image; take a larger step"
            )

    def measure(self, batches: list[Batch]) -> Floats:
        """Give every feature's columns, without context."""
        parts = zip(self.features, self._columns_by_feature, strict=True)
        blocks = [_apply(feature, batches, len(columns)) for feature, columns in parts]
        return np.hstack([np.empty((sum(map(len, batches)), 0)), *blocks])

    @cached_property
    def _columns_by_feature(self) -> list[list[Column]]:
        columns = []
        for feature in self.features:
            with blaming_plugin(feature):
                columns.append(columns_of(feature))
        return columns

    @cached_property
    def _own_columns(self) -> list[Column]:
        columns, seen = [], Counter(_RESERVED_NAMES)
        for column in itertools.chain.from_iterable(self._columns_by_feature):
            seen[column.name] += 1
            suffix = f"#{seen[column.name]}" if seen[column.name] > 1 else ""
            columns.append(column._replace(name=column.name + suffix))
        return columns

    def _here(
        self, dataset: Dataset, indices: list[int]
    ) -> Iterator[tuple[int, list[SampleTable | Failure]]]:
        for found in read_ahead(partial(self._read, dataset), iter(indices)):
            failures = [each for each in found if isinstance(each, Failure)]
            sound = [each for each in found if not isinstance(each, Failure)]
            yield len(found), [*failures, *(self._measure_or_isolate(sound) if sound else ())]

    def _on_workers(
        self, dataset: Dataset, indices: list[int]
    ) -> Iterator[tuple[int, list[SampleTable | Failure]]]:
        size = min(_TASK_IMAGES, -(-len(indices) // (4 * configured_workers()))) or 1
        shares = [indices[start : start + size] for start in range(0, len(indices), size)]
        tasks = ((self, portable(dataset.take(share)), share) for share in shares)
        warned = False
        for share, parts in zip(shares, run_tasks(_measure_share, tasks), strict=True):
            # The features' own warnings stay on the workers.
            for table in (part for part in parts if isinstance(part, SampleTable) and not warned):
                if warned := bool(len(undefined := np.argwhere(np.isnan(table.values)))):
                    row, column = undefined[0]
                    example = f"{self.names[column]} of {dataset.name(table.image[row])}"
                    message = f"some values are undefined (NaN), such as {example}"
                    warnings.warn(message, EntrotexWarning, stacklevel=2)
            yield len(share), parts

    def _read(self, dataset: Dataset, index: int) -> tuple[_Sampled | Failure, int]:
        try:
            image, samples = self.load(dataset, index)
            self.check_rows(len(samples))
        except ImageError as error:
            path = source if isinstance(source := dataset.images[index], str) else None
            return Failure(index, str(error).removeprefix(f"{path}: ")), 0
        # A small crop of a large image still takes long to read.
        decoded = math.prod(samples["shape"][0].tolist()) // 16
        return (image, samples), max(math.prod(image.shape), int(samples["pixels"].sum()), decoded)

    def _measure_or_isolate(self, sampled: list[_Sampled]) -> list[SampleTable | Failure]:
        try:
            return [self._table(sampled)]
        except (ImageError, PluginError) as error:
            if len(sampled) == 1:
                kind, side = ("tile", self.sampling.tile)
                kind, side = (kind, side) if side else ("crop", self.sampling.crop)
                where = f"in a {kind} of {side} pixels, " if side else ""
                cause = f"{where}{getattr(error, 'reason', error)}"
                return [Failure(int(sampled[0][1]["image"][0]), cause, type(error))]
        halves = sampled[: len(sampled) // 2], sampled[len(sampled) // 2 :]
        return [part for half in halves for part in self._measure_or_isolate(half)]

    def _table(self, sampled: list[_Sampled]) -> SampleTable:
        if self.sampling.tile:
            batches = (batch for each in sampled for batch in cut(self.sampling, *each))
            values = np.vstack([self.measure([batch]) for batch in _joined(batches)])
        else:
            values = self.measure([Batch.of(image) for image, _ in sampled])
        if self.context:
            frames = np.split(values, np.cumsum([len(samples) for _, samples in sampled[:-1]]))
            with ThreadPoolExecutor(default_threads()) as pool:
                values = np.vstack(list(pool.map(self._with_context, frames, sampled)))
        samples = np.concatenate([own.view("u1") for _, own in sampled])  # fields are slow to join
        return SampleTable.of(values, self.columns, samples.view(SAMPLE))

    def _with_context(self, values: Floats, sampled: _Sampled) -> Floats:
        from entrotex.features.context import add_context

        (image, samples), sampling = sampled, self.sampling
        names, origins = [c.name for c in self._own_columns], samples["origin"][:, 1:]
        return add_context(values, names, image, origins, sampling.tile or 1, sampling.stride)


def whole_table(stream: Iterable[SampleTable | Failure], dataset: Dataset) -> SampleTable:
    """Join a stream's tables, or raise an error that lists all its failures."""
    parts = list(stream)
    raise_failures([part for part in parts if isinstance(part, Failure)], dataset)
    return SampleTable.joined([part for part in parts if isinstance(part, SampleTable)])


def cut(sampling: Sampling, image: Image, samples: Array) -> Iterator[Batch]:
    """Give the pixels of the samples that `load_samples` found."""
    return sampling.batches(image, samples["origin"][:, -len(image.shape) :])


def _measure_share(
    extractor: Extractor, share: Dataset, places: list[int]
) -> list[SampleTable | Failure]:
    """Measure on a worker, and number the images as in the whole data set."""
    parts = [part for _, own in extractor._here(share, list(range(len(share)))) for part in own]
    for place, part in enumerate(parts):
        if isinstance(part, Failure):
            parts[place] = part._replace(image=places[part.image])
        else:
            part.samples["image"] = np.take(places, part.image)
    return parts


def _joined(batches: Iterable[Batch]) -> Iterator[Batch]:
    """Join small batches of one kind, so that a call has enough tiles for every core."""

    def kind(batch: Batch) -> object:
        return batch.pixels.dtype, batch.pixels.shape[1:], batch.channel_axis, batch.spacing

    for _, alike in itertools.groupby(batches, kind):
        for first in alike:
            waiting, size = [first.pixels], first.pixels.size
            while size < _BATCH_VALUES and (batch := next(alike, None)):
                waiting.append(batch.pixels)
                size += batch.pixels.size
            yield replace(first, pixels=np.concatenate(waiting)) if waiting[1:] else first


def _apply(feature: Any, batches: list[Batch], width: int) -> Floats:
    if isinstance(feature, ImageFeature):
        return feature.measure(batches)
    samples = list(itertools.chain(*batches))
    with blaming_plugin(feature):
        values = np.asarray(feature.transform(samples), dtype=np.float64)
    if values.shape != (len(samples), width):
        raise PluginError(
            f"{plugin_name(feature)} returned a table of shape {values.shape} for "
            f"{len(samples)} image(s), and {width} columns for others"
        )
    return values

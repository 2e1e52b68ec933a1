"""Stream a data set through features in batches, so that one bad image spoils no other."""

import itertools
import math
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from entrotex._progress import Progress, silent
from entrotex._threads import default_threads
from entrotex.datasets.dataset import Dataset
from entrotex.errors import EntrotexError, EntrotexWarning, ImageError, PluginError
from entrotex.extraction.frames import Frame, load_frame
from entrotex.extraction.parallel import configured_workers, run_tasks
from entrotex.extraction.read_ahead import Failure as Failure
from entrotex.extraction.read_ahead import Item, Loaded, read_ahead
from entrotex.features.base import Column, ImageFeature, columns_of
from entrotex.images.brightness import Level, level_of
from entrotex.images.sampling import Origins, Sampling
from entrotex.io.reader import naming
from entrotex.io.stored import Pixels
from entrotex.plugins.components import blaming_plugin, plugin_name

Values = NDArray[np.float64]

MAX_VALUES = 10**8

_STACK_VALUES = 2**22
_TASK_IMAGES = 32


@dataclass(frozen=True)
class Measured:
    """The feature rows of one image, one a sample. See `Frame` for the other fields."""

    index: int
    values: Values
    shape: tuple[int, int]
    origins: Origins
    tile_labels: NDArray[np.int64] | None
    level: Level
    digest: str


Outcome = Measured | Failure


@dataclass(frozen=True)
class Extractor:
    """What to measure in each image.

    Attributes
    ----------
    sampling : Sampling
    features : sequence of transformers
        Fitted already, if they learn.
    context : bool
        Add each tile's context columns.
    cover_edges : bool
        Add the tiles along the right and bottom edges.
    digests : bool
        Fingerprint each picture.
    """

    sampling: Sampling
    features: Sequence[Any]
    context: bool = False
    cover_edges: bool = False
    digests: bool = False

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

    def measure_all(self, dataset: Dataset, progress: Progress = silent) -> list[Measured]:
        """Measure every image, raising the error of the first that fails."""
        measured: list[Measured] = []
        progress("Measuring", 0, len(dataset))
        for batch in self.batches(dataset):
            for outcome in batch:
                if isinstance(outcome, Failure):
                    raise outcome.error
                measured.append(outcome)
            progress("Measuring", len(measured), len(dataset))
        return measured

    def batches(self, dataset: Dataset, skip: Iterable[int] = ()) -> Iterator[list[Outcome]]:
        """Measure each image but those in `skip`, in order, holding only a few at a time.

        Under ``joblib.parallel_config`` the work goes to its workers, which read the files.
        """
        _ = self.columns  # bad parameters are refused before any file is read
        done = set(skip)
        indices = [index for index in range(len(dataset)) if index not in done]
        workers = configured_workers()
        if workers == 1:
            yield from self._batches_here(Item.of(dataset, index) for index in indices)
            return
        size = min(_TASK_IMAGES, -(-len(indices) // (4 * workers))) or 1
        tasks = (
            (self, [Item.of(dataset, index).portable() for index in indices[start : start + size]])
            for start in range(0, len(indices), size)
        )
        warned = False
        for batch in run_tasks(_measure_task, tasks):
            warned = warned or self._warn_of_nan(batch, dataset)
            yield batch

    def check_rows(self, count: int) -> None:
        """Refuse more samples of one image than memory should hold the features of."""
        if (values := count * len(self.columns)) > MAX_VALUES:
            raise ImageError(
                f"its {count:,} windows would give {values:,} values, over the limit of "
                f"{MAX_VALUES:,} an image; take a larger step"
            )

    def measure(self, samples: Pixels | list[Pixels]) -> Values:
        """Give every feature's columns, without context, for a stack or a list of samples."""
        parts = zip(self.features, self._columns_by_feature, strict=True)
        return np.hstack([_apply(feature, samples, len(columns)) for feature, columns in parts])

    @cached_property
    def _columns_by_feature(self) -> list[list[Column]]:
        columns = []
        for feature in self.features:
            with blaming_plugin(feature):
                columns.append(columns_of(feature))
        return columns

    @cached_property
    def _own_columns(self) -> list[Column]:
        columns, seen = [], Counter[str]({"path": 1, "row": 1, "col": 1, "label": 1})
        for column in itertools.chain.from_iterable(self._columns_by_feature):
            seen[column.name] += 1
            suffix = f"#{seen[column.name]}" if seen[column.name] > 1 else ""
            columns.append(Column(column.name + suffix, column.setting, column.scale))
        return columns

    def _warn_of_nan(self, batch: list[Outcome], dataset: Dataset) -> bool:
        """Stand in for the features' own warnings, which stay on the workers."""
        for each in batch:
            if isinstance(each, Measured) and np.isnan(each.values).any():
                column = self.names[np.isnan(each.values).any(axis=0).argmax()]
                example = f"{column} of {dataset.name(each.index)}"
                message = f"some values are undefined (NaN), such as {example}"
                warnings.warn(message, EntrotexWarning, stacklevel=2)
                return True
        return False

    def _batches_here(self, items: Iterator[Item]) -> Iterator[list[Outcome]]:
        for batch in read_ahead(items, self._load):
            loaded = [entry for entry in batch if isinstance(entry, Loaded)]
            outcomes = iter(self._measure_or_isolate(loaded) if loaded else ())
            yield [next(outcomes) if isinstance(entry, Loaded) else entry for entry in batch]

    def _load(self, item: Item) -> Loaded | Failure:
        try:
            frame = load_frame(
                item.name, item.image, item.mask, self.sampling, cover_edges=self.cover_edges
            )
            with naming(item.name):
                self.check_rows(len(frame.origins))
        except ImageError as error:
            # A new error, since this one's traceback would keep the pixels alive.
            return Failure(item.index, ImageError(str(error)))
        sampled = len(frame.origins) * math.prod(self.sampling.size(frame.shape))
        digest = frame.digest() if self.digests else ""
        return Loaded(item, frame, sampled, level_of(frame.pixels), digest)

    def _measure_or_isolate(self, batch: list[Loaded]) -> list[Outcome]:
        try:
            return list(self._measure_batch(batch))
        except (ImageError, PluginError) as error:
            if len(batch) == 1:
                return [Failure(batch[0].item.index, self._named(error, batch[0].item.name))]
        halves = batch[: len(batch) // 2], batch[len(batch) // 2 :]
        return [outcome for half in halves for outcome in self._measure_or_isolate(half)]

    def _named(self, error: ImageError | PluginError, name: str) -> EntrotexError:
        side = self.sampling.tile or self.sampling.crop
        part = f"in a {'tile' if self.sampling.tile else 'crop'} of {side} pixels, " if side else ""
        kind = ImageError if isinstance(error, ImageError) else PluginError
        return kind(f"{name}: {part}{getattr(error, 'reason', error)}")

    def _measure_batch(self, batch: list[Loaded]) -> Iterator[Measured]:
        frames = [entry.frame for entry in batch]
        if self.sampling.tile:
            stacks = (stack for frame in frames for stack in frame.stacks(self.sampling))
            values = np.vstack([self.measure(stack) for stack in _joined(stacks)])
        else:
            values = self.measure([frame.pixels for frame in frames])
        ends = np.cumsum([len(frame.origins) for frame in frames])
        tables = np.split(values, ends[:-1])
        if self.context:
            with ThreadPoolExecutor(default_threads()) as pool:
                tables = list(pool.map(self._with_context, tables, frames))
        for entry, frame, rows in zip(batch, frames, tables, strict=True):
            yield Measured(
                entry.item.index,
                rows,
                frame.shape,
                frame.origins,
                frame.tile_labels,
                entry.level,
                entry.digest,
            )

    def _with_context(self, values: Values, frame: Frame) -> Values:
        from entrotex.features.context import add_context

        names = [column.name for column in self._own_columns]
        tile = self.sampling.size(frame.shape)[0]
        return add_context(values, names, frame.pixels, frame.origins, tile, self.sampling.stride)


def _measure_task(extractor: Extractor, items: list[Item]) -> list[Outcome]:
    return list(itertools.chain.from_iterable(extractor._batches_here(iter(items))))


def _joined(stacks: Iterable[Pixels]) -> Iterator[Pixels]:
    """Join small stacks of one kind, so that a call has enough tiles for every core."""
    for _, alike in itertools.groupby(stacks, key=lambda s: (type(s), s.dtype, s.shape[1:])):
        waiting: list[Pixels] = []
        for stack in alike:
            waiting.append(stack)
            if np.ma.isMaskedArray(stack) or sum(s.size for s in waiting) >= _STACK_VALUES:
                yield waiting[0] if len(waiting) == 1 else np.concatenate(waiting)
                waiting = []
        if waiting:
            yield np.concatenate(waiting)


def _apply(feature: Any, samples: Pixels | list[Pixels], width: int) -> Values:
    if isinstance(feature, ImageFeature):
        return feature.measure(samples)
    with blaming_plugin(feature):
        values = np.asarray(feature.transform(list(samples)), dtype=np.float64)
    if values.shape != (len(samples), width):
        raise PluginError(
            f"{plugin_name(feature)} returned a table of shape {values.shape} for "
            f"{len(samples)} image(s), and {width} columns for others"
        )
    return values

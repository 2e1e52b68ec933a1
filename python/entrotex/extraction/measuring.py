"""Apply features to samples that have been read, whole or as tiles."""

import itertools
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np

from entrotex._threads import default_threads
from entrotex.errors import PluginError
from entrotex.extraction.keeping import Sampled
from entrotex.features.base import Column, ImageFeature, columns_of, samples_for
from entrotex.images import Batch, Image, Sampling
from entrotex.images.slide import Slide
from entrotex.measures.inputs import Array, Floats
from entrotex.plugins.components import blaming_plugin, plugin_name

_BATCH_VALUES = 2**22
_SHARED_PIXELS = 2**23  # sharing keeps floats for every pixel
_RESERVED_NAMES = ("path", "mask", "region", "pixels", "slice", "row", "col", "label")


class FeatureSet:
    """Features side by side and, unless `context_edition` is 0, the context of their tiles.

    Attributes
    ----------
    columns : list of Column
        Those of each feature, numbered where names repeat, and then those of the context.
    """

    def __init__(self, features: Sequence[Any], sampling: Sampling, context_edition: int) -> None:
        self._sampling, self._edition = sampling, context_edition
        self._widths: list[tuple[Any, int]] = []
        self.columns, seen = list[Column](), Counter(_RESERVED_NAMES)
        for feature in features:
            with blaming_plugin(feature):
                own = columns_of(feature)
            self._widths.append((feature, len(own)))
            for column in own:
                seen[column.name] += 1
                suffix = f"#{seen[column.name]}" if seen[column.name] > 1 else ""
                self.columns.append(column._replace(name=column.name + suffix))
        self._names = [column.name for column in self.columns]
        if context_edition:
            from entrotex.features.context import context_names

            added = context_names(self._names, context_edition)[len(self._names) :]
            self.columns += (Column(name, {}, None) for name in added)

    def measure(self, sampled: list[Sampled]) -> Floats:
        """Give a row for each sample."""
        if not self._sampling.tile:
            return self.of_batches([Batch.of(image) for image, _ in sampled])
        values = self._of_tiles(sampled)
        if not self._edition:
            return values
        frames = np.split(values, np.cumsum([len(samples) for _, samples in sampled[:-1]]))
        with ThreadPoolExecutor(default_threads()) as pool:
            return np.vstack(list(pool.map(self._with_context, frames, sampled)))

    def of_batches(self, batches: list[Batch]) -> Floats:
        """Give every feature's columns, without context."""
        blocks = [_apply(feature, batches, width) for feature, width in self._widths]
        return np.hstack([np.empty((sum(map(len, batches)), 0)), *blocks])

    def _of_tiles(self, sampled: list[Sampled]) -> Floats:
        # Each part decides alone, so that no last digit depends on which were read together.
        blocks: list[Floats] = []
        for overlap, some in itertools.groupby(sampled, _overlap_much):
            if overlap:
                blocks += itertools.starmap(self._sharing, some)
            else:
                batches = (batch for each in some for batch in cut(self._sampling, *each))
                blocks += (self.of_batches([batch]) for batch in _joined(batches))
        return np.vstack(blocks)

    def _sharing(self, image: Image, samples: Array) -> Floats:
        """Let each feature that can measure all of an image's windows at once."""
        blocks, windows = [np.empty((len(samples), 0))], _within(image, samples)
        for feature, width in self._widths:
            values = None
            if isinstance(feature, ImageFeature):
                values = feature.measure_windows(image, windows, self._sampling.tile or 1)
            if values is None:
                batches = cut(self._sampling, image, samples)
                values = np.vstack([_apply(feature, [batch], width) for batch in batches])
            blocks.append(values)
        return np.hstack(blocks)

    def _with_context(self, values: Floats, sampled: Sampled) -> Floats:
        from entrotex.features.context import add_context

        image, samples = sampled
        grid = self._sampling.tile or 1, self._sampling.stride, self._edition
        return add_context(values, self._names, image, _within(image, samples), *grid)


def cut(sampling: Sampling, image: Image, samples: Array) -> Iterator[Batch]:
    """Give the pixels of the samples that `load_samples` found."""
    if isinstance(image, Slide):
        size = sampling.size(image.shape)
        return (Batch.of(image.part(origin, size)) for origin in samples["origin"][:, 1:].tolist())
    return sampling.batches(image, _within(image, samples))


def _within(image: Image, samples: Array) -> Array:
    """Give each sample's first pixel within what was read."""
    return np.asarray((samples["origin"] - samples["corner"])[:, -len(image.shape) :])


def _overlap_much(sampled: Sampled) -> bool:
    image, samples = sampled
    return bool(math.prod(image.shape) <= min(_SHARED_PIXELS, samples["pixels"].sum() / 2))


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
    samples = samples_for(feature, batches)
    with blaming_plugin(feature):
        values = np.asarray(feature.transform(samples), dtype=np.float64)
    if values.shape != (len(samples), width):
        raise PluginError(
            f"{plugin_name(feature)} returned a table of shape {values.shape} for "
            f"{len(samples)} image(s), and {width} columns for others"
        )
    return values

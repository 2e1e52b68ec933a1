"""Read images in batches, the next one while this one is being measured."""

import itertools
import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from entrotex._threads import default_threads
from entrotex.datasets.dataset import Dataset, Source
from entrotex.errors import EntrotexError
from entrotex.extraction.frames import Frame
from entrotex.images.brightness import Level

# A batch is large enough to keep every core busy, and small enough to lose little to a kill.
_BATCH_PIXELS = 2**19
_BATCH_IMAGES = 256
_MOST_PIXELS = 2**25
_THREADED_PIXELS = 2**18  # smaller files are read faster by one thread


@dataclass(frozen=True)
class Item:
    """One image of a data set, yet to be read."""

    index: int
    name: str
    image: Source
    mask: Source | None

    @classmethod
    def of(cls, dataset: Dataset, index: int) -> "Item":
        """Take the image at `index`."""
        mask = dataset.masks[index] if dataset.masks else None
        return cls(index, dataset.name(index), dataset.images[index], mask)

    def portable(self) -> "Item":
        """Make the paths absolute, since a worker has its own working folder."""
        return replace(self, image=_absolute(self.image), mask=_absolute(self.mask))


@dataclass(frozen=True)
class Loaded:
    """An image that was read, and how many pixels its samples have in all."""

    item: Item
    frame: Frame
    sampled_pixels: int
    level: Level
    digest: str


@dataclass(frozen=True)
class Failure:
    """An image that could not be read or measured. The error's message names it."""

    index: int
    error: EntrotexError


Loader = Callable[[Item], Loaded | Failure]


def read_ahead(items: Iterator[Item], load: Loader) -> Iterator[list[Loaded | Failure]]:
    """Yield batches in order. Decoders and kernels both release the GIL, so they overlap."""
    with ThreadPoolExecutor(1) as reader:
        ahead = reader.submit(_read_batch, items, load, _BATCH_PIXELS // 8)  # a quick start
        while batch := ahead.result():
            ahead = reader.submit(_read_batch, items, load, _BATCH_PIXELS)
            yield batch


def _read_batch(items: Iterator[Item], load: Loader, enough: int) -> list[Loaded | Failure]:
    batch: list[Loaded | Failure] = []
    threads, pixels, area = default_threads(), 0, 0
    with ThreadPoolExecutor(threads) as readers:
        while pixels < _MOST_PIXELS and len(batch) < _BATCH_IMAGES:
            idle_threads = -len(batch) % threads
            if pixels >= enough and not idle_threads:
                break
            together = _THREADED_PIXELS <= area <= _MOST_PIXELS // threads
            some = list(itertools.islice(items, (idle_threads or threads) if together else 1))
            if not some:
                break
            for entry in readers.map(load, some) if together else map(load, some):
                batch.append(entry)
                if isinstance(entry, Loaded):
                    area = math.prod(entry.frame.shape)
                    held = math.prod(entry.frame.pixels.shape[:2])
                    # A small crop of a large image still takes long to read.
                    pixels += max(entry.sampled_pixels, held, area // 16)
    return batch


def _absolute(source: Any) -> Any:
    return str(Path(source).absolute()) if isinstance(source, str) else source

"""Measure into a cache, so that a long job holds little and goes on where it was killed."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from entrotex._progress import Progress
from entrotex.datasets.dataset import Dataset
from entrotex.extraction.cache import Cache, recall, store
from entrotex.extraction.extractor import Extractor, Scorer
from entrotex.extraction.failures import Failure, lost_images, raise_failures
from entrotex.extraction.parts import Part
from entrotex.extraction.table import SampleTable
from entrotex.features.base import Column

#: Follows the key of a part that had a failure. It is measured again, to be named again.
_FLAWED = b"flawed"


@dataclass(frozen=True)
class CachedRun:
    """A finished job, whose rows are in a cache.

    Attributes
    ----------
    parts : list of Part
        Of the images that gave rows.
    resumed : set of int
        The images of which an earlier run had measured all or some.
    """

    extractor: Extractor
    dataset: Dataset
    cache: Cache
    keys: Sequence[bytes]
    columns: list[Column]
    parts: list[Part]
    failures: list[Failure]
    resumed: set[int]

    def tables(self, parts: Iterable[Part] | None = None) -> Iterator[SampleTable]:
        """Give the rows of some parts, or of all, a few at a time."""
        chosen = self.parts if parts is None else parts
        keys = ((part.image, part.key(self.keys[part.image])) for part in chosen)
        return recall(self.dataset, self.cache, keys, self.columns)


def run_cached(
    extractor: Extractor,
    dataset: Dataset,
    cache: Cache,
    keys: Sequence[bytes],
    progress: Progress,
    scorer: Scorer | None = None,
    columns: list[Column] | None = None,
) -> CachedRun:
    """Measure what the cache lacks, or raise an error if no image gives a row.

    `keys` are those of the images. With a `scorer`, its tables are kept, which have `columns`.
    """
    parts = extractor.plan(dataset, (), progress)
    run = CachedRun(extractor, dataset, cache, keys, columns or extractor.columns, parts, [], set())
    own = [part.key(keys[part.image]) for part in parts]
    if done := cache.places_of(own):
        done -= cache.places_of([key + _FLAWED for key in own])
    if not (done and _is_unchanged(run, parts[min(done)], scorer)):
        done = set()
        cache.clear()
    by_number = {part[:2]: key for part, key in zip(parts, own, strict=True) if part.number}

    def key_of(image: int, number: int) -> bytes:
        return by_number[image, number] if number else keys[image]

    def marked(stream: Iterable[SampleTable | Failure]) -> Iterator[SampleTable | Failure]:
        for each in stream:
            if isinstance(each, Failure) and each.part:
                cache.put(key_of(each.image, each.part) + _FLAWED, [])
            yield each

    stage = "Predicting" if scorer else "Measuring"
    stream = extractor.run(dataset, parts, progress, stage, done, scorer)
    failures = store(marked(stream), cache, key_of)
    if len(lost := lost_images(failures)) == len(dataset):
        raise_failures(failures, dataset)
    sound = [part for part in parts if part.image not in lost]
    return replace(run, parts=sound, failures=failures, resumed={parts[i].image for i in done})


def _is_unchanged(run: CachedRun, part: Part, scorer: Scorer | None) -> bool:
    """Measure one finished part again, in case a plugin's code has changed."""
    [stored] = run.tables([part])
    again = next(run.extractor.run(run.dataset, [part], scorer=scorer))
    return (
        isinstance(again, SampleTable)
        and again.values.shape == stored.values.shape
        and np.allclose(again.values, stored.values, 1e-9, 0, equal_nan=True)
    )

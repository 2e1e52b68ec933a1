"""What a command keeps of its files, so that it reads each of them once."""

import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, fields, replace
from typing import Any, NamedTuple, TypeVar

from entrotex.datasets.dataset import Dataset
from entrotex.extraction.sources import file_state, sources_of
from entrotex.images.image import Image
from entrotex.images.sampling import Sampling
from entrotex.measures.inputs import Array

#: An image and its samples, as `load_samples` gives them.
Sampled = tuple[Image, Array]
Made = TypeVar("Made")

#: Enough for the regions of hundreds of scans, which take far longer to read than to measure.
KEPT_BYTES = 2**28
_OVERHEAD_BYTES = 2**11


class _Last(NamedTuple):
    key: Hashable
    source: Any  # held, so that no other object gets its id
    making: threading.Lock
    made: list[Any]


class Kept:
    """The image and the mask that were opened last, and the first samples that fit in `room` bytes.

    Passes go through a data set in one order, so newer samples never take the place of older ones.
    """

    def __init__(self, room: int = 0) -> None:
        self.release()
        self._room, self._lock = room, threading.Lock()

    def release(self) -> None:
        """Free all that is kept, and keep no more samples."""
        self._room, self._samples = 0, dict[Hashable, Sampled]()
        self._last = dict[str, _Last]()

    def __reduce__(self) -> Any:
        return Kept, ()  # a worker reads the files itself

    def last(self, kind: str, source: Any, settings: Hashable, make: Callable[[], Made]) -> Made:
        """Give what `make` does for a file or an object, once for rows that follow each other."""
        key = source if isinstance(source, str) else id(source), settings
        with self._lock:
            if kind not in self._last or self._last[kind].key != key:
                self._last[kind] = _Last(key, source, threading.Lock(), [])
            last = self._last[kind]
        with last.making:
            if not last.made:
                last.made.append(make())
            return last.made[0]

    def samples(
        self,
        dataset: Dataset,
        index: int,
        sampling: Sampling,
        digest: bool,
        read: Callable[[], Sampled],
    ) -> Sampled:
        """Give a row's samples as they were read before, unless its files have changed since."""
        sources = sources_of(dataset, index) if self._room or self._samples else [None]
        if not all(isinstance(source, str | bytes) for source in sources):
            return read()
        key = sampling, *(file_state(s) if isinstance(s, str) else s for s in sources)
        if (found := self._samples.get(key)) and (found[1]["digest"][0] or not digest):
            image, samples = found[0], found[1].copy()
            samples["image"] = index
            return image, samples
        image, samples = found = read()
        region = 0 if image.region is None else image.region.nbytes
        if (size := image.pixels.nbytes + region + samples.nbytes + _OVERHEAD_BYTES) <= self._room:
            with self._lock:
                self._room = max(self._room - size, 0)
            # A copy, since a view would hold on to all that was in the file.
            self._samples[key] = replace(image, pixels=image.pixels.copy()), samples.copy()
        return found


@dataclass(frozen=True, eq=False, repr=False)
class _Keeping(Dataset):
    kept: Kept = field(default_factory=Kept, kw_only=True)


def keeping(dataset: Dataset, *, samples: bool = False) -> Dataset:
    """Give a data set that keeps the last image and, for a second pass, its `samples` too.

    What is kept goes with the data set and with those that are taken from it, and ends with them.
    """
    if isinstance(dataset, _Keeping) and not samples:
        return dataset
    own = {each.name: getattr(dataset, each.name) for each in fields(Dataset)}
    return _Keeping(**own, kept=Kept(KEPT_BYTES * samples))


def kept_by(dataset: Dataset) -> Kept:
    """Give what a data set keeps, which for a plain one is nothing."""
    return dataset.kept if isinstance(dataset, _Keeping) else Kept()

"""Stream a data set through features, so that one bad image spoils no other."""

import math
import threading
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np

from entrotex._progress import Progress, silent
from entrotex.datasets.dataset import Dataset
from entrotex.errors import EntrotexWarning, ImageError, PluginError
from entrotex.extraction.failures import Failure, raise_failures, warn_of_damage
from entrotex.extraction.keeping import Sampled, keeping
from entrotex.extraction.loading import (
    Frame,
    load_frame,
    load_samples,
    load_tiles,
    no_window,
    portable,
    scrambled,
)
from entrotex.extraction.measuring import FeatureSet
from entrotex.extraction.parallel import configured_workers, run_tasks
from entrotex.extraction.parts import Part, split
from entrotex.extraction.read_ahead import read_ahead
from entrotex.extraction.table import SAMPLE, SampleTable
from entrotex.features.base import CONTEXT_EDITION, Column
from entrotex.images import Image, Sampling
from entrotex.images.slide import Slide, describe_damage
from entrotex.io.opening import is_slide
from entrotex.plugins.components import learns

MAX_VALUES = 10**8

_TASK_IMAGES = 32

_Round = tuple[int, list[SampleTable | Failure]]
#: Turns a table of features into a table of scores, or refuses images.
Scorer = Callable[[SampleTable], Iterable[SampleTable | Failure]]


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
    in_parts : bool
        Open each image beforehand, to cut a large one into parts as a slide always is.
    as_frames : bool
        Lay out the parts as `context` does, with or without its columns.
    within_masks : bool
        Measure only the tiles that lie wholly inside a mask.
    context_edition : int
    """

    sampling: Sampling
    features: Sequence[Any]
    context: bool = False
    cover_edges: bool = False
    digests: bool = False
    scramble: bool = False
    fitted: bool = False
    in_parts: bool = False
    as_frames: bool = False
    within_masks: bool = False
    context_edition: int = CONTEXT_EDITION

    @property
    def columns(self) -> list[Column]:
        """The table's columns: those of each feature, then those of the context."""
        return self._feature_set.columns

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
        parts, skipped = self.plan(dataset, skip, progress), len(set(skip))

        def counting_skipped(stage: str, done: int, total: int) -> None:
            progress(stage, skipped + done, skipped + total)

        return self.run(dataset, parts, counting_skipped, stage)

    def reader(self, features: Sequence[Any]) -> "Extractor":
        """Give what takes the same samples, fingerprints them, and measures other features."""
        as_frames = self.context or self.as_frames
        return replace(self, features=features, context=False, digests=True, as_frames=as_frames)

    def plan(
        self, dataset: Dataset, skip: Collection[int] = (), progress: Progress = silent
    ) -> list[Part]:
        """List the units of work: whole images, and the blocks of slides that hold tissue."""
        _ = self.columns  # bad parameters are refused before any file is read
        indices = np.setdiff1d(np.arange(len(dataset)), list(skip)).tolist()
        large = indices if self.sampling.tile else []
        large = large if self.in_parts else [i for i in large if is_slide(dataset.images[i])]
        unmasked, blocks = replace(dataset, masks=None) if large else dataset, {}
        for done, index in enumerate(large):
            progress("Opening", done, len(large))
            with suppress(ImageError):  # it stays whole, and fails again when it is read
                image = load_frame(unmasked, index, self.sampling).image
                blocks[index] = list(self._split(index, image))
            progress("Opening", done + 1, len(large))
        return [part for index in indices for part in blocks.get(index) or [Part(index)]]

    def run(
        self,
        dataset: Dataset,
        parts: Sequence[Part],
        progress: Progress = silent,
        stage: str = "Measuring",
        done: Collection[int] = (),
        scorer: Scorer | None = None,
    ) -> Iterator[SampleTable | Failure]:
        """Measure the parts but those at the places `done`. An image that gives no row fails."""
        sound, lost, causes = {parts[place].image for place in done}, set[int](), dict[int, str]()
        todo = (p for place, p in enumerate(parts) if place not in done and p.image not in lost)
        progress(stage, finished := len(done), len(parts))
        rounds = self._here if configured_workers() == 1 else self._on_workers
        for count, found in rounds(dataset, todo):
            for each in found:
                for result in [each] if isinstance(each, Failure) or not scorer else scorer(each):
                    if isinstance(result, SampleTable):
                        sound.update(np.unique(result.image).tolist())
                    elif result.image in lost:
                        continue
                    elif result.part:
                        causes.setdefault(result.image, result.cause)
                    else:
                        lost.add(result.image)
                    yield result
            progress(stage, finished := finished + count, len(parts))
        for index in sorted({part.image for part in parts} - sound - lost):
            yield Failure(index, causes.get(index, no_window(dataset, self.sampling)))

    def load(self, dataset: Dataset, index: int) -> Image:
        """Give one image as it is measured, to cut samples from again."""
        if is_slide(dataset.images[index]) and self.sampling.tile:
            return load_frame(dataset, index, self.sampling).image
        image = load_samples(dataset, index, self.sampling)[0]
        return scrambled(image) if self.scramble else image

    def check_rows(self, count: int) -> None:
        """Refuse more samples of one image than memory should hold the features of."""
        if (values := count * len(self.columns)) > MAX_VALUES:
            raise ImageError(
                f"its {count:,} windows would give {values:,} values, over the limit of "
                f"{MAX_VALUES:,} an image; take a larger step"
            )

    @cached_property
    def _feature_set(self) -> FeatureSet:
        return FeatureSet(self.features, self.sampling, self.context_edition * self.context)

    def _split(self, index: int, image: Image) -> Iterator[Part]:
        as_frame = self.context or self.as_frames
        return split(index, image, self.sampling, self.cover_edges, as_frame)

    def _here(self, dataset: Dataset, parts: Iterator[Part]) -> Iterator[_Round]:
        dataset = keeping(dataset)
        opened = partial(load_frame, dataset, sampling=self.sampling)
        shared, lock = lru_cache(maxsize=2)(opened), threading.Lock()

        def frame(part: Part) -> Frame:
            if not part.number:
                return opened(part.image)
            with lock:  # an image is opened once for all its parts
                return shared(part.image)

        for found in read_ahead(partial(self._read, dataset, frame), parts):
            failures = [failure for _, failure in found if failure]
            sound = [sampled for sampled, _ in found if sampled]
            tables = self._measure_or_isolate(sound, dataset) if sound else []
            yield len(found), [*failures, *tables]

    def _on_workers(self, dataset: Dataset, todo: Iterator[Part]) -> Iterator[_Round]:
        shares = list[list[Part]]()
        size = min(_TASK_IMAGES, -(-len(every := list(todo)) // (4 * configured_workers())))
        for part in every:
            if not shares or part.number or shares[-1][0].number or len(shares[-1]) == size:
                shares.append([])
            shares[-1].append(part)
        tasks = ((self, portable(dataset.take(p.image for p in share)), share) for share in shares)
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

    def _read(
        self, dataset: Dataset, frame_of: Callable[[Part], Frame], part: Part
    ) -> tuple[tuple[Sampled | None, Failure | None], int]:
        index, damaged, frame = part.image, list[str](), None
        try:
            if not self.sampling.tile:
                image, samples = load_samples(dataset, index, self.sampling, digest=self.digests)
            elif isinstance((frame := frame_of(part)).image, Slide) and not part.number:
                list(self._split(index, frame.image))  # which may give another cause
                raise ImageError("it shows only bare glass; to measure that, give --keep-glass")
            else:
                image, samples, damaged = load_tiles(
                    frame,
                    part,
                    self.sampling,
                    cover_edges=self.cover_edges,
                    digest=self.digests,
                    within_mask=self.within_masks,
                    as_frame=self.context,
                )
            self.check_rows(len(samples))
        except ImageError as error:
            path = source if isinstance(source := dataset.images[index], str) else None
            cause = str(error).removeprefix(f"{path}: ")
            # A picture is in parts only to save memory, and fails as a whole.
            number = part.number if frame and isinstance(frame.image, Slide) else 0
            return (None, Failure(index, cause, part=number)), 0
        damage = Failure(index, describe_damage(damaged), part=part.number) if damaged else None
        if not len(samples):
            return (None, damage), 0
        # A small crop of a large image still takes long to read, unless many rows share that.
        is_shared = part.number or dataset.mask_labels
        decoded = 0 if is_shared else math.prod(samples["shape"][0].tolist()) // 16
        work = max(math.prod(image.shape), int(samples["pixels"].sum()), decoded)
        return ((scrambled(image) if self.scramble else image, samples), damage), work

    def _measure_or_isolate(
        self, sampled: list[Sampled], dataset: Dataset
    ) -> list[SampleTable | Failure]:
        try:
            return [table] if len(table := self._table(sampled, dataset)) else []
        except (ImageError, PluginError) as error:
            if len(sampled) == 1:
                kind = "windows" if self.in_parts else "a tile" if self.sampling.tile else "a crop"
                side = self.sampling.tile or self.sampling.crop
                where = f"in {kind} of {side} pixels, " if side else ""
                cause = f"{where}{getattr(error, 'reason', error)}"
                image, part = sampled[0][1][["image", "part"]][0].tolist()
                return [Failure(image, cause + _near(sampled[0][1][0]), type(error), part)]
        halves = sampled[: len(sampled) // 2], sampled[len(sampled) // 2 :]
        return [part for half in halves for part in self._measure_or_isolate(half, dataset)]

    def _table(self, sampled: list[Sampled], dataset: Dataset) -> SampleTable:
        values = self._feature_set.measure(sampled)
        samples = np.concatenate([own.view("u1") for _, own in sampled])  # fields are slow to join
        table = SampleTable.of(values, self.columns, samples.view(SAMPLE), dataset.tile_classes)
        return table.take(table.samples["label"] > 0) if dataset.tile_classes else table


def whole_table(stream: Iterable[SampleTable | Failure], dataset: Dataset) -> SampleTable:
    """Join a stream's tables, or raise an error that lists all its failures."""
    parts = list(stream)
    failures = [part for part in parts if isinstance(part, Failure)]
    raise_failures(warn_of_damage(failures, dataset), dataset)
    return SampleTable.joined([part for part in parts if isinstance(part, SampleTable)])


def _near(sample: Any) -> str:
    """Say where a failed part begins."""
    corner = tuple(sample["corner"][0 if sample["is_volume"] else 1 :].tolist())
    return f" (in the part from {corner})" if sample["part"] else ""


def _measure_share(
    extractor: Extractor, share: Dataset, work: list[Part]
) -> list[SampleTable | Failure]:
    """Measure on a worker, and number the images as in the whole data set."""
    places, local = [p.image for p in work], (p._replace(image=i) for i, p in enumerate(work))
    parts = [part for _, own in extractor._here(share, local) for part in own]
    for place, part in enumerate(parts):
        if isinstance(part, Failure):
            parts[place] = part._replace(image=places[part.image])
        else:
            part.samples["image"] = np.take(places, part.image)
    return parts

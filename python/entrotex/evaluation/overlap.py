"""How well predicted masks agree with the true ones, frame by frame."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import ndimage

from entrotex.datasets.dataset import Dataset
from entrotex.evaluation.metrics import Bootstrap, Interval
from entrotex.extraction.loading import load_frame, load_mask
from entrotex.extraction.table import SampleTable
from entrotex.images.image import Image, Mask
from entrotex.images.sampling import Sampling
from entrotex.models.outlining import Outliner

#: A part of a true mask that is this much smaller than the largest is a stray mark, and no object.
_SPECK = 100


class Agreement(NamedTuple):
    """Of one frame. Dice and IoU are NaN if it has no object. `marked` is a share of its area."""

    dice: float
    iou: float
    objects: int
    found: int
    marked: float


def agreement(truth: Mask, predicted: Mask) -> Agreement:
    """Compare two masks. An object is a connected part of `truth`, found if half of it is marked.

    Examples
    --------
    >>> agreement(np.array([[1, 1, 0, 1]]) > 0, np.array([[0, 1, 0, 0]]) > 0)
    Agreement(dice=0.5, iou=0.3333333333333333, objects=2, found=1, marked=0.25)
    """
    marked = int(np.count_nonzero(predicted))
    if not truth.any():
        return Agreement(np.nan, np.nan, 0, 0, marked / truth.size)
    parts = ndimage.label(truth, np.ones((3, 3)))[0][truth] - 1
    sizes, hits = np.bincount(parts), np.bincount(parts, predicted[truth])
    both, total = float(hits.sum()), len(parts) + marked
    is_object = sizes * _SPECK >= sizes.max()
    counts = int(is_object.sum()), int((is_object & (2 * hits >= sizes)).sum())
    return Agreement(2 * both / total, both / (total - both), *counts, marked / truth.size)


@dataclass(frozen=True, eq=False)
class OutlinedFrame:
    """A test frame's predicted tiles, and the mask step that goes with them."""

    tiles: SampleTable
    outliner: Outliner

    def load(self, dataset: Dataset, sampling: Sampling) -> tuple[Image, Mask, Mask]:
        """Give the picture, its true mask and its predicted mask, all at its own size."""
        frame = load_frame(replace(dataset, masks=None), index := self.tiles.image[0], sampling)
        truth = np.asarray(load_mask(dataset, index, frame.stored, sampling))
        return frame.stored, truth, self.outliner.mask(frame, self.tiles, sampling)


def outlined_frames(
    predicted: SampleTable, outliner: Outliner, dataset: Dataset, sampling: Sampling
) -> Iterator[tuple[OutlinedFrame, Agreement]]:
    """Judge the mask of each frame of a table of predictions."""
    for rows in predicted.frames():
        frame = OutlinedFrame(predicted.take(rows), outliner)
        yield frame, agreement(*frame.load(dataset, sampling)[1:])


@dataclass(frozen=True, eq=False)
class MaskScore:
    """How a tile model's masks did.

    Attributes
    ----------
    frames : DataFrame
        For each test frame, its ``path``, ``dice``, ``iou``, number of ``objects`` and of those
        ``found``, and the share of its area that was ``marked``.
    """

    frames: pd.DataFrame
    bootstrap: Bootstrap
    outlined: Sequence[OutlinedFrame]

    @classmethod
    def of(
        cls, tested: Sequence[tuple[OutlinedFrame, Agreement]], dataset: Dataset, seed: int
    ) -> "MaskScore":
        """Pool the frames of all folds."""
        outlined, table = [frame for frame, _ in tested], pd.DataFrame([row for _, row in tested])
        table.insert(0, "path", [dataset.name(frame.tiles.image[0]) for frame in outlined])
        clear = table["objects"] == 0
        ratios = {
            "dice": (table["dice"].fillna(0), ~clear),
            "iou": (table["iou"].fillna(0), ~clear),
            "objects_found": (table["found"], table["objects"]),
            "false_alarms": (clear & (table["marked"] > 0), clear),
        }
        units = np.array([frame.tiles.unit[0] for frame in outlined])
        return cls(table, Bootstrap.of_shares(ratios, units, seed), outlined)

    @property
    def metrics(self) -> dict[str, float]:
        """Mean ``dice`` and ``iou``, and the shares ``objects_found`` and ``false_alarms``."""
        return self.bootstrap.point

    @cached_property
    def intervals(self) -> dict[str, Interval]:
        """Each metric's 95% interval, from resampling groups or frames."""
        return self.bootstrap.intervals()

    def summary(self) -> str:
        """Say what the metrics were counted on."""
        frames, clear = self.frames, self.frames[self.frames["objects"] == 0]
        alarms = clear["marked"][clear["marked"] > 0]
        found = (
            f"The masks found {frames['found'].sum():,} of {frames['objects'].sum():,} objects in "
            f"{len(frames) - len(clear):,} frames. "
        )
        if clear.empty:
            return f"{found}Every frame has an object, so false alarms were not tested."
        area = f", covering {alarms.mean():.1%} on average" if len(alarms) else ""
        return (
            f"{found}Of {len(clear):,} frames with none, {len(alarms):,} had a false alarm{area}."
        )

    def to_dict(self) -> dict[str, Any]:
        """Give plain values, as in ``metrics.json``."""
        clear = self.frames["marked"][self.frames["objects"] == 0]
        counts = {
            "frames_with_objects": len(self.frames) - len(clear),
            "clear_frames": len(clear),
            "clear_frames_marked": int((clear > 0).sum()),
        }
        frames = self.frames.to_dict("records")
        return {**self.metrics, "intervals": self.intervals, **counts, "frames": frames}

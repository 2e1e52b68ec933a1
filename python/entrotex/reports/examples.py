"""Pictures of samples for a report: typical ones, and the most confident mistakes."""

import base64
import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import PIL.Image

from entrotex.datasets.dataset import Dataset
from entrotex.evaluation.metrics import HeldOut
from entrotex.evaluation.overlap import MaskScore
from entrotex.extraction.extractor import Extractor
from entrotex.extraction.table import Indices, SampleTable
from entrotex.measures.inputs import Array
from entrotex.plots.samples import outlined

_SIDE, _FRAME_SIDE = 144, 288
_TYPICAL, _MISTAKES, _MOST_CLASSES, _FRAMES = 4, 8, 16, 6


class Example(NamedTuple):
    """A picture as a URL, with the name of its file and what is to be said of it."""

    source: str
    name: str
    caption: str


@dataclass(frozen=True, eq=False)
class Examples:
    """The test samples with their features. A picture is read only when it is asked for."""

    tested: SampleTable
    dataset: Dataset
    extractor: Extractor

    def typical(self) -> dict[str, list[Example]]:
        """Give the samples nearest the middle of each class, or of each third of the target."""
        table = self.tested
        if table.is_numeric:
            thirds = np.array_split(np.argsort(table.target, kind="stable"), 3)
            kinds = dict(zip(("Low", "Middle", "High"), thirds, strict=True))
        else:
            labels = np.unique(table.target)[:_MOST_CLASSES]
            kinds = {str(label): np.flatnonzero(table.target == label) for label in labels}
        values, found = np.nan_to_num(table.values, posinf=0, neginf=0), {}
        spreads = values.std(axis=0) + 1e-12
        for name, rows in kinds.items():
            distances = (np.abs(values[rows] - np.median(values[rows], axis=0)) / spreads).sum(
                axis=1
            )
            chosen = self._apart(rows[np.argsort(distances, kind="stable")], _TYPICAL)
            found[name] = [
                self._of(r, f"{table.target[r]:.4g}" if table.is_numeric else "") for r in chosen
            ]
        return found

    def mistakes(self, held: HeldOut, classes: list[object]) -> list[Example]:
        """Give the wrong labels with the highest scores, or the largest errors in a number."""
        if held.n_classes:
            weight = held.shares.max(axis=1) * (held.truth != held.predicted)
        else:
            weight = np.abs(held.predicted - held.truth)
        order = np.argsort(-weight, kind="stable")

        def caption(row: int) -> str:
            truth, predicted = held.truth[row], held.predicted[row]
            if held.n_classes:
                return f"{classes[truth]}, taken for {classes[predicted]} ({weight[row]:.2f})"
            return f"{truth:.4g}, predicted as {predicted:.4g}"

        return [
            self._of(row, caption(row)) for row in self._apart(order[weight[order] > 0], _MISTAKES)
        ]

    def outlines(self, masks: MaskScore) -> dict[str, list[Example]]:
        """Give the frames with the best and the worst masks, and the largest false alarms."""
        table = masks.frames.drop_duplicates("path")
        ranked = table.dropna().sort_values("dice", ascending=False, kind="stable")
        best, alarms = (
            ranked[: min(_FRAMES, -(-len(ranked) // 2))],
            table.query("objects == 0 and marked > 0"),
        )
        kinds = {
            "The best frames": best,
            "The worst frames": ranked[len(best) :][::-1][:_FRAMES],
            "The largest false alarms": alarms.nlargest(_FRAMES, "marked"),
        }

        def example(row: Any) -> Example:
            image, truth, mask = masks.outlined[row.Index].load(
                self.dataset, self.extractor.sampling
            )
            caption = f"Dice {row.dice:.2f}" if row.objects else f"{row.marked:.1%} marked"
            picture = outlined(image.pixels, mask, _FRAME_SIDE, truth)
            return Example(_url(picture), Path(row.path).name, caption)

        return {
            name: list(map(example, own.itertuples())) for name, own in kinds.items() if len(own)
        }

    def _apart(self, rows: Indices, count: int) -> list[int]:
        """Take the first rows, one an image."""
        firsts = np.unique(self.tested.image[rows], return_index=True)[1]
        return rows[np.sort(firsts)[:count]].tolist()

    def _of(self, row: int, caption: str) -> Example:
        sample, sampling = self.tested.samples[row], self.extractor.sampling
        image = self.extractor.load(self.dataset, sample["image"])
        if sampling.tile:
            image = image.part(sample["origin"][-len(image.shape) :], sampling.size(image.shape))
        image = image.around_region(max(8, round(image.region_size ** (1 / len(image.shape)) / 8)))
        pixels, region = image.pixels, image.region
        if image.is_volume:
            fullest = len(pixels) // 2 if region is None else region.sum(axis=(1, 2)).argmax()
            pixels, region = pixels[fullest], None if region is None else region[fullest]
        name = Path(self.dataset.name(sample["image"])).name
        return Example(_url(outlined(pixels, region, _SIDE)), name, caption)


def _url(picture: Array) -> str:
    file = io.BytesIO()
    PIL.Image.fromarray(picture).save(file, "JPEG", quality=90)
    return f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"

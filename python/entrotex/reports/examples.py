"""Pictures of samples for a report: typical ones, and the most confident mistakes."""

import base64
import io
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import PIL.Image

from entrotex.datasets.dataset import Dataset
from entrotex.evaluation.metrics import HeldOut
from entrotex.extraction.loading import load_samples
from entrotex.extraction.table import Indices, SampleTable
from entrotex.images.sampling import Sampling
from entrotex.plots.samples import outlined

_SIDE = 144
_TYPICAL, _MISTAKES, _MOST_CLASSES = 4, 8, 16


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
    sampling: Sampling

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

    def _apart(self, rows: Indices, count: int) -> list[int]:
        """Take the first rows, one an image."""
        firsts = np.unique(self.tested.image[rows], return_index=True)[1]
        return rows[np.sort(firsts)[:count]].tolist()

    def _of(self, row: int, caption: str) -> Example:
        sample = self.tested.samples[row]
        image = load_samples(self.dataset, sample["image"], self.sampling)[0]
        if self.sampling.tile:
            image = image.part(
                sample["origin"][-len(image.shape) :], self.sampling.size(image.shape)
            )
        image = image.around_region(max(8, round(image.region_size ** (1 / len(image.shape)) / 8)))
        pixels, region = image.pixels, image.region
        if image.is_volume:
            fullest = len(pixels) // 2 if region is None else region.sum(axis=(1, 2)).argmax()
            pixels, region = pixels[fullest], None if region is None else region[fullest]
        file = io.BytesIO()
        PIL.Image.fromarray(outlined(pixels, region, _SIDE)).save(file, "JPEG", quality=90)
        source = f"data:image/jpeg;base64,{base64.b64encode(file.getvalue()).decode()}"
        return Example(source, Path(self.dataset.name(sample["image"])).name, caption)

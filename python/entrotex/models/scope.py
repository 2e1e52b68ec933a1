"""What a model can judge: images like those that it was trained on."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from entrotex.datasets.dataset import Dataset
from entrotex.errors import DatasetError, EntrotexWarning
from entrotex.extraction.extractor import Extractor
from entrotex.extraction.failures import Failure
from entrotex.extraction.table import SampleTable
from entrotex.measures.inputs import Array

# The nearest common mix-up, 12 bits against 16, is a factor of 16.
_DARKER, _BRIGHTER = 8, 4


@dataclass(frozen=True)
class Scope:
    """What the training samples had in common. The model file stores these fields.

    Attributes
    ----------
    needs_masks : bool
        Whether they were regions, so that new images must come with theirs.
    in_colour : bool
        Whether the features read their colours.
    brightness : (float, float), optional
        The least and the greatest of their peaks, if a feature depends on brightness.
    """

    needs_masks: bool = False
    in_colour: bool = False
    brightness: tuple[float, float] | None = None

    @classmethod
    def of(cls, table: SampleTable, extractor: Extractor, dataset: Dataset) -> "Scope":
        """Describe a training set, which must not mix ways of storing a brightness that counts."""
        samples, features = table.samples, extractor.features
        lit = samples[samples["peak"] > 0]  # a black image is of any range and colour
        reads_colour = any(getattr(feature, "color", "grey") != "grey" for feature in features)
        # A feature that does not say otherwise may depend on brightness.
        reads_range = any(getattr(feature, "uses_brightness", True) for feature in features)
        return cls(
            needs_masks=not extractor.sampling.tile and dataset.has_regions,
            in_colour=reads_colour and bool(lit["in_colour"].all()),
            brightness=_range(lit, dataset) if reads_range or extractor.context else None,
        )

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Scope":
        """Take the fields from a model file's settings."""
        ends = stored["brightness"]
        brightness = None if ends is None else (float(ends[0]), float(ends[1]))
        return cls(bool(stored["needs_masks"]), bool(stored["in_colour"]), brightness)

    def refusals(self, table: SampleTable) -> Iterator[Failure]:
        """Name the images of a table that the model cannot judge."""
        for rows in table.frames():
            sample = table.samples[rows[0]]
            if self.in_colour and sample["peak"] and not sample["in_colour"]:
                message = "the model was trained in colour, and some of these images are grey"
                warnings.warn(message, EntrotexWarning, stacklevel=2)
            if cause := self._out_of_range(sample):
                yield Failure(int(sample["image"]), cause)

    def _out_of_range(self, sample: Any) -> str | None:
        if not (self.brightness and (peak := sample["peak"])):
            return None
        if self.brightness[0] / _DARKER <= peak <= self.brightness[1] * _BRIGHTER:
            return None
        trained = " to ".join(dict.fromkeys(f"{end:.3g}" for end in self.brightness))
        return (
            "its range is not the one that the model was trained on: as "
            f"{sample['dtype'].decode()} it reaches {peak:.3g} of full scale, against {trained} in "
            "training. The model measures brightness, so store the image as those images were"
        )


def _range(samples: Array, dataset: Dataset) -> tuple[float, float]:
    if not len(samples):
        return 1.0, 1.0
    kinds = [samples[samples["dtype"] == dtype] for dtype in np.unique(samples["dtype"])]
    kinds.sort(key=lambda kind: np.median(kind["peak"]))
    if np.median(kinds[-1]["peak"]) > _DARKER * np.median(kinds[0]["peak"]):
        ends = kinds[0][0], kinds[-1][0]
        first, second = (f"{dataset.name(e['image'])} ({e['dtype'].decode()})" for e in ends)
        raise DatasetError(
            f"the images are stored in different ranges, as {first} and {second} are, and the "
            "features measure brightness; store them alike, or name features that do not"
        )
    return float(samples["peak"].min()), float(samples["peak"].max())

"""What a model can judge: images like those that it was trained on."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from entrotex._checks import integer
from entrotex.datasets.dataset import Dataset
from entrotex.errors import DatasetError, EntrotexWarning, ModelError
from entrotex.extraction.extractor import Extractor
from entrotex.extraction.failures import Failure
from entrotex.extraction.table import SampleTable
from entrotex.images.sampling import Sampling
from entrotex.measures.inputs import Array
from entrotex.models.recipe import COLOUR_SHARE, Recipe

_NEEDS_MASKS = (
    "this model was trained on regions, so whole images would mislead it; give their masks with "
    "--masks DIR (masks= in Python)"
)

# The nearest common mix-up, 12 bits against 16, is a factor of 16.
_DARKER, _BRIGHTER = 8, 4
#: A sample may have this many times fewer pixels than any in training: a third of the side.
_SMALLER = 9
#: No texture is told from fewer pixels, whatever an older file leaves unsaid.
_FEWEST_PIXELS = 16
MOST_UNDEFINED = 0.5
#: A frame whose side differs by this factor shows its objects at another size, in tiles.
_OTHER_SIZE = 1.4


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
    least_pixels, longest_side : int
        The size of the smallest sample and of the largest image; 0 if the file does not say.
    of_volumes : bool
        Whether they were volumes rather than pictures.
    window : int
        The side of a typical sample, which a map slides; 0 if the file does not say.
    """

    needs_masks: bool = False
    in_colour: bool = False
    brightness: tuple[float, float] | None = None
    least_pixels: int = 0
    longest_side: int = 0
    of_volumes: bool = False
    window: int = 0

    @classmethod
    def of(cls, table: SampleTable, extractor: Extractor, dataset: Dataset) -> "Scope":
        """Describe a training set, which must not mix ways of storing a brightness that counts."""
        samples, features = table.samples, extractor.features
        if len(kinds := np.unique(samples["is_volume"], return_index=True)[1]) > 1:
            picture, volume = map(dataset.name, samples["image"][kinds])
            raise DatasetError(f"{picture} is a picture but {volume} is a volume; give one kind")
        lit = samples[samples["peak"] > 0]  # a black image is of any range and colour
        reads_colour = extractor.context or any(map(_reads_colour, features))
        # A feature that does not say otherwise may depend on brightness.
        reads_range = any(getattr(feature, "uses_brightness", True) for feature in features)
        return cls(
            needs_masks=not extractor.sampling.tile and bool(samples["is_region"].all()),
            in_colour=reads_colour and bool(len(lit) and lit["in_colour"].mean() >= COLOUR_SHARE),
            brightness=_range(lit, dataset) if reads_range or extractor.context else None,
            least_pixels=int(samples["pixels"].min()),
            longest_side=int(samples["shape"].max()),
            of_volumes=bool(samples["is_volume"][0]),
            window=round(np.median(samples["pixels"]) ** (1 / (2 + samples["is_volume"][0]))),
        )

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Scope":
        """Take the fields from a model file's settings."""
        ends = stored["brightness"]
        brightness = None if ends is None else (float(ends[0]), float(ends[1]))
        least, longest = (int(stored.get(name, 0)) for name in ("least_pixels", "longest_side"))
        return cls(
            bool(stored["needs_masks"]),
            bool(stored["in_colour"]),
            brightness,
            least,
            longest,
            bool(stored.get("of_volumes")),
            integer("window", stored.get("window", 0), 0),
        )

    def refusals(
        self, table: SampleTable, training: SampleTable, sampling: Sampling
    ) -> Iterator[Failure]:
        """Name the images of a table that the model cannot judge."""
        undefined = undefined_shares(table, training)
        for rows in table.frames():
            sample = table.samples[rows[0]]
            cause = self._unlike(sample, undefined[rows].min()) or self._out_of_range(sample)
            if not (cause or sample["part"]) and table.samples["is_constant"][rows].all():
                cause = "it is of one constant value, and so has no texture for the model to judge"
            if self.needs_masks and not sample["is_region"]:
                yield Failure(int(sample["image"]), _NEEDS_MASKS, ModelError)
            elif cause:
                yield Failure(int(sample["image"]), cause)
            elif sampling.crop and sample["shape"].max() > 2 * (
                self.longest_side or 2 * sampling.crop
            ):
                message = (
                    f"the model read only the central {sampling.crop} pixels of some far larger "
                    "images, so its label is for that part alone"
                )
                warnings.warn(message, EntrotexWarning, stacklevel=4)

    def _unlike(self, sample: Any, undefined: float) -> str | None:
        if sample["is_volume"] != self.of_volumes:
            if self.of_volumes:
                return "it is a picture, and the model is of volumes; give a 3D array as [volume]"
            return "it is a volume, and the model was trained on pictures"
        least = self.least_pixels / _SMALLER if self.least_pixels else _FEWEST_PIXELS
        if sample["pixels"] < least:
            trained = f"; the smallest in training had {self.least_pixels:,}" * bool(
                self.least_pixels
            )
            return f"its {sample['pixels']:,} pixel(s) are too few for the model to judge{trained}"
        if undefined > MOST_UNDEFINED:
            return (
                f"{undefined:.0%} of its features are undefined, so the model cannot judge it; "
                "it may be too small, too thin or too even"
            )
        if self.in_colour and sample["peak"] and not sample["in_colour"]:
            return "it is grey, and the model was trained in colour; train another on grey images"
        return None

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


def undefined_shares(table: SampleTable, training: SampleTable) -> Array:
    """Give the share of each row's features that is undefined, of those that a model knows."""
    # A column that was mostly undefined in training too is no sign of an odd image.
    known = np.isfinite(training.values[:: len(training) // 1000 + 1]).mean(axis=0) > 0.5
    return np.asarray((~np.isfinite(table.values) & known).sum(axis=1) / max(known.sum(), 1))


def warn_of_size(table: SampleTable, training: SampleTable, recipe: Recipe) -> None:
    """Say so if a model with context meets frames far from the size of those that it knows."""
    sampling, frames = recipe.sampling, table.samples[~table.samples["zoom"].any(axis=1)]
    if not (recipe.context and len(frames)) or sampling.spacing:
        return
    # A model file holds no sizes, but each frame's last tiles lie within a step of its edges.
    ends = np.zeros((training.image.max() + 1, 2), np.int64)
    for axis in (0, 1):
        np.maximum.at(ends[:, axis], training.image, training.samples["origin"][:, axis + 1])
    known = ends[training.image].min(axis=1) + (sampling.tile or 0)
    sides = frames["shape"][:, 1:].min(axis=1)
    larger = sides.max() > _OTHER_SIZE * (known.max() + sampling.stride / 2)
    if larger or sides.min() < known.min() / _OTHER_SIZE:
        usual = int(np.median(known))
        warnings.warn(
            f"some frames are far {'larger' if larger else 'smaller'} than those that the model "
            f"was trained on, whose shorter side is about {usual} pixels. If they show the same "
            f"view, train with --resize {usual} (resize= in Python)",
            EntrotexWarning,
            stacklevel=4,
        )


def _reads_colour(feature: Any) -> bool:
    """Tell whether a feature reads colours. One with no ``color`` parameter is handed them."""
    colours = [v for k, v in feature.get_params().items() if k.rpartition("__")[2] == "color"]
    return not colours or any(set(np.ravel(colour)) != {"grey"} for colour in colours)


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

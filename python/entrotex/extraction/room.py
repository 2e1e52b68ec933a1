"""The scales and planes of `texture`, chosen so that every region of a data set gets a row."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
from sklearn.base import clone

from entrotex._progress import Progress
from entrotex.datasets.dataset import Dataset
from entrotex.extraction.extractor import Extractor
from entrotex.extraction.keeping import keeping
from entrotex.extraction.table import SampleTable
from entrotex.features.base import Column, ImageFeature
from entrotex.features.texture import Texture
from entrotex.images.image import Batch
from entrotex.images.sampling import are_thick
from entrotex.measures.inputs import Floats
from entrotex.measures.texture import SCALES, WINDOW, widest_squares
from entrotex.plugins.components import Component, as_features
from entrotex.plugins.spec import Spec

#: Where regions vary in size, a later one may be this much narrower than the narrowest so far.
_SPARE = 0.8


class Room(ImageFeature):
    """A region's widest square within slices and in all planes, and whether slices are thick."""

    def columns(self) -> list[Column]:
        """Name the three columns."""
        return [Column(f"room_{name}", {}, None) for name in ("slices", "planes", "thick")]

    def measure(self, batches: list[Batch]) -> Floats:
        """Return one row for each sample."""
        rows = []
        for batch in batches:
            inside = batch.stack().inside
            for region in [None] * len(batch) if inside is None else inside:
                rows.append([*widest_squares(batch.shape, region), are_thick(batch.spacing)])
        return np.array(rows, dtype=np.float64)


def needs_room(feature: Component) -> bool:
    """Tell whether a feature's scales are left for the data to settle."""
    [made] = as_features(feature)
    return isinstance(made, Texture) and made.edition != 1 and made.scales is None


def fit_to_room(features: Sequence[Component], room: Floats) -> tuple[Component, ...]:
    """Settle each `texture` that names no scales, given the columns of `Room` for all regions."""
    # A region that no choice would suit is refused, and must not cost the others their scales.
    room = room[room[:, 0] >= WINDOW] if room.size else room
    return tuple(_fitted(f, room) if room.size and needs_room(f) else f for f in features)


def with_room(
    extractor: Extractor, dataset: Dataset, progress: Progress
) -> tuple[Extractor, Dataset]:
    """Settle an extractor's features, by reading the data set first if they need that.

    The data set that is given back keeps what was read.
    """
    if not any(map(needs_room, extractor.features)):
        return extractor, dataset
    dataset = keeping(dataset, samples=True)
    stream = Extractor(extractor.sampling, [Room()]).stream(dataset, (), progress, "Reading")
    rooms = (part.values for part in stream if isinstance(part, SampleTable))
    # Tiles are all of one size, so the first speak for the rest.
    room = np.vstack([np.empty((0, 3)), *islice(rooms, 1 if extractor.sampling.tile else None)])
    return replace(extractor, features=fit_to_room(extractor.features, room)), dataset


def _fitted(feature: Component, room: Floats) -> Component:
    in_slices, in_planes, is_thick = room.T
    planar, chosen = as_features(feature)[0].planar, dict[str, Any]()
    if planar is None and (is_thick.any() or in_planes.min() < WINDOW):
        planar = chosen["planar"] = True
    widths = in_slices if planar else in_planes
    width = widths.min() * (_SPARE if np.ptp(widths) else 1)
    if (largest := max((s for s in SCALES if WINDOW * s <= width), default=1)) < SCALES[-1]:
        chosen["scales"] = largest
    if isinstance(feature, Spec):
        return Spec(feature.name, feature.params | chosen)
    return clone(feature).set_params(**chosen)

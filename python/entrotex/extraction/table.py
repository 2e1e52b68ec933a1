"""The table of samples, which every step after the features hands on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from entrotex.features.base import Column
from entrotex.measures.inputs import Array, Floats

Indices = NDArray[np.intp]

#: What is known of a sample besides its features. A picture counts as a volume of one slice.
SAMPLE = np.dtype(
    [
        ("image", "i8"),  # the place in the data set
        ("origin", "i8", 3),  # the first pixel, as (slice, row, column)
        ("shape", "i8", 3),  # of the whole image
        ("spacing", "f8", 3),  # in millimetres; 0 if unknown
        ("pixels", "i8"),  # how many were measured
        ("zoom", "f8", 3),  # the file's own pixels to one of a scaled frame's; else 0
        ("corner", "i4", 3),  # the first pixel of what was read for its part
        ("part", "i4"),  # the number of that part
        ("label", "i2"),  # of a tile, from its mask; one of several classes counts from 1
        ("cover", "f4"),  # of a predicted tile: the share that the mask step takes to be inside
        ("is_region", "?"),
        ("is_constant", "?"),  # of one value, and so with no texture
        ("is_volume", "?"),
        ("in_colour", "?"),
        ("dtype", "S8"),
        ("peak", "f8"),  # the brightest value, as a share of the type's full scale
        ("digest", "S16"),  # equal for copies of one picture
        ("region_digest", "S8"),
    ],
    align=True,
)


@dataclass(frozen=True, eq=False)
class SampleTable:
    """One row a sample: a whole image, a region, a crop or a tile.

    Attributes
    ----------
    values : ndarray of shape (n, columns)
        NaN where a feature is undefined.
    columns : list of Column
    samples : ndarray of shape (n,) and type `SAMPLE`
    target : ndarray of shape (n,)
        What a model learns or has predicted: a class, or a number.
    unit : ndarray of shape (n,)
        Equal for rows that are not independent, and so stay on one side of any split.
    """

    values: Floats
    columns: list[Column]
    samples: Array
    target: Array
    unit: Indices

    @classmethod
    def of(
        cls, values: Floats, columns: list[Column], samples: Array, classes: Sequence[Any] = ()
    ) -> "SampleTable":
        """Start a table, in which the unit is the image and the target a tile's label or class."""
        labels = samples["label"].astype(np.int64)
        target = np.array(classes)[labels - 1] if classes else labels
        return cls(values, columns, samples, target, samples["image"])

    @classmethod
    def joined(cls, tables: Sequence["SampleTable"]) -> "SampleTable":
        """Put the rows of several tables together."""
        parts: Any = {name: np.concatenate([getattr(t, name) for t in tables]) for name in _BY_ROW}
        return replace(tables[0], **parts)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def names(self) -> list[str]:
        """The names of the columns."""
        return [column.name for column in self.columns]

    @property
    def image(self) -> Indices:
        """Each row's image, by its place in the data set."""
        return self.samples["image"]

    @property
    def is_numeric(self) -> bool:
        """Whether the target is a number rather than a class."""
        return self.target.dtype.kind == "f"

    def take(self, rows: ArrayLike) -> "SampleTable":
        """Give the table of some rows, chosen by index or by a boolean array."""
        return replace(self, **{name: getattr(self, name)[rows] for name in _BY_ROW})

    def select(self, columns: Sequence[int]) -> "SampleTable":
        """Give the table of some columns."""
        chosen = [self.columns[place] for place in columns]
        return replace(self, values=self.values[:, columns], columns=chosen)

    def measured(self, other: "SampleTable") -> "SampleTable":
        """Take the values and columns of another table of the same samples."""
        return replace(self, values=other.values, columns=other.columns)

    def parts(self) -> list[Indices]:
        """Give the rows of each unit of work in turn, which lie together."""
        changes = (np.diff(self.image) != 0) | (np.diff(self.samples["part"]) != 0)
        return np.split(np.arange(len(self)), np.flatnonzero(changes) + 1)

    def frames(self) -> Iterator[Indices]:
        """Give the rows of each image in turn."""
        order = np.argsort(self.image, kind="stable")
        return iter(np.split(order, np.flatnonzero(np.diff(self.image[order])) + 1))


_BY_ROW = ("values", "samples", "target", "unit")

"""What a comparison allows for: the samples' size, and columns of the list such as age."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import CubicSpline

from entrotex.datasets.dataset import Dataset
from entrotex.datasets.numbers import is_number
from entrotex.errors import DatasetError
from entrotex.extraction.table import Indices
from entrotex.measures.inputs import Array, Floats

MAX_LEVELS = 500
SIZE = "size"
#: Sizes within this share of one another count as one size.
_SAME_SIZE = 0.01
_MOST_KNOTS = 12


@dataclass(frozen=True, eq=False)
class Covariate:
    """A value for each sample: floats for a quantity, and anything else for a category."""

    name: str
    values: Array

    @property
    def is_numeric(self) -> bool:
        """Whether it enters as a curve, and not with a term for each level."""
        return self.values.dtype.kind == "f"

    def take(self, rows: Array) -> "Covariate":
        """Give the covariate of some samples."""
        return replace(self, values=self.values[rows])

    def shared(self, second: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Mark the samples whose value the other of two classes reaches too.

        Elsewhere a difference between the classes would rest on the model's extrapolation.
        """
        found = np.zeros(len(second), bool)
        for own in (second, ~second):
            values, others = self.values[own], np.unique(self.values[~own])
            if self.is_numeric and len(others):
                # A few samples fall short of their range's ends by about the gap between two.
                gap = np.ptp(others) / max(np.count_nonzero(~own) - 1, 1)
                found[own] = (others[0] - gap <= values) & (values <= others[-1] + gap)
            else:
                found[own] = np.isin(values, others)
        return found

    def terms(self, cell: Indices, competing: int) -> Floats:
        """Give its columns of the design: a natural cubic spline, or one for each level.

        The spline has more knots the more values there are in different cells, of which the
        `competing` covariates, this among them, use up at most a third.
        """
        levels, codes = np.unique(self.values, return_inverse=True)
        count = len(np.unique(cell * len(levels) + codes))
        knots = min(int(np.cbrt(count)) + 3, 1 + (count - 2) // (3 * competing), _MOST_KNOTS)
        if not self.is_numeric or len(levels) <= max(knots, 2):
            return np.eye(len(levels))[codes]
        places = np.quantile(levels, np.linspace(0, 1, max(knots, 2)))
        return np.asarray(CubicSpline(places, np.eye(len(places)), bc_type="natural")(self.values))


def size_covariate(pixels: Array) -> list[Covariate]:
    """Give the logarithm of the samples' sizes, or nothing if they are of one size."""
    sizes = np.log(pixels, dtype=float)
    return [Covariate(SIZE, sizes)] if np.ptp(sizes) > _SAME_SIZE else []


def listed_covariate(dataset: Dataset, name: str) -> Covariate:
    """Read a list's column, one value an image: as numbers if most of its cells are numbers."""
    if not all(cells := dataset.cells(name)):
        place = (dataset.places or dataset.names)[cells.index("")]
        raise DatasetError(f"{place}: {name!r} is empty, so it cannot be adjusted for")
    if 2 * sum(map(is_number, cells)) > len(cells):
        return Covariate(name, np.array(dataset.numbers(name)))
    levels, codes = np.unique(cells, return_inverse=True)
    if len(levels) > MAX_LEVELS:
        raise DatasetError(
            f"{name!r} has {len(levels):,} categories, and at most {MAX_LEVELS} can be adjusted "
            "for; if it names patients or specimens, give it as --group"
        )
    return Covariate(name, codes)

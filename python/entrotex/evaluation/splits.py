"""Stratified, seeded splits that never put a group, a frame or a copy on both sides.

scikit-learn's StratifiedGroupKFold would serve only in part: it has no hold-out, and warns or
refuses when a class has fewer samples than there are folds. Other folds would also void the cells
that a half-finished study has stored.
"""

from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from entrotex._checks import integer
from entrotex.datasets.dataset import Dataset
from entrotex.datasets.listing import checked_names
from entrotex.errors import DatasetError, ParameterError
from entrotex.extraction.table import Indices, SampleTable

_OPTIONS = {
    "kfold": ("folds", "repeats"),
    "holdout": ("test_size", "repeats"),
    "ordered": ("test_size",),
    "alternate": (),
}
METHODS = tuple(_OPTIONS)
_TESTED, _CHECKED = ("test", "testing"), ("val", "valid", "validation", "dev")
_TRAINED = ("train", "training")
MAX_FOLDS = 10_000  # over all repeats
MAX_SEED = 2**32 - 1

# A few large groups can fall badly, so they are dealt several times and the best deal is kept.
_DEAL_BUDGET = 1000
_MAX_DEALS = 30


class Fold(NamedTuple):
    """The rows to fit on and the rows to test on."""

    train: Indices
    test: Indices


@dataclass(frozen=True)
class Split:
    """How samples are divided between training and testing.

    Parameters
    ----------
    method : {"kfold", "holdout", "ordered", "alternate"}
        ``"ordered"`` holds out the last images of each class, in the data set's order.
        ``"alternate"`` trains on tiles 0, 2, 4, ... and so does split frames.
    folds : int
        For ``"kfold"``. With fewer independent units than this, each unit is a fold.
    test_size : float
        For ``"holdout"`` and ``"ordered"``: the share of each class to test on.
    repeats : int
        How many times to draw the split anew.
    seed : int
    column : str, optional
        A list's column that gives each row's fold, or ``train`` and ``test``, in place of all this.
    """

    method: str = "kfold"
    folds: int = 5
    test_size: float = 0.25
    repeats: int = 1
    seed: int = 0
    column: str | None = None

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise ParameterError(f"split must be one of {', '.join(METHODS)}; got {self.method!r}")
        for name, least in (("folds", 2), ("repeats", 1), ("seed", 0)):
            object.__setattr__(self, name, integer(name, getattr(self, name), least))
        integer("seed", self.seed, 0, MAX_SEED)
        if (fits := self.repeats * (self.folds if self.method == "kfold" else 1)) > MAX_FOLDS:
            raise ParameterError(f"folds x repeats must be at most {MAX_FOLDS:,}; got {fits:,}")
        share: object = self.test_size
        if not isinstance(share, Real) or not 0 < float(share) < 1:
            raise ParameterError(f"test_size must be a share between 0 and 1; got {share!r}")
        object.__setattr__(self, "test_size", float(share))
        if self.method in ("ordered", "alternate") and self.repeats > 1:
            raise ParameterError(f"the {self.method} split is not random, so repeats must be 1")

    @classmethod
    def from_options(
        cls,
        method: str | None,
        folds: int | None,
        test_size: float | None,
        repeats: int,
        seed: int,
        column: str | None = None,
    ) -> "Split":
        """Fill in what a user left out, and refuse an option that the method would ignore."""
        if column is not None and (method or folds or test_size or repeats != 1):
            raise ParameterError("fold gives the split, so no other option of a split applies")
        method = method or ("kfold" if test_size is None else "holdout")
        sizes: dict[str, Any] = {"folds": folds, "test_size": test_size}
        given = {name: value for name, value in sizes.items() if value is not None}
        split = cls(method, repeats=repeats, seed=seed, column=column, **given)
        if ignored := sorted(given.keys() - split.options().keys()):
            raise ParameterError(f"{ignored[0]} does not apply to the {method} split")
        return split

    def options(self) -> dict[str, Any]:
        """Give the options that this method uses."""
        if self.column is not None:
            return {"fold": self.column, "seed": self.seed}
        names = (*_OPTIONS[self.method], "seed")
        return {"split": self.method} | {name: getattr(self, name) for name in names}

    def describe(self, units: int, unit: str) -> str:
        """Put the split of this many groups, frames or images into words."""
        if self.column is not None:
            return f"The column {self.column!r} gives the split of the {units:,} {unit}s."
        if self.method == "alternate":
            return "Every second tile is tested; its neighbours are trained on, which flatters."
        if self.method == "ordered":
            return f"The last {100 * self.test_size:g}% of each class, in file order, is tested."
        kind = f"{min(self.folds, units)}-fold cross-validation"
        kind = kind if self.method == "kfold" else f"hold-out of {100 * self.test_size:g}%"
        times = f", drawn {self.repeats} times" if self.repeats > 1 else ""
        return f"Stratified {kind} over {units:,} {unit}s{times}, seed {self.seed}."

    def of(self, table: SampleTable, dataset: Dataset) -> list[Fold]:
        """Give the folds of a table. A numeric target is stratified by its quantiles."""
        if self.column is not None:
            return _given(table, np.array(_sides(dataset, self.column))[table.image])
        if not table.is_numeric:
            return self.draw(table.target, table.unit)
        units = np.unique(table.unit, return_inverse=True)[1]
        if (count := units.max() + 1) < 4:
            raise DatasetError(f"a number cannot be learned and tested on {count} images or groups")
        means = np.bincount(units, table.target) / np.bincount(units)
        strata = means.argsort(kind="stable").argsort() * np.clip(count // 5, 2, 5) // count
        return self.draw(strata[units], units)

    def draw(self, labels: ArrayLike, units: Indices) -> list[Fold]:
        """Give the folds of every repeat. Rows with the same number in `units` stay together."""
        classes, codes = np.unique(np.asarray(labels), return_inverse=True)
        if self.method == "alternate":
            return [_alternate(classes, codes)]
        units = np.unique(units, return_inverse=True)[1]
        counts = np.zeros((units.max() + 1, len(classes)))
        np.add.at(counts, (units, codes), 1)
        _require_two_units_a_class(classes, counts)
        if self.method == "kfold":
            tested = min(self.folds, len(counts))
            shares = [1 / tested] * tested
        else:
            shares, tested = [self.test_size, 1 - self.test_size], 1
        rng = np.random.default_rng(self.seed)
        if self.method == "ordered":
            deals = [_in_order(counts, units, self.test_size)[units]]
        else:
            deals = [_best_deal(counts, np.array(shares), rng)[units] for _ in range(self.repeats)]
        folds = [
            Fold(np.flatnonzero(sides != side), np.flatnonzero(sides == side))
            for sides in deals
            for side in range(tested)
            if side in sides
        ]
        for fold in folds:
            _require_every_class(classes, codes[fold.train], "training")
        _require_every_class(classes, codes[np.concatenate([f.test for f in folds])], "test")
        return folds


def _sides(dataset: Dataset, column: str) -> list[str]:
    cells = checked_names("fold", dataset.cells(column), dataset.places or dataset.names)
    return [cell.casefold() if len(cell) > 1 else cell for cell in cells]


def _given(table: SampleTable, sides: NDArray[Any]) -> list[Fold]:
    """Test each fold in turn or, if the folds are called train and test, only the latter."""
    names = np.unique(sides).tolist()
    if len(names) < 2:
        raise DatasetError(f"every row is in the fold {names[0]!r}, and two are needed")
    if set(names) <= {*_TRAINED, *_TESTED, *_CHECKED}:
        tests = [np.isin(sides, _TESTED if set(names) & set(_TESTED) else _CHECKED)]
    else:
        tests = [sides == name for name in names]
    folds = []
    for test in tests:
        # A published split may part a patient's images, or two copies, and that would flatter.
        train = ~np.isin(table.unit, table.unit[test])
        if not train.any():
            raise DatasetError(
                "every group has images in the tested fold, so none is left to train on; to test "
                "on other images of the same groups, give --group none"
            )
        folds.append(Fold(np.flatnonzero(train), np.flatnonzero(test)))
        if not table.is_numeric:
            classes, codes = np.unique(table.target, return_inverse=True)
            _require_every_class(classes, codes[train], "training")
    return folds


def _alternate(classes: NDArray[Any], codes: Indices) -> Fold:
    fold = Fold(np.arange(0, len(codes), 2), np.arange(1, len(codes), 2))
    _require_every_class(classes, codes[fold.train], "training")
    _require_every_class(classes, codes[fold.test], "test")
    return fold


def _in_order(counts: NDArray[np.float64], units: Indices, test_size: float) -> Indices:
    """Give side 0 to the units whose middle lies in the last `test_size` of their classes."""
    order = np.argsort(np.unique(units, return_index=True)[1])
    parts = counts[order] / counts.sum(axis=0)
    middles = ((parts.cumsum(axis=0) - parts / 2) * parts).sum(axis=1) / parts.sum(axis=1)
    sides = np.empty(len(counts), dtype=np.intp)
    sides[order] = (middles + test_size).round(12) < 1
    return sides


def _best_deal(
    counts: NDArray[np.float64], shares: NDArray[np.float64], rng: np.random.Generator
) -> Indices:
    parts = counts / counts.sum(axis=0)
    tries = 1 if counts.sum() == len(counts) else _DEAL_BUDGET // len(counts)
    deals = [_deal(parts, shares, rng) for _ in range(int(np.clip(tries, 1, _MAX_DEALS)))]
    return min(deals, key=lambda deal: deal[0])[1]


def _deal(
    parts: NDArray[np.float64], shares: NDArray[np.float64], rng: np.random.Generator
) -> tuple[float, Indices]:
    """Hand each unit, in random order, to the side that most lacks its classes."""
    filled = np.zeros((len(shares), parts.shape[1]))
    sides = np.empty(len(parts), dtype=np.intp)
    for unit in rng.permutation(len(parts)):
        part = parts[unit]
        # Counting the unit as half placed rounds each quota to the nearest, not up.
        fullness = (filled + part / 2 * (filled > 0)) @ part / shares
        sides[unit] = side = np.lexsort((filled.sum(axis=1), fullness.round(12)))[0]
        filled[side] += part
    lone_sides = (np.count_nonzero(filled, axis=0) < 2).sum()
    return float(((filled - shares[:, None]) ** 2).sum() + lone_sides * filled.size), sides


def _require_two_units_a_class(classes: NDArray[Any], counts: NDArray[np.float64]) -> None:
    if len(classes) < 2:
        raise DatasetError(
            f"every sample has the label {classes.tolist()[0]!r}, and two labels are needed; "
            "for tiles, check the masks and the minimum mask share"
        )
    for label, column in zip(classes.tolist(), counts.T, strict=True):
        if np.count_nonzero(column) < 2:
            cause = (
                "has only one sample"
                if column.sum() == 1
                else "lies wholly in one group, one frame or copies of one image"
            )
            raise DatasetError(
                f"class {label!r} {cause}, so it cannot be both learned and tested; "
                "add independent images of it, or leave it out"
            )


def _require_every_class(classes: NDArray[Any], codes: Indices, side: str) -> None:
    if missing := np.delete(classes, np.unique(codes)).tolist():
        raise DatasetError(
            f"this split leaves no {side} sample of class {missing[0]!r}; "
            "it lies in too few independent images or groups"
        )

"""The classification problems of a study: all classes at once, and each pair of them."""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from entrotex.errors import DatasetError
from entrotex.evaluation.splits import Fold, Split
from entrotex.extraction.table import SampleTable

INNER_FOLDS = 3


@dataclass(frozen=True, eq=False)
class Problem:
    """Some classes to tell apart.

    Attributes
    ----------
    pair : tuple
        The two labels; empty for all classes at once.
    outer : Fold
        Training and test rows.
    inner : list of Fold
        Folds of the training rows alone, for choosing a setting.
    """

    pair: tuple[Any, ...]
    outer: Fold
    inner: list[Fold]


def whole_problem(table: SampleTable, split: Split) -> Problem:
    """Split all classes once."""
    labels, units = table.target, table.unit
    (outer,) = split.draw(labels, units)
    train = outer.train
    for label in np.unique(labels).tolist():
        if len(np.unique(units[train][labels[train] == label])) < 2:
            raise DatasetError(
                f"class {label!r} has only one independent image or group to train on; a study "
                "needs two to choose a setting with, and a third to test on"
            )
    inner = Split("kfold", INNER_FOLDS, seed=split.seed).draw(labels[train], units[train])
    return Problem((), outer, [Fold(train[fold.train], train[fold.test]) for fold in inner])


def pair_problems(whole: Problem, labels: NDArray[Any]) -> list[Problem]:
    """Narrow the one split to each pair, so that no pair trains on another's test images."""
    problems = []
    for pair in itertools.combinations(np.unique(labels).tolist(), 2):
        inside = np.isin(labels, pair)
        outer, *inner = (
            Fold(train[inside[train]], test[inside[test]])
            for train, test in (whole.outer, *whole.inner)
        )
        problems.append(Problem(pair, outer, inner))
    return problems

"""Fit and test the cells of one feature vector and one classifier. Workers run this."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.base import clone
from sklearn.impute import SimpleImputer
from sklearn.utils.validation import has_fit_parameter
from threadpoolctl import ThreadpoolController

from entrotex.classifiers.standard import KNN
from entrotex.evaluation.splits import Fold, Indices
from entrotex.evaluation.study.grid import Family
from entrotex.plugins.components import blaming_plugin

Values = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Rows:
    """A feature vector, a label and a unit for each image."""

    values: Values
    labels: NDArray[Any]
    units: Indices


def count_right(rows: Rows, family: Family, folds: Sequence[Fold]) -> Values:
    """Count the test rows that each variant labels rightly, as (n_folds, n_variants)."""
    counts = []
    # One thread a cell is quickest on small tables, and makes results the same on any machine.
    with _thread_pools().limit(limits=1):
        for place, fold in enumerate(folds):
            with config_context(skip_parameter_validation=place > 0):
                counts.append((predictions(rows, family, fold) == rows.labels[fold.test]).sum(1))
    return np.array(counts, dtype=np.float64)


def predictions(rows: Rows, family: Family, fold: Fold) -> NDArray[Any]:
    """Give each variant's labels for the test rows, as (n_variants, n_test)."""
    train, test = _defined(rows.values[fold.train], rows.values[fold.test])
    labels = rows.labels[fold.train]

    def fitted(estimator: Any) -> Any:
        extra = {"groups": rows.units[fold.train]} if has_fit_parameter(estimator, "groups") else {}
        return clone(estimator).fit(train, labels, **extra)

    with blaming_plugin(family.estimators[0]):
        if ks := _plain_vote_sizes(family, len(train)):
            votes = _votes(fitted(family.estimators[0]), labels, test, ks)
            if votes is not None:
                return votes
        return np.array([fitted(estimator).predict(test) for estimator in family.estimators])


def _defined(train: Values, test: Values) -> tuple[Values, Values]:
    """Put the training median for undefined values, as a trained model does."""
    if np.isfinite(train).all() and np.isfinite(test).all():
        return train, test
    train, test = (np.where(np.isfinite(part), part, np.nan) for part in (train, test))
    imputer = SimpleImputer(strategy="median", keep_empty_features=True)
    return imputer.set_output(transform="default").fit_transform(train), imputer.transform(test)


def _plain_vote_sizes(family: Family, n_train: int) -> list[int]:
    """Give each variant's k, if they are unweighted kNN that differ in nothing else."""
    if len(family.specs) < 2 or any(type(each) is not KNN for each in family.estimators):
        return []
    ks = [each.n_neighbors for each in family.estimators]
    rest = [spec.params | {"n_neighbors": 0} for spec in family.specs]
    alike = family.estimators[0].weights == "uniform" and all(each == rest[0] for each in rest)
    return ks if alike and all(isinstance(k, int) and 0 < k < n_train for k in ks) else []


def _votes(knn: KNN, labels: NDArray[Any], test: Values, ks: list[int]) -> NDArray[Any] | None:
    """Vote for every k from one search; None if a tie in distance could make that differ."""
    distances, neighbours = knn.neighbours(test, max(ks) + 1)
    last = np.array(ks) - 1
    if (distances[:, last] == distances[:, last + 1]).any():
        return None
    tallies = (labels[neighbours][..., None] == knn.classes_).cumsum(axis=1)
    return np.asarray(knn.classes_[tallies[:, last].argmax(axis=2).T])


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()

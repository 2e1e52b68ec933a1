"""Fit and test the cells of one feature vector and one classifier. Workers run this."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from threadpoolctl import ThreadpoolController

from entrotex.classifiers.standard import KNN
from entrotex.evaluation.splits import Fold
from entrotex.evaluation.study.grid import ClassifierGrid
from entrotex.extraction.table import SampleTable
from entrotex.measures.inputs import Array, Floats
from entrotex.models.fitting import fit_classifier
from entrotex.plugins.components import blaming_plugin


def count_right(
    classifier: ClassifierGrid, folds: Sequence[tuple[SampleTable, Fold]], weights: Floats
) -> Floats:
    """Add up the test rows that each variant labels rightly, under each row of `weights`.

    The shape is (n_folds, n_variants, n_weightings).
    """
    counts = np.zeros((len(folds), len(classifier.specs), len(weights)))
    # One thread a cell is quickest on small tables, and makes results the same on any machine.
    with _thread_pools().limit(limits=1):
        for place, (table, fold) in enumerate(folds):
            with config_context(skip_parameter_validation=place > 0):
                if len(fold.test):
                    right = predictions(table, classifier, fold) == table.target[fold.test]
                    counts[place] = right @ weights[:, fold.test].T
    return counts


def predictions(table: SampleTable, classifier: ClassifierGrid, fold: Fold) -> Array:
    """Give each variant's labels for the test rows, as (n_variants, n_test)."""
    train, test, labels = table.take(fold.train), table.take(fold.test), list[Array]()
    ks = _plain_vote_sizes(classifier, len(train))
    for estimator in classifier.estimators:
        fitted = fit_classifier(clone(estimator), train)
        inputs = fitted.inputs(test)
        if ks and not labels and (votes := _votes(fitted.estimator, train, inputs, ks)) is not None:
            return votes
        with blaming_plugin(estimator):
            labels.append(fitted.estimator.predict(inputs))
    return np.array(labels)


def _plain_vote_sizes(classifier: ClassifierGrid, n_train: int) -> list[int]:
    """Give each variant's k, if they are unweighted kNN that differ in nothing else."""
    variants = classifier.estimators
    if len(variants) < 2 or any(type(each) is not KNN for each in variants):
        return []
    ks = [each.n_neighbors for each in variants]
    rest = [spec.params | {"n_neighbors": 0} for spec in classifier.specs]
    alike = variants[0].weights == "uniform" and all(each == rest[0] for each in rest)
    return ks if alike and all(isinstance(k, int) and 0 < k < n_train for k in ks) else []


def _votes(knn: KNN, train: SampleTable, test: Floats, ks: list[int]) -> Array | None:
    """Vote for every k from one search; None if a tie in distance could make that differ."""
    distances, neighbours = knn.neighbours(test, max(ks) + 1)
    last = np.array(ks) - 1
    if (distances[:, last] == distances[:, last + 1]).any():
        return None
    tallies = (train.target[neighbours][..., None] == knn.classes_).cumsum(axis=1)
    return np.asarray(knn.classes_[tallies[:, last].argmax(axis=2).T])


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()

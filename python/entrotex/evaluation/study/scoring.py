"""Score blocks of cells in parallel, or recall them from the cache."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np

from entrotex._progress import Progress
from entrotex.evaluation.splits import Fold
from entrotex.evaluation.study.cells import count_right
from entrotex.evaluation.study.grid import ClassifierGrid, FeatureVector
from entrotex.evaluation.study.problems import Problem
from entrotex.extraction.cache import Cache
from entrotex.extraction.keys import digest, estimator_digest
from entrotex.extraction.scheduling import spread
from entrotex.extraction.table import SampleTable
from entrotex.measures.inputs import Floats


class CellBlock(NamedTuple):
    """One task: a feature vector and a classifier's variants, on several problems."""

    vector: FeatureVector
    classifier: ClassifierGrid
    problems: Sequence[Problem]


@dataclass(frozen=True, eq=False)
class Scorer:
    """The measured grids of a study, and the means to score their cells."""

    #: Each feature's tables, having learned from the training rows and from each inner fold's.
    grids: list[list[SampleTable]]
    whole: Problem
    #: "accuracy", or "balanced_accuracy", which plain accuracy then accompanies.
    metric: str
    cache: Cache
    progress: Progress
    n_jobs: int | None

    def accuracies(self, stage: str, blocks: Sequence[CellBlock], *, inner: bool) -> list[Floats]:
        """Give each block's (n_problems, n_variants, n_metrics) accuracies, with `metric` last.

        They are those on the test rows or, if `inner`, cross-validated on the training rows.
        """
        keys, weights = self._keys(blocks, inner), self._weights(inner)
        stored = enumerate(map(self.cache.get, keys))
        counts = {place: right for place, right in stored if right is not None}
        missing = [place for place in range(len(blocks)) if place not in counts]
        sizes = [len(block.problems) * len(block.classifier.specs) for block in blocks]
        done, total = sum(sizes[place] for place in counts), sum(sizes)
        self.progress(stage, done, total)
        tasks = ((*self._task(blocks[place], inner), weights) for place in missing)
        for turn, right in spread(count_right, tasks, len(missing), self.n_jobs):
            place = missing[turn]
            counts[place] = right
            self.cache.put(keys[place], right)
            self.progress(stage, done := done + sizes[place], total)
        self.cache.save()
        return [_pooled(block, counts[place], weights, inner) for place, block in enumerate(blocks)]

    def _tables(self, vector: FeatureVector, inner: bool) -> list[SampleTable]:
        """Cut a vector's columns from each fold's grid. Names would slow so many small fits."""
        grids = self.grids[vector.grid][1:] if inner else self.grids[vector.grid][:1]
        cut = {grid: replace(grid.select(vector.columns), columns=[]) for grid in set(grids)}
        return [cut[grid] for grid in grids]

    def _weights(self, inner: bool) -> Floats:
        codes = np.unique(self.grids[0][0].target, return_inverse=True)[1]
        tested = np.concatenate([fold.test for fold in _folds(self.whole, inner)])
        plain = np.ones((1, len(codes)))
        if self.metric == "accuracy":
            return plain
        return np.vstack([plain, 1 / np.bincount(codes[tested])[codes]])

    def _task(
        self, block: CellBlock, inner: bool
    ) -> tuple[ClassifierGrid, list[tuple[SampleTable, Fold]]]:
        tables = self._tables(block.vector, inner)
        pairs = (zip(tables, _folds(problem, inner), strict=True) for problem in block.problems)
        return block.classifier, list(itertools.chain(*pairs))

    def _keys(self, blocks: Sequence[CellBlock], inner: bool) -> list[bytes]:
        @cache
        def of(part: FeatureVector | ClassifierGrid | Problem) -> bytes:
            if isinstance(part, FeatureVector):
                tables = list(dict.fromkeys(self._tables(part, inner)))
                rows = tables[0].target, tables[0].unit.astype(np.int64)
                return digest(*(table.values for table in tables), *rows)
            if isinstance(part, ClassifierGrid):
                return digest(*map(estimator_digest, part.estimators))
            return digest(*(side for fold in _folds(part, inner) for side in fold))

        metric = [self.metric] * (self.metric != "accuracy")
        return [digest(*map(of, (b.vector, b.classifier, *b.problems)), *metric) for b in blocks]


def _folds(problem: Problem, inner: bool) -> list[Fold]:
    return problem.inner if inner else [problem.outer]


def _pooled(block: CellBlock, right: Floats, weights: Floats, inner: bool) -> Floats:
    tested = [
        np.concatenate([f.test for f in _folds(problem, inner)]) for problem in block.problems
    ]
    totals = np.array([weights[:, rows].sum(axis=1) for rows in tested])
    right = right.reshape(len(tested), -1, len(block.classifier.specs), len(weights)).sum(axis=1)
    shares = right / totals[:, None]
    shares[..., 1:] = shares[..., 1:].round(12)  # so that the order of a sum decides no tie
    return shares

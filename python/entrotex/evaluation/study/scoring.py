"""Score blocks of cells in parallel, or recall them from the cache."""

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

    grids: list[SampleTable]
    cache: Cache
    progress: Progress
    n_jobs: int | None

    def table(self, vector: FeatureVector) -> SampleTable:
        """Cut a vector's columns from its grid. Names would only slow so many small fits."""
        return replace(self.grids[vector.grid].select(vector.columns), columns=[])

    def accuracies(self, stage: str, blocks: Sequence[CellBlock], *, inner: bool) -> list[Floats]:
        """Give each block's (n_problems, n_variants) accuracies.

        They are those on the test rows or, if `inner`, cross-validated on the training rows.
        """
        keys = self._keys(blocks, inner=inner)
        stored = enumerate(map(self.cache.get, keys))
        counts = {place: right for place, right in stored if right is not None}
        missing = [place for place in range(len(blocks)) if place not in counts]
        sizes = [len(block.problems) * len(block.classifier.specs) for block in blocks]
        done, total = sum(sizes[place] for place in counts), sum(sizes)
        self.progress(stage, done, total)
        tasks = (self._task(blocks[place], inner=inner) for place in missing)
        for turn, right in spread(count_right, tasks, len(missing), self.n_jobs):
            place = missing[turn]
            counts[place] = right
            self.cache.put(keys[place], right)
            self.progress(stage, done := done + sizes[place], total)
        self.cache.save()
        return [_pooled(block, counts[place], inner=inner) for place, block in enumerate(blocks)]

    def _task(
        self, block: CellBlock, *, inner: bool
    ) -> tuple[ClassifierGrid, list[tuple[SampleTable, Fold]]]:
        table = self.table(block.vector)
        return block.classifier, [(table, f) for p in block.problems for f in _folds(p, inner)]

    def _keys(self, blocks: Sequence[CellBlock], *, inner: bool) -> list[bytes]:
        @cache
        def of(part: FeatureVector | ClassifierGrid | Problem) -> bytes:
            if isinstance(part, FeatureVector):
                table = self.table(part)
                return digest(table.values, table.target, table.unit.astype(np.int64))
            if isinstance(part, ClassifierGrid):
                return digest(*map(estimator_digest, part.estimators))
            return digest(*(side for fold in _folds(part, inner) for side in fold))

        return [digest(*map(of, (one.vector, one.classifier, *one.problems))) for one in blocks]


def _folds(problem: Problem, inner: bool) -> list[Fold]:
    return problem.inner if inner else [problem.outer]


def _pooled(block: CellBlock, right: Floats, *, inner: bool) -> Floats:
    folds = [_folds(problem, inner) for problem in block.problems]
    starts = np.cumsum([0, *map(len, folds[:-1])])
    tested = np.array([sum(len(fold.test) for fold in own) for own in folds])
    return np.add.reduceat(right.reshape(-1, len(block.classifier.specs)), starts) / tested[:, None]

"""Score batches of cells in parallel, or recall them from the checkpoint."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from entrotex._progress import Progress
from entrotex.evaluation.splits import Fold, Indices
from entrotex.evaluation.study.cells import Rows, Values, count_right
from entrotex.evaluation.study.checkpoint import Checkpoint, digest, estimator_digest
from entrotex.evaluation.study.grid import Candidate, Family
from entrotex.evaluation.study.problems import Problem
from entrotex.extraction.scheduling import spread


class Batch(NamedTuple):
    """One task: a feature vector and a classifier's variants, on several problems."""

    candidate: Candidate
    family: Family
    problems: Sequence[Problem]


@dataclass(frozen=True, eq=False)
class Scorer:
    """The measured grids of a study, and the means to score their cells."""

    grids: list[Values]
    labels: NDArray[Any]
    units: Indices
    checkpoint: Checkpoint
    progress: Progress
    n_jobs: int | None

    def rows(self, candidate: Candidate) -> Rows:
        """Cut a candidate's columns from its grid."""
        values = self.grids[candidate.grid][:, candidate.columns]
        return Rows(values, self.labels, self.units)

    def accuracies(self, stage: str, batches: Sequence[Batch], *, inner: bool) -> list[Values]:
        """Give each batch's (n_problems, n_variants) accuracies.

        They are those on the test rows or, if `inner`, cross-validated on the training rows.
        """
        keys = self._keys(batches, inner=inner)
        stored = enumerate(map(self.checkpoint.get, keys))
        counts = {place: right for place, right in stored if right is not None}
        missing = [place for place in range(len(batches)) if place not in counts]
        sizes = [len(batch.problems) * len(batch.family.specs) for batch in batches]
        done, total = sum(sizes[place] for place in counts), sum(sizes)
        self.progress(stage, done, total)
        tasks = (self._task(batches[place], inner=inner) for place in missing)
        for turn, right in spread(count_right, tasks, len(missing), self.n_jobs):
            place = missing[turn]
            counts[place] = right
            self.checkpoint.put(keys[place], right)
            done += sizes[place]
            self.progress(stage, done, total)
        self.checkpoint.save()
        return [_pooled(batch, counts[place], inner=inner) for place, batch in enumerate(batches)]

    def _task(self, batch: Batch, *, inner: bool) -> tuple[Rows, Family, list[Fold]]:
        folds = [fold for problem in batch.problems for fold in _folds(problem, inner=inner)]
        return self.rows(batch.candidate), batch.family, folds

    def _keys(self, batches: Sequence[Batch], *, inner: bool) -> list[bytes]:
        @cache
        def of(part: Candidate | Family | Problem) -> bytes:
            if isinstance(part, Candidate):
                return digest(self.rows(part).values, self.labels, self.units.astype(np.int64))
            if isinstance(part, Family):
                return digest(*map(estimator_digest, part.estimators))
            return digest(*(side for fold in _folds(part, inner=inner) for side in fold))

        return [digest(*map(of, (one.candidate, one.family, *one.problems))) for one in batches]


def _folds(problem: Problem, *, inner: bool) -> list[Fold]:
    return problem.inner if inner else [problem.outer]


def _pooled(batch: Batch, right: Values, *, inner: bool) -> Values:
    folds = [_folds(problem, inner=inner) for problem in batch.problems]
    starts = np.cumsum([0, *map(len, folds[:-1])])
    tested = np.array([sum(len(fold.test) for fold in own) for own in folds])
    return np.add.reduceat(right.reshape(-1, len(batch.family.specs)), starts) / tested[:, None]

"""Test models and their baselines on the same folds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from entrotex.datasets.dataset import Dataset
from entrotex.evaluation.controls import Candidate, baselines, scrambled_name
from entrotex.evaluation.importance import importance_table, shuffling_losses
from entrotex.evaluation.metrics import Bootstrap, HeldOut, paper_intervals
from entrotex.evaluation.overlap import Agreement, MaskScore, OutlinedFrame, outlined_frames
from entrotex.evaluation.score import Score
from entrotex.evaluation.splits import Fold, Split
from entrotex.extraction.extractor import Extractor, whole_table
from entrotex.extraction.loading import portable
from entrotex.extraction.scheduling import spread
from entrotex.extraction.survey import Survey
from entrotex.extraction.table import SampleTable
from entrotex.measures.inputs import Array
from entrotex.models.fitting import fit_recipe
from entrotex.models.outlining import has_outlines

_SHUFFLED_ROWS = 600  # over all folds: a ranking needs no more, and each family predicts them anew


class _FoldResult(NamedTuple):
    predicted: SampleTable
    #: What shuffling each family of features cost.
    losses: dict[tuple[str, int], float] | None = None
    #: Test rows on which no fuzzy rule fired, for a classifier that tells.
    fallbacks: int | None = None
    frames: Sequence[tuple[OutlinedFrame, Agreement]] = ()


@dataclass(frozen=True, eq=False)
class Assessment:
    """A surveyed data set and its folds. `positive` numbers the class that TPR is about."""

    survey: Survey
    plan: Split
    folds: Sequence[Fold]
    #: Sorted; none for a numeric target. A saved model may know some that the data set lacks.
    classes: Array
    positive: int = 1
    n_jobs: int | None = None

    def run(
        self, models: dict[str, Candidate], versus: tuple[str, Candidate] | None = None
    ) -> tuple[list[Score], list[Score]]:
        """Give the scores of the models, each with its gain, and those of the baselines.

        `versus` names other features, with which each model is tested again.
        """
        controls = baselines(self.survey, models)
        if not len(self.folds[0].train):  # too few samples to fit a baseline on
            controls = {name: each for name, each in controls.items() if each.fitted}
        rivals = [each._replace(training=versus[1].training) for each in models.values() if versus]
        results = iter(self._test([*models.values(), *controls.values(), *rivals], len(models)))
        scores = [self._pooled(name, next(results), is_model=True) for name in models]
        others = {name: self._pooled(name, next(results)) for name in controls}
        constant = self._pooled("majority" if len(self.classes) else "mean", [self._constant()])
        shared = [constant, *(s for name, s in others.items() if not name.startswith("scrambled"))]
        is_tiled = next(iter(models.values())).recipe.sampling.tile
        metric = "mcc" if is_tiled else "balanced_accuracy" if len(self.classes) else "r2"
        for place, score in enumerate(scores):
            twin = others.get(scrambled_name(score.name, models), constant)
            best = max([*shared, twin], key=lambda rival: rival.metrics[metric])
            scores[place] = replace(
                score,
                gain=score.against(best, metric),
                by_group=self._by_group(score)
                if self.survey.dataset.groups and not is_tiled
                else None,
                versus=versus and self._pooled(versus[0], next(results)),
            )
        return scores, [constant, *others.values()]

    @cached_property
    def tested(self) -> SampleTable:
        """The test samples, fold by fold."""
        return self.survey.table.take(np.concatenate([fold.test for fold in self.folds]))

    def _test(self, candidates: list[Candidate], explained: int) -> list[list[_FoldResult]]:
        """Test each candidate on each fold, and the features and masks of the first few."""
        shuffled, count = math.ceil(_SHUFFLED_ROWS / len(self.folds)), len(self.folds)
        # The alternate split trains on half of each frame, so it cannot judge a frame's mask.
        sampling, is_by_frame = candidates[0].recipe.sampling, self.plan.method != "alternate"
        outlined = is_by_frame and has_outlines(self.survey.table, sampling)
        frames = portable(self.survey.dataset) if outlined else None
        results, done, total = [], 0, count * len(candidates)
        self.survey.progress("Fitting", done, total)
        # One candidate at a time, since a model's fits say nothing of the cost of a baseline's.
        for place, candidate in enumerate(candidates):
            extras = (shuffled, frames) if place < explained else (0, None)
            tasks = [(candidate, fold, *extras) for fold in self.folds]
            own: dict[int, _FoldResult] = {}
            for index, result in spread(_test_fold, tasks, count, self.n_jobs):
                own[index] = result
                self.survey.progress("Fitting", done := done + 1, total)
            results.append([own[index] for index in range(count)])
        return results

    def _constant(self) -> _FoldResult:
        # Each fold's own training majority would lean away from its test rows, below chance.
        target, tested = self.survey.table.target, self.tested.select([])
        if tested.is_numeric:
            return _FoldResult(replace(tested, target=np.full(len(tested), tested.target.mean())))
        classes, counts = np.unique(target, return_counts=True)
        return _FoldResult(replace(tested, target=np.full(len(tested), classes[counts.argmax()])))

    def _pooled(self, name: str, results: Sequence[_FoldResult], is_model: bool = False) -> Score:
        plan, tested = self.plan, self.tested
        predicted = np.concatenate([result.predicted.target for result in results])
        shares = np.vstack([self._shares(result.predicted) for result in results])
        held = self._held_out(tested.target, predicted, shares)
        fallbacks = [result.fallbacks for result in results if result.fallbacks is not None]
        losses = [result.losses for result in results if result.losses]
        frames = [frame for result in results for frame in result.frames]
        return Score(
            name,
            held,
            Bootstrap.of(held, tested.unit, plan.seed, plan.repeats, stream=is_model),
            paper_intervals(held, plan.seed) if plan.method == "alternate" else None,
            importance_table(losses) if losses else None,
            sum(fallbacks) / len(tested) if fallbacks else None,
            masks=MaskScore.of(frames, self.survey.dataset, plan.seed) if frames else None,
        )

    def _shares(self, predicted: SampleTable) -> Array:
        """Give a column to each class, also to those that a fold or a baseline never saw."""
        shares = np.zeros((len(predicted), len(self.classes)))
        shares[:, np.isin(self.classes.astype(str), predicted.names)] = predicted.values
        return shares if predicted.columns else shares + 1 / max(len(self.classes), 1)

    def _held_out(self, truth: Array, predicted: Array, shares: Array) -> HeldOut:
        if not len(self.classes):
            return HeldOut(truth, predicted, predicted, 0, shares=shares)
        truth, predicted = (np.searchsorted(self.classes, part) for part in (truth, predicted))
        shown = self.positive if len(self.classes) == 2 else predicted
        scores = shares[np.arange(len(truth)), shown]
        return HeldOut(truth, predicted, scores, len(self.classes), self.positive, shares)

    def _by_group(self, score: Score) -> Score:
        """Judge each group by its mean prediction; a group of several labels, once for each."""
        tested, held = self.tested, score.held
        groups = np.unique(np.array(self.survey.dataset.groups, str), return_inverse=True)[1]
        keys = np.column_stack([groups[tested.image], held.truth])
        _, first, owner = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        owner = owner.ravel()  # NumPy 2.0.0 gives a column
        columns = held.shares.T if held.n_classes else [held.predicted]
        means = np.column_stack([np.bincount(owner, c) / np.bincount(owner) for c in columns])
        predicted = self.classes[means.argmax(axis=1)] if held.n_classes else means[:, 0]
        own = self._held_out(tested.target[first], predicted, means)
        return Score(score.name, own, Bootstrap.of(own, tested.unit[first], self.plan.seed))


def _test_fold(
    candidate: Candidate, fold: Fold, shuffled: int, frames: Dataset | None
) -> _FoldResult:
    """Fit as `train` does and predict as `predict` does. Workers run this."""
    recipe, training, fitted = candidate
    fitted = fitted or fit_recipe(recipe, training, fold.train, frames=frames)
    extractor, table = training.fit(fold.train)
    test, outlined = table.take(fold.test), []
    if frames is not None:
        covered = fitted.predict(_to_the_edges(test, extractor, frames))
        outlined = list(outlined_frames(covered, fitted.outliner, frames, recipe.sampling))
    falls_back = getattr(fitted.estimator, "falls_back", None)
    return _FoldResult(
        fitted.predict(test),
        shuffling_losses(fitted, test, shuffled, recipe.seed) if shuffled else None,
        int(falls_back(fitted.inputs(test)).sum()) if falls_back else None,
        outlined,
    )


def _to_the_edges(test: SampleTable, extractor: Extractor, dataset: Dataset) -> SampleTable:
    """Measure the frames as `predict` does, if their regular tiles leave a remainder."""
    sampling = extractor.sampling
    if not ((test.samples["shape"][:, 1:] - sampling.tile) % sampling.stride).any():
        return test
    units = np.full(len(dataset), -1)
    units[test.image] = test.unit
    stream = replace(extractor, cover_edges=True).stream(dataset, np.flatnonzero(units < 0))
    table = whole_table(stream, dataset)
    return replace(table, unit=units[table.image])

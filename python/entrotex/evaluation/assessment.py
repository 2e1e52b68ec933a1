"""Test models and their baselines on the same folds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from entrotex.evaluation.controls import Candidate, baselines, scrambled_name
from entrotex.evaluation.importance import importance_table, shuffling_losses
from entrotex.evaluation.metrics import Bootstrap, Gain, HeldOut, Interval, paper_intervals
from entrotex.evaluation.splits import Fold, Split
from entrotex.extraction.scheduling import spread
from entrotex.extraction.survey import Survey, TrainingSet
from entrotex.extraction.table import SampleTable
from entrotex.models.fitting import fit_recipe
from entrotex.models.recipe import Recipe

_SHUFFLED_ROWS = 600  # over all folds: a ranking needs no more, and each family predicts them anew


@dataclass(frozen=True, eq=False)
class Score:
    """How one classifier or baseline did, over the pooled test samples.

    Attributes
    ----------
    name : str
    held : HeldOut
    paper_intervals : dict, optional
        The tile paper's, under the alternate split.
    importance : DataFrame, optional
    fallback_share : float, optional
        The share of test samples on which no fuzzy rule fired.
    gain : Gain, optional
        For a classifier, how far it lies above the best baseline.
    """

    name: str
    held: HeldOut
    bootstrap: Bootstrap
    paper_intervals: dict[str, Interval] | None = None
    importance: pd.DataFrame | None = None
    fallback_share: float | None = None
    gain: Gain | None = None

    @property
    def metrics(self) -> dict[str, float]:
        """The value of each metric."""
        return self.bootstrap.point

    @cached_property
    def intervals(self) -> dict[str, Interval]:
        """Each metric's 95% interval, from resampling groups, frames or images."""
        return self.bootstrap.intervals()

    def to_dict(self) -> dict[str, Any]:
        """Give plain values, as in ``metrics.json``."""
        optional = {
            "gain": self.gain and vars(self.gain),
            "paper_intervals": self.paper_intervals,
            "fallback_share": self.fallback_share,
            "importance": None if self.importance is None else self.importance["loss"].to_dict(),
        }
        return {
            **self.metrics,
            "intervals": self.intervals,
            "confusion_matrix": self.held.confusion().tolist(),
            **{name: value for name, value in optional.items() if value is not None},
        }


class _FoldResult(NamedTuple):
    predicted: SampleTable
    #: What shuffling each family of features cost.
    losses: dict[tuple[str, int], float] | None = None
    #: Test rows on which no fuzzy rule fired, for a classifier that tells.
    fallbacks: int | None = None


@dataclass(frozen=True, eq=False)
class Assessment:
    """A surveyed data set and its folds. `positive` numbers the class that TPR is about."""

    survey: Survey
    plan: Split
    folds: Sequence[Fold]
    positive: int = 1
    n_jobs: int | None = None

    def run(self, models: dict[str, Candidate]) -> tuple[list[Score], list[Score]]:
        """Give the scores of the models, each with its gain, and those of the baselines."""
        everyone, shuffled = (
            models | baselines(self.survey, models),
            _SHUFFLED_ROWS / len(self.folds),
        )
        tasks = [
            (*candidate, fold, math.ceil(shuffled) if name in models else 0)
            for name, candidate in everyone.items()
            for fold in self.folds
        ]
        done: dict[int, _FoldResult] = {}
        self.survey.progress("Fitting", 0, len(tasks))
        for place, result in spread(_test_fold, tasks, len(tasks), self.n_jobs):
            done[place] = result
            self.survey.progress("Fitting", len(done), len(tasks))
        in_order = map(done.__getitem__, range(len(tasks)))
        results = {"majority": [self._majority()]}
        results |= {name: [next(in_order) for _ in self.folds] for name in everyone}
        scores = {name: self._pooled(name, own, name in models) for name, own in results.items()}
        metric = "mcc" if everyone["intensity"][0].sampling.tile else "balanced_accuracy"
        shared = [n for n in scores if n not in models and not n.startswith("scrambled")]
        for name in models:
            rivals = [scores[n] for n in (*shared, scrambled_name(name, models)) if n in scores]
            best = max(rivals, key=lambda rival: rival.metrics[metric])
            gain = scores[name].bootstrap.gain(best.bootstrap, best.name, metric)
            scores[name] = replace(scores[name], gain=gain)
        return [scores.pop(name) for name in models], list(scores.values())

    @property
    def tested(self) -> SampleTable:
        """The test samples, fold by fold."""
        return self.survey.table.take(np.concatenate([fold.test for fold in self.folds]))

    def _majority(self) -> _FoldResult:
        # Each fold's own training majority would lean away from its test rows, below chance.
        classes, counts = np.unique(self.survey.table.target, return_counts=True)
        tested = self.tested
        scores = np.full((len(tested), len(classes)), 1 / len(classes))
        labels = np.full(len(tested), classes[counts.argmax()])
        return _FoldResult(replace(tested, values=scores, target=labels))

    def _pooled(self, name: str, results: Sequence[_FoldResult], is_model: bool) -> Score:
        classes, plan, tested = np.unique(self.survey.table.target), self.plan, self.tested
        predicted = SampleTable.joined([result.predicted for result in results])
        truth, labels = (np.searchsorted(classes, table.target) for table in (tested, predicted))
        shown = self.positive if len(classes) == 2 else labels
        scores = predicted.values[np.arange(len(truth)), shown]
        held = HeldOut(truth, labels, scores, len(classes), self.positive)
        fallbacks = [result.fallbacks for result in results if result.fallbacks is not None]
        losses = [result.losses for result in results if result.losses]
        return Score(
            name,
            held,
            Bootstrap.of(held, tested.unit, plan.seed, plan.repeats, stream=is_model),
            paper_intervals(held, plan.seed) if plan.method == "alternate" else None,
            importance_table(losses) if losses else None,
            sum(fallbacks) / len(truth) if fallbacks else None,
        )


def _test_fold(recipe: Recipe, training: TrainingSet, fold: Fold, shuffled: int) -> _FoldResult:
    """Fit as `train` does and predict as `predict` does. Workers run this."""
    fitted = fit_recipe(recipe, training, fold.train)
    test = training.learned_from(fold.train).take(fold.test)
    falls_back = getattr(fitted.estimator, "falls_back", None)
    return _FoldResult(
        fitted.predict(test),
        shuffling_losses(fitted, test, shuffled, recipe.seed) if shuffled else None,
        int(falls_back(fitted.inputs(test)).sum()) if falls_back else None,
    )

"""Test models and their baselines on the same folds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from entrotex.evaluation.importance import importance_table, shuffling_losses
from entrotex.evaluation.metrics import HeldOut, Interval, intervals, paper_intervals, point_metrics
from entrotex.evaluation.splits import Fold, Split
from entrotex.extraction.scheduling import spread
from entrotex.extraction.survey import Survey, TrainingSet
from entrotex.extraction.table import SampleTable
from entrotex.features.base import Column
from entrotex.models.fitting import fit_recipe
from entrotex.models.recipe import Recipe
from entrotex.plugins.spec import Spec

_MOST_SVM_ROWS = 3000  # its cost grows with their square
_SHUFFLED_ROWS = 600  # over all folds: a ranking needs no more, and each family predicts them anew

#: How to make a model, and what it learns from.
Candidate = tuple[Recipe, TrainingSet]


@dataclass(frozen=True, eq=False)
class Score:
    """How one classifier or baseline did, over the pooled test samples.

    Attributes
    ----------
    name : str
    held : HeldOut
    metrics : dict
    intervals : dict
        Each metric's 95% interval, from resampling groups, frames or images.
    paper_intervals : dict, optional
        The tile paper's, under the alternate split.
    importance : DataFrame, optional
    fallback_share : float, optional
        The share of test samples on which no fuzzy rule fired.
    """

    name: str
    held: HeldOut
    metrics: dict[str, float]
    intervals: dict[str, Interval]
    paper_intervals: dict[str, Interval] | None = None
    importance: pd.DataFrame | None = None
    fallback_share: float | None = None

    def to_dict(self) -> dict[str, Any]:
        """Give plain values, as in ``metrics.json``."""
        optional = {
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
        """Give the scores of the models, and those of the baselines."""
        controls = self._baselines(models)
        shuffled = -(-_SHUFFLED_ROWS // len(self.folds))
        tasks = [
            (*candidate, fold, rows)
            for candidates, rows in ((models, shuffled), (controls, 0))
            for candidate in candidates.values()
            for fold in self.folds
        ]
        done: dict[int, _FoldResult] = {}
        self.survey.progress("Fitting", 0, len(tasks))
        for place, result in spread(_test_fold, tasks, len(tasks), self.n_jobs):
            done[place] = result
            self.survey.progress("Fitting", len(done), len(tasks))
        in_order = map(done.__getitem__, range(len(tasks)))
        scores, baselines = (
            [self._pooled(name, [next(in_order) for _ in self.folds]) for name in candidates]
            for candidates in (models, controls)
        )
        return scores, [self._pooled("majority", [self._majority()]), *baselines]

    @property
    def tested(self) -> SampleTable:
        """The test samples, fold by fold."""
        return self.survey.table.take(np.concatenate([fold.test for fold in self.folds]))

    def _baselines(self, models: dict[str, Candidate]) -> dict[str, Candidate]:
        """Give the models that see no texture: only brightness, or only a tile's position."""
        (recipe, training), table = next(iter(models.values())), self.survey.table
        tables = {"intensity": table}
        if tile := recipe.sampling.tile:
            centres = (table.samples["origin"] + tile / 2) / table.samples["shape"]
            columns = [Column(name, {}, None) for name in ("row", "col")]
            tables["position"] = replace(table, values=centres[:, 1:], columns=columns)
        classifier = Spec("svm" if len(table) <= _MOST_SVM_ROWS else "gradient_boosting")
        plain = replace(recipe, classifier=classifier, selector=None, smoothing=False)
        return {name: (plain, TrainingSet(own, training.extractor)) for name, own in tables.items()}

    def _majority(self) -> _FoldResult:
        # Each fold's own training majority would lean away from its test rows, below chance.
        classes, counts = np.unique(self.survey.table.target, return_counts=True)
        tested = self.tested
        scores = np.full((len(tested), len(classes)), 1 / len(classes))
        labels = np.full(len(tested), classes[counts.argmax()])
        return _FoldResult(replace(tested, values=scores, target=labels))

    def _pooled(self, name: str, results: Sequence[_FoldResult]) -> Score:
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
            point_metrics(held),
            intervals(held, tested.unit, plan.seed, plan.repeats),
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

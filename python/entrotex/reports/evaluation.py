"""What an evaluation found: tables as DataFrames, and plots that take an `ax`."""

from __future__ import annotations

import json
import math
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from entrotex._output import FilePath, atomic_folder, write_frame, write_text
from entrotex.errors import ParameterError
from entrotex.evaluation.assessment import Score
from entrotex.evaluation.metrics import TITLES, Gain
from entrotex.evaluation.provenance import DataSummary, Run
from entrotex.evaluation.splits import Split

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FORMAT_VERSION = 1
OUTPUTS = ("metrics.json", "held_out.csv", "report.html")


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """The result of `evaluate`. Where a method takes a `name`, it defaults to the first classifier.

    Attributes
    ----------
    scores, baselines : list of Score
    tested : DataFrame
        The test samples, fold by fold.
    separation : Series
        For each column, the share of its variance that lies between classes.
    undefined : int
        Feature values that were undefined, and replaced by the training median.
    split : Split
    data : DataSummary
    run : Run
        Settings, versions and the command that repeats the evaluation.
    """

    scores: list[Score]
    baselines: list[Score]
    tested: pd.DataFrame
    separation: pd.Series
    undefined: int
    split: Split
    data: DataSummary
    run: Run

    def __repr__(self) -> str:
        return self.metrics.to_string(float_format="{:.3f}".format) + f"\n{self.gain().verdict()}"

    @property
    def metrics(self) -> pd.DataFrame:
        """One row a classifier or baseline, one column a metric."""
        everyone = [*self.scores, *self.baselines]
        return pd.DataFrame([s.metrics for s in everyone], index=[s.name for s in everyone])

    @property
    def positive(self) -> Any:
        """The label that TPR and PPV are about; None unless there are two classes."""
        classes = list(self.data.classes)
        return classes[self.scores[0].held.positive] if len(classes) == 2 else None

    def score(self, name: str | None = None) -> Score:
        """Look up a classifier by its SPEC, or a baseline by its name."""
        known = {score.name: score for score in [*self.baselines, *self.scores]}
        if name is not None and name not in known:
            raise ParameterError(f"name must be one of {', '.join(known)}; got {name!r}")
        return self.scores[0] if name is None else known[name]

    def gain(self, name: str | None = None) -> Gain:
        """Give a classifier's gain ``over`` its best baseline, as ``value`` and ``interval``."""
        if (gain := self.score(name).gain) is None:
            raise ParameterError(f"{name} is a baseline, and has no gain")
        return gain

    def intervals(self, name: str | None = None) -> pd.DataFrame:
        """Give each metric's ``value``, and the ``low`` and ``high`` end of its 95% interval."""
        score = self.score(name)
        rows = {key: (value, *score.intervals[key]) for key, value in score.metrics.items()}
        return pd.DataFrame.from_dict(rows, orient="index", columns=["value", "low", "high"])

    def confusion(self, name: str | None = None) -> pd.DataFrame:
        """Count the test samples of each true class (rows) by predicted class (columns)."""
        classes = pd.Index(list(self.data.classes))
        counts = self.score(name).held.confusion()
        return pd.DataFrame(counts, classes.rename("True"), classes.rename("Predicted"))

    def predictions(self, name: str | None = None) -> pd.DataFrame:
        """Give each test sample's ``predicted`` label and ``score``.

        The score is the positive class's, or with more than two classes the predicted one's.
        """
        held, classes = self.score(name).held, np.array(list(self.data.classes))
        return self.tested.assign(predicted=classes[held.predicted], score=held.scores)

    def importance(self, name: str | None = None) -> pd.DataFrame:
        """Give the ``loss`` of true-class score when each family of features is shuffled."""
        if (table := self.score(name).importance) is None:
            raise ParameterError(f"{name} is a baseline, and has no importance table")
        return table

    def plot_metric(self, metric: str = "balanced_accuracy", *, ax: Axes | None = None) -> Axes:
        """Draw one metric of the classifiers and the baselines, with its intervals."""
        from entrotex.plots.bars import plot_bars

        if metric not in self.scores[0].metrics:
            choices = ", ".join(self.scores[0].metrics)
            raise ParameterError(f"metric must be one of {choices}; got {metric!r}")
        table = pd.DataFrame({n: self.intervals(n).loc[metric] for n in self.metrics.index}).T
        return plot_bars(table, ax, label=TITLES[metric], muted=[s.name for s in self.baselines])

    def plot_confusion(self, name: str | None = None, *, ax: Axes | None = None) -> Axes:
        """Draw `confusion`, shaded by each count's share of its true class."""
        from entrotex.plots.matrices import plot_confusion

        return plot_confusion(self.confusion(name), list(self.data.classes), ax)

    def plot_roc(self, *, ax: Axes | None = None) -> Axes:
        """Draw the ROC curves of the classifiers and the baselines, for two classes."""
        from sklearn.metrics import roc_curve

        from entrotex.plots.curves import plot_roc

        if self.positive is None:
            raise ParameterError(f"ROC needs two classes; there are {len(self.data.classes)}")
        curves = {
            score.name: roc_curve(score.held.truth == score.held.positive, score.held.scores)[:2]
            for score in [*self.scores, *self.baselines]
            if score.name != "majority"
        }
        return plot_roc(curves, ax)

    def plot_importance(
        self, name: str | None = None, *, top: int = 15, ax: Axes | None = None
    ) -> Axes:
        """Draw the `top` rows of `importance`, with whiskers over the folds' range."""
        from entrotex.plots.bars import plot_bars

        table = self.importance(name).head(top).rename(columns={"loss": "value"})
        table.index = [f"{family} ({size:.0f})" for family, size in table["columns"].items()]
        return plot_bars(table, ax, label="Fall in the true class's score when shuffled")

    def to_dict(self) -> dict[str, Any]:
        """Give what ``metrics.json`` holds. Undefined values are None."""
        skipped = [failed._asdict() for failed in self.data.skipped]
        content = {
            "format_version": FORMAT_VERSION,
            "results": [{"classifier": score.name, **score.to_dict()} for score in self.scores],
            "baselines": {score.name: score.to_dict() for score in self.baselines},
            "classes": list(self.data.classes),
            "positive": self.positive,
            "data": asdict(self.data) | {"undefined_values": self.undefined, "skipped": skipped},
            "dataset": self.run.dataset,
            "settings": self.run.settings,
            "command": self.run.command,
            "versions": self.run.versions,
        }
        return _without_nan(content)

    def to_html(self) -> str:
        """Give the report, as one self-contained page."""
        from entrotex.reports.page import render

        return render("evaluation.html", result=self, titles=TITLES)

    def save(self, folder: FilePath) -> None:
        """Write ``metrics.json``, ``held_out.csv`` and ``report.html``."""
        held_out = pd.concat(
            self.predictions(s.name).assign(classifier=s.name) for s in self.scores
        )
        with atomic_folder(folder, self.run.inputs) as staging:
            write_text(staging / "metrics.json", json.dumps(self.to_dict(), indent=2) + "\n")
            write_frame(staging / "held_out.csv", held_out)
            write_text(staging / "report.html", self.to_html())


def _without_nan(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nan(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_without_nan(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value

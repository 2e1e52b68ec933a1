"""What an evaluation found: tables as DataFrames, and plots that take an `ax`."""

from __future__ import annotations

import json
import math
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from entrotex._output import FilePath, write_frame, write_text
from entrotex._overwriting import OutputFolder
from entrotex.errors import ParameterError
from entrotex.evaluation.metrics import TITLES, Gain
from entrotex.evaluation.overlap import MaskScore
from entrotex.evaluation.provenance import DataSummary, Run
from entrotex.evaluation.score import Score
from entrotex.evaluation.splits import Split
from entrotex.models.recipe import Recipe
from entrotex.reports.evaluation_methods import evaluation_methods
from entrotex.reports.examples import Examples

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FORMAT_VERSION = 1
OUTPUTS = ("metrics.json", "held_out.csv", "methods.md", "report.html")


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
    design : str
        How the test was made, in words.
    data : DataSummary
    run : Run
        Settings, versions and the command that repeats the evaluation.
    recipes : list of Recipe
        That of each classifier, and last that of any features to set against them.
    examples : Examples, optional
        What the report's pictures are taken from.
    """

    scores: list[Score]
    baselines: list[Score]
    tested: pd.DataFrame
    separation: pd.Series
    undefined: int
    split: Split
    design: str
    data: DataSummary
    run: Run
    recipes: list[Recipe]
    examples: Examples | None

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
        return _with_intervals(self.score(name))

    def confusion(self, name: str | None = None) -> pd.DataFrame:
        """Count the test samples of each true class (rows) by predicted class (columns)."""
        classes = self._classes()
        counts = self.score(name).held.confusion()
        return pd.DataFrame(counts, classes.rename("True"), classes.rename("Predicted"))

    def predictions(self, name: str | None = None) -> pd.DataFrame:
        """Give each test sample's ``predicted`` label, ``score``, and ``p_<class>`` for each class.

        The score is the positive class's ``p``, or with more than two classes the predicted
        one's. For a numeric target there is only the ``predicted`` number.
        """
        held, classes = self.score(name).held, np.array(list(self.data.classes))
        if not len(classes):
            return self.tested.assign(predicted=held.predicted)
        shares = pd.DataFrame(held.shares, columns=[f"p_{label}" for label in classes])
        return self.tested.assign(predicted=classes[held.predicted], score=held.scores).join(shares)

    def by_class(self, name: str | None = None) -> pd.DataFrame:
        """Give each class's test ``samples``, and its TPR, TNR, PPV and AUC against the rest."""
        return self.score(name).by_class().set_axis(self._classes())

    def by_group(self, name: str | None = None) -> pd.DataFrame:
        """Give `intervals` for the groups, each judged by the mean prediction of its samples."""
        if (score := self.score(name).by_group) is None:
            raise ParameterError("only a classifier of whole images in groups is scored by group")
        return _with_intervals(score)

    def by_frame(self, name: str | None = None) -> pd.DataFrame:
        """Give each test frame's ``dice``, ``iou``, ``objects``, ``found`` and ``marked``."""
        return self._masks(name).frames

    def mask_intervals(self, name: str | None = None) -> pd.DataFrame:
        """Give `intervals` for a detector's masks: Dice, IoU, objects found and false alarms."""
        return _with_intervals(self._masks(name))

    def versus(self, name: str | None = None) -> pd.DataFrame:
        """Give each metric's ``other`` value, and the paired difference with its interval."""
        if (other := (score := self.score(name)).versus) is None:
            raise ParameterError("no other features were tested; name some with versus")
        gains = {key: score.against(other, key) for key in score.metrics}
        rows = {
            key: (other.metrics[key], gain.value, *gain.interval) for key, gain in gains.items()
        }
        return pd.DataFrame.from_dict(rows, "index", columns=["other", "value", "low", "high"])

    def importance(self, name: str | None = None) -> pd.DataFrame:
        """Give the ``loss`` of true-class score when each family of features is shuffled."""
        if (table := self.score(name).importance) is None:
            raise ParameterError(f"{name} is a baseline, and has no importance table")
        return table

    def plot_metric(self, metric: str | None = None, *, ax: Axes | None = None) -> Axes:
        """Draw one metric of the classifiers and the baselines, with its intervals."""
        from entrotex.plots.bars import plot_bars

        if (
            metric := metric or ("balanced_accuracy" if self.data.classes else "r2")
        ) not in self.scores[0].metrics:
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

        from entrotex.plots.curves import plot_against_diagonal

        if self.positive is None:
            raise ParameterError(f"ROC needs two classes; there are {len(self.data.classes)}")
        curves = {
            score.name: roc_curve(score.held.truth == score.held.positive, score.held.scores)[:2]
            for score in [*self.scores, *self.baselines]
            if score.name != "majority"
        }
        return plot_against_diagonal(curves, ("False positive rate", "True positive rate"), ax)

    def plot_calibration(self, *, ax: Axes | None = None) -> Axes:
        """Draw how often what each classifier scored came true. The diagonal is perfect."""
        from entrotex.plots.curves import plot_against_diagonal

        self._classes()
        curves = {s.name: s.calibration()[["score", "share"]].to_numpy().T for s in self.scores}
        event = "right" if self.positive is None else self.positive
        return plot_against_diagonal(curves, ("Mean score", f"Share that is {event}"), ax)

    def plot_predicted(self, name: str | None = None, *, ax: Axes | None = None) -> Axes:
        """Draw each test sample's predicted number against its true one."""
        from entrotex.plots.curves import plot_predicted

        if self.data.classes:
            raise ParameterError("only a numeric target is plotted so; see plot_confusion")
        held = self.score(name).held
        return plot_predicted(held.truth, held.predicted, self.recipes[0].target or "", ax)

    def plot_importance(
        self, name: str | None = None, *, top: int = 15, ax: Axes | None = None
    ) -> Axes:
        """Draw the `top` rows of `importance`, with whiskers over the folds' range."""
        from entrotex.plots.bars import plot_bars

        table = self.importance(name).head(top).rename(columns={"loss": "value"})
        table.index = [f"{family} ({size:.0f})" for family, size in table["columns"].items()]
        loss = "Fall in the true class's score" if self.data.classes else "Rise in the mean error"
        return plot_bars(table, ax, label=f"{loss} when shuffled")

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
            "design": self.design,
            "dataset": self.run.dataset,
            "settings": self.run.settings,
            "command": self.run.command,
            "versions": self.run.versions,
        }
        return _without_nan(content)

    def methods(self) -> str:
        """Give ``methods.md``: a paragraph with every default written out, and its references."""
        recipes, versus = self.recipes[: len(self.scores)], self.recipes[-1].features
        return evaluation_methods(
            recipes,
            self.data,
            self.design,
            self.scores[0],
            self.baselines,
            list(versus) * bool(self.scores[0].versus),
            self.run.versions,
        )

    def to_html(self) -> str:
        """Give the report, as one self-contained page."""
        from entrotex.reports.page import render

        return render("evaluation.html", result=self, titles=TITLES)

    def save(self, folder: FilePath, *, force: bool = False) -> None:
        """Write ``metrics.json``, ``held_out.csv``, ``methods.md`` and ``report.html``."""
        held_out = pd.concat(
            self.predictions(s.name).assign(classifier=s.name) for s in self.scores
        )
        held_out = held_out[sorted(held_out, key=lambda name: name.startswith("p_"))]
        with OutputFolder(folder, "evaluate", force).writing(self.run.inputs) as staging:
            write_text(staging / "metrics.json", json.dumps(self.to_dict(), indent=2) + "\n")
            write_frame(staging / "held_out.csv", held_out)
            write_text(staging / "methods.md", self.methods())
            write_text(staging / "report.html", self.to_html())

    def _masks(self, name: str | None) -> MaskScore:
        if (masks := self.score(name).masks) is None:
            raise ParameterError("only a detector that is tested on whole pictures has masks")
        return masks

    def _classes(self) -> pd.Index:
        if not self.data.classes:
            raise ParameterError("a numeric target has no classes; see plot_predicted")
        return pd.Index(list(self.data.classes))


def _with_intervals(score: Score | MaskScore) -> pd.DataFrame:
    rows = {key: (value, *score.intervals[key]) for key, value in score.metrics.items()}
    return pd.DataFrame.from_dict(rows, orient="index", columns=["value", "low", "high"])


def _without_nan(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nan(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_without_nan(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value

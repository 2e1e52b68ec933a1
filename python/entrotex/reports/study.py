"""What a study found: tables as DataFrames, and plots that take an `ax`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from entrotex._output import FilePath, write_frame, write_text
from entrotex._overwriting import OutputFolder
from entrotex.errors import ParameterError
from entrotex.evaluation.metrics import TITLES, Gain
from entrotex.evaluation.provenance import DataSummary, Run
from entrotex.evaluation.splits import Split
from entrotex.evaluation.study.tables import OWN_COLUMNS, PAIR

if TYPE_CHECKING:
    from matplotlib.axes import Axes

OUTPUTS = ("results.csv", "choices.csv", "report.html")

_KEYS = ["feature", "classifier"]
_LEAST_SHADED = (
    5  # points of accuracy: a narrower colour scale would make noise look like a finding
)


@dataclass(frozen=True)
class Recommendation:
    """The best setting for all classes at once, chosen on training images alone.

    Attributes
    ----------
    feature, classifier : str
        SPECs.
    validation_accuracy : float
        The study's metric, cross-validated on the training images. It was the best of many, so
        it is a little high.
    accuracy, balanced_accuracy : float
        On the test images, which had no part in the choice.
    interval : (float, float)
        The 95% interval of `accuracy`.
    baselines : dict
        The study's metric on the test images for each of the baselines that `evaluate` has.
    gain : Gain
        How far the balanced accuracy lies above the best baseline's.
    confusion : list of list of int
        Test images by true class (rows) and predicted class (columns).
    command : str
        Trains this setting, quoted for a shell.
    """

    feature: str
    classifier: str
    validation_accuracy: float
    accuracy: float
    balanced_accuracy: float
    interval: tuple[float, float]
    baselines: dict[str, float]
    gain: Gain
    confusion: list[list[int]]
    command: str


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """The result of `study`. Accuracies run from 0 to 1; plots show them in percent.

    Attributes
    ----------
    results : DataFrame
        One row a cell, as in ``results.csv``.
    choices : DataFrame
        For each feature, classifier and pair of classes, the setting chosen on training images.
    curves : DataFrame
        Each class's quartiles at each scale, for each feature's best setting.
    timing : DataFrame
        Seconds per image for each whole grid, reading included.
    recommendation : Recommendation
    metric : {"balanced_accuracy", "accuracy"}
        What the settings are ranked by, and so what every method means by accuracy.
    split : Split
    data : DataSummary
    run : Run
        Settings, versions and the command that repeats the study.
    """

    results: pd.DataFrame
    choices: pd.DataFrame
    curves: pd.DataFrame
    timing: pd.DataFrame
    recommendation: Recommendation
    metric: str
    split: Split
    data: DataSummary
    run: Run

    def __repr__(self) -> str:
        best = self.recommendation
        return (
            f"<Study of {len(self.results):,} cells: {best.feature} with {best.classifier} "
            f"has a test accuracy of {best.accuracy:.1%}>"
        )

    @property
    def features(self) -> list[str]:
        """The names of the features."""
        return list(self.results["feature"].unique())

    @property
    def pairwise(self) -> bool:
        """Whether pairs of classes were scored."""
        return PAIR[0] in self.results

    def summary(self) -> pd.DataFrame:
        """Give three accuracies for each feature and classifier, averaged over any pairs.

        ``average`` is over all cells. ``max_accuracy`` is the best cell's: it is chosen on the
        test set, so it is optimistic. ``chosen_on_training`` is its honest counterpart.
        """
        problems = [*_KEYS, *(PAIR if self.pairwise else ())]
        best = self.results.groupby(problems, sort=False)[self.metric].max().reset_index()
        parts = {"average": self.results, "max_accuracy": best, "chosen_on_training": self.choices}
        means = {name: self._mean(table, _KEYS) for name, table in parts.items()}
        return pd.DataFrame(means, index=means["average"].index)

    def max_average(self) -> pd.Series:
        """Give the "max average accuracy" of the paper's Table 3, by feature and classifier.

        It is each setting's best cell, averaged over the settings. The test set chooses the
        scales and also the pair of classes, so one easy pair takes it to 100%.
        """
        setting = [name for name in self.results if name not in OWN_COLUMNS]
        cells = self.results.groupby([*_KEYS, *setting], sort=False, dropna=False)
        return self._mean(cells[self.metric].max().reset_index(), _KEYS)

    def by_scales(self, feature: str | None = None) -> pd.DataFrame:
        """Give the average accuracy of scales 1 to tau (rows) for each classifier (columns)."""
        return self._pivot(self._cells(feature), ["scales"], ["classifier"]).sort_index()

    def by_variants(self) -> pd.DataFrame:
        """Give the average accuracy of each classifier's SPEC (rows) with each feature."""
        return self._pivot(self.results, ["classifier_spec"], ["feature"])

    def best_scales(self) -> pd.DataFrame:
        """Give the tau of the highest average accuracy, by classifier (rows) and feature."""
        return pd.DataFrame({name: self.by_scales(name).idxmax() for name in self.features})

    def parameters(self, feature: str | None = None) -> list[str]:
        """Name the feature's parameters that vary."""
        cells = self._cells(feature).drop(columns=list(OWN_COLUMNS), errors="ignore")
        return [name for name in cells if cells[name].nunique(dropna=False) > 1]

    def by_parameters(
        self, feature: str | None = None, classifier: str | None = None
    ) -> pd.DataFrame:
        """Give each setting's average accuracy, for one classifier or over all of them.

        The last parameter that varies makes the columns, and the others make the rows.
        """
        cells, names = self._cells(feature, classifier), self.parameters(feature)
        if not names:
            raise ParameterError(f"no parameter of {cells['feature'].iloc[0]} varies in this study")
        cells = cells.assign(
            **{n: cells[n].astype(object).where(cells[n].notna(), "default") for n in names}
        )
        return self._pivot(cells, names[:-1] or ["feature"], names[-1:])

    def by_pairs(self, feature: str | None = None, classifier: str | None = None) -> pd.DataFrame:
        """Give the symmetric class-against-class matrix of average accuracy."""
        if not self.pairwise:
            raise ParameterError("pairs need a study with pairwise=True and three or more classes")
        classes = list(self.data.classes)
        half = self._pivot(self._cells(feature, classifier), PAIR[:1], PAIR[1:])
        half = half.reindex(index=classes, columns=classes).rename_axis(index=None, columns=None)
        return half.fillna(half.T)

    def plot_scales(self, feature: str | None = None, *, ax: Axes | None = None) -> Axes:
        """Draw `by_scales`."""
        from entrotex.plots.curves import plot_curves

        table = 100 * self.by_scales(feature).rename_axis("Scales 1 to \N{GREEK SMALL LETTER TAU}")
        return plot_curves(table, ax, label=f"Average {TITLES[self.metric].lower()} (%)")

    def plot_parameters(
        self, feature: str | None = None, classifier: str | None = None, *, ax: Axes | None = None
    ) -> Axes:
        """Draw `by_parameters` as a heat map."""
        from entrotex.plots.matrices import plot_matrix

        table = 100 * self.by_parameters(feature, classifier)
        if table.index.nlevels > 1:
            names = table.index.names
            table.index = pd.Index(", ".join(map("{}={}".format, names, r)) for r in table.index)
        elif table.index.name == "feature":
            table.index = pd.Index([""])
        best, worst = table.max(axis=None), table.min(axis=None)
        return plot_matrix(table, ax, limits=(min(worst, best - _LEAST_SHADED), best), digits=1)

    def plot_pairs(
        self, feature: str | None = None, classifier: str | None = None, *, ax: Axes | None = None
    ) -> Axes:
        """Draw `by_pairs`, shaded from chance to 100%."""
        from entrotex.plots.matrices import plot_matrix

        return plot_matrix(100 * self.by_pairs(feature, classifier), ax, limits=(50, 100))

    def plot_curves(self, feature: str | None = None, *, ax: Axes | None = None) -> Axes:
        """Draw each class's median over the scales, shaded between its quartiles."""
        from entrotex.plots.curves import plot_curves

        name = self._cells(feature)["feature"].iloc[0]
        rows = self.curves[self.curves["feature"] == name].rename(columns={"scale": "Scale"})
        if rows.empty:
            raise ParameterError(f"{name} was studied at one scale, so it has no curve")
        low, median, high = (
            rows.pivot(index="Scale", columns="class", values=part)
            for part in ("low", "median", "high")
        )
        return plot_curves(median, ax, label=name, band=(low, high))

    def plot_confusion(self, *, ax: Axes | None = None) -> Axes:
        """Draw the recommended setting's confusion matrix."""
        from entrotex.plots.matrices import plot_confusion

        return plot_confusion(self.recommendation.confusion, list(self.data.classes), ax)

    def to_html(self) -> str:
        """Give the report, as one self-contained page."""
        from entrotex.reports.page import render

        return render("study.html", result=self)

    def save(self, folder: FilePath, *, force: bool = False) -> None:
        """Write ``results.csv``, ``choices.csv`` and ``report.html``."""
        with OutputFolder(folder, "study", force).writing(self.run.inputs) as staging:
            write_frame(staging / "results.csv", self.results)
            write_frame(staging / "choices.csv", self.choices)
            write_text(staging / "report.html", self.to_html())

    def _cells(self, feature: str | None, classifier: str | None = None) -> pd.DataFrame:
        """Give the cells of a feature, by default the first, and of one classifier or all."""
        cells = self.results
        wanted = {"feature": feature or cells["feature"].iloc[0], "classifier": classifier}
        for column, name in wanted.items():
            if name is not None:
                if not (chosen := cells[column] == name).any():
                    choices = ", ".join(cells[column].unique())
                    raise ParameterError(f"{column} must be one of {choices}; got {name!r}")
                cells = cells[chosen]
        return cells

    def _mean(self, cells: pd.DataFrame, keys: list[str]) -> Any:
        """Average by `keys`. Each classifier counts once, however many variants it has."""
        both = list(dict.fromkeys([*keys, "classifier"]))
        means = cells.groupby(both, sort=False)[self.metric].mean()
        return means.groupby(level=keys, sort=False).mean()

    def _pivot(self, cells: pd.DataFrame, rows: list[str], columns: list[str]) -> pd.DataFrame:
        means = self._mean(cells, [*rows, *columns])
        order = means.index.droplevel(columns).unique(), means.index.droplevel(rows).unique()
        return means.unstack(columns).reindex(index=order[0], columns=order[1])

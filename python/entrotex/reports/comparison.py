"""What a comparison found: tables as DataFrames, and plots that take an `ax`."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from entrotex._output import FilePath, write_frame, write_text
from entrotex._overwriting import OutputFolder
from entrotex.errors import ParameterError
from entrotex.evaluation.covariates import size_covariate
from entrotex.evaluation.group_tests import class_means
from entrotex.reports.findings import Findings, Outcome

if TYPE_CHECKING:
    from matplotlib.axes import Axes

OUTPUTS = ("tests.csv", "pairs.csv", "curves.csv", "methods.md", "report.html")
_SCALE = re.compile(r"_scale=(\d+)")


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Outcome):
    """The result of `compare`.

    Attributes
    ----------
    tests : DataFrame
        One row a ``column`` of the features. ``effect`` is the difference that ``contrast`` names,
        in the column's units, or the slope on a target; ``low`` and ``high`` are its 95% interval;
        and ``q`` is ``p`` corrected for the number of columns. These allow for the covariates,
        and the same names with ``_unadjusted`` do not. ``note`` says why a test is missing.
    pairs : DataFrame
        The same for each column and each pair of classes.
    data : DataSummary
    run : Run
        Settings, versions and the command that repeats the comparison.
    """

    def __repr__(self) -> str:
        shown = self.tests[["column", "effect", "low", "high", "p", "q"]]
        table = shown.to_string(index=False, float_format="{:.3g}".format, max_rows=60)
        return "\n".join([table, self.findings.verdict(), *self.findings.cautions()])

    @cached_property
    def findings(self) -> Findings:
        """The result in words: ``verdict()``, ``cautions()``, ``design()`` and ``methods()``."""
        return Findings(self)

    @property
    def samples(self) -> pd.DataFrame:
        """One row a sample: its name, its ``label`` or ``value``, and its features."""
        named = self.named_by.assign(**{"value" if self.target else "label": self.table.target})
        return pd.concat([named, pd.DataFrame(self.table.values, columns=self.table.names)], axis=1)

    @cached_property
    def curves(self) -> pd.DataFrame:
        """Each class's unadjusted ``mean`` of each column, with its 95% interval over the groups.

        Columns that differ only in ``scale`` share a ``curve``. With a target, the classes are
        its thirds.
        """
        labels, names = self.table.target, {}
        if self.target:
            cuts = np.quantile(labels, [1 / 3, 2 / 3], method="lower")
            labels = np.searchsorted(cuts[cuts < labels.max()], labels)
            ends = pd.Series(self.table.target).groupby(labels).agg(["min", "max"])
            names = {part: f"{low:g} to {high:g}" for part, low, high in ends.itertuples()}
        means = class_means(self.table, labels)
        means["class"] = [names.get(label, label) for label in means["class"]]
        return _with_scales(means)

    def curve_names(self) -> list[str]:
        """Name the features that were measured at several scales."""
        scales = self.curves.groupby("curve", sort=False)["scale"].nunique()
        return list(scales.index[scales > 1])

    def clearest(self, count: int) -> pd.DataFrame:
        """Give the `count` rows of `tests` with the least ``p``, in the order of the columns."""
        return self._ranked.head(count).sort_index()

    def clearest_curves(self, count: int) -> list[str]:
        """Give the `count` of `curve_names` with the least ``p`` at any scale."""
        names, ranked = self.curve_names(), _with_scales(self._ranked)["curve"]
        best = set(ranked[ranked.isin(names)].unique()[:count])
        return [name for name in names if name in best]

    def plot_curves(self, curve: str | None = None, *, ax: Axes | None = None) -> Axes:
        """Draw each class's mean over the scales, with its interval; by default the first curve."""
        curve = _chosen("curve", curve, self.curve_names())
        own = self.curves[self.curves["curve"] == curve]
        return _bands(own, "class", "mean", ax, "Mean")

    def plot_effects(
        self, curve: str | None = None, contrast: str | None = None, *, ax: Axes | None = None
    ) -> Axes:
        """Draw an effect over the scales, with and without the covariates.

        Of several classes, `contrast` names a pair as `pairs` does; by default the clearest.
        """
        curve, own = _chosen("curve", curve, self.curve_names()), _with_scales(self.pairs)
        own = own[own["curve"] == curve].sort_values(["p", "p_unadjusted"], kind="stable")
        contrast = _chosen("contrast", contrast, list(own["contrast"].unique()))
        own = own[own["contrast"] == contrast]
        plain = {name: own[f"{name}_unadjusted"] for name in ("effect", "low", "high")}
        kinds = [own.assign(kind="adjusted")] * bool(self.covariates)
        both = pd.concat([*kinds, own.assign(kind="unadjusted", **plain)])
        ax = _bands(
            both, "kind", "effect", ax, f"Slope on {self.target}" if self.target else contrast
        )
        ax.axhline(0, color="black", linewidth=0.8)
        return ax

    def plot_samples(self, column: str | None = None, *, ax: Axes | None = None) -> Axes:
        """Draw a column against the target, or else the size if it varies, or else the class.

        By default it is the column that differs most clearly before adjustment.
        """
        from entrotex.plots.scatter import plot_points

        ranked = self.tests.sort_values("p_unadjusted", kind="stable")["column"]
        column, table = _chosen("column", column, list(ranked)), self.table
        y = pd.Series(table.values[:, table.names.index(column)], name=column)
        kinds, pixels = pd.Series(table.target), table.samples["pixels"]
        if self.target:
            return plot_points(kinds.rename(self.target), y, kinds * 0, ax)
        if not size_covariate(pixels):
            return plot_points(kinds.astype("category").rename(""), y, kinds, ax)
        ax = plot_points(pd.Series(pixels, name="Pixels in the sample"), y, kinds, ax)
        ax.set_xscale("log")
        return ax

    def to_html(self) -> str:
        """Give the report, as one self-contained page."""
        from entrotex.reports.page import render

        return render("comparison.html", result=self)

    def save(self, folder: FilePath, *, force: bool = False) -> None:
        """Write ``tests.csv``, ``pairs.csv``, ``curves.csv``, ``methods.md`` and the report."""
        with OutputFolder(folder, "compare", force).writing(self.run.inputs) as staging:
            for name in ("tests", "pairs", "curves"):
                write_frame(staging / f"{name}.csv", getattr(self, name))
            write_text(staging / "methods.md", self.findings.methods())
            write_text(staging / "report.html", self.to_html())

    @property
    def _ranked(self) -> pd.DataFrame:
        return self.tests.sort_values(["p", "p_unadjusted"], kind="stable")


def _with_scales(frame: pd.DataFrame) -> pd.DataFrame:
    names = frame["column"].str
    scales = pd.to_numeric(names.extract(_SCALE)[0]).astype("Int64")
    return frame.assign(curve=names.replace(_SCALE, "", regex=True), scale=scales)


def _chosen(what: str, name: str | None, names: list[str]) -> str:
    if not names:
        raise ParameterError("no feature was measured at several scales, so there are no curves")
    if name is not None and name not in names:
        raise ParameterError(f"{what} must be one of {', '.join(names[:20])}; got {name!r}")
    return names[0] if name is None else name


def _bands(rows: pd.DataFrame, by: str, value: str, ax: Any, label: str) -> Axes:
    from entrotex.plots.curves import plot_curves

    wide = rows.dropna(subset="scale").astype({"scale": int}).set_index(["scale", by])
    middle, low, high = (
        wide[name].unstack()[rows[by].unique()].rename_axis("Scale")
        for name in (value, "low", "high")
    )
    return plot_curves(middle, ax, label=label, band=(low, high))

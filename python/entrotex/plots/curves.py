"""Curves: values against scale, ROC and calibration, and predictions against the truth."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from entrotex.plots.style import COLOURS, GREY, axes_or_new, literal, open_frame, series_style

_MAX_LEGEND_ROWS = 20


def plot_curves(
    table: pd.DataFrame,
    ax: Axes | None = None,
    *,
    label: str = "",
    band: tuple[pd.DataFrame, pd.DataFrame] | None = None,
) -> Axes:
    """Draw each column against the index, which holds whole numbers.

    `label` names the values; `band` gives the lower and upper edge of a shade round each curve.
    """
    ax = axes_or_new(ax)
    lines = []
    for place in range(table.shape[1]):
        style = series_style(place)
        lines += ax.plot(table.index, table.iloc[:, place], **style)
        if band is not None:
            low, high = (edge.iloc[:, place] for edge in band)
            ax.fill_between(table.index, low, high, color=style["color"], alpha=0.1, linewidth=0)
    ax.set(xlabel=literal(table.index.name or ""), ylabel=literal(label))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    open_frame(ax)
    add_legend(ax, lines, list(table.columns))
    return ax


def plot_against_diagonal(
    curves: Mapping[str, Any], labels: tuple[str, str], ax: Axes | None = None
) -> Axes:
    """Draw curves in the unit square, such as ROC, each given by name as (x, y)."""
    ax = axes_or_new(ax)
    ax.plot([0, 1], [0, 1], color=GREY, linewidth=0.6)
    lines = []
    for place, (x, y) in enumerate(curves.values()):
        lines += ax.plot(x, y, **series_style(place), markevery=0.15 if len(x) > 12 else None)
    ax.set(xlabel=literal(labels[0]), ylabel=literal(labels[1]), aspect="equal")
    open_frame(ax)
    add_legend(ax, lines, list(curves))
    return ax


def plot_predicted(
    truth: NDArray[np.float64], predicted: NDArray[np.float64], name: str, ax: Axes | None = None
) -> Axes:
    """Draw predicted numbers against the true ones, with the line on which they are equal."""
    ax = axes_or_new(ax)
    ax.axline((truth[0], truth[0]), slope=1, color=GREY, linewidth=0.6)
    many = len(truth) > 2000
    ax.scatter(truth, predicted, 14, COLOURS[0], alpha=0.2 if many else 0.7, lw=0, rasterized=many)
    ends = min(ax.get_xlim()[0], ax.get_ylim()[0]), max(ax.get_xlim()[1], ax.get_ylim()[1])
    ax.set(xlim=ends, ylim=ends, aspect="equal")
    ax.set(xlabel=literal(f"True {name}"), ylabel=literal(f"Predicted {name}"))
    open_frame(ax)
    return ax


def add_legend(ax: Axes, lines: list[Line2D], names: list[str]) -> None:
    hidden = len(names) - _MAX_LEGEND_ROWS
    ax.legend(
        lines[:_MAX_LEGEND_ROWS],
        [literal(name, 32) for name in names[:_MAX_LEGEND_ROWS]],
        title=f"{hidden} more are not listed" if hidden > 0 else None,
        loc="center left",
        bbox_to_anchor=(1, 0.5),
        frameon=False,
        fontsize="small",
        handlelength=3,
    )

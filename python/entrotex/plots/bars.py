"""Named values as horizontal bars, with their intervals."""

from collections.abc import Collection

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from entrotex.plots.style import COLOURS, GREY, axes_or_new, literal, open_frame


def plot_bars(
    table: pd.DataFrame, ax: Axes | None = None, *, label: str = "", muted: Collection[str] = ()
) -> Axes:
    """Draw the column ``value``, first row on top, with whiskers from ``low`` to ``high`` if given.

    `label` names the values. The rows named in `muted` are hollow.
    """
    ax = axes_or_new(ax, (7, 1 + 0.3 * len(table)))
    rows = np.arange(len(table))
    bars = ax.barh(rows, table["value"], height=0.62, color=COLOURS[5], edgecolor=COLOURS[0])
    for bar, name in zip(bars, table.index, strict=True):
        if name in muted:
            bar.set(facecolor="white", edgecolor=GREY)
    if "low" in table:
        ax.hlines(rows, table["low"], table["high"], color="black", linewidth=1.2)
    ax.set_yticks(rows, [literal(name, 60) for name in table.index])
    ax.set(xlabel=literal(label, 80), ylim=(len(table) - 0.5, -0.5))
    open_frame(ax)
    ax.yaxis.grid(visible=False)
    ax.tick_params(axis="y", length=0)
    return ax

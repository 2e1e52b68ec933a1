"""Samples as points, a colour and a marker for each class."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from entrotex.plots.curves import add_legend
from entrotex.plots.style import axes_or_new, literal, open_frame, series_style


def plot_points(x: pd.Series, y: pd.Series, kinds: pd.Series, ax: Axes | None = None) -> Axes:
    """Draw `y` against `x`, each under its name. A categorical `x` gives a strip a category."""
    ax, lines, names, many = axes_or_new(ax), [], [], len(x) > 2000
    ax.set(xlabel=literal(x.name), ylabel=literal(y.name, 60))
    if is_strips := isinstance(x.dtype, pd.CategoricalDtype):
        ticks = [literal(name, 16) for name in x.cat.categories]
        ax.set_xticks(range(len(ticks)), ticks, rotation=90 * (len(ticks) > 4))
        x = x.cat.codes + np.random.default_rng(0).uniform(-0.25, 0.25, len(x))
    for place, (name, rows) in enumerate(kinds.groupby(kinds).indices.items()):
        style = series_style(place)
        style.update(linestyle="", markersize=3.5, markeredgewidth=0)
        lines += ax.plot(x.iloc[rows], y.iloc[rows], **style, alpha=0.6, rasterized=many)
        names.append(str(name))
    open_frame(ax)
    if len(names) > 1 and not is_strips:
        add_legend(ax, lines, names)
    return ax

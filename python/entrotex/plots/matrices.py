"""Tables drawn as heat maps."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from entrotex.plots.style import SEQUENTIAL, axes_or_new, literal

_MAX_NUMBERED_CELLS = 625
_MAX_TICKS = 50


def plot_confusion(counts: ArrayLike, classes: Sequence[object], ax: Axes | None = None) -> Axes:
    """Draw counts by true class (rows) and predicted class, shaded by their share of the row."""
    names = pd.Index(classes)
    table = pd.DataFrame(np.asarray(counts), names.rename("True"), names.rename("Predicted"))
    shares = table.div(table.sum(axis=1), axis=0)
    return plot_matrix(table, ax, shade=shares, limits=(0, 1), colours="Blues")


def plot_matrix(
    table: pd.DataFrame,
    ax: Axes | None = None,
    *,
    shade: pd.DataFrame | None = None,
    limits: tuple[float, float] | None = None,
    digits: int = 0,
    colours: str = SEQUENTIAL,
) -> Axes:
    """Draw a table as shaded cells with their numbers, so that colour is never the only cue.

    Parameters
    ----------
    table : DataFrame
        The names of its index and columns label the axes. NaN cells stay blank.
    ax : Axes, optional
    shade : DataFrame, optional
        What sets the colour, if not the numbers themselves.
    limits : (float, float), optional
        The values at the two ends of the colour scale.
    digits : int
        Decimals to print. A table too large for numbers gets a colour bar.
    colours : str
        A Matplotlib colour map.
    """
    ax = axes_or_new(ax)
    shades = (table if shade is None else shade).to_numpy(dtype=float)
    low, high = limits or (None, None)
    image = ax.imshow(
        shades, cmap=colours, vmin=low, vmax=high, aspect="auto", interpolation="none"
    )
    if table.size <= _MAX_NUMBERED_CELLS:
        is_light = image.to_rgba(shades)[..., :3] @ [0.299, 0.587, 0.114] > 0.5
        for (row, col), value in np.ndenumerate(table.to_numpy(dtype=float)):
            if np.isfinite(value):
                ink = "black" if is_light[row, col] else "white"
                ax.text(col, row, f"{value:.{digits}f}", ha="center", va="center", c=ink, size=8)
    else:
        ax.figure.colorbar(image, ax=ax)
    for axis, index in ((ax.xaxis, table.columns), (ax.yaxis, table.index)):
        places = range(0, len(index), -(-len(index) // _MAX_TICKS))
        axis.set_ticks(places, [literal(index[place], 32) for place in places])
        axis.set_label_text(literal(index.name or ""))
    if len(table.columns) * max(len(str(name)) for name in table.columns) > 30:
        for label in ax.get_xticklabels():
            label.set(rotation=40, ha="right", rotation_mode="anchor")
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    return ax
